//! Attention at the sizes of real heads, and over many slabs, against the CPU.

use siskin_ggml::{Attention, CacheOptions, CacheType, Context, Graph, State};

use crate::{assert_close, gpu, noise};

/// The results of passes of two sequences: for every token, and for the first and the last again.
fn attend(
    context: &Context,
    [heads, kv_heads, size]: [usize; 3],
    options: &CacheOptions,
    passes: &[[usize; 2]],
) -> Vec<f32> {
    let graph = Graph::new(context);
    let input = |name, heads: usize| graph.input::<f32>(name, (graph.dim("tokens"), heads, size));
    let cache = graph.cache(input("k", kv_heads), input("v", kv_heads), options);
    let (queries, wanted) = (input("q", heads), graph.input::<u32>("wanted", 2));
    let options = Attention::new().scale(0.5);
    graph.output("all", queries.attention(cache, &options));
    graph.output("some", queries.rows(wanted).attention_at(wanted, cache, &options));
    let mut plan = graph.plan().unwrap();

    let (mut first, mut second, mut results) = (State::new(&plan), State::new(&plan), Vec::new());
    for (seed, &[a, b]) in (0..).step_by(3).zip(passes) {
        for (name, seed, heads) in
            [("q", seed, heads), ("k", seed + 1, kv_heads), ("v", seed + 2, kv_heads)]
        {
            plan.set(name, &noise(seed, (a + b) * heads * size)).unwrap();
        }
        plan.set("wanted", &[(a + b - 1) as u32, 0]).unwrap();
        plan.pass().sequence(&mut first, a).sequence(&mut second, b).run().unwrap();
        results.extend(["all", "some"].iter().flat_map(|name| plan.get::<f32>(name).unwrap()));
    }
    results
}

#[test]
fn heads_of_every_size_and_grouping() {
    let Some(context) = gpu("as-hardware") else { return };
    for shape in [[6, 2, 64], [8, 1, 128], [2, 2, 80], [2, 1, 512]] {
        let passes = [[67, 1], [1, 2], [1, 0]];
        let [actual, expected] =
            [&context, &context.cpu()].map(|own| attend(own, shape, &CacheOptions::new(), &passes));
        assert_close(&actual, &expected, 1e-4, &format!("{shape:?}"));
    }
}

#[test]
fn quantised_caches_are_rounded_as_on_the_cpu() {
    ["as-hardware", "as-hardware,few-registers"]
        .into_iter()
        .filter_map(gpu)
        .for_each(|it| check_quantised(&it));
}

fn check_quantised(context: &Context) {
    use CacheType::{F16, Q4_0, Q8_0};
    let distance = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f32>();
    for (shape, keys, values) in [
        ([6, 2, 64], Q8_0, Q8_0),
        ([2, 1, 80], Q4_0, Q4_0),
        ([2, 1, 256], Q8_0, Q4_0),
        ([2, 2, 36], Q4_0, F16),
        ([2, 1, 20], F16, Q8_0),
    ] {
        let (passes, options) =
            ([[67, 1], [1, 2], [1, 0]], CacheOptions::new().types(keys, values));
        let [actual, expected] =
            [context, &context.cpu()].map(|own| attend(own, shape, &options, &passes));
        // A number that lies between two levels may go either way, but few do.
        let exact = attend(&context.cpu(), shape, &CacheOptions::new(), &passes);
        let (apart, lost) = (distance(&actual, &expected), distance(&expected, &exact));
        assert!(apart < lost / 10.0, "{shape:?}, {keys}, {values}: {apart} beside {lost}");
    }
}

#[test]
fn a_cache_may_lie_in_many_slabs_and_slide_through_them() {
    // A binding holds three pages.
    for switches in ["binding=13000", "binding=13000,as-hardware,discrete"] {
        let Some(context) = gpu(switches) else { return };
        for window in [None, Some(150)] {
            let passes = [[190, 1], [65, 60], [1, 1], [1, 3], [190, 0], [1, 190], [130, 1], [1, 1]];
            let options = window.into_iter().fold(CacheOptions::new(), CacheOptions::window);
            let [actual, expected] =
                [&context, &context.cpu()].map(|own| attend(own, [3, 1, 16], &options, &passes));
            assert_close(&actual, &expected, 1e-4, &format!("{switches}, {window:?}"));
        }
    }
}
