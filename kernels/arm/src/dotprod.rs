//! The `dotprod` tier: `sdot` multiplies each row's four codes by four inputs that a lane names.

use std::arch::aarch64::*;
use std::arch::asm;

use siskin_kernels::format::RUN_LEN;
use siskin_kernels::generic::Generic;
use siskin_kernels::generic::products::rotated::{ByteGemm, RotatedProducts};
use siskin_kernels::generic::products::strip::{Step, StripProduct, Tile};
use siskin_kernels::packed::{LINE_BYTES, Packing, STEPS};
use siskin_kernels::simd::{Dot, Group, Simd, TileJob};
use siskin_kernels::{Features, Tier, inline, unroll};

use crate::fp16;
use crate::neon::{self, Neon, array, pipeline};

/// The proof that the CPU has the dot product.
#[derive(Clone, Copy)]
pub(crate) struct Dotprod(());

impl Dotprod {
    /// # Safety
    /// The CPU has the dot product.
    pub(crate) const unsafe fn assume() -> Self {
        Self(())
    }
}

pub(crate) fn load() -> Option<Tier> {
    let products = &RotatedProducts { gemm: Gemm(Dotprod(())), others: Generic(Dotprod(())) };
    let tier = Tier { products, attention: fp16::attention(), ..neon::load()? };
    Features::detect().contains(crate::DOTPROD.needs).then_some(tier)
}

impl Dot for Dotprod {
    type Simd = Neon;
    const TILE_TOKENS: usize = 4;
    const EXPAND_FROM: usize = 16;

    #[inline(always)]
    fn simd(self) -> Neon {
        Neon
    }

    #[inline(always)]
    fn with_features<T>(self, work: impl FnOnce() -> T) -> T {
        #[inline(never)]
        #[target_feature(enable = "dotprod")]
        fn dotprod<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the token proves this feature.
        unsafe { dotprod(work) }
    }

    #[inline(always)]
    fn tile(self, tokens: usize, job: impl TileJob) {
        match tokens {
            1 => job.run::<4, 4, 1>(),
            2 => job.run::<4, 4, 2>(),
            3 => job.run::<2, 2, 3>(),
            _ => job.run::<2, 2, 4>(),
        }
    }

    #[inline(always)]
    fn sums<P: Packing, const V: usize, const T: usize>(
        self,
        group: Group<'_, impl Fn(usize, usize) -> int32x4_t, T>,
    ) -> [[int32x4_t; V]; T] {
        let half = inline!(|half: usize| array::<_, T>(inline!(
            |t: usize| Neon.sixteen(&group.inputs[t].as_chunks().0[half])
        )));
        let inputs = [half(0), half(1)];
        let load =
            inline!(|index| array::<_, V>(inline!(|v| (group.codes)(group.step::<P>(index), v))));
        let mut sums = Neon.start::<V, T>(group.starts);
        if let (Ok(lines), [sums]) = (group.lines.try_into(), sums.as_mut_slice())
            && let (Ok(panel), RUN_LEN) = (sums.as_mut_slice().try_into(), P::LAYOUT.group_len())
        {
            // SAFETY: the token proves this feature.
            unsafe { add_lines(panel, lines, [inputs[0][0], inputs[1][0]]) };
            return [*sums; T];
        }
        let multiply = inline!(|index, codes: [int32x4_t; V]| {
            let step = group.step::<P>(index);
            for (vector, codes) in codes.into_iter().enumerate() {
                for (sums, inputs) in sums.iter_mut().zip(inputs[step / 4]) {
                    // SAFETY: the token proves this feature.
                    sums[vector] = unsafe { sdot(sums[vector], codes, inputs, step % 4) };
                }
            }
        });
        pipeline(P::LAYOUT.group_len() / 4, load, multiply);
        sums
    }
}

/// The GEMM for a long prefill: 8 rows by 12 tokens, with four tokens in a vector of inputs.
#[derive(Clone, Copy)]
struct Gemm(Dotprod);

impl ByteGemm for Gemm {
    type Simd = Neon;
    const FEWEST_TOKENS: usize = crate::FEWEST_ROTATED_TOKENS;
    const TILE_TOKENS: usize = 12;
    const INTERLEAVE: usize = 4;

    #[inline(always)]
    fn simd(self) -> Neon {
        Neon
    }

    fn multiply(self, product: StripProduct<'_>, _: &mut [u8]) {
        let sums = inline!(|steps: &[Step], row: usize, tile: &Tile<'_, 12>| {
            let mut sums = [[Neon.splat_int(0); 2]; 12];
            let runs = tile.values.as_chunks::<4>().0.as_chunks::<{ 3 * STEPS }>().0;
            for (steps, inputs) in steps.as_chunks::<STEPS>().0.iter().zip(runs) {
                // As in `pipeline`, but by parts, since a whole step ahead would not fit.
                let weights =
                    inline!(|step: usize| Neon.eight_rows(&steps[step.min(STEPS - 1)], row));
                let inputs = inline!(|at: usize| Neon.four(&inputs[at.min(3 * STEPS - 1)]));
                let mut next = (weights(0), inputs(0));
                unroll!(for step in [0, 1, 2, 3, 4, 5, 6, 7] {
                    let rows = std::mem::replace(&mut next.0, weights(step + 1));
                    unroll!(for third in [0, 1, 2] {
                        let four = std::mem::replace(&mut next.1, inputs(3 * step + third + 1));
                        unroll!(for lane in [0, 1, 2, 3] {
                            for (sum, rows) in sums[4 * third + lane].iter_mut().zip(rows) {
                                // SAFETY: the token proves this feature.
                                *sum = unsafe { sdot(*sum, rows, four, lane) };
                            }
                        });
                    });
                });
            }
            sums
        });
        self.0.with_features(inline!(|| product.sum_in_registers(Neon, sums)));
    }
}

/// A whole run of a whole panel by one token. LLVM would load each line in two instructions.
///
/// v24 to v27 hold the codes of an even step, and v28 to v31 those of an odd one.
#[inline]
#[target_feature(enable = "dotprod")]
fn add_lines(sums: &mut [int32x4_t; 4], lines: &[[u8; LINE_BYTES]; STEPS], inputs: [int32x4_t; 2]) {
    let [a, b, c, d] = sums;
    // SAFETY: it reads the eight lines, and otherwise touches only its registers.
    unsafe {
        asm!(
            r"
            .macro load first, last
                ld1     {{\first\().16b-\last\().16b}}, [{at}], #64
            .endm
            .macro step four, a, b, c, d
                sdot    {a:v}.4s, \a\().16b, \four
                sdot    {b:v}.4s, \b\().16b, \four
                sdot    {c:v}.4s, \c\().16b, \four
                sdot    {d:v}.4s, \d\().16b, \four
            .endm
            .macro two_steps inputs, lane, more
                load    v28, v31
                step    \inputs\().4b[\lane], v24, v25, v26, v27
                .if \more
                    load    v24, v27
                .endif
                step    \inputs\().4b[\lane+1], v28, v29, v30, v31
            .endm
                load        v24, v27
                two_steps   {early:v}, 0, 1
                two_steps   {early:v}, 2, 1
                two_steps   {late:v}, 0, 1
                two_steps   {late:v}, 2, 0
            .purgem load
            .purgem step
            .purgem two_steps
            ",
            at = inout(reg) lines.as_ptr() => _,
            early = in(vreg) inputs[0], late = in(vreg) inputs[1],
            a = inout(vreg) *a, b = inout(vreg) *b, c = inout(vreg) *c, d = inout(vreg) *d,
            out("v24") _, out("v25") _, out("v26") _, out("v27") _,
            out("v28") _, out("v29") _, out("v30") _, out("v31") _,
            options(readonly, nostack, preserves_flags),
        );
    }
}

/// `vdotq_laneq_s32`, which is not yet stable.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sums: int32x4_t, codes: int32x4_t, inputs: int32x4_t, lane: usize) -> int32x4_t {
    macro_rules! by_lane {
        ($lane:literal) => {
            // SAFETY: the instruction touches only its registers.
            unsafe {
                asm!(
                    concat!("sdot {0:v}.4s, {1:v}.16b, {2:v}.4b[", $lane, "]"),
                    inout(vreg) sums, in(vreg) codes, in(vreg) inputs,
                    options(nomem, nostack, preserves_flags),
                )
            }
        };
    }
    match lane {
        0 => by_lane!(0),
        1 => by_lane!(1),
        2 => by_lane!(2),
        _ => by_lane!(3),
    }
    sums
}
