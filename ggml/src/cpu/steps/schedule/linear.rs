//! Cutting a product into tasks.
//!
//! Input rows go in *batches* that stay in cache and use the same matrix, so for MoE they are
//! sorted by expert. A batch is prepared (quantised) once in each form that the weights need, a
//! *strip* at a time. A *job* multiplies one batch by one branch, and threads claim it in *units*
//! of a few panels. With SME, a batch is prepared for the units and for the cores alike.

use std::ops::Range;

use siskin_kernels::{InputForm, Products};

use crate::Result;
use crate::cpu::steps::branch::Branch;
use crate::cpu::steps::pieces;
use crate::cpu::threads::Sharing;
use crate::memory::{LINE, fits};

/// The size of a batch, roughly.
const BATCH_ROWS: usize = 128;
/// The same for a kernel that converts the weights, since it does so again for each batch.
const CONVERTING_BATCH_ROWS: usize = 512;
/// Up to this many rows, a product is limited by memory bandwidth and not by arithmetic.
const FEW_ROWS: usize = 4;
/// With more rows, kernels do best with panels in groups of this many.
pub const PANEL_GROUP: usize = 4;
/// Kernels that convert them need only pairs, which threads share more evenly.
const CONVERTING_PANEL_GROUP: usize = 2;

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
    /// For each role of a thread, the inputs of the main weights and of their partner, in
    /// [`Schedule::prepared`].
    pub prepared: [[usize; 2]; 2],
    /// Its share of the units that threads claim.
    pub units: Range<usize>,
}

/// The matrices to multiply by, and what will multiply them.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub branches: &'a [Branch],
    pub products: &'a dyn Products,
    pub sharing: Sharing,
}

impl Work<'_> {
    /// The form of the first matrix's inputs, which decides how rows are cut.
    fn first_form(&self, rows: usize) -> InputForm {
        let weights = &self.branches[0].main.weights;
        self.products.input_form(weights.format, weights.columns, rows)
    }
}

#[derive(Default)]
pub struct Schedule {
    /// The rows, sorted by expert. With no experts it is empty, and rows are in their own order.
    pub order: Vec<usize>,
    pub prepared: Vec<Prepared>,
    pub strips: Vec<Strip>,
    pub jobs: Vec<Job>,
    /// Whether the roles of threads differ.
    pub shares_units: bool,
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
        work: Work<'_>,
        rows: usize,
        chosen: Option<&[u32]>,
        group: Option<&[usize]>,
    ) -> Result<()> {
        self.prepared.clear();
        self.strips.clear();
        self.jobs.clear();
        self.order.clear();
        (self.longest_strip, self.longest_batch, self.shares_units) = (0, 0, false);
        self.unit = match chosen {
            None if rows <= FEW_ROWS => 1,
            None if work.first_form(rows).encoding.converts_weights() => CONVERTING_PANEL_GROUP,
            _ => PANEL_GROUP,
        };
        let Some(chosen) = chosen else {
            return self.add_rows(work, 0..rows, 0);
        };

        let is_wanted = |row: &usize| group.is_none_or(|it| it.contains(&(chosen[*row] as _)));
        self.order.extend((0..rows).filter(is_wanted));
        self.order.sort_unstable_by_key(|&row| (chosen[row], row));
        let mut start = 0;
        while start < self.order.len() {
            let expert = chosen[self.order[start]];
            let end = self.order.partition_point(|&row| chosen[row] <= expert);
            self.add_rows(work, start..end, expert as usize)?;
            start = end;
        }
        Ok(())
    }

    pub fn prepared_bytes(&self) -> usize {
        self.prepared.last().map_or(0, |last| last.bytes.end)
    }

    pub fn units(&self) -> usize {
        self.jobs.last().map_or(0, |last| last.units.end)
    }

    fn add_rows(&mut self, work: Work<'_>, rows: Range<usize>, expert: usize) -> Result<()> {
        if rows.len() <= BATCH_ROWS {
            return self.add_batch(work, rows, expert);
        }
        let len = batch_len(rows.len(), work.first_form(rows.len()));
        pieces(rows, len).try_for_each(|rows| self.add_batch(work, rows, expert))
    }

    fn add_batch(&mut self, work: Work<'_>, rows: Range<usize>, expert: usize) -> Result<()> {
        let first = self.prepared.len();
        for (index, branch) in work.branches.iter().enumerate() {
            let mut prepared = [[0; 2]; 2];
            for (place, factor) in branch.factors().enumerate() {
                let (format, columns) = (factor.weights.format, factor.weights.columns);
                let forms = work.sharing.forms(work.products, format, (rows.len(), columns));
                self.shares_units |= forms[0] != forms[1];
                for (prepared, form) in prepared.iter_mut().zip(forms) {
                    let known = self.prepared[first..].iter().position(|known| known.form == form);
                    prepared[place] = match known {
                        Some(known) => first + known,
                        None => self.add_form(form, rows.clone(), columns)?,
                    };
                }
            }
            let units = branch.main.weights.panel_count().div_ceil(self.unit);
            let units = self.units()..self.units() + units;
            self.jobs.push(Job { branch: index, expert, prepared, units });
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
pub fn batch_len(rows: usize, form: InputForm) -> usize {
    let most = if form.encoding.converts_weights() { CONVERTING_BATCH_ROWS } else { BATCH_ROWS };
    rows.div_ceil(rows.div_ceil(most)).next_multiple_of(form.tile_tokens)
}

pub fn common_multiple(first: usize, second: usize) -> usize {
    (1..second)
        .map(|times| times * first)
        .find(|multiple| multiple.is_multiple_of(second))
        .unwrap_or(first * second)
}
