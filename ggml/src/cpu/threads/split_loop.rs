//! A parallel loop whose first part only the SME threads may run.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Grain, ThreadPool};
use crate::Result;

impl ThreadPool {
    /// Like [`parallel_for`](Self::parallel_for), but only one thread for each SME unit works on
    /// `0..sme_count`. When that is done, those threads help with the rest.
    #[inline]
    pub fn parallel_for_split<const N: usize>(
        &mut self,
        (sme_count, count): (usize, usize),
        grain: Grain,
        tiles: [usize; N],
        task: impl Fn(Range<usize>, [&mut [f32]; N], &mut [u8]) + Sync,
    ) -> Result<()> {
        if sme_count == 0 || !grain.splits(count) {
            return self.parallel_for(count, grain, tiles, task);
        }
        let core_split = self.core_split();
        let queues = [
            SharedRange::new(0..sme_count, core_split.sme_threads),
            SharedRange::new(sme_count..count, core_split.threads()),
        ];
        // Each thread claims a role, and the first roles are those of SME threads. If a thread is
        // late, another takes its role when it has finished its own.
        let one_each = Grain::at_least(1).at_most(1);
        self.parallel_for(core_split.threads(), one_each, tiles, |roles, mut tiles, scratch| {
            for queue in &queues[usize::from(roles.start >= core_split.sme_threads)..] {
                while let Some(range) = queue.claim(grain) {
                    task(range, tiles.each_mut().map(|tile| &mut **tile), scratch);
                }
            }
        })
    }
}

/// What is left of one part, and the number of threads that work on it.
struct SharedRange {
    next: AtomicUsize,
    end: usize,
    threads: usize,
}

impl SharedRange {
    fn new(range: Range<usize>, threads: usize) -> Self {
        Self { next: AtomicUsize::new(range.start), end: range.end, threads }
    }

    fn claim(&self, grain: Grain) -> Option<Range<usize>> {
        let after = |start: usize| start + grain.portion(self.end - start, self.threads);
        let claim = |start| (start < self.end).then(|| after(start));
        self.next.fetch_update(Relaxed, Relaxed, claim).ok().map(|start| start..after(start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::hardware::Placement;

    #[test]
    fn everything_runs_once_and_no_sme_unit_gets_two_threads() {
        let mut pool = ThreadPool::new(&Placement::new(Some(5), None).unwrap()).unwrap();
        let units = pool.core_split().sme_threads;
        for (sme_count, count) in [(1, 1), (1, 2), (7, 7), (30, 31), (20, 200), (0, 9)] {
            let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
            let sme_threads = AtomicUsize::new(0);
            let task = |range: Range<usize>, []: [&mut [f32]; 0], _: &mut [u8]| {
                if range.start < sme_count {
                    assert!(sme_threads.fetch_add(1, Relaxed) < units);
                    std::thread::sleep(std::time::Duration::from_micros(300));
                    sme_threads.fetch_sub(1, Relaxed);
                }
                range.for_each(|piece| _ = runs[piece].fetch_add(1, Relaxed));
            };
            pool.parallel_for_split((sme_count, count), Grain::at_least(1).at_most(2), [], task)
                .unwrap();
            assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
        }
    }
}
