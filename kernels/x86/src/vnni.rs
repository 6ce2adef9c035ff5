//! Sums of products of bytes with VNNI, at either width.
//!
//! `vpdpbusd` multiplies a row's four unsigned codes by four signed inputs, and adds them to the
//! row's 32-bit sum. Nothing saturates, so every layout takes one instruction a step.
//!
//! Each sum is biased by the bits of [`ROUNDER`], so that it ends as a float and needs no conversion.

use siskin_kernels::generic::products::rotated::{ByteGemm, Rotate};
use siskin_kernels::generic::products::strip::{Step, StripProduct, Tile};
use siskin_kernels::packed::{Packing, Scales};
use siskin_kernels::simd::{Dot, Floats, Group, Ints, ROUNDER, Simd};
use siskin_kernels::{SPAN_BLOCK, inline, unroll};

/// A token for VNNI's instructions.
pub(crate) trait Vnni: Dot {
    /// Adds each lane's four products of bytes to its sum.
    fn add_byte_products(
        self,
        sums: Ints<Self>,
        unsigned: Ints<Self>,
        signed: Ints<Self>,
    ) -> Ints<Self>;

    /// Adds each lane's two products of signed 16-bit words to its sum.
    fn add_word_products(self, sums: Ints<Self>, a: Ints<Self>, b: Ints<Self>) -> Ints<Self>;
}

/// [`Dot::sums`], with the bias.
#[inline(always)]
pub(crate) fn sums<D: Vnni, P: Packing, const V: usize, const T: usize>(
    dot: D,
    group: Group<'_, impl Fn(usize, usize) -> Ints<D>, T>,
) -> [[Ints<D>; V]; T] {
    let simd = dot.simd();
    let mut sums = [[simd.bits(simd.splat(ROUNDER)); V]; T];
    if let Some(starts) = group.starts {
        for token in 0..T {
            sums[token] = [simd.splat_int(starts[token] as i32); V];
        }
    }
    unroll!(for index in [0, 1, 2, 3, 4, 5, 6, 7] {
        if index < P::LAYOUT.group_len() / 4 {
            let step = group.step::<P>(index);
            let mut codes = [simd.splat_int(0); V];
            for (vector, codes) in codes.iter_mut().enumerate() {
                *codes = (group.codes)(step, vector);
            }
            for (sums, inputs) in sums.iter_mut().zip(group.inputs) {
                let four = simd.splat_int(bytemuck::cast::<[i8; 4], _>(inputs.as_chunks().0[step]));
                for vector in 0..V {
                    sums[vector] = dot.add_byte_products(sums[vector], codes[vector], four);
                }
            }
        }
    });
    sums
}

/// [`Dot::add_scaled_sums`]. Where a group's sum fits 16 bits, one instruction scales and adds it.
/// Other totals are floats.
#[inline(always)]
pub(crate) fn add_scaled_sums<D: Vnni, P: Packing, const V: usize, const T: usize>(
    dot: D,
    group: Group<'_, impl Fn(usize, usize) -> Ints<D>, T>,
    scales: [Ints<D>; V],
    totals: &mut [[Ints<D>; V]; T],
) {
    let (simd, sums) = (dot.simd(), sums::<D, P, V, T>(dot, group));
    for (totals, sums) in totals.iter_mut().zip(&sums) {
        for vector in 0..V {
            let (total, sum, scale) = (totals[vector], sums[vector], scales[vector]);
            let total = if const { fits_words::<P>() } {
                // The sum's upper word is only its sign and the bias, which must meet a zero.
                dot.add_word_products(total, sum, simd.and(scale, simd.splat_int(0xFFFF)))
            } else {
                let sum = simd.sub(simd.with_bits(sum), simd.splat(ROUNDER));
                simd.bits(simd.mul_add(sum, simd.convert(scale), simd.with_bits(total)))
            };
            totals[vector] = simd.bits(simd.pin(simd.with_bits(total)));
        }
    }
}

/// [`Dot::add_scaled`].
#[inline(always)]
pub(crate) fn add_scaled<D: Vnni, P: Packing>(
    dot: D,
    sum: Floats<D>,
    whole: Ints<D>,
    [scale, input_scale]: [Floats<D>; 2],
) -> Floats<D> {
    let (simd, float) = (dot.simd(), dot.simd().with_bits(whole));
    let scaled = match P::LAYOUT.scales {
        // The bias times an f16 is exact, so it cancels exactly, and all the tokens share it.
        Scales::F16 => simd.mul_add(float, scale, simd.mul(scale, simd.splat(-ROUNDER))),
        Scales::Bf16 => simd.mul(simd.sub(float, simd.splat(ROUNDER)), scale),
        Scales::Grouped { .. } if fits_words::<P>() => simd.mul(simd.convert(whole), scale),
        Scales::Grouped { .. } => simd.mul(float, scale),
    };
    simd.mul_add(scaled, input_scale, sum)
}

/// The GEMM for a long prefill, in tiles of `T` tokens that take turns with a block each.
#[derive(Clone, Copy)]
pub(crate) struct Gemm<D, const T: usize>(pub D);

impl<D: Vnni<Simd: Rotate>, const T: usize> ByteGemm for Gemm<D, T> {
    type Simd = D::Simd;
    /// On a Zen 4, rotating breaks even at about 55 tokens, and gains 15% from here on.
    const FEWEST_TOKENS: usize = 96;
    const TILE_TOKENS: usize = T;
    const INTERLEAVE: usize = SPAN_BLOCK;
    const UNSIGNED_WEIGHTS: bool = true;

    #[inline(always)]
    fn simd(self) -> D::Simd {
        self.0.simd()
    }

    fn multiply(self, product: StripProduct<'_>, _: &mut [u8]) {
        multiply_strip::<D, T>(self.0, product);
    }
}

#[inline(always)]
fn multiply_strip<D: Vnni, const T: usize>(dot: D, product: StripProduct<'_>) {
    const STEPS: usize = SPAN_BLOCK / 4;
    let (simd, tile_bytes) = (dot.simd(), product.tile_bytes);
    let sums = inline!(|steps: &[Step], row: usize, tile: &Tile<'_, T>| {
        let mut sums = [[simd.splat_int(0); 2]; T];
        for (sums, &start) in sums.iter_mut().zip(tile.starts) {
            *sums = [simd.splat_int(start); 2];
        }
        let blocks = tile.values.as_chunks::<STEPS>().0.as_chunks::<T>().0;
        for (steps, inputs) in steps.as_chunks::<STEPS>().0.iter().zip(blocks) {
            let next_tile = inputs.as_ptr().wrapping_byte_add(tile_bytes).cast::<[i32; STEPS]>();
            for (step, rows) in steps.iter().enumerate() {
                simd.prefetch_near(next_tile.wrapping_add(step).cast());
                // SAFETY: the strip has two vectors of rows from `row` on.
                let weights = unsafe {
                    let at = rows.as_ptr().add(row);
                    [simd.load_ints(at), simd.load_ints(at.add(D::Simd::LANES))]
                };
                for (sums, inputs) in sums.iter_mut().zip(inputs) {
                    let four = simd.splat_int(inputs[step]);
                    for (sum, weights) in sums.iter_mut().zip(weights) {
                        *sum = dot.add_byte_products(*sum, weights, four);
                    }
                }
            }
        }
        sums
    });
    dot.with_features(inline!(|| product.sum_in_registers(simd, sums)));
}

const fn fits_words<P: Packing>() -> bool {
    127 * P::LAYOUT.magnitude() * P::LAYOUT.group_len() <= i16::MAX as usize
}
