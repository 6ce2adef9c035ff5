//! Elementary functions far from the values that `graphs` gives them.

use siskin_ggml::{Graph, Node};

use crate::gpu;

type Function = (&'static str, fn(Node<'_>) -> Node<'_>, fn(f64) -> f64);

#[test]
fn functions_hold_over_the_whole_range() {
    let functions: [Function; 7] = [
        ("exp", |x| x.exp(), f64::exp),
        ("log", |x| x.log(), f64::ln),
        ("sin", |x| x.sin(), f64::sin),
        ("cos", |x| x.cos(), f64::cos),
        ("tanh", |x| x.tanh(), f64::tanh),
        ("sigmoid", |x| x.sigmoid(), |x| 1.0 / (1.0 + (-x).exp())),
        ("silu", |x| x.silu(), |x| x.max(f64::MIN) / (1.0 + (-x).exp())),
    ];
    let Some(context) = gpu("") else { return };
    let sizes =
        (-600..=600).map(|power| 1.157f32.powi(power)).chain([0.0, f32::MAX, f32::INFINITY]);
    let values: Vec<_> = sizes.filter(|x| !x.is_subnormal()).flat_map(|x| [x, -x]).collect();
    let graph = Graph::new(&context);
    let x = graph.input::<f32>("x", values.len());
    functions.iter().for_each(|(name, build, _)| graph.output(name, build(x)));
    let mut plan = graph.plan().unwrap();
    plan.set("x", &values).unwrap();
    plan.run().unwrap();

    for (name, _, exact) in functions {
        for (&x, &actual) in values.iter().zip(plan.get::<f32>(name).unwrap()) {
            let expected = exact(x.into()) as f32;
            // A GPU may flush subnormals, and an angle's error is not relative to its sine.
            let least = if matches!(name, "sin" | "cos") { 1.0 } else { 1e-29 };
            let is_close = (actual - expected).abs() <= 1e-6 * expected.abs().max(least);
            let is_same = actual == expected || actual.is_nan() && expected.is_nan();
            assert!(
                is_same || is_close && expected.is_finite(),
                "{name}({x:e}) is {actual:e}, not {expected:e}"
            );
        }
    }
}
