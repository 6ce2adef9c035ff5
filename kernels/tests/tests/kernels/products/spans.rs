//! The GEMM of a long prefill, which rounds both operands with a scale for each span.

use fastrand::Rng;
use siskin_kernel_tests::{Matrix, random_blocks, random_values, tiers};
use siskin_kernels::{Encoding, Format, PANEL_ROWS, Tier};

use super::{multiply, multiply_in_calls};
use crate::{dot, widen};

/// Enough for every tier that has spans, and not a whole number of any tier's tiles.
const TOKENS: usize = 131;
/// Rounding two normal variables to bytes, each span by its largest, costs about 1%. Random blocks
/// cost up to twice that, since one of them often outweighs the rest of its span.
const ERROR: f64 = 0.025;

/// The tiers that multiply this format with spans, and their encodings.
fn tiers_for(format: Format) -> Vec<(&'static str, Tier, Encoding)> {
    let with_spans = |(name, tier): (&'static str, Tier)| {
        let expected = match name {
            "portable" | "neon" => None,
            _ if name.starts_with("armv7") => None,
            "avx2" => format.layout().unwrap().is_signed().then_some(Encoding::Words),
            _ => Some(Encoding::Rotated),
        };
        let encoding = tier.products.input_form(format, 256, TOKENS).encoding;
        assert_eq!(encoding.has_spans().then_some(encoding), expected, "{name}: {format:?}");
        Some((name, tier, expected?))
    };
    tiers().into_iter().filter_map(with_spans).collect()
}

fn quantised() -> impl Iterator<Item = Format> {
    Format::ALL.iter().copied().filter(|format| !format.is_float())
}

/// Every tier that rotates must give the same bits, within `limit` of the reference. Words must be
/// five times as near.
fn check(format: Format, file: &[u8], columns: usize, inputs: &[f32], limit: f64) {
    let (matrix, mut rotated) = (Matrix::pack(format, columns, file), None);
    for (name, tier, encoding) in tiers_for(format) {
        let got = multiply(tier.products, matrix.panels(), inputs);
        match (encoding, &rotated) {
            (Encoding::Words, _) => {
                assert_near(name, &got, (format, file, columns), inputs, limit / 5.0)
            }
            (_, Some(first)) => assert!(got == *first, "{name}: {format:?} differs"),
            (_, None) => {
                assert_near(name, rotated.insert(got), (format, file, columns), inputs, limit)
            }
        }
    }
}

/// Measures each error by the size that such a sum has when its terms have random signs, and limits
/// the root mean square of each row and each token.
fn assert_near(
    name: &str,
    got: &[f32],
    (format, file, columns): (Format, &[u8], usize),
    inputs: &[f32],
    limit: f64,
) {
    let rows = file.len() / format.row_bytes(columns).unwrap();
    let mut weights = vec![0.0; rows * columns];
    format.dequantize(file, &mut weights);
    let with_lengths = |values: &[f32]| -> Vec<_> {
        values.chunks(columns).map(widen).map(|row| (dot(&row, &row).sqrt(), row)).collect()
    };
    let (weights, inputs) = (with_lengths(&weights), with_lengths(inputs));
    let (mut by_row, mut by_token) = (vec![0.0; rows], vec![0.0; inputs.len()]);
    for (token, got) in got.chunks(rows.next_multiple_of(PANEL_ROWS)).enumerate() {
        assert!(got[rows..].iter().all(|&padding| padding == 0.0));
        for (row, (length, weights)) in weights.iter().enumerate() {
            let size = length * inputs[token].0 / (columns as f64).sqrt();
            let error = f64::from(got[row]) - dot(weights, &inputs[token].1);
            let square = if error == 0.0 { 0.0 } else { (error / size).powi(2) };
            by_row[row] += square / inputs.len() as f64;
            by_token[token] += square / rows as f64;
        }
    }
    // A token has fewer sums to average over.
    for (kind, squares, limit) in [("row", by_row, limit), ("token", by_token, 2.0 * limit)] {
        for (index, error) in squares.into_iter().map(f64::sqrt).enumerate() {
            assert!(
                error <= limit,
                "{name}: {format:?}, {columns} columns: {kind} {index}: {error}"
            );
        }
    }
}

fn check_shape(random: &mut Rng, format: Format, (rows, columns): (usize, usize)) {
    let file = random_blocks(random, format, rows * columns);
    check(format, &file, columns, &random_values(random, TOKENS * columns, 1.0), ERROR);
}

#[test]
fn every_format_is_near_the_reference() {
    let mut random = Rng::with_seed(20);
    for format in quantised() {
        check_shape(&mut random, format, (17, format.block_len().max(64)));
    }
}

#[test]
fn spans_and_strips_of_any_length_are_near_the_reference() {
    let mut random = Rng::with_seed(21);
    // The second has a span that ends inside a block.
    for (format, shape) in
        [(Format::Q4_0, (35, 576)), (Format::Q4_K, (9, 768)), (Format::Q8_0, (9, 1088))]
    {
        check_shape(&mut random, format, shape);
    }
}

#[test]
fn an_outlier_does_not_drown_the_other_inputs() {
    let mut random = Rng::with_seed(22);
    let file = random_blocks(&mut random, Format::Q4_0, 16 * 512);
    let mut inputs = random_values(&mut random, TOKENS * 512, 1.0);
    inputs.chunks_mut(512).enumerate().for_each(|(token, row)| row[3 * token] = 150.0);
    // Unrotated, every other input of the span would round to 0 or ±1, for an error of 5%.
    check(Format::Q4_0, &file, 512, &inputs, 0.02);
}

#[test]
fn the_largest_codes_do_not_overflow() {
    // Equal weights are the worst case, since the transform adds them all into one.
    for format in quantised() {
        let columns = format.block_len().max(64);
        let blocks = super::extreme_blocks(format);
        // MXFP4's least scale is too small for its inverse to be a float.
        let rows = blocks
            .chunks(format.block_bytes())
            .filter(|block| format != Format::MXFP4 || block[0] > 0);
        let file: Vec<_> =
            rows.flat_map(|block| block.repeat(columns / format.block_len())).collect();
        let inputs = random_values(&mut Rng::with_seed(23), TOKENS * columns, 1.0);
        check(format, &file, columns, &inputs, 0.05);
    }
    // A whole span of the largest products, all of one sign.
    let matrix =
        Matrix::pack(Format::Q8_0, 512, &[&[0x00, 0x3C][..], &[0x80; 32]].concat().repeat(16));
    for (name, tier, _) in tiers_for(Format::Q8_0) {
        let sums = multiply(tier.products, matrix.panels(), &vec![1.0; TOKENS * 512]);
        assert!(sums.iter().step_by(16).all(|sum| (sum / -65536.0 - 1.0).abs() < 0.01), "{name}");
    }
}

#[test]
fn inputs_and_scales_of_any_size_are_kept() {
    let mut random = Rng::with_seed(24);
    let mut file = random_blocks(&mut random, Format::Q8_0, 16 * 64);
    for limit in [0.0, 1e-20, 1e7] {
        check(Format::Q8_0, &file, 64, &random_values(&mut random, TOKENS * 64, limit), ERROR);
    }
    // Subnormal scales, and a row of zeros.
    file.chunks_mut(34).for_each(|block| block[..2].copy_from_slice(&[random.u8(1..), 0]));
    file[..2 * 34].fill(0);
    check(Format::Q8_0, &file, 64, &random_values(&mut random, TOKENS * 64, 1.0), ERROR);
}

#[test]
fn a_nan_spoils_its_own_token_or_row_and_no_other() {
    let mut random = Rng::with_seed(25);
    let mut file = random_blocks(&mut random, Format::Q8_0, 16 * 128);
    file[(5 * 4 + 1) * 34..][..2].fill(0xFF);
    let matrix = Matrix::pack(Format::Q8_0, 128, &file);
    let mut inputs = random_values(&mut random, TOKENS * 128, 1.0);
    inputs[128 + 77] = f32::NAN;
    for (name, tier, _) in tiers_for(Format::Q8_0) {
        for (at, sum) in multiply(tier.products, matrix.panels(), &inputs).into_iter().enumerate() {
            assert_eq!(sum.is_nan(), at / 16 == 1 || at % 16 == 5, "{name}: [{at}]");
        }
    }
}

#[test]
fn cutting_the_work_changes_no_bit() {
    let mut random = Rng::with_seed(26);
    let matrix =
        Matrix::pack(Format::IQ4_NL, 576, &random_blocks(&mut random, Format::IQ4_NL, 49 * 576));
    let inputs = random_values(&mut random, TOKENS * 576, 1.0);
    for (name, tier, _) in tiers_for(Format::Q8_0) {
        let whole = multiply(tier.products, matrix.panels(), &inputs);
        assert!(
            multiply_in_calls(tier.products, matrix.panels(), &inputs, (2, 3)) == whole,
            "{name}"
        );
    }
}
