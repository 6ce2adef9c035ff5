//! The weights and the constants that some steps read, on the GPU.

use std::collections::HashMap;
use std::sync::Arc;

use siskin_kernels_vulkan::{Buffer, Placement, Weights};

use super::Gpu;
use crate::Result;
use crate::ir::fusion::FusedGroup;
use crate::ir::{Id, Op, Program, RopeAngles};
use crate::memory::{LINE, Memory, fits};

pub(super) struct Resources {
    /// By the product or the look-up that reads them.
    pub weights: HashMap<Id, Weights>,
    pub constants: Arc<Buffer>,
    /// The first word there of each constant, of the turns of each table of RoPE's angles, of each
    /// attention's sinks, and of each window's taps.
    pub starts: HashMap<Id, usize>,
}

impl Resources {
    pub fn new(gpu: &Gpu, program: &Program, groups: &[FusedGroup]) -> Result<Self> {
        let (mut weights, mut constants) = (HashMap::new(), HashMap::new());
        for group in groups {
            let roots = group.reads(program).into_iter().map(|id| program.values[id].root);
            for root in roots {
                if let (Op::Constant(tensor), None) =
                    (&program.values[root].op, constants.get(&root))
                {
                    constants.insert(root, tensor.plain()?);
                }
            }
            for id in group.members() {
                let tensor = match &program.values[id].op {
                    Op::Linear(own) if own.is_transposed => own.tensor.transposed()?,
                    Op::Linear(own) => own.tensor.clone(),
                    Op::LookUp(table) => table.clone(),
                    Op::RopeAngles(angles) => {
                        constants.insert(id, words(&fractions(angles))?);
                        continue;
                    }
                    Op::Attention { scoring, .. } if !scoring.sinks.is_empty() => {
                        constants.insert(id, words(bytemuck::cast_slice(&scoring.sinks))?);
                        continue;
                    }
                    Op::Slide(sliding) => {
                        let taps =
                            sliding.taps.iter().flat_map(|it| it.sources.iter().zip(&it.weights));
                        let taps = taps.flat_map(|(&source, weight)| [source, weight.to_bits()]);
                        constants.insert(id, words(&Vec::from_iter(taps))?);
                        continue;
                    }
                    _ => continue,
                };
                weights.insert(id, gpu.weights(&tensor)?);
            }
        }

        let (mut starts, mut bytes) = (HashMap::new(), 0usize);
        for (&id, memory) in &constants {
            starts.insert(id, bytes / 4);
            bytes = fits(bytes.checked_add(memory.len().next_multiple_of(LINE)))?;
        }
        let mut all = Memory::new(bytes)?;
        for (id, memory) in constants {
            all.bytes_mut()[4 * starts[&id]..][..memory.len()]
                .copy_from_slice(memory.part(0..memory.len()));
        }
        let mut buffer = Buffer::new(&gpu.device, bytes, Placement::Device)?;
        buffer.write(0, all.bytes_mut())?;
        Ok(Self { weights, constants: Arc::new(buffer), starts })
    }
}

fn words(words: &[u32]) -> Result<Arc<Memory>> {
    let mut memory = Memory::new(size_of_val(words))?;
    memory.bytes_mut().copy_from_slice(bytemuck::cast_slice(words));
    Ok(Arc::new(memory))
}

/// The turns that a position adds, as 64-bit fractions with the high word first. A GPU has no f64,
/// and late positions must be as exact as early ones.
fn fractions(angles: &RopeAngles) -> Vec<u32> {
    let fractions = angles.turns.iter().map(|turns| (turns.fract() * 2f64.powi(64)) as i128);
    fractions.flat_map(|fraction| [(fraction >> 32) as u32, fraction as u32]).collect()
}
