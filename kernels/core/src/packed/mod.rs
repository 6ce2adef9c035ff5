//! Weights as kernels read them: panels of 16 interleaved rows.
//!
//! A panel of floats is `[column][16 rows]`, in the file's type. A quantised panel is a run of
//! packed blocks, which [`layout`] describes. Either is read from start to end, as one stream.

mod compact;
pub mod layout;
mod restore;

pub use compact::Compact;
pub use layout::{Codes, LINE_BYTES, Layout, Packing, Plane, STEPS, Scales, layouts};

use crate::format::{Block, Format, Visitor};
use crate::{inline, unroll};

/// The number of rows in a panel.
pub const PANEL_ROWS: usize = 16;

/// A run of packed panels. The packed form is the same for every tier, and holds no pointers.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    /// The format that the weights had in the file.
    pub format: Format,
    /// The length of a row. Never 0.
    pub columns: usize,
    /// Whole panels, aligned to 4 bytes; 64 is faster.
    pub bytes: &'a [u8],
}

impl Format {
    /// The size of one panel, a multiple of 32, unless it overflows or a row ends inside a block.
    pub fn panel_bytes(self, columns: usize) -> Option<usize> {
        let row_bytes = self.row_bytes(columns)?;
        match self.layout() {
            Some(layout) => (columns / layout.columns()).checked_mul(layout.bytes()),
            None => row_bytes.checked_mul(PANEL_ROWS),
        }
    }

    /// Packs up to 16 consecutive rows of a file, writing the whole panel. Absent rows are zero.
    pub fn pack_panel(self, columns: usize, rows: &[u8], panel: &mut [u8]) {
        assert_eq!(self.panel_bytes(columns), Some(panel.len()));
        let row_bytes = columns / self.block_len() * self.block_bytes();
        assert!(rows.len() <= PANEL_ROWS * row_bytes && rows.len().is_multiple_of(row_bytes));
        if rows.len() < PANEL_ROWS * row_bytes {
            panel.fill(0);
        }
        match self {
            _ if rows.is_empty() => {}
            Self::F32 => interleave::<4>(rows, columns, panel),
            Self::F16 | Self::BF16 => interleave::<2>(rows, columns, panel),
            _ => self.visit(Pack { rows, row_bytes, block_bytes: self.block_bytes(), panel }),
        }
    }
}

impl Panels<'_> {
    /// The size of each panel.
    #[inline]
    pub fn panel_bytes(&self) -> usize {
        self.format.panel_bytes(self.columns).expect("the rows are whole blocks")
    }

    /// Decodes one row, counted from the first panel.
    pub fn unpack_row(&self, row: usize, values: &mut [f32]) {
        assert_eq!(values.len(), self.columns);
        let panel = &self.bytes[row / PANEL_ROWS * self.panel_bytes()..][..self.panel_bytes()];
        let (format, row) = (self.format, row % PANEL_ROWS);
        match format {
            Format::F32 => extract::<4>(format, panel, row, values),
            Format::F16 | Format::BF16 => extract::<2>(format, panel, row, values),
            _ => format.visit(Unpack { format, panel, row, values }),
        }
    }
}

/// The number of columns of floats that are moved together, to stay in the cache.
const STRIP: usize = 64;

fn interleave<const N: usize>(rows: &[u8], columns: usize, panel: &mut [u8]) {
    let panel = panel.as_chunks_mut::<N>().0.as_chunks_mut::<PANEL_ROWS>().0;
    for (strip, packed) in panel.chunks_mut(STRIP).enumerate() {
        for (row, values) in rows.as_chunks::<N>().0.chunks_exact(columns).enumerate() {
            for (column, &value) in packed.iter_mut().zip(&values[strip * STRIP..]) {
                column[row] = value;
            }
        }
    }
}

fn extract<const N: usize>(format: Format, panel: &[u8], row: usize, values: &mut [f32]) {
    let panel = panel.as_chunks::<N>().0.as_chunks::<PANEL_ROWS>().0;
    let mut strip = [[0; N]; STRIP];
    for (packed, values) in panel.chunks(STRIP).zip(values.chunks_mut(STRIP)) {
        strip.iter_mut().zip(packed).for_each(|(value, column)| *value = column[row]);
        format.dequantize(strip[..values.len()].as_flattened(), values);
    }
}

struct Pack<'a> {
    rows: &'a [u8],
    row_bytes: usize,
    block_bytes: usize,
    panel: &'a mut [u8],
}

impl Visitor for Pack<'_> {
    type Output = ();

    fn visit<P: Packing>(self, read: impl Fn(&[u8], &mut Block)) {
        let mut block = Block::default();
        let rows = self.rows.chunks_exact(self.row_bytes);
        for (index, packed) in self.panel.chunks_exact_mut(const { P::LAYOUT.bytes() }).enumerate()
        {
            for (row, bytes) in (0..PANEL_ROWS).zip(rows.clone()) {
                read(&bytes[index * self.block_bytes..], &mut block);
                pack_block::<P>(&block, row, packed);
            }
        }
    }
}

struct Unpack<'a> {
    format: Format,
    panel: &'a [u8],
    row: usize,
    values: &'a mut [f32],
}

impl Visitor for Unpack<'_> {
    type Output = ();

    fn visit<P: Packing>(self, _: impl Fn(&[u8], &mut Block)) {
        let mut block = Block::default();
        let blocks = self.panel.chunks_exact(const { P::LAYOUT.bytes() });
        for (packed, values) in blocks.zip(self.values.chunks_exact_mut(P::LAYOUT.columns())) {
            unpack_block::<P>(packed, self.row, &mut block);
            block.dequantize::<P>(self.format.table(), values);
        }
    }
}

/// Writes one row's share of a packed block.
#[inline(always)]
fn pack_block<P: Packing>(block: &Block, row: usize, packed: &mut [u8]) {
    let layout = P::LAYOUT;
    packed[2 * row..][..2].copy_from_slice(&block.scale.to_ne_bytes());
    if layout.has_mins() {
        packed[layout.mins_at() + 2 * row..][..2].copy_from_slice(&block.min.to_ne_bytes());
    }
    for group in 0..layout.groups() {
        let slot = group * PANEL_ROWS + row;
        packed[layout.group_scales_at() + slot] = block.group_scales[group] as u8;
        if layout.has_mins() {
            packed[layout.group_mins_at() + slot] = block.group_mins[group] as u8;
        }
    }
    for (run, steps) in block.runs[..layout.runs].iter().enumerate() {
        let mut lines = [0u32; STEPS];
        each_field::<P>(inline!(|step: usize, plane: Plane, line: usize, shift: usize| {
            lines[line] |= ((steps[step] >> plane.at) & plane.mask()) << shift;
        }));
        let packed =
            &mut packed[layout.codes_at() + run * layout.run_bytes()..][..layout.run_bytes()];
        for (line, four) in packed.chunks_exact_mut(LINE_BYTES).zip(lines) {
            line[4 * row..][..4].copy_from_slice(&four.to_ne_bytes());
        }
    }
}

/// The inverse of [`pack_block`].
#[inline(always)]
fn unpack_block<P: Packing>(packed: &[u8], row: usize, block: &mut Block) {
    let layout = P::LAYOUT;
    block.scale = bytemuck::pod_read_unaligned(&packed[2 * row..][..2]);
    if layout.has_mins() {
        block.min = bytemuck::pod_read_unaligned(&packed[layout.mins_at() + 2 * row..][..2]);
    }
    for group in 0..layout.groups() {
        let slot = group * PANEL_ROWS + row;
        block.group_scales[group] = packed[layout.group_scales_at() + slot] as i8;
        if layout.has_mins() {
            block.group_mins[group] = packed[layout.group_mins_at() + slot] as i8;
        }
    }
    for (run, steps) in block.runs[..layout.runs].iter_mut().enumerate() {
        let packed = &packed[layout.codes_at() + run * layout.run_bytes()..][..layout.run_bytes()];
        *steps = [0; STEPS];
        each_field::<P>(inline!(|step: usize, plane: Plane, line: usize, shift: usize| {
            let four: u32 =
                bytemuck::pod_read_unaligned(&packed[line * LINE_BYTES + 4 * row..][..4]);
            steps[step] |= ((four >> shift) & plane.mask()) << plane.at;
        }));
    }
}

/// Calls `visit(step, plane, line, shift)` with the place of each plane of each step in a run.
#[inline(always)]
fn each_field<P: Packing>(mut visit: impl FnMut(usize, Plane, usize, usize)) {
    unroll!(for index in [0, 1] {
        if let Some(&plane) = P::LAYOUT.planes.get(index) {
            unroll!(for step in [0, 1, 2, 3, 4, 5, 6, 7] {
                let (line, shift) = P::LAYOUT.locate(index, step);
                if P::LAYOUT.is_scattered(step) {
                    unroll!(for part in [0, 1, 2] {
                        visit(step, Plane { bits: 2, at: 4 - 2 * part }, line + part, 6);
                    });
                } else {
                    visit(step, plane, line, shift);
                }
            });
        }
    });
}
