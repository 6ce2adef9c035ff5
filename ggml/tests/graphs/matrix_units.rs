//! Products that threads divide between SME units and cores.

use siskin_ggml::{Context, Graph, Node, Tensor, TensorType, cpu};

use crate::{context, noise};

/// More than any chip has units, so that some stay on their cores.
const THREADS: usize = 3;
const DEPTH: usize = 32;
/// Five groups of panels and a ragged one.
const OUTPUTS: usize = 5 * 64 + 7;

fn sme_tiers() -> Vec<&'static str> {
    let tiers: Vec<_> = cpu::tiers().into_iter().filter(|name| name.starts_with("sme")).collect();
    if tiers.is_empty() {
        println!("skipped: this CPU lacks SME");
    }
    tiers
}

fn weights(context: &Context, seed: u64, shape: &[usize], kind: TensorType) -> Tensor {
    let floats = context.tensor(shape, &noise(seed, shape.iter().product())).unwrap();
    context.quantize(&floats, kind).unwrap()
}

/// What `build` makes of some rows. It must be the same on each of several runs.
fn run(
    (tier, threads): (&str, usize),
    rows: usize,
    build: impl for<'g> Fn(&Context, Node<'g>) -> Node<'g>,
) -> Vec<f32> {
    let context = context(tier, threads);
    let graph = Graph::new(&context);
    graph.output("y", build(&context, graph.input::<f32>("x", (rows, DEPTH))));
    let mut plan = graph.plan().unwrap();
    plan.set("x", &noise(0, rows * DEPTH)).unwrap();
    plan.run().unwrap();
    let first = plan.get::<f32>("y").unwrap().to_vec();
    for _ in 0..if threads > 1 { 2 } else { 0 } {
        plan.run().unwrap();
        assert!(plan.get::<f32>("y").unwrap() == first, "{tier}: a run did not repeat");
    }
    first
}

/// Each row of results must start as the unit alone gives it, and end as the cores alone do.
fn assert_divided(rows: usize, build: impl for<'g> Fn(&Context, Node<'g>) -> Node<'g>) {
    for tier in sme_tiers() {
        let [divided, unit, cores] =
            [(tier, THREADS), (tier, 1), ("i8mm", 1)].map(|how| run(how, rows, &build));
        for start in (0..divided.len()).step_by(OUTPUTS) {
            let [divided, unit, cores] = [&divided, &unit, &cores].map(|y| &y[start..][..OUTPUTS]);
            let is_cut = |&at: &usize| divided[..at] == unit[..at] && divided[at..] == cores[at..];
            let cut = (0..OUTPUTS).step_by(64).find(is_cut);
            assert!(cut.is_some_and(|cut| cut > 0), "{tier}: cut at {cut:?}");
            let limit = 0.03 * unit.iter().fold(0.0, |largest, y| y.abs().max(largest));
            assert!(unit.iter().zip(cores).all(|(unit, core)| (unit - core).abs() < limit));
        }
    }
}

#[test]
fn a_gated_product_of_two_batches_is_divided_by_a_fixed_rule() {
    assert_divided(131, |context, x| {
        let gate = weights(context, 1, &[OUTPUTS, DEPTH], TensorType::Q4_0);
        let up = weights(context, 2, &[OUTPUTS, DEPTH], TensorType::Q8_0);
        x.linear(&gate).silu() * x.linear(&up)
    });
}

#[test]
fn each_expert_is_divided() {
    assert_divided(33, |context, x| {
        let router = weights(context, 3, &[2, DEPTH], TensorType::F32);
        let experts = weights(context, 4, &[2, OUTPUTS, DEPTH], TensorType::Q4_0);
        x.expert_linear(&experts, x.linear(&router).top_k(2).1)
    });
}

#[test]
fn dividing_floats_changes_no_bit() {
    fn linear<'g>(context: &Context, x: Node<'g>) -> Node<'g> {
        x.linear(&weights(context, 5, &[OUTPUTS, DEPTH], TensorType::F16))
    }
    fn matmul<'g>(_: &Context, x: Node<'g>) -> Node<'g> {
        x.matmul(x.transpose(0, 1))
    }
    fn batched<'g>(_: &Context, x: Node<'g>) -> Node<'g> {
        let x = x.reshape((7, 35, DEPTH));
        x.matmul(x.transpose(1, 2))
    }
    for tier in sme_tiers() {
        for (rows, build) in [33, 7 * 35, 7 * 35].into_iter().zip([linear, matmul, batched]) {
            assert!(run((tier, THREADS), rows, build) == run(("i8mm", 1), rows, build), "{tier}");
        }
    }
}
