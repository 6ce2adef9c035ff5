//! Attention with any mask or bias, made of plain products.

use super::builder::require;
use super::{Attention, Node};

impl<'g> Node<'g> {
    /// As [`attend`](Self::attend), with `bias` added to the scores after their scale and cap. It
    /// broadcasts to (heads, queries, keys), and -∞ in it hides a key. A query that sees no key gives
    /// NaN.
    ///
    /// Only the bias keeps the sequences of a pass apart. All the scores are held in memory, so
    /// `attend` with a [window](Attention::window) is faster where that will do.
    ///
    /// ```
    /// # use siskin_ggml::{Attention, Context, Graph};
    /// # let context = Context::new()?;
    /// # let graph = Graph::new(&context);
    /// let tokens = graph.dim("tokens");
    /// let x = graph.input::<f32>("x", (tokens, 2, 8));
    /// // ALiBi: each head prefers nearer keys, and none looks ahead.
    /// let slopes = context.tensor([2, 1, 1], &[0.0625f32, 0.00390625])?;
    /// let ahead = graph.arange(tokens) - graph.arange(tokens).reshape((tokens, 1));
    /// let bias = ahead.greater(0.0).select(f32::NEG_INFINITY, ahead * &slopes);
    /// graph.output("y", x.attend_biased(x, x, bias, &Attention::new()));
    /// # graph.plan()?;
    /// # Ok::<(), siskin_ggml::Error>(())
    /// ```
    #[doc(alias("mask", "ALiBi", "soft_max_ext", "relative position bias"))]
    #[track_caller]
    pub fn attend_biased(self, keys: Self, values: Self, bias: Self, options: &Attention) -> Self {
        let mut checked = None;
        let queries = self.graph.record("attend_biased", &[self, keys, values, bias], |builder| {
            let ((tokens, heads, size), key_heads) =
                (builder.heads(self.id)?, builder.key_heads(keys.id, values.id)?);
            let scoring = builder.scoring(self.id, keys.id, options)?;
            require!(scoring.sinks.is_empty(), "only attention to a cache has sinks");
            require!(scoring.window.is_none(), "put the window in the bias");
            let scores = [heads.into(), tokens, key_heads.0];
            let fits = builder.broadcast(&scores, &builder[bias.id].shape)? == scores;
            require!(fits, "the bias must broadcast to {}", builder.describe(&scores));
            checked = Some((scoring, (tokens, heads, size), key_heads));
            Ok(self.id)
        });
        let Some((scoring, (tokens, heads, size), (count, key_heads, _))) = checked else {
            return queries;
        };
        let group = heads / key_heads;
        let queries = queries.reshape((tokens, key_heads, group, size)).permute(&[1, 2, 0, 3]);
        let keys = keys.reshape((count, key_heads, 1, size)).permute(&[1, 2, 3, 0]);
        let values = values.reshape((count, key_heads, 1, size)).permute(&[1, 2, 0, 3]);

        let mut scores = queries.matmul(keys) * scoring.scale;
        if let Some(cap) = scoring.cap {
            scores = (scores / cap).tanh() * cap;
        }
        let weights = (scores.reshape((heads, tokens, count)) + bias).softmax(-1);
        let seen = weights.reshape((key_heads, group, tokens, count)).matmul(values);
        seen.permute(&[2, 0, 1, 3]).reshape((tokens, heads, size))
    }
}
