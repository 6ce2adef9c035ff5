//! A parallel loop whose first part only the SME threads may run.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Grain, Team};
use crate::Result;

impl Team {
    /// Like [`share`](Self::share), but no more threads than there are matrix units work on
    /// `0..kept`. When that is done, they help with the rest.
    #[inline]
    pub fn share_divided<const N: usize>(
        &mut self,
        (kept, count): (usize, usize),
        grain: Grain,
        tiles: [usize; N],
        task: impl Fn(Range<usize>, [&mut [f32]; N], &mut [u8]) + Sync,
    ) -> Result<()> {
        if kept == 0 || !grain.splits(count) {
            return self.share(count, grain, tiles, task);
        }
        let division = self.division();
        let queues =
            [Queue::new(0..kept, division.on_units), Queue::new(kept..count, division.threads())];
        // Threads claim seats. One that comes late, or never, leaves its seat to another.
        let one_each = Grain::at_least(1).at_most(1);
        self.share(division.threads(), one_each, tiles, |seats, mut tiles, scratch| {
            for queue in &queues[usize::from(seats.start >= division.on_units)..] {
                while let Some(range) = queue.claim(grain) {
                    task(range, tiles.each_mut().map(|tile| &mut **tile), scratch);
                }
            }
        })
    }
}

/// What is left of one part, and the number of threads that work on it.
struct Queue {
    next: AtomicUsize,
    end: usize,
    threads: usize,
}

impl Queue {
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
    fn everything_runs_once_and_units_are_not_crowded() {
        let mut team = Team::new(&Placement::new(Some(5), None).unwrap()).unwrap();
        let units = team.division().on_units;
        for (kept, count) in [(1, 1), (1, 2), (7, 7), (30, 31), (20, 200), (0, 9)] {
            let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
            let on_units = AtomicUsize::new(0);
            let task = |range: Range<usize>, []: [&mut [f32]; 0], _: &mut [u8]| {
                if range.start < kept {
                    assert!(on_units.fetch_add(1, Relaxed) < units);
                    std::thread::sleep(std::time::Duration::from_micros(300));
                    on_units.fetch_sub(1, Relaxed);
                }
                range.for_each(|piece| _ = runs[piece].fetch_add(1, Relaxed));
            };
            team.share_divided((kept, count), Grain::at_least(1).at_most(2), [], task).unwrap();
            assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
        }
    }
}
