//! Atomics, spin-waits and locks. The model check of [`job_queue`](super::job_queue) replaces this
//! module with loom's.

pub(super) use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How many times a waiting thread polls before it yields its core: some microseconds.
const SPINS: usize = 400;
/// How long a thread waits before it sleeps: enough to bridge the gap between two tokens.
const SPIN_TIME: Duration = Duration::from_millis(1);
/// How long the leader sleeps between polls, after [`SPIN_TIME`].
const POLL_INTERVAL: Duration = Duration::from_micros(50);

#[inline]
pub(super) fn wait_until(ready: impl Fn() -> bool) {
    if !wait_briefly(&ready) {
        while !ready() {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

/// Whether `ready` came true soon. Yielding matters when threads outnumber cores: the thread that
/// is waited for may need this one's core.
pub(super) fn wait_briefly(ready: impl Fn() -> bool) -> bool {
    let mut since = None;
    loop {
        for _ in 0..SPINS {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if since.get_or_insert_with(Instant::now).elapsed() > SPIN_TIME {
            return false;
        }
        std::thread::yield_now();
    }
}

/// Locks a mutex whose contents a panic cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
