//! Comparisons, casts, sorting, running sums, writing rows, and the norms of groups.

use half::{bf16, f16};
use siskin_ggml::{Context, ErrorKind, Graph, IntoShape, Node, Plan};

use crate::reference::{Array, Number};
use crate::{bits, every_tier, fastest, noise};

const EDGES: [f32; 18] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.75,
    2.5,
    1e-40,
    65519.0,
    65520.0,
    -7e4,
    2049.0,
    2051.0,
    8.94e-8,
    4294967040.0,
    5e9,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

fn run(context: &Context, shape: impl IntoShape, values: &[f32], build: impl Fn(Node)) -> Plan {
    let graph = Graph::new(context);
    build(graph.input::<f32>("x", shape));
    let mut plan = graph.plan().unwrap();
    plan.set("x", values).unwrap();
    plan.run().unwrap();
    plan
}

#[test]
fn comparisons_and_select_follow_ieee() {
    type Case = (for<'g> fn(Node<'g>, Node<'g>) -> Node<'g>, fn(f32, f32) -> f32);
    let cases: [Case; 7] = [
        (|a, b| a.less(b), |a, b| (a < b).into()),
        (|a, b| a.less_equal(b), |a, b| (a <= b).into()),
        (|a, b| a.greater(b), |a, b| (a > b).into()),
        (|a, b| a.greater_equal(b), |a, b| (a >= b).into()),
        (|a, b| a.equal(b), |a, b| (a == b).into()),
        (|a, b| a.not_equal(b), |a, b| (a != b).into()),
        (|a, b| a.select(b, 3.0), |a, b| if a != 0.0 { b } else { 3.0 }),
    ];
    for (build, expected) in cases {
        let plan =
            run(&fastest(), 18, &EDGES, |x| x.graph().output("y", build(x.reshape((18, 1)), x)));
        let expected = Vec::from_iter(EDGES.iter().flat_map(|&a| EDGES.map(|b| expected(a, b))));
        assert_eq!(bits(plan.get("y").unwrap()), bits(&expected));
    }
}

#[test]
fn casts_round_as_rust_does() {
    let scaled =
        noise(0, 5000).into_iter().zip((-30..20).cycle()).map(|(x, power)| x * 2f32.powi(power));
    let values = Vec::from_iter(EDGES.into_iter().chain(scaled));
    let plan = run(&fastest(), values.len(), &values, |x| {
        x.graph().output("f16", x.round_to_f16());
        x.graph().output("bf16", x.round_to_bf16());
        x.graph().output("u32", x.to_u32());
    });
    let each = |round: fn(f32) -> f32| bits(&Vec::from_iter(values.iter().map(|&x| round(x))));
    assert_eq!(bits(plan.get("f16").unwrap()), each(|x| f16::from_f32(x).to_f32()));
    assert_eq!(bits(plan.get("bf16").unwrap()), each(|x| bf16::from_f32(x).to_f32()));
    assert_eq!(plan.get::<u32>("u32").unwrap(), Vec::from_iter(values.iter().map(|&x| x as u32)));
}

#[test]
fn sorting_is_stable_in_both_directions() {
    for (context, len) in every_tier().iter().flat_map(|it| [1, 7, 300].map(|len| (it, len))) {
        let values = Vec::from_iter(noise(1, 3 * len).iter().map(|x| (x * 20.0).round() + 0.0));
        for sign in [1.0, -1.0] {
            let plan = run(context, (3, len), &values, |x| {
                let (sorted, indices) =
                    if sign > 0.0 { x.sort_ascending() } else { x.sort_descending() };
                x.graph().output("sorted", sorted);
                x.graph().output("indices", indices);
            });
            let (sorted, indices) =
                (plan.get::<f32>("sorted").unwrap(), plan.get::<u32>("indices").unwrap());
            for ((row, sorted), indices) in
                values.chunks(len).zip(sorted.chunks(len)).zip(indices.chunks(len))
            {
                let mut expected = Vec::from_iter(0..len as u32);
                expected.sort_by_key(|&index| (row[index as usize] * sign) as i32);
                assert_eq!(indices, expected);
                assert!(
                    indices.iter().zip(sorted).all(|(&index, &value)| row[index as usize] == value)
                );
            }
        }
    }
}

#[test]
fn running_sums_minima_and_norms_match() {
    let (shape, values) = ([2, 5, 300], noise(2, 3000));
    let x = Array::new(&shape, &values);
    for context in every_tier() {
        let plan = run(&context, shape, &values, |x| {
            let graph = x.graph();
            graph.output("across", x.cumulative_sum(-1));
            graph.output("down", x.cumulative_sum(1));
            graph.output("min", x.min(1));
            graph.output("l2", x.l2_norm(1e-12));
            graph.output("groups", x.group_norm(3, 1e-5));
            graph.output("count", graph.arange(300).broadcast_to((2, 300)));
        });
        Array::from_fn(&shape, |at| Number::sum(x.row(&at[..2])[..=at[2]].iter().copied()))
            .check(&plan, "across");
        Array::from_fn(&shape, |at| Number::sum((0..=at[1]).map(|row| x.at(&[at[0], row, at[2]]))))
            .check(&plan, "down");
        x.reduce(1, |run| run.iter().copied().reduce(Number::min).unwrap()).check(&plan, "min");
        let lengths = x.reduce(2, |run| Number::dot(run, run).map(f64::sqrt)).reshape(&[2, 5, 1]);
        x.zip(&lengths, |x, length| x / length).check(&plan, "l2");
        let groups =
            x.reshape(&[2, 5, 3, 100]).transpose(1, 2).reshape(&[2, 3, 500]).norm(true, 1e-5);
        groups.reshape(&[2, 3, 5, 100]).transpose(1, 2).reshape(&shape).check(&plan, "groups");
        Array::from_fn(&[2, 300], |at| (at[1] as f64).into()).check(&plan, "count");
    }
}

#[test]
fn rows_are_replaced_and_the_last_of_equal_indices_wins() {
    let graph = Graph::new(&fastest());
    let (x, count) = (graph.input::<f32>("x", (graph.dim("rows"), 2)), graph.dim("count"));
    let rows = graph.input::<f32>("new", (count, 2));
    graph.output("y", x.set_rows(graph.input::<u32>("at", count), rows));
    let mut plan = graph.plan().unwrap();
    let mut run = |at: &[u32], new: &[f32]| {
        plan.set("x", &[0.0f32, 1.0, 2.0, 3.0, 4.0, 5.0])?;
        plan.set("at", at)?;
        plan.set("new", new)?;
        plan.run()?;
        plan.get::<f32>("y").map(<[_]>::to_vec)
    };
    assert_eq!(
        run(&[2, 0, 2], &[6.0, 7.0, 8.0, 9.0, 10.0, 11.0]).unwrap(),
        [8.0, 9.0, 2.0, 3.0, 10.0, 11.0]
    );
    assert_eq!(run(&[], &[]).unwrap(), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(run(&[3], &[6.0, 7.0]).unwrap_err().kind(), ErrorKind::InvalidInput);
}
