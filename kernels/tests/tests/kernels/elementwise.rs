//! Unary and binary operations, held to the bounds that `docs/tensors.md` states.

use std::f64::consts::{FRAC_2_PI, PI};

use fastrand::Rng;
use siskin_kernel_tests::{Guarded, random_values, tiers};
use siskin_kernels::{Binary, InOut, Operand, Unary};

const SPECIALS: [f32; 13] = {
    let (infinity, max) = (f32::INFINITY, f32::MAX);
    [
        f32::NAN,
        infinity,
        -infinity,
        0.0,
        -0.0,
        max,
        -max,
        1e-40,
        -1e-40,
        0.5,
        -2.5,
        0.499_999_97,
        8_388_609.0,
    ]
};

/// ARMv7's NEON reads and writes subnormals as zero.
fn flushes(tier: &str) -> bool {
    tier.starts_with("armv7")
}

fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}

fn minimum(a: f64, b: f64) -> f64 {
    -maximum(-a, -b)
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// The normal distribution's Φ, by its power series.
fn phi(x: f64) -> f64 {
    if x.abs() > 7.0 {
        return if x > 0.0 { 1.0 } else { 0.0 };
    }
    let terms = (0..150)
        .scan(x, |term, n| Some(std::mem::replace(term, *term * x * x / f64::from(2 * n + 3))));
    0.5 + terms.sum::<f64>() * (-x * x / 2.0).exp() / (2.0 * PI).sqrt()
}

fn reference(op: Unary, x: f64) -> f64 {
    let gated = |gate: f64| if gate == 0.0 { -0.0 } else { x * gate };
    let hard_sigmoid = ((x + 3.0) / 6.0).clamp(0.0, 1.0);
    match op {
        _ if x.is_nan() => x,
        Unary::Abs => x.abs(),
        Unary::Sgn => {
            if x == 0.0 {
                x
            } else {
                x.signum()
            }
        }
        Unary::Neg => -x,
        Unary::Step => f64::from(x > 0.0),
        Unary::Relu => maximum(x, 0.0),
        Unary::LeakyRelu { slope } => {
            if x < 0.0 {
                x * f64::from(slope)
            } else {
                x
            }
        }
        Unary::Elu => {
            if x < 0.0 {
                x.exp_m1()
            } else {
                x
            }
        }
        Unary::Tanh => x.tanh(),
        Unary::Sigmoid => sigmoid(x),
        Unary::HardSigmoid => hard_sigmoid,
        Unary::HardSwish => gated(hard_sigmoid),
        Unary::Silu => gated(sigmoid(x)),
        Unary::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
        Unary::GeluTanh => gated(sigmoid(2.0 * FRAC_2_PI.sqrt() * (x + 0.044_715 * x.powi(3)))),
        Unary::GeluErf => gated(phi(x)),
        Unary::GeluQuick => gated(sigmoid(1.702 * x)),
        Unary::Exp => x.exp(),
        Unary::Log => x.ln(),
        Unary::Sqr => x * x,
        Unary::Sqrt => x.sqrt(),
        Unary::Sin => x.sin(),
        Unary::Cos => x.cos(),
        Unary::Floor => x.floor(),
        Unary::Ceil => x.ceil(),
        Unary::Round => x.round(),
        Unary::Clamp { min, max } => minimum(maximum(x, min.into()), max.into()),
    }
}

/// A result is right if it is within either bound: (relative, absolute).
type Bounds = (f64, f64);
const EXACT: Bounds = (0.0, 0.0);

const UNARY: [(Unary, Bounds); 26] = [
    (Unary::Abs, EXACT),
    (Unary::Sgn, EXACT),
    (Unary::Neg, EXACT),
    (Unary::Step, EXACT),
    (Unary::Relu, EXACT),
    (Unary::LeakyRelu { slope: 0.1 }, EXACT),
    (Unary::Elu, (4e-7, 1e-44)),
    (Unary::Tanh, (4e-7, 1e-44)),
    (Unary::Sigmoid, (4e-7, 1e-35)),
    (Unary::HardSigmoid, (4e-7, 0.0)),
    (Unary::HardSwish, (4e-7, 1e-44)),
    (Unary::Silu, (4e-7, 1e-35)),
    (Unary::Softplus, (4e-7, 1e-35)),
    (Unary::GeluTanh, (1e-6, 1e-8)),
    (Unary::GeluErf, (1e-6, 1e-8)),
    (Unary::GeluQuick, (1e-6, 1e-8)),
    (Unary::Exp, (2e-7, 1e-44)),
    (Unary::Log, (4e-7, 0.0)),
    (Unary::Sqr, EXACT),
    (Unary::Sqrt, EXACT),
    (Unary::Sin, (0.0, 3e-7)),
    (Unary::Cos, (0.0, 3e-7)),
    (Unary::Floor, EXACT),
    (Unary::Ceil, EXACT),
    (Unary::Round, EXACT),
    (Unary::Clamp { min: -0.0, max: 1.5 }, EXACT),
];

fn agrees(tier: &str, got: f32, expected: f64, (relative, absolute): Bounds) -> bool {
    let rounded = expected as f32;
    let error = (f64::from(got) - expected).abs();
    let flushed = flushes(tier) && rounded.is_subnormal() && got.abs() <= f32::MIN_POSITIVE;
    match rounded {
        _ if got.to_bits() == rounded.to_bits() || flushed => true,
        _ if rounded.is_nan() => got.is_nan(),
        _ if rounded.is_infinite() || expected == 0.0 && got == 0.0 => false,
        _ => error <= (relative * expected.abs()).max(absolute),
    }
}

/// What a tier may take an input for.
fn readings(tier: &str, x: f32) -> [f64; 2] {
    [x, if flushes(tier) && x.is_subnormal() { 0f32.copysign(x) } else { x }].map(f64::from)
}

/// The special values, then ordinary ones of each size, then any bits at all.
fn samples(seed: u64, each: usize) -> Vec<f32> {
    let mut random = Rng::with_seed(seed);
    let mut values = SPECIALS.to_vec();
    for limit in [1e-3, 1.0, 6.0, 110.0, 12_000.0] {
        values.extend(random_values(&mut random, each, limit));
    }
    values.extend((0..each).map(|_| f32::from_bits(random.u32(..))));
    values
}

fn check_unary(samples: &[f32]) {
    let (inputs, tiers) = (Guarded::new(samples), tiers());
    for (op, bounds) in UNARY {
        let expected: Vec<f64> = samples.iter().map(|&x| reference(op, x.into())).collect();
        for (name, tier) in &tiers {
            let mut out = Guarded::filled(7.0, inputs.len());
            tier.vectors.unary(op, InOut::new(&inputs, &mut out));
            for ((&x, &got), &expected) in samples.iter().zip(&*out).zip(&expected) {
                let right = agrees(name, got, expected, bounds)
                    || agrees(name, got, reference(op, readings(name, x)[1]), bounds);
                assert!(right, "{name}: {op:?} of {x:e} is {got:e}, not {expected:e}");
            }
        }
    }
}

#[test]
fn unary_operations_keep_their_bounds() {
    check_unary(&samples(1, 150));
}

#[test]
#[ignore = "slow: run it after changing a formula"]
fn unary_operations_keep_their_bounds_on_millions_of_values() {
    check_unary(&samples(2, 500_000));
}

#[test]
fn a_result_does_not_depend_on_its_place() {
    let inputs = samples(3, 4);
    let bits = |values: &[f32]| {
        values.iter().map(|x| if x.is_nan() { 1 } else { x.to_bits() }).collect::<Vec<_>>()
    };
    for (name, tier) in tiers() {
        for (op, _) in UNARY {
            let mut whole = vec![7.0; inputs.len()];
            tier.vectors.unary(op, InOut::new(&inputs, &mut whole));
            for len in [1, 7] {
                let mut pieces = inputs.clone();
                pieces
                    .chunks_mut(len)
                    .for_each(|piece| tier.vectors.unary(op, InOut::in_place(piece)));
                assert_eq!(bits(&pieces), bits(&whole), "{name}: {op:?}");
            }
            tier.vectors.unary(op, InOut::in_place(&mut []));
        }
    }
}

#[test]
fn binary_operations_are_correctly_rounded() {
    type Reference = fn(f64, f64) -> f64;
    let operations: [(Binary, Reference); 8] = [
        (Binary::Add, |a, b| a + b),
        (Binary::Sub, |a, b| a - b),
        (Binary::Mul, |a, b| a * b),
        (Binary::Div, |a, b| a / b),
        (Binary::Min, minimum),
        (Binary::Max, maximum),
        (Binary::SubFrom, |a, b| b - a),
        (Binary::DivInto, |a, b| b / a),
    ];
    let left = Guarded::new(&samples(4, 4));
    for (name, tier) in tiers() {
        for (op, reference) in operations {
            let check = |got: &[f32], right: &dyn Fn(usize) -> f32| {
                for (at, (&a, &got)) in left.iter().zip(got).enumerate() {
                    let (b, mut readings) =
                        (right(at), readings(name, a).into_iter().zip(readings(name, right(at))));
                    let right = readings.any(|(a, b)| agrees(name, got, reference(a, b), EXACT));
                    assert!(right, "{name}: {op:?} of {a:e} and {b:e} is {got:e}");
                }
            };
            let (mut right, mut out) = (Guarded::new(&left), Guarded::new(&left));
            for _ in 0..left.len() {
                right.rotate_left(1);
                tier.vectors.binary(op, InOut::new(&left, &mut out), Operand::Each(&right));
                check(&out, &|at| right[at]);
                out.copy_from_slice(&left);
                tier.vectors.binary(op, InOut::in_place(&mut out), Operand::Scalar(right[0]));
                check(&out, &|_| right[0]);
            }
        }
    }
}
