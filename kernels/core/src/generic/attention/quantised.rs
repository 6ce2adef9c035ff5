//! Keys or values as whole numbers, with a scale for each block of each token.
//!
//! The tiles multiply the bare numbers. A key's scale then multiplies its score, and a value's scale
//! multiplies its weight beforehand, so the inner loops never see a scale.
//!
//! The numbers lie in panels as floats do, and with 4 bits a byte holds two columns, the first in its
//! low half. The scales follow, as bf16 `[block][token]`.

use std::ops::Range;

use half::bf16;

use super::AttentionSteps;
use crate::generic::products::floats::FloatTile;
use crate::packed::LINE_BYTES;
use crate::simd::ROUNDER;
use crate::{Format, PAGE_TOKENS, PANEL_ROWS, Precision, Rows, inline};

/// The bytes of a block of 4-bit numbers, once they have a byte each.
pub(super) const UNPACKED_BYTES: usize = PAGE_TOKENS * Precision::Nibble.block_len();

/// Scratch memory.
pub(super) struct Spare<'a> {
    /// A row of a page's tokens for each query of a tile.
    pub rows: &'a mut [f32],
    pub unpacked: &'a mut [u8],
}

/// A page's keys, or its values.
#[derive(Clone, Copy)]
pub(super) struct Quantised {
    pub precision: Precision,
    pub padded_size: usize,
}

impl Quantised {
    /// Writes one token's key or value. `place` gives the panel, the column and the row of each of
    /// its numbers, in panels of so many `columns`.
    pub fn store(
        self,
        bytes: &mut [u8],
        slot: usize,
        vector: &[f32],
        columns: usize,
        place: impl Fn(usize) -> [usize; 3],
    ) {
        let (numbers, scales) = bytes.split_at_mut(self.number_bytes(self.padded_size));
        let mut codes = [0; Precision::Byte.block_len()];
        for (index, block) in self.blocks(self.padded_size).enumerate() {
            let values = &vector[block.start..block.end.min(vector.len())];
            codes.fill(0);
            let scale = quantise(values, self.precision, &mut codes);
            scales[2 * (index * PAGE_TOKENS + slot)..][..2].copy_from_slice(&scale.to_le_bytes());
            for ([panel, column, row], code) in block.map(&place).zip(codes) {
                let column = panel * columns + column;
                if self.is_packed() {
                    let (byte, shift) =
                        (&mut numbers[column / 2 * PANEL_ROWS + row], column % 2 * 4);
                    *byte = *byte & (0xF0 >> shift) | (code as u8 & 0xF) << shift;
                } else {
                    numbers[column * PANEL_ROWS + row] = code as u8;
                }
            }
        }
    }

    /// Writes each query's scores for the keys in these panels. The others may be anything.
    #[inline(never)]
    pub fn score<K: AttentionSteps>(
        self,
        kernel: K,
        [keys, next]: [&[u8]; 2],
        panels: Range<usize>,
        queries: Rows<'_>,
        scores: &mut [f32],
        spare: &mut Spare<'_>,
    ) {
        let stride = self.number_bytes(self.padded_size) / (PAGE_TOKENS / PANEL_ROWS);
        let scores = &mut scores[..queries.count() * PAGE_TOKENS];
        for (index, block) in self.blocks(self.padded_size).enumerate() {
            let start =
                panels.start * stride + self.number_bytes(block.start) / (PAGE_TOKENS / PANEL_ROWS);
            let source = Source { bytes: &keys[start..], panels: panels.len(), stride };
            let Source { bytes, stride, .. } =
                self.unpack(kernel, source, block.len(), spare.unpacked);
            kernel.multiply_tile(FloatTile {
                format: Format::Q8_0,
                weights: bytes,
                panels: panels.len(),
                panel_stride: stride,
                inputs: queries.column_window(block.start, block.len()),
                out: &mut spare.rows[panels.start * PANEL_ROWS..],
                out_stride: PAGE_TOKENS,
                adds: false,
                next: self.prefetch(kernel, next, index, &block),
            });
            kernel.scale_rows(spare.rows, self.scales(keys, index), self.unit(), scores, index > 0);
        }
    }

    /// Adds the values in these slots to each query's sums, by its row of weights.
    #[inline(never)]
    pub fn add_weighted<K: AttentionSteps>(
        self,
        kernel: K,
        [values, next]: [&[u8]; 2],
        slots: Range<usize>,
        weights: &[f32],
        sums: &mut [f32],
        spare: &mut Spare<'_>,
    ) {
        let (stride, count) = (self.number_bytes(PANEL_ROWS), weights.len() / PAGE_TOKENS);
        let scaled = &mut spare.rows[..weights.len()];
        for (index, block) in self.blocks(self.padded_size).enumerate() {
            kernel.scale_rows(weights, self.scales(values, index), self.unit(), scaled, false);
            let panels = block.len() / PANEL_ROWS;
            let source =
                Source { bytes: &values[self.number_bytes(block.start)..], panels, stride };
            let Source { bytes, stride, .. } =
                self.unpack(kernel, source, PAGE_TOKENS, spare.unpacked);
            kernel.multiply_tile(FloatTile {
                format: Format::Q8_0,
                weights: &bytes[slots.start * PANEL_ROWS..],
                panels,
                panel_stride: stride,
                inputs: Rows::new(&scaled[slots.start..], count, slots.len(), PAGE_TOKENS),
                out: &mut sums[block.start..],
                out_stride: self.padded_size,
                adds: true,
                next: self.prefetch(kernel, next, index, &block),
            });
        }
    }

    fn is_packed(self) -> bool {
        self.precision == Precision::Nibble
    }

    /// What a byte counts as, once unpacked. Four bits go to its top, which keeps their sign.
    fn unit(self) -> f32 {
        if self.is_packed() { 1.0 / 16.0 } else { 1.0 }
    }

    /// The bytes of so many numbers of every token.
    fn number_bytes(self, numbers: usize) -> usize {
        PAGE_TOKENS * numbers * self.precision.bits() / 8
    }

    fn blocks(self, size: usize) -> impl Iterator<Item = Range<usize>> {
        let len = self.precision.block_len();
        (0..size).step_by(len).map(move |start| start..size.min(start + len))
    }

    fn scales(self, bytes: &[u8], block: usize) -> &[u16; PAGE_TOKENS] {
        &bytemuck::cast_slice(&bytes[self.number_bytes(self.padded_size)..]).as_chunks().0[block]
    }

    /// So many columns of some panels, with a byte for each number.
    #[inline(always)]
    fn unpack<'a, K: AttentionSteps>(
        self,
        kernel: K,
        source: Source<'a>,
        columns: usize,
        unpacked: &'a mut [u8],
    ) -> Source<'a> {
        if !self.is_packed() {
            return source;
        }
        let (panels, stride) = (source.panels, columns * PANEL_ROWS);
        kernel.vectorise(inline!(|| {
            for (panel, out) in unpacked.chunks_exact_mut(stride).take(panels).enumerate() {
                let pairs = source.bytes[panel * source.stride..].as_chunks::<PANEL_ROWS>().0;
                for (pair, out) in pairs.iter().zip(out.as_chunks_mut::<{ 2 * PANEL_ROWS }>().0) {
                    let words: [u32; 4] = bytemuck::cast(*pair);
                    let both =
                        [words.map(|it| it << 4 & 0xF0F0_F0F0), words.map(|it| it & 0xF0F0_F0F0)];
                    *out = bytemuck::cast(both);
                }
            }
        }));
        Source { bytes: unpacked, panels, stride }
    }

    /// Fetches a block's share of the next page, but for the part that it leaves to the tile.
    #[inline(always)]
    fn prefetch<K: AttentionSteps>(
        self,
        kernel: K,
        next: &[u8],
        index: usize,
        block: &Range<usize>,
    ) -> Option<[*const u8; 2]> {
        let fetch =
            |bytes: &[u8]| bytes.chunks(LINE_BYTES).for_each(|it| kernel.prefetch(it.as_ptr()));
        fetch(bytemuck::cast_slice(self.scales(next, index)));
        let numbers = &next[self.number_bytes(block.start)..self.number_bytes(block.end)];
        if self.is_packed() {
            fetch(numbers);
            return None;
        }
        Some([numbers.as_ptr(); 2])
    }
}

/// Panels, from the first column that is wanted of the first.
struct Source<'a> {
    bytes: &'a [u8],
    panels: usize,
    stride: usize,
}

/// Rounds a block, and gives its scale, which is NaN if any value is not finite.
fn quantise(values: &[f32], precision: Precision, codes: &mut [i8]) -> bf16 {
    let magnitude = |value: &f32| value.abs().to_bits();
    let top = values.iter().map(magnitude).max().unwrap_or(0);
    let extreme = values.iter().find(|value| magnitude(value) == top).copied().unwrap_or(0.0);
    // The value furthest from zero takes the side that has one more level.
    let (level, least, most) = match precision {
        Precision::Nibble => (best_level(values, extreme), -8.0, 7.0),
        _ => (-127.0, -127.0, 127.0),
    };
    let scale = bf16::from_f32(extreme / level);
    if !scale.is_normal() {
        return if scale.is_finite() { bf16::ZERO } else { bf16::NAN };
    }
    let (factor, mut along, mut length) = (scale.to_f32().recip(), 0.0, 0.0);
    for (value, code) in values.iter().zip(codes) {
        let rounded = (value * factor).clamp(least, most) + ROUNDER;
        *code = rounded.to_bits() as i8;
        along += value * factor * (rounded - ROUNDER);
        length += (rounded - ROUNDER) * (rounded - ROUNDER);
    }
    // With these numbers, this scale leaves the least error.
    bf16::from_f32(scale.to_f32() * (along / length))
}

/// Where 4 bits should put a block's extreme value. Of any four choices, these leave normally
/// distributed values the least error: a tenth less, squared, than -8 alone.
fn best_level(values: &[f32], extreme: f32) -> f32 {
    const LEVELS: [f32; 4] = [-8.0, -7.25, -8.25, -8.75];
    let (factors, mut along, mut length) =
        (LEVELS.map(|level| level / extreme), [0.0; 4], [0.0; 4]);
    let unit = extreme.recip();
    for value in values {
        for at in 0..LEVELS.len() {
            let rounded = (value * factors[at]).clamp(-8.0, 7.0) + ROUNDER - ROUNDER;
            along[at] += value * unit * rounded;
            length[at] += rounded * rounded;
        }
    }
    // The margin keeps the rounding of floats from breaking a tie.
    let fit = |at: usize| along[at] * along[at] / length[at];
    LEVELS[(1..LEVELS.len())
        .fold(0, |best, at| if fit(at) > 1.00001 * fit(best) { at } else { best })]
}
