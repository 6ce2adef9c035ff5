//! A program cut into segments, each of which runs on one side. Values are copied at the borders.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use siskin_kernels_vulkan as kernels;

use super::Gpu;
use super::executable::GpuExecutable;
use super::placement::Sides;
use crate::Result;
use crate::backend::{Executable, PassData, Side, StateLayout};
use crate::cpu::CpuExecutable;
use crate::error::catch_panic;
use crate::ir::fusion::FusedGroup;
use crate::ir::{Id, Op, Program};
use crate::memory::Memory;

pub(super) struct SplitExecutable {
    gpu: Arc<Gpu>,
    state: Arc<StateLayout>,
    segments: Vec<Segment>,
    /// For each output of the program, its segment and its place among that one's outputs.
    outputs: Vec<(usize, usize)>,
}

struct Segment {
    steps: Range<usize>,
    /// The whole program, with only this segment's inputs and outputs.
    program: Program,
    feeds: Vec<Feed>,
    inputs: Vec<Memory>,
    /// A segment has both if the CPU takes the GPU's short passes.
    on_cpu: Option<CpuExecutable>,
    on_gpu: Option<GpuExecutable>,
    ran_on: Side,
}

/// Where an input of a segment comes from.
#[derive(Clone, Copy)]
enum Feed {
    Input(usize),
    Output(usize, usize),
}

impl SplitExecutable {
    pub fn new(gpu: Arc<Gpu>, program: &Program, groups: &[FusedGroup]) -> Result<Self> {
        let mut unable = Vec::new();
        let mut split = loop {
            let (sides, known) = (Sides::new(program, groups, &unable), unable.len());
            let mut split = Self::cut(&gpu, program, groups, &sides)?;
            for segment in split.segments.iter_mut().filter(|segment| segment.ran_on == Side::Gpu) {
                let on_gpu = GpuExecutable::new(
                    &gpu,
                    &segment.program,
                    &groups[segment.steps.clone()],
                    &split.state,
                )?;
                unable.extend(
                    on_gpu.compile(&segment.program).iter().map(|step| segment.steps.start + step),
                );
                segment.on_gpu = Some(on_gpu);
            }
            if unable.len() == known {
                break split;
            }
        };
        gpu.device.save_kernels();
        for segment in
            split.segments.iter_mut().filter(|own| own.on_gpu.is_none() || gpu.alternates())
        {
            let (cpu, state) = (Arc::clone(&gpu.cpu), Arc::clone(&split.state));
            segment.on_cpu = Some(CpuExecutable::new(
                cpu,
                &segment.program,
                &groups[segment.steps.clone()],
                state,
            )?);
        }
        Ok(split)
    }

    /// Makes the segments, with nothing yet to run them.
    fn cut(
        gpu: &Arc<Gpu>,
        program: &Program,
        groups: &[FusedGroup],
        sides: &Sides,
    ) -> Result<Self> {
        let mut segments: Vec<Segment> = Vec::new();
        let mut made_by = vec![None; program.values.len()];
        for run in sides.steps.chunk_by(|a, b| a == b) {
            let start = segments.last().map_or(0, |last| last.steps.end);
            let mut segment = Segment::new(program, start..start + run.len(), run[0]);
            for group in &groups[segment.steps.clone()] {
                for root in group.reads(program).into_iter().map(|id| program.values[id].root) {
                    let feed = match (&segment.program.values[root].op, made_by[root]) {
                        _ if segment.program.inputs.iter().any(|input| input.1 == root) => None,
                        (Op::Input, _) => {
                            program.inputs.iter().position(|input| input.1 == root).map(Feed::Input)
                        }
                        (Op::StoreKv { .. }, _) | (_, None) => None,
                        (_, Some(maker)) => segments
                            .get_mut(maker)
                            .map(|earlier: &mut Segment| Feed::Output(maker, earlier.expose(root))),
                    };
                    feed.into_iter().for_each(|feed| segment.add_input(root, feed));
                }
                group.parts.iter().for_each(|fused| made_by[fused.result()] = Some(segments.len()));
            }
            segments.push(segment);
        }
        let outputs = program.outputs.iter().map(|&(_, id)| {
            let maker = made_by[program.values[id].root].expect("a step computes each output");
            (maker, segments[maker].expose(id))
        });
        let state = StateLayout::new(
            program,
            &sides.caches,
            &sides.recurrences,
            gpu.allocator(gpu.placement()),
        )?;
        Ok(Self {
            gpu: Arc::clone(gpu),
            state: Arc::new(state),
            outputs: outputs.collect(),
            segments,
        })
    }
}

impl Segment {
    fn new(program: &Program, steps: Range<usize>, side: Side) -> Self {
        let program = Program { inputs: Vec::new(), outputs: Vec::new(), ..program.clone() };
        Self {
            steps,
            program,
            feeds: Vec::new(),
            inputs: Vec::new(),
            on_cpu: None,
            on_gpu: None,
            ran_on: side,
        }
    }

    fn add_input(&mut self, id: Id, feed: Feed) {
        self.program.values[id].op = Op::Input;
        self.program.inputs.push((String::new(), id));
        self.feeds.push(feed);
        self.inputs.push(Memory::default());
    }

    /// Makes a value an output, and returns its place among those.
    fn expose(&mut self, id: Id) -> usize {
        let outputs = &mut self.program.outputs;
        outputs.iter().position(|output| output.1 == id).unwrap_or_else(|| {
            outputs.push((String::new(), id));
            outputs.len() - 1
        })
    }

    fn output(&self, index: usize) -> &[f32] {
        match (&self.on_gpu, &self.on_cpu, self.ran_on) {
            (Some(on_gpu), _, Side::Gpu) => on_gpu.output(index),
            (_, on_cpu, _) => on_cpu.as_ref().expect("it ran on the CPU").output(index),
        }
    }
}

impl Executable for SplitExecutable {
    fn state_layout(&self) -> &Arc<StateLayout> {
        &self.state
    }

    fn run(&mut self, mut pass: PassData<'_>) -> Result<()> {
        let Gpu { device, min_tokens, passes, .. } = &*self.gpu;
        let uses_gpu = pass.sequences.last().is_none_or(|last| last.rows.end >= *min_tokens);
        let number = passes.fetch_add(uses_gpu.into(), Relaxed) + 1;
        let is_due = |fault: Option<u64>| uses_gpu && fault.is_some_and(|first| number >= first);
        if is_due(device.options().lose) {
            device.fail(&kernels::Error::lost());
        }
        device.check()?;

        for index in 0..self.segments.len() {
            let (earlier, [segment, ..]) = self.segments.split_at_mut(index) else {
                unreachable!()
            };
            let Segment { program, feeds, inputs, .. } = segment;
            for ((&feed, input), &(_, id)) in feeds.iter().zip(&mut *inputs).zip(&program.inputs) {
                let values = match feed {
                    Feed::Input(own) => {
                        pass.inputs[own].floats(0..program.layout(id, pass.dims)?.len())
                    }
                    Feed::Output(maker, own) => earlier[maker].output(own),
                };
                input.reserve(size_of_val(values))?;
                input.bytes_mut()[..size_of_val(values)]
                    .copy_from_slice(bytemuck::cast_slice(values));
            }
            let timings = pass.timings.as_mut().map(|all| &mut all[segment.steps.clone()]);
            let own = PassData { program, inputs, timings, ..pass };
            match (segment.on_gpu.as_mut().filter(|_| uses_gpu), &mut segment.on_cpu) {
                (Some(on_gpu), _) => {
                    segment.ran_on = Side::Gpu;
                    catch_panic(|| on_gpu.run(own))?;
                    if is_due(device.options().nan) {
                        on_gpu.spoil_outputs(program);
                    }
                }
                (None, on_cpu) => {
                    segment.ran_on = Side::Cpu;
                    on_cpu.as_mut().expect("one side can run it").run(own)?;
                }
            }
        }
        Ok(())
    }

    fn output(&self, index: usize) -> &[f32] {
        let (segment, own) = self.outputs[index];
        self.segments[segment].output(own)
    }

    fn arena_bytes(&self) -> usize {
        let on_cpu = self.segments.iter().flat_map(|own| &own.on_cpu).map(Executable::arena_bytes);
        on_cpu
            .chain(self.segments.iter().flat_map(|own| &own.on_gpu).map(Executable::arena_bytes))
            .sum()
    }

    fn release(&mut self) -> usize {
        let release = |Segment { inputs, on_cpu, on_gpu, .. }: &mut Segment| {
            let inputs: usize = inputs.iter_mut().map(|input| std::mem::take(input).len()).sum();
            let on_cpu = on_cpu.as_mut().map_or(0, Executable::release);
            inputs + on_cpu + on_gpu.as_mut().map_or(0, Executable::release)
        };
        self.segments.iter_mut().map(release).sum()
    }
}
