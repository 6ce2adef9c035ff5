//! One block of any quantised format, unpacked into scales and one byte for each code.

use half::bf16;

use super::half_to_f32;
use crate::packed::{Codes, Packing, Scales};

/// The number of weights in a [`Run`].
pub const RUN_LEN: usize = 32;

/// The codes of 32 consecutive weights, a byte each. Readers move them four at a time.
pub type Run = [u32; RUN_LEN / 4];

/// What a block reader gives. It fills only the parts that its layout has.
///
/// `weight = scale * group_scale * value(code) + min * group_min`
#[derive(Clone, Default)]
pub struct Block {
    /// The bits of a 16-bit float.
    pub scale: u16,
    /// The bits of an f16.
    pub min: u16,
    /// One for each group of 16 or 32 weights.
    pub group_scales: [i8; 16],
    /// One for each group.
    pub group_mins: [i8; 16],
    /// The codes, in the order of the weights.
    pub runs: [Run; 8],
}

/// What 4-bit codes stand for: `unit * values[code]`.
pub struct Table {
    /// The values, as whole numbers.
    pub values: [i8; 16],
    /// A power of two, which is 1 unless the layout has groups.
    pub unit: f32,
}

impl Table {
    /// The largest magnitude among the values.
    #[inline]
    pub(crate) fn magnitude(&self) -> usize {
        self.values.iter().map(|value| value.unsigned_abs()).max().unwrap_or(0).into()
    }
}

impl Block {
    /// Writes the block's weights.
    pub(crate) fn dequantize<P: Packing>(&self, table: &Table, weights: &mut [f32]) {
        let layout = P::LAYOUT;
        let scale = match layout.scales {
            Scales::Bf16 => bf16::from_bits(self.scale).to_f32(),
            _ => half_to_f32(self.scale),
        };
        let scale = if layout.codes == Codes::Table { scale * table.unit } else { scale };
        let min = half_to_f32(self.min);

        let codes = bytemuck::bytes_of(&self.runs).chunks_exact(layout.group_len());
        let groups = weights.chunks_exact_mut(layout.group_len()).zip(codes);
        for (group, (weights, codes)) in groups.enumerate() {
            let (scale, min) = match layout.scales {
                Scales::Grouped { .. } => (
                    scale * f32::from(self.group_scales[group]),
                    min * f32::from(self.group_mins[group]),
                ),
                _ => (scale, min),
            };
            for (weight, &code) in weights.iter_mut().zip(codes) {
                *weight = match layout.codes {
                    Codes::Offset(offset) => scale * f32::from(code as i8 - offset),
                    Codes::WithMin => scale * f32::from(code) + min,
                    Codes::Signed => scale * f32::from(code as i8),
                    Codes::Table => scale * f32::from(table.values[usize::from(code & 15)]),
                };
            }
        }
    }
}

/// The u16 at an offset.
#[inline(always)]
pub(super) fn u16_at(bytes: &[u8], at: usize) -> u16 {
    bytemuck::pod_read_unaligned(&bytes[at..at + 2])
}

/// The u32 at an offset.
#[inline(always)]
pub(super) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    bytemuck::pod_read_unaligned(&bytes[at..at + 4])
}

/// Moves each of the lowest four bits into a byte of its own.
#[inline(always)]
pub(crate) fn spread_bits(bits: u8) -> u32 {
    (u32::from(bits & 15) * 0x0020_4081) & 0x0101_0101
}

/// The inverse of [`spread_bits`], which ignores the other bits of each byte.
#[inline(always)]
pub(crate) fn gather_bits(four: u32) -> u8 {
    ((four & 0x0101_0101).wrapping_mul(0x0102_0408) >> 24) as u8
}

/// A run from what `four` gives for each step.
#[inline(always)]
pub(super) fn run_of(four: impl Fn(usize) -> u32) -> Run {
    [four(0), four(1), four(2), four(3), four(4), four(5), four(6), four(7)]
}

/// A run from 16 bytes, whose low nibbles come first.
#[inline(always)]
pub(super) fn nibbles(bytes: &[u8]) -> Run {
    run_of(|step| (u32_at(bytes, step % 4 * 4) >> (step / 4 * 4)) & 0x0F0F_0F0F)
}

/// A run from one field of each of 32 bytes.
#[inline(always)]
pub(super) fn fields(bytes: &[u8], shift: usize, bits: usize) -> Run {
    let (bytes, mask) = (&bytes[..RUN_LEN], ((1 << bits) - 1) * 0x0101_0101);
    run_of(|step| (u32_at(bytes, step * 4) >> shift) & mask)
}

/// Puts the `high` bits of each code above its `low` ones.
#[inline(always)]
pub(super) fn stack(low: Run, high: Run, low_bits: usize) -> Run {
    run_of(|step| low[step] | high[step] << low_bits)
}
