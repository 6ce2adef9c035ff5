//! The `i8mm` tier: `smmla` multiplies two tokens by two rows, eight columns at a time.
//!
//! Panels keep four columns of four rows in a vector, so two steps are zipped to make the eights,
//! and the 2 × 2 sums are unzipped at the end of a group. An odd number of tokens uses `sdot`.

use std::arch::aarch64::*;
use std::arch::asm;

use siskin_kernels::generic::Generic;
use siskin_kernels::generic::products::rotated::{ByteGemm, RotatedProducts};
use siskin_kernels::generic::products::strip::{Step, StripProduct, Tile};
use siskin_kernels::packed::Packing;
use siskin_kernels::simd::{Dot, Group, Simd, TileJob};
use siskin_kernels::{Features, Products, Tier, inline, intrinsics, unroll};

use crate::dotprod::{self, Dotprod};
use crate::neon::{Neon, array, pipeline};

/// The proof that the CPU has 8-bit matrix multiplication and the dot product.
#[derive(Clone, Copy)]
struct I8mm(());

const PRODUCTS: &dyn Products =
    &RotatedProducts { gemm: Gemm(I8mm(())), others: Generic(I8mm(())) };

pub(crate) fn load() -> Option<Tier> {
    let tier = Tier { products: PRODUCTS, ..dotprod::load()? };
    Features::detect().contains(crate::I8MM.needs).then_some(tier)
}

/// # Safety
/// The CPU has what this tier needs.
pub(crate) unsafe fn products() -> &'static dyn Products {
    PRODUCTS
}

impl Dot for I8mm {
    type Simd = Neon;
    const TILE_TOKENS: usize = 4;
    const EXPAND_FROM: usize = 12;
    const PAIRS_TOKENS: bool = true;

    #[inline(always)]
    fn simd(self) -> Neon {
        Neon
    }

    #[inline(always)]
    fn with_features<T>(self, work: impl FnOnce() -> T) -> T {
        #[inline(never)]
        #[target_feature(enable = "dotprod,i8mm")]
        fn i8mm<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the token proves these features.
        unsafe { i8mm(work) }
    }

    #[inline(always)]
    fn tile(self, tokens: usize, job: impl TileJob) {
        // A whole panel of zipped codes would not fit the registers.
        if tokens == 2 { job.run::<2, 2, 2>() } else { self.dotprod().tile(tokens, job) }
    }

    /// The first two rows' eight columns, and the last two's.
    #[inline(always)]
    fn arrange(self, [first, second]: [int32x4_t; 2]) -> [int32x4_t; 2] {
        self.zip_fours(first, second)
    }

    #[inline(always)]
    fn sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> int32x4_t, T>,
    ) -> [[int32x4_t; V]; T] {
        if T % 2 == 1 {
            return self.dotprod().sums::<P, V, T>(group);
        }
        // Until the end, `sums[2n + h][v]` has tokens 2n and 2n + 1 by half `h` of vector `v`.
        let mut sums = [[Neon.splat_int(0); V]; T];
        if let Some(starts) = group.starts {
            for (sums, starts) in sums.as_chunks_mut().0.iter_mut().zip(starts.as_chunks().0) {
                *sums = [[self.twice_each(starts); V]; 2];
            }
        }
        let inputs = group.inputs.as_flattened().as_chunks::<16>().0;
        let load = inline!(|index: usize| {
            let step = if P::LAYOUT.group_len() == 32 {
                [0, 4, 2, 6][index]
            } else {
                group.first_step + 2 * index
            };
            let codes =
                array::<_, V>(inline!(|v| [(group.codes)(step, v), (group.codes)(step + 1, v)]));
            (codes, array::<_, T>(inline!(|t: usize| Neon.sixteen(&inputs[t / 2 * 4 + step / 2]))))
        });
        let multiply = inline!(|_, (codes, inputs): ([[int32x4_t; 2]; V], [int32x4_t; T])| {
            for (vector, codes) in codes.into_iter().enumerate() {
                let codes = if group.arranged { codes } else { self.arrange(codes) };
                for (t, sums) in sums.iter_mut().enumerate() {
                    // SAFETY: the token proves this feature.
                    sums[vector] = unsafe { smmla(sums[vector], inputs[t], codes[t % 2]) };
                }
            }
        });
        pipeline(P::LAYOUT.group_len() / 8, load, multiply);
        self.unzip(sums)
    }
}

/// The GEMM for a long prefill: 8 rows by 12 tokens.
#[derive(Clone, Copy)]
struct Gemm(I8mm);

impl ByteGemm for Gemm {
    type Simd = Neon;
    const FEWEST_TOKENS: usize = crate::FEWEST_ROTATED_TOKENS;
    const TILE_TOKENS: usize = 12;
    const INTERLEAVE: usize = 8;

    #[inline(always)]
    fn simd(self) -> Neon {
        Neon
    }

    #[inline(always)]
    fn arrange(self, steps: [int32x4_t; 2]) -> [int32x4_t; 2] {
        self.0.arrange(steps)
    }

    fn multiply(self, product: StripProduct<'_>, _: &mut [u8]) {
        let sums = inline!(|steps: &[Step], row: usize, tile: &Tile<'_, 12>| {
            let mut sums = [[Neon.splat_int(0); 2]; 12];
            let pairs = tile.values.as_chunks::<4>().0.as_chunks::<6>().0.as_chunks::<4>().0;
            for (steps, pairs) in steps.as_chunks::<8>().0.iter().zip(pairs) {
                unroll!(for pair_of_steps in [0, 1, 2, 3] {
                    let halves = array::<_, 2>(inline!(
                        |half: usize| Neon.eight_rows(&steps[2 * pair_of_steps + half], row)
                    ));
                    let multiply = inline!(|pair: usize, inputs| {
                        for (sums, weights) in sums[2 * pair..].iter_mut().zip(halves) {
                            for (sum, weights) in sums.iter_mut().zip(weights) {
                                // SAFETY: the token proves this feature.
                                *sum = unsafe { smmla(*sum, inputs, weights) };
                            }
                        }
                    });
                    pipeline(
                        6,
                        inline!(|pair: usize| Neon.four(&pairs[pair_of_steps][pair])),
                        multiply,
                    );
                });
            }
            self.0.unzip(sums)
        });
        self.0.with_features(inline!(|| product.sum_in_registers(Neon, sums)));
    }
}

impl I8mm {
    /// Turns the 2 × 2 sums of each two tokens into a vector of rows for each.
    #[inline(always)]
    fn unzip<const V: usize, const T: usize>(
        self,
        mut sums: [[int32x4_t; V]; T],
    ) -> [[int32x4_t; V]; T] {
        for [first, second] in sums.as_chunks_mut().0 {
            for (first, second) in first.iter_mut().zip(second) {
                [*first, *second] = self.zip_eights(*first, *second);
            }
        }
        sums
    }

    intrinsics! {
        fn dotprod() -> Dotprod { Dotprod::assume() }
        fn twice_each(pair: &[u32; 2]) -> int32x4_t {
            let pair = vreinterpretq_s32_u32(vcombine_u32(vld1_u32(pair.as_ptr()), vdup_n_u32(0)));
            vzip1q_s32(pair, pair)
        }
        fn zip_fours(a: int32x4_t, b: int32x4_t) -> [int32x4_t; 2] { [vzip1q_s32(a, b), vzip2q_s32(a, b)] }
        fn zip_eights(a: int32x4_t, b: int32x4_t) -> [int32x4_t; 2] {
            // LLVM makes the intrinsic a copy and an insertion.
            let first;
            asm!(
                "zip1 {0:v}.2d, {1:v}.2d, {2:v}.2d",
                lateout(vreg) first, in(vreg) a, in(vreg) b,
                options(pure, nomem, nostack, preserves_flags),
            );
            [first, vreinterpretq_s32_s64(vzip2q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)))]
        }
    }
}

/// `vmmlaq_s32`, which is not yet stable.
#[inline]
#[target_feature(enable = "i8mm")]
fn smmla(mut sums: int32x4_t, inputs: int32x4_t, codes: int32x4_t) -> int32x4_t {
    // SAFETY: the instruction touches only its registers.
    unsafe {
        asm!(
            "smmla {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums, in(vreg) inputs, in(vreg) codes,
            options(nomem, nostack, preserves_flags),
        );
    }
    sums
}
