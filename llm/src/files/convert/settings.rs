//! Turns `config.json` into GGUF's keys. What GGUF cannot express is refused, not dropped.

use std::collections::BTreeMap;

use siskin_ggml::{GgufWriter, Value};

use super::families::{self, Family};
use super::json::Json;
use super::{prequantized, rope, unknown};
use crate::Result;
use crate::files::{invalid, mix::ModelShape};

/// More layers than the runner takes, and few enough to make lists of.
const MAX_LAYERS: u32 = 1 << 16;

/// What a family makes of a configuration.
pub(super) struct Settings {
    pub family: &'static Family,
    pub architecture: &'static str,
    /// That of the whole folder, and that of the text model.
    pub outer: Json,
    pub config: Json,
    /// Without the architecture's name.
    keys: BTreeMap<&'static str, Value>,
    pub layers: u32,
    /// The most layers for multi-token prediction that may follow those.
    pub draft_layers: u32,
    pub width: u32,
    pub heads: u32,
    pub kv_heads: u32,
    pub head: u32,
    /// Whether the output matrix is the embedding, if the configuration says.
    pub tied: Option<bool>,
    /// How many rows and columns of FP8 weights share a scale.
    pub scaled_block: Option<[usize; 2]>,
    /// Multipliers that GGUF has no key for, and so go into the weights.
    pub gains: Vec<Gain>,
    /// Vectors that are computed from the settings, by their names in GGUF.
    pub tables: Vec<(&'static str, Vec<f32>)>,
}

/// What multiplies the rows of some tensors.
pub(super) struct Gain {
    pub role: &'static str,
    /// A factor, and the row before which it ends.
    pub runs: Vec<(f32, u64)>,
}

impl Settings {
    pub fn read(outer: &Json) -> Result<Self> {
        let family = families::of_model_type(outer)?;
        // A model that also sees images keeps its text model's settings apart.
        let config = outer.child("text_config")?.unwrap_or_else(|| outer.clone());
        let tied = config.get("tie_word_embeddings")?;
        let mut settings = Self {
            family,
            architecture: family.architectures[0],
            keys: BTreeMap::new(),
            layers: 0,
            draft_layers: 0,
            width: 0,
            heads: 0,
            kv_heads: 0,
            head: 0,
            tied: tied.or(outer.get("tie_word_embeddings")?),
            scaled_block: prequantized::scaled_block(outer)?,
            gains: Vec::new(),
            tables: Vec::new(),
            outer: outer.clone(),
            config,
        };
        (family.settings)(&mut settings)?;
        unknown::refuse(outer, family.is_lenient)?;
        Ok(settings)
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) -> &mut Self {
        self.keys.insert(key, value.into());
        self
    }

    /// Sets a key to a size that the configuration must have.
    pub fn size(&mut self, key: &'static str, theirs: &str) -> Result<u32> {
        let size = self.config.positive::<u32>(theirs, None)?;
        self.set(key, size);
        Ok(size)
    }

    /// The same for a factor.
    pub fn factor(&mut self, key: &'static str, theirs: &str) -> Result<f32> {
        let factor = self.config.positive::<f32>(theirs, None)?;
        self.set(key, factor);
        Ok(factor)
    }

    /// Gives settings that are absent the values that transformers would.
    pub fn defaults(&mut self, defaults: serde_json::Value) {
        self.config = self.config.clone().or_defaults(defaults);
    }

    /// Gives a setting the value of another name for it, if that is present.
    pub fn synonym(&mut self, usual: &str, other: &str) -> Result<()> {
        if let Some(value) = self.config.get::<serde_json::Value>(other)? {
            self.config.expect(usual, std::slice::from_ref(&value))?;
            self.defaults(serde_json::json!({ usual: value }));
        }
        Ok(())
    }

    pub fn multiply(&mut self, role: &'static str, factor: f32) {
        if factor != 1.0 {
            self.gains.push(Gain { role, runs: vec![(factor, u64::MAX)] });
        }
    }

    /// The usual decoder: RMS norms, RoPE, and a feed-forward with SiLU.
    pub fn decoder(&mut self) -> Result<()> {
        self.config.expect("hidden_act", &["silu"])?;
        self.sizes()?;
        self.size("feed_forward_length", "intermediate_size")?;
        self.factor("attention.layer_norm_rms_epsilon", "rms_norm_eps")?;
        rope::describe(self)
    }

    /// The sizes that every family has.
    pub fn sizes(&mut self) -> Result<()> {
        self.layers = self.size("block_count", "num_hidden_layers")?;
        self.width = self.size("embedding_length", "hidden_size")?;
        self.heads = self.size("attention.head_count", "num_attention_heads")?;
        self.size("context_length", "max_position_embeddings")?;
        self.kv_heads = self.config.positive("num_key_value_heads", Some(self.heads))?;
        self.head = self.config.positive("head_dim", Some(self.width / self.heads))?;
        let Self { layers, heads, kv_heads, head, .. } = *self;
        if !head.is_multiple_of(2) || !heads.is_multiple_of(kv_heads) {
            let cause = "head_dim must be even, and num_key_value_heads must divide the heads";
            return Err(self.config.blame(invalid(cause)));
        }
        if layers.max(head) > MAX_LAYERS {
            return Err(self.config.blame(invalid("num_hidden_layers or head_dim is too large")));
        }
        self.set("attention.head_count_kv", kv_heads)
            .set("attention.key_length", head)
            .set("attention.value_length", head);
        Ok(())
    }

    /// The number of experts, how many a token uses, and their size, from these settings.
    pub fn experts(&mut self, [count, used, hidden]: [&str; 3]) -> Result<()> {
        self.size("expert_count", count)?;
        self.size("expert_used_count", used)?;
        self.size("expert_feed_forward_length", hidden).map(drop)
    }

    /// Mamba-2's keys, from the settings for its heads, their size, its groups, state and taps. It
    /// gives the width of all the heads, and that of all the groups' keys.
    pub fn mamba(&mut self, [heads, head, groups, state, taps]: [&str; 5]) -> Result<[u64; 2]> {
        let heads = self.size("ssm.time_step_rank", heads)?;
        let inner = heads.saturating_mul(self.config.positive(head, None)?);
        self.set("ssm.inner_size", inner).size("ssm.conv_kernel", taps)?;
        let (groups, state) =
            (self.size("ssm.group_count", groups)?, self.size("ssm.state_size", state)?);
        let limit = self.config.get::<Vec<serde_json::Value>>("time_step_limit")?;
        if let Some([least, most]) = limit.as_deref()
            && (least.as_f64() != Some(0.0) || most.as_f64().is_some_and(|most| most < 1e30))
        {
            return Err(self.config.inexpressible("a time_step_limit"));
        }
        Ok([inner, groups.saturating_mul(state)].map(u64::from))
    }

    /// For each layer, whether a list of their kinds calls it `first` and not `second`.
    pub fn layer_kinds(&self, key: &str, [first, second]: [&str; 2]) -> Result<Option<Vec<bool>>> {
        let Some(kinds) = self.config.get::<Vec<&str>>(key)? else { return Ok(None) };
        if let Some(other) = kinds.iter().find(|&&kind| kind != first && kind != second) {
            return Err(self.config.inexpressible(format_args!("a layer of the kind {other:?}")));
        }
        if kinds.len() != self.layers as usize && !self.family.is_lenient {
            return Err(self.config.blame(invalid(format!("{key} must list every layer"))));
        }
        Ok(Some(kinds.iter().map(|&kind| kind == first).collect()))
    }

    /// For each layer, whether it has a sliding window. Without a list, all but every `period`th do.
    pub fn sliding_layers(&self, period: u32) -> Result<Vec<bool>> {
        let listed = self.layer_kinds("layer_types", ["sliding_attention", "full_attention"])?;
        Ok(listed.unwrap_or_else(|| self.all_but_every(period)))
    }

    pub fn all_but_every(&self, period: u32) -> Vec<bool> {
        (1..=self.layers).map(|number| !number.is_multiple_of(period)).collect()
    }

    /// The period of the layers that are false, for readers that take no list.
    pub fn period_of(&self, layers: &[bool]) -> Result<u32> {
        let period = layers.iter().take_while(|&&is_usual| is_usual).count() as u32 + 1;
        match layers
            .iter()
            .zip(1u32..)
            .all(|(&is_usual, number)| is_usual != number.is_multiple_of(period))
        {
            true => Ok(period),
            false => Err(self.config.inexpressible("an irregular list of layer_types")),
        }
    }

    /// Sets the sliding window and its period, unless no layer slides. It says whether any does.
    pub fn window(&mut self, usual_period: u32) -> Result<bool> {
        let period = self.config.positive("sliding_window_pattern", Some(usual_period))?;
        let period = self.period_of(&self.sliding_layers(period)?)?;
        self.config.ignore(&["sliding_window"]);
        if period > 1 {
            self.set("attention.sliding_window_pattern", period);
            self.size("attention.sliding_window", "sliding_window")?;
        }
        Ok(period > 1)
    }

    /// Refuses a sliding window.
    pub fn no_window(&self) -> Result<()> {
        self.config.expect("use_sliding_window", &[false])?;
        match self.sliding_layers(1)?.contains(&true) {
            true => Err(self.config.inexpressible("a sliding window")),
            false => Ok(()),
        }
    }

    /// Tells readers which layers attend, by giving the others no KV heads.
    pub fn attending(&mut self, layers: impl IntoIterator<Item = bool>) {
        let heads = layers.into_iter().map(|attends| u32::from(attends) * self.kv_heads);
        self.set("attention.head_count_kv", Vec::from_iter(heads));
    }

    /// Whether it is an embedding model or a reranker.
    pub fn encodes(&self) -> bool {
        ["pooling_type", "attention.causal"].iter().any(|key| self.keys.contains_key(key))
    }

    /// The value of a key that is a single size.
    pub fn key(&self, key: &str) -> Option<usize> {
        self.keys.get(key)?.get()
    }

    pub fn describe(&self, metadata: &mut GgufWriter) {
        for (key, value) in &self.keys {
            metadata.set(&format!("{}.{key}", self.architecture), value.clone());
        }
    }

    pub fn model_shape(&self) -> ModelShape {
        ModelShape {
            layers: self.layers as usize,
            heads_per_kv_head: (self.heads / self.kv_heads) as usize,
            experts: self.key("expert_count").unwrap_or(0),
        }
    }
}
