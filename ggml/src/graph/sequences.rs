//! Operations that depend on where each sequence of a batch starts: positions, the KV cache
//! and attention.

use siskin_kernels::MAX_HEAD_SIZE;

use super::builder::{Builder, mistake, require};
use super::rotation::{KEY_CHANNELS, VALUE_CHANNELS};
use super::{Graph, Node};
use crate::element::Kind;
use crate::ir::{CacheShape, Id, Op, Scoring};
use crate::{CacheType, Context};
use crate::{Result, Size};

/// The options of [`Graph::cache`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CacheOptions {
    window: Option<usize>,
    keys: CacheType,
    values: CacheType,
}

impl CacheOptions {
    /// A cache that keeps every token.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets each token see only the last `tokens` positions, its own included. Older ones are
    /// forgotten, and their memory is used again.
    #[doc(alias("sliding window", "SWA"))]
    pub fn window(self, tokens: usize) -> Self {
        Self { window: Some(tokens), ..self }
    }

    /// How keys are stored, and how values are. The default is 16-bit floats.
    pub fn types(self, keys: CacheType, values: CacheType) -> Self {
        Self { keys, values, ..self }
    }
}

/// The options of [`Node::attention`] and [`Node::attend`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Attention {
    scale: Option<f32>,
    cap: Option<f32>,
    sinks: Option<Vec<f32>>,
    window: Option<[usize; 2]>,
    sees_ahead: bool,
    may_round: bool,
}

impl Attention {
    /// The usual scaled dot-product attention.
    pub fn new() -> Self {
        Self::default()
    }

    /// What multiplies each score before the softmax. The default is `1 / sqrt(head size)`.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Turns each scaled score `s` into `cap * tanh(s / cap)`, which stays within ±`cap`.
    #[doc(alias("logit softcapping"))]
    pub fn soft_cap(self, cap: f32) -> Self {
        Self { cap: Some(cap), ..self }
    }

    /// Attention sinks: for each head of the queries, a score that takes its share of the softmax and
    /// has no value. Only attention to a cache has them.
    pub fn sinks(self, scores: &[f32]) -> Self {
        Self { sinks: Some(scores.to_vec()), ..self }
    }

    /// Lets a query of [`Node::attend`] see only the key at its own place, so many before that, and so
    /// many after. `window(usize::MAX, 0)` is a causal mask. A cache has
    /// [its own window](CacheOptions::window).
    #[doc(alias("causal", "local attention", "sliding window"))]
    pub fn window(self, before: usize, after: usize) -> Self {
        Self { window: Some([before, after]), ..self }
    }

    /// Lets attention to a cache honour [`Pass::bidirectional`](crate::Pass::bidirectional). It is for
    /// `siskin-llm`, and not part of the stable interface.
    #[doc(hidden)]
    pub fn sees_ahead(self, sees_ahead: bool) -> Self {
        Self { sees_ahead, ..self }
    }

    /// Lets attention to a long context do its products in 16 bits, where that is faster. It
    /// is for `siskin-llm`, and not part of the stable interface.
    #[doc(hidden)]
    pub fn may_round(self, may_round: bool) -> Self {
        Self { may_round, ..self }
    }
}

/// A KV cache: the keys and values of each sequence so far, which any number of layers may read.
#[doc(alias("KV cache", "kv_cache"))]
#[derive(Clone, Copy, Debug)]
pub struct Cache<'g> {
    store: Node<'g>,
}

impl Graph {
    /// Each token's `u32` position in its own sequence, counted from 0.
    ///
    /// `tokens` is the graph's token axis, on which the sequences of a [`Pass`](crate::Pass) lie end
    /// to end. A graph has one, and everything that keeps state has it as its first axis.
    #[track_caller]
    pub fn positions(&self, tokens: impl Into<Size>) -> Node<'_> {
        let tokens = tokens.into();
        self.record("positions", &[], |builder| {
            builder.probe(&[tokens])?;
            builder.claim_token_axis(tokens)?;
            if let Some(known) = builder.positions {
                return Ok(known);
            }
            let id = builder.push(Op::Positions, &[], vec![tokens], Kind::U32)?;
            Ok(*builder.positions.insert(id))
        })
    }

    /// Appends keys and values, both of shape (tokens, heads, size), to those in each sequence's
    /// [`State`](crate::State).
    #[track_caller]
    pub fn cache(&self, keys: Node<'_>, values: Node<'_>, options: &CacheOptions) -> Cache<'_> {
        let store = self.record("cache", &[keys, values], |builder| {
            let (tokens, heads, size) = builder.key_heads(keys.id, values.id)?;
            require!(options.window != Some(0), "a window holds at least one token");
            builder.claim_token_axis(tokens)?;
            let keys = builder.rotate(&self.context, keys.id, options.keys, KEY_CHANNELS)?;
            let values =
                builder.rotate(&self.context, values.id, options.values, VALUE_CHANNELS)?;
            let inputs = [builder.float_rows(keys)?, builder.float_rows(values)?];
            let CacheOptions { window, keys, values } = *options;
            let cache = builder.program.caches.len();
            builder.program.caches.push(CacheShape { heads, size, window, keys, values });
            builder.push_like(Op::StoreKv { cache }, &inputs)
        });
        Cache { store }
    }
}

/// # Attention
impl<'g> Node<'g> {
    /// Causal attention: each token's queries, of shape (tokens, heads, size), see the cache up to
    /// and including that token. With `g` times as many heads as the cache (GQA), head `i` reads
    /// the cache's head `i / g`. [`State`](crate::State) has an example.
    #[doc(alias("GQA", "MQA", "flash attention", "SDPA"))]
    #[track_caller]
    pub fn attention(self, cache: Cache<'g>, options: &Attention) -> Self {
        self.graph.record("attention", &[self, cache.store], |builder| {
            builder.attention(&self.graph.context, self.id, cache.store.id, None, options)
        })
    }

    /// [Attention](Self::attention) for only some tokens of the pass. `rows` holds the `u32` place
    /// on the token axis of each row of these queries.
    #[track_caller]
    pub fn attention_at(self, rows: Node<'g>, cache: Cache<'g>, options: &Attention) -> Self {
        self.graph.record("attention_at", &[self, rows, cache.store], |builder| {
            builder.attention(&self.graph.context, self.id, cache.store.id, Some(rows.id), options)
        })
    }

    /// Attention with no cache, as in an encoder. Queries are (tokens, heads, size), and
    /// keys and values (any number, heads or a divisor of that, size).
    ///
    /// Where all three lie on the token axis, each sequence of a pass sees only itself. In a graph
    /// with no other token axis, the first self-attention gives it one. If the keys lie on it and
    /// the queries do not, a pass of several sequences fails, as no query belongs to one of them.
    /// Keys that lie on another axis are seen by every sequence.
    #[doc(alias("cross-attention", "bidirectional attention"))]
    #[track_caller]
    pub fn attend(self, keys: Node<'g>, values: Node<'g>, options: &Attention) -> Self {
        self.graph.record("attend", &[self, keys, values], |builder| {
            builder.key_heads(keys.id, values.id)?;
            require!(options.sinks.is_none(), "only attention to a cache has sinks");
            let scoring = builder.scoring(self.id, keys.id, options)?;
            let inputs = builder.all_float_rows([self, keys, values])?;
            builder.push_like(Op::Attend(scoring), &inputs)
        })
    }
}

impl Builder {
    /// The sizes of floats of shape (tokens, heads, size).
    pub(super) fn heads(&self, id: Id) -> Result<(Size, usize, usize)> {
        self.expect(id, Kind::F32)?;
        match *self[id].shape {
            [tokens, Size::Fixed(heads @ 1..), Size::Fixed(size @ 1..)] => {
                Ok((tokens, heads, size))
            }
            _ => Err(mistake("heads must be (tokens, heads, size), the last two fixed and not 0")),
        }
    }

    pub(super) fn key_heads(&self, keys: Id, values: Id) -> Result<(Size, usize, usize)> {
        let (tokens, heads, size) = self.heads(keys)?;
        require!(self[values].shape == self[keys].shape, "keys and values differ in shape");
        require!(size <= MAX_HEAD_SIZE, "a head holds at most {MAX_HEAD_SIZE} values");
        Ok((tokens, heads, size))
    }

    /// Checks that queries fit their keys, and settles the options.
    pub(super) fn scoring(&self, queries: Id, keys: Id, options: &Attention) -> Result<Scoring> {
        let ((_, heads, size), (_, key_heads, key_size)) =
            (self.heads(queries)?, self.heads(keys)?);
        require!(size == key_size, "queries and keys differ in size");
        require!(heads.is_multiple_of(key_heads), "{key_heads} heads do not divide {heads}");
        let scale = options.scale.unwrap_or((size as f32).sqrt().recip());
        require!(scale.is_finite(), "the scale is {scale}");
        if let Some(cap) = options.cap {
            require!(cap.is_normal() && cap > 0.0, "the cap is {cap}");
        }
        if let Some(sinks) = &options.sinks {
            require!(sinks.len() == heads, "there are {} sinks for {heads} heads", sinks.len());
            require!(sinks.iter().all(|sink| sink.is_finite()), "a sink is not finite");
        }
        let Attention { cap, ref sinks, window, sees_ahead, may_round, .. } = *options;
        Ok(Scoring {
            scale,
            cap,
            sinks: sinks.clone().unwrap_or_default(),
            window,
            sees_ahead,
            may_round,
        })
    }

    fn attention(
        &mut self,
        context: &Context,
        queries: Id,
        store: Id,
        rows: Option<Id>,
        options: &Attention,
    ) -> Result<Id> {
        let Op::StoreKv { cache } = self[store].op else { unreachable!("a cache holds a store") };
        let scoring = self.scoring(queries, store, options)?;
        require!(scoring.window.is_none(), "a cache takes its window from its own options");
        let tokens = rows.map_or(&self[store].shape[..1], |rows| &self[rows].shape);
        require!(self[queries].shape[..1] == *tokens, "the numbers of tokens differ");
        let CacheShape { keys, values, .. } = self.program.caches[cache];
        let queries = self.rotate(context, queries, keys, KEY_CHANNELS)?;
        let mut inputs = vec![self.float_rows(queries)?, store];
        inputs.extend(rows.map(|rows| self.indices(rows)).transpose()?);
        let result = self.push_like(Op::Attention { cache, scoring }, &inputs)?;
        self.rotate(context, result, values, VALUE_CHANNELS)
    }

    pub(super) fn all_float_rows<const N: usize>(
        &mut self,
        nodes: [Node<'_>; N],
    ) -> Result<Vec<Id>> {
        nodes.iter().map(|node| self.float_rows(node.id)).collect()
    }

    pub(super) fn claim_token_axis(&mut self, tokens: Size) -> Result<()> {
        let known = *self.program.token_axis.get_or_insert(tokens);
        require!(known == tokens, "sequences already lie on the axis {}", self.describe(&[known]));
        Ok(())
    }
}
