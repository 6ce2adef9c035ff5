//! From a panel back to the bytes that its rows had in the file.

use super::{PANEL_ROWS, Packing, unpack_block};
use crate::format::{Block, Format, Visitor};

impl Format {
    /// Whether a panel holds every bit of its rows. In TQ1_0, different bytes can mean the same.
    pub fn packs_losslessly(self) -> bool {
        self != Self::TQ1_0
    }

    /// Writes one row of a panel as the file had it. The panel is [compact](Self::compact) if the
    /// format has that form, and needs no alignment.
    pub fn restore_row(self, panel: &[u8], row: usize, bytes: &mut [u8]) {
        assert!(self.packs_losslessly() && row < PANEL_ROWS);
        bytes.fill(0);
        let size = self.block_bytes();
        if let Some(compact) = self.compact() {
            compact.restore_row(panel, row, bytes);
        } else if self.is_float() {
            for (value, column) in bytes.chunks_mut(size).zip(panel.chunks(PANEL_ROWS * size)) {
                value.copy_from_slice(&column[row * size..][..size]);
            }
        } else {
            self.visit(Restore { format: self, panel, row, bytes });
        }
    }
}

struct Restore<'a> {
    format: Format,
    panel: &'a [u8],
    row: usize,
    bytes: &'a mut [u8],
}

impl Visitor for Restore<'_> {
    type Output = ();

    fn visit<P: Packing>(self, _: impl Fn(&[u8], &mut Block)) {
        self.run::<P>();
    }
}

impl Restore<'_> {
    #[inline(never)]
    fn run<P: Packing>(self) {
        let mut block = Block::default();
        let blocks = self.panel.chunks_exact(const { P::LAYOUT.bytes() });
        for (packed, bytes) in blocks.zip(self.bytes.chunks_exact_mut(self.format.block_bytes())) {
            unpack_block::<P>(packed, self.row, &mut block);
            self.format.write_block(&block, bytes);
        }
    }
}
