//! Sums of products of bytes, without VNNI.
//!
//! `vpmaddubsw` multiplies unsigned codes by signed inputs and adds neighbours, leaving two 16-bit
//! sums in each row's lane. Small codes stay in 16 bits for a whole group, which halves the
//! multiplications: the sums may wrap on the way, since each starts from its own share of the
//! offset and so ends in range. Signed bytes would saturate, so they hand their sign to the
//! inputs, and widen at every step.

use std::arch::x86_64::*;

use siskin_kernels::packed::Packing;
use siskin_kernels::simd::{Dot, Group, Simd, TileJob, Words};
use siskin_kernels::{inline, intrinsics, unroll};

use super::Avx2;

impl Dot for Avx2 {
    type Simd = Self;
    const TILE_TOKENS: usize = 4;
    const EXPAND_FROM: usize = 16;
    const STREAM_AHEAD: usize = 1024;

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
        match tokens {
            1 => job.run::<4, 2, 1>(),
            2 => job.run::<2, 2, 2>(),
            3 => job.run::<2, 2, 3>(),
            _ => job.run::<2, 2, 4>(),
        }
    }

    #[inline(always)]
    fn sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> __m256i, T>,
    ) -> [[__m256i; V]; T] {
        if P::LAYOUT.is_signed() {
            return self.signed_sums::<P, V, T>(group);
        }
        let mut totals = [[self.splat_int(0); V]; T];
        self.add_small_sums::<P, V, T>(group, [self.splat_int(0x0001_0001); V], &mut totals);
        totals
    }

    #[inline(always)]
    fn add_scaled_sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> __m256i, T>,
        mut scales: [__m256i; V],
        totals: &mut [[__m256i; V]; T],
    ) {
        if P::LAYOUT.is_signed() {
            let sums = self.signed_sums::<P, V, T>(group);
            return self.add_multiples(totals, sums, scales);
        }
        for scale in &mut scales {
            *scale = self.repeat_low_halves(*scale);
        }
        self.add_small_sums::<P, V, T>(group, scales, totals);
    }

    #[inline(always)]
    fn starts(self, inputs: &[i8; 32], offset: i8) -> [u32; 3] {
        let [[a, b], [c, d]] = self.sum_alternate_pairs(inputs);
        let start = |sum: i16| u32::from(sum.wrapping_mul(-i16::from(offset)) as u16);
        [start(a) | start(b) << 16, start(c) | start(d) << 16, start(a + c) | start(b + d) << 16]
    }
}

impl Avx2 {
    /// Sums unsigned codes in 16 bits, and multiplies by `scales` while widening.
    #[inline(always)]
    fn add_small_sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> __m256i, T>,
        scales: [__m256i; V],
        totals: &mut [[__m256i; V]; T],
    ) {
        let steps = P::LAYOUT.group_len() / 4;
        let fits = const {
            2 * 127 * P::LAYOUT.magnitude() * P::LAYOUT.group_len() / 4 <= i16::MAX as usize
        };
        // Only 5-bit codes with no offset overflow in a group, and they have no start to share out.
        let steps_in_16_bits = if fits { steps } else { steps / 2 };

        let mut sums = [[self.splat_int(0); V]; T];
        if let Some(starts) = group.starts {
            for (sums, &start) in sums.iter_mut().zip(starts) {
                *sums = [self.splat_int(start as i32); V];
            }
        }
        unroll!(for index in [0, 1, 2, 3, 4, 5, 6, 7] {
            if index < steps {
                self.add_step::<P, V, T>(
                    &group,
                    index,
                    &mut sums,
                    inline!(|sum, codes, inputs| self
                        .add_words(sum, self.multiply_bytes(codes, inputs))),
                );
                if (index + 1).is_multiple_of(steps_in_16_bits) {
                    for (totals, sums) in totals.iter_mut().zip(&mut sums) {
                        for vector in 0..V {
                            totals[vector] = self.add_ints(
                                totals[vector],
                                self.multiply_words(sums[vector], scales[vector]),
                            );
                        }
                        *sums = [self.splat_int(0); V];
                    }
                }
            }
        });
    }

    #[inline(always)]
    fn signed_sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> __m256i, T>,
    ) -> [[__m256i; V]; T] {
        let mut sums = [[self.splat_int(0); V]; T];
        let add = inline!(|sum, codes, inputs| {
            let pairs = self.multiply_bytes(self.magnitudes(codes), self.with_signs(inputs, codes));
            self.add_ints(sum, self.multiply_words(pairs, self.splat_int(0x0001_0001)))
        });
        unroll!(for index in [0, 1, 2, 3, 4, 5, 6, 7] {
            if index < P::LAYOUT.group_len() / 4 {
                self.add_step::<P, V, T>(&group, index, &mut sums, add);
            }
        });
        sums
    }

    /// `sum = add(sum, codes, inputs)` across the tile, for one step of a group.
    #[inline(always)]
    fn add_step<P: Packing, const V: usize, const T: usize>(
        self,
        group: &Group<'_, impl Fn(usize, usize) -> __m256i, T>,
        index: usize,
        sums: &mut [[__m256i; V]; T],
        add: impl Fn(__m256i, __m256i, __m256i) -> __m256i,
    ) {
        let step = group.step::<P>(index);
        let mut codes = [self.splat_int(0); V];
        for (vector, codes) in codes.iter_mut().enumerate() {
            *codes = (group.codes)(step, vector);
        }
        for (sums, inputs) in sums.iter_mut().zip(group.inputs) {
            let inputs = self.splat_int(bytemuck::cast::<[i8; 4], _>(inputs.as_chunks().0[step]));
            for (sum, codes) in sums.iter_mut().zip(codes) {
                *sum = self.bits(self.pin(self.with_bits(add(*sum, codes, inputs))));
            }
        }
    }

    /// For each half, the sums of the inputs that meet the low and the high half of a lane.
    #[inline(always)]
    pub(super) fn sum_alternate_pairs(self, inputs: &[i8; 32]) -> [[i16; 2]; 2] {
        // SAFETY: the token proves AVX2, and the array is one vector long.
        unsafe {
            let fours = _mm256_maddubs_epi16(
                _mm256_set1_epi8(1),
                _mm256_loadu_si256(inputs.as_ptr().cast()),
            );
            let twos = _mm256_add_epi16(fours, _mm256_shuffle_epi32::<0b01_00_11_10>(fours));
            let ones = _mm256_add_epi16(twos, _mm256_shuffle_epi32::<0b10_11_00_01>(twos));
            bytemuck::cast([_mm256_extract_epi32::<0>(ones), _mm256_extract_epi32::<4>(ones)])
        }
    }

    intrinsics! {
        fn multiply_bytes(unsigned: __m256i, signed: __m256i) -> __m256i { _mm256_maddubs_epi16(unsigned, signed) }
        fn multiply_words(a: __m256i, b: __m256i) -> __m256i { _mm256_madd_epi16(a, b) }
        fn magnitudes(bytes: __m256i) -> __m256i { _mm256_abs_epi8(bytes) }
        fn with_signs(bytes: __m256i, signs: __m256i) -> __m256i { _mm256_sign_epi8(bytes, signs) }
        fn repeat_low_halves(x: __m256i) -> __m256i {
            let order = _mm_setr_epi8(0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13);
            _mm256_shuffle_epi8(x, _mm256_broadcastsi128_si256(order))
        }
    }
}
