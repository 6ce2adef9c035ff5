//! Matrix products.

use super::builder::{Builder, mistake, require};
use super::elementwise::sealed::Term;
use super::{Node, Operand};
use crate::element::Kind;
use crate::ir::{Id, Op, Weights};
use crate::layout::View;
use crate::{Result, Size, Tensor};

/// # Products
///
/// Rows that are multiplied by quantised weights are first rounded to 8 bits, in small blocks with
/// a scale each.
impl<'g> Node<'g> {
    /// Multiplies each row by weights of shape (outputs, inputs). Add a bias afterwards.
    #[doc(alias("GEMM", "GEMV", "mul_mat"))]
    #[track_caller]
    pub fn linear(self, weights: &Tensor) -> Self {
        let constant = self.graph.constant(weights);
        self.graph.record("linear", &[self, constant], |builder| {
            require!(weights.shape().len() == 2, "the weights must be (outputs, inputs)");
            builder.linear(self.id, Weights::new(weights))
        })
    }

    /// The matrix product, by NumPy's rules. A vector on the left is a row and one on the right is a
    /// column, and that axis is dropped from the result. Axes before the last two are batches, which
    /// broadcast.
    ///
    /// A constant matrix is packed once. If it is quantised, it stays so on the left, or transposed
    /// on the right; the other way round its blocks run across the sums, and it is dequantised.
    ///
    /// ```
    /// # use siskin_ggml::{Context, Graph};
    /// # let graph = Graph::new(&Context::new()?);
    /// let a = graph.input::<f32>("a", (2, 2));
    /// graph.output("gram", a.matmul(a.transpose(0, 1)));
    ///
    /// let mut plan = graph.plan()?;
    /// plan.set("a", &[1.0f32, 2.0, 3.0, 4.0])?;
    /// plan.run()?;
    /// assert_eq!(plan.get::<f32>("gram")?, [5.0, 11.0, 11.0, 25.0]);
    /// # Ok::<(), siskin_ggml::Error>(())
    /// ```
    #[doc(alias("GEMM"))]
    #[track_caller]
    pub fn matmul(self, right: impl Operand<'g>) -> Self {
        match right.into_term(self.graph) {
            Term::Scalar(_) => self.derive("matmul", |_, _| Err(mistake(NO_SCALARS))),
            Term::Node(right) => self
                .graph
                .record("matmul", &[self, right], |builder| builder.matmul(self.id, right.id)),
        }
    }

    /// The product of a MoE layer: multiplies each token by the experts chosen for it, and reads no
    /// others.
    ///
    /// `experts` is (experts, outputs, inputs), and `chosen` holds `u32` indices into it, of shape
    /// (tokens, k). This node is (tokens, inputs) or (tokens, k, inputs), and the result is
    /// (tokens, k, outputs). An index that is out of range fails the run.
    ///
    /// ```
    /// # use siskin_ggml::{Context, Graph};
    /// # let context = Context::new()?;
    /// # let router = context.tensor([4, 8], &[0.0f32; 32])?;
    /// # let experts = context.tensor([4, 16, 8], &[0.0f32; 512])?;
    /// # let graph = Graph::new(&context);
    /// let tokens = graph.dim("tokens");
    /// let x = graph.input::<f32>("x", (tokens, 8));
    /// let (scores, chosen) = x.linear(&router).top_k(2);
    /// let weights = scores.softmax(-1).reshape((tokens, 2, 1));
    /// graph.output("y", (x.expert_linear(&experts, chosen) * weights).sum(1));
    /// # graph.plan()?;
    /// # Ok::<(), siskin_ggml::Error>(())
    /// ```
    #[doc(alias("MoE", "mixture of experts", "mul_mat_id"))]
    #[track_caller]
    pub fn expert_linear(self, experts: &Tensor, chosen: Node<'g>) -> Self {
        let constant = self.graph.constant(experts);
        self.graph.record("expert_linear", &[self, constant, chosen], |builder| {
            let &[(1..), outputs @ (1..), inputs @ (1..)] = experts.shape() else {
                return Err(mistake(
                    "the weights must be (experts, outputs, inputs), none of them 0",
                ));
            };
            let (mut rows, chosen) = (builder.float_rows(self.id)?, builder.indices(chosen.id)?);
            let &[tokens, k] = builder[chosen].shape.as_slice() else {
                return Err(mistake("the chosen experts must be (tokens, k)"));
            };
            let each = vec![tokens, k, inputs.into()];
            if builder[rows].shape == [tokens, inputs.into()] {
                rows = builder.view(rows, View::Reshape, vec![tokens, 1.into(), inputs.into()])?;
                rows = builder.view(rows, View::Broadcast, each.clone())?;
            }
            require!(
                builder[rows].shape == each,
                "the rows must be (tokens, inputs) or (tokens, k, inputs)"
            );
            let op = Op::Linear(Weights::new(experts));
            builder.push(op, &[rows, chosen], vec![tokens, k, outputs.into()], Kind::F32)
        })
    }

    /// Multiplies each head by a matrix of its own, as latent attention does. This node is
    /// (tokens, heads, inputs), and `weights` are (heads, outputs, inputs).
    #[doc(alias("MLA", "grouped linear"))]
    #[track_caller]
    pub fn head_linear(self, weights: &Tensor) -> Self {
        let each_head = self.derive("head_linear", |builder, id| {
            let (tokens, heads, size) = builder.heads(id)?;
            require!(
                matches!(*weights.shape(), [own, (1..), inputs] if (own, inputs) == (heads, size)),
                "the weights must be (heads, outputs, inputs)"
            );
            // Ranking values that fall gives the indices 0, 1, 2 and so on.
            let falling = Vec::from_iter((0..heads).map(|head| -(head as f32)));
            let falling = builder.constant(&self.graph.context.tensor([1, heads], &falling)?)?;
            let indices = builder.top_k(falling, heads)?;
            builder.view(indices, View::Broadcast, vec![tokens, heads.into()])
        });
        self.expert_linear(weights, each_head)
    }
}

const NO_SCALARS: &str = "a scalar cannot be an operand: use `*`";
const INNER_SIZES: &str = "the inner sizes differ";

impl Builder {
    pub(super) fn linear(&mut self, rows: Id, weights: Weights) -> Result<Id> {
        let rows = self.float_rows(rows)?;
        let (outputs, inputs) = weights.sizes();
        let mut shape = self[rows].shape.clone();
        require!(shape.pop() == Some(inputs.into()), "{INNER_SIZES}");
        if outputs == 0 || inputs == 0 {
            let right = self.constant(&weights.tensor)?;
            let right = if weights.is_transposed { right } else { self.transpose(right, 0, 1)? };
            return self.general_product(rows, right);
        }
        shape.push(outputs.into());
        self.push(Op::Linear(weights), &[rows], shape, Kind::F32)
    }

    fn matmul(&mut self, left: Id, right: Id) -> Result<Id> {
        let (left_rank, right_rank) = (self[left].shape.len(), self[right].shape.len());
        require!(left_rank > 0 && right_rank > 0, "{NO_SCALARS}");
        if let Some(weights) = self.weights(right, true) {
            return self.linear(left, weights);
        }
        // `W x` is `(xᵀ Wᵀ)ᵀ`, which puts the weights where they can stay packed.
        if let Some(weights) = self.weights(left, false) {
            let (first, second) = (right_rank.saturating_sub(2), right_rank - 1);
            let rows = self.transpose(right, first, second)?;
            let product = self.linear(rows, weights)?;
            return self.transpose(product, first, second);
        }
        self.general_product(left, right)
    }

    /// A value as weights, if it is a constant matrix or the transpose of one.
    fn weights(&self, id: Id, is_transposed: bool) -> Option<Weights> {
        let value = &self[id];
        let (value, is_transposed) = match value.op {
            Op::View(View::Permute(_)) => (&self[value.inputs[0]], !is_transposed),
            _ => (value, is_transposed),
        };
        match (&value.op, value.shape.as_slice()) {
            (Op::Constant(tensor), [_, _]) => {
                Some(Weights { is_transposed, ..Weights::new(tensor) })
            }
            _ => None,
        }
    }

    /// The product of two operands that are packed on each run.
    fn general_product(&mut self, mut left: Id, mut right: Id) -> Result<Id> {
        let (is_row, is_column) = (self[left].shape.len() == 1, self[right].shape.len() == 1);
        let one = Size::Fixed(1);
        if is_row {
            left = self.view(left, View::Reshape, vec![one, self[left].shape[0]])?;
        }
        if is_column {
            right = self.view(right, View::Reshape, vec![self[right].shape[0], one])?;
        }
        let (Some((left_batch, &[rows, depth])), Some((right_batch, &[right_depth, columns]))) =
            (self[left].shape.split_last_chunk(), self[right].shape.split_last_chunk())
        else {
            unreachable!("both operands have two axes by now");
        };
        require!(depth == right_depth, "{INNER_SIZES}");
        let batch = self.broadcast(left_batch, right_batch)?;

        let last = self[right].last_axis();
        let transposed = columns == one || self[right].probe.axes[last - 1].stride == 1;
        if transposed {
            right = self.transpose(right, last - 1, last)?;
        }
        let inputs = [self.float_rows(left)?, self.float_rows(right)?];
        let shape = [&batch[..], &[rows, columns]].concat();
        let product = self.push(Op::Matmul { transposed }, &inputs, shape, Kind::F32)?;
        let kept = [(!is_row).then_some(rows), (!is_column).then_some(columns)];
        self.view(
            product,
            View::Reshape,
            batch.into_iter().chain(kept.into_iter().flatten()).collect(),
        )
    }
}
