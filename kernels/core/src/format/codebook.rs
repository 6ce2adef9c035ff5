//! Readers for the i-quants, which pick 4 or 8 weights at a time from a codebook.
//!
//! No codebook uses more than eight magnitudes, so each widens without loss to a 4-bit code: the
//! magnitude's rank, and a sign bit above it. `codebooks/generate.py` tells where the data is from.

use super::block::{Block, Table, spread_bits, u16_at, u32_at};

const IQ1: &[u8; 2048 * 8] = include_bytes!("../../codebooks/iq1_s.bin");
const IQ2_XXS: &[u8; 256 * 8] = include_bytes!("../../codebooks/iq2_xxs.bin");
const IQ2_XS: &[u8; 512 * 8] = include_bytes!("../../codebooks/iq2_xs.bin");
const IQ2_S: &[u8; 1024 * 8] = include_bytes!("../../codebooks/iq2_s.bin");
const IQ3_XXS: &[u8; 256 * 4] = include_bytes!("../../codebooks/iq3_xxs.bin");
const IQ3_S: &[u8; 512 * 4] = include_bytes!("../../codebooks/iq3_s.bin");

/// -1, 0 and 1, each moved by an eighth. Here the sign bit is that of the eighth.
pub(super) const IQ1_TABLE: Table =
    Table { values: [-7, 1, 9, 0, 0, 0, 0, 0, -9, -1, 7, 0, 0, 0, 0, 0], unit: 0.125 };
pub(super) const IQ2_TABLE: Table = with_signs([8, 25, 43, 0, 0, 0, 0, 0], 0.125);
pub(super) const IQ3_XXS_TABLE: Table = with_signs([4, 12, 20, 28, 36, 44, 52, 62], 0.25);
pub(super) const IQ3_S_TABLE: Table = with_signs([1, 3, 5, 7, 9, 11, 13, 15], 1.0);

const fn with_signs([a, b, c, d, e, f, g, h]: [i8; 8], unit: f32) -> Table {
    Table { values: [a, b, c, d, e, f, g, h, -a, -b, -c, -d, -e, -f, -g, -h], unit }
}

/// Eight ranks, from a codebook of eights.
#[inline(always)]
fn entry(codebook: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(codebook.as_chunks().0[index])
}

/// Eight ranks, from a codebook of fours.
#[inline(always)]
fn two_entries(codebook: &[u8], indices: [usize; 2]) -> u64 {
    let [first, second] = indices.map(|index| u64::from(u32_at(codebook, index * 4)));
    first | second << 32
}

/// Eight signs from the lowest seven bits. The last makes their number even.
#[inline(always)]
fn even_signs(bits: u32) -> u8 {
    let seven = bits as u8 & 127;
    seven | (seven.count_ones() as u8) << 7
}

/// Fills the codes, from the ranks and signs of each eight.
#[inline(always)]
fn fill_codes(block: &mut Block, eight: impl Fn(usize) -> (u64, u8)) {
    for (index, codes) in block.runs.as_flattened_mut().as_chunks_mut().0.iter_mut().enumerate() {
        let (ranks, signs) = eight(index);
        let signs = [spread_bits(signs), spread_bits(signs >> 4)];
        *codes = [ranks as u32 | signs[0] << 3, (ranks >> 32) as u32 | signs[1] << 3];
    }
}

/// Fills the group scales, which are stored as `n` and mean `2n + 1`.
#[inline(always)]
fn fill_scales(block: &mut Block, groups: usize, stored: impl Fn(usize) -> u8) {
    for (group, scale) in block.group_scales[..groups].iter_mut().enumerate() {
        *scale = 2 * stored(group) as i8 + 1;
    }
}

#[inline(always)]
fn nibble(bytes: &[u8], index: usize) -> u8 {
    (bytes[index / 2] >> (index % 2 * 4)) & 15
}

#[inline(always)]
pub(super) fn iq1_s(bytes: &[u8], block: &mut Block) {
    let details = |group: usize| usize::from(u16_at(bytes, 34 + 2 * group));
    block.scale = u16_at(bytes, 0);
    fill_scales(block, 8, |group| (details(group) >> 12) as u8 & 7);
    fill_codes(block, |eight| {
        let details = details(eight / 4);
        let index = usize::from(bytes[2 + eight]) | ((details >> (eight % 4 * 3)) & 7) << 8;
        (entry(IQ1, index), if details >> 15 == 0 { 0 } else { u8::MAX })
    });
}

#[inline(always)]
pub(super) fn iq1_m(bytes: &[u8], block: &mut Block) {
    // Each word has four 3-bit scales, and a quarter of the block's scale above them.
    let words = [48, 50, 52, 54].map(|at| u16_at(bytes, at));
    block.scale = words.iter().rev().fold(0, |scale, word| scale << 4 | word >> 12);
    fill_scales(block, 16, |group| (words[group / 4] >> (group % 4 * 3)) as u8 & 7);
    fill_codes(block, |eight| {
        let details = usize::from(nibble(&bytes[32..], eight));
        let index = usize::from(bytes[eight]) | (details & 7) << 8;
        (entry(IQ1, index), if details >> 3 == 0 { 0 } else { u8::MAX })
    });
}

#[inline(always)]
pub(super) fn iq2_xxs(bytes: &[u8], block: &mut Block) {
    let details = |group: usize| u32_at(bytes, 6 + 8 * group);
    block.scale = u16_at(bytes, 0);
    fill_scales(block, 8, |group| (details(group) >> 28) as u8);
    fill_codes(block, |eight| {
        let index = usize::from(bytes[2 + eight / 4 * 8 + eight % 4]);
        (entry(IQ2_XXS, index), even_signs(details(eight / 4) >> (eight % 4 * 7)))
    });
}

#[inline(always)]
pub(super) fn iq2_xs(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 0);
    fill_scales(block, 16, |group| nibble(&bytes[66..], group));
    fill_codes(block, |eight| {
        let word = u16_at(bytes, 2 + 2 * eight);
        (entry(IQ2_XS, usize::from(word & 511)), even_signs(u32::from(word >> 9)))
    });
}

#[inline(always)]
pub(super) fn iq2_s(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 0);
    fill_scales(block, 16, |group| nibble(&bytes[74..], group));
    fill_codes(block, |eight| {
        let high = usize::from((bytes[66 + eight / 4] >> (eight % 4 * 2)) & 3);
        (entry(IQ2_S, usize::from(bytes[2 + eight]) | high << 8), bytes[34 + eight])
    });
}

#[inline(always)]
pub(super) fn iq3_xxs(bytes: &[u8], block: &mut Block) {
    let details = |group: usize| u32_at(bytes, 66 + 4 * group);
    block.scale = u16_at(bytes, 0);
    fill_scales(block, 8, |group| (details(group) >> 28) as u8);
    fill_codes(block, |eight| {
        let indices = [2 * eight, 2 * eight + 1].map(|four| usize::from(bytes[2 + four]));
        (two_entries(IQ3_XXS, indices), even_signs(details(eight / 4) >> (eight % 4 * 7)))
    });
}

#[inline(always)]
pub(super) fn iq3_s(bytes: &[u8], block: &mut Block) {
    block.scale = u16_at(bytes, 0);
    fill_scales(block, 8, |group| nibble(&bytes[106..], group));
    fill_codes(block, |eight| {
        let indices = [2 * eight, 2 * eight + 1].map(|four| {
            let high = usize::from((bytes[66 + four / 8] >> (four % 8)) & 1);
            usize::from(bytes[2 + four]) | high << 8
        });
        (two_entries(IQ3_S, indices), bytes[74 + eight])
    });
}
