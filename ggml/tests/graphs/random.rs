//! Random graphs. Each plan runs with several sizes of its `Dim`, and must agree with the
//! interpreter whatever the planner has fused, overwritten or copied.

use fastrand::Rng;
use siskin_ggml::{Attention, Context, Dim, Graph, Node, Size, Tensor};

use crate::elementwise::{BINARY, UNARY};
use crate::reference::{Array, Number, mean, softmax};
use crate::{every_tier, noise};

const OPERATIONS: usize = 16;
const DIM_SIZES: [usize; 4] = [3, 0, 7, 1];
const SIZES: [usize; 12] = [0, 1, 1, 2, 2, 3, 3, 4, 6, 16, 19, 36];
/// Larger values are not built on, to keep the interpreter quick.
const MOST_ELEMENTS: usize = 1500;

type Pair<'g> = (Node<'g>, Array);

/// Builds a graph and interprets it as it goes. Its choices never depend on the size of the `Dim`.
struct Maker<'g> {
    context: &'g Context,
    graph: &'g Graph,
    rng: Rng,
    dim: (Dim, usize),
    inputs: Vec<Vec<f32>>,
    index_inputs: Vec<Vec<u32>>,
    made: Vec<Pair<'g>>,
}

impl<'g> Maker<'g> {
    fn resolve(&self, shape: &[Size]) -> Vec<usize> {
        shape.iter().map(|size| size.fixed().unwrap_or(self.dim.1)).collect()
    }

    fn size(&mut self) -> Size {
        if self.rng.u8(..5) == 0 {
            self.dim.0.into()
        } else {
            SIZES[self.rng.usize(..SIZES.len())].into()
        }
    }

    fn tensor(&mut self, shape: &[usize]) -> Tensor {
        self.context.tensor(shape, &noise(self.rng.u64(..), shape.iter().product())).unwrap()
    }

    /// An earlier value of this shape, or else a constant, an input, or an input transposed.
    fn operand(&mut self, shape: &[Size]) -> Pair<'g> {
        let (sizes, choice) = (self.resolve(shape), self.rng.u8(..6));
        let earlier = self.made.iter().filter(|(node, _)| node.shape() == shape);
        if let Some(pair) = self.rng.choice(earlier.collect::<Vec<_>>()).filter(|_| choice < 4) {
            return pair.clone();
        }
        if choice % 3 == 0 && shape.iter().all(|size| size.fixed().is_some()) {
            let tensor = self.tensor(&sizes);
            return (self.graph.constant(&tensor), Array::of(&tensor));
        }
        if let ([outer @ .., first, second], 1) = (shape, choice % 3) {
            let (node, array) = self.operand(&[outer, &[*second, *first]].concat());
            return (node.transpose(-1, -2), array.transpose(outer.len(), outer.len() + 1));
        }
        let values = noise(self.rng.u64(..), sizes.iter().product());
        let node = self.graph.input::<f32>(&format!("x{}", self.inputs.len()), shape);
        let array = Array::new(&sizes, &values);
        self.inputs.push(values);
        (node, array)
    }

    /// A shape that broadcasts with this one.
    fn partner_shape(&mut self, shape: &[Size]) -> Vec<Size> {
        let kept = &shape[self.rng.usize(..=shape.len())..];
        let change = |&size: &Size| match self.rng.u8(..3) {
            0 if size == 1.into() => 3.into(),
            0 => 1.into(),
            _ => size,
        };
        kept.iter().map(change).collect()
    }

    fn elementwise(&mut self, (node, array): Pair<'g>) -> Pair<'g> {
        if self.rng.u8(..3) == 0 {
            let (_, build, function) = UNARY[self.rng.usize(..UNARY.len())];
            return (build(node), array.map(|x| x.map(function)));
        }
        let shape = if self.rng.bool() { node.shape() } else { self.partner_shape(&node.shape()) };
        let mut sides = [(node, array), self.operand(&shape)];
        self.rng.shuffle(&mut sides);
        let (build, function) = BINARY[self.rng.usize(..BINARY.len())];
        (build(sides[0].0, sides[1].0), sides[0].1.zip(&sides[1].1, function))
    }

    fn rearrange(&mut self, (node, array): Pair<'g>, axis: usize) -> Option<Pair<'g>> {
        let mut shape = node.shape();
        Some(match self.rng.u8(..6) {
            0 => {
                let mut order: Vec<_> = (0..shape.len()).collect();
                self.rng.shuffle(&mut order);
                (node.permute(&order), array.permute(&order))
            }
            1 => {
                let size = shape[axis].fixed()?;
                let start = self.rng.usize(..=size / 2);
                let range = start..self.rng.usize(size.min(start + 1)..=size);
                (
                    node.slice(axis as isize, range.clone()),
                    array.pick(axis, &range.collect::<Vec<_>>()),
                )
            }
            2 | 3 => {
                let end = (axis + 2).min(shape.len());
                let size: usize =
                    shape[axis..end].iter().map(|size| size.fixed()).product::<Option<_>>()?;
                let factor = self.rng.choice(
                    (1..5).filter(|&factor| size.is_multiple_of(factor)).collect::<Vec<_>>(),
                )?;
                let new = if self.rng.bool() { vec![size] } else { vec![size / factor, factor] };
                shape.splice(axis..end, new.into_iter().map(Size::from));
                (node.reshape(&shape[..]), array.reshape(&self.resolve(&shape)))
            }
            4 => {
                shape[axis] = self.rng.choice([shape[axis].fixed()?, 0, 2])?.into();
                let other = self.operand(&shape);
                (self.graph.concat(&[node, other.0], axis as isize), array.concat(&other.1, axis))
            }
            _ => {
                let (rows, count) = (shape[0].fixed().filter(|&rows| rows > 0)?, self.size());
                let mut rng = self.rng.fork();
                let picks: Vec<_> =
                    (0..self.resolve(&[count])[0]).map(|_| rng.usize(..rows)).collect();
                let indices =
                    self.graph.input::<u32>(&format!("i{}", self.index_inputs.len()), count);
                self.index_inputs.push(picks.iter().map(|&pick| pick as u32).collect());
                (node.rows(indices), array.pick(0, &picks))
            }
        })
    }

    fn reduce(&mut self, (node, array): Pair<'g>, axis: usize) -> Option<Pair<'g>> {
        let signed = axis as isize - array.shape.len() as isize;
        let largest =
            |run: &[Number]| run.iter().copied().fold(f64::NEG_INFINITY.into(), Number::max);
        Some(match self.rng.u8(..8) {
            0 => (node.sum(signed), array.reduce(axis, |run| Number::sum(run.iter().copied()))),
            1 => (node.mean(signed), array.reduce(axis, mean)),
            2 => (node.max(signed), array.reduce(axis, largest)),
            3 => {
                node.size(signed).fixed().filter(|&size| size > 0)?;
                let argmax = |run: &[Number]| {
                    let best = largest(run);
                    let could_win =
                        |index: &usize| run[*index].value >= best.value - 2.0 * best.error;
                    match (0..run.len()).filter(could_win).collect::<Vec<_>>()[..] {
                        [only] => Number::from(only as f64),
                        _ => Number::from(0).blurred(f64::INFINITY),
                    }
                };
                (node.argmax(signed).to_f32(), array.reduce(axis, argmax))
            }
            4 => (node.softmax(signed), array.along(axis, array.shape[axis], softmax)),
            5 => (node.layer_norm(0.01), array.norm(true, 0.01)),
            _ => (node.rms_norm(0.01), array.norm(false, 0.01)),
        })
    }

    fn multiply(&mut self, (node, array): Pair<'g>) -> Option<Pair<'g>> {
        let shape = node.shape();
        let (depth, batch) = (*shape.last()?, &shape[..shape.len().saturating_sub(2)]);
        Some(match self.rng.u8(..6) {
            0 | 1 => {
                let shape = [self.rng.choice([3, 19, depth.fixed()?])?, depth.fixed()?];
                let weights = self.tensor(&shape);
                (node.linear(&weights), array.linear(&weights))
            }
            2 => {
                let (gate, up) =
                    (self.tensor(&[19, depth.fixed()?]), self.tensor(&[19, depth.fixed()?]));
                let expected = array
                    .linear(&gate)
                    .zip(&array.linear(&up), |gate, up| gate.map(f64::tanh) - up);
                (node.linear(&gate).tanh() - node.linear(&up), expected)
            }
            3 => {
                let inner = shape[shape.len().saturating_sub(2)];
                let rows = self.size();
                let left = self.operand(&[rows, inner][usize::from(rows == 1.into())..]);
                (left.0.matmul(node), left.1.matmul(&array))
            }
            _ => {
                let matrices = [self.partner_shape(batch), vec![depth, self.size()]].concat();
                let shape = if self.rng.u8(..4) == 0 { vec![depth] } else { matrices };
                let right = self.operand(&shape);
                (node.matmul(right.0), array.matmul(&right.1))
            }
        })
    }

    fn attend(&mut self, (node, array): Pair<'g>) -> Option<Pair<'g>> {
        let [_, Size::Fixed(heads @ 1..), size @ Size::Fixed(1..)] = node.shape()[..] else {
            return None;
        };
        let shape = [self.size(), self.rng.choice([1, heads])?.into(), size];
        let (keys, values) = (self.operand(&shape), self.operand(&shape));
        let expected = array.attend(&keys.1, &values.1, 0.5, |_| 0..keys.1.shape[0]);
        Some((node.attend(keys.0, values.0, &Attention::new().scale(0.5)), expected))
    }

    fn grow(&mut self) -> Option<()> {
        let back = if self.rng.u8(..3) == 0 { self.rng.usize(..self.made.len()) } else { 0 };
        let pair = self.made[self.made.len() - 1 - back].clone();
        let axis = self.rng.choice(0..pair.1.shape.len());
        let new = match self.rng.u8(..12) {
            0..4 => self.elementwise(pair),
            4..7 => self.rearrange(pair, axis?)?,
            7..9 => self.reduce(pair, axis?)?,
            9..11 => self.multiply(pair)?,
            _ => self.attend(pair)?,
        };
        is_small(&new.0.shape()).then(|| self.made.push(new))
    }

    /// Builds a graph, and returns what its outputs should be.
    fn build(&mut self) -> Vec<Array> {
        while self.made.is_empty() {
            let shape: Vec<_> = (0..self.rng.usize(1..5)).map(|_| self.size()).collect();
            let first = is_small(&shape).then(|| self.operand(&shape));
            self.made.extend(first);
        }
        (0..OPERATIONS).for_each(|_| _ = self.grow());
        let mut expected = Vec::new();
        for (back, (node, array)) in self.made.iter().rev().enumerate() {
            if back == 0 || self.rng.u8(..5) == 0 {
                self.graph.output(&expected.len().to_string(), *node);
                expected.push(array.clone());
            }
        }
        expected
    }
}

fn is_small(shape: &[Size]) -> bool {
    let elements: usize = shape.iter().map(|size| size.fixed().unwrap_or(7).max(1)).product();
    shape.len() < 6 && elements <= MOST_ELEMENTS
}

/// `SISKIN_GRAPHS` asks for more graphs than usual.
#[test]
fn random_graphs_agree_with_the_interpreter() {
    let count = std::env::var("SISKIN_GRAPHS").map_or(150, |count| count.parse().unwrap());
    let contexts = every_tier();
    let (mut elements, mut tight) = (0, 0);
    for seed in 0..count {
        let mut plans = Vec::new();
        for (round, size) in DIM_SIZES.into_iter().enumerate() {
            // Each tier's graph is built in the first round. Later ones only need the interpreter.
            let builders = if round == 0 { &contexts[..] } else { &contexts[..1] };
            let mut last = None;
            for context in builders {
                let graph = &Graph::new(context);
                let (rng, dim) = (Rng::with_seed(seed), (graph.dim("n"), size));
                let (inputs, index_inputs, made) = Default::default();
                let mut maker = Maker { context, graph, rng, dim, inputs, index_inputs, made };
                last = Some((maker.build(), maker.inputs, maker.index_inputs));
                plans.extend((round == 0).then(|| graph.plan().unwrap()));
            }
            let (expected, inputs, index_inputs) = last.unwrap();

            for (plan, context) in plans.iter_mut().zip(&contexts) {
                let what = format!("seed {seed}, n = {size}, {}", context.kernels());
                plan.set_dim("n", size).unwrap();
                (0..inputs.len()).for_each(|n| plan.set(&format!("x{n}"), &inputs[n]).unwrap());
                (0..index_inputs.len())
                    .for_each(|n| plan.set(&format!("i{n}"), &index_inputs[n]).unwrap());
                plan.run().expect(&what);
                for (index, expected) in expected.iter().enumerate() {
                    let name = index.to_string();
                    assert_eq!(plan.shape(&name).unwrap(), expected.shape, "{what}");
                    tight += expected.compare(plan.get(&name).unwrap(), &what);
                    elements += expected.values.len();
                }
            }
        }
    }
    assert!(tight * 10 > elements * 8, "only {tight} of {elements} elements had tight bounds");
}
