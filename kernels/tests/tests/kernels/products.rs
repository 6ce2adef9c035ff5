//! Matrix products.

#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
mod sme;
mod spans;

use fastrand::Rng;
use siskin_kernel_tests::{Guarded, Matrix, random_blocks, random_values, tiers};
use siskin_kernels::{
    Encoding, Format, InputForm, Inputs, PANEL_ROWS, Panels, Products, Rows, SCRATCH_BYTES,
};

use crate::{assert_close, dot, widen};

/// Multiplies in calls of `call_tiles` tiles of tokens by `call_panels` panels.
fn multiply_in_calls(
    products: &dyn Products,
    weights: Panels<'_>,
    inputs: &[f32],
    calls: (usize, usize),
) -> Vec<f32> {
    let form = products.input_form(weights.format, weights.columns, inputs.len() / weights.columns);
    multiply_in_form(products, form, weights, inputs, calls)
}

fn multiply_in_form(
    products: &dyn Products,
    form: InputForm,
    weights: Panels<'_>,
    inputs: &[f32],
    (call_tiles, call_panels): (usize, usize),
) -> Vec<f32> {
    let (columns, tokens) = (weights.columns, inputs.len() / weights.columns);
    let rows = weights.bytes.len() / weights.panel_bytes() * PANEL_ROWS;
    let mut scratch = Guarded::filled(0xFF, SCRATCH_BYTES);
    let mut result = vec![f32::NAN; tokens * rows];
    let call_tokens = call_tiles * form.tile_tokens;
    for (inputs, result) in
        inputs.chunks(call_tokens * columns).zip(result.chunks_mut(call_tokens * rows))
    {
        let tokens = inputs.len() / columns;
        let mut prepared = Guarded::filled(0xFF, form.bytes(tokens, columns).unwrap());
        products.prepare(
            form,
            Rows::new(&Guarded::new(inputs), tokens, columns, columns),
            &mut prepared,
        );
        for (call, bytes) in weights.bytes.chunks(call_panels * weights.panel_bytes()).enumerate() {
            let width = bytes.len() / weights.panel_bytes() * PANEL_ROWS;
            let mut out = Guarded::filled(f32::NAN, tokens * width);
            let inputs = Inputs { form, tokens, bytes: &prepared };
            products.multiply(Panels { bytes, ..weights }, inputs, &mut out, &mut scratch);
            for (result, out) in result.chunks_mut(rows).zip(out.chunks(width)) {
                result[call * call_panels * PANEL_ROWS..][..width].copy_from_slice(out);
            }
        }
    }
    result
}

fn multiply(products: &dyn Products, weights: Panels<'_>, inputs: &[f32]) -> Vec<f32> {
    multiply_in_calls(products, weights, inputs, (128, 128))
}

/// Inputs that lose nothing when they are quantised, with a scale for every `scale_len`.
fn exact_inputs(random: &mut Rng, len: usize, scale_len: usize) -> Vec<f32> {
    let mut values: Vec<f32> = (0..len).map(|_| f32::from(random.i8(-127..))).collect();
    for block in values.chunks_mut(scale_len) {
        block[random.usize(..block.len())] = if random.bool() { 127.0 } else { -127.0 };
        let scale = (0.25 + random.f32()) / 127.0;
        block.iter_mut().for_each(|value| *value *= scale);
    }
    values
}

/// Checks every tier against the reference, to a share of the largest `Σ |weight * input|`.
fn check(format: Format, file: &[u8], columns: usize, inputs: &[f32], share: f64) {
    let rows = file.len() / format.row_bytes(columns).unwrap();
    let mut weights = vec![0.0; rows.next_multiple_of(PANEL_ROWS) * columns];
    format.dequantize(file, &mut weights[..rows * columns]);
    let product = |weights: &[f64], inputs: &[f64]| -> Vec<f64> {
        inputs
            .chunks(columns)
            .flat_map(|input| weights.chunks(columns).map(|row| dot(row, input)))
            .collect()
    };
    let sizes = |values: &[f32]| values.iter().map(|&x| f64::from(x.abs())).collect::<Vec<_>>();
    let expected = product(&widen(&weights), &widen(inputs));
    let largest =
        product(&sizes(&weights), &sizes(&inputs[..columns])).into_iter().fold(0.0, f64::max);

    let matrix = Matrix::pack(format, columns, file);
    for (name, tier) in tiers() {
        // Products with spans or halves round more, and have checks of their own. Each tier gets as
        // many tokens as it takes without.
        let is_exact = |&tokens: &usize| {
            let encoding = tier.products.input_form(format, columns, tokens).encoding;
            !encoding.has_spans() && encoding != Encoding::Halves
        };
        let tokens = (1..=inputs.len() / columns).rfind(is_exact).unwrap();
        let case = format!("{name}: {format:?}, {rows} × {columns} by {tokens} tokens");
        assert_close(
            &multiply(tier.products, matrix.panels(), &inputs[..tokens * columns]),
            &expected[..tokens * rows.next_multiple_of(PANEL_ROWS)],
            share * largest,
            &case,
        );
    }
}

fn check_shape(random: &mut Rng, format: Format, (rows, columns, tokens): (usize, usize, usize)) {
    let file = random_blocks(random, format, rows * columns);
    let scale_len =
        if format.layout().is_some_and(|layout| layout.is_grouped()) { 256 } else { 32 };
    check(format, &file, columns, &exact_inputs(random, tokens * columns, scale_len), 1e-6);
}

#[test]
fn every_format_and_tile_matches_the_reference() {
    let mut random = Rng::with_seed(2);
    for &format in Format::ALL {
        let columns = match format.block_len() {
            1 => 43,
            32 => 96,
            len => len,
        };
        for tokens in [1, 2, 3, 4, 5, 6, 15, 35] {
            check_shape(&mut random, format, (if tokens == 1 { 83 } else { 17 }, columns, tokens));
        }
    }
}

#[test]
fn rows_longer_than_a_strip_match_the_reference() {
    let mut random = Rng::with_seed(3);
    for &format in Format::ALL {
        let columns = 1025usize.next_multiple_of(format.block_len());
        check_shape(&mut random, format, (2, columns, 1));
        check_shape(&mut random, format, (33, columns, 33));
    }
}

#[test]
fn enough_panels_for_several_streams_match_the_reference() {
    let mut random = Rng::with_seed(8);
    for &format in Format::ALL.iter().filter(|format| !format.is_float()) {
        let odd_panels = (40_000 / format.panel_bytes(512).unwrap()) | 1;
        check_shape(&mut random, format, (odd_panels * PANEL_ROWS, 512, 1));
    }
}

#[test]
fn floats_of_awkward_shapes_match_the_reference() {
    let mut random = Rng::with_seed(4);
    for shape in [(1, 1, 1), (3, 2, 7), (80, 5, 2), (48, 16, 3), (33, 300, 70), (16, 3, 131)] {
        check_shape(&mut random, Format::F32, shape);
        check_shape(&mut random, Format::F16, shape);
    }
}

/// A block for each repeated byte whose scale is finite, with scales beside the extreme codes.
fn extreme_blocks(format: Format) -> Vec<u8> {
    let mut blocks = Vec::new();
    for byte in [0x00, 0x7F, 0x80, 0xFF] {
        for scales in [0..4, format.block_bytes() - 4..format.block_bytes()] {
            let (mut block, mut values) =
                (vec![byte; format.block_bytes()], vec![0.0; format.block_len()]);
            block[scales].fill(0x3C);
            format.dequantize(&block, &mut values);
            if values.iter().all(|value| value.abs() < 1e30) {
                blocks.extend(block);
            }
        }
    }
    blocks
}

#[test]
fn the_largest_codes_and_inputs_do_not_overflow() {
    for &format in Format::ALL.iter().filter(|format| !format.is_float()) {
        let file = extreme_blocks(format);
        for tokens in [1, 17] {
            let signs =
                (0..tokens).flat_map(|token| vec![[-1.0, 1.0][token % 2]; format.block_len()]);
            check(format, &file, format.block_len(), &signs.collect::<Vec<_>>(), 2e-6);
        }
    }
}

#[test]
fn ordinary_inputs_of_any_size_are_rounded_to_the_nearest() {
    let mut random = Rng::with_seed(5);
    for format in [Format::Q4_0, Format::Q8_0, Format::Q4_K] {
        let file = random_blocks(&mut random, format, 5 * 512);
        for limit in [1e-20, 1.0, 1e7] {
            check(format, &file, 512, &random_values(&mut random, 3 * 512, limit), 1.2e-3);
        }
        check(format, &file, 512, &[0.0; 512], 0.0);
    }
}

#[test]
fn subnormal_scales_are_kept() {
    let mut random = Rng::with_seed(6);
    let mut file = random_blocks(&mut random, Format::Q8_0, 3 * 64);
    file.chunks_mut(34).for_each(|block| block[..2].copy_from_slice(&[random.u8(1..), 0]));
    for tokens in [1, 33] {
        check(Format::Q8_0, &file, 64, &exact_inputs(&mut random, tokens * 64, 32), 1e-6);
    }
}

#[test]
fn a_nan_input_spoils_its_own_token_and_no_other() {
    let mut random = Rng::with_seed(7);
    for format in [Format::F16, Format::Q4_0, Format::Q8_0, Format::Q6_K] {
        let matrix = Matrix::pack(format, 256, &random_blocks(&mut random, format, 16 * 256));
        let mut inputs = random_values(&mut random, 3 * 256, 1.0);
        inputs[256 + 77] = f32::NAN;
        for (name, tier) in tiers() {
            for (at, sum) in
                multiply(tier.products, matrix.panels(), &inputs).into_iter().enumerate()
            {
                assert_eq!(sum.is_nan(), at / 16 == 1, "{name}: {format:?}");
            }
        }
    }
}

#[test]
fn cutting_the_work_changes_no_bit() {
    let mut random = Rng::with_seed(8);
    for format in [Format::F32, Format::Q4_1, Format::Q8_0, Format::Q4_K] {
        let matrix = Matrix::pack(format, 1280, &random_blocks(&mut random, format, 33 * 1280));
        let inputs = random_values(&mut random, 35 * 1280, 1.0);
        for (name, tier) in tiers() {
            let whole = multiply(tier.products, matrix.panels(), &inputs);
            assert_eq!(
                multiply_in_calls(tier.products, matrix.panels(), &inputs, (1, 2)),
                whole,
                "{name}: {format:?}"
            );
        }
    }
}

#[test]
fn floats_pack_as_they_do_from_a_file() {
    let mut random = Rng::with_seed(9);
    for (rows, columns, stride) in [(16, 32, 32), (16, 21, 25), (11, 9, 9), (1, 1, 1)] {
        let values = Guarded::new(&random_values(&mut random, (rows - 1) * stride + columns, 1.0));
        let file: Vec<f32> =
            values.chunks(stride).flat_map(|row| &row[..columns]).copied().collect();
        let expected = Matrix::pack(Format::F32, columns, bytemuck::cast_slice(&file));
        for (name, tier) in tiers() {
            let mut panel = Guarded::filled(f32::NAN, PANEL_ROWS * columns);
            tier.products.pack_floats(Rows::new(&values, rows, columns, stride), &mut panel);
            assert_eq!(bytemuck::cast_slice::<f32, u8>(&panel), expected.panels().bytes, "{name}");
        }
    }
}
