//! The threads of a context.
//!
//! The caller leads: it runs a pass as ordinary serial code, and posts each large loop on a board
//! from which it and the workers claim ranges. A loop ends when its ranges are done, not when every
//! thread has shown up, so a worker that is asleep or has lost its core holds nobody back, and a
//! small loop costs nothing. A worker that finds no work for a while returns to rayon to sleep.

#![allow(unsafe_code)]

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::scratch::Scratch;
use super::{Division, lock};
use crate::cpu::Placement;
use crate::{Error, ErrorKind, Result};

/// How often a waiting thread looks before it offers its core to others: some microseconds.
const SPINS: usize = 400;
/// How long a thread waits before it sleeps: enough to bridge the gap between two tokens.
const PATIENCE: Duration = Duration::from_millis(1);
/// How long the leader sleeps between looks, once its patience is spent.
const NAP: Duration = Duration::from_micros(50);
/// Work that takes about a microsecond, and is not worth moving to another core.
const LEAST_COST: usize = 4096;

/// How many units of a loop a thread claims at once. Within these bounds it takes a share of what
/// is left, so that runs are long at first and the threads still finish together.
#[derive(Clone, Copy)]
pub(crate) struct Grain {
    least: usize,
    most: usize,
}

impl Grain {
    /// For units that each cost as much as reading and writing this many floats.
    #[inline]
    pub fn for_cost(cost: usize) -> Self {
        Self::at_least(LEAST_COST.div_ceil(cost.max(1)))
    }

    #[inline]
    pub fn at_least(least: usize) -> Self {
        Self { least, most: usize::MAX }
    }

    /// For units whose costs differ widely.
    #[inline]
    pub fn at_most(self, most: usize) -> Self {
        Self { most: most.max(self.least), ..self }
    }

    /// Whether a loop is long enough for two threads.
    #[inline]
    pub(super) fn splits(self, count: usize) -> bool {
        count / 2 >= self.least
    }

    /// What one of some threads claims of the units that are left.
    #[inline]
    pub(super) fn portion(self, left: usize, threads: usize) -> usize {
        (left / (2 * threads)).min(self.most).max(self.least).min(left)
    }
}

type Task<'a> = dyn Fn(Range<usize>, &mut Scratch) + Sync + 'a;

/// A loop, which lives on the leader's stack.
struct Job<'a> {
    count: usize,
    task: &'a Task<'a>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// Keeps a value off its neighbours' cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

#[derive(Default)]
struct Offer {
    unclaimed: AtomicUsize,
    least: AtomicUsize,
    most: AtomicUsize,
    job: AtomicPtr<()>,
}

struct Board {
    offer: Apart<Offer>,
    unfinished: Apart<AtomicUsize>,
    awake: AtomicUsize,
    /// One for each worker.
    scratch: Box<[Apart<Mutex<Scratch>>]>,
}

pub(crate) struct Team {
    board: Arc<Board>,
    workers: Option<ThreadPool>,
    scratch: Scratch,
    /// The size of every thread's scratch.
    scratch_bytes: usize,
    division: Division,
}

impl Team {
    pub fn new(placement: &Placement) -> Result<Self> {
        let count = placement.threads() - 1;
        let workers = (count > 0).then(|| start_workers(count, placement.clone())).transpose()?;
        let count = workers.as_ref().map_or(0, ThreadPool::current_num_threads);
        let board = Arc::new(Board {
            offer: Apart::default(),
            unfinished: Apart::default(),
            awake: AtomicUsize::new(0),
            scratch: (0..count).map(|_| Apart::default()).collect(),
        });
        let division = Division::new(count + 1, placement.matrix_units());
        Ok(Self { board, workers, scratch: Scratch::default(), scratch_bytes: 0, division })
    }

    pub fn division(&self) -> Division {
        self.division
    }

    /// Calls `task` on ranges that cover `0..count` once, and returns when all are done. A task
    /// also gets its thread's tiles, of the given lengths, and scratch memory for kernels.
    #[inline]
    pub fn share<const N: usize>(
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
        self.share(items.len(), grain, [tile], |range, [tile], _| {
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
        // Room that is never touched is free, and spares growing again.
        let bytes = bytes.next_multiple_of(1 << 20);
        self.scratch_bytes = 0;
        self.scratch.reserve(bytes)?;
        for scratch in &self.board.scratch {
            lock(&scratch.0).reserve(bytes)?;
        }
        self.scratch_bytes = bytes;
        Ok(())
    }

    fn run(&mut self, count: usize, grain: Grain, task: &Task<'_>) {
        let Some(workers) = self.workers.as_ref().filter(|_| grain.splits(count)) else {
            return task(0..count, &mut self.scratch);
        };
        let board = &self.board;
        for _ in board.awake.load(Relaxed)..board.scratch.len().min(count - 1) {
            board.awake.fetch_add(1, Relaxed);
            let board = Arc::clone(board);
            workers.spawn(move || board.help());
        }

        let job = Job { count, task, panic: Mutex::new(None) };
        let offer = &board.offer.0;
        board.unfinished.0.store(count, Relaxed);
        offer.job.store((&raw const job).cast_mut().cast(), Relaxed);
        offer.least.store(grain.least, Relaxed);
        offer.most.store(grain.most, Relaxed);
        offer.unclaimed.store(count, Release);

        board.work(&mut self.scratch);
        let finished = || board.unfinished.0.load(Acquire) == 0;
        if !wait_briefly(finished) {
            while !finished() {
                std::thread::sleep(NAP);
            }
        }
        if let Ok(Some(panic)) = job.panic.into_inner() {
            resume_unwind(panic);
        }
    }
}

impl Board {
    fn help(&self) {
        let index = rayon::current_thread_index().expect("workers run in the team's pool");
        while wait_briefly(|| self.offer.0.unclaimed.load(Relaxed) > 0) {
            self.work(&mut lock(&self.scratch[index].0));
        }
        self.awake.fetch_sub(1, Relaxed);
    }

    /// Claims and runs ranges until none is left.
    fn work(&self, scratch: &mut Scratch) {
        let offer = &self.offer.0;
        let threads = self.scratch.len() + 1;
        let mut done = 0;
        let mut left = offer.unclaimed.load(Acquire);
        while left > 0 {
            let (least, most) = (offer.least.load(Relaxed), offer.most.load(Relaxed));
            let take = Grain { least, most }.portion(left, threads);
            match offer.unclaimed.compare_exchange_weak(left, left - take, Acquire, Acquire) {
                Ok(_) => done += take,
                Err(now) => {
                    left = now;
                    continue;
                }
            }
            // SAFETY: the leader posts a job before its units, and keeps it alive until all of them
            // are reported finished. This thread has claimed some and not yet reported them.
            let job = unsafe { &*offer.job.load(Relaxed).cast::<Job<'_>>() };
            let first = job.count - left;
            let task = AssertUnwindSafe(|| (job.task)(first..first + take, scratch));
            if let Err(panic) = catch_unwind(task) {
                *lock(&job.panic) = Some(panic);
            }
            left = offer.unclaimed.load(Acquire);
        }
        if done > 0 {
            self.unfinished.0.fetch_sub(done, Release);
        }
    }
}

fn start_workers(count: usize, placement: Placement) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new()
        .num_threads(count)
        .thread_name(|index| format!("siskin-{}", index + 1))
        .start_handler(move |_| placement.pin_worker());
    pool.build().map_err(|error| {
        Error::new(ErrorKind::OutOfMemory, format!("cannot start {} threads: {error}", count + 1))
    })
}

/// Whether `ready` came true soon. Yielding matters when threads outnumber cores: the thread that
/// is waited for may need this one's core.
fn wait_briefly(ready: impl Fn() -> bool) -> bool {
    let mut since = None;
    loop {
        for _ in 0..SPINS {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return false;
        }
        std::thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn team(threads: usize) -> Team {
        Team::new(&Placement::new(Some(threads), None).unwrap()).unwrap()
    }

    #[test]
    fn every_unit_runs_once() {
        for mut team in [team(1), team(5)] {
            for count in (0..200).chain([10_000]) {
                let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
                let grain = Grain::at_least(1 + count % 3).at_most(count % 7);
                let task = |range: Range<usize>, []: [&mut [f32]; 0], _: &mut [u8]| {
                    range.for_each(|unit| _ = runs[unit].fetch_add(1, Relaxed));
                };
                team.share(count, grain, [], task).unwrap();
                assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
            }
        }
    }

    #[test]
    fn a_worker_that_panics_passes_it_to_the_leader_and_works_on() {
        let mut team = team(2);
        for _ in 0..2 {
            let both = std::sync::Barrier::new(2);
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                team.share(2, Grain::at_least(1), [], |_, [], _| {
                    both.wait();
                    assert!(rayon::current_thread_index().is_none(), "a worker's fault");
                })
            }));
            assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"a worker's fault"));
            while team.board.awake.load(Relaxed) > 0 {
                std::thread::sleep(NAP);
            }
        }
    }
}
