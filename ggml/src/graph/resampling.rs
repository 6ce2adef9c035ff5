//! Operations that change the length or the order of one axis: padding, repeating and interpolation.

use super::Node;
use super::builder::{Builder, mistake, require};
use super::taps::MOST_TAPS;
use crate::element::Kind;
use crate::ir::{Id, SlidingMode, Taps};
use crate::{Context, Result};

/// What [`Node::pad`] adds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Padding {
    /// This value.
    Constant(f32),
    /// The value at the nearer end.
    #[doc(alias = "replicate")]
    Edge,
    /// A mirror image, in which the end itself does not appear again.
    Reflect,
    /// The values at the other end.
    #[doc(alias = "circular")]
    Wrap,
}

/// How [`Node::resize`] makes the values between others. Each is as in PyTorch's `interpolate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// The value at or before each place.
    Nearest,
    /// A line through two values.
    Linear,
    /// The same, with the first and the last values staying at the ends (`align_corners`).
    LinearAligned,
    /// The same as `Linear`, but shrinking averages all the values that it passes over (`antialias`).
    LinearAntialiased,
    /// A cubic through four values.
    Cubic,
    /// The same, with `align_corners`.
    CubicAligned,
    /// The same, with `antialias`, which also has Pillow's gentler cubic.
    CubicAntialiased,
}

/// # Padding, repeating and interpolation
///
/// The axis must be fixed, and not empty.
impl Node<'_> {
    /// Adds so many values before an axis, and so many after.
    #[track_caller]
    pub fn pad(self, axis: isize, [before, after]: [usize; 2], padding: Padding) -> Self {
        self.derive("pad", |builder, id| {
            let source: fn(i64, i64) -> i64 = match padding {
                Padding::Constant(value) => {
                    return builder.pad_with(&self.graph.context, id, axis, [before, after], value);
                }
                Padding::Edge => |at, len| at.clamp(0, len - 1),
                Padding::Reflect => |at, len| {
                    let at = at.rem_euclid((2 * len - 2).max(1));
                    at.min(2 * len - 2 - at)
                },
                Padding::Wrap => i64::rem_euclid,
            };
            let results = |len: usize| len.saturating_add(before).saturating_add(after);
            builder.rearrange(id, axis, &results, &|at, len| source(at - before as i64, len))
        })
    }

    /// The whole of an axis, so many times over.
    #[doc(alias("tile"))]
    #[track_caller]
    pub fn repeat(self, axis: isize, times: usize) -> Self {
        self.derive("repeat", |builder, id| {
            builder.rearrange(id, axis, &|len| len.saturating_mul(times), &|at, len| at % len)
        })
    }

    /// Moves values `shift` places towards the end of an axis. Those that pass it come round.
    #[track_caller]
    pub fn roll(self, axis: isize, shift: isize) -> Self {
        self.derive("roll", |builder, id| {
            builder.rearrange(id, axis, &|len| len, &|at, len| {
                (at - shift as i64 % len).rem_euclid(len)
            })
        })
    }

    /// Reverses an axis.
    #[track_caller]
    pub fn flip(self, axis: isize) -> Self {
        self.derive("flip", |builder, id| {
            builder.rearrange(id, axis, &|len| len, &|at, len| len - 1 - at)
        })
    }

    /// Stretches or shrinks an axis to `len` values. For a picture, resize each of its two axes.
    #[doc(alias("interpolate", "upscale", "bilinear", "bicubic"))]
    #[track_caller]
    pub fn resize(self, axis: isize, len: usize, interpolation: Interpolation) -> Self {
        self.derive("resize", |builder, id| {
            require!((1..=MOST_TAPS).contains(&len), "the length must be from 1 to {MOST_TAPS}");
            if interpolation == Interpolation::Nearest {
                return builder.rearrange(id, axis, &|_| len, &|at, old| at * old / len as i64);
            }
            builder.expect(id, Kind::F32)?;
            let axis = builder.axis(id, axis)?;
            let taps = interpolation.taps(builder.sliding_len(id, axis)?, len)?;
            builder.slide(&[id], axis + 1, vec![taps], SlidingMode::Sum)
        })
    }
}

impl Interpolation {
    fn taps(self, old: usize, new: usize) -> Result<Taps> {
        use Interpolation::*;
        let is_antialiased = matches!(self, LinearAntialiased | CubicAntialiased);
        let scale = old as f64 / new as f64;
        let stretch = if is_antialiased { scale.max(1.0) } else { 1.0 };
        let reach = stretch
            * if matches!(self, Cubic | CubicAligned | CubicAntialiased) { 2.0 } else { 1.0 };
        let taps = Taps::new(old, [new, (2.0 * reach).ceil() as usize], &|result, tap| {
            let centre = match self {
                LinearAligned | CubicAligned => {
                    result as f64 * (old - 1) as f64 / (new - 1).max(1) as f64
                }
                _ => (result as f64 + 0.5) * scale - 0.5,
            };
            let at = (centre - reach).floor() as i64 + 1 + tap;
            let weight = self.weight((at as f64 - centre).abs() / stretch);
            match is_antialiased {
                // An infinity that has no weight must not make NaN.
                _ if weight == 0.0 => (-1, 0.0),
                true => (at, weight),
                false => (at.clamp(0, old as i64 - 1), weight),
            }
        })?;
        Ok(taps.normalised())
    }

    fn weight(self, distance: f64) -> f64 {
        // Keys' cubic, whose slope at a distance of 1 is `a`.
        let cubic = |a: f64| match distance {
            ..1.0 => ((a + 2.0) * distance - (a + 3.0)) * distance * distance + 1.0,
            ..2.0 => a * (((distance - 5.0) * distance + 8.0) * distance - 4.0),
            _ => 0.0,
        };
        match self {
            Self::Cubic | Self::CubicAligned => cubic(-0.75),
            Self::CubicAntialiased => cubic(-0.5),
            _ => (1.0 - distance).max(0.0),
        }
    }
}

impl Builder {
    /// Copies along an axis. Both functions are given its length, and `source` a result's place first.
    fn rearrange(
        &mut self,
        id: Id,
        axis: isize,
        results: &dyn Fn(usize) -> usize,
        source: &dyn Fn(i64, i64) -> i64,
    ) -> Result<Id> {
        let axis = self.axis(id, axis)?;
        let len = self.sliding_len(id, axis)?;
        let taps = Taps::new(len, [results(len), 1], &|at, _| (source(at, len as i64), 1.0))?;
        // Along the last axis, copying whole runs is far faster than copying each value.
        let runs = Vec::from_iter(taps.sources.chunk_by(|a, b| a + 1 == *b).take(MOST_RUNS + 1));
        if (1..=MOST_RUNS).contains(&runs.len()) {
            let slice =
                |run: &&[u32]| self.slice(id, axis, run[0] as usize..run[0] as usize + run.len());
            let parts = runs.iter().map(slice).collect::<Result<Vec<_>>>()?;
            return self.concat(&parts, axis);
        }
        self.slide(&[id], axis + 1, vec![taps], SlidingMode::Copy)
    }

    fn pad_with(
        &mut self,
        context: &Context,
        id: Id,
        axis: isize,
        ends: [usize; 2],
        value: f32,
    ) -> Result<Id> {
        let axis = self.axis(id, axis)?;
        self[id].shape[axis].fixed().ok_or_else(|| mistake("a Dim cannot be padded"))?;
        let [before, after] = ends.map(|len| {
            let mut shape = self[id].shape.clone();
            shape[axis] = len.into();
            self.full(context, shape, value)
        });
        self.concat(&[before?, id, after?], axis)
    }
}

/// A rearrangement into at most this many runs of neighbours joins slices.
const MOST_RUNS: usize = 16;
