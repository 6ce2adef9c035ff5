//! Readers for the formats that have one scale in a block.

use super::block::{
    Block, Run, Table, fields, nibbles, run_of, spread_bits, stack, u16_at, u32_at,
};

pub(super) const IQ4_TABLE: Table = Table {
    values: [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113],
    unit: 1.0,
};

/// The E2M1 floats, doubled to make them whole. The reader halves the scale.
pub(super) const MXFP4_TABLE: Table =
    Table { values: [0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12], unit: 1.0 };

/// A run from the 32 bits of four bytes.
#[inline(always)]
fn bits(bytes: &[u8]) -> Run {
    run_of(|step| spread_bits(bytes[step / 2] >> (step % 2 * 4)))
}

#[inline(always)]
pub(super) fn q4_0(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 0);
    block.runs[0] = nibbles(&bytes[2..]);
}

#[inline(always)]
pub(super) fn q4_1(bytes: &[u8], block: &mut Block) {
    (block.scale, block.min) = (u16_at(bytes, 0), u16_at(bytes, 2));
    block.runs[0] = nibbles(&bytes[4..]);
}

#[inline(always)]
pub(super) fn q5_0(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 0);
    block.runs[0] = stack(nibbles(&bytes[6..]), bits(&bytes[2..]), 4);
}

#[inline(always)]
pub(super) fn q5_1(bytes: &[u8], block: &mut Block) {
    (block.scale, block.min) = (u16_at(bytes, 0), u16_at(bytes, 2));
    block.runs[0] = stack(nibbles(&bytes[8..]), bits(&bytes[4..]), 4);
}

#[inline(always)]
pub(super) fn q8_0(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 0);
    block.runs[0] = run_of(|step| u32_at(bytes, 2 + 4 * step));
}

#[inline(always)]
pub(super) fn mxfp4(bytes: &[u8], block: &mut Block) {
    // 2^(exponent - 128) as a bf16, in which the two smallest are subnormal.
    let exponent = u16::from(bytes[0]);
    block.scale = if exponent < 2 { 0x20 << exponent } else { (exponent - 1) << 7 };
    block.runs[0] = nibbles(&bytes[1..]);
}

/// The codes are 0 and 2, so that an offset of 1 makes them -1 and 1.
#[inline(always)]
pub(super) fn q1_0(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 0);
    for (run, bytes) in block.runs.iter_mut().zip(bytes[2..].chunks_exact(4)) {
        *run = stack([0; 8], bits(bytes), 1);
    }
}

#[inline(always)]
pub(super) fn q2_0(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 0);
    for (four, &byte) in block.runs.as_flattened_mut().iter_mut().zip(&bytes[2..]) {
        *four = u32::from_le_bytes([byte, byte >> 2, byte >> 4, byte >> 6]) & 0x0303_0303;
    }
}

#[inline(always)]
pub(super) fn tq2_0(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 64);
    for (index, run) in block.runs.iter_mut().enumerate() {
        *run = fields(&bytes[index / 4 * 32..], index % 4 * 2, 2);
    }
}

/// Each byte is a fraction in base 3, whose digits come out by multiplying.
#[inline(always)]
pub(super) fn tq1_0(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 52);
    let mut codes = bytemuck::bytes_of_mut(&mut block.runs);
    for (fractions, digits) in [(&bytes[..32], 5), (&bytes[32..48], 5), (&bytes[48..52], 4)] {
        for digit in 0..digits {
            let (these, rest) = codes.split_at_mut(fractions.len());
            for (code, fraction) in these.iter_mut().zip(fractions) {
                *code = ((u16::from(fraction.wrapping_mul(3u8.pow(digit))) * 3) >> 8) as u8;
            }
            codes = rest;
        }
    }
}
