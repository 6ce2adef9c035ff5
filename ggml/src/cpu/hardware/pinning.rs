//! Keeps a context's threads on their cores, while the system takes cores away and gives them back.

use std::marker::PhantomData;
use std::time::{Duration, Instant};

use super::Placement;
use super::affinity::{self, Thread};
use crate::cpu::CpuMask;

/// How often workers ask for their cores again. Android resets a thread's mask when its app changes
/// state, and refuses one whose cores are all parked. It tells nobody when they return.
const RENEWAL: Duration = Duration::from_secs(1);

/// The cores that a context's threads are kept on, and its workers.
pub(crate) struct Pinning {
    cores: CpuMask,
    /// All that the context could have chosen from.
    allowed: CpuMask,
    workers: Vec<Thread>,
    renewed: Option<Instant>,
}

impl Pinning {
    /// There is none if the placement leaves threads free. The workers must outlive its use.
    pub fn new(placement: &Placement, workers: Option<&rayon::ThreadPool>) -> Option<Self> {
        let (cores, allowed) = (placement.cores()?.clone(), placement.allowed().clone());
        let workers = workers.map(|pool| pool.broadcast(|_| Thread::current())).unwrap_or_default();
        Some(Self { cores, allowed, workers, renewed: None })
    }

    /// Keeps the workers on the cores.
    pub fn pin_workers(&mut self, now: Instant) {
        if self.renewed.is_none_or(|then| now.duration_since(then) >= RENEWAL) {
            self.workers.iter().for_each(|worker| worker.pin(&self.cores));
            self.renewed = Some(now);
        }
    }

    /// The same, and the calling thread too until the result is dropped.
    pub fn pin(&mut self, now: Instant) -> Pinned {
        self.pin_workers(now);
        // `active` omits parked cores, so restoring that mask would keep the caller off them for
        // good.
        let nothing_parked = affinity::active().filter(|active| active.includes(&self.allowed));
        let before = nothing_parked.or_else(affinity::own_mask);
        Thread::current().pin(&self.cores);
        Pinned { before, this_thread: PhantomData }
    }
}

/// Gives a thread its former cores back when dropped.
#[must_use]
pub(crate) struct Pinned {
    /// `None` is any core.
    before: Option<CpuMask>,
    this_thread: PhantomData<*const ()>,
}

impl Drop for Pinned {
    fn drop(&mut self) {
        match &self.before {
            Some(before) => Thread::current().pin(before),
            None => affinity::release(),
        }
    }
}

#[cfg(all(test, any(target_os = "linux", target_os = "android")))]
mod tests {
    use super::*;

    /// All the cores that this thread has, and a placement on the last of them, if there are several.
    fn on_the_last_core() -> Option<(CpuMask, CpuMask, Placement)> {
        let all = affinity::active().unwrap();
        let last: CpuMask = all.iter().skip(1).last().into_iter().collect();
        let placement = Placement::new(None, Some(&last)).ok()?;
        Some((all, last, placement))
    }

    #[test]
    fn a_pinned_caller_gets_its_cores_back() {
        let Some((all, last, placement)) = on_the_last_core() else { return };
        let mut pinning = Pinning::new(&placement, None).unwrap();
        let first: CpuMask = all.iter().take(1).collect();
        for own in [all, first] {
            Thread::current().pin(&own);
            let pinned = pinning.pin(Instant::now());
            assert_eq!(affinity::active().as_ref(), Some(&last));
            assert_eq!(Placement::new(None, None).unwrap().threads(), 1);
            drop(pinned);
            assert_eq!(affinity::active(), Some(own));
        }
    }

    #[test]
    fn a_caller_with_no_mask_is_left_with_none_while_a_core_is_parked() {
        affinity::release();
        let Some((all, _, placement)) = on_the_last_core() else { return };
        let mut pinning = Pinning::new(&placement, None).unwrap();
        // A core that this machine lacks is as inactive as a parked one.
        pinning.allowed = all.iter().chain([100_000]).collect();
        assert_eq!(pinning.pin(Instant::now()).before, None);
        assert_eq!(affinity::active(), Some(all));
    }

    #[test]
    fn workers_that_lost_their_cores_ask_again() {
        let Some((_, last, placement)) = on_the_last_core() else { return };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let (mut pinning, start) = (Pinning::new(&placement, Some(&pool)).unwrap(), Instant::now());
        let mut pinned_after = |time| {
            // As Android does when an app leaves the screen.
            pool.broadcast(|_| affinity::release());
            drop(pinning.pin(start + time));
            pool.broadcast(|_| affinity::active().as_ref() == Some(&last))
        };
        assert_eq!(pinned_after(Duration::ZERO), [true; 2]);
        assert_eq!(pinned_after(RENEWAL / 2), [false; 2]);
        assert_eq!(pinned_after(RENEWAL), [true; 2]);
    }
}
