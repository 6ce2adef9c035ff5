//! Block writers: each is the inverse of a reader, so that packed weights give their file back.
//!
//! They write into bytes that are zero, and take any [`Block`] without a panic.

use super::Format;
use super::block::{Block, Run, gather_bits, u32_at};
use super::k_quants::F16_SIGN;

impl Format {
    /// Writes a block of a format that has no codebook, and that [packs without
    /// loss](Self::packs_losslessly).
    pub(crate) fn write_block(self, block: &Block, bytes: &mut [u8]) {
        let (first, runs) = (&block.runs[0], block.runs.iter().enumerate());
        let group_scales = block.group_scales.map(i8::cast_unsigned);
        let group_mins = block.group_mins.map(i8::cast_unsigned);
        match self {
            Self::Q4_0 | Self::IQ4_NL | Self::Q4_1 | Self::Q5_0 | Self::Q5_1 => {
                put_u16(bytes, 0, block.scale);
                if matches!(self, Self::Q4_1 | Self::Q5_1) {
                    put_u16(bytes, 2, block.min);
                }
                let codes = bytes.len() - 16;
                if matches!(self, Self::Q5_0 | Self::Q5_1) {
                    put_bits(&mut bytes[codes - 4..], first, 4);
                }
                put_nibbles(&mut bytes[codes..], first);
            }
            Self::Q8_0 => {
                put_u16(bytes, 0, block.scale);
                put_fields(&mut bytes[2..], 0, 8, first, 0);
            }
            Self::MXFP4 => {
                let is_subnormal = block.scale < 0x80;
                bytes[0] =
                    if is_subnormal { block.scale >> 6 } else { (block.scale >> 7) + 1 } as u8;
                put_nibbles(&mut bytes[1..], first);
            }
            Self::Q1_0 => {
                put_u16(bytes, 0, block.scale);
                for (run, bytes) in block.runs.iter().zip(bytes[2..].chunks_exact_mut(4)) {
                    put_bits(bytes, run, 1);
                }
            }
            Self::Q2_0 => {
                put_u16(bytes, 0, block.scale);
                for (four, byte) in block.runs.as_flattened().iter().zip(&mut bytes[2..]) {
                    let [a, b, c, d] = four.to_le_bytes();
                    *byte = a | b << 2 | c << 4 | d << 6;
                }
            }
            Self::TQ2_0 => {
                put_u16(bytes, 64, block.scale);
                put_pairs(bytes, block);
            }
            Self::Q2_K => {
                put_u16(bytes, 80, block.scale);
                put_u16(bytes, 82, block.min ^ F16_SIGN);
                for group in 0..16 {
                    bytes[group] = group_scales[group] | group_mins[group] << 4;
                }
                put_pairs(&mut bytes[16..], block);
            }
            Self::Q3_K => {
                put_u16(bytes, 108, block.scale);
                for (group, scale) in group_scales.map(|it| it.wrapping_add(32)).iter().enumerate()
                {
                    bytes[96 + group % 8] |= (scale & 15) << (group / 8 * 4);
                    bytes[104 + group % 4] |= scale >> 4 << (group / 4 * 2);
                }
                put_pairs(&mut bytes[32..], block);
                runs.for_each(|(index, run)| put_fields(bytes, index, 1, run, 2));
            }
            Self::Q4_K | Self::Q5_K => {
                put_u16(bytes, 0, block.scale);
                put_u16(bytes, 2, block.min ^ F16_SIGN);
                for group in 0..4 {
                    let (scale, min) = (group_scales[group + 4], group_mins[group + 4]);
                    bytes[4 + group] = group_scales[group] | scale >> 4 << 6;
                    bytes[8 + group] = group_mins[group] | min >> 4 << 6;
                    bytes[12 + group] = scale & 15 | min << 4;
                }
                let codes = bytes.len() - 128;
                for (index, run) in runs {
                    put_fields(&mut bytes[codes + index / 2 * 32..], index % 2 * 4, 4, run, 0);
                    if self == Self::Q5_K {
                        put_fields(&mut bytes[16..], index, 1, run, 4);
                    }
                }
            }
            Self::Q6_K => {
                put_u16(bytes, 208, block.scale);
                bytes[192..208].copy_from_slice(&group_scales);
                for (index, run) in runs {
                    let (half, quarter) = (index / 4, index % 4);
                    let low = &mut bytes[half * 64 + quarter % 2 * 32..];
                    put_fields(low, quarter / 2 * 4, 4, run, 0);
                    put_fields(&mut bytes[128 + half * 32..], quarter * 2, 2, run, 4);
                }
            }
            Self::IQ4_XS => {
                put_u16(bytes, 0, block.scale);
                for (index, run) in runs {
                    let scale = group_scales[index].wrapping_add(32);
                    bytes[4 + index / 2] |= (scale & 15) << (index % 2 * 4);
                    bytes[2 + index / 4] |= scale >> 4 << (index % 4 * 2);
                    put_nibbles(&mut bytes[8 + index * 16..], run);
                }
            }
            _ => unreachable!("{self:?} has no block writer"),
        }
    }
}

pub(super) fn put_u16(bytes: &mut [u8], at: usize, value: u16) {
    bytes[at..at + 2].copy_from_slice(&value.to_le_bytes());
}

/// Sets bits of the u32 at an offset.
#[inline]
pub(super) fn set_bits(bytes: &mut [u8], at: usize, bits: u32) {
    let word = u32_at(bytes, at) | bits;
    bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
}

/// The low four bits of a run's codes, as 16 bytes whose low nibbles come first.
fn put_nibbles(bytes: &mut [u8], run: &Run) {
    for (step, four) in run.iter().enumerate() {
        set_bits(bytes, step % 4 * 4, (four & 0x0F0F_0F0F) << (step / 4 * 4));
    }
}

/// Some bits of a run's codes, starting at bit `from`, as a field of each of 32 bytes.
fn put_fields(bytes: &mut [u8], shift: usize, bits: usize, run: &Run, from: usize) {
    let (bytes, mask) = (&mut bytes[..32], ((1 << bits) - 1) * 0x0101_0101);
    for (step, four) in run.iter().enumerate() {
        set_bits(bytes, step * 4, ((four >> from) & mask) << shift);
    }
}

/// The low two bits of a block's codes, four runs to each 32 bytes.
fn put_pairs(bytes: &mut [u8], block: &Block) {
    for (index, run) in block.runs.iter().enumerate() {
        put_fields(&mut bytes[index / 4 * 32..], index % 4 * 2, 2, run, 0);
    }
}

/// One bit of each of a run's codes, as four bytes.
fn put_bits(bytes: &mut [u8], run: &Run, from: usize) {
    for (step, four) in run.iter().enumerate() {
        bytes[step / 2] |= gather_bits(four >> from) << (step % 2 * 4);
    }
}
