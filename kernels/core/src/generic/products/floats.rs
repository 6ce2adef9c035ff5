//! GEMM and GEMV of floats: a register tile, and the cache blocking around it.

use super::tile::each;
use super::widen::widen;
use super::{Prefetcher, count_panels};
use crate::generic::Generic;
use crate::packed::LINE_BYTES;
use crate::simd::{Simd, TileJob};
use crate::{Encoding, Format, Inputs, PANEL_ROWS, Panels, Rows, inline};

/// The most bytes of a panel that tiles of tokens share, which must stay in the first-level cache.
const STRIP_BYTES: usize = 16 << 10;

/// The operands of one register tile: a few tokens, times some columns of consecutive panels.
pub struct FloatTile<'a> {
    /// F32, F16 or BF16, or Q8_0 for signed bytes with no scales.
    pub format: Format,
    /// Starts at the first column of the first panel, aligned for the format.
    pub weights: &'a [u8],
    /// The number of panels.
    pub panels: usize,
    /// The bytes from one panel to the next.
    pub panel_stride: usize,
    /// A row for each token, as long as the columns to multiply.
    pub inputs: Rows<'a>,
    /// Starts with the first token's 16 sums for each panel.
    pub out: &'a mut [f32],
    /// The values from one token's sums to the next's.
    pub out_stride: usize,
    /// Whether to add to `out`, or to overwrite it.
    pub adds: bool,
    /// Two addresses to prefetch, from which 16-bit weights will be read next. A tile of few
    /// tokens, which would otherwise stall on memory, prefetches half as many bytes from each as it
    /// reads. Any tile of bytes prefetches as many as it reads from the first. They need not be valid.
    pub next: Option<[*const u8; 2]>,
}

impl FloatTile<'_> {
    /// The bytes of one weight.
    #[inline(always)]
    pub fn weight_bytes(&self) -> usize {
        if self.format == Format::Q8_0 { 1 } else { self.format.block_bytes() }
    }

    /// Panics unless everything that the tile names lies within its slices. It must not be empty.
    #[inline(always)]
    pub fn check(&self) {
        let reach = |count: usize, stride: usize, last: usize| {
            count.checked_sub(1)?.checked_mul(stride)?.checked_add(last)
        };
        let size = self.weight_bytes();
        let strip = self.inputs.columns().saturating_mul(PANEL_ROWS * size);
        let weights = reach(self.panels, self.panel_stride, strip);
        let out =
            reach(self.inputs.count(), self.out_stride, self.panels.saturating_mul(PANEL_ROWS));
        assert!(weights.is_some_and(|end| end <= self.weights.len()));
        assert!(out.is_some_and(|end| end <= self.out.len()));
        assert!(
            (self.format.is_float() || size == 1)
                && (self.weights.as_ptr().addr() | self.panel_stride) & (size - 1) == 0
        );
    }
}

/// The inner loop of float products, and of attention.
pub trait FloatTiles: Copy {
    /// The most tokens in a tile.
    const TOKENS: usize;
    /// [`Simd::WIDEN_FROM`].
    const WIDEN_FROM: usize = usize::MAX;
    /// [`Simd::WIDEN_WEIGHTS_FROM`].
    const WIDEN_WEIGHTS_FROM: usize = usize::MAX;

    /// Converts whole columns of panels from F16 or BF16.
    fn widen(self, _format: Format, _halves: &[u16], _floats: &mut [f32]) {
        unreachable!("this tier widens in its tiles");
    }

    /// Multiplies a tile, adding the columns in order.
    fn multiply_tile(self, tile: FloatTile<'_>);

    /// Prefetches the cache line at any address, valid or not.
    fn prefetch(self, at: *const u8);
}

/// Copies rows into [`Encoding::Floats`].
pub fn prepare(rows: Rows<'_>, prepared: &mut [u8]) {
    let stride = Encoding::float_stride(rows.columns());
    for (index, copy) in prepared.chunks_exact_mut(stride * size_of::<f32>()).enumerate() {
        let row: &[u8] = bytemuck::cast_slice(rows.row(index));
        copy[..row.len()].copy_from_slice(row);
    }
}

/// [`Products::multiply`](crate::Products::multiply), for floats.
pub fn multiply<K: FloatTiles>(
    kernel: K,
    weights: Panels<'_>,
    inputs: Inputs<'_>,
    out: &mut [f32],
    scratch: &mut [u8],
) {
    let (format, columns, tokens) = (weights.format, weights.columns, inputs.tokens);
    let (panels, panel_stride) = (count_panels(weights, inputs, out), weights.panel_bytes());
    if out.is_empty() {
        return;
    }
    let (values, stride) =
        (bytemuck::cast_slice::<u8, f32>(inputs.bytes), Encoding::float_stride(columns));
    let out_stride = panels * PANEL_ROWS;
    let widens = format != Format::F32 && tokens >= K::WIDEN_WEIGHTS_FROM;
    // Weights that are read once, or that fit the cache whole, need no strips.
    if tokens <= K::TOKENS || weights.bytes.len() <= STRIP_BYTES && !widens {
        let (weights, inputs) = (weights.bytes, Rows::new(values, tokens, columns, stride));
        for (tile, out) in out.chunks_mut(K::TOKENS * out_stride).enumerate() {
            kernel.multiply_tile(FloatTile {
                format,
                weights,
                panels,
                panel_stride,
                inputs: inputs.window(tile * K::TOKENS, K::TOKENS),
                out,
                out_stride,
                adds: false,
                next: None,
            });
        }
        return;
    }

    let column_bytes = PANEL_ROWS * format.block_bytes();
    let strip_bytes = if widens { STRIP_BYTES / 2 } else { STRIP_BYTES };
    let strip_columns = columns.div_ceil(panel_stride.div_ceil(strip_bytes));
    for column in (0..columns).step_by(strip_columns) {
        let inputs =
            Rows::new(&values[column..], tokens, strip_columns.min(columns - column), stride);
        for panel in 0..panels {
            let strip = &weights.bytes[panel * panel_stride + column * column_bytes..];
            let next = strip.as_ptr().wrapping_add(panel_stride);
            let mut prefetcher =
                Prefetcher::new(next, strip_columns * column_bytes, tokens / K::TOKENS);
            let (format, strip) = if widens {
                let halves = bytemuck::cast_slice(&strip[..inputs.columns() * column_bytes]);
                kernel.widen(format, halves, bytemuck::cast_slice_mut(scratch));
                (Format::F32, &*scratch)
            } else {
                (format, strip)
            };
            for first in (0..tokens).step_by(K::TOKENS) {
                kernel.multiply_tile(FloatTile {
                    format,
                    weights: strip,
                    panels: 1,
                    panel_stride,
                    inputs: inputs.window(first, K::TOKENS),
                    out: &mut out[first * out_stride + panel * PANEL_ROWS..],
                    out_stride,
                    adds: column > 0,
                    next: None,
                });
                prefetcher.advance(|at| kernel.prefetch(at));
            }
        }
    }
}

/// [`Products::pack_floats`](crate::Products::pack_floats).
pub(super) fn pack<S: Simd>(simd: S, rows: Rows<'_>, panel: &mut [f32]) {
    if rows.count() < PANEL_ROWS {
        panel.fill(0.0);
    }
    transpose(simd, rows, panel, PANEL_ROWS);
}

/// Writes rows as `[column][row]`, with `stride` values from one column to the next.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, rows: Rows<'_>, out: &mut [f32], stride: usize) {
    let (count, columns) = (rows.count(), rows.columns());
    assert!(count <= stride && columns.checked_mul(stride) == Some(out.len()));
    let (square_rows, square_columns) = (count - count % S::LANES, columns - columns % S::LANES);
    simd.enter(inline!(|| {
        for column in (0..square_columns).step_by(S::LANES) {
            for row in (0..square_rows).step_by(S::LANES) {
                // SAFETY: the square lies within the rows, and its transpose within `out`.
                unsafe {
                    let from = rows.as_ptr().add(row * rows.stride() + column);
                    let to = out.as_mut_ptr().add(column * stride + row);
                    simd.transpose(from, rows.stride(), to, stride);
                }
            }
        }
    }));
    for row in 0..count {
        let done = if row < square_rows { square_columns } else { 0 };
        for (column, &value) in rows.row(row).iter().enumerate().skip(done) {
            out[column * stride + row] = value;
        }
    }
}

impl<S: Simd> FloatTiles for Generic<S> {
    const TOKENS: usize = S::FLOAT_TILE_TOKENS;
    const WIDEN_FROM: usize = S::WIDEN_FROM;
    const WIDEN_WEIGHTS_FROM: usize = S::WIDEN_WEIGHTS_FROM;

    fn widen(self, format: Format, halves: &[u16], floats: &mut [f32]) {
        let panel = Panels {
            format,
            columns: halves.len() / PANEL_ROWS,
            bytes: bytemuck::cast_slice(halves),
        };
        widen::<S, PANEL_ROWS>(self.0, panel, floats[..halves.len()].as_chunks_mut().0, 0);
    }

    #[inline]
    fn multiply_tile(self, tile: FloatTile<'_>) {
        tile.check();
        let (simd, tokens) = (self.0, tile.inputs.count());
        match tile.format {
            Format::F16 => {
                simd.float_tile(tokens, CheckedTile::<S, { Format::F16.id() }> { simd, tile })
            }
            Format::BF16 => {
                simd.float_tile(tokens, CheckedTile::<S, { Format::BF16.id() }> { simd, tile })
            }
            Format::Q8_0 => {
                simd.float_tile(tokens, CheckedTile::<S, { Format::Q8_0.id() }> { simd, tile })
            }
            _ => simd.float_tile(tokens, CheckedTile::<S, { Format::F32.id() }> { simd, tile }),
        }
    }

    #[inline(always)]
    fn prefetch(self, at: *const u8) {
        self.0.prefetch(at);
    }
}

/// A tile that has passed its check, with the id of its format.
struct CheckedTile<'a, S, const FORMAT: u32> {
    simd: S,
    tile: FloatTile<'a>,
}

impl<S: Simd, const FORMAT: u32> TileJob for CheckedTile<'_, S, FORMAT> {
    #[inline(always)]
    fn run<const V: usize, const NARROW: usize, const T: usize>(mut self) {
        assert!(self.tile.inputs.count() == T && PANEL_ROWS.is_multiple_of(NARROW * S::LANES));
        self.simd.enter(inline!(|| {
            let (rows, mut row) = (self.tile.panels * PANEL_ROWS, 0);
            while V > NARROW && row + V * S::LANES <= rows {
                // SAFETY: these rows are within the tile's panels.
                unsafe { self.multiply::<V, T>(row) };
                row += V * S::LANES;
            }
            while row < rows {
                // SAFETY: so are these, since narrow tiles divide a panel.
                unsafe { self.multiply::<NARROW, T>(row) };
                row += NARROW * S::LANES;
            }
        }));
    }
}

impl<S: Simd, const FORMAT: u32> CheckedTile<'_, S, FORMAT> {
    const SIZE: usize = match FORMAT {
        _ if FORMAT == Format::F32.id() => 4,
        _ if FORMAT == Format::Q8_0.id() => 1,
        _ => 2,
    };

    /// # Safety
    /// The tile has `T` tokens, and `V` vectors of rows from `row` on.
    #[inline(always)]
    unsafe fn multiply<const V: usize, const T: usize>(&mut self, row: usize) {
        let (simd, tile) = (self.simd, &mut self.tile);
        let offset =
            |row: usize| row / PANEL_ROWS * tile.panel_stride + row % PANEL_ROWS * Self::SIZE;
        // SAFETY: the tile's check covers every column of these rows and tokens. A tile either
        // starts a panel or ends within it, so the offsets of its vectors add to that of its start.
        unsafe {
            let (start, out) =
                (tile.weights.as_ptr().add(offset(row)), tile.out.as_mut_ptr().add(row));
            let out =
                |token: usize, vector: usize| out.add(token * tile.out_stride + vector * S::LANES);
            let weights = inline!(|column: usize, vector: usize| {
                let at = start.add(offset(vector * S::LANES) + column * PANEL_ROWS * Self::SIZE);
                match FORMAT {
                    _ if FORMAT == Format::F16.id() => {
                        simd.load_f16_of_two(at.cast(), vector % 2 == 1)
                    }
                    _ if FORMAT == Format::BF16.id() => simd.load_bf16(at.cast()),
                    _ if FORMAT == Format::Q8_0.id() => simd.convert(simd.load_i8(at.cast())),
                    _ => simd.load(at.cast()),
                }
            });
            let input = |column: usize, token: usize| {
                tile.inputs.as_ptr().add(token * tile.inputs.stride() + column)
            };

            let mut sums = [[simd.splat(0.0); V]; T];
            if tile.adds {
                each(&mut sums, inline!(|t, v, _| simd.load(out(t, v))));
            }
            let columns = tile.inputs.columns();
            let mut ahead = tile.next.map_or(start, |next| next[0].wrapping_add(row * columns));
            for column in (0..columns / 4).map(|quad| 4 * quad) {
                if Self::SIZE == 1 {
                    // One address and no condition leave the loop its registers.
                    for _ in 0..(4 * V * S::LANES).div_ceil(LINE_BYTES) {
                        simd.prefetch(ahead);
                        ahead = ahead.wrapping_add(LINE_BYTES.min(4 * V * S::LANES));
                    }
                } else if Self::SIZE == 2
                    && T < S::FLOAT_TILE_TOKENS
                    && let Some(next) = tile.next
                {
                    let (rows, fetched) = (V * S::LANES, row * columns + column * V * S::LANES);
                    let lines = (4 * rows).div_ceil(LINE_BYTES);
                    simd.prefetch_lines(next[0].wrapping_add(fetched), lines);
                    simd.prefetch_lines(next[1].wrapping_add(fetched), lines);
                }
                simd.add_columns::<4, V, T>(
                    &mut sums,
                    inline!(|c, v| weights(column + c, v)),
                    inline!(|t| &*input(column, t).cast()),
                );
            }
            for column in columns / 4 * 4..columns {
                simd.add_columns::<1, V, T>(
                    &mut sums,
                    inline!(|_, v| weights(column, v)),
                    inline!(|t| &*input(column, t).cast()),
                );
            }
            each(
                &mut sums,
                inline!(|t, v, sum| {
                    simd.store(out(t, v), sum);
                    sum
                }),
            );
        }
    }
}
