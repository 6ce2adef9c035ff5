//! Each elementwise operation by name, and the values that need a rule.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, SQRT_2};

use siskin_ggml::{Graph, Node};

use crate::reference::{Array, Number, sigmoid};
use crate::{every_tier, noise};

type Unary = (&'static str, fn(Node<'_>) -> Node<'_>, fn(f64) -> f64);
type Binary = (for<'g> fn(Node<'g>, Node<'g>) -> Node<'g>, fn(Number, Number) -> Number);

pub const UNARY: &[Unary] = &[
    ("abs", |x| x.abs(), f64::abs),
    ("sgn", |x| x.sgn(), |x| f64::from(x > 0.0) - f64::from(x < 0.0)),
    ("neg", |x| -x, |x| -x),
    ("step", |x| x.step(), |x| f64::from(x > 0.0)),
    ("relu", |x| x.relu(), |x| x.max(0.0)),
    ("leaky_relu", |x| x.leaky_relu(0.25), |x| x.max(0.25 * x)),
    ("elu", |x| x.elu(), |x| if x > 0.0 { x } else { x.exp_m1() }),
    ("tanh", |x| x.tanh(), f64::tanh),
    ("sigmoid", |x| x.sigmoid(), sigmoid),
    ("hard_sigmoid", |x| x.hard_sigmoid(), |x| (x / 6.0 + 0.5).clamp(0.0, 1.0)),
    ("hard_swish", |x| x.hard_swish(), |x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0)),
    ("silu", |x| x.silu(), |x| x * sigmoid(x)),
    ("softplus", |x| x.softplus(), |x| x.exp().ln_1p()),
    ("gelu_tanh", |x| x.gelu_tanh(), gelu_tanh),
    ("gelu_erf", |x| x.gelu_erf(), |x| x / 2.0 * (1.0 + erf(x / SQRT_2))),
    ("gelu_quick", |x| x.gelu_quick(), |x| x * sigmoid(1.702 * x)),
    ("exp", |x| x.exp(), f64::exp),
    ("log", |x| x.log(), f64::ln),
    ("sqr", |x| x.sqr(), |x| x * x),
    ("sqrt", |x| x.sqrt(), f64::sqrt),
    ("sin", |x| x.sin(), f64::sin),
    ("cos", |x| x.cos(), f64::cos),
    ("floor", |x| x.floor(), f64::floor),
    ("ceil", |x| x.ceil(), f64::ceil),
    ("round", |x| x.round(), f64::round),
    ("clamp", |x| x.clamp(-0.5, 0.75), |x| x.clamp(-0.5, 0.75)),
    ("add a scalar", |x| 1.5 + x + 0.5, |x| x + 2.0),
    ("subtract a scalar", |x| x - 0.5, |x| x - 0.5),
    ("subtract from a scalar", |x| 0.5 - x, |x| 0.5 - x),
    ("multiply by a scalar", |x| 3.0 * x * 0.5, |x| x * 1.5),
    ("divide by a scalar", |x| x / 3.0, |x| x / 3.0),
    ("divide a scalar", |x| 3.0 / x, |x| 3.0 / x),
    ("minimum with a scalar", |x| x.minimum(0.5), |x| x.min(0.5)),
    ("maximum with a scalar", |x| x.maximum(0.5), |x| x.max(0.5)),
];

pub const BINARY: &[Binary] = &[
    (|a, b| a + b, |a, b| a + b),
    (|a, b| a - b, |a, b| a - b),
    (|a, b| a * b, |a, b| a * b),
    (|a, b| a / b, |a, b| a / b),
    (|a, b| a.minimum(b), Number::min),
    (|a, b| a.maximum(b), Number::max),
];

fn gelu_tanh(x: f64) -> f64 {
    x / 2.0 * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}

/// By the series whose terms are all positive.
fn erf(x: f64) -> f64 {
    let x = x.clamp(-6.0, 6.0);
    let terms = (1..120).scan(x, |term, n| {
        *term *= 2.0 * x * x / f64::from(2 * n + 1);
        Some(*term)
    });
    FRAC_2_SQRT_PI * (-x * x).exp() * (x + terms.sum::<f64>())
}

#[test]
fn each_function_is_the_one_that_it_is_named_for() {
    let values: Vec<_> = noise(1, 200).iter().map(|x| x * 5.0).collect();
    for context in every_tier() {
        let graph = Graph::new(&context);
        let x = graph.input::<f32>("x", values.len());
        UNARY.iter().for_each(|(name, build, _)| graph.output(name, build(x)));
        let mut plan = graph.plan().unwrap();
        plan.set("x", &values).unwrap();
        plan.run().unwrap();
        for (name, _, function) in UNARY {
            let expected = Array::new(&[values.len()], &values).map(|x| x.map(function));
            assert!(expected.compare(plan.get(name).unwrap(), name) > 80, "{name}");
        }
    }
}

#[test]
fn nan_survives_every_operation_on_either_side() {
    for context in every_tier() {
        let graph = Graph::new(&context);
        let (nan, one) = (graph.input::<f32>("nan", 1), graph.input::<f32>("one", 1));
        let mut results: Vec<_> = UNARY.iter().map(|(_, build, _)| build(nan)).collect();
        results.extend(BINARY.iter().flat_map(|(build, _)| [build(nan, one), build(one, nan)]));
        results.push(graph.concat(&[one, nan, one], 0).max(0).reshape(1));
        graph.output("all", graph.concat(&results, 0));
        let mut plan = graph.plan().unwrap();
        plan.set("nan", &[f32::NAN]).unwrap();
        plan.set("one", &[1.0f32]).unwrap();
        plan.run().unwrap();
        let all: &[f32] = plan.get("all").unwrap();
        assert!(all.iter().all(|x| x.is_nan()), "{}: {all:?}", context.kernels());
    }
}

#[test]
fn the_largest_are_nan_and_then_the_first_of_equals() {
    for context in every_tier() {
        let graph = Graph::new(&context);
        let x = graph.input::<f32>("x", (3, 4));
        let (values, indices) = x.top_k(3);
        graph.output("argmax", x.argmax(-1));
        graph.output("indices", indices);
        graph.output("values", values.slice(0, ..1));
        let mut plan = graph.plan().unwrap();
        let (nan, low) = (f32::NAN, f32::NEG_INFINITY);
        plan.set("x", &[1.0, 7.0, -2.0, 7.0, 9.0, nan, 3.0, nan, low, -0.0, 0.0, low]).unwrap();
        plan.run().unwrap();
        assert_eq!(plan.get::<u32>("argmax").unwrap(), [1, 1, 1]);
        assert_eq!(plan.get::<u32>("indices").unwrap(), [1, 3, 0, 1, 3, 0, 1, 2, 0]);
        assert_eq!(plan.get::<f32>("values").unwrap(), [7.0, 7.0, 1.0]);
    }
}
