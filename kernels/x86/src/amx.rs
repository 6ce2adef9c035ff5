//! The `amx` tier: `avx512`, with tiles for the quantised GEMM of prefill. Sapphire Rapids and later.
//!
//! `tdpbuud` multiplies 16 tokens by 16 rows, over a block of 64 columns. Four tiles hold the sums
//! of 32 tokens by a strip's 32 rows, and the other four their operands.
//!
//! Both operands are unsigned, with an offset of 128. Signed ones would save two small corrections,
//! but Bochs, which is what tests this tier, takes every byte as unsigned.

use std::arch::asm;

use siskin_kernels::generic::Generic;
use siskin_kernels::generic::products::rotated::{ByteGemm, RotatedProducts};
use siskin_kernels::generic::products::strip::{STRIP_ROWS, Step, StripProduct};
use siskin_kernels::simd::Simd;
use siskin_kernels::{Features, SPAN_BLOCK, Tier, inline};

use crate::avx512::{self, Avx512};
use crate::vnni::Vnni;

const TOKENS: usize = 32;
const BLOCK_STEPS: usize = SPAN_BLOCK / 4;

/// The proof that the CPU has AMX and all that `avx512` needs, and that the process may use it.
#[derive(Clone, Copy)]
struct Amx(());

pub(crate) fn load() -> Option<Tier> {
    // SAFETY: the table is given out only if the CPU has those features.
    const OTHERS: Generic<Avx512> = Generic(unsafe { Avx512::assume() });
    let products = &RotatedProducts { gemm: Amx(()), others: OTHERS };
    let tier = Tier { products, ..avx512::load()? };
    Features::detect().contains(crate::AMX.needs).then_some(tier)
}

/// What `ldtilecfg` reads.
#[repr(C, align(64))]
struct Config {
    palette: u8,
    reserved: [u8; 15],
    row_bytes: [u16; 16],
    rows: [u8; 16],
}

/// All eight tiles have the full size.
const CONFIG: Config = Config {
    palette: 1,
    reserved: [0; 15],
    row_bytes: [64, 64, 64, 64, 64, 64, 64, 64, 0, 0, 0, 0, 0, 0, 0, 0],
    rows: [16, 16, 16, 16, 16, 16, 16, 16, 0, 0, 0, 0, 0, 0, 0, 0],
};

impl ByteGemm for Amx {
    type Simd = Avx512;
    /// An estimate: converting a strip costs about what `avx512` takes for 20 tokens.
    const FEWEST_TOKENS: usize = TOKENS;
    const TILE_TOKENS: usize = TOKENS;
    const INTERLEAVE: usize = SPAN_BLOCK;
    const UNSIGNED_WEIGHTS: bool = true;
    const UNSIGNED_INPUTS: bool = true;

    #[inline(always)]
    fn simd(self) -> Avx512 {
        // SAFETY: this tier's features include all of `avx512`'s.
        unsafe { Avx512::assume() }
    }

    fn multiply(self, mut product: StripProduct<'_>, scratch: &mut [u8]) {
        let sums = bytemuck::cast_slice_mut::<u8, i32>(scratch).as_chunks_mut().0;
        let sums = sums.first_chunk_mut().expect("the scratch memory holds a tile");
        let simd = self.simd();
        // SAFETY: the token proves AMX. Tiles belong to no caller, and compiled code leaves them be.
        unsafe {
            asm!("ldtilecfg [{0}]", in(reg) &CONFIG, options(readonly, nostack, preserves_flags))
        };
        simd.enter(inline!(|| {
            let row_starts = row_starts(simd, product.steps);
            for first in (0..product.tokens).step_by(TOKENS) {
                let tile = product.tile::<TOKENS>(first);
                // SAFETY: the tiles have just been configured.
                unsafe { sum(product.steps, &row_starts, tile.values, sums) };
                product.add_stored::<_, TOKENS, 1>(simd, first, sums, tile.starts);
            }
        }));
        // SAFETY: as above. Released tiles are not saved when the thread is switched out.
        unsafe { asm!("tilerelease", options(nomem, nostack, preserves_flags)) };
    }
}

/// What each row's sums start from, to cancel the inputs' offset: `-128 * Σ weights`.
#[inline(always)]
fn row_starts(simd: Avx512, steps: &[Step]) -> Step {
    let (mut starts, offsets) =
        ([[simd.splat_int(0); 2]; 4], simd.splat_int(i32::from_ne_bytes([0x80; 4])));
    // Four steps at a time, so that no sum waits for the one before.
    for steps in steps.as_chunks::<4>().0 {
        for (start, weights) in
            starts.as_flattened_mut().iter_mut().zip(steps.as_flattened().as_chunks::<16>().0)
        {
            // SAFETY: the array is one vector long.
            *start = simd.add_byte_products(
                *start,
                unsafe { simd.load_ints(weights.as_ptr()) },
                offsets,
            );
        }
    }
    let total = inline!(|panel: usize| {
        let [a, b, c, d] = [starts[0][panel], starts[1][panel], starts[2][panel], starts[3][panel]];
        simd.add_ints(simd.add_ints(a, b), simd.add_ints(c, d))
    });
    // SAFETY: two vectors are 32 integers.
    unsafe { std::mem::transmute([total(0), total(1)]) }
}

/// # Safety
/// The thread has loaded [`CONFIG`].
#[inline(always)]
unsafe fn sum(
    steps: &[Step],
    row_starts: &Step,
    inputs: &[i32],
    sums: &mut [[i32; STRIP_ROWS]; TOKENS],
) {
    let blocks = steps.len() / BLOCK_STEPS;
    assert!(blocks > 0 && inputs.len() == blocks * BLOCK_STEPS * TOKENS);
    // SAFETY: a block is 2 KB of either operand, and the sums are 4 KB.
    unsafe {
        asm!(
            // With a stride of 0, every token gets the same row.
            "tileloadd tmm0, [{starts} + {zero}]",
            "tileloadd tmm1, [{starts} + {zero} + 64]",
            "tileloadd tmm2, [{starts} + {zero}]",
            "tileloadd tmm3, [{starts} + {zero} + 64]",
            "2:",
            // The inputs pass once, so they should not push the strip out of the cache.
            "tileloaddt1 tmm4, [{inputs} + {line}]",
            "tileloadd tmm6, [{weights} + 2 * {line}]",
            "tdpbuud tmm0, tmm4, tmm6",
            "tileloadd tmm7, [{weights} + 2 * {line} + 64]",
            "tdpbuud tmm1, tmm4, tmm7",
            "tileloaddt1 tmm5, [{inputs} + {line} + 1024]",
            "tdpbuud tmm2, tmm5, tmm6",
            "tdpbuud tmm3, tmm5, tmm7",
            "add {inputs}, 2048",
            "add {weights}, 2048",
            "dec {blocks}",
            "jnz 2b",
            "tilestored [{sums} + 2 * {line}], tmm0",
            "tilestored [{sums} + 2 * {line} + 64], tmm1",
            "tilestored [{sums} + 2 * {line} + 2048], tmm2",
            "tilestored [{sums} + 2 * {line} + 2048 + 64], tmm3",
            inputs = inout(reg) inputs.as_ptr() => _,
            weights = inout(reg) steps.as_ptr() => _,
            blocks = inout(reg) blocks => _,
            sums = in(reg) sums.as_mut_ptr(),
            starts = in(reg) row_starts.as_ptr(),
            zero = in(reg) 0usize,
            line = in(reg) 64usize,
            options(nostack),
        );
    }
}
