//! A list of dispatches that is recorded once and replayed, in submissions of bounded time.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ash::vk;

use crate::descriptors::{Descriptors, range_of};
use crate::device::CommandPool;
use crate::dispatch::{Dispatch, FIRST_READ_SLOT, next_box};
use crate::{Buffer, Device, Error, Result};

/// A dispatch, as a recorder lists it.
pub(crate) struct Listed {
    pub dispatch: Dispatch,
    pub pipeline: vk::Pipeline,
    pub step: usize,
}

/// A dispatch whose slots are bound.
struct Bound {
    pipeline: vk::Pipeline,
    arguments: Vec<u32>,
    grid: [u64; 3],
    group_cost: u64,
    step: usize,
    needs_barrier: bool,
}

/// How far a run has got: a dispatch, and the number of its workgroups that are done.
#[derive(Clone, Copy, Default)]
struct Cursor {
    dispatch: usize,
    groups: u64,
}

struct Submission {
    commands: vk::CommandBuffer,
    cost: u64,
    /// The budget that it was cut for.
    budget: u64,
    step: usize,
    end: Cursor,
}

/// Work that is ready to run. It does not keep its buffers alive.
pub struct Commands {
    device: Arc<Device>,
    dispatches: Vec<Bound>,
    buffers: Vec<Weak<Buffer>>,
    submissions: Vec<Submission>,
    /// Whether no submission holds more than one step.
    is_by_step: bool,
    pool: CommandPool,
    descriptors: Descriptors,
}

impl Commands {
    pub(crate) fn new(device: &Arc<Device>, listed: Vec<Listed>) -> Result<Self> {
        let descriptors =
            Descriptors::new(device, &Vec::from_iter(listed.iter().map(|own| &own.dispatch)))?;
        let matrices = listed.iter().flat_map(|own| own.dispatch.slots.iter().flatten());
        let buffers: HashMap<_, _> =
            matrices.map(|matrix| (matrix.buffer.id(), Arc::downgrade(&matrix.buffer))).collect();
        let mut hazards = Hazards::default();
        let bind = |Listed { dispatch, pipeline, step }| Bound {
            pipeline,
            needs_barrier: hazards.add(device, &dispatch, step),
            arguments: dispatch.arguments,
            grid: dispatch.grid,
            group_cost: dispatch.group_cost,
            step,
        };
        Ok(Self {
            device: Arc::clone(device),
            dispatches: listed.into_iter().map(bind).collect(),
            buffers: buffers.into_values().collect(),
            submissions: Vec::new(),
            is_by_step: false,
            pool: CommandPool::new(device)?,
            descriptors,
        })
    }

    /// Runs them all, unless `is_cancelled` says to stop between two submissions. With `on_step`,
    /// each step is submitted by itself, and its times are reported.
    pub fn run(
        &mut self,
        is_cancelled: &dyn Fn() -> bool,
        mut on_step: Option<&mut dyn FnMut(usize, Duration)>,
    ) -> Result<()> {
        let alive: Option<Vec<_>> = self.buffers.iter().map(Weak::upgrade).collect();
        let _alive = alive.expect("commands are run only while their buffers live");
        let budget = self.device.budget.get();
        let suits = |own: &Submission| {
            let is_last = own.end.dispatch == self.dispatches.len();
            own.cost.min(own.budget) <= 2 * budget && (is_last || 2 * own.budget >= budget)
        };
        if self.is_by_step != on_step.is_some() || !self.submissions.iter().all(suits) {
            self.pool = CommandPool::new(&self.device)?;
            self.submissions.clear();
            self.is_by_step = on_step.is_some();
        }

        let (mut cursor, mut index) = (Cursor::default(), 0);
        while cursor.dispatch < self.dispatches.len() {
            if is_cancelled() {
                return Err(Error::Cancelled);
            }
            // Each is recorded only when it is due, so that it gains from the times before it.
            if index == self.submissions.len() {
                let submission = self.record(cursor)?;
                self.submissions.push(submission);
            }
            let Submission { commands, cost, step, end, .. } = self.submissions[index];
            // SAFETY: it was recorded from valid dispatches, and `_alive` holds their buffers.
            let time = unsafe { self.device.submit(commands) }?;
            self.device.budget.observe(cost, time);
            on_step.iter_mut().for_each(|report| report(step, time));
            (cursor, index) = (end, index + 1);
        }
        Ok(())
    }

    /// Records as much as the budget allows, and at least one workgroup.
    fn record(&mut self, mut cursor: Cursor) -> Result<Submission> {
        let (raw, layout) = (&self.device.raw, self.device.layout.pipeline);
        let (budget, step) = (self.device.budget.get(), self.dispatches[cursor.dispatch].step);
        let (compute, stage) =
            (vk::PipelineBindPoint::COMPUTE, vk::PipelineStageFlags::COMPUTE_SHADER);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::SHADER_READ | vk::AccessFlags::SHADER_WRITE);
        let mut cost = 0u64;
        let commands = self.pool.record(|commands| {
            while let Some(own) = self.dispatches.get(cursor.dispatch) {
                let total: u64 = own.grid.iter().product();
                let room = budget.saturating_sub(cost) / own.group_cost;
                // A part of a grid may not fill the GPU, so only a long dispatch is cut.
                let waits = room < total - cursor.groups && cost > budget / 2 || room == 0;
                if cost > 0 && (waits || self.is_by_step && own.step != step) {
                    break;
                }
                let (corner, sides) = next_box(own.grid, cursor.groups, room);
                let [x, y, z] = sides.map(|side| side as u32);
                let arguments = [&corner.map(|at| at as u32)[..], &[0], &own.arguments].concat();
                let sets = [self.descriptors.sets[cursor.dispatch]];
                // SAFETY: the buffer is being recorded, and all of these are of its device.
                unsafe {
                    // The pieces of a dispatch bind the same ranges, which may overlap.
                    if (own.needs_barrier || cursor.groups > 0) && cost > 0 {
                        raw.cmd_pipeline_barrier(
                            commands,
                            stage,
                            stage,
                            Default::default(),
                            &[barrier],
                            &[],
                            &[],
                        );
                    }
                    raw.cmd_bind_pipeline(commands, compute, own.pipeline);
                    raw.cmd_bind_descriptor_sets(commands, compute, layout, 0, &sets, &[]);
                    let arguments = bytemuck::cast_slice(&arguments);
                    raw.cmd_push_constants(
                        commands,
                        layout,
                        vk::ShaderStageFlags::COMPUTE,
                        0,
                        arguments,
                    );
                    raw.cmd_dispatch(commands, x, y, z);
                }
                let groups: u64 = sides.iter().product();
                cost = cost.saturating_add(groups.saturating_mul(own.group_cost));
                cursor.groups += groups;
                if cursor.groups == total {
                    cursor = Cursor { dispatch: cursor.dispatch + 1, groups: 0 };
                }
            }
        })?;
        Ok(Submission { commands, cost, budget, step, end: cursor })
    }
}

/// The ranges that dispatches have touched since the last barrier.
#[derive(Default)]
struct Hazards(Vec<Access>);

struct Access {
    range: vk::DescriptorBufferInfo,
    is_write: bool,
    /// The step whose dispatches write this range together.
    shared_by: Option<usize>,
}

impl Hazards {
    /// Notes a dispatch, and says whether it must wait for those before it.
    fn add(&mut self, device: &Device, dispatch: &Dispatch, step: usize) -> bool {
        let accesses = dispatch.slots.iter().enumerate().filter_map(|(slot, matrix)| {
            let range = range_of(device, matrix.as_ref().filter(|matrix| !matrix.is_empty())?);
            let is_write = slot < FIRST_READ_SLOT;
            Some(Access {
                range,
                is_write,
                shared_by: (is_write && dispatch.shares_output).then_some(step),
            })
        });
        let accesses: Vec<_> = accesses.collect();
        let must_wait = accesses.iter().any(|new| self.0.iter().any(|old| old.conflicts_with(new)));
        if must_wait {
            self.0.clear();
        }
        self.0.extend(accesses);
        must_wait
    }
}

impl Access {
    fn conflicts_with(&self, other: &Self) -> bool {
        let (a, b) = (self.range, other.range);
        let overlaps =
            a.buffer == b.buffer && a.offset < b.offset + b.range && b.offset < a.offset + a.range;
        let is_shared = self.shared_by.is_some() && self.shared_by == other.shared_by;
        overlaps && (self.is_write || other.is_write) && !is_shared
    }
}
