//! How each i-quant lays out a block in the file.

use std::array::from_fn;

use super::{Codebook, IQ1, IQ2_S, IQ2_XS, IQ2_XXS, IQ3_S, IQ3_XXS, Indexed};
use crate::format::block::{u16_at, u32_at};
use crate::format::writers::{put_u16, set_bits};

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

fn put_nibbles(bytes: &mut [u8], nibbles: &[u8]) {
    for (byte, [low, high]) in bytes.iter_mut().zip(nibbles.as_chunks().0) {
        *byte = low | high << 4;
    }
}

impl Indexed {
    /// Writes the low byte of each index.
    fn put_low_bytes(&self, bytes: &mut [u8]) {
        bytes.iter_mut().zip(self.indices).for_each(|(byte, index)| *byte = index as u8);
    }

    /// A group's scale, above seven of the signs of each of its four eights.
    fn scale_and_signs(&self, group: usize) -> u32 {
        let eights = self.signs[4 * group..][..4].iter().rev();
        eights
            .fold(self.group_scales[group].into(), |word, signs| word << 7 | u32::from(signs & 127))
    }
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

    fn write(block: &Indexed, bytes: &mut [u8]) {
        put_u16(bytes, 0, block.scale);
        block.put_low_bytes(&mut bytes[2..34]);
        for (group, indices) in block.indices[..32].chunks(4).enumerate() {
            let top = indices[0] >> 11 << 3 | u16::from(block.group_scales[group] & 7);
            let details =
                indices.iter().rev().fold(top, |word, index| word << 3 | (index >> 8) & 7);
            put_u16(bytes, 34 + 2 * group, details);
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

    fn write(block: &Indexed, bytes: &mut [u8]) {
        block.put_low_bytes(&mut bytes[..32]);
        put_nibbles(&mut bytes[32..48], &block.indices.map(|index| (index >> 8) as u8));
        for (word, scales) in block.group_scales.chunks(4).enumerate() {
            let top = (block.scale >> (4 * word)) & 15;
            let bits =
                scales.iter().rev().fold(top, |bits, scale| bits << 3 | u16::from(scale & 7));
            put_u16(bytes, 48 + 2 * word, bits);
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

    fn write(block: &Indexed, bytes: &mut [u8]) {
        put_u16(bytes, 0, block.scale);
        for eight in 0..32 {
            bytes[2 + eight / 4 * 8 + eight % 4] = block.indices[eight] as u8;
        }
        (0..8).for_each(|group| set_bits(bytes, 6 + 8 * group, block.scale_and_signs(group)));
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

    fn write(block: &Indexed, bytes: &mut [u8]) {
        put_u16(bytes, 0, block.scale);
        for (eight, signs) in block.signs.into_iter().enumerate() {
            put_u16(bytes, 2 + 2 * eight, block.indices[eight] | u16::from(signs) << 9);
        }
        put_nibbles(&mut bytes[66..], &block.group_scales);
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

    fn write(block: &Indexed, bytes: &mut [u8]) {
        put_u16(bytes, 0, block.scale);
        block.put_low_bytes(&mut bytes[2..34]);
        bytes[34..66].copy_from_slice(&block.signs);
        for eight in 0..32 {
            bytes[66 + eight / 4] |= ((block.indices[eight] >> 8) as u8) << (eight % 4 * 2);
        }
        put_nibbles(&mut bytes[74..], &block.group_scales);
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

    fn write(block: &Indexed, bytes: &mut [u8]) {
        put_u16(bytes, 0, block.scale);
        block.put_low_bytes(&mut bytes[2..66]);
        (0..8).for_each(|group| set_bits(bytes, 66 + 4 * group, block.scale_and_signs(group)));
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

    fn write(block: &Indexed, bytes: &mut [u8]) {
        put_u16(bytes, 0, block.scale);
        block.put_low_bytes(&mut bytes[2..66]);
        for (four, index) in block.indices.into_iter().enumerate() {
            bytes[66 + four / 8] |= ((index >> 8) as u8) << (four % 8);
        }
        bytes[74..106].copy_from_slice(&block.signs);
        put_nibbles(&mut bytes[106..], &block.group_scales);
    }
}
