//! Products on SME, at every streaming length that the CPU offers.

#![allow(unsafe_code)]

mod convention;

use std::thread;

use fastrand::Rng;
use siskin_kernel_tests::{Matrix, random_blocks, random_values, tiers};
use siskin_kernels::{Format, PANEL_ROWS, Tier};

use super::{multiply, multiply_in_calls, multiply_in_form};
use crate::{assert_close, dot, widen};

fn sme_tiers() -> Vec<(&'static str, Tier)> {
    tiers().into_iter().filter(|(name, _)| name.starts_with("sme")).collect()
}

/// Runs `test(bytes)` at each streaming length, on a thread of its own, since the length is a thread's.
fn at_each_length(test: impl Fn(usize) + Sync) {
    const PR_SME_SET_VL: libc::c_int = 63;
    for bytes in [16, 32, 64, 128, 256] {
        thread::scope(|scope| {
            scope.spawn(|| {
                // SAFETY: the request takes one number, and this thread has no SME state to lose.
                let granted = unsafe { libc::prctl(PR_SME_SET_VL, bytes, 0usize, 0usize, 0usize) };
                if usize::try_from(granted) == Ok(bytes) {
                    test(bytes);
                } else {
                    println!("skipped: this CPU cannot stream {bytes} bytes");
                }
            });
        });
    }
}

/// Outer products add the columns in order and round once each, so the answer is known to the bit.
struct Case {
    matrix: Matrix,
    inputs: Vec<f32>,
    expected: Vec<f32>,
    name: String,
}

impl Case {
    fn new(format: Format, file: &[u8], columns: usize, inputs: Vec<f32>) -> Self {
        let rows = file.len() / format.row_bytes(columns).unwrap();
        let mut weights = vec![0.0; rows.next_multiple_of(PANEL_ROWS) * columns];
        format.dequantize(file, &mut weights[..rows * columns]);
        let sum = |row: &[f32], input: &[f32]| {
            row.iter().zip(input).fold(0.0, |sum, (weight, &x)| weight.mul_add(x, sum))
        };
        let expected = inputs
            .chunks(columns)
            .flat_map(|input| weights.chunks(columns).map(move |row| sum(row, input)))
            .collect();
        let name = format!("{format:?}, {rows} × {columns} by {} tokens", inputs.len() / columns);
        Self { matrix: Matrix::pack(format, columns, file), inputs, expected, name }
    }

    fn random(format: Format, (rows, columns, tokens): (usize, usize, usize)) -> Self {
        let mut random = Rng::with_seed(10);
        let file = random_blocks(&mut random, format, rows * columns);
        Self::new(format, &file, columns, random_values(&mut random, tokens * columns, 1.0))
    }

    #[track_caller]
    fn assert_is(&self, got: &[f32], by: &str) {
        assert_eq!(got.len(), self.expected.len());
        for (at, (got, expected)) in got.iter().zip(&self.expected).enumerate() {
            let same = got == expected || got.is_nan() && expected.is_nan();
            assert!(same, "{by}: {}: [{at}] is {got}, not {expected}", self.name);
        }
    }
}

/// Checks some cases on each SME tier at each length. They are made only if there is such a tier.
fn check_at_each_length<const N: usize>(cases: impl FnOnce() -> [Case; N]) {
    let tiers = sme_tiers();
    if tiers.is_empty() {
        return;
    }
    let cases = cases();
    at_each_length(|bytes| {
        for (name, tier) in &tiers {
            for case in &cases {
                let got = multiply(tier.products, case.matrix.panels(), &case.inputs);
                case.assert_is(&got, &format!("{name} at {bytes} bytes"));
            }
        }
    });
}

#[test]
fn ragged_sizes_are_exact_at_every_length() {
    // Tokens end just before, on and just after each length's vectors, and columns leave each rest.
    let tokens = [32, 33, 35, 36, 37, 39, 40, 41, 47, 48, 49, 63, 64, 65, 97];
    let shape = |tokens: usize| ([1, 17, 33][tokens % 3], 1 + tokens % 11, tokens);
    check_at_each_length(|| tokens.map(|tokens| Case::random(Format::F32, shape(tokens))));
}

#[test]
fn sums_carry_from_strip_to_strip_at_every_length() {
    check_at_each_length(|| [Case::random(Format::BF16, (17, 2049, 33))]);
}

#[test]
fn what_is_not_finite_spoils_only_its_own_sums() {
    check_at_each_length(|| {
        let mut random = Rng::with_seed(11);
        let [mut weights, mut inputs] =
            [33, 41].map(|len| random_values(&mut random, len * 8, 1.0));
        (weights[5], weights[32 * 8]) = (f32::INFINITY, f32::NAN);
        (inputs[8 + 3], inputs[40 * 8]) = (f32::NAN, f32::NEG_INFINITY);
        [Case::new(Format::F32, bytemuck::cast_slice(&weights), 8, inputs)]
    });
}

#[test]
fn every_float_format_widens_exactly() {
    for (name, tier) in sme_tiers() {
        for format in [Format::F32, Format::F16, Format::BF16] {
            // Each column is picked out by some token, whose sums are then the weights themselves.
            let columns = 32;
            let file = random_blocks(&mut Rng::with_seed(12), format, PANEL_ROWS * columns);
            let picks = (0..32 * columns).map(|at| f32::from(at % 32 == at / columns));
            let case = Case::new(format, &file, columns, picks.collect());
            case.assert_is(&multiply(tier.products, case.matrix.panels(), &case.inputs), name);
        }
    }
}

#[test]
fn bytes_give_the_cores_bits_at_every_length() {
    let Some((_, i8mm)) = tiers().into_iter().find(|(name, _)| *name == "i8mm") else { return };
    // The second takes two entries to streaming mode.
    let shapes = [(33, 576, 67), (3, 64, 515)];
    check_at_each_length(|| {
        shapes.map(|shape| {
            let case = Case::random(Format::Q4_0, shape);
            Case { expected: multiply(i8mm.products, case.matrix.panels(), &case.inputs), ..case }
        })
    });
}

#[test]
fn halves_keep_any_range_and_give_the_same_bits_on_a_core() {
    let mut random = Rng::with_seed(13);
    for (name, tier) in sme_tiers() {
        // The second takes two strips.
        for (rows, columns, tokens) in [(33, 260, 67), (1, 4100, 33)] {
            let file = random_blocks(&mut random, Format::F16, rows * columns);
            let limits = [1.0, 1e-25, 1e25, 0.0].into_iter().cycle().take(tokens);
            let inputs = limits.flat_map(|limit| random_values(&mut random, columns, limit));
            let exact = Case::new(Format::F16, &file, columns, inputs.collect());
            let (products, panels) = (tier.products, exact.matrix.panels());
            let form = products.core_form(Format::F16, columns, tokens).unwrap();
            let on_core = multiply_in_form(products, form, panels, &exact.inputs, (3, 2));

            let width = on_core.len() / tokens;
            let expected = widen(&exact.expected);
            for (token, input) in widen(&exact.inputs).chunks(columns).enumerate() {
                let (got, expected) =
                    (&on_core[token * width..][..width], &expected[token * width..][..width]);
                assert_close(got, expected, 2e-3 * dot(input, input).sqrt(), name);
            }
            let Case { matrix, inputs, name: shape, .. } = exact;
            let case = Case { matrix, inputs, expected: on_core, name: shape };
            let (panels, inputs) = (case.matrix.panels(), &case.inputs);
            case.assert_is(&multiply_in_calls(products, panels, inputs, (1, 1)), name);
            at_each_length(|_| case.assert_is(&multiply(products, panels, inputs), name));
        }
    }
}

#[test]
fn cutting_the_work_changes_no_bit() {
    for (name, tier) in sme_tiers() {
        let case = Case::random(Format::BF16, (70, 64, 67));
        for calls in [(1, 1), (2, 3)] {
            let got = multiply_in_calls(tier.products, case.matrix.panels(), &case.inputs, calls);
            case.assert_is(&got, name);
        }
    }
}

#[test]
fn a_product_is_shared_just_when_it_leaves_the_core() {
    let all = tiers();
    for (name, tier) in sme_tiers() {
        let (_, i8mm) = all.iter().find(|(name, _)| *name == "i8mm").unwrap();
        for &format in Format::ALL {
            for tokens in 1..200 {
                let on_core = i8mm.products.input_form(format, 256, tokens);
                let on_unit = tier.products.input_form(format, 256, tokens) != on_core;
                let shared = tier.products.core_form(format, 256, tokens);
                let expected = tokens >= if format.is_float() { 32 } else { 64 };
                assert_eq!([on_unit, shared.is_some()], [expected; 2], "{name}: {format:?}");
                assert!(format == Format::F16 || shared.is_none_or(|form| form == on_core));
            }
        }
    }
}
