//! The settings of RoPE, the rotary position embedding.
//!
//! Transformers 4 has `rope_theta` beside a `rope_scaling` object. Version 5 has both in
//! `rope_parameters`, with one object for each kind of layer where they differ.

use std::f64::consts::TAU;

use super::{
    family::Family,
    json::Json,
    keys::{Keys, expect, inexpressible},
};
use crate::Result;

/// Llama 3's scaling, which lowers the low frequencies and leaves the high ones.
#[derive(Clone, Copy)]
pub(super) struct Llama3Scaling {
    base: f64,
    factor: f64,
    trained_length: f64,
    /// The turns in the trained length below which a pair is slowed in full, and above which not.
    slow_turns: f64,
    fast_turns: f64,
}

impl Llama3Scaling {
    /// What each pair's frequency is divided by: the tensor `rope_freqs`.
    pub fn divisors(self, pairs: usize) -> Vec<f32> {
        let divisor = |pair| {
            let turns = self.trained_length * self.base.powf(-(pair as f64) / pairs as f64) / TAU;
            let kept = (turns - self.slow_turns) / (self.fast_turns - self.slow_turns);
            let kept = kept.clamp(0.0, 1.0);
            (1.0 / (kept + (1.0 - kept) / self.factor)) as f32
        };
        (0..pairs).map(divisor).collect()
    }
}

/// Sets the keys for layers with full attention.
pub(super) fn describe(
    family: Family,
    config: &Json,
    keys: &mut Keys,
) -> Result<Option<Llama3Scaling>> {
    let rope = match config.child("rope_scaling")?.or(config.child("rope_parameters")?) {
        Some(rope) => Some(rope.child("full_attention")?.unwrap_or(rope)),
        None => None,
    };
    let base = config.positive("rope_theta", Some(10_000f32))?;
    let base = rope.as_ref().map_or(Ok(base), |rope| rope.positive("rope_theta", Some(base)))?;
    keys.set("rope.freq_base", base);
    expect(config, "partial_rotary_factor", &[1.0])?;
    let Some(rope) = &rope else { return Ok(None) };
    expect(rope, "partial_rotary_factor", &[1.0])?;

    let factor = || rope.positive::<f32>("factor", None);
    let length = config.get("max_position_embeddings")?;
    let trained_length = || rope.positive::<u32>("original_max_position_embeddings", length);
    match rope.get("rope_type")?.or(rope.get("type")?).unwrap_or("default") {
        // Dynamic scaling changes nothing within the trained length.
        "default" | "dynamic" => {}
        "linear" => {
            keys.set("rope.scaling.type", "linear").set("rope.scaling.factor", factor()?);
        }
        "yarn" => {
            expect(rope, "beta_fast", &[32.0])?;
            expect(rope, "beta_slow", &[1.0])?;
            expect(rope, "truncate", &[true])?;
            expect(rope, "mscale_all_dim", &[0.0])?;
            keys.set("rope.scaling.type", "yarn")
                .set("rope.scaling.factor", factor()?)
                .set("rope.scaling.original_context_length", trained_length()?);
            // The hub's factor replaces YaRN's own, where GGUF's multiplies it.
            if let Some(magnitude) = rope.get::<f32>("attention_factor")? {
                keys.set("rope.scaling.attn_factor", magnitude / (1.0 + 0.1 * factor()?.ln()));
            }
        }
        "llama3" if family == Family::Llama => {
            return Ok(Some(Llama3Scaling {
                base: base.into(),
                factor: factor()?.into(),
                trained_length: trained_length()?.into(),
                slow_turns: rope.positive("low_freq_factor", None)?,
                fast_turns: rope.positive("high_freq_factor", None)?,
            }));
        }
        other => return Err(inexpressible(config, format_args!("the rope scaling {other:?}"))),
    }
    Ok(None)
}

/// The base for sliding layers, which are never scaled.
pub(super) fn sliding_base(config: &Json) -> Result<f32> {
    let base = config.positive("rope_local_base_freq", None)?;
    let rope = config.child("rope_parameters")?.map(|rope| rope.child("sliding_attention"));
    let Some(rope) = rope.transpose()?.flatten() else { return Ok(base) };
    expect(&rope, "rope_type", &["default"])?;
    rope.positive("rope_theta", Some(base))
}
