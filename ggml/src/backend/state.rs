//! A back end's part in the state of a sequence. It holds the memory, and
//! [`State`](crate::State) decides what to keep in it.

use std::any::Any;
use std::ops::Range;

use super::{PageSlot, PageTable};
use crate::Result;

/// The memory of one sequence: its KV pages, and up to three copies of its recurrent state. A pass
/// reads the *current* copy and writes the *next*, and the *saved* one is that of a checkpoint.
pub(crate) trait StateMemory: Any + Send + Sync {
    /// The memory that is in use, or has been.
    fn bytes(&self) -> usize;

    /// A new page for a [cache group](crate::ir::Program::cache_windows). It is the first of
    /// `wanted` that are about to be asked for.
    fn allocate_page(&mut self, group: usize, wanted: usize) -> Result<PageSlot>;

    /// Makes room for the current and the next recurrent state.
    fn reserve_recurrent(&mut self) -> Result<()>;

    /// Makes the next recurrent state the current one.
    fn commit_recurrent(&mut self);

    /// Copies the current recurrent state to the saved one.
    fn save_recurrent(&mut self) -> Result<()>;

    /// Copies the saved recurrent state to the current one.
    fn restore_recurrent(&mut self);
}

/// One sequence of a pass. It has at least one token, and its memory has room for them all.
pub(crate) struct Sequence<'a> {
    /// Its place on the token axis.
    pub rows: Range<usize>,
    /// The position of its first row. At 0, the current recurrent state counts as zeros.
    pub position: usize,
    /// One for each cache group.
    pub page_tables: &'a [PageTable],
    pub memory: &'a dyn StateMemory,
}
