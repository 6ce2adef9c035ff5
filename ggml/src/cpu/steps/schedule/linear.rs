//! Cutting a product into tasks.
//!
//! Input rows go in *batches* that stay in cache and use the same matrix, so for MoE they are
//! sorted by expert. A batch is prepared (quantised) once in each form that the weights need, a
//! *strip* at a time. A *job* multiplies one batch by one branch, and threads claim it in *units*
//! of a few panels. With SME, each job is split in two, and all the SME parts are listed first.

use std::ops::Range;

use siskin_kernels::{InputForm, Products};

use crate::Result;
use crate::cpu::steps::branch::Branch;
use crate::cpu::steps::pieces;
use crate::cpu::threads::{CoreSplit, SplitPart};
use crate::cpu::weights::Packed;
use crate::memory::{LINE, fits};

/// The size of a batch, roughly.
const BATCH_ROWS: usize = 128;
/// Up to this many rows, a product is limited by memory bandwidth and not by arithmetic.
const FEW_ROWS: usize = 4;
/// With more rows, kernels do best with panels in groups of this many.
pub const PANEL_GROUP: usize = 4;

/// A batch of input rows, prepared in one form.
pub struct Prepared {
    pub form: InputForm,
    /// Indices into [`Schedule::order`].
    pub rows: Range<usize>,
    pub bytes: Range<usize>,
}

pub struct Strip {
    pub rows: Range<usize>,
    /// The forms of its batch, in [`Schedule::prepared`].
    pub prepared: Range<usize>,
}

pub struct Job {
    pub branch: usize,
    pub expert: usize,
    /// The inputs of the main weights and of their partner, in [`Schedule::prepared`].
    pub prepared: [usize; 2],
    /// Its share of the units that threads claim.
    pub units: Range<usize>,
    /// The number of units of its weights that come before these, in another job.
    pub skipped: usize,
}

/// One of the two parts that a [`CoreSplit`] cuts each job into.
#[derive(Clone, Copy)]
struct SplitSide<'a> {
    branches: &'a [Branch],
    products: &'a dyn Products,
    core_split: CoreSplit,
    index: usize,
}

impl SplitSide<'_> {
    fn part(&self, weights: &Packed, rows: usize, unit: usize) -> SplitPart {
        let units = weights.panel_count().div_ceil(unit);
        self.core_split.cut(self.products, weights.format, rows, units)[self.index].clone()
    }
}

#[derive(Default)]
pub struct Schedule {
    /// The rows, sorted by expert. With no experts it is empty, and rows are in their own order.
    pub order: Vec<usize>,
    pub prepared: Vec<Prepared>,
    pub strips: Vec<Strip>,
    pub jobs: Vec<Job>,
    /// The number of units, from the first, that only the SME threads may claim.
    pub sme_units: usize,
    /// The number of panels in a unit.
    pub unit: usize,
    pub longest_strip: usize,
    pub longest_batch: usize,
}

impl Schedule {
    /// Plans for `rows` rows, of which there is at least one. With a `group` of experts, it is for
    /// only the rows that are routed to those.
    pub fn make(
        &mut self,
        branches: &[Branch],
        products: &dyn Products,
        core_split: CoreSplit,
        rows: usize,
        chosen: Option<&[u32]>,
        group: Option<&[usize]>,
    ) -> Result<()> {
        self.prepared.clear();
        self.strips.clear();
        self.jobs.clear();
        self.order.clear();
        (self.longest_strip, self.longest_batch) = (0, 0);
        self.unit = if rows <= FEW_ROWS && chosen.is_none() { 1 } else { PANEL_GROUP };
        if let Some(chosen) = chosen {
            let is_wanted = |row: &usize| group.is_none_or(|it| it.contains(&(chosen[*row] as _)));
            self.order.extend((0..rows).filter(is_wanted));
            self.order.sort_unstable_by_key(|&row| (chosen[row], row));
        }
        let side = |index| SplitSide { branches, products, core_split, index };
        self.add_side(side(0), rows, chosen)?;
        self.sme_units = self.units();
        self.add_side(side(1), rows, chosen)
    }

    pub fn prepared_bytes(&self) -> usize {
        self.prepared.last().map_or(0, |last| last.bytes.end)
    }

    pub fn units(&self) -> usize {
        self.jobs.last().map_or(0, |last| last.units.end)
    }

    fn add_side(&mut self, side: SplitSide<'_>, rows: usize, chosen: Option<&[u32]>) -> Result<()> {
        let Some(chosen) = chosen else {
            return self.add_rows(side, 0..rows, 0);
        };
        let mut start = 0;
        while start < self.order.len() {
            let expert = chosen[self.order[start]];
            let end = self.order.partition_point(|&row| chosen[row] <= expert);
            self.add_rows(side, start..end, expert as usize)?;
            start = end;
        }
        Ok(())
    }

    fn add_rows(&mut self, side: SplitSide<'_>, rows: Range<usize>, expert: usize) -> Result<()> {
        if rows.len() <= BATCH_ROWS {
            return self.add_batch(side, rows, expert);
        }
        let format = side.branches[0].main.weights.format;
        let len = batch_len(rows.len(), side.products.input_form(format, rows.len()).tile_tokens);
        pieces(rows, len).try_for_each(|rows| self.add_batch(side, rows, expert))
    }

    fn add_batch(&mut self, side: SplitSide<'_>, rows: Range<usize>, expert: usize) -> Result<()> {
        let first = self.prepared.len();
        for (index, branch) in side.branches.iter().enumerate() {
            let own = side.part(&branch.main.weights, rows.len(), self.unit).range;
            if own.is_empty() {
                continue;
            }
            let mut prepared = [0; 2];
            for (prepared, factor) in prepared.iter_mut().zip(branch.factors()) {
                let form = side.part(&factor.weights, rows.len(), self.unit).form;
                *prepared = match self.prepared[first..].iter().position(|known| known.form == form)
                {
                    Some(known) => first + known,
                    None => self.add_form(form, rows.clone(), factor.weights.columns)?,
                };
            }
            let units = self.units()..self.units() + own.len();
            self.jobs.push(Job { branch: index, expert, prepared, units, skipped: own.start });
        }

        // A strip starts on a tile boundary of every form.
        let prepared = first..self.prepared.len();
        let tiles = self.prepared[first..].iter().map(|known| known.form.tile_tokens);
        let Some(len) = tiles.reduce(common_multiple) else { return Ok(()) };
        let len = len.min(rows.len());
        self.longest_strip = self.longest_strip.max(len);
        self.longest_batch = self.longest_batch.max(rows.len());
        self.strips
            .extend(pieces(rows, len).map(|rows| Strip { rows, prepared: prepared.clone() }));
        Ok(())
    }

    fn add_form(&mut self, form: InputForm, rows: Range<usize>, columns: usize) -> Result<usize> {
        let start = self.prepared_bytes().next_multiple_of(LINE);
        let end = fits(form.bytes(rows.len(), columns).and_then(|len| len.checked_add(start)))?;
        self.prepared.push(Prepared { form, rows, bytes: start..end });
        Ok(self.prepared.len() - 1)
    }
}

/// The length that cuts some rows into batches of whole tiles, as evenly as it can.
pub fn batch_len(rows: usize, tile: usize) -> usize {
    rows.div_ceil(rows.div_ceil(BATCH_ROWS)).next_multiple_of(tile)
}

fn common_multiple(first: usize, second: usize) -> usize {
    (1..second)
        .map(|times| times * first)
        .find(|multiple| multiple.is_multiple_of(second))
        .unwrap_or(first * second)
}
