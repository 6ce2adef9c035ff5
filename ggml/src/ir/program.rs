//! What a graph records: values, each made by one operation from earlier ones.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use siskin_kernels::{Binary, Map, Pairing, Rule, Unary};

use super::Sliding;
use crate::CacheType;
use crate::element::Kind;
use crate::layout::{Layout, View};
use crate::tensor::Storage;
use crate::{Result, Size, Tensor, TensorType};

/// The place of a value in [`Program::values`].
pub(crate) type Id = usize;

#[derive(Clone, Default)]
pub(crate) struct Program {
    pub values: Vec<Value>,
    pub dims: Vec<String>,
    pub inputs: Vec<(String, Id)>,
    pub outputs: Vec<(String, Id)>,
    /// The axis along which the sequences of a batch are concatenated.
    pub token_axis: Option<Size>,
    pub caches: Vec<CacheShape>,
    /// The number of floats that each recurrent operation keeps for a sequence.
    pub recurrences: Vec<usize>,
    /// Whether products keep their weights exact, however many rows they have.
    pub is_unrotated: bool,
}

#[derive(Clone)]
pub(crate) struct Value {
    pub op: Op,
    pub inputs: Vec<Id>,
    pub shape: Vec<Size>,
    pub kind: Kind,
    /// The value whose buffer it lies in: itself, unless it is a view.
    pub root: Id,
    /// Its layout with every `Dim` set to 2, which stands in for the real one while planning. No
    /// view splits or merges a `Dim`, so axes that are contiguous here are contiguous in every run.
    pub probe: Layout,
    pub origin: Origin,
}

/// The call that made a value.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub name: &'static str,
    pub caller: &'static Location<'static>,
}

/// How a value is made. The comments list its inputs, where there are several.
#[derive(Clone)]
pub(crate) enum Op {
    Input,
    Constant(Tensor),
    View(View),
    Copy,
    Unary(Unary),
    Scalar(Binary, f32),
    /// Left and right, which have its shape.
    Binary(Binary),
    /// Its one to three operands, which have its shape.
    Map(Map),
    Norm(Norm),
    Softmax,
    CumulativeSum,
    Reduce {
        reduction: Reduction,
        axis: usize,
    },
    /// The indices of the largest values in each row.
    TopK,
    /// Rows, and the columns to pick from each.
    Pick,
    Concat {
        axis: usize,
    },
    /// A source, and the indices of its rows.
    Gather,
    /// A source, the indices of the rows to replace, and the rows that replace them.
    Scatter,
    /// A source and, for a depthwise convolution, its weights.
    Slide(Arc<Sliding>),
    /// Picks rows of a tensor that is not plain.
    LookUp(Tensor),
    /// Rows and, for a stack of MoE experts, the index of the expert for each row.
    Linear(Weights),
    /// Left and right, each of two axes or more. A transposed right is (columns, depth).
    Matmul {
        transposed: bool,
    },
    Positions,
    /// The cosines and then the sines for each position.
    RopeAngles(RopeAngles),
    /// Heads, and their angles.
    Rope(Pairing),
    /// Keys and values.
    StoreKv {
        cache: usize,
    },
    /// Queries, the `StoreKv` that they must follow and, if only some tokens have queries, which.
    Attention {
        cache: usize,
        scoring: Scoring,
    },
    /// Queries, keys and values.
    Attend(Scoring),
    /// Rows, and weights of shape (taps, channels).
    CausalConv {
        recurrence: usize,
    },
    /// Queries, keys, values, decays and strengths.
    Recurrence {
        recurrence: usize,
        rule: Rule,
    },
}

/// How attention turns the products of queries and keys into weights.
#[derive(Clone)]
pub(crate) struct Scoring {
    pub scale: f32,
    pub cap: Option<f32>,
    /// One for each head, or none.
    pub sinks: Vec<f32>,
    /// With no cache, how many keys a query sees before its own place, and how many after.
    pub window: Option<[usize; 2]>,
    /// Whether the tokens of a sequence that is bidirectional in a pass see each other.
    pub sees_ahead: bool,
    pub may_round: bool,
}

/// The constant side of a product: a matrix of shape (outputs, inputs), or a stack of them.
#[derive(Clone)]
pub(crate) struct Weights {
    pub tensor: Tensor,
    /// Whether the tensor is (inputs, outputs), so that the back end has to transpose it.
    pub is_transposed: bool,
    /// Whether they serve any layer, and so have no say in which device runs the product.
    pub is_anywhere: bool,
}

/// What RoPE's table of cosines and sines is computed from.
#[derive(Clone)]
pub(crate) struct RopeAngles {
    /// For each value of a head, the angle that one position adds, in turns. It is negative for the
    /// first of a pair.
    pub turns: Vec<f64>,
    pub magnitude: f32,
}

/// A KV cache, as a graph declares it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CacheShape {
    pub heads: usize,
    pub size: usize,
    pub window: Option<usize>,
    pub keys: CacheType,
    pub values: CacheType,
}

#[derive(Clone, Copy)]
pub(crate) struct Norm {
    /// Whether the mean is taken out first.
    pub centred: bool,
    pub epsilon: f32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    Sum,
    Mean,
    Max,
}

impl Program {
    /// Where a value lies in the buffer of its root, in a run with these sizes.
    pub fn layout(&self, mut id: Id, dims: &[usize]) -> Result<Layout> {
        let mut views = Vec::new();
        while let Op::View(view) = &self.values[id].op {
            views.push((view, &self.values[id].shape));
            id = self.values[id].inputs[0];
        }
        let root = Layout::dense(&self.values[id].shape, dims)?;
        views.iter().rev().try_fold(root, |layout, (view, shape)| {
            let viewed = layout.view(view, Layout::dense(shape, dims)?);
            Ok(viewed.expect("a view that suits the probe suits any sizes"))
        })
    }

    /// The first `attend` that would mix the keys of all the sequences in a pass: they lie on the
    /// token axis, and its queries do not. `readers` counts the readers of each value.
    pub fn attention_across_sequences(&self, readers: &[usize]) -> Option<Origin> {
        let is_on_token_axis = |id: Id| Some(self.values[id].shape[0]) == self.token_axis;
        let mixes = |value: &Value| {
            matches!(value.op, Op::Attend { .. })
                && is_on_token_axis(value.inputs[1])
                && !is_on_token_axis(value.inputs[0])
        };
        let mut values = self.values.iter().zip(readers);
        values.find(|&(value, &readers)| readers > 0 && mixes(value)).map(|(value, _)| value.origin)
    }
}

impl Weights {
    pub fn new(tensor: &Tensor) -> Self {
        Self { tensor: tensor.clone(), is_transposed: false, is_anywhere: false }
    }

    /// The numbers of outputs and of inputs of one matrix.
    pub fn sizes(&self) -> (usize, usize) {
        let &[rows, columns] = self.tensor.shape().last_chunk().expect("weights have two axes");
        if self.is_transposed { (columns, rows) } else { (rows, columns) }
    }

    /// The type in which they are multiplied. Transposing dequantises them.
    pub fn tensor_type(&self) -> TensorType {
        let is_f32 = self.is_transposed || matches!(self.tensor.storage(), Storage::Plain(_));
        if is_f32 { TensorType::F32 } else { self.tensor.tensor_type() }
    }
}

impl Op {
    /// Whether it must run even if nothing reads its result.
    pub fn writes_state(&self) -> bool {
        matches!(self, Self::StoreKv { .. } | Self::CausalConv { .. } | Self::Recurrence { .. })
    }
}

impl Value {
    pub fn last_axis(&self) -> usize {
        self.shape.len().saturating_sub(1)
    }

    /// The number of its heads, or their size.
    pub fn fixed_size(&self, axis: usize) -> usize {
        self.shape[axis].fixed().expect("the graph checked that heads are fixed")
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} at {}", self.name, self.caller)
    }
}
