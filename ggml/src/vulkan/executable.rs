//! Steps that all run on the GPU: their buffers, and the recordings of their passes.

use std::sync::Arc;
use std::time::Duration;

use siskin_kernels_vulkan::{self as kernels, Buffer, Commands, Placement, Recorder};

use super::Gpu;
use super::exchange::{Exchange, SequenceShape};
use super::lower::{Buffers, Failure, Lowering};
use super::resources::Resources;
use crate::backend::{Block, Executable, PassData, StateLayout};
use crate::element::Kind;
use crate::ir::fusion::FusedGroup;
use crate::ir::{Accesses, ArenaLayout, Op, Program, Write};
use crate::{Cancel, Error, Result};

/// Decoding with recurrent state takes two in turn, and drafting one for each length.
const MOST_RECORDINGS: usize = 16;
/// Sizes for every `Dim` that between them need the kernels of nearly any pass.
const SAMPLE_SIZES: [usize; 3] = [1, 2, 256];

pub(super) struct GpuExecutable {
    gpu: Arc<Gpu>,
    groups: Vec<FusedGroup>,
    state: Arc<StateLayout>,
    resources: Resources,
    layout: ArenaLayout,
    blocks: Blocks,
    /// The one that was used last comes last.
    recordings: Vec<Recording>,
}

#[derive(Default)]
struct Blocks {
    arena: Block,
    scratch: Block,
    upload: Block,
    inputs: Block,
    download: Block,
}

struct Recording {
    /// The sizes and the shapes of the sequences that it is for.
    key: Vec<u64>,
    exchange: Exchange,
    commands: Commands,
    limits: Vec<(usize, usize)>,
}

impl GpuExecutable {
    pub fn new(
        gpu: &Arc<Gpu>,
        program: &Program,
        groups: &[FusedGroup],
        state: &Arc<StateLayout>,
    ) -> Result<Self> {
        // Threads write in no order, so no step works in place.
        let accesses = |group: &FusedGroup| {
            let is_stored = |&id: &usize| !matches!(program.values[id].op, Op::StoreKv { .. });
            let results = group.parts.iter().map(|fused| fused.result()).filter(is_stored);
            Accesses {
                reads: group.reads(program),
                writes: results.map(|value| Write { value, may_replace: Vec::new() }).collect(),
            }
        };
        let mut layout = ArenaLayout::new(program, groups.iter().map(accesses).collect());
        layout.lay_out(program, &vec![0; program.dims.len()])?;
        Ok(Self {
            gpu: Arc::clone(gpu),
            groups: groups.to_vec(),
            state: Arc::clone(state),
            resources: Resources::new(gpu, program, groups)?,
            layout,
            blocks: Blocks::default(),
            recordings: Vec::new(),
        })
    }

    /// Compiles the kernels, and lists the steps that the GPU cannot run: the driver refuses one of
    /// their kernels, or even their least values are too large.
    pub fn compile(&self, program: &Program) -> Vec<usize> {
        let (any, mut unable) = (&self.resources.constants, Vec::new());
        for size in SAMPLE_SIZES {
            let dims = vec![size; program.dims.len()];
            let sample =
                |axis: crate::Size| SequenceShape::sample(&self.state, axis.resolve(&dims), any);
            let sequences =
                Vec::from_iter(program.token_axis.map(sample).filter(|own| !own.rows.is_empty()));
            let Ok(exchange) = Exchange::new(program, &dims, &sequences, self.groups.len()) else {
                continue;
            };
            let buffers = Buffers { arena: any, upload: any, inputs: any, download: any };
            let mut lowering = self.lowering(program, (&dims, &sequences, &exchange), buffers, any);
            // Outputs leave by way of a copy.
            let word = lowering.recorder.scratch(1, 1);
            let can_copy = lowering.recorder.elementwise(&word, &[], &word).is_ok();
            for (step, group) in self.groups.iter().enumerate() {
                let is_unable = !can_copy
                    || match lowering.group(step, group) {
                        Err(Failure::Kernel(kernels::Error::Refused(_))) => true,
                        Err(Failure::Kernel(error)) if size == 1 => {
                            log::warn!(
                                "{}: {error}, so the CPU does this step",
                                group.origin(program)
                            );
                            true
                        }
                        _ => false,
                    };
                unable.extend(is_unable.then_some(step));
            }
        }
        unable
    }

    fn lowering<'a>(
        &'a self,
        program: &'a Program,
        (dims, sequences, exchange): (&'a [usize], &'a [SequenceShape], &'a Exchange),
        buffers: Buffers<'a>,
        scratch: &Arc<Buffer>,
    ) -> Lowering<'a> {
        Lowering {
            recorder: Recorder::new(&self.gpu.device, scratch),
            program,
            dims,
            sequences,
            state: &self.state,
            arena: &self.layout,
            resources: &self.resources,
            exchange,
            buffers,
            limits: Vec::new(),
            step: 0,
        }
    }

    /// Makes room in every block. Recordings hold the places of blocks, so they go if any moves.
    fn reserve(&mut self, exchange: &Exchange, scratch_bytes: usize) -> Result<()> {
        let Blocks { arena, scratch, upload, inputs, download } = &mut self.blocks;
        let upload_bytes = (4 * exchange.upload_len).next_power_of_two();
        let is_copied = !self.gpu.device.adapter().shares_memory();
        let needs = [
            (arena, Placement::Device, self.layout.bytes()),
            (scratch, Placement::Device, scratch_bytes),
            (upload, Placement::Host, upload_bytes),
            (inputs, Placement::Device, if is_copied { upload_bytes } else { 0 }),
            (download, Placement::Host, 4 * exchange.download_len),
        ];
        for (block, placement, bytes) in needs {
            if bytes.max(1) > block.len() {
                self.recordings.clear();
                block.reserve(&self.gpu.allocator(placement), bytes.max(1))?;
            }
        }
        Ok(())
    }

    fn record(
        &mut self,
        pass: &PassData<'_>,
        sequences: &[SequenceShape],
        key: Vec<u64>,
    ) -> Result<Recording> {
        self.layout.lay_out(pass.program, pass.dims)?;
        let exchange = Exchange::new(pass.program, pass.dims, sequences, self.groups.len())?;
        let mut scratch_bytes = 0;
        loop {
            self.reserve(&exchange, scratch_bytes)?;
            let Blocks { arena, scratch, upload, inputs, download } = &self.blocks;
            let inputs = if inputs.len() < 4 * exchange.upload_len { upload } else { inputs };
            let [arena, scratch, upload, inputs, download] =
                [arena, scratch, upload, inputs, download]
                    .map(|block| block.buffer().expect("it has room"));
            let buffers = Buffers { arena, upload, inputs, download };
            let mut lowering =
                self.lowering(pass.program, (pass.dims, sequences, &exchange), buffers, scratch);
            lowering.pass(&self.groups)?;
            let Lowering { recorder, limits, .. } = lowering;
            scratch_bytes = recorder.scratch_bytes();
            if scratch_bytes <= self.blocks.scratch.len() {
                return Ok(Recording { key, exchange, commands: recorder.finish()?, limits });
            }
        }
    }

    /// Makes every output of floats NaN, as a faulty driver might.
    pub fn spoil_outputs(&mut self, program: &Program) {
        let words: &mut [f32] = bytemuck::cast_slice_mut(self.blocks.download.host.bytes_mut());
        for (&(_, id), place) in program
            .outputs
            .iter()
            .zip(self.recordings.last().iter().flat_map(|last| &last.exchange.outputs))
        {
            if program.values[id].kind == Kind::F32 {
                words[place.clone()].fill(f32::NAN);
            }
        }
    }
}

impl Executable for GpuExecutable {
    fn state_layout(&self) -> &Arc<StateLayout> {
        &self.state
    }

    fn run(&mut self, mut pass: PassData<'_>) -> Result<()> {
        let sequences: Vec<_> =
            pass.sequences.iter().map(|own| SequenceShape::new(&self.state, own)).collect();
        let mut key: Vec<_> = pass.dims.iter().map(|&size| size as u64).collect();
        sequences.iter().for_each(|sequence| sequence.extend_key(&mut key));
        let recording = match self.recordings.iter().position(|known| known.key == key) {
            Some(index) => self.recordings.remove(index),
            None => self.record(&pass, &sequences, key).inspect_err(|_| self.layout.reset())?,
        };
        self.recordings.drain(..self.recordings.len().saturating_sub(MOST_RECORDINGS - 1));
        let Recording { exchange, commands, limits, .. } = self.recordings.push_mut(recording);

        exchange.fill(
            &self.state,
            &pass,
            &sequences,
            bytemuck::cast_slice_mut(self.blocks.upload.host.bytes_mut()),
        );
        let mut times = pass.timings.as_ref().map(|timings| vec![Duration::ZERO; timings.len()]);
        let mut add_time = times.as_mut().map(|times| |step: usize, time| times[step] += time);
        commands.run(
            &|| pass.cancel.is_some_and(Cancel::is_cancelled),
            add_time.as_mut().map(|add| add as _),
        )?;
        for (timing, time) in
            pass.timings.iter_mut().flat_map(|all| all.iter_mut()).zip(times.unwrap_or_default())
        {
            timing.add(time);
        }

        let largest = self.blocks.download.host.floats(exchange.largest_indices.clone());
        for &(step, limit) in limits.iter() {
            let index = largest[step].to_bits();
            if index as usize >= limit {
                let error = Error::invalid_input(format!("the index {index} is not below {limit}"));
                return Err(error.about(self.groups[step].origin(pass.program)));
            }
        }
        Ok(())
    }

    fn output(&self, index: usize) -> &[f32] {
        let last = self.recordings.last().expect("a run has succeeded");
        self.blocks.download.host.floats(last.exchange.outputs[index].clone())
    }

    fn arena_bytes(&self) -> usize {
        self.layout.bytes()
    }

    fn release(&mut self) -> usize {
        self.recordings.clear();
        self.layout.reset();
        let Blocks { arena, scratch, upload, inputs, download } = std::mem::take(&mut self.blocks);
        [arena, scratch, upload, inputs, download].iter().map(Block::len).sum()
    }
}
