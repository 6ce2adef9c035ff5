//! GEMM of quantised weights, as rotated bytes. The unit only sums: arithmetic on vectors is slow
//! in streaming mode, so NEON applies the scales.

use siskin_kernels::generic::products::rotated::ByteGemm;
use siskin_kernels::generic::products::strip::{STRIP_ROWS, StripProduct};
use siskin_kernels::inline;
use siskin_kernels::simd::Simd;

use super::kernel::{Kernel, SIDE, Strip};
use crate::neon::Neon;

/// The tokens for one entry to streaming mode, whose sums take 64 KB.
const TOKENS_AT_ONCE: usize = 16 * SIDE;

/// Holds a kernel for bytes that the CPU runs.
#[derive(Clone, Copy)]
pub(super) struct Gemm(pub Kernel);

impl ByteGemm for Gemm {
    type Simd = Neon;
    const FEWEST_TOKENS: usize = crate::FEWEST_ROTATED_TOKENS;
    const TILE_TOKENS: usize = SIDE;
    const INTERLEAVE: usize = 4;

    #[inline(always)]
    fn simd(self) -> Neon {
        Neon
    }

    fn multiply(self, mut product: StripProduct<'_>, scratch: &mut [u8]) {
        let sums = bytemuck::cast_slice_mut::<u8, i32>(scratch).as_chunks_mut::<STRIP_ROWS>().0;
        for first in (0..product.tokens).step_by(TOKENS_AT_ONCE) {
            let sums =
                &mut sums[..TOKENS_AT_ONCE.min(product.tokens - first).next_multiple_of(SIDE)];
            let strip = Strip {
                weights: product.steps.as_ptr().cast(),
                rows: product.rows,
                inputs: product.inputs::<SIDE>(first).as_ptr().cast(),
                tokens: sums.len(),
                first_column: 0,
                columns: product.steps.len(),
                tile_bytes: product.tile_bytes,
                out: sums.as_mut_ptr().cast(),
                out_stride_bytes: size_of::<[i32; STRIP_ROWS]>(),
            };
            // SAFETY: the CPU runs the kernel, a product's tiles are whole, and the sums have room.
            unsafe { self.0(&strip) };
            Neon.enter(inline!(|| {
                for (tile, sums) in sums.as_chunks().0.iter().enumerate() {
                    product.add_stored::<_, SIDE, 4>(Neon, first + tile * SIDE, sums, &[0; SIDE]);
                }
            }));
        }
    }
}
