//! The thread pool of a context.
//!
//! The calling thread is the *leader*: it runs a pass as ordinary serial code, and posts each large
//! loop on a [job queue](super::job_queue) that the workers poll. A worker that finds no work for a
//! while returns to rayon to sleep.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use super::job_queue::{CachePadded, JobQueue, Leader, Task};
use super::little_cores::LittleCores;
use super::scratch::Scratch;
use super::sync::wait_briefly;
use super::{Grain, Sharing, lock};
use crate::cpu::hardware::{Pinned, Pinning, Placement};
use crate::{Error, ErrorKind, Result};

/// What the workers share.
pub(super) struct Workers {
    pub queue: Arc<JobQueue<Scratch>>,
    /// One for each worker.
    scratch: Box<[CachePadded<Mutex<Scratch>>]>,
}

pub(crate) struct ThreadPool {
    leader: Leader<Scratch>,
    workers: Arc<Workers>,
    /// There are none if the leader works alone.
    threads: Option<rayon::ThreadPool>,
    little: Option<LittleCores>,
    pinning: Option<Pinning>,
    scratch: Scratch,
    /// The size of every thread's scratch.
    scratch_bytes: usize,
    pub(super) sharing: Sharing,
}

impl ThreadPool {
    pub fn new(placement: &Placement) -> Result<Self> {
        let count = placement.threads() - 1;
        let threads = (count > 0).then(|| start_workers(count, "siskin")).transpose()?;
        let count = threads.as_ref().map_or(0, rayon::ThreadPool::current_num_threads);
        let leader = Leader::new(count + 1);
        let workers = Workers::new(leader.queue(), count);
        let little =
            placement.little().map(|it| LittleCores::new(it, leader.queue())).transpose()?;
        let sharing = Sharing::new(count + 1, placement.matrix_units());
        let (pinning, scratch) = (Pinning::new(placement, threads.as_ref()), Scratch::default());
        Ok(Self { leader, workers, threads, little, pinning, scratch, scratch_bytes: 0, sharing })
    }

    /// Pins the threads to their cores. The caller stays pinned until the result is dropped.
    pub fn pin(&mut self) -> Option<Pinned> {
        self.pinning.as_mut().map(|pinning| pinning.pin(Instant::now()))
    }

    pub fn sharing(&self) -> Sharing {
        self.sharing
    }

    /// Calls `task` on ranges that cover `0..count` once, and returns when all are done. A task
    /// also gets its thread's tiles, of the given lengths, and scratch memory for kernels.
    #[inline]
    pub fn parallel_for<const N: usize>(
        &mut self,
        count: usize,
        grain: Grain,
        tiles: [usize; N],
        task: impl Fn(Range<usize>, [&mut [f32]; N], &mut [u8]) + Sync,
    ) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let bytes = Scratch::bytes_for(&tiles)?;
        if bytes > self.scratch_bytes {
            self.grow_scratch(bytes)?;
        }
        self.run(count, grain, &|range, scratch| {
            let (tiles, for_kernels) = scratch.split(tiles);
            task(range, tiles, for_kernels);
        });
        Ok(())
    }

    /// Calls `task` on every item, with a tile of `tile` floats. After an error, items are skipped.
    pub fn try_each<T: Send>(
        &mut self,
        items: Vec<T>,
        grain: Grain,
        tile: usize,
        task: impl Fn(&mut T, &mut [f32]) -> Result<()> + Sync,
    ) -> Result<()> {
        let items: Vec<_> = items.into_iter().map(Mutex::new).collect();
        let failure = OnceLock::new();
        self.parallel_for(items.len(), grain, [tile], |range, [tile], _| {
            for item in items[range].iter().take_while(|_| failure.get().is_none()) {
                if let Err(error) = task(&mut lock(item), tile) {
                    failure.get_or_init(|| error);
                }
            }
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }

    #[cold]
    fn grow_scratch(&mut self, bytes: usize) -> Result<()> {
        // Memory that is never touched costs nothing, so round up to grow less often.
        let bytes = bytes.next_multiple_of(1 << 20);
        self.scratch_bytes = 0;
        self.scratch.reserve(bytes)?;
        let little = self.little.iter().flat_map(|little| &little.workers.scratch);
        for scratch in self.workers.scratch.iter().chain(little) {
            lock(&scratch.0).reserve(bytes)?;
        }
        self.scratch_bytes = bytes;
        Ok(())
    }

    fn run(&mut self, count: usize, grain: Grain, task: &Task<'_, Scratch>) {
        let threads = self.threads.as_ref().filter(|_| grain.splits(count));
        let fast = 1 + self.workers.scratch.len();
        match self.little.as_mut().filter(|_| count > grain.reserved(fast)) {
            Some(little) => little.wake(),
            None if threads.is_none() => return task(0..count, &mut self.scratch),
            None => {}
        }
        self.leader.run(count, grain, task, &mut self.scratch, || {
            let workers = Arc::clone(&self.workers);
            threads.expect("a loop wakes only workers that exist").spawn(move || workers.work());
        });
    }
}

impl Workers {
    pub fn new(queue: &Arc<JobQueue<Scratch>>, count: usize) -> Arc<Self> {
        let scratch = (0..count).map(|_| CachePadded::default()).collect();
        Arc::new(Self { queue: Arc::clone(queue), scratch })
    }

    pub fn own_scratch(&self) -> &Mutex<Scratch> {
        &self.scratch[rayon::current_thread_index().expect("workers run in the pool")].0
    }

    fn work(&self) {
        let scratch = || lock(self.own_scratch());
        while wait_briefly(|| self.queue.has_work()) {
            self.queue.work(&mut scratch());
        }
        self.queue.leave(&mut scratch());
    }
}

pub(super) fn start_workers(count: usize, name: &'static str) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(count)
        .thread_name(move |index| format!("{name}-{}", index + 1));
    pool.build().map_err(|error| {
        Error::new(ErrorKind::OutOfMemory, format!("cannot start {} threads: {error}", count + 1))
    })
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    fn pool(threads: usize) -> ThreadPool {
        ThreadPool::new(&Placement::new(Some(threads), None).unwrap()).unwrap()
    }

    #[test]
    fn every_unit_runs_once() {
        for mut pool in [pool(1), pool(5)] {
            for count in (0..200).chain([10_000]) {
                let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
                let grain = Grain::at_least(1 + count % 3).at_most(count % 7);
                let task = |range: Range<usize>, []: [&mut [f32]; 0], _: &mut [u8]| {
                    range.for_each(|unit| _ = runs[unit].fetch_add(1, Relaxed));
                };
                pool.parallel_for(count, grain, [], task).unwrap();
                assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
            }
        }
    }

    #[test]
    fn a_worker_that_panics_passes_it_to_the_leader_and_works_on() {
        let mut pool = pool(2);
        for _ in 0..2 {
            let both = std::sync::Barrier::new(2);
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                pool.parallel_for(2, Grain::at_least(1), [], |_, [], _| {
                    both.wait();
                    assert!(rayon::current_thread_index().is_none(), "a worker's fault");
                })
            }));
            assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"a worker's fault"));
        }
    }
}
