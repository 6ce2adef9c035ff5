//! GEMM with a scale for each span: the loop over strips, and the scaling of their sums.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Prefetcher, count_panels};
use crate::simd::{Simd, Vector};
use crate::{InputForm, Inputs, PANEL_ROWS, Panels, Rows, SPAN_BLOCK, SPAN_COLUMNS, Span, inline};

/// The most rows in a strip.
pub const STRIP_ROWS: usize = 2 * PANEL_ROWS;

/// Four columns of a strip: for each of 32 rows, four bytes. As words, they are the even columns of
/// 16 rows, and then the odd ones.
pub type Step = [i32; STRIP_ROWS];

/// One span of a panel or two, converted. It stays in the first-level cache.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Strip {
    pub steps: [Step; SPAN_COLUMNS / 4],
    pub scales: [f32; STRIP_ROWS],
}

// SAFETY: it is only arrays of 32-bit numbers, with no padding.
unsafe impl Zeroable for Strip {}
// SAFETY: as above.
unsafe impl Pod for Strip {}

/// Lays rows out in spans. `round(token, inputs, tile)` writes one token's share of a tile's values
/// for a span, and gives their scale and what their sums start from.
#[inline]
pub(super) fn prepare(
    form: InputForm,
    rows: Rows<'_>,
    prepared: &mut [u8],
    mut round: impl FnMut(usize, &[f32], &mut [u8]) -> (f32, i32),
) {
    let (tokens, columns) = (form.tile_tokens, rows.columns());
    assert_eq!(form.bytes(rows.count(), columns), Some(prepared.len()));
    assert!(columns.is_multiple_of(SPAN_BLOCK));
    if prepared.is_empty() {
        return;
    }
    let tile_bytes = prepared.len() / rows.count().div_ceil(tokens);
    for (index, tile) in prepared.chunks_exact_mut(tile_bytes).enumerate() {
        let rows = rows.window(index * tokens, tokens);
        if rows.count() < tokens {
            tile.fill(0);
        }
        for token in 0..rows.count() {
            for span in form.encoding.spans(columns) {
                let (values, numbers) =
                    tile[tokens * span.offset..].split_at_mut(tokens * span.value_bytes);
                let (scale, start) = round(token, &rows.row(token)[span.columns], values);
                let numbers = numbers.as_chunks_mut().0;
                (numbers[token], numbers[tokens + token]) =
                    (scale.to_ne_bytes(), start.to_ne_bytes());
            }
        }
    }
}

/// Has `convert` make each strip of `strip_rows` rows in turn, and `multiply` add its product to
/// `out`. Both get what the strip leaves of the scratch memory.
#[inline]
pub(super) fn multiply(
    (weights, strip_rows): (Panels<'_>, usize),
    inputs: Inputs<'_>,
    out: &mut [f32],
    scratch: &mut [u8],
    convert: impl Fn(Panels<'_>, Range<usize>, &mut Strip, &mut [u8]),
    multiply: impl Fn(StripProduct<'_>, &mut [u8]),
) {
    let out_stride = count_panels(weights, inputs, out) * PANEL_ROWS;
    if out.is_empty() {
        return;
    }
    let (strip, scratch) = scratch.split_at_mut(size_of::<Strip>());
    let strip: &mut Strip = bytemuck::from_bytes_mut(strip);
    out.fill(0.0);

    let groups = weights.bytes.chunks(strip_rows / PANEL_ROWS * weights.panel_bytes());
    for (index, bytes) in groups.enumerate() {
        let panels = Panels { bytes, ..weights };
        for span in inputs.form.encoding.spans(weights.columns) {
            convert(panels, span.columns.clone(), strip, scratch);
            let out = &mut out[index * strip_rows..];
            multiply(StripProduct::new(strip, panels, span, inputs, out, out_stride), scratch);
        }
    }
}

/// A strip, and the same span of every token's inputs.
pub struct StripProduct<'a> {
    /// The weights. Rows past [`rows`](Self::rows) hold anything.
    pub steps: &'a [Step],
    /// 16 or 32.
    pub rows: usize,
    /// The number of tokens. The last tile is whole even so.
    pub tokens: usize,
    /// The bytes from one tile to the next.
    pub tile_bytes: usize,
    /// Starts with the first tile's span.
    inputs: &'a [u8],
    /// The bytes that one token's values take in the span.
    value_bytes: usize,
    scales: &'a [f32; STRIP_ROWS],
    out: &'a mut [f32],
    out_stride: usize,
    /// Fetches the packed weights of the next strip, from each of its panels.
    prefetcher: Prefetcher,
    panel_bytes: usize,
}

/// One span of `T` tokens.
pub struct Tile<'a, const T: usize> {
    /// The values, interleaved as the tier has asked.
    pub values: &'a [i32],
    /// What each token's sums start from, to cancel the offset of unsigned weights.
    pub starts: &'a [i32; T],
    scales: &'a [f32; T],
}

impl<'a> StripProduct<'a> {
    fn new(
        strip: &'a Strip,
        panels: Panels<'_>,
        span: Span,
        inputs: Inputs<'a>,
        out: &'a mut [f32],
        out_stride: usize,
    ) -> Self {
        let (panel_bytes, tile_tokens) = (panels.panel_bytes(), inputs.form.tile_tokens);
        let tiles = inputs.tokens.div_ceil(tile_tokens);
        let bytes_of =
            |columns| (columns as u64 * panel_bytes as u64 / panels.columns as u64) as usize;
        let is_last = span.columns.end == panels.columns;
        let next = if is_last { panels.bytes.len() } else { bytes_of(span.columns.end) };
        let next = panels.bytes.as_ptr().wrapping_add(next);
        Self {
            steps: &strip.steps[..span.columns.len() / 4],
            rows: panels.bytes.len() / panel_bytes * PANEL_ROWS,
            tokens: inputs.tokens,
            tile_bytes: inputs.bytes.len() / tiles,
            inputs: &inputs.bytes[tile_tokens * span.offset..],
            value_bytes: span.value_bytes,
            scales: &strip.scales,
            out,
            out_stride,
            prefetcher: Prefetcher::new(next, bytes_of(span.columns.len()), tiles),
            panel_bytes,
        }
    }

    /// The inputs from the tile that starts with the token `first`, to the end of the last tile.
    #[inline(always)]
    pub fn inputs<const T: usize>(&self, first: usize) -> &'a [u8] {
        &self.inputs[first / T * self.tile_bytes..]
    }

    /// The tile that starts with the token `first`.
    #[inline(always)]
    pub fn tile<const T: usize>(&self, first: usize) -> Tile<'a, T> {
        let words = bytemuck::cast_slice::<u8, i32>(self.inputs::<T>(first));
        let (values, numbers) = words.split_at(T * self.value_bytes / 4);
        let scales = bytemuck::cast_slice(numbers).first_chunk().expect("the tile is whole");
        Tile { values, starts: &numbers.as_chunks().0[1], scales }
    }

    /// Runs a kernel that sums in registers: `sums(steps, row, tile)` has two vectors of rows from
    /// `row` on, for each token.
    #[inline(always)]
    pub fn sum_in_registers<S: Simd, const T: usize>(
        mut self,
        simd: S,
        sums: impl Fn(&[Step], usize, &Tile<'_, T>) -> [[S::Ints; 2]; T],
    ) {
        for first in (0..self.tokens).step_by(T) {
            let tile = self.tile::<T>(first);
            for row in (0..self.rows).step_by(2 * S::LANES) {
                assert!(row + 2 * S::LANES <= STRIP_ROWS);
                let sums = sums(self.steps, row, &tile);
                if first + T <= self.tokens && row + 2 * S::LANES <= self.rows {
                    self.add::<S, T, 2>(
                        simd,
                        &tile,
                        (first, T),
                        row,
                        inline!(|t: usize, v: usize| sums[t][v]),
                    );
                } else {
                    let mut stored = [[0; STRIP_ROWS]; T];
                    for (stored, sums) in stored.iter_mut().zip(sums) {
                        for (vector, sums) in sums.into_iter().enumerate() {
                            let stored =
                                bytemuck::cast_slice_mut(&mut stored[row + vector * S::LANES..]);
                            Vector { simd, raw: simd.with_bits(sums) }.write(stored);
                        }
                    }
                    for row in (row..self.rows.min(row + 2 * S::LANES)).step_by(S::LANES) {
                        self.add_stored_rows::<S, T, 1>(simd, first, row, &stored, &[0; T]);
                    }
                }
            }
            self.prefetch(simd);
        }
    }

    /// Takes the sums that a matrix unit has stored for the tile that starts with the token `first`.
    /// It adds each token's start to them. `V` vectors are a panel.
    #[inline(always)]
    pub fn add_stored<S: Simd, const T: usize, const V: usize>(
        &mut self,
        simd: S,
        first: usize,
        sums: &[[i32; STRIP_ROWS]; T],
        starts: &[i32; T],
    ) {
        const { assert!(V * S::LANES == PANEL_ROWS) };
        for row in (0..self.rows).step_by(PANEL_ROWS) {
            self.add_stored_rows::<S, T, V>(simd, first, row, sums, starts);
        }
        self.prefetch(simd);
    }

    #[inline(always)]
    fn add_stored_rows<S: Simd, const T: usize, const V: usize>(
        &mut self,
        simd: S,
        first: usize,
        row: usize,
        sums: &[[i32; STRIP_ROWS]; T],
        starts: &[i32; T],
    ) {
        assert!(row + V * S::LANES <= STRIP_ROWS);
        let sum = inline!(|token: usize, vector: usize| {
            // SAFETY: the assertion covers each vector.
            let sum = unsafe { simd.load_ints(sums[token].as_ptr().add(row + vector * S::LANES)) };
            simd.add_ints(sum, simd.splat_int(starts[token]))
        });
        let tokens = (first, T.min(self.tokens - first));
        self.add::<S, T, V>(simd, &self.tile(first), tokens, row, sum);
    }

    /// `out += sum * weights' scale * token's scale`, for `V` vectors of rows and `count` tokens.
    #[inline(always)]
    fn add<S: Simd, const T: usize, const V: usize>(
        &mut self,
        simd: S,
        tile: &Tile<'_, T>,
        (first, count): (usize, usize),
        row: usize,
        sum: impl Fn(usize, usize) -> S::Ints,
    ) {
        let mut scales = [simd.splat(0.0); V];
        for (vector, scales) in scales.iter_mut().enumerate() {
            *scales =
                Vector::read(simd, &self.scales[row + vector * S::LANES..][..S::LANES], 0.0).raw;
        }
        let (stride, len) = (self.out_stride, (count - 1) * self.out_stride + V * S::LANES);
        let out = self.out[first * stride + row..][..len].as_mut_ptr();
        for token in 0..count {
            let token_scale = simd.splat(tile.scales[token]);
            for (vector, &scales) in scales.iter().enumerate() {
                let scaled = simd.mul(simd.convert(sum(token, vector)), scales);
                // SAFETY: the slice above reaches the last token's last vector.
                unsafe {
                    let at = out.add(token * stride + vector * S::LANES);
                    simd.store(at, simd.mul_add(scaled, token_scale, simd.load(at)));
                }
            }
        }
    }

    #[inline(always)]
    fn prefetch<S: Simd>(&mut self, simd: S) {
        let last_panel = (self.rows / PANEL_ROWS - 1) * self.panel_bytes;
        self.prefetcher.advance(inline!(|at: *const u8| {
            simd.prefetch(at);
            simd.prefetch(at.wrapping_add(last_panel));
        }));
    }
}
