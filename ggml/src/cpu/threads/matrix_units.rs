//! Sharing a GEMM between SME units and ordinary cores.
//!
//! A chip has an SME unit or two, which all its cores share, so more threads on them would only
//! queue. One thread runs on each unit, and the others run NEON kernels, which give the same bits.
//! All claim work from one queue, so a unit gets the share that its speed earns, whatever the chip.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use siskin_kernels::{Format, InputForm, Products};

use super::{Grain, ThreadPool};
use crate::Result;

/// Which kernels a thread multiplies with. It indexes what [`Sharing::forms`] gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The tier's own choice, which may be an SME unit.
    Preferred = 0,
    /// Only those that run on its core.
    Core = 1,
}

/// How many threads a pool has, and how many of them may use an SME unit.
#[derive(Clone, Copy)]
pub(crate) struct Sharing {
    threads: usize,
    units: usize,
}

impl Sharing {
    pub fn new(threads: usize, units: usize) -> Self {
        Self { threads, units }
    }

    pub fn threads(self) -> usize {
        self.threads
    }

    /// The form of inputs for each [`Role`]. They differ only if units have to be shared.
    #[inline]
    pub fn forms(
        self,
        products: &dyn Products,
        format: Format,
        (rows, columns): (usize, usize),
    ) -> [InputForm; 2] {
        let form = products.input_form(format, columns, rows);
        let core_form = products.core_form(format, columns, rows);
        [form, core_form.filter(|_| self.threads > self.units).unwrap_or(form)]
    }
}

impl ThreadPool {
    /// Like [`parallel_for`](Self::parallel_for). If it `shares_units`, no more threads have the
    /// preferred role than there are SME units.
    #[inline]
    pub fn parallel_for_roles<const N: usize>(
        &mut self,
        (count, shares_units): (usize, bool),
        grain: Grain,
        tiles: [usize; N],
        task: impl Fn(Role, Range<usize>, [&mut [f32]; N], &mut [u8]) + Sync,
    ) -> Result<()> {
        if !shares_units || !grain.splits(count) {
            return self.parallel_for(count, grain, tiles, |range, tiles, scratch| {
                task(Role::Preferred, range, tiles, scratch);
            });
        }
        let (Sharing { threads, units }, next) = (self.sharing(), AtomicUsize::new(0));
        let after = |start: usize| start + grain.portion(count - start, threads);
        let claim = |start| (start < count).then(|| after(start));
        // The first threads to arrive get the units.
        let one_each = Grain::at_least(1).at_most(1);
        self.parallel_for(threads, one_each, tiles, |arrival, mut tiles, scratch| {
            let role = if arrival.start < units { Role::Preferred } else { Role::Core };
            while let Ok(start) = next.fetch_update(Relaxed, Relaxed, claim) {
                task(role, start..after(start), tiles.each_mut().map(|tile| &mut **tile), scratch);
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::cpu::hardware::Placement;

    fn pool(threads: usize) -> ThreadPool {
        let mut pool = ThreadPool::new(&Placement::new(Some(threads), None).unwrap()).unwrap();
        pool.sharing = Sharing::new(threads, 1);
        pool
    }

    #[test]
    fn everything_runs_once() {
        let mut pool = pool(5);
        for (count, shares_units) in [(1, true), (2, true), (31, true), (200, true), (9, false)] {
            let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
            let task = |_, range: Range<usize>, []: [&mut [f32]; 0], _: &mut [u8]| {
                range.for_each(|piece| _ = runs[piece].fetch_add(1, Relaxed));
            };
            let grain = Grain::at_least(1).at_most(2);
            pool.parallel_for_roles((count, shares_units), grain, [], task).unwrap();
            assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
        }
    }

    #[test]
    fn a_unit_gets_one_of_the_threads_that_work_at_once() {
        let (all, preferred) = (Barrier::new(3), AtomicUsize::new(0));
        let task = |role, _, []: [&mut [f32]; 0], _: &mut [u8]| {
            preferred.fetch_add(usize::from(role == Role::Preferred), Relaxed);
            all.wait();
        };
        pool(3).parallel_for_roles((3, true), Grain::at_least(1), [], task).unwrap();
        assert_eq!(preferred.into_inner(), 1);
    }
}
