//! Attention that is not plainly causal, and positions on several axes.

use siskin_ggml::{Attention, CacheOptions, Graph, Plan, Rope, State};

use crate::reference::{Array, Number, softmax};
use crate::{every_tier, noise};

/// Queries of four heads, and keys of two, which are the values too.
fn heads(tokens: usize) -> [(Vec<f32>, Array); 2] {
    [4, 2].map(|heads| {
        let values = noise(heads as u64, tokens * heads * 16);
        let array = Array::new(&[tokens, heads, 16], &values);
        (values, array)
    })
}

fn plan(graph: &Graph, [q, k]: [&[f32]; 2]) -> Plan {
    let mut plan = graph.plan().unwrap();
    plan.set("q", q).unwrap();
    plan.set("k", k).unwrap();
    plan
}

#[test]
fn a_window_without_a_cache_stays_within_each_sequence() {
    let [(queries, q), (keys, k)] = heads(330);
    for context in every_tier() {
        for [before, after] in [[usize::MAX, 0], [3, 70], [0, 0]] {
            let graph = Graph::new(&context);
            let input = |name, heads| graph.input::<f32>(name, (graph.dim("tokens"), heads, 16));
            let (options, x) = (Attention::new().window(before, after), input("k", 2));
            graph.output("y", input("q", 4).attend(x, x, &options));
            let mut plan = plan(&graph, [&queries, &keys]);
            plan.pass().temporary(30).temporary(300).run().unwrap();
            let visible = |token: usize| {
                let own = if token < 30 { 0..30 } else { 30..330 };
                token.saturating_sub(before).max(own.start)..own.end.min(token + after + 1)
            };
            q.attend(&k, &k, 0.25, visible).check(&plan, "y");
        }
    }
}

#[test]
fn the_tokens_of_a_bidirectional_pass_see_each_other() {
    let [(queries, q), (keys, k)] = heads(90);
    for context in every_tier() {
        let graph = Graph::new(&context);
        let input = |name, heads| graph.input::<f32>(name, (graph.dim("tokens"), heads, 16));
        let (x, own) = (input("k", 2).round_to_f16(), input("q", 4));
        let cache = graph.cache(x, x, &CacheOptions::new().window(40));
        graph.output("ahead", own.attention(cache, &Attention::new().sees_ahead(true)));
        graph.output("causal", own.attention(cache, &Attention::new()));
        let mut plan = plan(&graph, [&queries[..20 * 64], &keys[..20 * 32]]);
        let mut state = State::new(&plan);
        plan.pass().sequence(&mut state, 20).run().unwrap();
        plan.set("q", &queries[20 * 64..]).unwrap();
        plan.set("k", &keys[20 * 32..]).unwrap();
        plan.pass().sequence(&mut state, 70).bidirectional(true).run().unwrap();

        let (k, last) = (
            k.map(|x| half::f16::from_f32(x.value as f32).to_f64().into()),
            Vec::from_iter(20..90),
        );
        q.attend(&k, &k, 0.25, |token| token.saturating_sub(39)..90)
            .pick(0, &last)
            .check(&plan, "ahead");
        q.attend(&k, &k, 0.25, |token| token.saturating_sub(39)..token + 1)
            .pick(0, &last)
            .check(&plan, "causal");
    }
}

#[test]
fn a_bias_is_added_to_the_scores_and_can_hide_keys() {
    let ([(queries, q), _], [_, (keys, k)]) = (heads(5), heads(9));
    let is_hidden = |query: usize, key: usize| (query + key).is_multiple_of(3);
    let mut biases = noise(7, 4 * 5 * 9);
    biases
        .iter_mut()
        .enumerate()
        .filter(|(at, _)| is_hidden(at / 9 % 5, at % 9))
        .for_each(|it| *it.1 = f32::NEG_INFINITY);
    let expected = Array::from_fn(&[5, 4, 16], |at| {
        let seen = Vec::from_iter((0..9).filter(|&key| !is_hidden(at[0], key)));
        let score = |&key: &usize| {
            Number::dot(q.row(&at[..2]), k.row(&[key, at[1] / 2])) * 0.25.into()
                + biases[(at[1] * 5 + at[0]) * 9 + key].into()
        };
        let weights = softmax(&Vec::from_iter(seen.iter().map(score)));
        Number::sum(
            seen.iter().zip(weights).map(|(&key, weight)| k.at(&[key, at[1] / 2, at[2]]) * weight),
        )
    });
    for context in every_tier() {
        let graph = Graph::new(&context);
        let (tokens, x) = (graph.dim("tokens"), graph.input::<f32>("k", (9, 2, 16)));
        let bias = graph.input::<f32>("bias", (4, tokens, 9));
        graph.output(
            "y",
            graph.input::<f32>("q", (tokens, 4, 16)).attend_biased(x, x, bias, &Attention::new()),
        );
        let mut plan = plan(&graph, [&queries, &keys]);
        plan.set("bias", &biases).unwrap();
        plan.run().unwrap();
        expected.check(&plan, "y");
    }
}

#[test]
fn each_pair_turns_by_the_position_on_its_axis() {
    let ([_, (keys, k)], axes) = (heads(3), [0, 1, 2, 2, 1, 0, 0, 1]);
    let positions = [0u32, 1, 2, 30, 4, 500, 7, 7, 0];
    let expected = Array::from_fn(&[3, 2, 16], |at| {
        let pair = at[2] % 8;
        let angle =
            f64::from(positions[3 * at[0] + axes[pair]]) * 100f64.powf(-(pair as f64) / 8.0);
        let partner = k.at(&[at[0], at[1], at[2] ^ 8]).value * if at[2] < 8 { -1.0 } else { 1.0 };
        Number::from(k.at(at).value * angle.cos() + partner * angle.sin()).blurred(1e-5)
    });
    for context in every_tier() {
        let graph = Graph::new(&context);
        let (tokens, rope) = (graph.dim("tokens"), Rope::halves(16).base(100.0).axes(&axes));
        graph.output(
            "y",
            graph
                .input::<f32>("q", (tokens, 2, 16))
                .rope(graph.input::<u32>("at", (tokens, 3)), &rope),
        );
        let mut plan = graph.plan().unwrap();
        plan.set("q", &keys).unwrap();
        plan.set("at", &positions).unwrap();
        plan.run().unwrap();
        expected.check(&plan, "y");
    }
}
