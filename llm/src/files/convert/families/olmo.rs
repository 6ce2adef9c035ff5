//! OLMo 2 and 3, and EXAONE 4, which have norms only after each half of a layer.

use super::prelude::*;

pub(super) const OLMO: Family = Family {
    model_types: &["olmo2", "olmo3"],
    architectures: &["olmo2"],
    settings: olmo,
    names: &[("post_attention_layernorm", "post_attention_norm")],
    ..USUAL
};

pub(super) const EXAONE4: Family = Family {
    model_types: &["exaone4"],
    architectures: &["exaone4"],
    settings: exaone4,
    names: &[("post_attention_layernorm", "post_attention_norm")],
    ..USUAL
};

fn olmo(it: &mut Settings) -> Result<()> {
    it.decoder()?;
    if window(it, 4)? { rope::describe_sliding(it, "rope_theta") } else { Ok(()) }
}

fn exaone4(it: &mut Settings) -> Result<()> {
    it.decoder()?;
    let period = match it.config.get::<serde_json::Value>("sliding_window_pattern")? {
        None => Some(4),
        Some(letters) if letters == "LLLG" => Some(4),
        Some(number) => number.as_u64().and_then(|it| it.try_into().ok()),
    };
    let period = period.ok_or_else(|| it.config.inexpressible("this sliding_window_pattern"))?;
    window(it, period).map(drop)
}

/// Sets the sliding window if there is one, and says so.
fn window(it: &mut Settings, period: u32) -> Result<bool> {
    if !it.config.has("sliding_window") {
        return it.no_window().map(|()| false);
    }
    it.size("attention.sliding_window", "sliding_window")?;
    it.set("attention.sliding_window_pattern", it.sliding_layers(period)?);
    Ok(true)
}
