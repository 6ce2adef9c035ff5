//! Packing tensors into shared memory.
//!
//! Threads read a few panels' rows at a time into their own scratch, and pack them from there, so a
//! tensor is never in memory twice.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::PANEL_ROWS;

use super::{Codebooks, Packed};
use crate::Result;
use crate::cpu::threads::{Grain, ThreadPool};
use crate::memory::{HUGE_PAGE, LINE, Memory, fits};
use crate::tensor::{PackedWeights, Progress, TensorData, TensorSpec};

/// How much a thread reads at once: it should still be in cache when it is packed.
pub(super) const PIECE_BYTES: usize = 128 << 10;
/// Tensors share an allocation up to this size, which still fits the gaps in a 32-bit address
/// space.
pub(super) const MAPPING_BYTES: usize = 256 << 20;
/// Tensors that go to another device pass through about this much memory.
const STREAMED_BYTES: usize = 8 << 20;

/// Tensors that will share one allocation, and their offsets in it.
#[derive(Default)]
pub(crate) struct Allocation<'a> {
    pub members: Vec<(&'a TensorSpec<'a>, Packed)>,
    /// A whole number of lines.
    pub bytes: usize,
}

impl<'a> Allocation<'a> {
    /// Gives each tensor a place, in order.
    pub fn arrange(
        specs: impl IntoIterator<Item = &'a TensorSpec<'a>>,
        codebooks: Codebooks,
    ) -> Result<Vec<Self>> {
        let mut allocations = Vec::<Self>::new();
        for spec in specs {
            let place = Packed::arrange(spec.shape, spec.format(), codebooks)?;
            let bytes = fits(place.bytes().checked_next_multiple_of(LINE))?;
            if allocations.last().is_none_or(|allocation| allocation.bytes + bytes > MAPPING_BYTES)
            {
                allocations.push(Self::default());
            }
            let allocation = allocations.last_mut().expect("there is a group with room");
            allocation.members.push((spec, Packed { offset: allocation.bytes, ..place }));
            allocation.bytes += bytes;
        }
        Ok(allocations)
    }

    pub fn total_bytes(allocations: &[Self]) -> u64 {
        allocations.iter().map(|allocation| allocation.bytes as u64).sum()
    }

    /// The tensors, once `memory` holds their panels.
    pub fn tensors_in(&self, memory: Arc<Memory>) -> Vec<Packed> {
        let places = self.members.iter().map(|(_, place)| place.clone());
        places.map(|place| Packed { memory: Arc::clone(&memory), ..place }).collect()
    }

    /// The pieces that threads pack, in order of address.
    pub(super) fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        for (spec, place) in &self.members {
            pieces.extend((0..place.matrices).flat_map(|at| Piece::of_matrix(spec, place, at)));
        }
        pieces
    }

    /// Packs the tensors into new memory.
    pub fn pack(&self, pool: &mut ThreadPool, progress: &Progress<'_>) -> Result<Arc<Memory>> {
        let mut memory = Memory::new(self.bytes)?;
        Piece::pack_all(&self.pieces(), memory.bytes_mut(), pool, progress)?;
        Ok(Arc::new(memory))
    }

    /// Packs the tensors a part at a time, and gives `store` each part and its offset.
    pub fn stream(
        &self,
        pool: &mut ThreadPool,
        progress: &Progress<'_>,
        store: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut memory = Memory::default();
        for pieces in self.pieces().chunks(STREAMED_BYTES / PIECE_BYTES) {
            let span = pieces[0].span.start..pieces[pieces.len() - 1].span.end;
            memory.reserve(span.len())?;
            let part = &mut memory.bytes_mut()[..span.len()];
            Piece::pack_all(pieces, part, pool, progress)?;
            store(span.start, part)?;
        }
        Ok(())
    }
}

/// Some rows of one matrix.
pub(super) struct Piece<'a> {
    spec: &'a TensorSpec<'a>,
    place: &'a Packed,
    /// Counted through the whole stack.
    rows: Range<usize>,
    /// Where their panels lie in the allocation.
    pub span: Range<usize>,
}

impl<'a> Piece<'a> {
    /// The pieces of one matrix of a stack, in order.
    pub fn of_matrix(
        spec: &'a TensorSpec<'a>,
        place: &'a Packed,
        matrix: usize,
    ) -> impl Iterator<Item = Self> {
        let (count, step) = (place.panel_count(), (PIECE_BYTES / place.panel_bytes).max(1));
        let row = move |panel: usize| matrix * place.rows + place.rows.min(panel * PANEL_ROWS);
        let byte = move |panel: usize| place.offset + (matrix * count + panel) * place.panel_bytes;
        (0..count).step_by(step).map(move |first| {
            let end = count.min(first + step);
            Self { spec, place, rows: row(first)..row(end), span: byte(first)..byte(end) }
        })
    }

    /// Packs consecutive pieces into bytes that start where the first does.
    fn pack_all(
        pieces: &[Self],
        bytes: &mut [u8],
        pool: &mut ThreadPool,
        progress: &Progress<'_>,
    ) -> Result<()> {
        // Threads that fault on the same fresh huge page would each zero one, so each claims a
        // whole page.
        let least = if bytes.len() < 8 * HUGE_PAGE { 1 } else { HUGE_PAGE / PIECE_BYTES };
        let (mut rest, mut taken) = (bytes, pieces.first().map_or(0, |first| first.span.start));
        let mut work = Vec::new();
        for piece in pieces {
            let (panels, after) = rest[piece.span.start - taken..].split_at_mut(piece.span.len());
            (rest, taken) = (after, piece.span.end);
            work.push((piece, panels));
        }
        let buffer = Piece::buffer_len(pieces);
        pool.try_each(work, Grain::at_least(least), buffer, |(piece, panels), buffer| {
            piece.pack(buffer, panels)?;
            progress.advance(panels.len())
        })
    }

    /// The length, in floats, of a buffer that holds any of these pieces: a whole number of cache
    /// lines.
    pub fn buffer_len(pieces: &[Self]) -> usize {
        let bytes = |piece: &Self| piece.rows.len() * piece.row_bytes();
        pieces.iter().map(bytes).max().unwrap_or(0).next_multiple_of(LINE) / 4
    }

    fn row_blocks(&self) -> usize {
        self.place.columns / self.place.format.block_len()
    }

    fn row_bytes(&self) -> usize {
        self.row_blocks() * self.place.format.block_bytes()
    }

    pub fn pack(&self, buffer: &mut [f32], panels: &mut [u8]) -> Result<()> {
        if let TensorData::File(info) = self.spec.data
            && let Some(stored) = info.panels()
            && self.place.compact.is_some() == self.place.format.compact().is_some()
        {
            let offset = stored.range.start + (self.span.start - self.place.offset) as u64;
            return stored.file.read_stored(offset, panels).map_err(|error| info.blame(error));
        }
        let blocks = self.rows.start * self.row_blocks()..self.rows.end * self.row_blocks();
        self.place.pack(self.spec.read(blocks, buffer)?, panels);
        Ok(())
    }
}
