//! Sharing work among threads.

mod board;
mod division;
mod grain;
mod scratch;
mod sync;
mod team;
mod turns;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use division::{Division, Part};
pub(crate) use grain::Grain;
pub(crate) use team::Team;
pub(crate) use turns::Turns;

/// Locks a mutex whose contents a panic cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
