//! Cutting a product into tasks.
//!
//! Rows go in *batches* that stay in cache and meet the same matrix. A batch is prepared once in
//! each form that the weights want, a *strip* at a time. A *job* is one batch by one branch.

use std::ops::Range;

use siskin_kernels::{InputForm, Products};

use super::Product;
use crate::Result;
use crate::memory::{LINE, fits};
use crate::steps::pieces;

/// The size of a batch, roughly.
pub(in crate::steps) const BATCH_ROWS: usize = 128;
/// Up to this many rows, a product waits for memory and not for arithmetic.
const FEW_ROWS: usize = 4;
/// With more rows, kernels do best with panels in groups of this many.
pub(in crate::steps) const PANEL_GROUP: usize = 4;

/// One batch in one form.
pub(super) struct Prepared {
    pub form: InputForm,
    /// Places in [`Schedule::order`].
    pub rows: Range<usize>,
    pub bytes: Range<usize>,
}

pub(super) struct Strip {
    pub rows: Range<usize>,
    /// The forms of its batch, in [`Schedule::prepared`].
    pub prepared: Range<usize>,
}

pub(super) struct Job {
    pub branch: usize,
    pub expert: usize,
    /// The inputs of the main weights and of their partner, in [`Schedule::prepared`].
    pub prepared: [usize; 2],
    /// Its share of the units that threads claim.
    pub units: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Schedule {
    /// The rows, sorted by expert. With no experts it is empty, and rows are in their own order.
    pub(super) order: Vec<usize>,
    pub(super) prepared: Vec<Prepared>,
    pub(super) strips: Vec<Strip>,
    pub(super) jobs: Vec<Job>,
    /// The number of panels in a unit.
    pub(super) unit: usize,
    pub(super) longest_strip: usize,
    pub(super) longest_batch: usize,
}

impl Schedule {
    /// Plans for `rows` rows, of which there is at least one.
    pub(super) fn make(
        &mut self,
        product: &Product,
        products: &dyn Products,
        rows: usize,
        chosen: Option<&[u32]>,
    ) -> Result<()> {
        self.prepared.clear();
        self.strips.clear();
        self.jobs.clear();
        self.order.clear();
        (self.longest_strip, self.longest_batch) = (0, 0);
        let Some(chosen) = chosen else {
            self.unit = if rows <= FEW_ROWS { 1 } else { PANEL_GROUP };
            return self.add_rows(product, products, 0..rows, 0);
        };
        self.unit = PANEL_GROUP;
        self.order.extend(0..rows);
        self.order.sort_unstable_by_key(|&row| (chosen[row], row));
        let mut start = 0;
        while start < rows {
            let expert = chosen[self.order[start]];
            let end = self.order.partition_point(|&row| chosen[row] <= expert);
            self.add_rows(product, products, start..end, expert as usize)?;
            start = end;
        }
        Ok(())
    }

    pub(super) fn prepared_bytes(&self) -> usize {
        self.prepared.last().map_or(0, |last| last.bytes.end)
    }

    pub(super) fn units(&self) -> usize {
        self.jobs.last().map_or(0, |last| last.units.end)
    }

    fn add_rows(
        &mut self,
        product: &Product,
        products: &dyn Products,
        rows: Range<usize>,
        expert: usize,
    ) -> Result<()> {
        if rows.len() <= BATCH_ROWS {
            return self.add_batch(product, products, rows, expert);
        }
        let tile =
            products.input_form(product.branches[0].main.weights.format, rows.len()).tile_tokens;
        let len = batch_len(rows.len(), tile);
        pieces(rows, len).try_for_each(|rows| self.add_batch(product, products, rows, expert))
    }

    fn add_batch(
        &mut self,
        product: &Product,
        products: &dyn Products,
        rows: Range<usize>,
        expert: usize,
    ) -> Result<()> {
        let first = self.prepared.len();
        for (index, branch) in product.branches.iter().enumerate() {
            let mut prepared = [0; 2];
            for (prepared, factor) in prepared.iter_mut().zip(branch.factors()) {
                let form = products.input_form(factor.weights.format, rows.len());
                *prepared = match self.prepared[first..].iter().position(|known| known.form == form)
                {
                    Some(known) => first + known,
                    None => self.add_form(form, rows.clone(), factor.weights.columns)?,
                };
            }
            let units =
                self.units()..self.units() + branch.main.weights.panel_count().div_ceil(self.unit);
            self.jobs.push(Job { branch: index, expert, prepared, units });
        }

        // A strip starts on a tile boundary of every form.
        let prepared = first..self.prepared.len();
        let tiles = self.prepared[first..].iter().map(|known| known.form.tile_tokens);
        let len = tiles.reduce(common_multiple).unwrap_or(1).min(rows.len());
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
pub(in crate::steps) fn batch_len(rows: usize, tile: usize) -> usize {
    rows.div_ceil(rows.div_ceil(BATCH_ROWS)).next_multiple_of(tile)
}

fn common_multiple(first: usize, second: usize) -> usize {
    (1..second)
        .map(|times| times * first)
        .find(|multiple| multiple.is_multiple_of(second))
        .unwrap_or(first * second)
}
