//! Sums of products of bytes, without a dot product.
//!
//! `smlal` multiplies eight bytes into eight 16-bit sums, so a vector of four rows needs two
//! registers, and each row has four sums to add up at the end. Small codes stay in 16 bits for a
//! whole group. Signed bytes fit only two steps, and then widen.

use std::arch::aarch64::*;

use siskin_kernels::packed::Packing;
use siskin_kernels::simd::{Dot, Group, Simd, TileJob};
use siskin_kernels::{intrinsics, unroll};

use super::Neon;

/// The sums of a vector's first two rows, and of its last two.
type Words = [int16x8_t; 2];
type Pairs = [int32x4_t; 2];

impl Dot for Neon {
    type Simd = Self;
    const TILE_TOKENS: usize = 2;
    const EXPAND_FROM: usize = 8;

    #[inline(always)]
    fn simd(self) -> Self {
        self
    }

    #[inline(always)]
    fn with_features<T>(self, work: impl FnOnce() -> T) -> T {
        self.enter(work)
    }

    #[inline(always)]
    fn tile(self, tokens: usize, job: impl TileJob) {
        if tokens == 1 { job.run::<4, 4, 1>() } else { job.run::<4, 4, 2>() }
    }

    #[inline(always)]
    fn sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> int32x4_t, T>,
    ) -> [[int32x4_t; V]; T] {
        let steps = P::LAYOUT.group_len() / 4;
        let largest_sum = steps * P::LAYOUT.largest_code() * 127;
        let steps_in_16_bits = if P::LAYOUT.is_signed() { 2 } else { steps };

        let mut words = [[self.zero_words(); V]; T];
        let mut pairs = [[[self.splat_int(0); 2]; V]; T];
        unroll!(for index in [0, 1, 2, 3, 4, 5, 6, 7] {
            let step = group.step::<P>(index);
            for vector in 0..if index < steps { V } else { 0 } {
                let codes = (group.codes)(step, vector);
                for token in 0..T {
                    let (sums, inputs) =
                        (&mut words[token][vector], self.repeat_four(&group.inputs[token], step));
                    *sums = self.add_products(*sums, codes, inputs);
                    if P::LAYOUT.is_signed() && (index + 1).is_multiple_of(steps_in_16_bits) {
                        pairs[token][vector] = self.add_pairs(pairs[token][vector], *sums);
                        *sums = self.zero_words();
                    }
                }
            }
        });

        let mut sums = [[self.splat_int(0); V]; T];
        for token in 0..T {
            let start = self.splat_int(group.starts.map_or(0, |starts| starts[token] as i32));
            for vector in 0..V {
                let (words, pairs) = (words[token][vector], pairs[token][vector]);
                sums[token][vector] = match largest_sum {
                    _ if P::LAYOUT.is_signed() => self.join_pairs(pairs),
                    ..=0x3FFF => self.add_ints(start, self.join_small_words(words)),
                    _ => self.add_ints(start, self.join_pairs(self.add_pairs(pairs, words))),
                };
            }
        }
        sums
    }
}

impl Neon {
    intrinsics! {
        fn zero_words() -> Words { [vdupq_n_s16(0); 2] }
        fn repeat_four(inputs: &[i8; 32], step: usize) -> int8x16_t {
            let sixteen = Self.opaque(Self.with_bits(Self.sixteen(&inputs.as_chunks().0[step / 4])));
            // Seeing that the halves are equal, LLVM would trade `smlal2` for two instructions.
            vreinterpretq_s8_f32(Self.opaque(Self.repeat_lane(sixteen, step % 4)))
        }
        fn add_products(sums: Words, codes: int32x4_t, inputs: int8x16_t) -> Words {
            let codes = vreinterpretq_s8_s32(codes);
            [vmlal_s8(sums[0], vget_low_s8(codes), vget_low_s8(inputs)), vmlal_high_s8(sums[1], codes, inputs)]
        }
        fn add_pairs(pairs: Pairs, words: Words) -> Pairs {
            [vpadalq_s16(pairs[0], words[0]), vpadalq_s16(pairs[1], words[1])]
        }
        // In the open, LLVM mixes this with the next addition and loses the pairwise instruction.
        fn join_pairs(pairs: Pairs) -> int32x4_t {
            Self.bits(Self.opaque(Self.with_bits(vpaddq_s32(pairs[0], pairs[1]))))
        }
        fn join_small_words(words: Words) -> int32x4_t { vpaddlq_s16(vpaddq_s16(words[0], words[1])) }
    }
}
