//! Products of rows with packed weights: GEMM in prefill, GEMV in decode, and the experts of MoE.
//!
//! One step serves all the matrices that read the same rows, such as a layer's q, k and v. Threads
//! first prepare the rows, after their norm or as a convolution's patches. Then they claim runs of
//! panels, in the order of the weights in memory, and multiply each into a tile. Experts that
//! stay in their file are fetched a group at a time, and all that is done for each group.

#![allow(unsafe_code)]

use std::ops::Range;

use siskin_kernels::{Inputs, PANEL_ROWS, Products, Rows};

use super::branch::{Branch, ExpertGroup};
use super::chain::Chain;
use super::rows::Normaliser;
use super::schedule::linear::{Job, Schedule, Strip, Work};
use super::sliding::Slider;
use super::{Block, Port, Step, StepContext, StepRunner, check_indices, overlap, pieces};
use crate::Result;
use crate::cpu::threads::{Grain, Role};
use crate::memory::Memory;

/// The size of a tile of results, in floats, unless that would make it narrower than the least.
const TILE_LEN: usize = 20 << 10;
/// The narrowest tile, in panels. Its rows are then long enough to be written as streams.
const LEAST_TILE_PANELS: usize = 8;
/// The widest tile, in panels. One token's results stay in the first-level cache.
const TILE_PANELS: usize = 128;
/// The least that a thread claims, in bytes of weights for one token.
const LEAST_BYTES: usize = 16 << 10;
/// With this many rows, multiplying takes as long as reading the weights from memory.
const ROWS_PER_READ: usize = 4;
/// With this many, a unit takes long enough for a little core to be of help.
const LITTLE_CORE_ROWS: usize = 32;

pub(crate) struct Linear {
    pub source: LinearInput,
    /// For MoE, the expert that each row is routed to.
    pub chosen: Option<Port>,
    pub branches: Vec<Branch>,
    pub products: &'static dyn Products,
}

pub(crate) enum LinearInput {
    Rows(Port),
    Normalised(Normaliser, Chain),
    Patches(Slider, Chain),
}

impl Step for Linear {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        if run.context.matrix(self.branches[0].output).rows == 0 {
            return Ok(());
        }
        let Some(chosen) = self.chosen.map(|chosen| run.context.matrix(chosen).indices()) else {
            return self.multiply(run, None, None);
        };
        let factors = || self.branches.iter().flat_map(Branch::factors);
        check_indices(chosen, factors().map(|factor| factor.weights.matrices).min().unwrap_or(0))?;

        let stacks = || factors().filter_map(|factor| factor.stack.as_ref());
        let Some(smallest) = stacks().min_by_key(|stack| stack.capacity) else {
            return self.multiply(run, Some(chosen), None);
        };
        stacks().for_each(|stack| stack.note(chosen));
        smallest.groups(chosen).into_iter().try_for_each(|experts| {
            let group = ExpertGroup::fetch(&self.branches, experts, run.pool)?;
            self.multiply(run, Some(chosen), Some(&group))
        })
    }
}

impl Linear {
    /// Computes every row, or those that are routed to a `group`.
    fn multiply(
        &self,
        run: &mut StepRunner<'_>,
        chosen: Option<&[u32]>,
        group: Option<&ExpertGroup>,
    ) -> Result<()> {
        let (context, first) = (run.context, &self.branches[0]);
        let (schedule, memory) = (&mut run.workspace.linear, &mut run.workspace.memory);
        let (products, sharing) = (self.products, run.pool.sharing());
        schedule.make(
            Work { branches: &self.branches, products, sharing },
            context.matrix(first.output).rows,
            chosen,
            group.map(|group| &group.experts[..]),
        )?;
        memory.reserve(schedule.prepared_bytes())?;
        let tasks = LinearTasks { linear: self, context, schedule, memory, group };

        let len = schedule.longest_strip * first.main.weights.columns;
        run.pool.parallel_for(
            schedule.strips.len(),
            Grain::for_cost(len),
            [len; 2],
            |strips, [tile, spare], _| {
                schedule.strips[strips].iter().for_each(|strip| tasks.prepare(strip, tile, spare));
            },
        )?;

        let (batch, unit) = (schedule.longest_batch, schedule.unit);
        let factors = self.branches.iter().flat_map(Branch::factors);
        let expanded_len = factors.map(|factor| factor.weights.expanded_len()).max().unwrap_or(0);
        // Panels that have to be expanded must stay in the cache until they are multiplied.
        let panels = match expanded_len {
            0 => (TILE_LEN / (batch * PANEL_ROWS)).clamp(LEAST_TILE_PANELS, TILE_PANELS),
            _ if batch > ROWS_PER_READ => LEAST_TILE_PANELS,
            _ => unit,
        };
        let units = panels / unit;
        let cost =
            (first.main.weights.panel_bytes * unit).saturating_mul(batch.div_ceil(ROWS_PER_READ));
        let grain = Grain::at_least(LEAST_BYTES.div_ceil(cost));
        // GEMM gains nothing from long claims, and experts' jobs differ in cost, so keep claims
        // short.
        let grain = if batch > ROWS_PER_READ { grain.at_most(units) } else { grain };
        let grain = if batch >= LITTLE_CORE_ROWS { grain.with_little_cores() } else { grain };
        let len = batch * units * unit * PANEL_ROWS;
        let lens = [len, len, len, units * unit * expanded_len];
        let counts = (schedule.units(), schedule.shares_units);
        run.pool.parallel_for_roles(counts, grain, lens, |role, claimed, mut tiles, scratch| {
            let first = schedule.jobs.partition_point(|job| job.units.end <= claimed.start);
            for job in schedule.jobs[first..].iter().take_while(|job| job.units.start < claimed.end)
            {
                let own = overlap(&claimed, &job.units);
                let panel = |at: usize| (at - job.units.start) * unit;
                for own in pieces(own, units) {
                    tasks.multiply(
                        (job, role),
                        panel(own.start)..panel(own.end),
                        &mut tiles,
                        scratch,
                    );
                }
            }
        })
    }
}

/// What the tasks of one run of a product share.
struct LinearTasks<'a> {
    linear: &'a Linear,
    context: &'a StepContext<'a>,
    schedule: &'a Schedule,
    memory: &'a Memory,
    group: Option<&'a ExpertGroup>,
}

impl LinearTasks<'_> {
    fn prepare(&self, strip: &Strip, tile: &mut [f32], spare: &mut [f32]) {
        let rows = self.source_rows(strip.rows.clone(), tile, spare);
        for prepared in &self.schedule.prepared[strip.prepared.clone()] {
            let place = |row: usize| {
                let before = prepared.form.bytes(row - prepared.rows.start, rows.columns());
                prepared.bytes.start + before.expect("the whole batch has a size")
            };
            // SAFETY: each strip has different rows, and each form of each batch different bytes.
            let bytes =
                unsafe { self.memory.part_mut(place(strip.rows.start)..place(strip.rows.end)) };
            self.linear.products.prepare(prepared.form, rows, bytes);
        }
    }

    /// The input rows at these indices of the schedule's order. They are copied to `tile`, unless
    /// they can be read in place.
    fn source_rows<'t>(
        &'t self,
        places: Range<usize>,
        tile: &'t mut [f32],
        spare: &mut [f32],
    ) -> Rows<'t> {
        let context = self.context;
        if let LinearInput::Rows(port) = self.linear.source
            && self.schedule.order.is_empty()
            && let Some(rows) = context.matrix(port).as_rows(places.clone())
        {
            return rows;
        }
        let columns = self.linear.branches[0].main.weights.columns;
        self.each_block(places.clone(), 0..columns, |block, part| match &self.linear.source {
            LinearInput::Rows(port) => context.matrix(*port).read(block, &mut tile[part]),
            LinearInput::Normalised(normaliser, chain) => {
                normaliser.compute(context, block, &mut tile[part.clone()]);
                chain.apply(context, block, &mut tile[part], spare);
            }
            LinearInput::Patches(slider, chain) => {
                slider.compute(context, block, &mut tile[part.clone()]);
                chain.apply(context, block, &mut tile[part], spare);
            }
        });
        Rows::new(tile, places.len(), columns, columns)
    }

    fn multiply(
        &self,
        (job, role): (&Job, Role),
        panels: Range<usize>,
        tiles: &mut [&mut [f32]; 4],
        scratch: &mut [u8],
    ) {
        let (context, branch) = (self.context, &self.linear.branches[job.branch]);
        let (out, [tile, partner, spare, expanded]) = (context.matrix(branch.output), tiles);
        let panels = panels.start..panels.end.min(branch.main.weights.panel_count());
        let columns = panels.start * PANEL_ROWS..out.columns.min(panels.end * PANEL_ROWS);
        let prepared = job.prepared[role as usize];
        let places = self.schedule.prepared[prepared[0]].rows.clone();

        for (index, (factor, tile)) in branch.factors().zip([&mut *tile, &mut *partner]).enumerate()
        {
            let room = (context.tier.expansion, &mut **expanded);
            let weights = match self.group.and_then(|it| it.weights(job.branch, index, job.expert))
            {
                Some(expert) => expert.panels(0, panels.clone(), room),
                None => factor.weights.panels(job.expert, panels.clone(), room),
            };
            let prepared = &self.schedule.prepared[prepared[index]];
            let bytes = self.memory.part(prepared.bytes.clone());
            let inputs = Inputs { form: prepared.form, tokens: places.len(), bytes };
            let tile = &mut tile[..places.len() * panels.len() * PANEL_ROWS];
            self.linear.products.multiply(weights, inputs, tile, scratch);
            drop_padding(tile, columns.len());
        }

        self.each_block(places, columns, |block, part| {
            let (tile, partner) = (&mut tile[part.clone()], &mut partner[part]);
            if let Some(factor) = &branch.partner {
                factor.chain.apply(context, block, partner, spare);
            }
            branch.main.chain.apply_with(context, block, tile, partner, spare);
            // SAFETY: each job has different rows or another output, and each task different panels.
            unsafe { out.write(block, tile) };
        });
    }

    /// Visits the blocks of the rows at these indices of the schedule's order, each with its part
    /// of a tile.
    #[inline]
    fn each_block(
        &self,
        places: Range<usize>,
        columns: Range<usize>,
        mut visit: impl FnMut(&Block, Range<usize>),
    ) {
        let width = columns.len();
        if self.schedule.order.is_empty() {
            return visit(&Block { rows: places.clone(), columns }, 0..places.len() * width);
        }
        for (index, &row) in self.schedule.order[places].iter().enumerate() {
            visit(&Block::row(row, columns.clone()), index * width..(index + 1) * width);
        }
    }
}

/// Closes the gaps in a tile whose rows of `width` values are padded to whole panels.
#[inline]
pub(super) fn drop_padding(tile: &mut [f32], width: usize) {
    let padded = width.next_multiple_of(PANEL_ROWS);
    if width < padded {
        for row in 1..tile.len() / padded {
            tile.copy_within(row * padded..row * padded + width, row * width);
        }
    }
}
