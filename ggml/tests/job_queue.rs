//! Runs the thread pool's job queue under loom, which tries each order of its atomics that C11's
//! memory model allows. That covers Arm, whose reorderings neither x86 nor an emulator on it shows.

#![cfg(target_arch = "x86_64")]
#![allow(unsafe_code)]

#[allow(dead_code)]
#[path = "../src/cpu/threads/grain.rs"]
mod grain;
#[allow(dead_code)]
#[path = "../src/cpu/threads/job_queue.rs"]
mod job_queue;

mod sync {
    pub use loom::sync::atomic::{AtomicPtr, AtomicUsize};

    pub fn wait_until(ready: impl Fn() -> bool) {
        while !ready() {
            loom::thread::yield_now();
        }
    }
}

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use grain::Grain;
use job_queue::Leader;

/// Plain memory. loom fails if two threads use it with nothing to order them.
#[derive(Default)]
struct Slot(loom::cell::Cell<usize>);

// SAFETY: loom runs one thread at a time.
unsafe impl Sync for Slot {}

impl Slot {
    fn get(&self) -> usize {
        self.0.get()
    }
}

fn explore(scenario: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(scenario);
}

/// In each loop, a unit reads what the leader has just written and what another unit wrote before.
fn check(workers: usize, loops: usize) {
    const UNITS: usize = 2;
    explore(move || {
        let mut leader = Leader::<()>::new(workers + 1);
        let help = |_| {
            let queue = Arc::clone(leader.queue());
            loom::thread::spawn(move || (0..loops).for_each(|_| queue.work(&mut ())))
        };
        let workers = Vec::from_iter((0..workers).map(help));
        let (step, totals) = (Slot::default(), <[[Slot; UNITS]; 3]>::default());
        for index in 0..loops {
            let (before, after) = (&totals[index], &totals[index + 1]);
            step.0.set(1);
            let task = |units: std::ops::Range<usize>, (): &mut ()| {
                for unit in units {
                    let other = before[(unit + 1) % UNITS].get();
                    after[unit].0.set(after[unit].get() + other + step.get());
                }
            };
            leader.run(UNITS, Grain::at_least(1), &task, &mut (), || ());
            assert!(after.iter().all(|total| total.get() == index + 1));
        }
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

#[test]
fn a_worker_may_be_late_for_one_loop_under_loom() {
    check(1, 2);
}

#[test]
fn two_workers_share_a_loop_under_loom() {
    check(2, 1);
}

/// Each loop ends only if a worker joins it, and each worker leaves as soon as it can.
#[test]
fn a_worker_that_is_leaving_joins_or_is_replaced_under_loom() {
    explore(|| {
        let mut leader = Leader::<()>::new(2);
        let (queue, workers) = (Arc::clone(leader.queue()), RefCell::new(Vec::new()));
        let wake_worker = || {
            let queue = Arc::clone(&queue);
            workers.borrow_mut().push(loom::thread::spawn(move || {
                queue.work(&mut ());
                queue.leave(&mut ());
            }));
        };
        for _ in 0..2 {
            let arrived = sync::AtomicUsize::new(0);
            let meet = |_, (): &mut ()| {
                arrived.fetch_add(1, Relaxed);
                sync::wait_until(|| arrived.load(Relaxed) == 2);
            };
            leader.run(2, Grain::at_least(1), &meet, &mut (), wake_worker);
        }
        workers.take().into_iter().for_each(|worker| worker.join().unwrap());
    });
}
