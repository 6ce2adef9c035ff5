//! Graphs against a plain f64 interpreter, on every tier that the CPU has, or on the device that
//! `SISKIN_TEST_DEVICE` names.

mod concurrency;
mod elementwise;
mod experts;
mod loading;
mod masks;
mod matrix_units;
mod mistakes;
mod planner;
mod products;
mod random;
mod reference;
mod selection;
mod sequences;
mod states;
mod tensors;
mod windows;

use siskin_ggml::{Context, Device, cpu};

fn context(tier: &str, threads: usize) -> Context {
    Context::builder().kernels(tier).threads(threads).build().unwrap()
}

/// A context for each tier, with more threads than a small loop can use, or else for the GPU.
fn every_tier() -> Vec<Context> {
    match fastest() {
        gpu if gpu.device() != Device::Cpu => vec![gpu],
        _ => cpu::tiers().into_iter().map(|tier| context(tier, 3)).collect(),
    }
}

fn fastest() -> Context {
    let device =
        std::env::var("SISKIN_TEST_DEVICE").map_or(Device::Cpu, |name| name.parse().unwrap());
    Context::builder().threads(3).device(device).build().unwrap()
}

/// Seeded values between -1 and 1.
fn noise(seed: u64, len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}
