//! Which steps run on the GPU, and which on the CPU.

use crate::backend::Side;
use crate::ir::fusion::FusedGroup;
use crate::ir::{Op, Program};
use crate::tensor::Storage;

/// The side of each step, of each KV cache and of each recurrence.
pub(super) struct Sides {
    pub steps: Vec<Side>,
    pub caches: Vec<Side>,
    pub recurrences: Vec<Side>,
}

impl Sides {
    /// A step runs where its weights are, and one with none follows the step before it. Those that
    /// the GPU is `unable` to run go to the CPU, as do look-ups in a file.
    pub fn new(program: &Program, groups: &[FusedGroup], unable: &[usize]) -> Self {
        let wanted: Vec<_> = groups.iter().map(|group| side_of_tensors(program, group)).collect();
        let mut current = wanted.iter().find_map(|&side| side).unwrap_or(Side::Gpu);
        let first_op = |step: usize| &program.values[groups[step].parts[0].members[0]].op;
        let mut steps = Vec::new();
        for (step, wanted) in wanted.into_iter().enumerate() {
            current = wanted.unwrap_or(current);
            let is_stuck = reads_file(first_op(step)) || unable.contains(&step);
            steps.push(if is_stuck { Side::Cpu } else { current });
        }

        // All the steps that use a cache go to the CPU if any does.
        let mut caches = vec![Side::Gpu; program.caches.len()];
        let mut recurrences = vec![Side::Gpu; program.recurrences.len()];
        for (step, _) in steps.iter().enumerate().filter(|&(_, &side)| side == Side::Cpu) {
            match *first_op(step) {
                Op::StoreKv { cache } | Op::Attention { cache, .. } => caches[cache] = Side::Cpu,
                Op::CausalConv { recurrence } | Op::Recurrence { recurrence, .. } => {
                    recurrences[recurrence] = Side::Cpu
                }
                _ => {}
            }
        }
        for (step, side) in steps.iter_mut().enumerate() {
            if let Op::StoreKv { cache } | Op::Attention { cache, .. } = *first_op(step) {
                *side = caches[cache];
            }
        }
        Self { steps, caches, recurrences }
    }
}

fn reads_file(op: &Op) -> bool {
    matches!(op, Op::LookUp(table) if matches!(table.storage(), Storage::Table(_)))
}

/// The side that a step's tensors call for. Weights decide before constants, which are small.
fn side_of_tensors(program: &Program, group: &FusedGroup) -> Option<Side> {
    let weights = group.members().filter_map(|id| match &program.values[id].op {
        Op::Linear(weights) if !weights.is_anywhere => Some(weights.tensor.stays_on_cpu()),
        op @ Op::LookUp(table) if !reads_file(op) => Some(table.stays_on_cpu()),
        _ => None,
    });
    let stays = |&id: &usize| match &program.values[program.values[id].root].op {
        Op::Constant(tensor) => tensor.stays_on_cpu(),
        _ => false,
    };
    let stays_on_cpu =
        weights.max().or_else(|| group.reads(program).iter().any(stays).then_some(true))?;
    Some(if stays_on_cpu { Side::Cpu } else { Side::Gpu })
}
