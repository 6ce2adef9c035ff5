//! Each product kernel with each weight type, against sums in f64.

use fastrand::Rng;
use siskin_ggml::{Context, Graph, Tensor, TensorType};

use crate::{assert_close, gpu};

const COLUMNS: usize = 512;
/// Cooperative matrices round weights to f16. The other kernels stray far less.
const SHARE: f32 = 1e-3;

/// Weights of random bytes, so that every code and scale occurs, and their values.
fn weights(
    context: &Context,
    tensor_type: TensorType,
    shape: &[usize],
    seed: u64,
) -> (Tensor, Vec<f32>) {
    let (mut rng, mut bytes) = (Rng::with_seed(seed), Vec::new());
    let mut block = vec![0; tensor_type.block_bytes()];
    while bytes.len() < shape.iter().product::<usize>() / tensor_type.block_len() * block.len() {
        rng.fill(&mut block);
        let values = tensor_type.dequantize(&block).unwrap();
        if values.iter().all(|x| x.abs() < 4.0) && values.iter().any(|x| x.abs() > 0.004) {
            bytes.extend(&block);
        }
    }
    (
        context.tensor_from_bytes(shape, tensor_type, &bytes).unwrap(),
        tensor_type.dequantize(&bytes).unwrap(),
    )
}

/// Rows that 8 bits hold exactly, and that are too large for f16.
fn rows(count: usize) -> Vec<f32> {
    let mut rng = Rng::with_seed(count as u64);
    let value = |at: usize| {
        f32::from(if at % 32 == 5 { 127 } else { rng.i8(-127..) }) * (1024 << (at / 32 % 3)) as f32
    };
    (0..count * COLUMNS).map(value).collect()
}

fn product(matrix: &[f32], row: &[f32]) -> impl Iterator<Item = f32> {
    let dot = move |weights: &[f32]| {
        weights.iter().zip(row).map(|(&w, &x)| f64::from(w) * f64::from(x)).sum::<f64>() as f32
    };
    matrix.chunks(COLUMNS).map(dot)
}

fn check_type(context: &Context, tensor_type: TensorType, outputs: usize, counts: &[usize]) {
    let (matrix, values) = weights(context, tensor_type, &[outputs, COLUMNS], 1);
    let graph = Graph::new(context);
    graph.output("y", graph.input::<f32>("x", (graph.dim("rows"), COLUMNS)).linear(&matrix));
    graph.output("rows", graph.constant(&matrix).rows(graph.input::<u32>("ids", 3)));
    let (mut plan, ids) = (graph.plan().unwrap(), [outputs - 1, 0, 18]);
    plan.set("ids", &ids.map(|id| id as u32)).unwrap();
    for &count in counts {
        let x = rows(count);
        plan.set("x", &x).unwrap();
        plan.run().unwrap();
        let expected: Vec<_> = x.chunks(COLUMNS).flat_map(|row| product(&values, row)).collect();
        assert_close(
            plan.get("y").unwrap(),
            &expected,
            SHARE,
            &format!("{tensor_type}, {count} rows"),
        );
    }
    let expected = ids.map(|id| &values[id * COLUMNS..][..COLUMNS]).concat();
    assert_close(plan.get("rows").unwrap(), &expected, 1e-6, &format!("{tensor_type}, looked up"));
    assert!(matrix.to_f32().unwrap() == values);
}

#[test]
fn every_type_is_decoded_by_the_kernels_that_the_run_allows() {
    let Some(context) = gpu("") else { return };
    TensorType::all().for_each(|tensor_type| check_type(&context, tensor_type, 37, &[1, 19]));
}

#[test]
fn every_variant_takes_each_kind_of_layout() {
    for switches in ["plain", "as-hardware", "as-hardware,no-matrix", "as-hardware,plain"] {
        let Some(context) = gpu(switches) else { return };
        for tensor_type in
            [TensorType::Q5_0, TensorType::Q4_K, TensorType::Q6_K, TensorType::IQ4_XS]
        {
            check_type(&context, tensor_type, 275, &[1, 6, 67]);
        }
    }
}

#[test]
fn weights_and_rows_that_are_larger_than_a_binding_are_cut() {
    for switches in ["binding=40000", "binding=40000,as-hardware,discrete"] {
        let Some(context) = gpu(switches) else { return };
        for tensor_type in [TensorType::Q8_0, TensorType::F16] {
            check_type(&context, tensor_type, 275, &[1, 3, 67]);
        }
    }
}

#[test]
fn each_row_meets_its_own_expert_however_the_rows_are_shared() {
    const EXPERTS: usize = 5;
    const OUTPUTS: usize = 40;
    // In the second, a binding holds two experts. In the third it holds a part of one.
    for switches in ["", "as-hardware,binding=60000", "plain,binding=20000"] {
        let Some(context) = gpu(switches) else { return };
        let [(gate, gates), (up, ups)] = [1, 2]
            .map(|seed| weights(&context, TensorType::Q8_0, &[EXPERTS, OUTPUTS, COLUMNS], seed));
        let graph = Graph::new(&context);
        let x = graph.input::<f32>("x", (graph.dim("tokens"), COLUMNS));
        let chosen = graph.input::<u32>("chosen", (graph.dim("tokens"), 2));
        graph.output("y", x.expert_linear(&gate, chosen) * 0.5 - x.expert_linear(&up, chosen));
        let mut plan = graph.plan().unwrap();
        for tokens in [1, 4, 70] {
            // One expert gets half of the rows, and one gets none.
            let chosen: Vec<u32> = (0..tokens as u32).flat_map(|token| [4, token % 3]).collect();
            let (x, mut expected) = (rows(tokens), Vec::new());
            for (row, &expert) in chosen.iter().enumerate() {
                let (x, own) =
                    (&x[row / 2 * COLUMNS..][..COLUMNS], expert as usize * OUTPUTS * COLUMNS);
                let [gate, up] =
                    [&gates, &ups].map(|all| product(&all[own..][..OUTPUTS * COLUMNS], x));
                expected.extend(gate.zip(up).map(|(gate, up)| gate * 0.5 - up));
            }
            plan.set("x", &x).unwrap();
            plan.set("chosen", &chosen).unwrap();
            plan.run().unwrap();
            assert_close(
                plan.get("y").unwrap(),
                &expected,
                SHARE,
                &format!("{switches}, {tokens} tokens"),
            );
        }
    }
}
