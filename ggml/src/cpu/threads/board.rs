//! Where a leader posts a loop, and threads claim its ranges.
//!
//! A loop ends when its ranges are done, not when every thread has shown up. So a helper that is
//! asleep or has lost its core holds nobody back, and a small loop costs nothing.
//!
//! Two edges order all memory. The leader releases `unclaimed`, and a claim acquires it: a helper
//! sees the job and all that it reads. A helper releases `unfinished`, and the leader acquires it:
//! it sees all that was written. A third keeps a helper from missing a loop: the leader releases
//! `present` after it posts, and a helper that leaves acquires it. `tests/board.rs` checks these
//! under weak memory.

#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use super::grain::Grain;
use super::sync::{AtomicPtr, AtomicUsize, wait_until};

/// The body of a loop, which is also given its thread's own `S`.
pub(super) type Task<'a, S> = dyn Fn(Range<usize>, &mut S) + Sync + 'a;

/// A loop, which lives on the leader's stack.
struct Job<'a, S> {
    count: usize,
    task: &'a Task<'a, S>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl<S> Job<'_, S> {
    /// Holds a panic back until the loop has ended, as other threads still use the job.
    #[inline]
    fn attempt(&self, work: impl FnOnce()) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work))
            && let Ok(mut slot) = self.panic.lock()
        {
            slot.get_or_insert(panic);
        }
    }
}

/// Keeps a value off its neighbours' cache lines.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Apart<T>(pub T);

#[derive(Default)]
struct Offer {
    unclaimed: AtomicUsize,
    least: AtomicUsize,
    most: AtomicUsize,
    job: AtomicPtr<()>,
}

pub(super) struct Board<S> {
    offer: Apart<Offer>,
    unfinished: Apart<AtomicUsize>,
    /// The helpers that were called and have not left.
    present: Apart<AtomicUsize>,
    threads: usize,
    scratch: PhantomData<fn(&mut S)>,
}

/// The right to post on a board, which only one thread has at a time.
pub(super) struct Leader<S>(Arc<Board<S>>);

impl<S> Leader<S> {
    pub fn new(threads: usize) -> Self {
        let (offer, unfinished, present, scratch) = Default::default();
        Self(Arc::new(Board { offer, unfinished, present, threads, scratch }))
    }

    pub fn board(&self) -> &Arc<Board<S>> {
        &self.0
    }

    /// Has `task` called on ranges that cover `0..count` once, and returns when all are done.
    /// `call_helper` sends a thread to [`Board::work`], which must later [`Board::leave`].
    #[inline]
    pub fn run(
        &mut self,
        count: usize,
        grain: Grain,
        task: &Task<'_, S>,
        scratch: &mut S,
        call_helper: impl Fn(),
    ) {
        let (board, offer) = (&self.0, &self.0.offer.0);
        let job = Job { count, task, panic: Mutex::new(None) };
        board.unfinished.0.store(count, Relaxed);
        offer.job.store((&raw const job).cast_mut().cast(), Relaxed);
        offer.least.store(grain.least, Relaxed);
        offer.most.store(grain.most, Relaxed);
        offer.unclaimed.store(count, Release);

        // A helper called any sooner might find nothing, and leave.
        let wanted = board.threads.min(count).saturating_sub(1);
        for _ in board.present.0.fetch_max(wanted, Release)..wanted {
            job.attempt(&call_helper);
        }
        board.work(scratch);
        wait_until(|| board.unfinished.0.load(Acquire) == 0);
        if let Ok(Some(panic)) = job.panic.into_inner() {
            resume_unwind(panic);
        }
    }
}

impl<S> Board<S> {
    pub fn has_work(&self) -> bool {
        self.offer.0.unclaimed.load(Relaxed) > 0
    }

    /// Claims and runs ranges until none is left.
    pub fn work(&self, scratch: &mut S) {
        let offer = &self.offer.0;
        let mut done = 0;
        let mut left = offer.unclaimed.load(Acquire);
        while left > 0 {
            // If the claim falls on a later job, this is an earlier one's grain: it costs only time.
            let (least, most) = (offer.least.load(Relaxed), offer.most.load(Relaxed));
            let take = Grain { least, most }.portion(left, self.threads);
            match offer.unclaimed.compare_exchange_weak(left, left - take, Acquire, Acquire) {
                Ok(_) => done += take,
                Err(now) => {
                    left = now;
                    continue;
                }
            }
            // SAFETY: the leader posts a job before its units, and keeps it alive until all of them
            // are reported finished. This thread has claimed some and not yet reported them.
            let job = unsafe { &*offer.job.load(Relaxed).cast::<Job<'_, S>>() };
            let first = job.count - left;
            job.attempt(|| (job.task)(first..first + take, scratch));
            left = offer.unclaimed.load(Acquire);
        }
        if done > 0 {
            self.unfinished.0.fetch_sub(done, Release);
        }
    }

    /// Ends a helper's stay. It works once more, as a leader may just have counted on it.
    pub fn leave(&self, scratch: &mut S) {
        self.present.0.fetch_sub(1, Acquire);
        self.work(scratch);
    }
}
