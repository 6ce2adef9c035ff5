//! The one thing that quantised products ask of an instruction set: sums of products of bytes.

use super::Simd;
use crate::format::RUN_LEN;
use crate::packed::{LINE_BYTES, Packing};

/// Work that is compiled for each shape of tile.
pub trait TileJob {
    /// Runs the job with accumulators for `VECTORS` vectors of rows by `TOKENS` tokens.
    ///
    /// A tile divides a panel, or spans several and then finishes with tiles of `NARROW` vectors,
    /// which must divide one.
    fn run<const VECTORS: usize, const NARROW: usize, const TOKENS: usize>(self);
}

/// A group of 16 or 32 weights of some rows, and the inputs to multiply them by.
pub struct Group<'a, C, const T: usize> {
    /// `codes(step, vector)`: four decoded codes in each lane.
    pub codes: C,
    /// What `codes` reads, for the run of the tile's first panel. Eight lines need no decoding.
    pub lines: &'a [[u8; LINE_BYTES]],
    /// Whether each two steps have been through [`Dot::arrange`].
    pub arranged: bool,
    /// The step of the run at which the group starts: 0 or 4.
    pub first_step: usize,
    /// The whole run's inputs, for each token.
    pub inputs: &'a [[i8; 32]; T],
    /// What [`Dot::starts`] gave for each token, if the layout has an offset.
    pub starts: Option<&'a [u32; T]>,
}

impl<C, const T: usize> Group<'_, C, T> {
    /// The step to take `index`th. Steps `s` and `s + 4` share a line, so a whole run takes them
    /// together, and frees the line's register.
    #[inline(always)]
    pub fn step<P: Packing>(&self, index: usize) -> usize {
        if P::LAYOUT.group_len() == RUN_LEN {
            index / 2 + index % 2 * 4
        } else {
            self.first_step + index
        }
    }
}

/// The vector of floats that a [`Dot`] works on.
pub type Floats<D> = <<D as Dot>::Simd as Simd>::Floats;
/// Its vector of integers.
pub type Ints<D> = <<D as Dot>::Simd as Simd>::Ints;

/// A token for one way of multiplying bytes.
pub trait Dot: Copy + Sync + 'static {
    /// The vectors that it works on.
    type Simd: Simd;
    /// The most tokens in a tile.
    const TILE_TOKENS: usize;
    /// The fewest tokens for which decoding weights once, into the cache, beats decoding them in
    /// registers for every tile.
    const EXPAND_FROM: usize;
    /// The panels in a decoded strip, which is how many a full tile spans.
    const STRIP_PANELS: usize = 1;
    /// The most columns in a strip. At a byte a code, it must stay in the first-level cache.
    const STRIP_COLUMNS: usize = 1024;
    /// How many bytes ahead to prefetch weights that stream past once. 0 leaves it to the hardware.
    const STREAM_AHEAD: usize = 0;
    /// Whether the inputs of an even tile interleave each two tokens, eight values at a time.
    const PAIRS_TOKENS: bool = false;
    /// Whether it multiplies only unsigned codes. Signed ones then reach it with an offset of 128.
    const UNSIGNED_CODES: bool = false;
    /// The bits that stand for 0 in its sums.
    const ZERO_SUM: u32 = 0;

    /// The token for its vectors.
    fn simd(self) -> Self::Simd;

    /// Whether this CPU reads one token's weights fastest as one stream, with no prefetching.
    #[inline(always)]
    fn prefers_plain_stream(self) -> bool {
        false
    }

    /// Runs `work` in a function that may use its instructions.
    fn with_features<T>(self, work: impl FnOnce() -> T) -> T;

    /// Runs `job` with the tile that fills the registers best for this many tokens.
    fn tile(self, tokens: usize, job: impl TileJob);

    /// `Σ (code - offset) * input` over a group, for each token and row.
    fn sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> Ints<Self>, T>,
    ) -> [[Ints<Self>; V]; T];

    /// Adds [`sums`](Self::sums) times each row's scale, which fits a byte, to `totals`.
    #[inline(always)]
    fn add_scaled_sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> Ints<Self>, T>,
        scales: [Ints<Self>; V],
        totals: &mut [[Ints<Self>; V]; T],
    ) {
        self.add_multiples(totals, self.sums::<P, V, T>(group), scales);
    }

    /// `totals += sums * scales`.
    #[inline(always)]
    fn add_multiples<const V: usize, const T: usize>(
        self,
        totals: &mut [[Ints<Self>; V]; T],
        sums: [[Ints<Self>; V]; T],
        scales: [Ints<Self>; V],
    ) {
        for token in 0..T {
            for vector in 0..V {
                let scaled = self.simd().mul_ints(sums[token][vector], scales[vector]);
                totals[token][vector] = self.simd().add_ints(totals[token][vector], scaled);
            }
        }
    }

    /// `sum + whole * scale * input scale`, where `whole` is what [`sums`](Self::sums) gave for a
    /// run, or the total for a block of groups. A tier that overrides this may give them any form.
    #[inline(always)]
    fn add_scaled<P: Packing>(
        self,
        sum: Floats<Self>,
        whole: Ints<Self>,
        [scale, input_scale]: [Floats<Self>; 2],
    ) -> Floats<Self> {
        let simd = self.simd();
        let scale = simd.mul(scale, input_scale);
        simd.mul_add(simd.convert(whole), scale, sum)
    }

    /// Rearranges two consecutive steps of decoded codes into the form that a full tile reads
    /// fastest.
    #[inline(always)]
    fn arrange(self, steps: [Ints<Self>; 2]) -> [Ints<Self>; 2] {
        steps
    }

    /// What a sum starts from so that the codes' offset cancels: `-offset * Σ inputs`, for the
    /// first half of a run, for the second, and for the whole.
    #[inline(always)]
    fn starts(self, inputs: &[i8; 32], offset: i8) -> [u32; 3] {
        let [first, second] = self.simd().sum_halves(inputs);
        let start =
            |sum: i32| Self::ZERO_SUM.wrapping_add_signed(sum * -i32::from(offset.cast_unsigned()));
        [start(first), start(second), start(first + second)]
    }
}
