//! Rope, attention and the recurrent operations, against their definitions.

use std::f64::consts::TAU;
use std::ops::Range;

use half::f16;
use siskin_ggml::{Attention, CacheOptions, ErrorKind, Graph, Node, Plan, Rope, State};

use crate::reference::{Array, Number};
use crate::{every_tier, fastest, noise};

/// Values that a cache holds exactly.
fn halves(seed: u64, shape: &[usize]) -> Array {
    let values = noise(seed, shape.iter().product()).into_iter().map(|x| f16::from_f32(x).to_f32());
    Array::new(shape, &values.collect::<Vec<_>>())
}

fn set_rows(plan: &mut Plan, name: &str, array: &Array, rows: &[usize]) {
    let values: Vec<_> = array.pick(0, rows).values.iter().map(|x| x.value as f32).collect();
    plan.set(name, &values).unwrap();
}

/// Feeds the same tokens to several sequences, which advance by different amounts in each pass, and
/// checks output `y` each time.
fn check_passes(
    plan: &mut Plan,
    inputs: &[(&str, &Array)],
    expected: &Array,
    passes: &[[usize; 2]],
) {
    let mut states = [State::new(plan), State::new(plan)];
    for counts in passes {
        let ranges =
            states.iter().zip(counts).map(|(state, count)| state.len()..state.len() + count);
        let rows: Vec<_> = ranges.flatten().collect();
        inputs.iter().for_each(|(name, array)| set_rows(plan, name, array, &rows));
        let [first, second] = &mut states;
        plan.pass().sequence(first, counts[0]).sequence(second, counts[1]).run().unwrap();
        expected.pick(0, &rows).check(plan, "y");
    }
}

#[test]
fn rope_turns_each_pair_by_its_own_angle() {
    let plain = |base: f64, pair: usize| base.powf(-(pair as f64) / 4.0);
    let turning = |beta: f64| 8.0 * (4096.0 / (TAU * beta)).ln() / (2.0 * 1e4f64.ln());
    let ramp = |pair: usize| {
        let (low, high) = (turning(32.0).floor(), turning(1.0).ceil());
        ((pair as f64 - low) / (high - low)).clamp(0.0, 1.0)
    };
    let factors = [1.0, 2.0, 8.0, 1e30];
    type Frequency<'a> = &'a dyn Fn(usize) -> f64;
    let cases: [(Rope, bool, f64, Frequency<'_>); 5] = [
        (Rope::adjacent(8), true, 1.0, &|pair| plain(1e4, pair)),
        (Rope::halves(8).base(1e6).linear(4.0), false, 1.0, &|pair| plain(1e6, pair) / 4.0),
        (Rope::halves(8).factors(&factors).magnitude(1.5), false, 1.5, &|pair| {
            plain(1e4, pair) / f64::from(factors[pair])
        }),
        (Rope::adjacent(8).yarn(4.0, 4096, 32.0, 1.0), true, 1.0, &|pair| {
            plain(1e4, pair) * (1.0 - ramp(pair) + ramp(pair) / 4.0)
        }),
        (Rope::halves(8).yarn(4.0, 4096, 32.0, 1.0).unrounded_ramp(), false, 1.0, &|pair| {
            let slowed = (pair as f64 - turning(32.0)) / (turning(1.0) - turning(32.0));
            plain(1e4, pair) * (1.0 - 0.75 * slowed.clamp(0.0, 1.0))
        }),
    ];
    let (x, positions) = (halves(1, &[4, 3, 11]), [0u32, 1, 777, 1_000_000]);

    for (rope, is_adjacent, magnitude, frequency) in cases {
        let expected = Array::from_fn(&x.shape, |index| {
            let (head, at) = (x.row(&index[..2]), index[2]);
            if at >= 8 {
                return head[at];
            }
            let (pair, partner, is_first) =
                if is_adjacent { (at / 2, at ^ 1, at % 2 == 0) } else { (at % 4, at ^ 4, at < 4) };
            let (sin, cos) = (f64::from(positions[index[0]]) * frequency(pair)).sin_cos();
            let turned =
                head[at].value * cos + head[partner].value * if is_first { -sin } else { sin };
            Number::from(turned * magnitude).blurred(2e-6)
        });
        for context in every_tier() {
            let graph = Graph::new(&context);
            graph.output(
                "y",
                graph.input::<f32>("x", (4, 3, 11)).rope(graph.input::<u32>("at", 4), &rope),
            );
            let mut plan = graph.plan().unwrap();
            set_rows(&mut plan, "x", &x, &[0, 1, 2, 3]);
            plan.set("at", &positions).unwrap();
            plan.run().unwrap();
            expected.check(&plan, "y");
        }
    }
}

#[test]
fn positions_count_within_each_sequence() {
    let graph = Graph::new(&fastest());
    graph.output("y", graph.positions(graph.dim("tokens")).to_f32());
    let expected = Array::from_fn(&[9], |index| (index[0] as f64).into());
    check_passes(&mut graph.plan().unwrap(), &[], &expected, &[[3, 2], [0, 4], [5, 0], [1, 1]]);
}

#[test]
fn causal_attention_sees_its_window_however_the_tokens_arrive() {
    let [q, k, v] = [(1, 4), (2, 2), (3, 2)].map(|(seed, heads)| halves(seed, &[300, heads, 3]));
    for window in [None, Some(1), Some(70), Some(270)] {
        let visible = |token: usize| (token + 1).saturating_sub(window.unwrap_or(300))..token + 1;
        let expected = q.attend(&k, &v, 0.7, visible);
        for context in every_tier() {
            let graph = Graph::new(&context);
            let input =
                |name, heads| graph.input::<f32>(name, (graph.dim("tokens"), heads, 3usize));
            let options = window.into_iter().fold(CacheOptions::new(), CacheOptions::window);
            let cache = graph.cache(input("k", 2usize), input("v", 2), &options);
            graph.output("y", input("q", 4).attention(cache, &Attention::new().scale(0.7)));
            let passes = [[1, 64], [200, 0], [0, 0], [60, 1], [1, 130], [37, 100], [1, 5]];
            check_passes(
                &mut graph.plan().unwrap(),
                &[("q", &q), ("k", &k), ("v", &v)],
                &expected,
                &passes,
            );
        }
    }
}

#[test]
fn scores_are_capped_and_sinks_take_their_share() {
    let (tokens, size, sinks) = (330, 16, [5.0, -1.0, 3.0, 90.0]);
    let [q, k, v] =
        [(1, 4), (2, 2), (3, 2)].map(|(seed, heads)| halves(seed, &[tokens, heads, size]));
    let mut means = Vec::new();
    for (token, head) in (0..tokens * 4).map(|row| (row / 4, row % 4)) {
        let score = |key| Number::dot(q.row(&[token, head]), k.row(&[key, head / 2])).value;
        let weights =
            Vec::from_iter((0..=token).map(|key| (2.0 * (score(key) / 2.0).tanh()).exp()));
        let total = weights.iter().sum::<f64>() + f64::from(sinks[head]).exp();
        means.extend((0..size).map(|at| {
            let terms =
                weights.iter().enumerate().map(|(key, it)| it * v.at(&[key, head / 2, at]).value);
            terms.sum::<f64>() / total
        }));
    }
    for (may_round, error) in [(false, 1e-5), (true, 2e-3)] {
        let values = means.iter().map(|&mean| Number::from(mean).blurred(error)).collect();
        let expected = Array { shape: q.shape.clone(), values };
        for context in every_tier() {
            let graph = Graph::new(&context);
            let input =
                |name, heads: usize| graph.input::<f32>(name, (graph.dim("tokens"), heads, size));
            let cache = graph.cache(input("k", 2), input("v", 2), &CacheOptions::new());
            let options = Attention::new().scale(1.0).soft_cap(2.0).sinks(&sinks);
            graph.output("y", input("q", 4).attention(cache, &options.may_round(may_round)));
            let (inputs, passes) = ([("q", &q), ("k", &k), ("v", &v)], [[3, 1], [325, 0], [1, 2]]);
            check_passes(&mut graph.plan().unwrap(), &inputs, &expected, &passes);
        }
    }
}

#[test]
fn each_head_has_its_own_matrix_and_each_row_its_own_columns() {
    let (x, weights) = (halves(1, &[5, 3, 8]), halves(2, &[3, 7, 8]));
    let columns = Vec::from_iter((0..30).map(|at| at * at % 7));
    let expected = Array::from_fn(&[5, 3, 2], |index| {
        let column = columns[index[0] * 6 + index[1] * 2 + index[2]] as usize;
        Number::dot(x.row(&index[..2]), weights.row(&[index[1], column]))
    });
    for context in every_tier() {
        let graph = Graph::new(&context);
        let matrices = Vec::from_iter(weights.values.iter().map(|it| it.value as f32));
        let heads = graph.input::<f32>("x", (graph.dim("tokens"), 3, 8));
        let heads = heads.head_linear(&context.tensor([3, 7, 8], &matrices).unwrap());
        graph.output("y", heads.pick(graph.input::<u32>("at", (graph.dim("tokens"), 3, 2))));
        let mut plan = graph.plan().unwrap();
        set_rows(&mut plan, "x", &x, &[0, 1, 2, 3, 4]);
        plan.set::<u32>("at", &columns).unwrap();
        plan.run().unwrap();
        expected.check(&plan, "y");
        plan.set("at", &[7u32; 30]).unwrap();
        assert_eq!(plan.run().unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn attention_that_may_round_stays_close_and_is_exact_at_the_start_of_a_short_batch() {
    let inputs = [("q", 3), ("k", 1), ("v", 1)];
    for context in every_tier() {
        let graph = Graph::new(&context);
        let [q, k, v] =
            inputs.map(|(name, heads)| graph.input::<f32>(name, (graph.dim("tokens"), heads, 16)));
        let cache = graph.cache(k, v, &CacheOptions::new().window(100));
        graph.output("exact", q.attention(cache, &Attention::new()));
        graph.output("rounded", q.attention(cache, &Attention::new().may_round(true)));
        let mut plan = graph.plan().unwrap();
        let mut state = State::new(&plan);
        for tokens in [30, 400, 1] {
            for (seed, (name, heads)) in (1..).zip(inputs) {
                plan.set(name, &noise(seed, tokens * heads * 16)).unwrap();
            }
            plan.pass().sequence(&mut state, tokens).run().unwrap();
            let [exact, rounded] = ["exact", "rounded"].map(|name| plan.get::<f32>(name).unwrap());
            // Arm sums in f16.
            let bound = if cfg!(target_arch = "aarch64") { 2e-3 } else { 1e-4 };
            let bound = if tokens == 30 { 0.0 } else { bound };
            assert!(exact.iter().zip(rounded).all(|(a, b)| (a - b).abs() <= bound));
        }
    }
}

#[test]
fn a_cache_serves_more_heads_than_one_call_takes_and_chosen_rows() {
    let [q, k, v] = [(1, 100), (2, 1), (3, 1)].map(|(seed, heads)| halves(seed, &[7, heads, 4]));
    let expected = q.attend(&k, &v, 0.5, |token| if token < 4 { 0 } else { 4 }..token + 1);
    let graph = Graph::new(&fastest());
    let input = |name, heads: usize| graph.input::<f32>(name, (graph.dim("tokens"), heads, 4));
    let (queries, wanted) = (input("q", 100), graph.input::<u32>("wanted", graph.dim("wanted")));
    let cache = graph.cache(input("k", 1), input("v", 1), &CacheOptions::new());
    graph.output("all", queries.attention(cache, &Attention::new()));
    graph.output("some", queries.rows(wanted).attention_at(wanted, cache, &Attention::new()));
    let mut plan = graph.plan().unwrap();
    for (name, array) in [("q", &q), ("k", &k), ("v", &v)] {
        set_rows(&mut plan, name, array, &Vec::from_iter(0..7));
    }
    for wanted in [&[2, 3, 4, 6, 0, 0][..], &[]] {
        plan.set("wanted", &Vec::from_iter(wanted.iter().map(|&row| row as u32))).unwrap();
        plan.pass().temporary(4).temporary(3).run().unwrap();
        expected.check(&plan, "all");
        expected.pick(0, wanted).check(&plan, "some");
    }
}

#[test]
fn encoder_attention_stays_within_each_sequence() {
    let x = Array::new(&[135, 2, 5], &noise(1, 1350));
    let sequences: [Range<usize>; 3] = [0..3, 3..70, 70..135];
    let expected = x.attend(&x, &x, 1.0, |token| {
        sequences.iter().find(|own| own.contains(&token)).unwrap().clone()
    });
    for context in every_tier() {
        let graph = Graph::new(&context);
        let heads = graph.input::<f32>("x", (graph.dim("tokens"), 2, 5));
        graph.output("y", heads.attend(heads, heads, &Attention::new().scale(1.0)));
        let mut plan = graph.plan().unwrap();
        set_rows(&mut plan, "x", &x, &Vec::from_iter(0..135));
        sequences.iter().fold(plan.pass(), |pass, own| pass.temporary(own.len())).run().unwrap();
        expected.check(&plan, "y");
    }
}

#[test]
fn queries_of_no_sequence_are_refused_the_keys_of_several() {
    let (q, x) = (halves(1, &[2, 2, 5]), halves(2, &[7, 2, 5]));
    let graph = Graph::new(&fastest());
    let [queries, keys] = ["q", "x"].map(|name| graph.input::<f32>(name, (graph.dim(name), 2, 5)));
    graph.output("positions", graph.positions(graph.dim("x")));
    graph.output("y", queries.attend(keys, keys, &Attention::new().scale(1.0)));
    let mut plan = graph.plan().unwrap();
    set_rows(&mut plan, "q", &q, &[0, 1]);
    set_rows(&mut plan, "x", &x, &Vec::from_iter(0..7));

    let error = plan.pass().temporary(4).temporary(3).run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    let message = error.to_string();
    assert!(message.starts_with("attend at ") && message.contains("every sequence"), "{message}");

    plan.pass().temporary(0).temporary(7).run().unwrap();
    q.attend(&x, &x, 1.0, |_| 0..7).check(&plan, "y");
}

#[test]
fn a_convolution_remembers_its_last_inputs() {
    for (context, taps) in every_tier().iter().flat_map(|context| [(context, 1), (context, 4)]) {
        let (x, weights) =
            (halves(1, &[30, 530]), context.tensor([530, taps], &noise(2, 530 * taps)).unwrap());
        let by_channel = Array::of(&weights);
        let expected = Array::from_fn(&x.shape, |index| {
            let input =
                |tap: usize| Some(x.at(&[(index[0] + tap + 1).checked_sub(taps)?, index[1]]));
            let terms =
                (0..taps).filter_map(|tap| Some(input(tap)? * by_channel.at(&[index[1], tap])));
            Number::sum(terms) + x.at(index)
        });
        let graph = Graph::new(context);
        let input = graph.input::<f32>("x", (graph.dim("tokens"), 530)) * 1.0;
        graph.output("y", input.causal_conv(&weights) + input);
        check_passes(
            &mut graph.plan().unwrap(),
            &[("x", &x)],
            &expected,
            &[[1, 20], [1, 0], [2, 1], [9, 3]],
        );
    }
}

#[test]
fn the_delta_rule_carries_a_matrix_for_each_value_head() {
    check_recurrence(true, 6, 19);
}

#[test]
fn a_selective_scan_carries_a_matrix_for_each_value_head() {
    check_recurrence(false, 6, 19);
    check_recurrence(false, 128, 40);
}

fn check_recurrence(is_delta: bool, n: usize, m: usize) {
    let tokens = 9;
    let [q, k] = [1, 2].map(|seed| halves(seed, &[tokens, 2, n]).map(|x| (x.value / 2.0).into()));
    let v = halves(3, &[tokens, 4, m]);
    let [decay, strength] =
        [4, 5].map(|seed| halves(seed, &[tokens, 4]).map(|x| x.value.abs().into()));

    let mut states = vec![vec![Number::from(0); n]; 4 * m];
    let expected = Array::from_fn(&v.shape, |index| {
        let key_head = if is_delta { index[1] % 2 } else { index[1] / 2 };
        let (row, shared) = (&mut states[index[1] * m + index[2]], [index[0], key_head]);
        row.iter_mut().for_each(|s| *s = *s * decay.at(&index[..2]));
        let recalled = if is_delta { Number::dot(row, k.row(&shared)) } else { 0.into() };
        let correction = (v.at(index) - recalled) * strength.at(&index[..2]);
        row.iter_mut().zip(k.row(&shared)).for_each(|(s, &key)| *s = *s + correction * key);
        Number::dot(row, q.row(&shared))
    });

    let inputs = [("q", &q), ("k", &k), ("v", &v), ("decay", &decay), ("strength", &strength)];
    for context in every_tier() {
        let graph = Graph::new(&context);
        let [q, k, v, decay, strength] = inputs.map(|(name, array)| {
            let rest = array.shape[1..].iter().map(|&size| size.into());
            graph.input::<f32>(
                name,
                Vec::<siskin_ggml::Size>::from_iter(
                    [graph.dim("tokens").into()].into_iter().chain(rest),
                ),
            )
        });
        let recur = if is_delta { Node::delta_rule } else { Node::selective_scan };
        graph.output("y", recur(q, k, v, decay, strength));
        check_passes(&mut graph.plan().unwrap(), &inputs, &expected, &[[1, 5], [3, 0], [5, 4]]);
    }
}
