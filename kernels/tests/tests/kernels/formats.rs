//! Block readers and packing.

use fastrand::Rng;
use siskin_kernel_tests::{Guarded, Matrix, random_blocks, tiers};
use siskin_kernels::{Format, Panels};

fn dequantize(format: Format, blocks: &[u8]) -> Vec<f32> {
    let mut values = vec![f32::NAN; blocks.len() / format.block_bytes() * format.block_len()];
    format.dequantize(blocks, &mut values);
    values
}

#[test]
fn blocks_read_as_the_gguf_package_reads_them() {
    let mut records = &include_bytes!("data/blocks.bin")[..];
    let mut unchecked = Format::ALL.to_vec();
    while let Some(&id) = records.split_off_first() {
        let format = Format::from_id(id.into()).unwrap();
        let block = records.split_off(..format.block_bytes()).unwrap();
        let expected =
            dequantize(Format::F32, records.split_off(..4 * format.block_len()).unwrap());
        assert_eq!(dequantize(format, block), expected, "{format:?}");
        unchecked.retain(|&other| other != format);
    }
    assert_eq!(unchecked, [Format::F32, Format::Q1_0, Format::Q2_0]);
}

#[test]
fn one_and_two_bit_blocks_start_from_the_lowest_bits() {
    let mut block = [0; 18];
    block[..4].copy_from_slice(&[0x00, 0x38, 0b1110_0100, 0b0000_0001]); // The scale is a half.
    let halves = |values: &[i8]| values.iter().map(|&x| f32::from(x) / 2.0).collect::<Vec<_>>();
    assert_eq!(
        dequantize(Format::Q1_0, &block)[..10],
        halves(&[-1, -1, 1, -1, -1, 1, 1, 1, 1, -1])
    );
    assert_eq!(dequantize(Format::Q2_0, &block)[..6], halves(&[-1, 0, 1, 2, 0, -1]));
}

#[test]
fn every_f16_widens_exactly() {
    let all: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    for (bits, got) in (0..=u16::MAX).zip(dequantize(Format::F16, &all)) {
        let expected = half::f16::from_bits(bits).to_f32();
        assert!(
            got.to_bits() == expected.to_bits() || got.is_nan() && expected.is_nan(),
            "{bits:#x}"
        );
    }
}

#[test]
fn the_smallest_and_largest_mxfp4_scales_survive() {
    for exponent in [0, 1, 2, 254] {
        let mut block = [0x11; 17];
        block[0] = exponent;
        assert_eq!(
            f64::from(dequantize(Format::MXFP4, &block)[0]),
            2f64.powi(i32::from(exponent) - 128)
        );
    }
}

#[test]
fn packing_loses_nothing() {
    let mut random = Rng::with_seed(1);
    for &format in Format::ALL {
        let (rows, columns) = (19, if format.is_float() { 67 } else { 3 * format.block_len() });
        let file = random_blocks(&mut random, format, rows * columns);
        let mut expected = dequantize(format, &file);
        expected.resize(32 * columns, 0.0);
        let matrix = Matrix::pack(format, columns, &file);
        for (row, expected) in expected.chunks(columns).enumerate() {
            let mut values = vec![f32::NAN; columns];
            matrix.panels().unpack_row(row, &mut values);
            assert_eq!(values, expected, "{format:?}, row {row}");
        }
    }
}

#[test]
fn a_compact_panel_is_about_as_small_as_the_file_and_expands_to_the_same_weights() {
    let mut random = Rng::with_seed(2);
    let formats = Vec::from_iter(Format::ALL.iter().filter_map(|&it| Some((it, it.compact()?))));
    assert_eq!(formats.len(), 7);
    for (format, compact) in formats {
        let (rows, columns) = (15, 512);
        let file = random_blocks(&mut random, format, rows * columns);
        let mut panel = Guarded::filled(0xA5, compact.panel_bytes(columns).unwrap());
        assert!(panel.len() * 100 <= 16 * format.row_bytes(columns).unwrap() * 108, "{format:?}");
        compact.pack_panel(columns, &file, &mut panel);
        let mut bytes = Guarded::filled(0xA5, compact.expanded_bytes(panel.len()));
        compact.expand(&panel, &mut bytes);
        for (name, tier) in tiers() {
            let mut own = Guarded::filled(0xA5, bytes.len());
            tier.expansion.expand(&compact, &panel, &mut own);
            assert!(own[..] == bytes[..], "{format:?} on {name}");
        }

        let mut expected = dequantize(format, &file);
        expected.resize(16 * columns, 0.0);
        for (row, expected) in expected.chunks(columns).enumerate() {
            let [mut direct, mut expanded] = [(); 2].map(|()| vec![f32::NAN; columns]);
            compact.unpack_row(&panel, row, &mut direct);
            Panels { format, columns, bytes: &bytes }.unpack_row(row, &mut expanded);
            assert_eq!([direct, expanded], [expected; 2], "{format:?}, row {row}");
        }
    }
}

#[test]
fn a_panel_gives_back_every_bit_of_its_rows() {
    let mut random = Rng::with_seed(3);
    for &format in Format::ALL.iter().filter(|format| format.packs_losslessly()) {
        let columns = 40 * format.block_len();
        let row_bytes = format.row_bytes(columns).unwrap();
        let mut noise = |len| Vec::from_iter((0..len).map(|_| random.u8(..)));
        let file = noise(15 * row_bytes);
        let len =
            format.compact().map_or(format.panel_bytes(columns), |it| it.panel_bytes(columns));
        let mut panel = vec![0; len.unwrap()];
        match format.compact() {
            Some(compact) => compact.pack_panel(columns, &file, &mut panel),
            None => format.pack_panel(columns, &file, &mut panel),
        }
        let mut restored = vec![0xA5; row_bytes];
        for (row, expected) in file.chunks(row_bytes).enumerate() {
            format.restore_row(&panel, row, &mut restored);
            assert!(restored == expected, "{format:?}, row {row}");
        }
        // A damaged panel may give anything, but must not panic.
        format.restore_row(&noise(panel.len()), 0, &mut restored);
    }
}
