//! Products of rows with packed weights.
//!
//! One step serves all the matrices that read the same rows, such as a layer's q, k and v. Threads
//! first prepare the rows, after their norm if nothing else reads it. Then they claim runs of
//! panels, in the order of the weights in memory, and multiply each into a tile.

#![allow(unsafe_code)]

use std::ops::Range;

use siskin_kernels::{Inputs, PANEL_ROWS, Rows};

use super::branch::Branch;
use super::chain::Chain;
use super::rows::Normaliser;
use super::schedule::product::{Job, Schedule, Strip};
use super::{Block, Port, Run, Scene, Step, check_indices, overlap, pieces};
use crate::Result;
use crate::cpu::threads::Grain;
use crate::memory::Memory;

/// The size of a tile of results, in floats: eight panels for a full batch.
const TILE_LEN: usize = 20 << 10;
/// The widest tile, in panels. One token's results stay in the first-level cache.
const TILE_PANELS: usize = 128;
/// The least that a thread claims, in bytes of weights for one token.
const LEAST_BYTES: usize = 16 << 10;
/// The number of rows that take as long to multiply as the weights take to arrive from memory.
const ROWS_PER_READ: usize = 4;

pub(crate) struct Product {
    pub source: Source,
    /// Which matrix of a stack each row meets.
    pub chosen: Option<Port>,
    pub branches: Vec<Branch>,
}

pub(crate) enum Source {
    Rows(Port),
    Normalised(Normaliser, Chain),
}

impl Step for Product {
    fn run(&self, run: &mut Run<'_>) -> Result<()> {
        let (scene, first) = (run.scene, &self.branches[0]);
        let rows = scene.matrix(first.output).rows;
        if rows == 0 {
            return Ok(());
        }
        let chosen = self.chosen.map(|chosen| scene.matrix(chosen).indices());
        if let Some(chosen) = chosen {
            let stacks = self.branches.iter().flat_map(Branch::factors);
            check_indices(chosen, stacks.map(|factor| factor.weights.matrices).min().unwrap_or(0))?;
        }
        let (schedule, memory) = (&mut run.workspace.product, &mut run.workspace.memory);
        schedule.make(&self.branches, scene.tier.products, run.team.division(), rows, chosen)?;
        memory.reserve(schedule.prepared_bytes())?;
        let work = Work { product: self, scene, schedule, memory };

        let len = schedule.longest_strip * first.main.weights.columns;
        run.team.share(
            schedule.strips.len(),
            Grain::for_cost(len),
            [len; 2],
            |strips, [tile, spare], _| {
                schedule.strips[strips].iter().for_each(|strip| work.prepare(strip, tile, spare));
            },
        )?;

        let (batch, unit) = (schedule.longest_batch, schedule.unit);
        let panels = (TILE_LEN / (batch * PANEL_ROWS)).min(TILE_PANELS);
        let units = (panels / unit).max(1);
        let cost =
            (first.main.weights.panel_bytes * unit).saturating_mul(batch.div_ceil(ROWS_PER_READ));
        let grain = Grain::at_least(LEAST_BYTES.div_ceil(cost));
        // Where arithmetic is the limit, long runs gain nothing, and experts' jobs differ in cost.
        let grain = if batch > ROWS_PER_READ { grain.at_most(units) } else { grain };
        let len = batch * units * unit * PANEL_ROWS;
        let counts = (schedule.kept, schedule.units());
        run.team.share_divided(counts, grain, [len; 3], |claimed, mut tiles, scratch| {
            let first = schedule.jobs.partition_point(|job| job.units.end <= claimed.start);
            for job in schedule.jobs[first..].iter().take_while(|job| job.units.start < claimed.end)
            {
                let own = overlap(&claimed, &job.units);
                let panel = |at: usize| (at - job.units.start + job.skipped) * unit;
                for own in pieces(own, units) {
                    work.multiply(job, panel(own.start)..panel(own.end), &mut tiles, scratch);
                }
            }
        })
    }
}

/// What the tasks of one run of a product share.
struct Work<'a> {
    product: &'a Product,
    scene: &'a Scene<'a>,
    schedule: &'a Schedule,
    memory: &'a Memory,
}

impl Work<'_> {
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
            self.scene.tier.products.prepare(prepared.form, rows, bytes);
        }
    }

    /// The rows at some places of the schedule, by way of `tile` unless they lie ready.
    fn source_rows<'t>(
        &'t self,
        places: Range<usize>,
        tile: &'t mut [f32],
        spare: &mut [f32],
    ) -> Rows<'t> {
        let scene = self.scene;
        if let Source::Rows(port) = self.product.source
            && self.schedule.order.is_empty()
            && let Some(rows) = scene.matrix(port).as_rows(places.clone())
        {
            return rows;
        }
        let columns = self.product.branches[0].main.weights.columns;
        self.each_block(places.clone(), 0..columns, |block, part| match &self.product.source {
            Source::Rows(port) => scene.matrix(*port).read(block, &mut tile[part]),
            Source::Normalised(normaliser, chain) => {
                normaliser.compute(scene, block, &mut tile[part.clone()]);
                chain.apply(scene, block, &mut tile[part], spare);
            }
        });
        Rows::new(tile, places.len(), columns, columns)
    }

    fn multiply(
        &self,
        job: &Job,
        panels: Range<usize>,
        tiles: &mut [&mut [f32]; 3],
        scratch: &mut [u8],
    ) {
        let (scene, branch) = (self.scene, &self.product.branches[job.branch]);
        let (out, [tile, partner, spare]) = (scene.matrix(branch.output), tiles);
        let panels = panels.start..panels.end.min(branch.main.weights.panel_count());
        let columns = panels.start * PANEL_ROWS..out.columns.min(panels.end * PANEL_ROWS);
        let places = self.schedule.prepared[job.prepared[0]].rows.clone();

        for ((factor, prepared), tile) in
            branch.factors().zip(job.prepared).zip([&mut *tile, &mut *partner])
        {
            let prepared = &self.schedule.prepared[prepared];
            let bytes = self.memory.part(prepared.bytes.clone());
            let inputs = Inputs { form: prepared.form, tokens: places.len(), bytes };
            let tile = &mut tile[..places.len() * panels.len() * PANEL_ROWS];
            scene.tier.products.multiply(
                factor.weights.panels(job.expert, panels.clone()),
                inputs,
                tile,
                scratch,
            );
            drop_padding(tile, columns.len());
        }

        self.each_block(places, columns, |block, part| {
            let (tile, partner) = (&mut tile[part.clone()], &mut partner[part]);
            if let Some(factor) = &branch.partner {
                factor.chain.apply(scene, block, partner, spare);
            }
            branch.main.chain.apply_with(scene, block, tile, partner, spare);
            // SAFETY: each job has different rows or another output, and each task different panels.
            unsafe { out.write(block, tile) };
        });
    }

    /// Visits the blocks that some places of the schedule stand for, each with its part of a tile.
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
