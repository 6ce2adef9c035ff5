//! Workers on the little cores of a big.LITTLE chip.
//!
//! They would slow decode, whose loops are so short that each would end by waiting for them. In a
//! long GEMM they take small pieces, and stop early enough to finish with the fast cores.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::job_queue::JobQueue;
use super::lock;
use super::pool::{Workers, start_workers};
use super::scratch::Scratch;
use super::sync::wait_briefly;
use crate::Result;
use crate::cpu::hardware::{Pinning, Placement};

pub(super) struct LittleCores {
    pub workers: Arc<Workers>,
    threads: rayon::ThreadPool,
    pinning: Option<Pinning>,
    /// The number of workers that were woken and have not left. One that is leaving just as a loop
    /// is posted misses it, which costs only its help.
    present: Arc<AtomicUsize>,
}

impl LittleCores {
    pub fn new(placement: &Placement, queue: &Arc<JobQueue<Scratch>>) -> Result<Self> {
        let threads = start_workers(placement.threads(), "siskin-little")?;
        Ok(Self {
            workers: Workers::new(queue, placement.threads()),
            pinning: Pinning::new(placement, Some(&threads)),
            threads,
            present: Arc::default(),
        })
    }

    /// Sends the workers to look for a loop that they may join.
    pub fn wake(&mut self) {
        let all = self.threads.current_num_threads();
        self.pinning.iter_mut().for_each(|pinning| pinning.pin_workers(Instant::now()));
        for _ in self.present.swap(all, Relaxed)..all {
            let (workers, present) = (Arc::clone(&self.workers), Arc::clone(&self.present));
            self.threads.spawn(move || {
                while wait_briefly(|| workers.queue.has_work_for_little_cores()) {
                    workers.queue.work_on_little_core(&mut lock(workers.own_scratch()));
                }
                present.fetch_sub(1, Relaxed);
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;
    use std::thread;

    use super::super::sync::wait_until;
    use super::super::{Grain, ThreadPool};
    use super::*;

    const UNITS: usize = 100;

    /// The units that ran on a little core. If `waits`, the leader does until there is one.
    fn little_units(pool: &mut ThreadPool, grain: Grain, waits: bool) -> Vec<usize> {
        let (found, has_come) = (std::sync::Mutex::new(Vec::new()), AtomicBool::new(false));
        let task = |units, []: [&mut [f32]; 0], _: &mut [u8]| {
            if thread::current().name().is_some_and(|name| name.starts_with("siskin-little")) {
                lock(&found).extend(units);
                has_come.store(true, Relaxed);
            } else if waits {
                let deadline = Instant::now() + std::time::Duration::from_millis(100);
                wait_until(|| has_come.load(Relaxed) || Instant::now() > deadline);
            }
        };
        pool.parallel_for(UNITS, grain.at_most(1), [], task).unwrap();
        found.into_inner().unwrap()
    }

    #[test]
    fn little_cores_join_only_the_loops_that_ask_and_leave_their_ends() {
        let mut pool = ThreadPool::new(&Placement::with_little_cores(2, 2)).unwrap();
        let grain = Grain::at_least(1);
        let mut tries = (0..100).map(|_| little_units(&mut pool, grain.with_little_cores(), true));
        let units = tries.find(|units| !units.is_empty()).unwrap();
        assert!(units.iter().all(|&unit| unit < UNITS - grain.with_little_cores().reserved(2)));
        assert_eq!(little_units(&mut pool, grain, false), []);
    }
}
