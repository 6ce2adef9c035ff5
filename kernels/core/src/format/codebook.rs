//! Readers for the i-quants, which pick 4 or 8 weights at a time from a codebook.
//!
//! No codebook uses more than eight magnitudes, so each widens without loss to a 4-bit code: the
//! magnitude's rank, and a sign bit above it. `codebooks/generate.py` tells where the data is from.

use std::array::from_fn;

use super::block::{Block, Table, spread_bits, u16_at, u32_at};

/// The number of weights in a block.
pub(crate) const BLOCK_LEN: usize = 256;
/// The sign bits of eight codes, two to a byte.
pub(crate) const SIGNS: u32 = 0x8888_8888;

/// -1, 0 and 1, each moved by an eighth. Here the sign bit is that of the eighth.
pub(super) const IQ1_TABLE: Table =
    Table { values: [-7, 1, 9, 0, 0, 0, 0, 0, -9, -1, 7, 0, 0, 0, 0, 0], unit: 0.125 };
pub(super) const IQ2_TABLE: Table = with_signs([8, 25, 43, 0, 0, 0, 0, 0], 0.125);
pub(super) const IQ3_XXS_TABLE: Table = with_signs([4, 12, 20, 28, 36, 44, 52, 62], 0.25);
pub(super) const IQ3_S_TABLE: Table = with_signs([1, 3, 5, 7, 9, 11, 13, 15], 1.0);

const fn with_signs([a, b, c, d, e, f, g, h]: [i8; 8], unit: f32) -> Table {
    Table { values: [a, b, c, d, e, f, g, h, -a, -b, -c, -d, -e, -f, -g, -h], unit }
}

/// A block whose codes have not been looked up yet.
pub(crate) struct Indexed {
    /// The bits of an f16.
    pub scale: u16,
    /// Each `n` is below 16, and means `2n + 1`.
    pub group_scales: [u8; 16],
    /// One for each entry's worth of weights.
    pub indices: [u16; BLOCK_LEN / 4],
    /// A bit for each weight.
    pub signs: [u8; BLOCK_LEN / 8],
}

/// One of the formats.
pub(crate) trait Codebook {
    /// Four codes in the low nibbles of each, and in an entry of eight the others in the high ones.
    /// Their number is a power of two, from 256 on.
    const ENTRIES: &'static [u32];
    /// The number of weights in an entry: 4 or 8.
    const ENTRY_LEN: usize;
    /// The number of group scales in a block.
    const GROUPS: usize;
    /// Whether each weight has a sign of its own. If not, the signs are in the entries.
    const HAS_SIGNS: bool = true;

    fn read(bytes: &[u8]) -> Indexed;

    /// Four codes, a byte each and without their own signs, given the entry at each place.
    #[inline(always)]
    fn step(step: usize, entry: impl Fn(usize) -> u32) -> u32 {
        match Self::ENTRY_LEN {
            4 => entry(step),
            _ => (entry(step / 2) >> (step % 2 * 4)) & 0x0F0F_0F0F,
        }
    }
}

/// The block reader of a format.
#[inline(always)]
pub(super) fn read<C: Codebook>(bytes: &[u8], block: &mut Block) {
    let Indexed { scale, group_scales, indices, signs } = C::read(bytes);
    (block.scale, block.group_scales) = (scale, group_scales.map(|n| 2 * n as i8 + 1));
    for (step, codes) in block.runs.as_flattened_mut().iter_mut().enumerate() {
        *codes = C::step(step, |at| C::ENTRIES[usize::from(indices[at])])
            | spread_bits(signs[step / 2] >> (step % 2 * 4)) << 3;
    }
}

/// Entries from a file with a byte for each rank. If there are twice as many entries as it has, the
/// second half has the sign bits set.
const fn entries<const N: usize>(ranks: &[u8], entry_len: usize) -> [u32; N] {
    let (mut entries, mut at) = ([0; N], 0);
    while at < N * entry_len {
        let sign = if at < ranks.len() { 0 } else { 8 };
        let shift = at % 4 * 8 + at % entry_len / 4 * 4;
        entries[at / entry_len] |= (ranks[at % ranks.len()] as u32 | sign) << shift;
        at += 1;
    }
    entries
}

macro_rules! entries {
    ($($name:ident: $count:literal of $len:literal in $file:literal;)*) => {$(
        static $name: [u32; $count] =
            entries(include_bytes!(concat!("../../codebooks/", $file)), $len);
    )*};
}

entries! {
    IQ1: 4096 of 8 in "iq1_s.bin";
    IQ2_XXS: 256 of 8 in "iq2_xxs.bin";
    IQ2_XS: 512 of 8 in "iq2_xs.bin";
    IQ2_S: 1024 of 8 in "iq2_s.bin";
    IQ3_XXS: 256 of 4 in "iq3_xxs.bin";
    IQ3_S: 512 of 4 in "iq3_s.bin";
}

/// Eight signs from the lowest seven bits. The last makes their number even.
#[inline(always)]
fn even_signs(bits: u32) -> u8 {
    let seven = bits as u8 & 127;
    seven | (seven.count_ones() as u8) << 7
}

#[inline(always)]
fn nibble(bytes: &[u8], index: usize) -> u8 {
    (bytes[index / 2] >> (index % 2 * 4)) & 15
}

/// An array whose first `len` items are given, and whose others are zero.
#[inline(always)]
fn first<X: Default, const N: usize>(len: usize, item: impl Fn(usize) -> X) -> [X; N] {
    from_fn(|at| if at < len { item(at) } else { X::default() })
}

pub(crate) struct Iq1S;

impl Codebook for Iq1S {
    const ENTRIES: &[u32] = &IQ1;
    const ENTRY_LEN: usize = 8;
    const GROUPS: usize = 8;
    const HAS_SIGNS: bool = false;

    fn read(bytes: &[u8]) -> Indexed {
        let details = |group: usize| u16_at(bytes, 34 + 2 * group);
        let index = |eight: usize| {
            let details = details(eight / 4);
            let high = (details >> (eight % 4 * 3)) & 7 | details >> 15 << 3;
            u16::from(bytes[2 + eight]) | high << 8
        };
        Indexed {
            scale: u16_at(bytes, 0),
            group_scales: first(8, |group| (details(group) >> 12) as u8 & 7),
            indices: first(32, index),
            signs: [0; _],
        }
    }
}

pub(crate) struct Iq1M;

impl Codebook for Iq1M {
    const ENTRIES: &[u32] = &IQ1;
    const ENTRY_LEN: usize = 8;
    const GROUPS: usize = 16;
    const HAS_SIGNS: bool = false;

    fn read(bytes: &[u8]) -> Indexed {
        // Each word has four 3-bit scales, and a quarter of the block's scale above them.
        let words = [48, 50, 52, 54].map(|at| u16_at(bytes, at));
        Indexed {
            scale: words.iter().rev().fold(0, |scale, word| scale << 4 | word >> 12),
            group_scales: from_fn(|group| (words[group / 4] >> (group % 4 * 3)) as u8 & 7),
            indices: first(32, |at| u16::from_le_bytes([bytes[at], nibble(&bytes[32..], at)])),
            signs: [0; _],
        }
    }
}

pub(crate) struct Iq2Xxs;

impl Codebook for Iq2Xxs {
    const ENTRIES: &[u32] = &IQ2_XXS;
    const ENTRY_LEN: usize = 8;
    const GROUPS: usize = 8;

    fn read(bytes: &[u8]) -> Indexed {
        let details = |group: usize| u32_at(bytes, 6 + 8 * group);
        Indexed {
            scale: u16_at(bytes, 0),
            group_scales: first(8, |group| (details(group) >> 28) as u8),
            indices: first(32, |eight| bytes[2 + eight / 4 * 8 + eight % 4].into()),
            signs: from_fn(|eight| even_signs(details(eight / 4) >> (eight % 4 * 7))),
        }
    }
}

pub(crate) struct Iq2Xs;

impl Codebook for Iq2Xs {
    const ENTRIES: &[u32] = &IQ2_XS;
    const ENTRY_LEN: usize = 8;
    const GROUPS: usize = 16;

    fn read(bytes: &[u8]) -> Indexed {
        let word = |eight: usize| u16_at(bytes, 2 + 2 * eight);
        Indexed {
            scale: u16_at(bytes, 0),
            group_scales: from_fn(|group| nibble(&bytes[66..], group)),
            indices: first(32, |eight| word(eight) & 511),
            signs: from_fn(|eight| even_signs(u32::from(word(eight) >> 9))),
        }
    }
}

pub(crate) struct Iq2S;

impl Codebook for Iq2S {
    const ENTRIES: &[u32] = &IQ2_S;
    const ENTRY_LEN: usize = 8;
    const GROUPS: usize = 16;

    fn read(bytes: &[u8]) -> Indexed {
        let high = |eight: usize| (bytes[66 + eight / 4] >> (eight % 4 * 2)) & 3;
        Indexed {
            scale: u16_at(bytes, 0),
            group_scales: from_fn(|group| nibble(&bytes[74..], group)),
            indices: first(32, |eight| u16::from_le_bytes([bytes[2 + eight], high(eight)])),
            signs: from_fn(|eight| bytes[34 + eight]),
        }
    }
}

pub(crate) struct Iq3Xxs;

impl Codebook for Iq3Xxs {
    const ENTRIES: &[u32] = &IQ3_XXS;
    const ENTRY_LEN: usize = 4;
    const GROUPS: usize = 8;

    fn read(bytes: &[u8]) -> Indexed {
        let details = |group: usize| u32_at(bytes, 66 + 4 * group);
        Indexed {
            scale: u16_at(bytes, 0),
            group_scales: first(8, |group| (details(group) >> 28) as u8),
            indices: from_fn(|four| bytes[2 + four].into()),
            signs: from_fn(|eight| even_signs(details(eight / 4) >> (eight % 4 * 7))),
        }
    }
}

pub(crate) struct Iq3S;

impl Codebook for Iq3S {
    const ENTRIES: &[u32] = &IQ3_S;
    const ENTRY_LEN: usize = 4;
    const GROUPS: usize = 8;

    fn read(bytes: &[u8]) -> Indexed {
        let high = |four: usize| (bytes[66 + four / 8] >> (four % 8)) & 1;
        Indexed {
            scale: u16_at(bytes, 0),
            group_scales: first(8, |group| nibble(&bytes[106..], group)),
            indices: from_fn(|four| u16::from_le_bytes([bytes[2 + four], high(four)])),
            signs: from_fn(|eight| bytes[74 + eight]),
        }
    }
}
