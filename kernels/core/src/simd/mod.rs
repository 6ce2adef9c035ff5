//! The vector traits that carry the generic kernels to each instruction set.
//!
//! They are implemented on zero-sized *tokens*, which only a successful feature check can make.
//! Holding one is the proof that its instructions exist, so arithmetic is safe code. Everything
//! here must be inlined into a call of `enter`: left outside, an intrinsic becomes a function call.

mod dot;
mod vector;
mod words;

pub use dot::{Dot, Floats, Group, Ints, TileJob};
pub use vector::Vector;
pub use words::{WordProducts, Words};

/// 1.5 × 2²³. Floats within 2²² of it are one apart, as their bits are, so adding it rounds a number
/// and leaves that in the lowest bits. Unlike `round`, this vectorises anywhere.
pub const ROUNDER: f32 = 12_582_912.0;

/// The most lanes that any vector has.
pub const MAX_LANES: usize = 16;

/// The same bits of each byte of a vector.
#[derive(Clone, Copy)]
pub struct Field<Ints> {
    /// The bytes.
    pub bytes: Ints,
    /// How many bits.
    pub bits: usize,
    /// The place of the lowest.
    pub from: usize,
}

/// Vectors of 32-bit lanes. Unsafe methods need a pointer to `LANES` values, with no more than
/// one value's alignment.
#[allow(missing_docs, clippy::missing_safety_doc)]
pub trait Simd: Copy + Sync + 'static {
    /// 4, 8 or 16.
    const LANES: usize;
    /// The most tokens in a tile of a float product.
    const FLOAT_TILE_TOKENS: usize;
    /// The fewest queries for which converting a page of f16 once, into the cache, beats converting
    /// it in every tile.
    const WIDEN_FROM: usize = usize::MAX;
    /// The same for tokens, and a strip of F16 or BF16 weights.
    const WIDEN_WEIGHTS_FROM: usize = usize::MAX;
    type Floats: Copy;
    type Ints: Copy;
    type Mask: Copy;

    /// Runs `work` in a function that may use this instruction set.
    fn enter<T>(self, work: impl FnOnce() -> T) -> T;
    /// Runs `job` with the tile that fills the registers best for this many tokens.
    fn float_tile(self, tokens: usize, job: impl TileJob);
    /// Prefetches the line at any address, valid or not, to the second-level cache. That one can
    /// wait for more lines at once than the first.
    fn prefetch(self, at: *const u8);
    /// The same for up to four consecutive lines.
    #[inline(always)]
    fn prefetch_lines(self, at: *const u8, lines: usize) {
        for line in 0..lines {
            self.prefetch(at.wrapping_add(64 * line));
        }
    }
    /// The same for a line that is about to be read, to the first-level cache where that helps.
    #[inline(always)]
    fn prefetch_near(self, at: *const u8) {
        self.prefetch(at);
    }

    unsafe fn load(self, at: *const f32) -> Self::Floats;
    unsafe fn load_f16(self, at: *const u16) -> Self::Floats;
    unsafe fn load_bf16(self, at: *const u16) -> Self::Floats;
    unsafe fn load_ints(self, at: *const i32) -> Self::Ints;
    unsafe fn load_i8(self, at: *const i8) -> Self::Ints;
    unsafe fn store(self, at: *mut f32, x: Self::Floats);
    unsafe fn store_f16(self, at: *mut u16, x: Self::Floats);
    /// Transposes a square of `LANES` rows, which lie a stride apart.
    unsafe fn transpose(self, from: *const f32, from_stride: usize, to: *mut f32, to_stride: usize);

    fn splat(self, value: f32) -> Self::Floats;
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn div(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`, rounded once or twice.
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    fn sqrt(self, x: Self::Floats) -> Self::Floats;
    fn floor(self, x: Self::Floats) -> Self::Floats;
    /// NaN if either is NaN, and -0 is below +0.
    fn maximum(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// NaN if either is NaN, and -0 is below +0.
    fn minimum(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// A cheaper maximum, which is sure to keep only a NaN in `x`.
    fn at_least(self, x: Self::Floats, bound: Self::Floats) -> Self::Floats;
    /// A cheaper minimum, which is sure to keep only a NaN in `x`.
    fn at_most(self, x: Self::Floats, bound: Self::Floats) -> Self::Floats;
    /// Swaps lanes `2i` and `2i + 1`.
    fn swap_pairs(self, x: Self::Floats) -> Self::Floats;
    fn sum_lanes(self, x: Self::Floats) -> f32;
    /// The largest lane. A NaN may be missed.
    fn largest_lane(self, x: Self::Floats) -> f32;

    fn less(self, a: Self::Floats, b: Self::Floats) -> Self::Mask;
    fn is_nan(self, x: Self::Floats) -> Self::Mask;
    fn select(self, mask: Self::Mask, yes: Self::Floats, no: Self::Floats) -> Self::Floats;
    fn any(self, mask: Self::Mask) -> bool;

    fn bits(self, x: Self::Floats) -> Self::Ints;
    fn with_bits(self, bits: Self::Ints) -> Self::Floats;
    fn convert(self, x: Self::Ints) -> Self::Floats;
    fn splat_int(self, value: i32) -> Self::Ints;
    fn add_ints(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn mul_ints(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn max_ints(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn largest_int(self, x: Self::Ints) -> i32;
    fn and(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn xor(self, a: Self::Ints, b: Self::Ints) -> Self::Ints;
    fn shift_left(self, x: Self::Ints, bits: usize) -> Self::Ints;
    /// Shifts zeros in.
    fn shift_right(self, x: Self::Ints, bits: usize) -> Self::Ints;

    /// Replaces each byte, which is below 16, with its entry in a table.
    fn look_up(self, table: &[i8; 16], bytes: Self::Ints) -> Self::Ints;
    /// Rounds `values * factor`, which lie within ±127, to the nearest whole numbers.
    fn round_to_bytes(self, values: &[f32; 32], factor: f32) -> [i8; 32];
    /// The sum of each half.
    fn sum_halves(self, bytes: &[i8; 32]) -> [i32; 2];

    /// Returns `x`, and forces it to be computed at this point. LLVM would otherwise reorder the
    /// work of a tile, and spill the values that are left waiting.
    #[inline(always)]
    fn pin(self, x: Self::Floats) -> Self::Floats {
        x
    }

    /// `sums[t][v] += weights(c, v) * inputs(t)[c]`, for each of `C` columns in order.
    #[inline(always)]
    fn add_columns<'a, const C: usize, const V: usize, const T: usize>(
        self,
        sums: &mut [[Self::Floats; V]; T],
        weights: impl Fn(usize, usize) -> Self::Floats,
        inputs: impl Fn(usize) -> &'a [f32; C],
    ) {
        for column in 0..C {
            // The shorter side of the tile stays in registers while the longer side is loaded.
            let (outer, inner) = if T < V { (V, T) } else { (T, V) };
            for slow in 0..outer {
                for fast in 0..inner {
                    let (t, v) = if T < V { (fast, slow) } else { (slow, fast) };
                    let input = self.splat(inputs(t)[column]);
                    sums[t][v] = self.pin(self.mul_add(weights(column, v), input, sums[t][v]));
                }
            }
        }
    }

    /// As [`load_f16`](Self::load_f16), for the first or the second of two vectors that are both
    /// read. If a panel has several vectors, the two must lie side by side.
    #[inline(always)]
    unsafe fn load_f16_of_two(self, at: *const u16, _is_second: bool) -> Self::Floats {
        // SAFETY: the caller vouches for the vector.
        unsafe { self.load_f16(at) }
    }

    /// `V` vectors of consecutive bytes.
    #[inline(always)]
    unsafe fn load_i8_vectors<const V: usize>(self, at: *const i8) -> [Self::Ints; V] {
        let mut vectors = [self.splat_int(0); V];
        for (index, vector) in vectors.iter_mut().enumerate() {
            // SAFETY: the caller vouches for `V` vectors.
            *vector = unsafe { self.load_i8(at.add(index * Self::LANES)) };
        }
        vectors
    }

    /// Stacks a field of each `high` byte on a field of each `low` one, and clears the rest.
    #[inline(always)]
    fn stack_fields(self, low: Field<Self::Ints>, high: Field<Self::Ints>) -> Self::Ints {
        self.xor(self.field(low, 0), self.field(high, low.bits))
    }

    /// Makes six bits of the top two of three bytes, the highest first.
    #[inline(always)]
    fn stack_tops(self, [high, middle, low]: [Self::Ints; 3]) -> Self::Ints {
        let top = crate::inline!(|bytes, to| self.field(Field { bytes, bits: 2, from: 6 }, to));
        self.xor(self.xor(top(high, 4), top(middle, 2)), top(low, 0))
    }

    /// Moves a field of each byte to bit `to`, and clears the rest.
    #[inline(always)]
    fn field(self, Field { bytes, bits, from }: Field<Self::Ints>, to: usize) -> Self::Ints {
        let moved = if from > to {
            self.shift_right(bytes, from - to)
        } else {
            self.shift_left(bytes, to - from)
        };
        self.and(moved, self.splat_int(i32::from_ne_bytes([(((1u32 << bits) - 1) << to) as u8; 4])))
    }
}

/// Defines a token's methods, each as an expression of intrinsics.
#[macro_export]
macro_rules! intrinsics {
    ($($($word:ident)+ ($($name:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        $($word)+(self, $($name: $type),*) $(-> $result)? {
            // SAFETY: the token proves that the CPU has these instructions, and the callers of
            // unsafe methods vouch for their pointers.
            unsafe { $body }
        }
    )*};
}

/// A `for` loop over a few literals, written out so that each is a constant in the body.
#[macro_export]
macro_rules! unroll {
    (for $name:ident in [$($value:literal),*] $body:block) => {$({
        let $name: usize = $value;
        $body
    })*};
}

/// A closure that is sure to be inlined, as one that holds intrinsics must be.
#[macro_export]
macro_rules! inline {
    (|| $body:expr) => {
        $crate::simd::once(
            #[inline(always)]
            || $body,
        )
    };
    ($closure:expr) => {
        // Stable Rust takes an attribute on a closure only where it is an argument.
        ::std::convert::identity(
            #[inline(always)]
            $closure,
        )
    };
}

/// Makes a closure `FnOnce` from the start. Any other kind is called through a shim that does not
/// share its `inline` attribute.
#[inline(always)]
pub fn once<T, F: FnOnce() -> T>(work: F) -> F {
    work
}
