//! RoPE (rotary position embeddings), and its scaling to a longer context: linear, YaRN and
//! LongRoPE.

use siskin_ggml::{Node, Rope};

use super::mixer::Sequence;
use super::reader::FamilyReader;
use crate::Result;

const DEFAULT_BASE: f32 = 10_000.0;
pub(super) const SLIDING_BASE: &str = "rope.freq_base_swa";

/// Which values of a head rotate together: llama.cpp's normal and NeoX modes.
#[derive(Clone, Copy)]
pub(super) enum RopePairs {
    Adjacent,
    Halves,
    /// Each half of a head is paired as a whole head is by `Halves`.
    Quarters,
}

#[derive(Clone)]
pub(super) struct RopeSpec {
    pub pairs: RopePairs,
    /// How many of a head's values rotate.
    pub size: usize,
    pub base: f32,
    /// What divides each pair's frequency.
    pub factors: Option<Vec<f32>>,
    pub scaling: RopeScaling,
    pub magnitude: f32,
    /// Whether YaRN's blend is widened to whole pairs.
    pub rounds_ramp: bool,
}

#[derive(Clone, Copy)]
pub(super) enum RopeScaling {
    None,
    Linear(f32),
    /// Pairs that turn more than `fast` times in the original context are left alone, and those
    /// that turn fewer than `slow` times are scaled in full.
    Yarn {
        factor: f32,
        original_context: usize,
        fast: f32,
        slow: f32,
    },
}

impl RopeSpec {
    pub fn read(model: FamilyReader, pairs: RopePairs, head_size: usize) -> Result<Self> {
        let size = rotated_size(model, "rope.dimension_count", head_size)?;
        let is_long = model.context_size > original_context(model)?;
        let by_length = if is_long { "rope_factors_long" } else { "rope_factors_short" };
        let factors = match model.values("rope_freqs.weight", size / 2)? {
            None => model.values(&format!("{by_length}.weight"), size / 2)?,
            fixed => fixed,
        };
        let scaling = RopeScaling::read(model)?;
        // One key multiplies YaRN's own factor, and the other replaces it.
        let replacing = model.factor("rope.scaling.yarn_attn_factor")?;
        let replacing = replacing.map(|magnitude| magnitude / scaling.gain(1.0));
        Ok(Self {
            pairs,
            size,
            base: model.factor("rope.freq_base")?.unwrap_or(DEFAULT_BASE),
            factors,
            scaling,
            magnitude: model.factor("rope.scaling.attn_factor")?.or(replacing).unwrap_or(1.0),
            rounds_ramp: true,
        })
    }

    /// The RoPE of a vision tower, in which each of two axes turns half the pairs at all the
    /// frequencies. It also says how many pairs that is.
    pub fn axial(
        model: FamilyReader,
        pairs: RopePairs,
        size: usize,
        base: f32,
    ) -> Result<(Self, usize)> {
        if !size.is_multiple_of(4) || size > model.width {
            return Err(model.unsupported(format!("a tower with heads of {size}")));
        }
        let exponent = |pair: usize| {
            (4 * (pair % (size / 4))) as f32 / size as f32 - (2 * pair) as f32 / size as f32
        };
        let factors = Some((0..size / 2).map(|pair| base.powf(exponent(pair))).collect());
        let scaling = RopeScaling::None;
        Ok((
            Self { pairs, size, base, factors, scaling, magnitude: 1.0, rounds_ramp: true },
            size / 4,
        ))
    }

    /// Rotates the heads of the needed rows, or else of all.
    pub fn apply<'g>(&self, mut heads: Node<'g>, sequence: &Sequence<'g>) -> Node<'g> {
        let (tokens, shape) = (heads.size(0), heads.shape());
        if let RopePairs::Quarters = self.pairs {
            // Queries and keys are reordered alike, so their products stay the same.
            heads = heads
                .reshape((tokens, heads.size(1), 2, 2, self.size / 4))
                .transpose(2, 3)
                .reshape(shape);
        }
        let own = |positions| {
            if tokens == sequence.tokens.into() { positions } else { sequence.needed(positions) }
        };
        match &sequence.axes {
            Some((positions, axis)) => heads.rope(
                own(*positions),
                &self.build().axes(&Vec::from_iter((0..self.size / 2).map(axis))),
            ),
            None => heads.rope(own(sequence.positions), &self.build()),
        }
    }

    /// The RoPE of sliding-window layers, which never see far and so are not scaled.
    pub fn for_window(&self, model: FamilyReader) -> Result<Self> {
        let base = model.factor(SLIDING_BASE)?.unwrap_or(DEFAULT_BASE);
        Ok(Self { base, factors: None, scaling: RopeScaling::None, ..*self })
    }

    pub fn build(&self) -> Rope {
        let mut rope = match self.pairs {
            RopePairs::Adjacent => Rope::adjacent(self.size),
            RopePairs::Halves | RopePairs::Quarters => Rope::halves(self.size),
        };
        rope = rope.base(self.base).magnitude(self.magnitude * self.scaling.gain(1.0));
        if !self.rounds_ramp {
            rope = rope.unrounded_ramp();
        }
        if let Some(factors) = &self.factors {
            rope = rope.factors(factors);
        }
        match self.scaling {
            RopeScaling::None => rope,
            RopeScaling::Linear(factor) => rope.linear(factor),
            RopeScaling::Yarn { factor, original_context, fast, slow } => {
                rope.yarn(factor, original_context, fast, slow)
            }
        }
    }
}

impl RopeScaling {
    fn read(model: FamilyReader) -> Result<Self> {
        let factor = model.factor("rope.scaling.factor")?.or(model.factor("rope.scale_linear")?);
        match (model.get::<&str>("rope.scaling.type")?, factor) {
            (None | Some("linear" | "longrope"), Some(factor)) => Ok(Self::Linear(factor)),
            (Some("yarn"), Some(factor)) => {
                let original_context = original_context(model)?;
                let fast = model.factor("rope.scaling.yarn_beta_fast")?.unwrap_or(32.0);
                let slow = model.factor("rope.scaling.yarn_beta_slow")?.unwrap_or(1.0);
                Ok(Self::Yarn { factor, original_context, fast, slow })
            }
            (None | Some("none" | "linear" | "longrope" | "yarn"), _) => Ok(Self::None),
            (Some(other), _) => Err(model.unsupported(format!("the rope scaling {other:?}"))),
        }
    }

    /// YaRN's attention factor (mscale), which multiplies queries and keys to make up for a longer
    /// context.
    pub fn gain(self, strength: f32) -> f32 {
        match self {
            Self::Yarn { factor, .. } => 1.0 + 0.1 * strength * factor.ln(),
            _ => 1.0,
        }
    }
}

/// The context that the model was trained on before RoPE scaling extended it.
pub(super) fn original_context(model: FamilyReader) -> Result<usize> {
    Ok(model.switch("rope.scaling.original_context_length")?.unwrap_or(model.trained_context))
}

pub(super) fn rotated_size(model: FamilyReader, key: &str, head_size: usize) -> Result<usize> {
    match model.count_opt(key)?.unwrap_or(head_size) {
        size if size <= head_size && size.is_multiple_of(2) => Ok(size),
        size => Err(model.impossible(key, size)),
    }
}
