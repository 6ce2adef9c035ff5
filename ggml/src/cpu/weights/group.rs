//! Packing tensors into shared memory.
//!
//! Threads read a few panels' rows at a time into their own scratch, and pack them from there, so a
//! tensor is never in memory twice.

use std::ops::Range;
use std::sync::Arc;

use siskin_kernels::PANEL_ROWS;

use super::Packed;
use crate::Result;
use crate::cpu::threads::{Grain, Team};
use crate::memory::{HUGE_PAGE, LINE, Memory, fits};
use crate::tensor::{Meter, Order, PackedWeights};

/// How much a thread reads at once: it should still be in cache when it is packed.
pub(super) const PIECE_BYTES: usize = 128 << 10;
/// Tensors share a mapping up to this size, which a 32-bit address space still has gaps for.
const MAPPING_BYTES: usize = 256 << 20;

/// Tensors that lie in one run of memory, which does not exist yet.
#[derive(Default)]
pub(super) struct Group<'a> {
    pub members: Vec<(&'a Order<'a>, Packed)>,
    /// A whole number of lines.
    pub bytes: usize,
}

impl<'a> Group<'a> {
    /// Gives each tensor a place, in order.
    pub fn arrange(orders: impl IntoIterator<Item = &'a Order<'a>>) -> Result<Vec<Self>> {
        let (mut groups, nowhere) = (Vec::<Self>::new(), Arc::default());
        for order in orders {
            let place = Packed::arrange(order, &nowhere)?;
            let bytes = fits(place.bytes().checked_next_multiple_of(LINE))?;
            if groups.last().is_none_or(|group| group.bytes + bytes > MAPPING_BYTES) {
                groups.push(Self::default());
            }
            let group = groups.last_mut().expect("there is a group with room");
            group.members.push((order, Packed { offset: group.bytes, ..place }));
            group.bytes += bytes;
        }
        Ok(groups)
    }

    pub fn total_bytes(groups: &[Self]) -> u64 {
        groups.iter().map(|group| group.bytes as u64).sum()
    }

    /// The tensors, once `memory` holds their panels.
    pub fn settle(&self, memory: Arc<Memory>) -> Vec<Packed> {
        let places = self.members.iter().map(|(_, place)| place.clone());
        places.map(|place| Packed { memory: Arc::clone(&memory), ..place }).collect()
    }

    /// The work, in the order of its places.
    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        for (order, place) in &self.members {
            let step = (PIECE_BYTES / place.panel_bytes).max(1) * PANEL_ROWS;
            let mut start = place.offset;
            for matrix in 0..place.matrices {
                let end = (matrix + 1) * place.rows;
                for first in (matrix * place.rows..end).step_by(step) {
                    let rows = first..end.min(first + step);
                    let span = start..start + rows.len().div_ceil(PANEL_ROWS) * place.panel_bytes;
                    start = span.end;
                    pieces.push(Piece { order, place, rows, span });
                }
            }
        }
        pieces
    }

    /// Packs the tensors into new memory.
    pub fn pack(&self, team: &mut Team, meter: &Meter<'_>) -> Result<Arc<Memory>> {
        let (pieces, mut memory) = (self.pieces(), Memory::new(self.bytes)?);
        let (mut rest, mut taken) = (memory.bytes_mut(), 0);
        let mut work = Vec::new();
        for piece in &pieces {
            let (panels, after) = rest[piece.span.start - taken..].split_at_mut(piece.span.len());
            (rest, taken) = (after, piece.span.end);
            work.push((piece, panels));
        }
        // Threads that touch a fresh huge page together would each clear one.
        let least = if self.bytes < 8 * HUGE_PAGE { 1 } else { HUGE_PAGE / PIECE_BYTES };
        let buffer = Piece::buffer_len(&pieces);
        team.try_each(work, Grain::at_least(least), buffer, |(piece, panels), buffer| {
            piece.pack(buffer, panels)?;
            meter.advance(panels.len())
        })?;
        Ok(Arc::new(memory))
    }
}

/// Some rows of one matrix.
pub(super) struct Piece<'a> {
    order: &'a Order<'a>,
    place: &'a Packed,
    /// Counted through the whole stack.
    rows: Range<usize>,
    /// Where their panels lie in the group.
    pub span: Range<usize>,
}

impl Piece<'_> {
    /// The floats that any of these pieces can be read into: a whole number of lines.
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
        let blocks = self.rows.start * self.row_blocks()..self.rows.end * self.row_blocks();
        self.place.pack(self.order.read(blocks, buffer)?, panels);
        Ok(())
    }
}
