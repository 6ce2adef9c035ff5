//! Runs each kind of kernel on seeded numbers, and compares it with plain f64 arithmetic.

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use siskin_ggml::{Attention, CacheOptions, Context, Graph, Plan, Rope, State, TensorType};

/// Tolerances, as shares of the largest expected value.
const FLOATS: f64 = 1e-4;
const HALVES: f64 = 5e-3;
const BYTES: f64 = 2e-2;

/// One token, a few, a short prompt and a long one each take their own path through a tier.
const BATCHES: [usize; 4] = [1, 3, 35, 101];

/// Fails at the first wrong result. `announce` is told of each check before it runs.
pub fn run(context: &Context, announce: &dyn Fn(&str)) -> Result<()> {
    let check = |name: String, test: &dyn Fn() -> Result<()>| {
        announce(&name);
        test().context(name)
    };
    let types = TensorType::all().filter(|kind| kind.can_quantize());
    for kind in types {
        check(format!("{kind} product"), &|| product(context, kind))?;
    }
    check("norms and activations".into(), &|| vectors(context))?;
    check("rotation and attention".into(), &|| attention(context))
}

/// Numbers between -1 and 1.
pub fn random(seed: u64, count: usize) -> Vec<f32> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|_| 2.0 * random.f32() - 1.0).collect()
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn softmax(scores: &[f64]) -> Vec<f64> {
    let total: f64 = scores.iter().map(|score| score.exp()).sum();
    scores.iter().map(|score| score.exp() / total).collect()
}

fn compare(plan: &Plan, output: &str, expected: &[f64], tolerance: f64) -> Result<()> {
    let found = widen(plan.get(output)?);
    ensure!(found.len() == expected.len(), "{output} has the wrong length");
    let limit = tolerance * expected.iter().fold(0.0, |most, value| value.abs().max(most));
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let close = (found - expected).abs() <= limit;
        ensure!(close, "{output}[{index}] is {found:.5}, and should be {expected:.5}");
    }
    Ok(())
}

fn product(context: &Context, kind: TensorType) -> Result<()> {
    let (rows, columns) = (70, 256);
    let bytes = kind.quantize(&random(1, rows * columns))?;
    let weights = context.tensor_from_bytes([rows, columns], kind, &bytes)?;
    let graph = Graph::new(context);
    graph.output("y", graph.input::<f32>("x", (graph.dim("tokens"), columns)).linear(&weights));
    let mut plan = graph.plan()?;

    let weights = widen(&kind.dequantize(&bytes)?);
    for tokens in BATCHES {
        let inputs = random(2, tokens * columns);
        plan.set("x", &inputs)?;
        plan.run()?;
        let inputs = widen(&inputs);
        let products = |input| weights.chunks(columns).map(move |row| dot(row, input));
        let expected: Vec<f64> = inputs.chunks(columns).flat_map(products).collect();
        let tolerance = if kind == TensorType::F32 { FLOATS } else { BYTES };
        compare(&plan, "y", &expected, tolerance).with_context(|| format!("batch of {tokens}"))?;
    }
    Ok(())
}

fn vectors(context: &Context) -> Result<()> {
    let values = random(3, 83);
    let graph = Graph::new(context);
    let x = graph.input::<f32>("x", (1, values.len()));
    graph.output("rms_norm", x.rms_norm(0.0));
    graph.output("softmax", x.softmax(-1));
    graph.output("silu", x.silu());
    graph.output("tanh", x.tanh());
    graph.output("relu", x.relu());
    graph.output("clamp", x.clamp(-0.5, 0.25));
    graph.output("arithmetic", x * x / (x + 2.0));
    let mut plan = graph.plan()?;
    plan.set("x", &values)?;
    plan.run()?;

    let values = widen(&values);
    let rms = (dot(&values, &values) / values.len() as f64).sqrt();
    let each = |output, function: &dyn Fn(f64) -> f64| {
        compare(&plan, output, &values.iter().map(|&x| function(x)).collect::<Vec<_>>(), FLOATS)
    };
    each("rms_norm", &|x| x / rms)?;
    each("silu", &|x| x / (1.0 + (-x).exp()))?;
    each("tanh", &f64::tanh)?;
    each("relu", &|x| x.max(0.0))?;
    each("clamp", &|x| x.clamp(-0.5, 0.25))?;
    each("arithmetic", &|x| x * x / (x + 2.0))?;
    compare(&plan, "softmax", &softmax(&values), FLOATS)
}

fn attention(context: &Context) -> Result<()> {
    const HEAD: usize = 64;
    const BASE: f32 = 10_000.0;
    let graph = Graph::new(context);
    let tokens = graph.dim("tokens");
    let [q, k, v] = ["q", "k", "v"].map(|name| graph.input::<f32>(name, (tokens, 1, HEAD)));
    let (at, rope) = (graph.positions(tokens), Rope::halves(HEAD).base(BASE));
    let cache = graph.cache(k.rope(at, &rope), v, &CacheOptions::new());
    graph.output("attended", q.rope(at, &rope).attention(cache, &Attention::new().scale(0.5)));
    let mut plan = graph.plan()?;

    let inputs = [4, 5, 6].map(|seed| random(seed, BATCHES.iter().sum::<usize>() * HEAD));
    let [mut q, mut k, v] = inputs.each_ref().map(|values| widen(values));
    for (position, head) in q.chunks_mut(HEAD).enumerate().chain(k.chunks_mut(HEAD).enumerate()) {
        let (firsts, seconds) = head.split_at_mut(HEAD / 2);
        for (pair, (x, y)) in firsts.iter_mut().zip(seconds).enumerate() {
            let frequency = f64::from(BASE).powf(-2.0 * pair as f64 / HEAD as f64);
            let (sin, cos) = (position as f64 * frequency).sin_cos();
            (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
        }
    }
    let mut expected = Vec::new();
    for (position, query) in q.chunks(HEAD).enumerate() {
        let scores = k.chunks(HEAD).take(position + 1).map(|key| 0.5 * dot(query, key));
        let weights = softmax(&scores.collect::<Vec<_>>());
        expected.extend((0..HEAD).map(|column| {
            weights
                .iter()
                .zip(v.chunks(HEAD))
                .map(|(weight, row)| weight * row[column])
                .sum::<f64>()
        }));
    }

    let mut state = State::new(&plan);
    for tokens in BATCHES.into_iter().rev() {
        let part = state.len() * HEAD..(state.len() + tokens) * HEAD;
        for (name, values) in ["q", "k", "v"].into_iter().zip(&inputs) {
            plan.set(name, &values[part.clone()])?;
        }
        plan.pass().sequence(&mut state, tokens).run()?;
        compare(&plan, "attended", &expected[part], HALVES)?;
    }
    Ok(())
}
