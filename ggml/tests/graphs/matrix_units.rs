//! Products that threads share between SME units and cores.

use siskin_ggml::{Context, Graph, Node, Tensor, TensorType, cpu};

use crate::{context, noise};

/// More than any chip has units, so that some stay on their cores.
const THREADS: usize = 3;
const DEPTH: usize = 64;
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

/// What `build` makes of some rows.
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
    plan.get::<f32>("y").unwrap().to_vec()
}

/// Whichever thread takes a piece, the result must be that of the cores alone.
fn assert_same(rows: usize, build: impl for<'g> Fn(&Context, Node<'g>) -> Node<'g>) {
    for tier in sme_tiers() {
        let cores = run(("i8mm", 1), rows, &build);
        for threads in [1, THREADS, THREADS] {
            assert!(run((tier, threads), rows, &build) == cores, "{tier} on {threads} threads");
        }
    }
}

#[test]
fn sharing_a_gated_product_changes_no_bit() {
    assert_same(131, |context, x| {
        let gate = weights(context, 1, &[OUTPUTS, DEPTH], TensorType::Q4_0);
        let up = weights(context, 2, &[OUTPUTS, DEPTH], TensorType::Q8_0);
        x.linear(&gate).silu() * x.linear(&up)
    });
}

#[test]
fn sharing_experts_changes_no_bit() {
    assert_same(67, |context, x| {
        let router = weights(context, 3, &[2, DEPTH], TensorType::F32);
        let experts = weights(context, 4, &[2, OUTPUTS, DEPTH], TensorType::Q4_0);
        x.expert_linear(&experts, x.linear(&router).top_k(2).1)
    });
}

#[test]
fn sharing_halves_changes_no_bit() {
    for tier in sme_tiers() {
        let [alone, shared] = [1, THREADS].map(|threads| {
            run((tier, threads), 37, |context, x| {
                x.linear(&weights(context, 5, &[OUTPUTS, DEPTH], TensorType::F16))
            })
        });
        assert!(alone == shared, "{tier}");
    }
}

#[test]
fn sharing_floats_changes_no_bit() {
    assert_same(33, |context, x| {
        x.linear(&weights(context, 5, &[OUTPUTS, DEPTH], TensorType::BF16))
    });
    assert_same(7 * 35, |_, x| x.matmul(x.transpose(0, 1)));
    assert_same(7 * 35, |_, x| {
        let x = x.reshape((7, 35, DEPTH));
        x.matmul(x.transpose(1, 2))
    });
}
