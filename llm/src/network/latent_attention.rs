//! Multi-head latent attention (MLA): each token has one short vector, its latent, from which every
//! head's key and value are made.
//!
//! The matrices that make them are applied to the queries and the results instead, so the KV cache
//! holds only latents. Older files have both as one matrix, and their cache holds every head.

use siskin_ggml::{Attention, Node};

use super::attention::HEADS;
use super::mixer::{KvShape, LayerState, Mixer, Sequence};
use super::parts::{HeadLinear, Linear, Norm, product, split};
use super::reader::FamilyReader;
use super::rope::{RopePairs, RopeSpec};
use crate::Result;

pub(super) struct LatentAttention {
    sizes: Sizes,
    rope: RopeSpec,
    scale: f32,
    /// Queries may pass through a latent of their own.
    query_latent: Option<(Linear, Norm)>,
    query: Linear,
    latent: Linear,
    latent_norm: Norm,
    expansion: Expansion,
    output: Linear,
}

#[derive(Clone, Copy)]
struct Sizes {
    heads: usize,
    latent: usize,
    /// A key has a part that is made from the latent, and one with RoPE that all heads share.
    plain: usize,
    rotated: usize,
    value: usize,
}

enum Expansion {
    Absorbed { key: HeadLinear, value: HeadLinear },
    Joint(Linear),
}

impl LatentAttention {
    pub fn read(layer: FamilyReader) -> Result<Self> {
        let size = |key: &str| match layer.switch(&format!("{key}_mla"))? {
            Some(size) => Ok(size),
            None => layer.count(key),
        };
        let (key, value) = (size("attention.key_length")?, size("attention.value_length")?);
        let (heads, latent) = (layer.count(HEADS)?, layer.count("attention.kv_lora_rank")?);
        let mut rope = RopeSpec::read(layer.whole(), RopePairs::Adjacent, key)?;
        let sizes = Sizes { heads, latent, plain: key - rope.size, rotated: rope.size, value };
        // YaRN's factor may move from RoPE to the whole score. Files hold a tenth of its strength.
        let mut scale = (key as f32).sqrt().recip();
        if let Some(tenth) = layer.factor("rope.scaling.yarn_log_multiplier")? {
            rope.magnitude /= rope.scaling.gain(1.0);
            scale *= rope.scaling.gain(10.0 * tenth).powi(2);
        }

        let narrowed = |name, norm, size| {
            Ok((
                Linear::read(layer, name, size, layer.width)?,
                Norm::read_sized(layer, norm, size)?,
            ))
        };
        let rank = layer.switch("attention.q_lora_rank")?;
        let query_latent: Result<_> =
            rank.map(|it| narrowed("attn_q_a", "attn_q_a_norm", it)).transpose();
        let query = if rank.is_some() { "attn_q_b" } else { "attn_q" };
        Ok(Self {
            sizes,
            scale,
            query_latent: query_latent?,
            query: Linear::read(layer, query, product(heads, key), rank.unwrap_or(layer.width))?,
            latent: Linear::read(layer, "attn_kv_a_mqa", latent + rope.size, layer.width)?,
            latent_norm: Norm::read_sized(layer, "attn_kv_a_norm", latent)?,
            expansion: Expansion::read(layer, sizes)?,
            output: Linear::read(layer, "attn_output", layer.width, product(heads, value))?,
            rope,
        })
    }
}

impl Expansion {
    fn read(layer: FamilyReader, sizes: Sizes) -> Result<Self> {
        let Sizes { heads, latent, plain, rotated, value } = sizes;
        if layer.has("attn_k_b.weight") {
            layer.skip("attn_kv_b");
            return Ok(Self::Absorbed {
                key: HeadLinear::read(layer, "attn_k_b", [heads, latent, plain])?,
                value: HeadLinear::read(layer, "attn_v_b", [heads, value, latent])?,
            });
        }
        if value > plain + rotated {
            return Err(layer.unsupported("attn_kv_b with values that are longer than the keys"));
        }
        Linear::read(layer, "attn_kv_b", product(heads, plain + value), latent).map(Self::Joint)
    }
}

impl Mixer for LatentAttention {
    fn mix<'g>(&self, h: Node<'g>, sequence: &mut Sequence<'g>) -> Node<'g> {
        let Sizes { heads, latent, plain, rotated, value } = self.sizes;
        let (graph, tokens, rope) = (sequence.graph, sequence.tokens, self.rope.build());
        let join = |parts: &[Node<'g>]| graph.concat(parts, -1);
        let needed = sequence.needed(h);
        let narrowed =
            self.query_latent.as_ref().map(|(down, norm)| norm.apply(down.apply(needed)));
        let rows = needed.size(0);
        let query = self.query.apply(narrowed.unwrap_or(needed));
        let [query, turned_query] =
            split(query.reshape((rows, heads, plain + rotated)), [plain, rotated]);
        let turned_query = turned_query.rope(sequence.needed(sequence.positions), &rope);

        let [compressed, turned_key] = split(self.latent.apply(h), [latent, rotated]);
        let compressed = self.latent_norm.apply(compressed);
        let turned_key = turned_key.reshape((tokens, 1, rotated)).rope(sequence.positions, &rope);
        let options = Attention::new().scale(self.scale).may_round(self.output.is_quantised());
        // A cache's values are as long as its keys, so they are filled up and the results cut.
        let seen = match &self.expansion {
            Expansion::Absorbed { key, value } => {
                let both = join(&[compressed.reshape((tokens, 1, latent)), turned_key]);
                let query = join(&[key.apply(query), turned_query]);
                let seen = sequence.attend(query, sequence.cache(both, both, None), &options);
                value.apply(seen.slice(-1, ..latent))
            }
            Expansion::Joint(expand) => {
                let expanded = expand.apply(compressed).reshape((tokens, heads, plain + value));
                let [keys, values] = split(expanded, [plain, value]);
                let keys = join(&[keys, graph.concat(&vec![turned_key; heads], 1)]);
                let cache = sequence.cache(keys, join(&[values, keys.slice(-1, value..)]), None);
                sequence.attend(join(&[query, turned_query]), cache, &options).slice(-1, ..value)
            }
        };
        self.output.apply(seen.reshape((rows, heads * value)))
    }

    fn state(&self) -> LayerState {
        let Sizes { heads, latent, plain, rotated, .. } = self.sizes;
        let (heads, size) = match self.expansion {
            Expansion::Absorbed { .. } => (1, latent + rotated),
            Expansion::Joint(_) => (heads, plain + rotated),
        };
        LayerState::kv_cache(KvShape { heads, size, window: None })
    }
}
