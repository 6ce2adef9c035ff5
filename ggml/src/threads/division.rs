//! Dividing a product between matrix units and cores.
//!
//! A chip has an SME unit or two, which all its cores share, so more threads on them would only
//! queue. Instead, a product is cut in two parts: the first for as many threads as there are units,
//! and the second for kernels that stay on the cores. The two round differently, so the cut depends
//! on sizes and on the number of threads, and never on which thread comes first.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use siskin_kernels::{Format, InputForm, Products};

use super::{Grain, Team};
use crate::Result;

/// How many of a team's threads may use a matrix unit at once, and how many that leaves.
#[derive(Clone, Copy)]
pub(crate) struct Division {
    on_units: usize,
    on_cores: usize,
}

/// Some of a product's work, and the form of inputs that chooses its kernels.
#[derive(Clone)]
pub(crate) struct Part {
    pub form: InputForm,
    pub range: Range<usize>,
}

impl Division {
    pub fn new(threads: usize, matrix_units: usize) -> Self {
        let on_units = matrix_units.clamp(1, threads);
        Self { on_units, on_cores: threads - on_units }
    }

    /// Cuts `count` equal pieces of a product of `rows` rows into the part that is kept for the
    /// units' threads, and the part for any thread. With nothing to share, the first is empty.
    #[inline]
    pub fn cut(
        self,
        products: &dyn Products,
        format: Format,
        rows: usize,
        count: usize,
    ) -> [Part; 2] {
        let form = products.input_form(format, rows);
        let (kept, others) = match products.sme_split(format, rows) {
            Some(split) if self.on_cores > 0 => {
                (self.kept(count, split.unit_speedup), split.core_form)
            }
            _ => (0, form),
        };
        [Part { form, range: 0..kept }, Part { form: others, range: kept..count }]
    }

    /// The units' share of `count`, to the nearest, if each does the work of `share` cores.
    fn kept(self, count: usize, share: usize) -> usize {
        let units = self.on_units * share;
        let all = units + self.on_cores;
        count / all * units + (count % all * units + all / 2) / all
    }

    fn threads(self) -> usize {
        self.on_units + self.on_cores
    }
}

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
    use crate::cpu::Placement;

    #[test]
    fn units_keep_their_share_to_the_nearest() {
        let kept = |threads, units, count| Division::new(threads, units).kept(count, 3);
        assert_eq!([kept(2, 1, 16), kept(8, 1, 16), kept(8, 2, 16), kept(8, 1, 1)], [12, 5, 8, 0]);
        assert_eq!(kept(8, 2, usize::MAX), usize::MAX / 2 + 1);
    }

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
