//! The inner loop of a quantised product: a strip of some panels by a few tokens.
//!
//! Each SIMD lane holds one weight row. Products of bytes are summed as integers for as long as the
//! same float scales apply: for a run of 32 weights, or for a whole block when its groups have
//! integer scales.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{Ordering, compiler_fence};

use crate::format::{RUN_LEN, Table};
use crate::packed::{Codes, LINE_BYTES, Packing, STEPS, Scales};
use crate::simd::{Dot, Field, Floats, Group, Ints, Simd, TileJob};
use crate::{PANEL_ROWS, QuantisedRun, inline, unroll};

/// The hardware prefetcher needs about this many consecutive bytes to recognise a stream.
const LEAST_STREAM_BYTES: usize = 16 << 10;

/// The size of a decoded run.
const EXPANDED_RUN_BYTES: usize = STEPS * LINE_BYTES;

/// One step's codes, a byte each, for a vector of rows.
///
/// # Safety
/// `run` points into the first line of a run, at least a vector before that line's end.
#[inline(always)]
pub(super) unsafe fn decode<S: Simd, P: Packing>(
    simd: S,
    run: *const u8,
    step: usize,
    table: &Table,
) -> S::Ints {
    // SAFETY: the run has the lines that its layout names, and the caller vouches for the place.
    let line = inline!(|line: usize| unsafe { simd.load_ints(run.add(line * LINE_BYTES).cast()) });
    let field = inline!(|plane: usize| {
        let (index, from) = P::LAYOUT.locate(plane, step);
        Field { bytes: line(index), bits: P::LAYOUT.planes[plane].bits, from }
    });
    match (P::LAYOUT.codes, P::LAYOUT.planes) {
        _ if P::LAYOUT.is_scattered(step) => {
            let (first, _) = P::LAYOUT.locate(0, step);
            simd.stack_tops([line(first), line(first + 1), line(first + 2)])
        }
        (Codes::Signed, _) => field(0).bytes,
        (Codes::Table, _) => simd.look_up(&table.values, simd.field(field(0), 0)),
        (_, [plane]) => simd.field(field(0), plane.at),
        _ => simd.stack_fields(field(0), field(1)),
    }
}

/// Whether a tier takes a layout's signed codes with an offset of 128.
const fn offsets_signed<D: Dot, P: Packing>() -> bool {
    D::UNSIGNED_CODES && P::LAYOUT.is_signed()
}

/// Decoded codes, as a tier takes them.
#[inline(always)]
pub(super) fn for_tier<D: Dot, P: Packing>(dot: D, codes: Ints<D>) -> Ints<D> {
    let (simd, signs) = (dot.simd(), i32::from_ne_bytes([0x80; 4]));
    if const { offsets_signed::<D, P>() } { simd.xor(codes, simd.splat_int(signs)) } else { codes }
}

/// Whether a tier has anything to gain by expanding a layout.
pub(super) const fn worth_expanding<D: Dot, P: Packing>() -> bool {
    P::LAYOUT.bits() < 8 || D::PAIRS_TOKENS || D::UNSIGNED_CODES
}

/// A strip of some panels, and the tokens to multiply it by.
pub(super) struct Tile<'a, D, P> {
    pub dot: D,
    /// Starts at the strip's first packed block.
    pub weights: &'a [u8],
    /// How many blocks each panel has in the strip.
    pub blocks: usize,
    pub panels: usize,
    /// The distance from one panel to the next.
    pub panel_bytes: usize,
    pub table: &'a Table,
    /// The codes, if they have been decoded. Only for [`Dot::STRIP_PANELS`] and a full tile.
    pub expanded: Option<&'a [f32]>,
    /// Whether many tiles share the strip, which the outer loop has then prefetched.
    pub is_shared: bool,
    /// Starts with a [`QuantisedRun`] for each run of a panel.
    pub inputs: &'a [u8],
    pub out: &'a mut [f32],
    pub out_stride: usize,
    /// Whether `out` holds the sums of earlier strips.
    pub adds: bool,
    pub packing: PhantomData<P>,
}

impl<D: Dot, P: Packing> TileJob for Tile<'_, D, P> {
    #[inline(always)]
    fn run<const V: usize, const NARROW: usize, const T: usize>(mut self) {
        let (dot, panels) = (self.dot, self.panels);
        if const { T == D::TILE_TOKENS && worth_expanding::<D, P>() } && self.expanded.is_some() {
            dot.with_features(inline!(|| self.multiply::<V, T, true>(0..D::STRIP_PANELS)));
        } else if const { V > NARROW && T < D::TILE_TOKENS } {
            let streams = V * D::Simd::LANES / PANEL_ROWS;
            let is_long = self.weights.len() >= streams * LEAST_STREAM_BYTES;
            let wide =
                if is_long && !dot.prefers_plain_stream() { panels - panels % streams } else { 0 };
            dot.with_features(inline!(|| {
                self.multiply::<V, T, false>(0..wide);
                self.multiply::<NARROW, T, false>(wide..panels);
            }));
        } else {
            dot.with_features(inline!(|| self.multiply::<NARROW, T, false>(0..panels)));
        }
    }
}

impl<D: Dot, P: Packing> Tile<'_, D, P> {
    /// A tile that spans several panels takes one from each of that many equal parts of `panels`,
    /// because memory serves a few long sequential streams faster than one.
    #[inline(always)]
    fn multiply<const V: usize, const T: usize, const EXPANDED: bool>(
        &mut self,
        panels: Range<usize>,
    ) {
        let (simd, lanes, layout) = (self.dot.simd(), D::Simd::LANES, P::LAYOUT);
        let (blocks, streams) = (self.blocks, (V * lanes).div_ceil(PANEL_ROWS));
        let (panel_bytes, stream_panels) = (self.panel_bytes, panels.len() / streams);
        let expanded = self.expanded.unwrap_or_default();
        assert!((streams * PANEL_ROWS).is_multiple_of(V * lanes));
        assert!(self.inputs.len() >= blocks * layout.runs * size_of::<QuantisedRun<T>>());
        assert!(
            self.weights.len() + panel_bytes >= panels.end * panel_bytes + blocks * layout.bytes()
        );
        assert!(self.out.len() >= (T - 1) * self.out_stride + panels.end * PANEL_ROWS);
        if EXPANDED {
            assert!(panels.len() == streams && blocks * layout.columns() <= D::STRIP_COLUMNS);
            assert!(size_of_val(expanded) >= streams * D::STRIP_COLUMNS * PANEL_ROWS);
        }

        let prefetches = if const { T == D::TILE_TOKENS && !worth_expanding::<D, P>() } {
            !self.is_shared
        } else {
            T > 1 || !self.dot.prefers_plain_stream()
        };
        let tile_rows = V * lanes / streams;
        for tile in 0..stream_panels * PANEL_ROWS / tile_rows {
            let row = panels.start * PANEL_ROWS + tile * tile_rows;
            // SAFETY: the assertions above keep every pointer within its slice, and the product's
            // own checks have shown the weights and the inputs to be aligned.
            unsafe {
                let (out, out_stride) = (self.out.as_mut_ptr().add(row), self.out_stride);
                let out = |token: usize, vector: usize| {
                    let (stream, row) = (vector * lanes / PANEL_ROWS, vector * lanes % PANEL_ROWS);
                    out.add(token * out_stride + stream * stream_panels * PANEL_ROWS + row)
                };
                let mut sums = [[simd.splat(0.0); V]; T];
                if self.adds {
                    each(&mut sums, inline!(|t, v, _| simd.load(out(t, v))));
                }
                let mut block = Cursor::<D, P, V, T, EXPANDED> {
                    dot: self.dot,
                    table: self.table,
                    row: row % PANEL_ROWS,
                    weights: self.weights.as_ptr().add(row / PANEL_ROWS * panel_bytes),
                    stream_bytes: stream_panels * panel_bytes,
                    prefetches,
                    expanded: expanded.as_ptr().cast(),
                    inputs: self.inputs.as_ptr().cast(),
                    packing: PhantomData,
                };
                for _ in 0..blocks {
                    if layout.is_grouped() {
                        block.add_grouped(&mut sums)
                    } else {
                        block.add_plain(&mut sums)
                    }
                    block.advance();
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
}

/// Replaces each accumulator with `update(token, vector, accumulator)`.
#[inline(always)]
pub(super) fn each<X: Copy, const V: usize, const T: usize>(
    tile: &mut [[X; V]; T],
    update: impl Fn(usize, usize, X) -> X,
) {
    for (token, vectors) in tile.iter_mut().enumerate() {
        for (vector, lanes) in vectors.iter_mut().enumerate() {
            *lanes = update(token, vector, *lanes);
        }
    }
}

/// Where a tile has got to: one packed block, its decoded codes if `EXPANDED`, and its inputs.
/// Every method needs all three to be there in full.
struct Cursor<'a, D, P, const V: usize, const T: usize, const EXPANDED: bool> {
    dot: D,
    table: &'a Table,
    /// The first of the tile's rows in the panel.
    row: usize,
    weights: *const u8,
    /// How far apart the blocks lie, in a tile that spans several panels.
    stream_bytes: usize,
    prefetches: bool,
    expanded: *const u8,
    inputs: *const QuantisedRun<T>,
    packing: PhantomData<P>,
}

impl<D: Dot, P: Packing, const V: usize, const T: usize, const EXPANDED: bool>
    Cursor<'_, D, P, V, T, EXPANDED>
{
    #[inline(always)]
    fn advance(&mut self) {
        self.weights = self.weights.wrapping_add(P::LAYOUT.bytes());
        self.expanded = self.expanded.wrapping_add(P::LAYOUT.runs * EXPANDED_RUN_BYTES);
        self.inputs = self.inputs.wrapping_add(P::LAYOUT.runs);
    }

    /// How far a vector's block is from the first, and its first row there.
    #[inline(always)]
    fn place(&self, vector: usize) -> (usize, usize) {
        let row = vector * D::Simd::LANES;
        (row / PANEL_ROWS * self.stream_bytes, self.row + row % PANEL_ROWS)
    }

    /// Prefetches weights further on, as many bytes as one run takes.
    #[inline(always)]
    fn prefetch(&self, run: usize) {
        if D::STREAM_AHEAD > 0 && !EXPANDED && self.prefetches {
            let share = const { P::LAYOUT.bytes().div_ceil(P::LAYOUT.runs) };
            let start = self.weights.wrapping_add(D::STREAM_AHEAD + run * share);
            for stream in 0..(V * D::Simd::LANES).div_ceil(PANEL_ROWS) {
                let start = start.wrapping_add(stream * self.stream_bytes);
                for line in 0..share.div_ceil(LINE_BYTES) {
                    self.dot.simd().prefetch_near(start.wrapping_add(line * LINE_BYTES));
                }
            }
        }
    }

    /// `sums += scale * input scale * Σ code * input + min * input total`, run by run.
    #[inline(always)]
    unsafe fn add_plain(&self, sums: &mut [[Floats<D>; V]; T]) {
        let (simd, layout) = (self.dot.simd(), P::LAYOUT);
        for run in 0..layout.runs {
            // SAFETY: the block has this run, its scales, and mins if its layout says so.
            unsafe {
                self.prefetch(run);
                let inputs = &*self.inputs.add(run);
                // One token has registers to spare, and an in-order core then never waits for these.
                let early = if T == 1 { Some((self.scales(), inputs.scales)) } else { None };
                let whole = self.dot.sums::<P, V, T>(self.group(run, 0));
                let scales =
                    if let Some(early) = early { early } else { (self.scales(), inputs.scales) };
                add_scaled::<D, P, V, T>(self.dot, sums, whole, scales);
                if layout.has_mins() {
                    add_mins(simd, sums, self.halves(layout.mins_at()), &inputs.terms[0]);
                }
            }
        }
    }

    /// The same for a block whose groups have integer scales, which apply before the float ones.
    #[inline(always)]
    unsafe fn add_grouped(&self, sums: &mut [[Floats<D>; V]; T]) {
        let (simd, layout) = (self.dot.simd(), P::LAYOUT);
        let groups_in_run = RUN_LEN / layout.group_len();
        // SAFETY: the block has these runs and groups, and mins if its layout says so.
        unsafe {
            let mut whole = [[simd.splat_int(0); V]; T];
            for run in 0..layout.runs {
                self.prefetch(run);
                unroll!(for half in [0, 1] {
                    if half < groups_in_run {
                        let scales =
                            self.bytes(layout.group_scales_at(), run * groups_in_run + half);
                        self.dot.add_scaled_sums::<P, V, T>(
                            self.group(run, half),
                            scales,
                            &mut whole,
                        );
                        // Both halves read the same lines. Loading them again beats spilling them.
                        compiler_fence(Ordering::SeqCst);
                    }
                });
            }
            add_scaled::<D, P, V, T>(self.dot, sums, whole, (self.scales(), (*self.inputs).scales));

            if layout.has_mins() {
                let mut totals = [[simd.splat(0.0); V]; T];
                for group in 0..layout.groups() {
                    let mut mins = [simd.splat(0.0); V];
                    for (min, whole) in
                        mins.iter_mut().zip(self.bytes(layout.group_mins_at(), group))
                    {
                        *min = simd.convert(whole);
                    }
                    let inputs = &*self.inputs.add(group / groups_in_run);
                    add_mins(simd, &mut totals, mins, &inputs.terms[group % groups_in_run]);
                }
                let mins = self.halves(layout.mins_at());
                each(
                    sums,
                    inline!(|t: usize, v: usize, sum| simd.mul_add(totals[t][v], mins[v], sum)),
                );
            }
        }
    }

    /// The tile's share of the block's float scales.
    #[inline(always)]
    unsafe fn scales(&self) -> [Floats<D>; V] {
        let simd = self.dot.simd();
        // SAFETY: a block starts with its scales.
        let mut scales = unsafe { self.halves(0) };
        if P::LAYOUT.is_grouped() && matches!(P::LAYOUT.codes, Codes::Table) {
            for scale in &mut scales {
                *scale = simd.mul(*scale, simd.splat(self.table.unit));
            }
        }
        scales
    }

    /// The first or the second group of a run.
    #[inline(always)]
    unsafe fn group(
        &self,
        run: usize,
        half: usize,
    ) -> Group<'_, impl Fn(usize, usize) -> Ints<D>, T> {
        let (simd, layout) = (self.dot.simd(), P::LAYOUT);
        // SAFETY: the caller names a run of the block, and a tier asks only for the steps of a
        // run and the vectors of its tile.
        unsafe {
            let (start, count) = if EXPANDED {
                (self.expanded.add(run * EXPANDED_RUN_BYTES), STEPS)
            } else {
                (self.weights.add(layout.codes_at() + run * layout.run_bytes()), layout.bits())
            };
            let codes = inline!(move |step: usize, vector: usize| {
                let (block, row) = self.place(vector);
                if EXPANDED {
                    let panel =
                        vector * D::Simd::LANES / PANEL_ROWS * D::STRIP_COLUMNS * PANEL_ROWS;
                    simd.load_ints(start.add(panel + step * LINE_BYTES + 4 * row).cast())
                } else {
                    let lane = start.add(block + 4 * row);
                    for_tier::<D, P>(self.dot, decode::<D::Simd, P>(simd, lane, step, self.table))
                }
            });
            let inputs = &*self.inputs.add(run);
            let has_offset =
                const { matches!(P::LAYOUT.codes, Codes::Offset(_)) || offsets_signed::<D, P>() };
            let starts = has_offset.then_some(&inputs.terms[half]);
            Group {
                codes,
                lines: std::slice::from_raw_parts(start.cast(), count),
                arranged: EXPANDED,
                first_step: half * STEPS / 2,
                inputs: &inputs.values,
                starts,
            }
        }
    }

    /// The tile's share of the sixteen 16-bit floats at an offset in the block.
    #[inline(always)]
    unsafe fn halves(&self, offset: usize) -> [Floats<D>; V] {
        let simd = self.dot.simd();
        let mut vectors = [simd.splat(0.0); V];
        for (index, vector) in vectors.iter_mut().enumerate() {
            // SAFETY: the caller vouches for the offset, and the tile lies within the 16 rows.
            *vector = unsafe {
                let (block, row) = self.place(index);
                let at = self.weights.add(block + offset).cast::<u16>().add(row);
                if matches!(P::LAYOUT.scales, Scales::Bf16) {
                    simd.load_bf16(at)
                } else {
                    simd.load_f16_of_two(at, index % 2 == 1)
                }
            };
        }
        vectors
    }

    /// The tile's share of one group's sixteen bytes, in the array at an offset in the block.
    #[inline(always)]
    unsafe fn bytes(&self, offset: usize, group: usize) -> [Ints<D>; V] {
        let simd = self.dot.simd();
        // SAFETY: the caller vouches for the group, and each vector lies within its panel's rows.
        unsafe {
            let at = inline!(|vector: usize| {
                let (block, row) = self.place(vector);
                self.weights.add(block + offset + group * PANEL_ROWS + row).cast()
            });
            if V * D::Simd::LANES <= PANEL_ROWS {
                return simd.load_i8_vectors(at(0));
            }
            let mut vectors = [simd.splat_int(0); V];
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = simd.load_i8(at(index));
            }
            vectors
        }
    }
}

/// `sums += scale * input scale * whole`.
#[inline(always)]
fn add_scaled<D: Dot, P: Packing, const V: usize, const T: usize>(
    dot: D,
    sums: &mut [[Floats<D>; V]; T],
    whole: [[Ints<D>; V]; T],
    (scales, input_scales): ([Floats<D>; V], [f32; T]),
) {
    each(
        sums,
        inline!(|t: usize, v: usize, sum| {
            dot.add_scaled::<P>(sum, whole[t][v], [scales[v], dot.simd().splat(input_scales[t])])
        }),
    );
}

#[inline(always)]
fn add_mins<S: Simd, const V: usize, const T: usize>(
    simd: S,
    sums: &mut [[S::Floats; V]; T],
    mins: [S::Floats; V],
    totals: &[u32; T],
) {
    each(
        sums,
        inline!(|t: usize, v: usize, sum| simd.mul_add(
            mins[v],
            simd.splat(f32::from_bits(totals[t])),
            sum
        )),
    );
}
