//! Finds the scale and offset that quantise a group of values with the least error.
//!
//! Rounding to the nearest level and solving for the best scale each undo the other's assumption,
//! and the error is jagged in the scale. So try several scales around the one that just spans the
//! values, round with each, solve by least squares for the codes that gave, and keep the best.

use std::array;

use crate::simd::ROUNDER;

/// The numbers that a format's codes stand for, before scaling.
pub trait Levels: Copy {
    /// The level of greatest magnitude.
    fn extreme(self) -> f32;
    fn nearest(self, value: f32) -> f32;
}

/// The whole numbers from the first to the second.
#[derive(Clone, Copy)]
pub struct Integers(pub f32, pub f32);

impl Integers {
    pub const fn signed(bits: u32) -> Self {
        let half = (1 << (bits - 1)) as f32;
        Self(-half, half - 1.0)
    }

    pub const fn unsigned(bits: u32) -> Self {
        Self(0.0, ((1 << bits) - 1) as f32)
    }

    /// The level counted from the lowest, which is how blocks store it.
    pub fn code(self, level: f32) -> u8 {
        (level - self.0) as u8
    }
}

impl Levels for Integers {
    fn extreme(self) -> f32 {
        if -self.0 > self.1 { self.0 } else { self.1 }
    }

    fn nearest(self, value: f32) -> f32 {
        (value.clamp(self.0, self.1) + ROUNDER) - ROUNDER
    }
}

/// Turns a level into a value: `scale * level + offset`.
#[derive(Clone, Copy, Default)]
pub struct Line {
    pub scale: f32,
    pub offset: f32,
}

impl Line {
    pub fn scaled(scale: f32) -> Self {
        Self { scale, offset: 0.0 }
    }
}

/// Values, and perhaps how large the inputs are that each is multiplied by: their mean square.
#[derive(Clone, Copy)]
pub struct Values<'a, const N: usize> {
    pub values: &'a [f32; N],
    pub importance: Option<&'a [f32; N]>,
}

impl<'a, const N: usize> Values<'a, N> {
    pub fn part<const LEN: usize>(self, index: usize) -> Values<'a, LEN> {
        let part = |all: &'a [f32; N]| &all.as_chunks().0[index];
        Values { values: part(self.values), importance: self.importance.map(part) }
    }
}

/// Values that share a scale, and how much an error in each counts.
pub struct Group<'a, const N: usize> {
    values: &'a [f32; N],
    weights: [f32; N],
}

impl<'a, const N: usize> Group<'a, N> {
    pub fn new(Values { values, importance }: Values<'a, N>) -> Self {
        let weights = match importance {
            // The floor keeps an input that the text never used from being given up altogether.
            Some(importance) => {
                let unit = reciprocal(sum::<N>(|i| importance[i]) / N as f32);
                importance.map(|importance| importance * unit + 0.005)
            }
            // Large weights matter more to a model than their squared error alone would say.
            None => {
                let typical = (sum::<N>(|i| values[i] * values[i]) / N as f32).sqrt();
                values.map(|value| typical + value.abs())
            }
        };
        Self { values, weights }
    }

    /// The level that stands best for each value.
    pub fn round(&self, levels: impl Levels, line: Line) -> [f32; N] {
        let inverse = reciprocal(line.scale);
        array::from_fn(|i| levels.nearest((self.values[i] - line.offset) * inverse))
    }

    /// The weighted squared error of rounding with `line`.
    pub fn error(&self, levels: impl Levels, line: Line) -> f32 {
        self.residual(&self.round(levels, line), line)
    }

    fn residual(&self, rounded: &[f32; N], line: Line) -> f32 {
        sum::<N>(|i| {
            let miss = line.scale * rounded[i] + line.offset - self.values[i];
            self.weights[i] * miss * miss
        })
    }

    /// The best line through zero, for levels on both sides of it.
    pub fn fit_scale(&self, levels: impl Levels) -> Line {
        let peak = peak(self.values.iter().copied());
        let extreme = levels.extreme();
        // The peak goes near the extreme level or, by a change of sign, near the other end.
        let reach = (extreme.abs() / 8.0).max(1.0);
        let near = (-8..=6).map(|step| extreme + extreme.signum() * reach * step as f32 / 8.0);
        let far = (-6..=0).map(|step| -extreme - extreme.signum() * reach * step as f32 / 4.0);
        best(near.chain(far).map(|target| {
            let rounded = self.round(levels, Line::scaled(peak / target));
            let along = sum::<N>(|i| self.weights[i] * rounded[i] * self.values[i]);
            let norm = sum::<N>(|i| self.weights[i] * rounded[i] * rounded[i]);
            let scale = along * reciprocal(norm);
            (Line::scaled(scale), -scale * along)
        }))
    }

    /// The best line whose offset is at most `ceiling`, for levels from zero up.
    pub fn fit_line(&self, levels: Integers, ceiling: f32) -> Line {
        let low = self.values.iter().fold(ceiling, |low, &value| low.min(value));
        let high = self.values.iter().fold(low, |high, &value| high.max(value));
        let total = sum::<N>(|i| self.weights[i]);
        let mean = sum::<N>(|i| self.weights[i] * self.values[i]) * reciprocal(total);
        let improve = |line: Line| {
            let rounded = self.round(levels, line);
            let middle = sum::<N>(|i| self.weights[i] * rounded[i]) * reciprocal(total);
            let along = sum::<N>(|i| self.weights[i] * (rounded[i] - middle) * self.values[i]);
            let spread = sum::<N>(|i| self.weights[i] * (rounded[i] - middle).powi(2));
            let scale = if spread > 1e-4 * total { along / spread } else { line.scale };
            let line = Line { scale, offset: (mean - scale * middle).min(ceiling) };
            (line, self.residual(&rounded, line))
        };
        // How far inside the outermost levels, or beyond them, each end of the range is put.
        const MARGINS: [f32; 5] = [0.0, -0.2, 0.2, -0.45, 0.45];
        let margins = MARGINS.iter().flat_map(|&below| MARGINS.map(|above| (below, above)));
        let first = best(margins.map(|(below, above)| {
            let scale = (high - low) / (levels.1 + below + above);
            improve(Line { scale, offset: low + below * scale })
        }));
        improve(first).0
    }
}

/// The first candidate with the least error.
pub fn best<T: Default>(candidates: impl Iterator<Item = (T, f32)>) -> T {
    let least = candidates.reduce(|best, next| if next.1 < best.1 { next } else { best });
    least.unwrap_or_default().0
}

/// The value of greatest magnitude, with its sign.
pub fn peak(values: impl Iterator<Item = f32>) -> f32 {
    values.fold(0.0, |peak, value| if value.abs() > peak.abs() { value } else { peak })
}

/// `1 / value`, or zero where that is not finite.
pub fn reciprocal(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE { 0.0 } else { 1.0 / value }
}

/// Sums in eight lanes, an order that the compiler can vectorise.
#[inline(always)]
fn sum<const N: usize>(term: impl Fn(usize) -> f32) -> f32 {
    let mut lanes = [0.0; 8];
    for round in 0..N / 8 {
        for (lane, sum) in lanes.iter_mut().enumerate() {
            *sum += term(round * 8 + lane);
        }
    }
    (0..4).map(|lane| lanes[lane] + lanes[lane + 4]).sum()
}
