//! Times `siskin-ggml` beside `gemm` and candle, and prints a table of `docs/performance.md`.
//!
//! All use every core. The two sides take turns, and each keeps its best time. Siskin's time is
//! that of `Plan::run`, and the peers' includes nothing but their own operations either: on both
//! sides the inputs are already in place.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use candle_core::{Device, Tensor};
use siskin_ggml::{Context, Graph, Node, Plan};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Ours = for<'g> fn(Node<'g>, Node<'g>) -> Node<'g>;
type Theirs = fn(&Tensor, &Tensor) -> candle_core::Result<Tensor>;

const ROUNDS: usize = 7;
const TURN: Duration = Duration::from_millis(100);

fn main() -> Result<()> {
    let context = Context::new()?;
    println!("{} threads, {}\n", context.threads(), context.kernels());
    println!("| Operation | Peer | Siskin, µs | Peer, µs | Ratio |\n|---|---|---|---|---|");
    for size in [64, 512, 2048] {
        beside_gemm(&context, size)?;
    }
    let operations: [(&str, Ours, Theirs); 4] = [
        ("exp", |a, _| a.exp(), |a, _| a.exp()),
        ("gelu (tanh)", |a, _| a.gelu_tanh(), |a, _| a.gelu()),
        ("softmax", |a, _| a.softmax(-1), |a, _| candle_nn::ops::softmax_last_dim(a)),
        ("relu(a * b + a)", |a, b| (a * b + a).relu(), |a, b| ((a * b)? + a)?.relu()),
    ];
    for (name, ours, theirs) in operations {
        beside_candle(&context, name, ours, theirs)?;
    }
    Ok(())
}

fn beside_gemm(context: &Context, size: usize) -> Result<()> {
    let (mut plan, [a, b]) = plan(context, size, |a, b| a.matmul(b))?;
    let (mut out, row) = (vec![0.0; size * size], size as isize);
    let threads = gemm::Parallelism::Rayon(context.threads());
    let times = race(&mut plan, || {
        let (out, a, b) = (out.as_mut_ptr(), a.as_ptr(), b.as_ptr());
        // SAFETY: the three matrices are dense squares of this size, and the output is apart.
        unsafe {
            #[rustfmt::skip]
            gemm::gemm(
                size, size, size, out, 1, row, false, a, 1, row, b, 1, row,
                0.0, 1.0, false, false, false, threads,
            );
        }
    });
    report(&format!("matmul, {size}²"), "gemm", times, plan.get("y")?, &out)
}

fn beside_candle(context: &Context, name: &str, ours: Ours, theirs: Theirs) -> Result<()> {
    let size = 1024;
    let (mut plan, inputs) = plan(context, size, ours)?;
    let [a, b] = inputs.map(|values| Tensor::from_vec(values, (size, size), &Device::Cpu));
    let (a, b) = (a?, b?);
    let times = race(&mut plan, || drop(black_box(theirs(&a, &b))));
    let expected = theirs(&a, &b)?.flatten_all()?.to_vec1()?;
    report(&format!("{name}, {size}²"), "candle", times, plan.get("y")?, &expected)
}

/// A plan of two square inputs, and the values that they are set to.
fn plan(context: &Context, size: usize, operation: Ours) -> Result<(Plan, [Vec<f32>; 2])> {
    let graph = Graph::new(context);
    let [a, b] = ["a", "b"].map(|name| graph.input::<f32>(name, (size, size)));
    graph.output("y", operation(a, b));
    let mut plan = graph.plan()?;
    let wave = |step: f32| (0..size * size).map(|at| 3.0 * (at as f32 * step).sin()).collect();
    let inputs: [Vec<f32>; 2] = [wave(0.7), wave(1.3)];
    plan.set("a", &inputs[0])?;
    plan.set("b", &inputs[1])?;
    plan.run()?;
    Ok((plan, inputs))
}

fn race(plan: &mut Plan, mut peer: impl FnMut()) -> [Duration; 2] {
    let mut ours = || plan.run().expect("the plan has run before");
    let mut best = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        for (best, side) in best.iter_mut().zip([&mut ours as &mut dyn FnMut(), &mut peer]) {
            // The other side's threads may still be spinning.
            std::thread::sleep(Duration::from_millis(10));
            let (began, mut runs) = (Instant::now(), 0);
            while began.elapsed() < TURN {
                side();
                runs += 1;
            }
            *best = (began.elapsed() / runs).min(*best);
        }
    }
    best
}

fn report(
    name: &str,
    peer: &str,
    times: [Duration; 2],
    ours: &[f32],
    theirs: &[f32],
) -> Result<()> {
    let largest = theirs.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
    if !ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= 1e-3 * largest) {
        return Err(format!("{name}: the results differ from {peer}'s").into());
    }
    let [ours, theirs] = times.map(|time| time.as_secs_f64() * 1e6);
    println!("| {name} | {peer} | {ours:.1} | {theirs:.1} | {:.2} |", theirs / ours);
    Ok(())
}
