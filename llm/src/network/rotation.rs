//! Rotary position embeddings, and the ways of stretching them over a longer context.

use siskin_ggml::Rope;

use super::source::Source;
use crate::Result;

const DEFAULT_BASE: f32 = 10_000.0;

/// Which values of a head rotate together.
#[derive(Clone, Copy)]
pub(super) enum Pairs {
    Adjacent,
    Halves,
}

#[derive(Clone)]
pub(super) struct Rotation {
    pub pairs: Pairs,
    /// How many of a head's values rotate.
    pub size: usize,
    pub base: f32,
    /// What divides each pair's frequency.
    pub factors: Option<Vec<f32>>,
    pub stretch: Stretch,
    pub magnitude: f32,
}

#[derive(Clone, Copy)]
pub(super) enum Stretch {
    None,
    Linear(f32),
    /// Pairs that turn more than `fast` times in the original context are left alone, and those
    /// that turn fewer than `slow` times are stretched in full.
    Yarn {
        factor: f32,
        original_context: usize,
        fast: f32,
        slow: f32,
    },
}

impl Rotation {
    pub fn read(model: Source, pairs: Pairs, head_size: usize) -> Result<Self> {
        let size = rotated_size(model, "rope.dimension_count", head_size)?;
        let is_long = model.context_size > original_context(model)?;
        let by_length = if is_long { "rope_factors_long" } else { "rope_factors_short" };
        let factors = match model.values("rope_freqs.weight", size / 2)? {
            None => model.values(&format!("{by_length}.weight"), size / 2)?,
            fixed => fixed,
        };
        Ok(Self {
            pairs,
            size,
            base: model.factor("rope.freq_base")?.unwrap_or(DEFAULT_BASE),
            factors,
            stretch: Stretch::read(model)?,
            magnitude: model.factor("rope.scaling.attn_factor")?.unwrap_or(1.0),
        })
    }

    /// The rotation of sliding layers, which never see far and so are not stretched.
    pub fn for_window(&self, model: Source) -> Result<Self> {
        let base = model.factor("rope.freq_base_swa")?.unwrap_or(DEFAULT_BASE);
        Ok(Self { base, factors: None, stretch: Stretch::None, ..*self })
    }

    pub fn rope(&self) -> Rope {
        let mut rope = match self.pairs {
            Pairs::Adjacent => Rope::adjacent(self.size),
            Pairs::Halves => Rope::halves(self.size),
        };
        rope = rope.base(self.base).magnitude(self.magnitude);
        if let Some(factors) = &self.factors {
            rope = rope.factors(factors);
        }
        match self.stretch {
            Stretch::None => rope,
            Stretch::Linear(factor) => rope.linear(factor),
            Stretch::Yarn { factor, original_context, fast, slow } => rope
                .yarn(factor, original_context, fast, slow)
                .magnitude(self.magnitude * yarn_gain(factor, 1.0)),
        }
    }
}

impl Stretch {
    fn read(model: Source) -> Result<Self> {
        let factor = model.factor("rope.scaling.factor")?.or(model.factor("rope.scale_linear")?);
        match (model.get::<&str>("rope.scaling.type")?, factor) {
            (None | Some("linear" | "longrope"), Some(factor)) => Ok(Self::Linear(factor)),
            (Some("yarn"), Some(factor)) => {
                let original_context = original_context(model)?;
                Ok(Self::Yarn { factor, original_context, fast: 32.0, slow: 1.0 })
            }
            (None | Some("none" | "linear" | "longrope" | "yarn"), _) => Ok(Self::None),
            (Some(other), _) => Err(model.unsupported(format!("the rope scaling {other:?}"))),
        }
    }
}

/// How much YaRN sharpens queries and keys, to make up for a longer context.
pub(super) fn yarn_gain(factor: f32, strength: f32) -> f32 {
    1.0 + 0.1 * strength * factor.ln()
}

/// The context that the model was trained on before it was stretched.
pub(super) fn original_context(model: Source) -> Result<usize> {
    Ok(model.switch("rope.scaling.original_context_length")?.unwrap_or(model.trained_context))
}

pub(super) fn rotated_size(model: Source, key: &str, head_size: usize) -> Result<usize> {
    match model.count_opt(key)?.unwrap_or(head_size) {
        size if size <= head_size && size.is_multiple_of(2) => Ok(size),
        size => Err(model.impossible(key, size)),
    }
}
