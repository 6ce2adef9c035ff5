//! From compact blocks to ordinary ones. It is most of what an i-quant's decode costs.

use std::array::from_fn;

use super::{BLOCK_LEN, Blocks, Compact, RUNS, SCALE_BYTES, with_codebook};
use crate::format::codebook::{self, Codebook, SIGNS};
use crate::generic::Generic;
use crate::packed::{LINE_BYTES, PANEL_ROWS};
use crate::simd::{MAX_LANES, Simd};
use crate::{Expansion, Format, inline, unroll};

/// How far ahead compact blocks are prefetched. Without that, two fifths of the time is spent waiting.
const AHEAD: usize = 4096;

/// A byte for each row.
type Bytes = [u8; PANEL_ROWS];
/// Four for each.
type Line = [i32; PANEL_ROWS];

impl<S: Simd> Expansion for Generic<S> {
    fn expand(&self, form: &Compact, compact: &[u8], expanded: &mut [u8]) {
        assert_eq!(form.expanded_bytes(compact.len()), expanded.len());
        let (simd, expanded) = (self.0, expanded.chunks_exact_mut(form.layout().bytes()));
        let expand_block = with_codebook!(form.format, Blocks::expand::<S>);
        let expand_block = expand_block.expect("a compact form has a codebook");
        for (compact, expanded) in compact.chunks_exact(form.block_bytes).zip(expanded) {
            expand_block(simd, compact, expanded);
        }
    }
}

impl<C: Codebook> Blocks<C> {
    fn expand<S: Simd>(simd: S, block: &[u8], expanded: &mut [u8]) {
        const { assert!(C::ENTRIES.len() == 256 << Self::HIGH_BITS) };
        let (scales, rest) = expanded.split_at_mut(SCALE_BYTES);
        let (group_scales, codes) = rest.split_at_mut(C::GROUPS * PANEL_ROWS);
        simd.enter(inline!(|| {
            scales.copy_from_slice(&block[..SCALE_BYTES]);
            let stored: &[Bytes] = block[Self::GROUPS_AT..Self::BYTES].as_chunks().0;
            for (group, scales) in group_scales.as_chunks_mut().0.iter_mut().enumerate() {
                *scales = stored[group / 2].map(|two| 2 * ((two >> (group % 2 * 4)) & 15) + 1);
            }

            let mut indices = [[0; PANEL_ROWS]; BLOCK_LEN / 4];
            let indices = &mut indices[..Self::INDICES];
            Self::join_indices(block, indices);
            let signs: &[Line] = bytemuck::cast_slice(&block[SCALE_BYTES..Self::LOW_AT]);
            let runs = bytemuck::cast_slice_mut::<u8, [Line; 4]>(codes).iter_mut();
            for (run, (lines, indices)) in
                runs.zip(indices.chunks_exact(Self::INDICES / RUNS)).enumerate()
            {
                let share = Self::BYTES.div_ceil(RUNS * LINE_BYTES);
                let next = block.as_ptr().wrapping_add(AHEAD + run * share * LINE_BYTES);
                simd.prefetch_lines(next, share);
                let signs = if C::HAS_SIGNS { &signs[run] } else { &[0; PANEL_ROWS] };
                // SAFETY: `join_indices` gives no index more bits than the assertion allows.
                unsafe { Self::look_up(simd, indices, signs, lines) };
            }
        }));
    }

    /// Puts each index's high bits on its low byte.
    #[inline(always)]
    fn join_indices(block: &[u8], indices: &mut [[u16; PANEL_ROWS]]) {
        let low: &[Bytes] = block[Self::LOW_AT..Self::HIGH_AT].as_chunks().0;
        let high: &[Bytes] = block[Self::HIGH_AT..Self::BYTES].as_chunks().0;
        let mask = ((1 << Self::HIGH_BITS) - 1) << 8;
        for (at, (indices, low)) in indices.iter_mut().zip(low).enumerate() {
            let (high, shift) = (&high[at * Self::HIGH_BITS / 8], 8 - at * Self::HIGH_BITS % 8);
            *indices = from_fn(|row| u16::from(low[row]) | (u16::from(high[row]) << shift) & mask);
        }
    }

    /// Writes the four lines of a run. Entries go from the codebook straight into lanes, which is
    /// faster than by way of memory, and on a Zen 4 faster than by a gather instruction.
    ///
    /// # Safety
    /// Every index is within the codebook.
    #[inline(always)]
    unsafe fn look_up<S: Simd>(
        simd: S,
        indices: &[[u16; PANEL_ROWS]],
        signs: &Line,
        lines: &mut [Line; 4],
    ) {
        let (nibbles, sign_bits) = (simd.splat_int(0x0F0F_0F0F), simd.splat_int(SIGNS as i32));
        for row in (0..PANEL_ROWS).step_by(S::LANES) {
            let entries = inline!(|at: usize| {
                let mut lanes = [0; MAX_LANES];
                for (lane, &index) in lanes.iter_mut().zip(&indices[at][row..row + S::LANES]) {
                    // SAFETY: the caller vouches for the index.
                    *lane = *unsafe { C::ENTRIES.get_unchecked(usize::from(index)) } as i32;
                }
                // SAFETY: no vector is longer than the array.
                unsafe { simd.load_ints(lanes.as_ptr()) }
            });
            // As `Codebook::step`.
            let step = inline!(|step: usize| match C::ENTRY_LEN {
                4 => entries(step),
                _ => simd.and(simd.shift_right(entries(step / 2), step % 2 * 4), nibbles),
            });
            let mut codes = [nibbles; 4];
            // SAFETY: vectors divide a line.
            let signs = unsafe { simd.load_ints(signs.as_ptr().add(row)) };
            unroll!(for line in [0, 1, 2, 3] {
                let both = simd.xor(step(line), simd.shift_left(step(line + 4), 4));
                codes[line] = simd.xor(both, simd.and(simd.shift_left(signs, line), sign_bits));
            });
            for (line, codes) in lines.iter_mut().zip(codes) {
                // SAFETY: as above.
                unsafe { simd.store(line.as_mut_ptr().add(row).cast(), simd.with_bits(codes)) };
            }
        }
    }
}
