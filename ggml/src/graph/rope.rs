//! Rotary position embeddings (RoPE).

use std::f64::consts::TAU;

use siskin_kernels::{MAX_HEAD_SIZE, Pairing};

use super::Node;
use super::builder::{Builder, require};
use crate::element::Kind;
use crate::ir::{Id, Map, Op, RopeAngles};
use crate::layout::View;
use crate::{Context, Result, Size};

/// The most positions of one token. Each makes a table of angles, and no head has more pairs.
const MOST_AXES: usize = MAX_HEAD_SIZE / 2;

/// A rotation that encodes positions, for [`Node::rope`].
///
/// The first `r` values of each head form pairs, and the rest stay as they are. At position `p`,
/// pair `i` turns by `p * base^(-2i / r)`, divided by its [factor](Self::factors) and by the scaling.
#[doc(alias("rotary position embedding"))]
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Rope {
    pairing: Pairing,
    size: usize,
    base: f32,
    factors: Option<Vec<f32>>,
    scale: f32,
    yarn: Option<Yarn>,
    rounds_ramp: bool,
    magnitude: f32,
    axes: Option<Vec<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Yarn {
    original_context: usize,
    beta_fast: f32,
    beta_slow: f32,
}

impl Rope {
    /// Rotates `r` values, pairing `i` with `i + r / 2`, as in GPT-NeoX.
    #[doc(alias("NeoX"))]
    pub fn halves(r: usize) -> Self {
        let pairing = Pairing::Halves;
        Self {
            pairing,
            size: r,
            base: 1e4,
            factors: None,
            scale: 1.0,
            yarn: None,
            rounds_ramp: true,
            magnitude: 1.0,
            axes: None,
        }
    }

    /// Rotates `r` values, pairing `2i` with `2i + 1`.
    pub fn adjacent(r: usize) -> Self {
        Self { pairing: Pairing::Adjacent, ..Self::halves(r) }
    }

    /// The base of the frequencies. The default is 10,000.
    pub fn base(self, base: f32) -> Self {
        Self { base, ..self }
    }

    /// A divisor for each pair's frequency: `r / 2` values.
    pub fn factors(self, factors: &[f32]) -> Self {
        Self { factors: Some(factors.to_vec()), ..self }
    }

    /// Divides every frequency by `scale`.
    pub fn linear(self, scale: f32) -> Self {
        Self { scale, yarn: None, ..self }
    }

    /// YaRN scaling. Pairs that turn fewer than `beta_slow` times in the original context are
    /// slowed by `scale`, those that turn more than `beta_fast` times are left alone, and those
    /// between are blended. YaRN's change of [magnitude](Self::magnitude) is not included.
    pub fn yarn(self, scale: f32, original_context: usize, beta_fast: f32, beta_slow: f32) -> Self {
        Self { scale, yarn: Some(Yarn { original_context, beta_fast, beta_slow }), ..self }
    }

    /// Lets [YaRN](Self::yarn)'s blend start and end between two pairs, as gpt-oss does. Otherwise
    /// it is widened to whole pairs.
    #[doc(alias("truncate"))]
    pub fn unrounded_ramp(self) -> Self {
        Self { rounds_ramp: false, ..self }
    }

    /// What multiplies the rotated values. The default is 1.
    pub fn magnitude(self, magnitude: f32) -> Self {
        Self { magnitude, ..self }
    }

    /// Gives each token several positions, such as a row and a column, in a shape of (tokens, axes).
    /// `axes` says which of them turns each of the `r / 2` pairs.
    #[doc(alias("M-RoPE", "rope_multi", "axial"))]
    pub fn axes(self, axes: &[usize]) -> Self {
        Self { axes: Some(axes.to_vec()), ..self }
    }

    /// The pair that a value belongs to, and whether it is the first of that.
    fn pair_of(&self, index: usize) -> (usize, bool) {
        match self.pairing {
            Pairing::Adjacent => (index / 2, index.is_multiple_of(2)),
            Pairing::Halves => (index % (self.size / 2), index < self.size / 2),
        }
    }

    /// The angle that one position adds to a pair, in radians.
    fn frequency(&self, pair: usize) -> f64 {
        let (size, base) = (self.size as f64, f64::from(self.base));
        let slowed = self.yarn.map_or(1.0, |yarn| {
            let context = yarn.original_context as f64;
            let turning =
                |beta| size * (context / (TAU * f64::from(beta))).ln() / (2.0 * base.ln());
            let (low, high) = (turning(yarn.beta_fast), turning(yarn.beta_slow));
            let (low, high) =
                if self.rounds_ramp { (low.floor(), high.ceil()) } else { (low, high) };
            let (low, high) = (low.max(0.0), high.min(size - 1.0));
            ((pair as f64 - low) / (high - low).max(0.001)).clamp(0.0, 1.0)
        });
        let factor = self.factors.as_ref().map_or(1.0, |factors| f64::from(factors[pair]));
        let scaling = 1.0 - slowed + slowed / f64::from(self.scale);
        base.powf(-2.0 * pair as f64 / size) / factor * scaling
    }

    fn angles(&self) -> Result<RopeAngles> {
        let pairs = self.size / 2;
        let factors = self.factors.as_ref().map_or(pairs, Vec::len);
        require!(factors == pairs, "there are {factors} factors for {pairs} pairs");
        let turns = |index: usize| {
            let (pair, is_first) = self.pair_of(index);
            self.frequency(pair) / if is_first { -TAU } else { TAU }
        };
        let turns: Vec<_> = (0..self.size).map(turns).collect();
        let is_finite = turns.iter().all(|turns| turns.is_finite()) && self.magnitude.is_finite();
        require!(is_finite, "the base, factors, scale and magnitude give no finite rotation");
        let axes = self.axes.as_ref().map_or(pairs, Vec::len);
        require!(axes == pairs, "there are {axes} axes for {pairs} pairs");
        Ok(RopeAngles { turns, magnitude: self.magnitude })
    }
}

/// # Positions
impl<'g> Node<'g> {
    /// Rotates heads of shape (tokens, heads, size) by their `u32` positions, of shape (tokens).
    #[track_caller]
    pub fn rope(self, positions: Node<'g>, rope: &Rope) -> Self {
        self.graph.record("rope", &[self, positions], |builder| {
            let (tokens, _, size) = builder.heads(self.id)?;
            let shape = &builder[positions.id].shape;
            if let Some(axes) = &rope.axes {
                let fits = matches!(shape[..], [own, Size::Fixed(count @ 1..)]
                    if own == tokens && axes.iter().all(|&axis| axis < count));
                require!(fits, "each token needs a position on each axis");
                let count = builder[positions.id].fixed_size(1);
                require!(count <= MOST_AXES, "a token has at most {MOST_AXES} positions");
            } else {
                require!(*shape == [tokens], "each token needs one position");
            }
            let r = rope.size;
            let fits = r <= size.min(MAX_HEAD_SIZE) && r.is_multiple_of(2);
            require!(fits, "cannot rotate {r} values of each head, in pairs");
            if r == 0 {
                return Ok(self.id);
            }
            let inputs = [
                builder.dense_from(self.id, 1)?,
                builder.angles(&self.graph.context, positions.id, rope)?,
            ];
            builder.push_like(Op::Rope(rope.pairing), &inputs)
        })
    }
}

impl Builder {
    /// The table of cosines and sines, which all the layers with the same RoPE share.
    fn angles(&mut self, context: &Context, positions: Id, rope: &Rope) -> Result<Id> {
        let angles = rope.angles()?;
        if let Some(&(.., table)) = self.angles.iter().find(|it| it.0 == positions && it.1 == *rope)
        {
            return Ok(table);
        }
        let tokens = self[positions].shape[0];
        let table_of = |builder: &mut Self, positions| {
            let (list, shape) = (builder.indices(positions)?, vec![tokens, (2 * rope.size).into()]);
            builder.push(Op::RopeAngles(angles.clone()), &[list], shape, Kind::F32)
        };
        let table = match &rope.axes {
            None => table_of(self, positions)?,
            // Each axis makes a whole table, and gives the columns that are its own.
            Some(axes) => {
                let count = self[positions].fixed_size(1);
                let mut tables = Vec::new();
                for axis in 0..count {
                    let own = self.slice(positions, 1, axis..axis + 1)?;
                    tables.push(table_of(self, own)?);
                }
                let width = 2 * rope.size;
                let column =
                    |index: usize| (axes[rope.pair_of(index % rope.size).0] * width + index) as f32;
                let columns = self
                    .constant(&context.tensor([width], &Vec::from_iter((0..width).map(column)))?)?;
                let columns = self.view(columns, View::Broadcast, vec![tokens, width.into()])?;
                let columns = self.push(
                    Op::Map(Map::ToIndex),
                    &[columns],
                    vec![tokens, width.into()],
                    Kind::U32,
                )?;
                let inputs = [self.concat(&tables, 1)?, columns];
                self.push(Op::Pick, &inputs, vec![tokens, width.into()], Kind::F32)?
            }
        };
        self.angles.push((positions, rope.clone(), table));
        Ok(table)
    }
}
