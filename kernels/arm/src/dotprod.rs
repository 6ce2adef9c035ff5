//! The `dotprod` tier: `sdot` multiplies each row's four codes by four inputs that a lane names.

use std::arch::aarch64::*;
use std::arch::asm;

use siskin_kernels::generic::Generic;
use siskin_kernels::packed::Packing;
use siskin_kernels::simd::{Dot, Group, TileJob};
use siskin_kernels::{Features, Tier, inline};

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
    let tier = Tier { products: &Generic(Dotprod(())), ..neon::load()? };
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
