//! Operations that keep a state of a fixed size for each sequence.

use siskin_kernels::Rule;

use super::Node;
use super::builder::{Builder, mistake, require};
use crate::element::Kind;
use crate::ir::Op;
use crate::memory::product;
use crate::{Result, Size, Tensor};

/// # Recurrences
impl<'g> Node<'g> {
    /// Convolves each channel of (tokens, channels) with its row of `weights`, (channels, taps).
    /// The last tap multiplies the token itself, and the others those before it, or zeros.
    #[doc(alias("conv1d", "ssm_conv"))]
    #[track_caller]
    pub fn causal_conv(self, weights: &Tensor) -> Self {
        let constant = self.graph.constant(weights);
        self.graph.record("causal_conv", &[self, constant], |builder| {
            let rows = builder.float_rows(self.id)?;
            let (tokens, channels, taps) = match (builder[rows].shape.as_slice(), weights.shape()) {
                (&[tokens, own], &[channels, taps @ (1..)]) if own == channels.into() => {
                    (tokens, channels, taps)
                }
                _ => {
                    return Err(mistake(
                        "the shapes must be (tokens, channels) and (channels, taps)",
                    ));
                }
            };
            let recurrence = builder.recurrence(tokens, product([taps - 1, channels])?)?;
            let by_tap = builder.constant(&weights.transposed()?)?;
            builder.push_like(Op::CausalConv { recurrence }, &[rows, by_tap])
        })
    }

    /// The gated delta rule, with these queries. Each value head keeps a matrix `S`, zero at first:
    ///
    /// ```text
    /// S  = decay * S
    /// S += strength * (v - S k) kᵀ
    /// o  = S q
    /// ```
    ///
    /// Queries and keys are (tokens, A, n). Values and the result are (tokens, B, m), where B is a
    /// multiple of A, and value head `j` reads head `j % A`. The other two are (tokens, B).
    #[doc(alias("DeltaNet", "linear attention"))]
    #[track_caller]
    pub fn delta_rule(self, keys: Self, values: Self, decay: Self, strength: Self) -> Self {
        self.recur(("delta_rule", Rule::Delta), [keys, values, decay, strength])
    }

    /// The selective scan of Mamba-2, with these queries. Each value head keeps a matrix `S`, zero
    /// at first:
    ///
    /// ```text
    /// S = decay * S + step * v kᵀ
    /// o = S q
    /// ```
    ///
    /// Mamba calls the queries C, the keys B, the values x and the step Δ, and its decay is
    /// `exp(Δ A)`. The shapes are those of the [delta rule](Self::delta_rule), but with `g` times
    /// as many value heads as key heads, value head `j` reads head `j / g`.
    #[doc(alias("ssm_scan", "Mamba", "SSM", "SSD"))]
    #[track_caller]
    pub fn selective_scan(self, keys: Self, values: Self, decay: Self, step: Self) -> Self {
        self.recur(("selective_scan", Rule::Scan), [keys, values, decay, step])
    }

    #[track_caller]
    fn recur(self, (name, rule): (&'static str, Rule), others: [Node<'g>; 4]) -> Self {
        let [keys, values, decay, strength] = others;
        let operands = [self, keys, values, decay, strength];
        self.graph.record(name, &operands, |builder| {
            let (tokens, key_heads, key_size) = builder.heads(self.id)?;
            let (value_tokens, heads, value_size) = builder.heads(values.id)?;
            require!(
                builder[keys.id].shape == builder[self.id].shape,
                "queries and keys differ in shape"
            );
            require!(value_tokens == tokens, "the numbers of tokens differ");
            require!(heads.is_multiple_of(key_heads), "{key_heads} heads do not divide {heads}");
            let is_per_head = |node: Self| builder[node.id].shape == [tokens, heads.into()];
            require!(
                is_per_head(decay) && is_per_head(strength),
                "the last two must be (tokens, value heads)"
            );
            let recurrence = builder.recurrence(tokens, product([heads, key_size, value_size])?)?;
            let inputs = builder.all_float_rows(operands)?;
            let shape = builder[values.id].shape.clone();
            builder.push(Op::Recurrence { recurrence, rule }, &inputs, shape, Kind::F32)
        })
    }
}

impl Builder {
    /// Declares `floats` of recurrent state.
    fn recurrence(&mut self, tokens: Size, floats: usize) -> Result<usize> {
        self.claim_token_axis(tokens)?;
        self.program.recurrences.push(floats);
        Ok(self.program.recurrences.len() - 1)
    }
}
