//! Grouped-query attention (GQA) over the KV cache, with the variations that families make on it.
//!
//! The cache's pages and the attention kernels are in `siskin-ggml`.

use siskin_ggml::{self as ggml, Cache, Node};

use super::mixer::{KvShape, LayerState, Mixer, Sequence};
use super::parts::{Linear, Norm, normed, product, split};
use super::reader::FamilyReader;
use super::rope::{RopePairs, RopeSpec, SLIDING_BASE};
use crate::Result;

pub(super) const KV_HEADS: &str = "attention.head_count_kv";
pub(super) const HEADS: &str = "attention.head_count";
pub(super) const WINDOW: &str = "attention.sliding_window";
pub(super) const WINDOW_PATTERN: &str = "attention.sliding_window_pattern";
const SINKS: &str = "attn_sinks.weight";

/// How a layer attends. A family changes what differs, then reads each layer's weights.
#[derive(Clone)]
pub(super) struct AttentionSpec {
    pub head_size: usize,
    pub rope: Option<RopeSpec>,
    /// Replaces 1 / √head_size.
    pub scale: Option<f32>,
    /// Sliding-window attention (SWA): how many of the latest tokens a query sees.
    pub window: Option<usize>,
    /// Soft-capping: the bound that scores approach but never pass.
    pub cap: Option<f32>,
    pub qk_norm: QkNorm,
    /// Whether a file without QK norms is refused. They are applied whenever a file has them.
    pub needs_head_norms: bool,
    /// Each head of `attn_q` is followed by a gate for that head's result.
    pub gated: bool,
    pub temperature: Option<Temperature>,
    /// Values are normalised with no gain, and the keys serve as values if there is no `attn_v`.
    pub unit_values: bool,
    /// The earlier layer whose KV cache this one shares.
    pub kv_cache_of: Option<usize>,
    /// Otherwise there is no cache, and the window is the width of both sides.
    pub is_causal: bool,
    /// Whether the tokens of a picture see each other.
    pub sees_ahead: bool,
}

/// What queries attend to.
enum Keys<'g> {
    Cache(Cache<'g>),
    Rows(Node<'g>, Node<'g>),
}

/// What the norms of queries and keys work on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum QkNorm {
    Head,
    HeadAfterRope,
    /// All the heads of a token together.
    Token,
}

/// Attention temperature: queries grow by `strength * ln(1 + n)` after `n` whole periods of tokens.
#[derive(Clone, Copy)]
pub(super) struct Temperature {
    pub strength: f32,
    pub period: usize,
}

pub(super) struct Attention {
    spec: AttentionSpec,
    layer: usize,
    heads: usize,
    kv_heads: usize,
    projections: Projections,
    query_norm: Option<Norm>,
    key_norm: Option<Norm>,
    value_epsilon: Option<f32>,
    sinks: Option<Vec<f32>>,
    output: Linear,
}

enum Projections {
    Separate { query: Linear, key: Linear, value: Option<Linear> },
    Fused(Linear),
    QueryOnly { query: Linear, kv_cache_of: usize },
}

impl Mixer for Attention {
    fn mix<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> Node<'g> {
        let (query, keys) = self.project(h, sequence);
        let (rows, size) = (query.size(0), self.spec.head_size);
        let (query, gate) = if self.spec.gated {
            let [query, gate] = split(query.reshape((rows, self.heads, 2 * size)), [size; 2]);
            (query, Some(gate))
        } else {
            (query.reshape((rows, self.heads, size)), None)
        };

        let mut query = self.norm_before_rope(query, &self.query_norm);
        if let Some(temperature) = self.spec.temperature {
            query *= temperature.gains(sequence);
        }
        let query = self.with_rope(query, sequence, &self.query_norm);
        let seen = match keys {
            Keys::Cache(cache) => sequence.attend(query, cache, &self.options()),
            Keys::Rows(key, value) => {
                let reach = self.spec.window.map_or(usize::MAX, |window| window / 2);
                query.attend(key, value, &self.options().window(reach, reach))
            }
        };
        let seen = gate.map_or(seen, |gate| seen * gate.sigmoid());
        self.output.apply(seen.reshape((rows, self.heads * size)))
    }

    fn state(&self) -> LayerState {
        let AttentionSpec { head_size, window, kv_cache_of, is_causal, .. } = self.spec;
        let own = KvShape { heads: self.kv_heads, size: head_size, window };
        let kv_cache = (is_causal && kv_cache_of.is_none()).then_some(own);
        LayerState { kv_cache, kv_cache_of, recurrent: None }
    }
}

impl Attention {
    fn options(&self) -> ggml::Attention {
        let scale = self.spec.scale.unwrap_or((self.spec.head_size as f32).sqrt().recip());
        // A quantised product rounds its input to 8 bits, which hides any rounding to 16.
        let options = ggml::Attention::new().scale(scale).may_round(self.output.is_quantised());
        let options = options.sees_ahead(self.spec.sees_ahead);
        let options = self.spec.cap.into_iter().fold(options, ggml::Attention::soft_cap);
        self.sinks.as_deref().into_iter().fold(options, ggml::Attention::sinks)
    }

    /// The queries of the needed rows, and what they attend to.
    fn project<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> (Node<'g>, Keys<'g>) {
        match &self.projections {
            Projections::Separate { query, key, value } => {
                let (query, key) = (query.apply(sequence.needed(h)), key.apply(h));
                let value = value.as_ref().map_or(key, |value| value.apply(h));
                (query, self.keys(key, value, sequence))
            }
            Projections::Fused(all) => {
                let sizes = self.spec.projected_sizes(self.heads, self.kv_heads);
                let [query, key, value] = split(all.apply(h), sizes);
                (sequence.needed(query), self.keys(key, value, sequence))
            }
            Projections::QueryOnly { query, kv_cache_of } => {
                (query.apply(sequence.needed(h)), Keys::Cache(sequence.kv_caches[kv_cache_of]))
            }
        }
    }

    fn keys<'g>(&self, key: Node<'g>, value: Node<'g>, sequence: &mut Sequence<'g>) -> Keys<'g> {
        let shape = (sequence.tokens, self.kv_heads, self.spec.head_size);
        let key = self.norm_before_rope(key.reshape(shape), &self.key_norm);
        let key = self.with_rope(key, sequence, &self.key_norm);
        let value = value.reshape(shape);
        let value = self.value_epsilon.map_or(value, |epsilon| value.rms_norm(epsilon));
        if !self.spec.is_causal {
            return Keys::Rows(key, value);
        }
        let cache = sequence.cache(key, value, self.spec.window);
        sequence.kv_caches.insert(self.layer, cache);
        Keys::Cache(cache)
    }

    fn norm_before_rope<'g>(&self, heads: Node<'g>, norm: &Option<Norm>) -> Node<'g> {
        match (self.spec.qk_norm, norm) {
            (QkNorm::Head, Some(norm)) => norm.apply(heads),
            (QkNorm::Token, Some(norm)) => {
                norm.apply(heads.reshape((heads.size(0), norm.size()))).reshape(heads.shape())
            }
            _ => heads,
        }
    }

    fn with_rope<'g>(
        &self,
        heads: Node<'g>,
        sequence: &Sequence<'g>,
        norm: &Option<Norm>,
    ) -> Node<'g> {
        let rope = self.spec.rope.as_ref();
        let heads = rope.map_or(heads, |rope| rope.apply(heads, sequence));
        if self.spec.qk_norm == QkNorm::HeadAfterRope { normed(heads, norm) } else { heads }
    }
}

impl Temperature {
    fn gains<'g>(self, sequence: &mut Sequence<'g>) -> Node<'g> {
        let gains = *sequence.query_gains.get_or_insert_with(|| {
            // The half keeps a rounding error from moving a period's first token to the one before.
            let periods = ((sequence.positions.to_f32() + 0.5) / self.period as f32).floor();
            ((periods + 1.0).log() * self.strength + 1.0).reshape((sequence.tokens, 1, 1))
        });
        sequence.needed(gains)
    }
}

impl AttentionSpec {
    /// Plain attention with RoPE.
    pub fn new(model: FamilyReader, pairs: RopePairs) -> Result<Self> {
        let plain = Self::without_rope(model)?;
        Ok(Self { rope: Some(RopeSpec::read(model, pairs, plain.head_size)?), ..plain })
    }

    /// The same, with a norm on each head of the queries and keys.
    pub fn normed(model: FamilyReader, pairs: RopePairs) -> Result<Self> {
        Ok(Self { needs_head_norms: true, ..Self::new(model, pairs)? })
    }

    pub fn without_rope(model: FamilyReader) -> Result<Self> {
        let heads = model.layer(0).count(HEADS)?;
        let head_size = model.count_opt("attention.key_length")?.unwrap_or(model.width / heads);
        if head_size == 0 {
            return Err(model.impossible(HEADS, heads));
        }
        if model.count_opt("attention.value_length")?.is_some_and(|size| size != head_size) {
            return Err(model.unsupported("a model whose keys and values differ in length"));
        }
        Ok(Self {
            head_size,
            rope: None,
            scale: None,
            window: None,
            cap: None,
            qk_norm: QkNorm::Head,
            needs_head_norms: false,
            gated: false,
            temperature: None,
            unit_values: false,
            kv_cache_of: None,
            is_causal: model.is_causal,
            sees_ahead: false,
        })
    }

    /// The same with the model's sliding window, and with the base that its RoPE has there.
    pub fn sliding(&self, model: FamilyReader) -> Result<Self> {
        let mut sliding = Self { window: model.switch(WINDOW)?, ..self.clone() };
        if let Some(rope) = &mut sliding.rope {
            rope.base = model.factor(SLIDING_BASE)?.unwrap_or(rope.base);
        }
        Ok(sliding)
    }

    /// Reads a layer as this one says, or else as `full` does if the layer does not slide.
    pub fn read_or(&self, full: &Self, layer: FamilyReader, period: usize) -> Result<Attention> {
        if self.window.is_some() && slides(layer, period)? { self } else { full }.read(layer)
    }

    pub fn read(&self, layer: FamilyReader) -> Result<Attention> {
        let heads = layer.count(HEADS)?;
        let kv_heads = layer.count_opt(KV_HEADS)?.unwrap_or(heads);
        if !heads.is_multiple_of(kv_heads) {
            return Err(layer.impossible(KV_HEADS, kv_heads));
        }
        let head_norm = |name: &str, heads| {
            let size =
                product(if self.qk_norm == QkNorm::Token { heads } else { 1 }, self.head_size);
            let applies = self.needs_head_norms || layer.has(&format!("{name}.weight"));
            applies.then(|| Norm::read_sized(layer, name, size)).transpose()
        };
        Ok(Attention {
            spec: self.clone(),
            layer: layer.index(),
            heads,
            kv_heads,
            projections: self.read_projections(layer, self.projected_sizes(heads, kv_heads))?,
            query_norm: head_norm("attn_q_norm", heads)?,
            key_norm: if self.kv_cache_of.is_none() {
                head_norm("attn_k_norm", kv_heads)?
            } else {
                None
            },
            value_epsilon: self.unit_values.then(|| layer.epsilon()).transpose()?,
            sinks: layer.values(SINKS, heads)?,
            output: Linear::read(
                layer,
                "attn_output",
                layer.width,
                product(heads, self.head_size),
            )?,
        })
    }

    /// The widths of a token's queries, keys and values.
    fn projected_sizes(&self, heads: usize, kv_heads: usize) -> [usize; 3] {
        let query_heads = if self.gated { 2 * heads } else { heads };
        [query_heads, kv_heads, kv_heads].map(|heads| product(heads, self.head_size))
    }

    fn read_projections(&self, layer: FamilyReader, sizes: [usize; 3]) -> Result<Projections> {
        let linear = |name, outputs| Linear::read(layer, name, outputs, layer.width);
        let [queries, keys, values] = sizes;
        if let Some(kv_cache_of) = self.kv_cache_of {
            layer.skip("attn_k");
            layer.skip("attn_v");
            return Ok(Projections::QueryOnly { query: linear("attn_q", queries)?, kv_cache_of });
        }
        if layer.has("attn_qkv.weight") {
            let all = sizes.into_iter().fold(0, usize::saturating_add);
            return Ok(Projections::Fused(linear("attn_qkv", all)?));
        }
        let has_values = !self.unit_values || layer.has("attn_v.weight");
        Ok(Projections::Separate {
            query: linear("attn_q", queries)?,
            key: linear("attn_k", keys)?,
            value: has_values.then(|| linear("attn_v", values)).transpose()?,
        })
    }
}

/// The pattern is a flag for each layer, or the period of the layers that do not slide.
pub(super) fn slides(layer: FamilyReader, usual_period: usize) -> Result<bool> {
    if layer.is_list(WINDOW_PATTERN) {
        Ok(layer.get(WINDOW_PATTERN)? == Some(true))
    } else {
        Ok(!layer.ends_period(layer.get(WINDOW_PATTERN)?.unwrap_or(usual_period)))
    }
}
