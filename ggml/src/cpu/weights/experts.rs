//! MoE experts that stay in their file: each is packed when a pass chooses it, and dropped when cold.
//!
//! Every stack has room for a fixed number of its experts. One cache for all would lose each expert
//! just before its next use, since a pass visits the layers in a cycle.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::allocation::Piece;
use super::{Codebooks, Packed};
use crate::cpu::threads::{Grain, ThreadPool, lock};
use crate::memory::Memory;
use crate::tensor::{PackedWeights, Storage, TensorData, TensorSpec};
use crate::{Error, Result, Tensor, TensorInfo};

/// Experts that are not held come through this fraction of a stack's room, so that a prompt which
/// uses every expert leaves the hottest in place.
const STREAMED_SHARE: usize = 4;

#[derive(Clone)]
pub(crate) struct ExpertStack {
    info: TensorInfo,
    /// The sizes of the whole stack. It has no memory.
    pub layout: Packed,
    /// The most experts that it holds.
    pub capacity: usize,
    slots: Arc<Mutex<Slots>>,
}

struct Slots {
    /// One for each expert. A running step may share the memory of one that has been dropped.
    memories: Vec<Option<Arc<Memory>>>,
    /// The base-2 logarithm of each expert's uses, where a use at time `t` counts `2^t`.
    heats: Vec<f64>,
    /// It advances by one for as many uses as there are experts.
    time: f64,
}

/// Makes a tensor of each stack, with the same capacity for all.
pub(crate) fn load_experts(stacks: &[&TensorInfo], budget: u64) -> Result<Vec<Tensor>> {
    let stacks = stacks.iter().map(|info| ExpertStack::new(info)).collect::<Result<Vec<_>>>()?;
    let least: u64 = stacks.iter().map(|stack| stack.expert_bytes() as u64).sum();
    if budget < least {
        log::warn!(
            "one expert of each layer takes {least} bytes, so a budget of {budget} is exceeded"
        );
    }
    let capacity = (budget / least.max(1)).max(1);
    let tensor = |mut stack: ExpertStack| {
        stack.capacity = capacity.min(stack.layout.matrices as u64) as usize;
        let info = stack.info.clone();
        Ok(Tensor::new(info.shape(), info.tensor_type()?, Storage::Packed(Box::new(stack))))
    };
    stacks.into_iter().map(tensor).collect()
}

impl ExpertStack {
    fn new(info: &TensorInfo) -> Result<Self> {
        let &[experts @ (1..), (1..), (1..)] = info.shape() else {
            let (name, shape) = (info.name(), info.shape());
            return Err(Error::invalid_input(format!(
                "{name} has the shape {shape:?}, not (experts, outputs, inputs)"
            )));
        };
        let layout =
            Packed::arrange(info.shape(), info.tensor_type()?.format(), Codebooks::Indexed)?;
        let (memories, heats) = (vec![None; experts], vec![f64::NEG_INFINITY; experts]);
        let slots = Arc::new(Mutex::new(Slots { memories, heats, time: 0.0 }));
        Ok(Self { info: info.clone(), layout, capacity: experts, slots })
    }

    pub fn of(tensor: &Tensor) -> Option<&Self> {
        let Storage::Packed(packed) = tensor.storage() else { return None };
        (&**packed as &dyn Any).downcast_ref()
    }

    /// Counts the uses of a step's experts, and has the system start to read those that are not held.
    pub fn note(&self, chosen: &[u32]) {
        let mut slots = lock(&self.slots);
        chosen.iter().for_each(|&expert| slots.count_use(expert as usize));
        let bytes = self.info.byte_len().unwrap_or(0) / self.layout.matrices as u64;
        let experts = distinct(chosen, self.layout.matrices);
        for expert in experts.filter(|&expert| slots.memories[expert].is_none()) {
            self.info.prefetch(expert as u64 * bytes, bytes);
        }
    }

    /// Cuts the chosen experts into groups that fit. Those that are held come first, and
    /// the hottest of the others last, so that they stay.
    pub fn groups(&self, chosen: &[u32]) -> Vec<Vec<usize>> {
        let (slots, capacity) = (lock(&self.slots), self.capacity);
        let (held, mut missing): (Vec<_>, Vec<_>) = distinct(chosen, self.layout.matrices)
            .partition(|&expert| slots.memories[expert].is_some());
        missing.sort_unstable_by(|&a, &b| slots.heats[a].total_cmp(&slots.heats[b]));
        let groups = held.chunks(capacity).chain(missing.chunks(capacity.div_ceil(STREAMED_SHARE)));
        groups.map(Vec::from).collect()
    }

    /// Each of these experts as a stack of one matrix. They must fit the capacity.
    pub fn fetch(&self, experts: &[usize], pool: &mut ThreadPool) -> Result<Vec<Packed>> {
        let mut slots = lock(&self.slots);
        let mut missing = experts.to_vec();
        missing.retain(|&expert| slots.memories[expert].is_none());
        let excess = (slots.held() + missing.len()).saturating_sub(self.capacity);
        // Memory that is used again takes no page faults.
        let mut memories = Vec::from_iter((0..excess).filter_map(|_| slots.drop_coldest(experts)));
        while memories.len() < missing.len() {
            memories.push(Memory::new(self.expert_bytes())?);
        }
        self.pack(&missing, &mut memories, pool)?;
        for (expert, memory) in missing.into_iter().zip(memories) {
            slots.memories[expert] = Some(Arc::new(memory));
        }
        let memories = experts.iter().filter_map(|&expert| slots.memories[expert].clone());
        Ok(memories.map(|memory| Packed { matrices: 1, memory, ..self.layout.clone() }).collect())
    }

    fn pack(&self, experts: &[usize], into: &mut [Memory], pool: &mut ThreadPool) -> Result<()> {
        let (shape, tensor_type) = (self.info.shape(), self.info.tensor_type()?);
        let spec = TensorSpec { shape, tensor_type, data: TensorData::File(&self.info) };
        let pieces =
            experts.iter().flat_map(|&expert| Piece::of_matrix(&spec, &self.layout, expert));
        let pieces = Vec::from_iter(pieces);
        let Some(bytes) = pieces.first().map(|first| first.span.len()) else { return Ok(()) };
        let panels = into.iter_mut().flat_map(|memory| memory.bytes_mut().chunks_mut(bytes));
        let (work, buffer) = (pieces.iter().zip(panels).collect(), Piece::buffer_len(&pieces));
        pool.try_each(work, Grain::at_least(1), buffer, |(piece, panels), buffer| {
            piece.pack(buffer, panels)
        })
    }

    fn expert_bytes(&self) -> usize {
        self.layout.panel_count() * self.layout.panel_bytes
    }
}

impl PackedWeights for ExpertStack {
    fn bytes(&self) -> usize {
        lock(&self.slots).held() * self.expert_bytes()
    }

    fn unpack(&self, values: &mut [f32]) -> Result<()> {
        values.copy_from_slice(&self.info.to_f32()?);
        Ok(())
    }

    fn on_host(&self) -> Result<(Arc<Memory>, usize)> {
        Err(Error::invalid_input("experts that stay in their file serve only `expert_linear`"))
    }

    fn release(&self) -> usize {
        lock(&self.slots).memories.iter_mut().filter_map(Option::take).count() * self.expert_bytes()
    }
}

impl Slots {
    fn held(&self) -> usize {
        self.memories.iter().flatten().count()
    }

    fn count_use(&mut self, expert: usize) {
        self.time += 1.0 / self.heats.len() as f64;
        self.heats[expert] = self.time + (1.0 + (self.heats[expert] - self.time).exp2()).log2();
    }

    /// Drops an expert that is not among the `kept`, and gives its memory unless that is in use.
    fn drop_coldest(&mut self, kept: &[usize]) -> Option<Memory> {
        let held = (0..self.heats.len()).filter(|&expert| self.memories[expert].is_some());
        let others = held.filter(|expert| !kept.contains(expert));
        let coldest = others.min_by(|&a, &b| self.heats[a].total_cmp(&self.heats[b]))?;
        Arc::into_inner(self.memories[coldest].take()?)
    }
}

/// The experts that a step has chosen, each once, in order.
fn distinct(chosen: &[u32], experts: usize) -> impl Iterator<Item = usize> {
    let mut is_chosen = vec![false; experts];
    chosen.iter().for_each(|&expert| is_chosen[expert as usize] = true);
    (0..experts).filter(move |&expert| is_chosen[expert])
}
