//! The tiles of float products and of attention.
//!
//! Registers hold the sums of two tokens. A larger tile takes its weights a piece at a time,
//! widened once, and every pair of its tokens reads that piece from the first-level cache.

use std::mem::MaybeUninit;

use siskin_kernels::generic::products::floats::{FloatTile, FloatTiles};
use siskin_kernels::{Format, PANEL_ROWS, Rows};

use crate::Armv7;
use crate::asm::{Kernel, UNUSED, kernel, tier_kernel};

/// The number of columns in a piece, which takes 8 KB as f32.
const PIECE_COLUMNS: usize = 128;

#[repr(C)]
struct TileOptions {
    input_stride_bytes: usize,
    out_stride_bytes: usize,
    adds: u32,
}

impl Armv7 {
    /// The kernels for one token and for two, if any read this format as it is.
    fn float_products(self, format: Format) -> Option<[Kernel; 2]> {
        match format {
            Format::F32 => Some(f32_products()),
            Format::BF16 => Some([kernel!("bf16_by_one"), kernel!("bf16_by_two")]),
            Format::Q8_0 => Some([kernel!("i8_by_one"), kernel!("i8_by_two")]),
            _ => self.has_vfpv4.then(|| [kernel!("f16_by_one_vfpv4"), kernel!("f16_by_two_vfpv4")]),
        }
    }

    /// [`Products::pack_floats`](siskin_kernels::Products::pack_floats).
    pub(crate) fn pack(self, rows: Rows<'_>, panel: &mut [f32]) {
        let (count, columns) = (rows.count(), rows.columns());
        assert!(count <= PANEL_ROWS && columns.checked_mul(PANEL_ROWS) == Some(panel.len()));
        if count < PANEL_ROWS {
            panel.fill(0.0);
        }
        let (square_rows, squares) = (count - count % 4, columns / 4);
        let stride_bytes = rows.stride().wrapping_mul(size_of::<f32>());
        for row in (0..square_rows).step_by(4) {
            let from = rows.as_ptr().wrapping_add(row * rows.stride());
            let to = panel.as_mut_ptr().wrapping_add(row);
            // SAFETY: the squares lie within the rows, and their transposes within the panel.
            unsafe { kernel!("transpose").call(to, (from, UNUSED), squares, &stride_bytes) };
        }
        for row in 0..count {
            let done = if row < square_rows { 4 * squares } else { 0 };
            for (column, &value) in rows.row(row).iter().enumerate().skip(done) {
                panel[column * PANEL_ROWS + row] = value;
            }
        }
    }
}

fn f32_products() -> [Kernel; 2] {
    [kernel!("f32_by_one"), kernel!("f32_by_two")]
}

impl FloatTiles for Armv7 {
    const TOKENS: usize = 16;

    fn multiply_tile(self, tile: FloatTile<'_>) {
        tile.check();
        let (format, tokens, columns) = (tile.format, tile.inputs.count(), tile.inputs.columns());
        assert!(columns > 0);
        let direct = self.float_products(format).filter(|_| tokens <= 2 || format == Format::F32);
        let products = direct.unwrap_or_else(f32_products);
        let widen = match format {
            Format::BF16 => kernel!("widen_bf16"),
            Format::Q8_0 => kernel!("widen_i8"),
            _ => tier_kernel!(self, "widen_f16"),
        };
        let piece_columns = if direct.is_some() && tokens <= 2 { columns } else { PIECE_COLUMNS };
        let column_bytes = PANEL_ROWS * tile.weight_bytes();
        let mut widened = MaybeUninit::<[[f32; PANEL_ROWS]; PIECE_COLUMNS]>::uninit();

        for panel in 0..tile.panels {
            for first in (0..columns).step_by(piece_columns) {
                let count = piece_columns.min(columns - first);
                let options = TileOptions {
                    input_stride_bytes: tile.inputs.stride().wrapping_mul(size_of::<f32>()),
                    out_stride_bytes: tile.out_stride.wrapping_mul(size_of::<f32>()),
                    adds: u32::from(tile.adds || first > 0),
                };
                // SAFETY: the tile's check covers these columns of this panel and of every token,
                // and their sums. A piece that is widened fits the buffer.
                unsafe {
                    let mut piece =
                        tile.weights.as_ptr().add(panel * tile.panel_stride + first * column_bytes);
                    if direct.is_none() {
                        widen.call(widened.as_mut_ptr(), (piece, UNUSED), count, UNUSED);
                        piece = widened.as_ptr().cast();
                    }
                    for token in (0..tokens).step_by(2) {
                        let inputs = tile.inputs.as_ptr().add(token * tile.inputs.stride() + first);
                        let sums =
                            tile.out.as_mut_ptr().add(token * tile.out_stride + panel * PANEL_ROWS);
                        let product = products[usize::from(token + 1 < tokens)];
                        product.call(sums, (piece, inputs), count, &options);
                    }
                }
            }
        }
    }

    /// The kernels fetch ahead for themselves.
    #[inline(always)]
    fn prefetch(self, _at: *const u8) {}
}
