//! The loops that apply a vector formula to slices of any length.
//!
//! The tail goes through the same formula in a padded vector, so that a value's result does not
//! depend on its index.

use crate::simd::{Simd, Vector};
use crate::{InOut, inline};

/// Independent chains of work, enough to hide the latency of an addition.
const CHAINS: usize = 4;

/// `out = formula(in, others)`, lane by lane.
#[inline(always)]
pub(crate) fn map<S: Simd, const N: usize>(
    simd: S,
    mut values: InOut<'_>,
    others: [&[f32]; N],
    formula: impl Fn(Vector<S>, [Vector<S>; N]) -> Vector<S>,
) {
    let (input, output, len) = values.raw();
    assert!(others.iter().all(|other| other.len() == len));
    let whole = len - len % S::LANES;
    let mut lanes = [Vector::splat(simd, 0.0); N];
    let mut at = 0;
    while at < whole {
        // SAFETY: a whole vector from `at` lies within the input, the output and the others.
        unsafe {
            for (lanes, other) in lanes.iter_mut().zip(others) {
                lanes.raw = simd.load(other.as_ptr().add(at));
            }
            let x = Vector { simd, raw: simd.load(input.add(at)) };
            simd.store(output.add(at), formula(x, lanes).raw);
        }
        at += S::LANES;
    }
    if whole < len {
        for (lanes, other) in lanes.iter_mut().zip(others) {
            *lanes = Vector::read(simd, &other[whole..], 0.0);
        }
        let x = Vector::read(simd, &values.input()[whole..], 0.0);
        formula(x, lanes).write(&mut values.output()[whole..]);
    }
}

/// Folds the values into one vector. `neutral` is a value that `step` ignores.
#[inline(always)]
pub(crate) fn fold<S: Simd>(
    values: &[f32],
    (start, neutral): (Vector<S>, f32),
    step: impl Fn(Vector<S>, Vector<S>) -> Vector<S>,
    join: impl Fn(Vector<S>, Vector<S>) -> Vector<S>,
) -> Vector<S> {
    let mut chains = [start; CHAINS];
    let rounds = values.chunks_exact(CHAINS * S::LANES);
    let rest = rounds.remainder();
    for round in rounds {
        for (index, chain) in chains.iter_mut().enumerate() {
            *chain = step(*chain, Vector::read(start.simd, &round[index * S::LANES..], neutral));
        }
    }
    for lanes in rest.chunks(S::LANES) {
        chains[0] = step(chains[0], Vector::read(start.simd, lanes, neutral));
    }
    join(join(chains[0], chains[1]), join(chains[2], chains[3]))
}

/// `Σ (value - centre)²`.
#[inline(always)]
pub(crate) fn sum_of_squares<S: Simd>(simd: S, values: &[f32], centre: f32) -> f32 {
    let start = (Vector::splat(simd, 0.0), centre);
    let step = inline!(|sum, x: Vector<S>| (x - centre).mul_add(x - centre, sum));
    fold(values, start, step, inline!(|a, b| a + b)).sum()
}

/// `Σ value`.
#[inline(always)]
pub(crate) fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let add = inline!(|a: Vector<S>, b| a + b);
    fold(values, (Vector::splat(simd, 0.0), 0.0), add, add).sum()
}

/// The largest value. A NaN may be missed.
#[inline(always)]
pub(crate) fn largest<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let start = (Vector::splat(simd, f32::NEG_INFINITY), f32::NEG_INFINITY);
    let larger = inline!(|a: Vector<S>, b| a.at_least(b));
    simd.largest_lane(fold(values, start, larger, larger).raw)
}
