//! Products that are large enough to be cut into batches and shared among threads.

use siskin_ggml::{Context, Graph, Node, Tensor, TensorType};

use crate::reference::{Array, Number, sigmoid, softmax};
use crate::{every_tier, fastest, noise};

/// Every kind of pair that NumPy's `matmul` takes.
pub const MATMUL_SHAPES: &[(&[usize], &[usize])] = &[
    (&[700], &[700]),
    (&[70], &[70, 150]),
    (&[150, 70], &[70]),
    (&[140, 20], &[20, 70]),
    (&[95, 66], &[66, 50]),
    (&[3, 9, 33], &[33, 17]),
    (&[9, 33], &[3, 33, 17]),
    (&[2, 1, 9, 20], &[3, 20, 35]),
    (&[20], &[2, 3, 20, 5]),
    (&[2, 3, 5, 20], &[20]),
    (&[1, 1], &[1, 1]),
    (&[0, 4], &[4, 3]),
    (&[4, 0], &[0, 3]),
    (&[0, 2, 4], &[1, 4, 3]),
];

fn weights(context: &Context, seed: u64, shape: &[usize], tensor_type: TensorType) -> Tensor {
    let exact = context.tensor(shape, &noise(seed, shape.iter().product())).unwrap();
    context.quantize(&exact, tensor_type).unwrap()
}

/// The same values by other ways: as a transposed view, and as a slice of something wider.
fn disguises<'g>(node: Node<'g>) -> Vec<Node<'g>> {
    let (graph, len) = (node.graph(), node.size(-1).fixed().unwrap());
    let mut all = vec![node, graph.concat(&[node, node], -1).slice(-1, len..)];
    if node.shape().len() > 1 {
        all.push(graph.concat(&[node.transpose(-1, -2)], 0).transpose(-1, -2));
    }
    all
}

#[test]
fn matmul_follows_numpy_for_inputs_views_and_constants() {
    let contexts = every_tier();
    for &(left_shape, right_shape) in MATMUL_SHAPES {
        let left = noise(1, left_shape.iter().product());
        let right = noise(2, right_shape.iter().product());
        let expected = Array::new(left_shape, &left).matmul(&Array::new(right_shape, &right));
        for context in &contexts {
            let graph = Graph::new(context);
            let forms = |name, shape, values: &[f32]| {
                let constant = graph.constant(&context.tensor(shape, values).unwrap());
                [disguises(graph.input::<f32>(name, shape)), vec![constant]].concat()
            };
            let (lefts, rights) =
                (forms("left", left_shape, &left), forms("right", right_shape, &right));
            let pairs =
                lefts.iter().flat_map(|left| rights.iter().map(|right| left.matmul(*right)));
            let count = pairs
                .enumerate()
                .map(|(index, node)| graph.output(&index.to_string(), node))
                .count();

            let mut plan = graph.plan().unwrap();
            plan.set("left", &left).unwrap();
            plan.set("right", &right).unwrap();
            plan.run().unwrap();
            (0..count).for_each(|index| expected.check(&plan, &index.to_string()));
        }
    }
}

#[test]
fn matmul_takes_quantised_weights_either_way_round() {
    let context = fastest();
    let (matrix, values) = (weights(&context, 1, &[32, 64], TensorType::Q8_0), noise(2, 3 * 64));
    let graph = Graph::new(&context);
    let (x, w) = (graph.input::<f32>("x", (3, 64)), graph.constant(&matrix));
    graph.output("transposed", x.matmul(w.transpose(0, 1)));
    graph.output("left", w.matmul(x.transpose(0, 1)));
    graph.output("across", x.slice(1, ..32).matmul(&matrix));
    let mut plan = graph.plan().unwrap();
    plan.set("x", &values).unwrap();
    plan.run().unwrap();

    let x = Array::new(&[3, 64], &values);
    x.linear(&matrix).check(&plan, "transposed");
    x.linear(&matrix).transpose(0, 1).check(&plan, "left");
    x.pick(1, &Vec::from_iter(0..32)).matmul(&Array::of(&matrix)).check(&plan, "across");
}

#[test]
fn siblings_of_different_types_share_a_norm_and_keep_their_own_chains() {
    use TensorType as T;
    let (context, width) = (fastest(), 256);
    let types = [T::Q4_0, T::Q6_K, T::F16, T::Q4_K, T::Q5_1];
    let heights = [35, 16, 5, 21, 21];
    let [q, k, v, gate, up] = std::array::from_fn(|index| {
        weights(&context, index as u64, &[heights[index], width], types[index])
    });
    let (gain, bias) =
        (weights(&context, 5, &[width], T::F32), weights(&context, 6, &[35], T::F32));

    // Rows are independent, so a few distinct ones, repeated, stand for a long prompt.
    let distinct = noise(7, 7 * width);
    let x = Array::new(&[7, width], &distinct);
    let h = x.norm(false, 1e-5).zip(&Array::of(&gain), |x, gain| x * gain);
    let expected = [
        ("q", h.linear(&q).zip(&Array::of(&bias), |x, bias| x + bias)),
        ("k", h.linear(&k)),
        ("v", h.linear(&v).zip(&x.pick(1, &[1, 2, 3, 4, 5]), |v, x| x - v)),
        ("gated", h.linear(&gate).zip(&h.linear(&up), |gate, up| gate * 0.5.into() + up)),
    ];

    for context in every_tier() {
        let graph = Graph::new(&context);
        let x = graph.input::<f32>("x", (graph.dim("tokens"), width));
        let h = x.rms_norm(1e-5) * &gain;
        graph.output("q", h.linear(&q) + &bias);
        graph.output("k", h.linear(&k));
        graph.output("v", x.slice(1, 1..6) - h.linear(&v));
        graph.output("gated", h.linear(&gate) * 0.5 + h.linear(&up));
        let mut plan = graph.plan().unwrap();
        assert_eq!(plan.profile().len(), 1, "{:?}", plan.profile());

        for tokens in [1, 150, 0, 3, 9] {
            let values: Vec<_> = distinct.iter().copied().cycle().take(tokens * width).collect();
            plan.set("x", &values).unwrap();
            plan.run().unwrap();
            let rows: Vec<_> = (0..tokens).map(|row| row % 7).collect();
            expected.iter().for_each(|(name, expected)| expected.pick(0, &rows).check(&plan, name));
        }
    }
}

#[test]
fn a_wide_matrix_is_shared_out_in_runs_of_panels() {
    let context = fastest();
    let (matrix, values) = (weights(&context, 1, &[4100, 32], TensorType::Q8_0), noise(2, 6 * 32));
    let expected = Array::new(&[6, 32], &values).linear(&matrix);
    let graph = Graph::new(&context);
    graph.output("y", graph.input::<f32>("x", (graph.dim("tokens"), 32)).linear(&matrix));
    let mut plan = graph.plan().unwrap();
    for tokens in [1, 6] {
        plan.set("x", &values[..tokens * 32]).unwrap();
        plan.run().unwrap();
        expected.pick(0, &Vec::from_iter(0..tokens)).check(&plan, "y");
    }
}

#[test]
fn each_token_meets_its_own_experts() {
    let (context, experts, k, width, hidden) = (fastest(), 3, 2, 12, 19);
    let router = weights(&context, 1, &[experts, width], TensorType::F32);
    let gate = weights(&context, 2, &[experts, hidden, width], TensorType::F16);
    let up = weights(&context, 3, &[experts, hidden, width], TensorType::F32);
    let down = weights(&context, 4, &[experts, 5, hidden], TensorType::BF16);

    // SME rounds the input of F16 weights to f16, which these values pass unchanged.
    let to_half = |value| half::f16::from_f32(value).to_f32();
    let values = Vec::from_iter(noise(5, 210 * width).into_iter().map(to_half));
    let x = Array::new(&[210, width], &values);
    let (scores, stacks) = (x.linear(&router), [&gate, &up, &down].map(Array::of));
    let mut expected = Array { shape: vec![210, 5], values: Vec::new() };
    for token in 0..210 {
        let (x, scores) = (x.row(&[token]), scores.row(&[token]));
        let mut chosen = Vec::from_iter(0..experts);
        chosen.sort_by(|&a, &b| scores[b].value.total_cmp(&scores[a].value));
        let shares = softmax(&[scores[chosen[0]], scores[chosen[1]]]);
        let results = [0, 1].map(|slot| {
            let dot = |stack: usize, row, x: &[Number]| {
                Number::dot(stacks[stack].row(&[chosen[slot], row]), x)
            };
            let inner: Vec<_> = (0..hidden)
                .map(|row| dot(0, row, x).map(|x| x * sigmoid(x)) * dot(1, row, x))
                .collect();
            Vec::from_iter((0..5).map(|row| dot(2, row, &inner) * shares[slot]))
        });
        expected.values.extend((0..5).map(|row| results[0][row] + results[1][row]));
    }

    for context in every_tier() {
        let graph = Graph::new(&context);
        let tokens = graph.dim("tokens");
        let x = graph.input::<f32>("x", (tokens, width));
        let (best, chosen) = x.linear(&router).top_k(k);
        let inner = x.expert_linear(&gate, chosen).silu() * x.expert_linear(&up, chosen);
        let shares = best.softmax(-1).reshape((tokens, k, 1));
        graph.output("y", (inner.expert_linear(&down, chosen) * shares).sum(1));
        let mut plan = graph.plan().unwrap();
        for tokens in [1, 210, 0, 4] {
            plan.set("x", &values[..tokens * width]).unwrap();
            plan.run().unwrap();
            expected.pick(0, &Vec::from_iter(0..tokens)).check(&plan, "y");
        }
    }
}
