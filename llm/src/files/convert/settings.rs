//! Turns `config.json` into GGUF's keys. What GGUF cannot express is refused, not dropped.

use serde_json::json;
use siskin_ggml::GgufWriter;

use super::{
    family::{Family, MODEL_TYPES},
    json::Json,
    keys::{Keys, expect, inexpressible},
    rope,
};
use crate::{
    Result,
    files::{invalid, mix::ModelShape, unsupported},
};

/// What the tensors' shapes and values depend on.
pub(super) struct Settings {
    pub family: Family,
    pub layers: u32,
    pub positions: u32,
    pub width: u32,
    pub hidden: u32,
    pub heads: u32,
    pub kv_heads: u32,
    pub head: u32,
    /// Whether the output matrix is the embedding, if the configuration says.
    pub tied: Option<bool>,
    /// The ratio of the model's attention scale to the one that its GGUF family implies.
    pub query_gain: f32,
    pub stretch: Option<rope::Llama3Scaling>,
}

impl Settings {
    pub fn read(outer: &Json, metadata: &mut GgufWriter) -> Result<Self> {
        let family = family(outer)?;
        if outer.has("quantization_config") {
            let cause = "the weights are already quantised; convert the original model";
            return Err(outer.blame(unsupported(cause)));
        }
        // A model that also sees images keeps its text model's settings apart.
        let config = outer.child("text_config")?.unwrap_or_else(|| outer.clone());
        metadata.set("general.architecture", family.name());
        let keys = &mut Keys(family, metadata);
        let settings = match family {
            Family::Gpt2 => Self::gpt2(&config, keys)?,
            Family::Gemma3 => Self::gemma3(config, keys)?,
            _ => {
                expect(&config, "hidden_act", &["silu"])?;
                expect(&config, "use_sliding_window", &[false])?;
                Self::decoder(family, &config, keys)?
            }
        };
        keys.set("block_count", settings.layers)
            .set("context_length", settings.positions)
            .set("embedding_length", settings.width)
            .set("feed_forward_length", settings.hidden)
            .set("attention.head_count", settings.heads);
        Ok(settings)
    }

    fn decoder(family: Family, config: &Json, keys: &mut Keys) -> Result<Self> {
        let width = config.positive("hidden_size", None)?;
        let heads = config.positive("num_attention_heads", None)?;
        let kv_heads = config.positive("num_key_value_heads", Some(heads))?;
        let usual_head = if family == Family::Qwen3 { 128 } else { width / heads };
        let head: u32 = config.positive("head_dim", Some(usual_head))?;
        if !head.is_multiple_of(2) || !u32::is_multiple_of(heads, kv_heads) {
            let cause = "head_dim must be even, and num_key_value_heads must divide the heads";
            return Err(config.blame(invalid(cause)));
        }
        let epsilon = config.positive("rms_norm_eps", Some(1e-6f32))?;
        keys.set("attention.head_count_kv", kv_heads)
            .set("attention.key_length", head)
            .set("attention.value_length", head)
            .set("attention.layer_norm_rms_epsilon", epsilon)
            .set("rope.dimension_count", head);
        Ok(Self {
            family,
            layers: config.positive("num_hidden_layers", None)?,
            positions: config.positive("max_position_embeddings", None)?,
            width,
            hidden: config.positive("intermediate_size", None)?,
            heads,
            kv_heads,
            head,
            tied: config.get("tie_word_embeddings")?,
            query_gain: 1.0,
            stretch: rope::describe(family, config, keys)?,
        })
    }

    fn gemma3(config: Json, keys: &mut Keys) -> Result<Self> {
        // The larger models' files state only what differs from these.
        let config = &config.or_defaults(json!({
            "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
            "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
            "max_position_embeddings": 131_072, "rope_theta": 1e6, "rope_local_base_freq": 1e4,
            "sliding_window": 4096, "sliding_window_pattern": 6, "query_pre_attn_scalar": 256,
        }));
        expect(config, "hidden_activation", &["gelu_pytorch_tanh"])?;
        expect(config, "use_bidirectional_attention", &[false])?;
        if config.has("attn_logit_softcapping") {
            return Err(inexpressible(config, "attn_logit_softcapping"));
        }
        let mut settings = Self::decoder(Family::Gemma3, config, keys)?;

        let period = sliding_period(config)?;
        if period > 1 {
            keys.set("attention.sliding_window", config.positive::<u32>("sliding_window", None)?)
                .set("attention.sliding_window_pattern", period)
                .set("rope.freq_base_swa", rope::sliding_base(config)?);
        }
        if let Some(cap) = config.get::<f32>("final_logit_softcapping")? {
            keys.set("final_logit_softcapping", cap);
        }
        // GGUF has no key for the scale: readers know the 27B model's by its 62 layers.
        let Self { layers, width, heads, head, .. } = settings;
        let implied = if layers == 62 { width / heads } else { head } as f32;
        settings.query_gain =
            (implied / config.positive::<f32>("query_pre_attn_scalar", None)?).sqrt();
        Ok(settings)
    }

    fn gpt2(config: &Json, keys: &mut Keys) -> Result<Self> {
        expect(config, "activation_function", &["gelu_new", "gelu_pytorch_tanh", "gelu_fast"])?;
        expect(config, "scale_attn_weights", &[true])?;
        expect(config, "scale_attn_by_inverse_layer_idx", &[false])?;
        let epsilon = config.positive("layer_norm_epsilon", Some(1e-5f32))?;
        keys.set("attention.layer_norm_epsilon", epsilon);
        let width: u32 = config.positive("n_embd", None)?;
        let heads = config.positive("n_head", None)?;
        if !width.is_multiple_of(heads) {
            return Err(config.blame(invalid("n_head must divide n_embd")));
        }
        Ok(Self {
            family: Family::Gpt2,
            layers: config.positive("n_layer", None)?,
            positions: config.positive("n_positions", Some(1024))?,
            width,
            hidden: config.positive("n_inner", width.checked_mul(4))?,
            heads,
            kv_heads: heads,
            head: width / heads,
            tied: config.get("tie_word_embeddings")?.or(Some(true)),
            query_gain: 1.0,
            stretch: None,
        })
    }

    pub fn model_shape(&self) -> ModelShape {
        let heads_per_kv_head = (self.heads / self.kv_heads) as usize;
        ModelShape { layers: self.layers as usize, heads_per_kv_head, experts: 0 }
    }
}

fn family(config: &Json) -> Result<Family> {
    let model_type = config.get::<&str>("model_type")?.unwrap_or_default();
    let found = MODEL_TYPES.iter().find(|(name, _)| *name == model_type);
    found.map(|&(_, family)| family).ok_or_else(|| {
        let known = MODEL_TYPES.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        config.blame(unsupported(format!(
            "the model_type {model_type:?} cannot be converted (these can: {known}); look for a \
             GGUF version of the model"
        )))
    })
}

/// One layer in this many has full attention, and the rest have a sliding window.
fn sliding_period(config: &Json) -> Result<u32> {
    let Some(layers) = config.get::<Vec<&str>>("layer_types")? else {
        return config.positive("sliding_window_pattern", None);
    };
    let period = layers.iter().take_while(|&&kind| kind == "sliding_attention").count() + 1;
    let mut numbered = layers.iter().zip(1usize..);
    if numbered.all(|(&kind, number)| (kind == "full_attention") == number.is_multiple_of(period)) {
        Ok(period as u32)
    } else {
        Err(inexpressible(config, "an irregular list of layer_types"))
    }
}
