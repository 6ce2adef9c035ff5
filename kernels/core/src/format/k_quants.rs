//! Readers for the blocks of 256 whose groups have small scales of their own.

use super::block::{Block, fields, nibbles, stack, u16_at};

/// K-quants subtract their mins, where a [`Block`] adds them.
pub(super) const F16_SIGN: u16 = 0x8000;

#[inline(always)]
pub(super) fn q2_k(bytes: &[u8], block: &mut Block) {
    (block.scale, block.min) = (u16_at(bytes, 80), u16_at(bytes, 82) ^ F16_SIGN);
    block.group_scales = std::array::from_fn(|group| (bytes[group] & 15) as i8);
    block.group_mins = std::array::from_fn(|group| (bytes[group] >> 4) as i8);
    for (index, run) in block.runs.iter_mut().enumerate() {
        *run = fields(&bytes[16 + index / 4 * 32..], index % 4 * 2, 2);
    }
}

#[inline(always)]
pub(super) fn q3_k(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 108);
    block.group_scales = std::array::from_fn(|group| {
        let low = (bytes[96 + group % 8] >> (group / 8 * 4)) & 15;
        let high = (bytes[104 + group % 4] >> (group / 4 * 2)) & 3;
        (low | high << 4) as i8 - 32
    });
    for (index, run) in block.runs.iter_mut().enumerate() {
        let low = fields(&bytes[32 + index / 4 * 32..], index % 4 * 2, 2);
        *run = stack(low, fields(bytes, index, 1), 2);
    }
}

/// The first 16 bytes of Q4_K and Q5_K: two f16, then eight scales and eight mins of 6 bits.
#[inline(always)]
fn six_bit_scales(bytes: &[u8], block: &mut Block) {
    (block.scale, block.min) = (u16_at(bytes, 0), u16_at(bytes, 2) ^ F16_SIGN);
    for group in 0..4 {
        let (scale, min, both) = (bytes[4 + group], bytes[8 + group], bytes[12 + group]);
        block.group_scales[group] = (scale & 63) as i8;
        block.group_mins[group] = (min & 63) as i8;
        block.group_scales[group + 4] = (both & 15 | (scale >> 6) << 4) as i8;
        block.group_mins[group + 4] = (both >> 4 | (min >> 6) << 4) as i8;
    }
}

#[inline(always)]
pub(super) fn q4_k(bytes: &[u8], block: &mut Block) {
    six_bit_scales(bytes, block);
    for (index, run) in block.runs.iter_mut().enumerate() {
        *run = fields(&bytes[16 + index / 2 * 32..], index % 2 * 4, 4);
    }
}

#[inline(always)]
pub(super) fn q5_k(bytes: &[u8], block: &mut Block) {
    six_bit_scales(bytes, block);
    for (index, run) in block.runs.iter_mut().enumerate() {
        let low = fields(&bytes[48 + index / 2 * 32..], index % 2 * 4, 4);
        *run = stack(low, fields(&bytes[16..], index, 1), 4);
    }
}

#[inline(always)]
pub(super) fn q6_k(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 208);
    block.group_scales = std::array::from_fn(|group| bytes[192 + group] as i8);
    for (index, run) in block.runs.iter_mut().enumerate() {
        let (half, quarter) = (index / 4, index % 4);
        let low = fields(&bytes[half * 64 + quarter % 2 * 32..], quarter / 2 * 4, 4);
        *run = stack(low, fields(&bytes[128 + half * 32..], quarter * 2, 2), 4);
    }
}

#[inline(always)]
pub(super) fn iq4_xs(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 0);
    for (index, run) in block.runs.iter_mut().enumerate() {
        let low = (bytes[4 + index / 2] >> (index % 2 * 4)) & 15;
        let high = (u16_at(bytes, 2) >> (index * 2)) as u8 & 3;
        block.group_scales[index] = (low | high << 4) as i8 - 32;
        *run = nibbles(&bytes[8 + index * 16..]);
    }
}
