//! The i-quants, which pick 4 or 8 weights at a time from a codebook.
//!
//! No codebook uses more than eight magnitudes, so each widens without loss to a 4-bit code: the
//! magnitude's rank, and a sign bit above it. `codebooks/generate.py` tells where the data is from.

mod blocks;

pub(crate) use self::blocks::{Iq1M, Iq1S, Iq2S, Iq2Xs, Iq2Xxs, Iq3S, Iq3Xxs};
use super::block::{Block, Table, spread_bits};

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

    /// The inverse of `read`, into bytes that are zero.
    fn write(block: &Indexed, bytes: &mut [u8]);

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
            entries(include_bytes!(concat!("../../../codebooks/", $file)), $len);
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
