//! Converting a page of f16 to words.

use std::ops::Range;

use super::rounding::{Extent, LEAST_SCALE, WORD, round_pair};
use crate::simd::{Simd, Vector};
use crate::{PAGE_TOKENS, PANEL_ROWS, inline};

/// A page in words. Its panels lie as those of f16 do, with two columns in the place of one.
pub(super) struct WordPage<'a> {
    pub size: usize,
    /// The keys, and then the values.
    pub words: &'a mut [f32],
    pub key_scales: [f32; PAGE_TOKENS],
    /// What [`WORD`] stands for in each value. It is 0 in a slot that nothing sees.
    pub value_scales: [f32; PAGE_TOKENS],
}

impl<'a> WordPage<'a> {
    pub fn new(size: usize, words: &'a mut [f32]) -> Self {
        Self { size, words, key_scales: [0.0; PAGE_TOKENS], value_scales: [0.0; PAGE_TOKENS] }
    }

    /// The columns of the keys' panels.
    #[inline(always)]
    pub fn keys(&self) -> &[[i32; PANEL_ROWS]] {
        bytemuck::cast_slice(&self.words[..self.words.len() / 2])
    }

    /// The columns of the values' panels.
    #[inline(always)]
    pub fn values(&self) -> &[[i32; PANEL_ROWS]] {
        bytemuck::cast_slice(&self.words[self.words.len() / 2..])
    }

    /// Converts these slots. The others may hold anything, before and after.
    #[inline(always)]
    pub fn convert<S: Simd>(&mut self, simd: S, halves: &[[u16; PANEL_ROWS]], slots: Range<usize>) {
        let (size, (keys, values)) = (self.size, halves.split_at(halves.len() / 2));
        let columns = self.words.as_chunks_mut::<PANEL_ROWS>().0;
        let (key_words, value_words) = columns.split_at_mut(columns.len() / 2);
        let read = inline!(|column: &[u16; PANEL_ROWS], row: usize| {
            // SAFETY: the slice is a vector long.
            Vector { simd, raw: unsafe { simd.load_f16(column[row..][..S::LANES].as_ptr()) } }
        });

        for slot in (slots.start / S::LANES * S::LANES..slots.end).step_by(S::LANES) {
            let (panel, row) = (slot / PANEL_ROWS, slot % PANEL_ROWS / S::LANES * S::LANES);
            let pairs = keys[panel * size..][..size].as_chunks::<2>().0;
            let mut extent = Extent::new(simd);
            for [first, second] in pairs {
                extent.add([read(first, row), read(second, row)]);
            }
            let scale = extent.scale(size);
            scale.write(&mut self.key_scales[slot..]);
            let factor = 1.0 / scale;
            for ([first, second], words) in pairs.iter().zip(&mut key_words[panel * size / 2..]) {
                round_pair([read(first, row) * factor, read(second, row) * factor])
                    .write(&mut words[row..]);
            }
        }

        self.value_scales.fill(0.0);
        let mut factors = [0.0; PAGE_TOKENS];
        for slot in slots.clone() {
            // Compared as integers, a NaN is the largest of all, and so reaches the result.
            let mut largest = simd.splat_int(0);
            for panel in values.as_chunks::<PAGE_TOKENS>().0 {
                for row in (0..PANEL_ROWS).step_by(S::LANES) {
                    largest = simd.max_ints(largest, read(&panel[slot], row).abs().bits());
                }
            }
            self.value_scales[slot] = f32::from_bits(simd.largest_int(largest) as u32);
            factors[slot] = WORD / self.value_scales[slot].max(LEAST_SCALE);
        }
        let panels = values.as_chunks::<PAGE_TOKENS>().0.iter();
        for (panel, words) in panels.zip(value_words.as_chunks_mut::<{ PAGE_TOKENS / 2 }>().0) {
            for (pair, words) in words[..slots.end.div_ceil(2)].iter_mut().enumerate() {
                for row in (0..PANEL_ROWS).step_by(S::LANES) {
                    let scaled = inline!(|slot: usize| read(&panel[slot], row) * factors[slot]);
                    round_pair([scaled(2 * pair), scaled(2 * pair + 1)]).write(&mut words[row..]);
                }
            }
        }
    }
}
