//! Sums of products of bytes, without a dot product.
//!
//! `smlal` multiplies eight bytes into eight 16-bit sums, so a vector of four rows needs two
//! registers, and each row has four sums to add up at the end. Small codes stay in 16 bits for a
//! whole group. Signed bytes fit only two steps, and then widen.

use std::arch::aarch64::*;
use std::arch::asm;

use siskin_kernels::format::RUN_LEN;
use siskin_kernels::packed::Packing;
use siskin_kernels::simd::{Dot, Group, Simd, TileJob};
use siskin_kernels::{PANEL_ROWS, inline, intrinsics, unroll};

use super::{Neon, array, groups};

/// The sums of a vector's first two rows, and of its last two.
pub(super) type Words = [int16x8_t; 2];
pub(super) type Pairs = [int32x4_t; 2];

impl Dot for Neon {
    type Simd = Self;
    const TILE_TOKENS: usize = 2;
    const EXPAND_FROM: usize = 8;
    /// For the Cortex-A53, whose own prefetcher falls behind. XNNPACK also prefetches on cores with no
    /// dot product, and on no others.
    const STREAM_AHEAD: usize = 512;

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
        const { assert!(V * Neon::LANES == PANEL_ROWS) };
        let (layout, is_whole) = (P::LAYOUT, P::LAYOUT.group_len() == RUN_LEN);
        let mut sums = [[self.splat_int(0); V]; T];
        if layout.is_signed() {
            // Two tokens' 32-bit sums would not fit the registers.
            unroll!(for token in [0, 1] {
                if let (Some(sums), Some(inputs)) = (sums.get_mut(token), group.inputs.get(token)) {
                    *sums = match group.lines.try_into() {
                        Ok(lines) if is_whole => self.join_all(&groups::sum_bytes(lines, inputs)),
                        _ => self.join_all(&self.signed_sums::<P, V, T>(&group, inputs)),
                    };
                }
            });
            return sums;
        }

        let (inputs, half) = (&group.inputs[0], group.first_step / 4);
        let by_hand = match group.lines.try_into() {
            _ if T > 1 => None,
            Ok(lines) if is_whole => Some(groups::sum_nibbles(lines, inputs)),
            _ if layout.bits() == 6 => Some(groups::sum_sixes(
                &group.lines.as_chunks().0[half],
                &inputs.as_chunks().0[half],
            )),
            _ => None,
        };
        let words = match by_hand {
            Some(words) => [array(inline!(|vector: usize| words[vector])); T],
            None => self.small_sums::<P, V, T>(&group),
        };
        let starts = self.start::<V, T>(group.starts);
        for token in 0..T {
            for (vector, words) in words[token].into_iter().enumerate() {
                let whole = match layout.group_len() / 4 * layout.largest_code() * 127 {
                    ..=0x3FFF => self.join_small_words(words),
                    _ => self.join_pairs(self.add_pairs([self.splat_int(0); 2], words)),
                };
                sums[token][vector] = self.add_ints(starts[token][vector], whole);
            }
        }
        sums
    }
}

impl Neon {
    /// Each register is loaded again right after its last use in a step, long before its next.
    #[inline(always)]
    fn small_sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: &Group<'_, impl Fn(usize, usize) -> int32x4_t, T>,
    ) -> [[Words; V]; T] {
        let steps = P::LAYOUT.group_len() / 4;
        let step = inline!(|index: usize| group.step::<P>(index.min(steps - 1)));
        // Either order of steps goes forwards through each half of the inputs.
        let mut cursors = array::<_, T>(inline!(|t: usize| {
            [0, RUN_LEN / 2].map(|half| group.inputs[t].as_ptr().wrapping_add(half))
        }));
        // SAFETY: a group takes at most four steps from each half.
        let mut four =
            inline!(|t: usize, index| unsafe { next_four(&mut cursors[t][step(index) / 4]) });
        let mut words = [[self.zero_words(); V]; T];
        let mut inputs = [four(0, 0); T];
        for (token, inputs) in inputs.iter_mut().enumerate().skip(1) {
            *inputs = four(token, 0);
        }
        let mut codes = array::<_, V>(inline!(|vector| (group.codes)(step(0), vector)));
        unroll!(for index in [0, 1, 2, 3, 4, 5, 6, 7] {
            for t in 0..if index < steps { T } else { 0 } {
                let next = if index + 1 < steps { four(t, index + 1) } else { inputs[t] };
                for both in (0..V / 2).map(|half| [2 * half, 2 * half + 1]) {
                    for v in both {
                        let sums = (index > 0).then_some(words[t][v]);
                        words[t][v] = multiply(sums, codes[v], inputs[t]);
                    }
                    for v in both.into_iter().filter(|_| t == T - 1) {
                        codes[v] = (group.codes)(step(index + 1), v);
                    }
                }
                inputs[t] = next;
            }
        });
        words
    }

    #[inline(always)]
    fn signed_sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: &Group<'_, impl Fn(usize, usize) -> int32x4_t, T>,
        inputs: &[i8; 32],
    ) -> [Pairs; V] {
        let mut pairs = [[self.splat_int(0); 2]; V];
        unroll!(for index in [0, 2, 4, 6] {
            if index < P::LAYOUT.group_len() / 4 {
                let steps = [group.step::<P>(index), group.step::<P>(index + 1)];
                let add = inline!(|sums, step, vector| {
                    multiply(sums, (group.codes)(step, vector), self.repeat_four(inputs, step))
                });
                let first = array::<_, V>(inline!(|vector| add(None, steps[0], vector)));
                for (vector, pairs) in pairs.iter_mut().enumerate() {
                    *pairs = self.add_pairs(*pairs, add(Some(first[vector]), steps[1], vector));
                }
            }
        });
        pairs
    }

    #[inline(always)]
    fn join_all<const V: usize>(self, pairs: &[Pairs]) -> [int32x4_t; V] {
        array(inline!(|vector: usize| self.join_pairs(pairs[vector])))
    }

    intrinsics! {
        fn zero_words() -> Words { [vdupq_n_s16(0); 2] }
        fn repeat_four(inputs: &[i8; 32], step: usize) -> int32x4_t {
            vdupq_n_s32(bytemuck::cast::<[i8; 4], _>(inputs.as_chunks().0[step]))
        }
        fn add_pairs(pairs: Pairs, words: Words) -> Pairs {
            [vpadalq_s16(pairs[0], words[0]), vpadalq_s16(pairs[1], words[1])]
        }
        // Without `opaque`, LLVM merges these two with the next addition, into slower code.
        fn join_pairs(pairs: Pairs) -> int32x4_t {
            Self.bits(Self.opaque(Self.with_bits(vpaddq_s32(pairs[0], pairs[1]))))
        }
        fn join_small_words(words: Words) -> int32x4_t {
            Self.bits(Self.opaque(Self.with_bits(vpaddlq_s16(vpaddq_s16(words[0], words[1])))))
        }
    }
}

/// Four inputs in each lane. It moves the cursor on, for which LLVM would spend an instruction.
///
/// # Safety
/// The cursor points to four bytes.
#[inline(always)]
unsafe fn next_four(cursor: &mut *const i8) -> int32x4_t {
    let four;
    // SAFETY: it reads those bytes, and otherwise touches only its registers.
    unsafe {
        asm!(
            "ld1r {{{0:v}.4s}}, [{1}], #4",
            out(vreg) four, inout(reg) *cursor,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    four
}

/// The products of codes and inputs, plus `sums` if there are any. It is assembly so that LLVM does
/// not reorder it.
#[inline(always)]
fn multiply(sums: Option<Words>, codes: int32x4_t, inputs: int32x4_t) -> Words {
    macro_rules! both_halves {
        ($op:literal, $access:ident, $low:ident, $high:ident) => {
            // SAFETY: the instructions touch only their registers.
            unsafe {
                asm!(
                    concat!($op, " {0:v}.8h, {2:v}.8b, {3:v}.8b"),
                    concat!($op, "2 {1:v}.8h, {2:v}.16b, {3:v}.16b"),
                    $access(vreg) $low, $access(vreg) $high, in(vreg) codes, in(vreg) inputs,
                    options(nomem, nostack, preserves_flags),
                )
            }
        };
    }
    if let Some([mut low, mut high]) = sums {
        both_halves!("smlal", inout, low, high);
        [low, high]
    } else {
        let (low, high);
        both_halves!("smull", out, low, high);
        [low, high]
    }
}
