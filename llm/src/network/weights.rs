//! The tensors that a network takes from its file: claimed one by one, then loaded together.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash};
use std::rc::Rc;

use siskin_ggml::{Context, Device, Gguf, Graph, IntoShape, Node, Tensor, TensorInfo};

use super::Loading;
use super::activations::Probe;
use crate::{Error, ErrorKind, Result};

/// How a tensor is kept once it is loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    /// In memory, ready for any operation.
    Packed,
    /// In the file, since only a few of its rows are ever looked up.
    Table,
    /// A stack of MoE experts: in the file if there is a budget for those, and otherwise in memory.
    Experts,
}

/// A tensor of the file. Clones share one copy of its values.
#[derive(Clone)]
pub(super) struct Weight(Rc<Slot>);

struct Slot {
    info: TensorInfo,
    layer: Option<usize>,
    storage: Storage,
    loaded: OnceCell<Tensor>,
}

impl Weight {
    pub fn info(&self) -> &TensorInfo {
        &self.0.info
    }

    /// Its values in this shape.
    pub fn shaped<'g>(&self, graph: &'g Graph, shape: impl IntoShape) -> Node<'g> {
        graph.constant(self.tensor()).reshape(shape)
    }

    pub fn tensor(&self) -> &Tensor {
        self.0.loaded.get().expect("weights are loaded before the graph is built")
    }

    /// The rows with these numbers.
    pub fn look_up<'g>(&self, graph: &'g Graph, rows: Node<'g>) -> Node<'g> {
        graph.constant(self.tensor()).rows(rows)
    }
}

/// Records which tensors of a file the network uses.
pub(super) struct Weights<'a> {
    pub file: &'a Gguf,
    pub expert_memory: Option<u64>,
    pub wants_draft_head: bool,
    /// Whether the model is to give a vector or a score for a whole text, and not logits.
    pub pools: bool,
    pub adapters: Vec<Self>,
    /// The weights whose inputs are measured, if any are to be.
    pub probes: Option<RefCell<Vec<Probe>>>,
    claimed: RefCell<Vec<Weight>>,
    skipped_prefixes: RefCell<Vec<String>>,
}

impl<'a> Weights<'a> {
    pub fn new(file: &'a Gguf) -> Self {
        let (adapters, probes, claimed, skipped_prefixes) = Default::default();
        Self {
            file,
            expert_memory: None,
            wants_draft_head: false,
            pools: false,
            adapters,
            probes,
            claimed,
            skipped_prefixes,
        }
    }

    /// A tensor that must be present, of a known type and of this shape.
    pub fn check(&self, name: &str, shape: &[usize]) -> Result<&'a TensorInfo> {
        let info = self.file.tensor(name)?;
        info.tensor_type()?;
        if info.shape() != shape {
            let found = info.shape();
            return Err(self.damaged(format!("{name} has the shape {found:?}, not {shape:?}")));
        }
        Ok(info)
    }

    pub fn claim(
        &self,
        name: &str,
        layer: Option<usize>,
        shape: &[usize],
        storage: Storage,
    ) -> Result<Weight> {
        let info = self.check(name, shape)?.clone();
        let weight = Weight(Rc::new(Slot { info, layer, storage, loaded: OnceCell::new() }));
        self.claimed.borrow_mut().push(weight.clone());
        Ok(weight)
    }

    /// Notes that the tensors whose names start like this are left out on purpose.
    pub fn skip(&self, prefix: String) {
        self.skipped_prefixes.borrow_mut().push(prefix);
    }

    /// A layer's tensor that nothing claimed is a part of the model that would silently be left
    /// out. Tensors outside the layers may be a vision tower, which text does not need.
    pub fn refuse_leftovers(&self, architecture: &str) -> Result<()> {
        self.leftovers().find(|name| name.starts_with("blk.")).map_or(Ok(()), |name| {
            Err(self.unsupported(format!("a {architecture} model with the tensor {name}")))
        })
    }

    /// The tensors that were neither claimed nor left out on purpose.
    pub fn leftovers(&self) -> impl Iterator<Item = &'a str> {
        let (claimed, skipped) = (self.claimed.borrow(), self.skipped_prefixes.borrow());
        let claimed: HashSet<String> = claimed.iter().map(|it| it.info().name().into()).collect();
        self.file.tensors().iter().map(TensorInfo::name).filter(move |name| {
            !claimed.contains(*name) && !skipped.iter().any(|prefix| name.starts_with(prefix))
        })
    }

    pub fn parameters(&self) -> u64 {
        self.claimed.borrow().iter().map(|weight| weight.info().value_count()).sum()
    }

    /// The size in the file of the tensors that loading brings into memory.
    pub fn resident_bytes(&self) -> u64 {
        file_bytes(&self.stored_as(Storage::Packed))
    }

    /// The same for one layer, or for what is outside the layers.
    pub fn layer_bytes(&self, layer: Option<usize>) -> u64 {
        file_bytes(self.stored_as(Storage::Packed).iter().filter(|weight| weight.0.layer == layer))
    }

    /// The size in the file of all the experts.
    pub fn expert_bytes(&self) -> u64 {
        file_bytes(self.claimed.borrow().iter().filter(|it| it.0.storage == Storage::Experts))
    }

    /// Adds the types and shapes of one layer's tensors, or of those outside the layers.
    pub fn hash_layer(&self, layer: Option<usize>, hasher: &mut DefaultHasher) {
        for weight in self.claimed.borrow().iter().filter(|weight| weight.0.layer == layer) {
            (weight.info().type_name(), weight.info().shape()).hash(hasher);
        }
        self.adapters.iter().for_each(|adapter| adapter.hash_layer(layer, hasher));
    }

    pub fn keep_layers(&self, kept: &[bool]) {
        self.adapters.iter().for_each(|adapter| adapter.keep_layers(kept));
        self.claimed
            .borrow_mut()
            .retain(|weight| weight.0.layer.is_none_or(|layer| kept.get(layer) == Some(&true)));
    }

    /// Loads each tensor. `on_cpu` is asked of each layer, and of what is outside the layers.
    pub fn load(
        &self,
        context: &Context,
        on_cpu: &dyn Fn(Option<usize>) -> bool,
        loading: &Loading,
    ) -> Result<()> {
        let mut packed = self.stored_as(Storage::Packed);
        let for_cpu = Vec::from_iter(packed.extract_if(.., |weight| on_cpu(weight.0.layer)));
        let (mut done, total) = (0, self.resident_bytes());
        // The GPU's share goes first, since it is the one that may not fit.
        for (weights, on_cpu) in [(packed, false), (for_cpu, true)] {
            if weights.is_empty() {
                continue;
            }
            let bytes = file_bytes(&weights);
            let options = match (context.device(), on_cpu) {
                (Device::Cpu, _) => loading.whole(),
                (_, false) => loading.part(done..done + bytes, total),
                (_, true) => loading.part(done..done + bytes, total).on_cpu(),
            };
            fill(&weights, context.load_with(self.file, &names(&weights), &options)?);
            done += bytes;
        }
        if let Some(budget) = self.expert_memory {
            let stacks = self.stored_as(Storage::Experts);
            fill(&stacks, context.load_experts(self.file, &names(&stacks), budget)?);
        }
        for weight in self.stored_as(Storage::Table) {
            let tensor = context.load_table(self.file, weight.info().name())?;
            weight.0.loaded.get_or_init(|| tensor);
        }
        self.adapters.iter().try_for_each(|it| it.load(context, on_cpu, &Loading::default()))
    }

    fn stored_as(&self, storage: Storage) -> Vec<Weight> {
        let actual = |weight: &Weight| match weight.0.storage {
            Storage::Experts if self.expert_memory.is_none() => Storage::Packed,
            own => own,
        };
        self.claimed.borrow().iter().filter(|weight| actual(weight) == storage).cloned().collect()
    }

    /// The file contradicts itself.
    pub fn damaged(&self, cause: String) -> Error {
        let message = format!("{cause}; download or convert the model again");
        Error::new(ErrorKind::InvalidFile, message).about(self.file.name())
    }

    /// The file is sound, but is something that cannot run here.
    pub fn unsupported(&self, what: String) -> Error {
        let message = format!("this version of Siskin cannot run {what}");
        Error::new(ErrorKind::Unsupported, message).about(self.file.name())
    }
}

fn file_bytes<'a>(weights: impl IntoIterator<Item = &'a Weight>) -> u64 {
    weights.into_iter().filter_map(|weight| weight.info().byte_len()).sum()
}

fn names(weights: &[Weight]) -> Vec<&str> {
    weights.iter().map(|weight| weight.info().name()).collect()
}

fn fill(weights: &[Weight], tensors: Vec<Tensor>) {
    for (weight, tensor) in weights.iter().zip(tensors) {
        weight.0.loaded.get_or_init(|| tensor);
    }
}
