//! Asking for memory and stack before code that would abort without them.

mod system;

use std::fmt::Display;
use std::hint::black_box;
use std::thread;

pub(crate) use system::SystemMemory;

use crate::{Error, ErrorKind, Result};

/// Large allocations leave room for those below this size.
const SMALL_BYTES: usize = 256 << 10;

/// From this size on, freeing a block does not make glibc keep later ones in its heap.
const SPARE_BYTES: usize = 32 << 20;

/// Fails unless `bytes` could be allocated now, with some to spare. It comes before work whose own
/// allocations cannot fail gently.
pub(crate) fn expect_room(bytes: usize, purpose: &str) -> Result<()> {
    if bytes < SMALL_BYTES {
        return Ok(());
    }
    let mut trial = Vec::<u8>::new();
    let outcome = trial.try_reserve_exact(bytes.saturating_add(SPARE_BYTES));
    black_box(trial);
    outcome.map_err(|_| Error::new(ErrorKind::OutOfMemory, format!("not enough memory {purpose}")))
}

/// A buffer of zeros, or an error where `vec!` would abort.
pub(crate) fn zeros<T: bytemuck::Zeroable>(len: usize, purpose: &str) -> Result<Vec<T>> {
    expect_room(len.saturating_mul(size_of::<T>()), purpose)?;
    Ok(bytemuck::zeroed_vec(len))
}

/// The system gives the same code for a stack that it cannot map as for too many threads.
pub(crate) fn no_thread(cause: impl Display) -> Error {
    Error::new(
        ErrorKind::OutOfMemory,
        format!("not enough memory, or too many threads, to start a thread: {cause}"),
    )
}

/// The stack for so many levels of recursion over a schema or a grammar, in a debug build too.
pub(crate) fn stack_for(levels: usize) -> usize {
    (256 + levels) * (32 << 10)
}

/// Runs another crate's recursive code on a stack of its own, of which it touches only what it
/// needs. The caller's may be small, as it is on Android.
pub(crate) fn with_stack<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> Result<T> {
    expect_room(bytes, "for a thread's stack")?;
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(bytes)
            .spawn_scoped(scope, work)
            .map_err(no_thread)?;
        worker.join().map_err(|_| Error::new(ErrorKind::Internal, "internal error: a panic"))
    })
}

/// The bytes of memory that the process may use, if the system says. It is for `llm-cli`.
pub fn memory_limit() -> Option<u64> {
    SystemMemory::of_process().map(|memory| memory.total)
}
