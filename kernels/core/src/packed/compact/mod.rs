//! Panels of i-quants that keep their indices into the codebook, and so the size of the file.
//!
//! As 4-bit codes they would take up to 2.8 times as much. No kernel reads this form: a product
//! *expands* a few panels at a time, into the cache. A block of 16 rows has these parts:
//!
//! | Part | Size |
//! |---|---|
//! | scales | 16 rows × f16 |
//! | signs, if weights have their own | a line for each run, with a bit for each code of its lines |
//! | the indices' low bytes | indices × 16 rows |
//! | their other 0, 1, 2 or 4 bits | as many to a byte as fit × 16 rows |
//! | group scales | two to a byte × 16 rows |

mod expand;

use std::marker::PhantomData;

use super::{LINE_BYTES, Layout, PANEL_ROWS, Packing, Panels, STEPS, layouts};
use crate::format::codebook::{self, BLOCK_LEN, Codebook, Indexed};
use crate::format::{Format, RUN_LEN, gather_bits, spread_bits};
use crate::portable::PORTABLE_EXPANSION;

const RUNS: usize = BLOCK_LEN / RUN_LEN;
const SCALE_BYTES: usize = 2 * PANEL_ROWS;
/// The size of the largest block, once it is expanded.
const EXPANDED_BYTES: usize = layouts::GroupedTable16::LAYOUT.bytes();

/// The compact form of one format.
#[derive(Clone, Copy)]
pub struct Compact {
    format: Format,
    block_bytes: usize,
    pack_row: fn(&[u8], usize, &mut [u8]),
    restore_row: fn(&[u8], usize, &mut [u8]),
}

/// That function of [`Blocks`] for a format, if it has a codebook.
macro_rules! with_codebook {
    ($format:expr, Blocks::$($function:tt)+) => {
        'found: {
            Some(match $format {
                Format::IQ1_S => Blocks::<codebook::Iq1S>::$($function)+,
                Format::IQ1_M => Blocks::<codebook::Iq1M>::$($function)+,
                Format::IQ2_XXS => Blocks::<codebook::Iq2Xxs>::$($function)+,
                Format::IQ2_XS => Blocks::<codebook::Iq2Xs>::$($function)+,
                Format::IQ2_S => Blocks::<codebook::Iq2S>::$($function)+,
                Format::IQ3_XXS => Blocks::<codebook::Iq3Xxs>::$($function)+,
                Format::IQ3_S => Blocks::<codebook::Iq3S>::$($function)+,
                _ => break 'found None,
            })
        }
    };
}
use with_codebook;

impl Format {
    /// Its compact form, if it has a codebook.
    pub fn compact(self) -> Option<Compact> {
        with_codebook!(self, Blocks::compact).map(|compact| compact(self))
    }
}

impl Compact {
    /// As [`Format::panel_bytes`].
    pub fn panel_bytes(&self, columns: usize) -> Option<usize> {
        self.format.row_bytes(columns).and((columns / BLOCK_LEN).checked_mul(self.block_bytes))
    }

    /// As [`Format::pack_panel`].
    pub fn pack_panel(&self, columns: usize, rows: &[u8], panel: &mut [u8]) {
        assert_eq!(self.panel_bytes(columns), Some(panel.len()));
        let file_bytes = self.format.block_bytes();
        let row_bytes = columns / BLOCK_LEN * file_bytes;
        assert!(rows.len() <= PANEL_ROWS * row_bytes && rows.len().is_multiple_of(row_bytes));
        for (index, block) in panel.chunks_exact_mut(self.block_bytes).enumerate() {
            block.fill(0);
            for (row, bytes) in rows.chunks_exact(row_bytes).enumerate() {
                (self.pack_row)(&bytes[index * file_bytes..][..file_bytes], row, block);
            }
        }
    }

    /// The size of some compact blocks, once they are expanded.
    pub fn expanded_bytes(&self, compact_bytes: usize) -> usize {
        compact_bytes / self.block_bytes * self.layout().bytes()
    }

    /// As [`Expansion::expand`](crate::Expansion::expand), on any CPU.
    pub fn expand(&self, compact: &[u8], expanded: &mut [u8]) {
        PORTABLE_EXPANSION.expand(self, compact, expanded);
    }

    /// Decodes one row of a panel.
    pub fn unpack_row(&self, panel: &[u8], row: usize, values: &mut [f32]) {
        let mut words = [0u32; EXPANDED_BYTES / 4];
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..self.layout().bytes()];
        for (block, values) in panel.chunks(self.block_bytes).zip(values.chunks_mut(BLOCK_LEN)) {
            self.expand(block, bytes);
            Panels { format: self.format, columns: BLOCK_LEN, bytes }.unpack_row(row, values);
        }
    }

    /// As [`Format::restore_row`], into bytes that are zero.
    pub(super) fn restore_row(&self, panel: &[u8], row: usize, bytes: &mut [u8]) {
        let blocks = bytes.chunks_exact_mut(self.format.block_bytes());
        for (block, bytes) in panel.chunks_exact(self.block_bytes).zip(blocks) {
            (self.restore_row)(block, row, bytes);
        }
    }

    fn layout(&self) -> Layout {
        self.format.layout().expect("an i-quant has a layout")
    }
}

struct Blocks<C>(PhantomData<C>);

impl<C: Codebook> Blocks<C> {
    const INDICES: usize = BLOCK_LEN / C::ENTRY_LEN;
    const HIGH_BITS: usize = C::ENTRIES.len().ilog2() as usize - 8;
    const LOW_AT: usize = SCALE_BYTES + if C::HAS_SIGNS { RUNS * LINE_BYTES } else { 0 };
    const HIGH_AT: usize = Self::LOW_AT + Self::INDICES * PANEL_ROWS;
    const GROUPS_AT: usize = Self::HIGH_AT + Self::INDICES * Self::HIGH_BITS / 8 * PANEL_ROWS;
    const BYTES: usize = Self::GROUPS_AT + C::GROUPS / 2 * PANEL_ROWS;

    fn compact(format: Format) -> Compact {
        let (pack_row, restore_row) = (Self::pack_row, Self::restore_row);
        Compact { format, block_bytes: Self::BYTES, pack_row, restore_row }
    }

    /// Adds a block of the file to a compact one, in which that row is still zero.
    fn pack_row(bytes: &[u8], row: usize, block: &mut [u8]) {
        let (indexed, block) = (C::read(bytes), &mut block[..Self::BYTES]);
        block[2 * row..][..2].copy_from_slice(&indexed.scale.to_ne_bytes());
        let runs = indexed.signs.as_chunks::<4>().0.iter().filter(|_| C::HAS_SIGNS);
        for (run, signs) in runs.enumerate() {
            // Line `n` of the codes takes the bits that a shift by `n` brings to each nibble's top.
            let bits = (0..STEPS).fold(0, |bits, step| {
                bits | spread_bits(signs[step / 2] >> (step % 2 * 4)) << (step ^ 3)
            });
            let at = SCALE_BYTES + run * LINE_BYTES + 4 * row;
            block[at..at + 4].copy_from_slice(&bits.to_ne_bytes());
        }
        for (at, index) in indexed.indices[..Self::INDICES].iter().enumerate() {
            let ([low, high], bit) = (index.to_le_bytes(), at * Self::HIGH_BITS);
            block[Self::LOW_AT + at * PANEL_ROWS + row] = low;
            block[Self::HIGH_AT + bit / 8 * PANEL_ROWS + row] |= high << (bit % 8);
        }
        for (group, scale) in indexed.group_scales[..C::GROUPS].iter().enumerate() {
            block[Self::GROUPS_AT + group / 2 * PANEL_ROWS + row] |= scale << (group % 2 * 4);
        }
    }

    /// The inverse of [`pack_row`](Self::pack_row).
    fn restore_row(block: &[u8], row: usize, bytes: &mut [u8]) {
        let scale = bytemuck::pod_read_unaligned(&block[2 * row..][..2]);
        let mut indexed = Indexed { scale, group_scales: [0; _], indices: [0; _], signs: [0; _] };
        let runs = indexed.signs.as_chunks_mut::<4>().0.iter_mut().filter(|_| C::HAS_SIGNS);
        for (run, signs) in runs.enumerate() {
            let at = SCALE_BYTES + run * LINE_BYTES + 4 * row;
            let bits: u32 = bytemuck::pod_read_unaligned(&block[at..at + 4]);
            for step in 0..STEPS {
                signs[step / 2] |= gather_bits(bits >> (step ^ 3)) << (step % 2 * 4);
            }
        }
        for (at, index) in indexed.indices[..Self::INDICES].iter_mut().enumerate() {
            let bit = at * Self::HIGH_BITS;
            let high = block[Self::HIGH_AT + bit / 8 * PANEL_ROWS + row] >> (bit % 8);
            let both = u16::from_le_bytes([block[Self::LOW_AT + at * PANEL_ROWS + row], high]);
            *index = both % C::ENTRIES.len() as u16;
        }
        for (group, scale) in indexed.group_scales[..C::GROUPS].iter_mut().enumerate() {
            *scale =
                (block[Self::GROUPS_AT + group / 2 * PANEL_ROWS + row] >> (group % 2 * 4)) & 15;
        }
        C::write(&indexed, bytes);
    }
}
