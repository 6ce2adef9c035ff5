//! A lock-free queue that holds one parallel loop at a time. The leader posts the loop, and every
//! thread claims ranges of it.
//!
//! A loop ends when its ranges are done, with no barrier for the threads. So a worker that is
//! asleep or has been preempted delays nobody, and a small loop costs nothing.
//!
//! Three release-acquire pairs order memory. The leader releases `unclaimed`, and a claim acquires
//! it, so a worker sees the job and its inputs. A worker releases `unfinished`, and the leader
//! acquires it, so the leader sees the results. The leader releases `present` after it posts, and a
//! worker that leaves acquires it, so that worker cannot miss the loop. `tests/job_queue.rs` checks
//! these under weak memory.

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
pub(super) struct CachePadded<T>(pub T);

#[derive(Default)]
struct CurrentJob {
    unclaimed: AtomicUsize,
    least: AtomicUsize,
    most: AtomicUsize,
    /// Little cores claim nothing once no more than this is left.
    reserved: AtomicUsize,
    job: AtomicPtr<()>,
}

pub(super) struct JobQueue<S> {
    current: CachePadded<CurrentJob>,
    unfinished: CachePadded<AtomicUsize>,
    /// The number of workers that were woken and have not left.
    present: CachePadded<AtomicUsize>,
    threads: usize,
    scratch: PhantomData<fn(&mut S)>,
}

/// The right to post on a queue, which only one thread has at a time.
pub(super) struct Leader<S>(Arc<JobQueue<S>>);

impl<S> Leader<S> {
    pub fn new(threads: usize) -> Self {
        let (current, unfinished, present, scratch) = Default::default();
        Self(Arc::new(JobQueue { current, unfinished, present, threads, scratch }))
    }

    pub fn queue(&self) -> &Arc<JobQueue<S>> {
        &self.0
    }

    /// Has `task` called on ranges that cover `0..count` once, and returns when all are done.
    /// `wake_worker` sends a thread to [`JobQueue::work`], which must later [`JobQueue::leave`].
    #[inline]
    pub fn run(
        &mut self,
        count: usize,
        grain: Grain,
        task: &Task<'_, S>,
        scratch: &mut S,
        wake_worker: impl Fn(),
    ) {
        let (queue, current) = (&self.0, &self.0.current.0);
        let job = Job { count, task, panic: Mutex::new(None) };
        queue.unfinished.0.store(count, Relaxed);
        current.job.store((&raw const job).cast_mut().cast(), Relaxed);
        current.least.store(grain.least, Relaxed);
        current.most.store(grain.most, Relaxed);
        current.reserved.store(grain.reserved(queue.threads), Relaxed);
        current.unclaimed.store(count, Release);

        // Workers are woken after the job is posted. One woken before might find nothing, and
        // leave.
        let wanted = queue.threads.min(count).saturating_sub(1);
        for _ in queue.present.0.fetch_max(wanted, Release)..wanted {
            job.attempt(&wake_worker);
        }
        queue.work(scratch);
        wait_until(|| queue.unfinished.0.load(Acquire) == 0);
        if let Ok(Some(panic)) = job.panic.into_inner() {
            resume_unwind(panic);
        }
    }
}

impl<S> JobQueue<S> {
    pub fn has_work(&self) -> bool {
        self.current.0.unclaimed.load(Relaxed) > 0
    }

    pub fn has_work_for_little_cores(&self) -> bool {
        self.current.0.unclaimed.load(Relaxed) > self.current.0.reserved.load(Relaxed)
    }

    /// Claims and runs ranges until none is left.
    pub fn work(&self, scratch: &mut S) {
        self.claim(scratch, |current, left| {
            let (least, most) = (current.least.load(Relaxed), current.most.load(Relaxed));
            Grain::at_least(least).at_most(most).portion(left, self.threads)
        });
    }

    /// Claims and runs the shortest ranges, until only the fast cores' reserve is left.
    pub fn work_on_little_core(&self, scratch: &mut S) {
        self.claim(scratch, |current, left| {
            left.saturating_sub(current.reserved.load(Relaxed)).min(current.least.load(Relaxed))
        });
    }

    /// Runs ranges of `portion(job, units left)` until that is 0. If a new job has just been posted,
    /// `portion` may see the old one's grain, which affects only speed.
    #[inline]
    fn claim(&self, scratch: &mut S, portion: impl Fn(&CurrentJob, usize) -> usize) {
        let current = &self.current.0;
        let mut done = 0;
        let mut left = current.unclaimed.load(Acquire);
        while let take @ 1.. = portion(current, left) {
            match current.unclaimed.compare_exchange_weak(left, left - take, Acquire, Acquire) {
                Ok(_) => done += take,
                Err(now) => {
                    left = now;
                    continue;
                }
            }
            // SAFETY: the leader posts a job before its units, and keeps it alive until all of them
            // are reported finished. This thread has claimed some and not yet reported them.
            let job = unsafe { &*current.job.load(Relaxed).cast::<Job<'_, S>>() };
            let first = job.count - left;
            job.attempt(|| (job.task)(first..first + take, scratch));
            left = current.unclaimed.load(Acquire);
        }
        if done > 0 {
            self.unfinished.0.fetch_sub(done, Release);
        }
    }

    /// Takes a worker off the queue. It looks for work once more, as the leader may just have
    /// counted it as present, and so not woken another.
    pub fn leave(&self, scratch: &mut S) {
        self.present.0.fetch_sub(1, Acquire);
        self.work(scratch);
    }
}
