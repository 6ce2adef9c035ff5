//! Many threads build, plan and run at once, and get what one thread gets, bit for bit.

use std::sync::Barrier;

use rayon::prelude::*;
use siskin_ggml::{Attention, CacheOptions, Context, Graph, State, TensorType, cpu};

use crate::products::MATMUL_SHAPES;
use crate::{bits, context, noise};

fn multiply(context: &Context, case: usize) -> Vec<u32> {
    let (left_shape, right_shape) = MATMUL_SHAPES[case];
    let (left, right) =
        (noise(1, left_shape.iter().product()), noise(2, right_shape.iter().product()));
    let graph = Graph::new(context);
    let x = graph.input::<f32>("left", left_shape);
    graph.output("computed", x.matmul(graph.input::<f32>("right", right_shape)).tanh());
    graph.output("constant", x.matmul(&context.tensor(right_shape, &right).unwrap()));
    let mut plan = graph.plan().unwrap();
    plan.set("left", &left).unwrap();
    plan.set("right", &right).unwrap();
    plan.run().unwrap();
    ["computed", "constant"].iter().flat_map(|name| bits(plan.get(name).unwrap())).collect()
}

/// For each tier: its name, a context to share, and what one thread gets for each case.
fn expectations() -> Vec<(&'static str, Context, Vec<Vec<u32>>)> {
    let expect = |tier| {
        let alone = context(tier, 1);
        (
            tier,
            context(tier, 3),
            (0..MATMUL_SHAPES.len()).map(|case| multiply(&alone, case)).collect(),
        )
    };
    cpu::tiers().into_iter().map(expect).collect()
}

#[test]
fn threads_on_shared_and_separate_contexts_do_not_disturb_each_other() {
    let tiers = expectations();
    let threads = 4 * tiers.len();
    let start = Barrier::new(threads);
    std::thread::scope(|scope| {
        for thread in 0..threads {
            let (start, (tier, shared, expected)) = (&start, &tiers[thread / 4]);
            scope.spawn(move || {
                let context = if thread % 2 == 0 { shared.clone() } else { context(tier, 2) };
                start.wait();
                for case in (0..expected.len()).map(|case| (case + thread) % expected.len()) {
                    assert_eq!(multiply(&context, case), expected[case], "{tier}, case {case}");
                }
            });
        }
    });
}

#[test]
fn a_callers_own_parallel_iterator_may_use_any_context() {
    let tiers = expectations();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(6).build().unwrap();
    pool.install(|| {
        tiers.par_iter().for_each(|(tier, shared, expected)| {
            expected.par_iter().enumerate().for_each(|(case, expected)| {
                let (on_shared, on_own) =
                    rayon::join(|| multiply(shared, case), || multiply(&context(tier, 2), case));
                assert!(on_shared == *expected && on_own == *expected, "{tier}, case {case}");
            });
        });
    });
}

#[test]
fn the_number_of_threads_does_not_change_a_decoders_results() {
    let run = |context: Context| {
        let weights = |seed| {
            let exact = context.tensor([64, 64], &noise(seed, 64 * 64)).unwrap();
            context.quantize(&exact, TensorType::Q4_0).unwrap()
        };
        let graph = Graph::new(&context);
        let tokens = graph.dim("tokens");
        let x = graph.input::<f32>("x", (tokens, 64));
        let heads = x.rms_norm(1e-5).linear(&weights(1)).reshape((tokens, 4, 16));
        let cache = graph.cache(heads.slice(1, ..2), heads.slice(1, 2..), &CacheOptions::new());
        let mixed = heads.attention(cache, &Attention::new().scale(0.01)).reshape((tokens, 64));
        graph.output("y", (x + mixed.linear(&weights(2))).softmax(0));
        let mut plan = graph.plan().unwrap();
        let mut state = State::new(&plan);
        [270, 2].map(|tokens| {
            plan.set("x", &noise(3, tokens * 64)).unwrap();
            plan.pass().sequence(&mut state, tokens).run().unwrap();
            bits(plan.get("y").unwrap())
        })
    };
    // On SME the threads that have no matrix unit use other kernels, which round differently.
    for tier in cpu::tiers().into_iter().filter(|tier| !tier.starts_with("sme")) {
        assert!(run(context(tier, 1)) == run(context(tier, 4)), "{tier}");
    }
}
