//! The settings of RoPE, the rotary position embedding.
//!
//! Transformers 4 has `rope_theta` beside a `rope_scaling` object. Version 5 has both in
//! `rope_parameters`, with one object for each kind of layer where they differ. Readers of GGUF know
//! some kinds of scaling only in some families.

use std::f64::consts::TAU;

use super::json::Json;
use super::settings::Settings;
use crate::Result;

const PARTIAL: &str = "partial_rotary_factor";
const ORIGINAL_LENGTH: &str = "original_max_position_embeddings";

/// The object that describes the layers with full attention. It may be empty.
pub(super) fn parameters(config: &Json) -> Result<Option<Json>> {
    match config.child("rope_scaling")?.or(config.child("rope_parameters")?) {
        Some(rope) => Ok(Some(rope.child("full_attention")?.unwrap_or(rope))),
        None => Ok(None),
    }
}

/// Sets the keys for layers with full attention.
pub(super) fn describe(settings: &mut Settings) -> Result<()> {
    let (config, family) = (settings.config.clone(), settings.architecture);
    let rope = parameters(&config)?.unwrap_or_else(|| config.clone());
    let base: f32 = rope.positive("rope_theta", config.get("rope_theta")?)?;
    let part = rope.positive(PARTIAL, config.get(PARTIAL)?.or(Some(1.0)))?;
    if part > 1.0
        || part < 1.0 && !["phi3", "glm4", "qwen35", "qwen35moe", "gemma4"].contains(&family)
    {
        return Err(config.inexpressible(format_args!("{PARTIAL} = {part}")));
    }
    let (head, size) = (settings.head, (f64::from(settings.head) * part) as u32);
    settings.set("rope.freq_base", base).set("rope.dimension_count", size);

    let factor = || rope.positive::<f32>("factor", None);
    let length: u32 = config.positive("max_position_embeddings", None)?;
    let original = rope.positive(ORIGINAL_LENGTH, config.get(ORIGINAL_LENGTH)?.or(Some(length)))?;
    match (rope.get("rope_type")?.or(rope.get("type")?).unwrap_or("default"), family) {
        ("dynamic", "hunyuan-dense") if rope.has("alpha") => {
            rope.expect("factor", &[1.0])?;
            rope.ignore(&["beta_fast", "beta_slow", "mscale", "mscale_all_dim"]);
            let stretch = rope
                .positive::<f64>("alpha", None)?
                .powf(f64::from(head) / (f64::from(head) - 2.0));
            settings.set("rope.freq_base", (f64::from(base) * stretch) as f32);
        }
        // Dynamic scaling changes nothing within the trained length.
        ("default" | "dynamic", _) if family != "gemma4" || part == 1.0 => rope.ignore(&["factor"]),
        ("linear", _) => {
            _ = settings.set("rope.scaling.type", "linear").set("rope.scaling.factor", factor()?)
        }
        ("yarn", _) => {
            settings.set("rope.scaling.original_context_length", original);
            yarn(settings, &rope)?;
        }
        ("llama3", "llama" | "exaone4") => {
            let divisors = llama3(&rope, base.into(), original.into(), size / 2)?;
            settings.tables.push(("rope_freqs.weight", divisors));
        }
        ("longrope" | "su", "phi3") => {
            let stretch = rope.positive("factor", Some(length as f32 / original as f32))?.max(1.0);
            let usual = (1.0 + stretch.ln() / (original as f32).ln()).sqrt();
            settings.set("rope.scaling.original_context_length", original);
            settings
                .set("rope.scaling.attn_factor", rope.positive("attention_factor", Some(usual))?);
            for (ours, theirs) in [
                ("rope_factors_long.weight", "long_factor"),
                ("rope_factors_short.weight", "short_factor"),
            ] {
                settings.tables.push((ours, rope.get(theirs)?.unwrap_or_default()));
            }
        }
        // The frequencies are those of a whole head, and the last pairs stand still.
        ("proportional", "gemma4") => {
            let divisors = (0..head / 2).map(|pair| if pair < size / 2 { 1.0 } else { 1e30 });
            settings
                .set("rope.dimension_count", head)
                .tables
                .push(("rope_freqs.weight", divisors.collect()));
        }
        (other, _) => return Err(config.inexpressible(format_args!("the rope scaling {other:?}"))),
    }
    Ok(())
}

/// Sets how M-RoPE shares the pairs among a picture's time, rows and columns.
pub(super) fn sections(settings: &mut Settings, usual: [i32; 3]) -> Result<()> {
    let rope = parameters(&settings.config)?.unwrap_or_else(|| settings.config.clone());
    rope.ignore(&["mrope_interleaved"]);
    let [time, rows, columns] = rope.get("mrope_section")?.unwrap_or(usual);
    settings.set("rope.dimension_sections", vec![time, rows, columns, 0]);
    Ok(())
}

fn yarn(settings: &mut Settings, rope: &Json) -> Result<()> {
    let (family, factor) = (settings.architecture, rope.positive::<f32>("factor", None)?);
    settings.set("rope.scaling.type", "yarn").set("rope.scaling.factor", factor);
    if rope.get("truncate")?.unwrap_or(true) == (family == "gpt-oss") {
        return Err(rope.inexpressible(format_args!("truncate = {}", family == "gpt-oss")));
    }
    if family == "mistral3" {
        settings.set("rope.scaling.yarn_beta_fast", rope.positive("beta_fast", Some(32f32))?);
        settings.set("rope.scaling.yarn_beta_slow", rope.positive("beta_slow", Some(1f32))?);
    } else {
        rope.expect("beta_fast", &[32.0])?;
        rope.expect("beta_slow", &[1.0])?;
    }
    const STRENGTH: &str = "rope.scaling.yarn_log_multiplier";
    let own = rope.get::<f32>("mscale")?;
    match (rope.get::<f32>("mscale_all_dim")?.filter(|&strength| strength != 0.0), family) {
        (None, _) => {}
        (Some(strength), "mistral3") if own == Some(1.0) => _ = settings.set(STRENGTH, strength),
        (Some(strength), "deepseek2") if own == Some(strength) => {
            _ = settings.set(STRENGTH, 0.1 * strength)
        }
        (Some(strength), _) => {
            return Err(rope.inexpressible(format_args!("mscale_all_dim = {strength:?}")));
        }
    }
    // The hub's factor replaces YaRN's own, where GGUF's multiplies it.
    if let Some(magnitude) = rope.get::<f32>("attention_factor")? {
        rope.expect("mscale_all_dim", &[0.0])?;
        settings.set("rope.scaling.attn_factor", magnitude / (1.0 + 0.1 * factor.ln()));
    }
    Ok(())
}

/// What each pair's frequency is divided by. Llama 3 lowers the low ones, and leaves the high ones.
fn llama3(rope: &Json, base: f64, trained_length: f64, pairs: u32) -> Result<Vec<f32>> {
    let number = |key| rope.positive::<f64>(key, None);
    // The turns in the trained length below which a pair is slowed in full, and above which not.
    let (slow, fast, factor) =
        (number("low_freq_factor")?, number("high_freq_factor")?, number("factor")?);
    let divisor = |pair| {
        let turns = trained_length * base.powf(-f64::from(pair) / f64::from(pairs)) / TAU;
        let kept = ((turns - slow) / (fast - slow)).clamp(0.0, 1.0);
        (1.0 / (kept + (1.0 - kept) / factor)) as f32
    };
    Ok((0..pairs).map(divisor).collect())
}

/// Sets the base for sliding layers, which are never scaled, from their own object or else from
/// the setting `otherwise`.
pub(super) fn describe_sliding(settings: &mut Settings, otherwise: &str) -> Result<()> {
    let config = &settings.config;
    let rope = config.child("rope_parameters")?.map(|rope| rope.child("sliding_attention"));
    let base: f32 = match rope.transpose()?.flatten() {
        Some(rope) => {
            rope.expect("rope_type", &["default"])?;
            rope.expect(PARTIAL, &[1.0])?;
            rope.positive("rope_theta", config.get(otherwise)?)?
        }
        None => config.positive(otherwise, None)?,
    };
    settings.set("rope.freq_base_swa", base);
    Ok(())
}
