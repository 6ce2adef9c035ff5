//! The neural network: what a file describes, and the plan that runs it.
//!
//! A family reads a file into a [`Decoder`] whose weights are named and checked but not yet
//! loaded. That is a [`NetworkSpec`]. Loading them and planning the forward pass gives a
//! [`Network`].

mod activations;
mod attention;
mod decoder;
mod draft_head;
mod families;
mod feed_forward;
mod head;
mod inputs;
mod kind;
mod latent_attention;
mod layers;
mod loading;
mod lora;
mod mamba;
mod mixer;
mod moe;
mod parts;
mod per_layer_inputs;
mod pictures;
mod pooling;
mod reader;
mod rope;
mod routing;
mod sample;
mod tower;
mod weights;

use std::collections::BTreeMap;

use siskin_ggml::{Cancel, Context, Gguf, Graph, Plan, State, StatePool, StepTime};

pub(crate) use activations::Activations;
pub use families::architectures;
pub use kind::ModelKind;
pub(crate) use loading::Loading;
pub(crate) use lora::AdapterScales;
pub(crate) use mixer::{CacheTypes, LayerState};
pub(crate) use pictures::{FIRST_PICTURE_TOKEN, PictureRows, PictureSpan, is_picture};
pub(crate) use tower::{ProjectorType, Tower, TowerSpec};

use crate::{Error, ErrorKind, Result};
use activations::Probe;
use decoder::Decoder;
use draft_head::EARLIER_HIDDEN;
use head::Output;
use inputs::{IDS, TYPES};
use lora::ADAPTER_SCALES;
use pictures::PictureInputs;
use reader::FamilyReader;
use weights::Weights;

pub(crate) const DEFAULT_BATCH_SIZE: usize = 512;

/// The name of the input that lists the rows whose logits are wanted, and the names of the outputs.
const WANTED: &str = "wanted";
const LOGITS: &str = "logits";
const HIDDEN: &str = "hidden";

/// What a caller chooses of a network.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NetworkSettings {
    pub context_size: Option<usize>,
    pub cache_types: CacheTypes,
    /// With a budget, the experts of MoE layers stay in the file until they are used.
    pub expert_memory: Option<u64>,
    pub draft_head: bool,
    /// Whether the inputs of the layers' matrices are measured.
    pub has_probes: bool,
    /// Whether it is to give a vector or a score for a whole text, and not logits.
    pub pools: bool,
    pub reads_pictures: bool,
}

impl NetworkSettings {
    pub fn read<'a>(self, file: &'a Gguf, adapters: &'a [Gguf]) -> Result<NetworkSpec<'a>> {
        let mut weights = Weights::new(file);
        weights.probes = self.has_probes.then(Default::default);
        weights.adapters = adapters.iter().map(Weights::new).collect();
        (weights.expert_memory, weights.wants_draft_head) = (self.expert_memory, self.draft_head);
        weights.pools = self.pools;
        let spec = NetworkSpec::new(weights, self)?;
        Ok(spec.with_cache_types(self.cache_types))
    }
}

/// A file's network, checked in every key and shape, with no weight read yet.
pub(crate) struct NetworkSpec<'a> {
    pub architecture: &'static str,
    pub width: usize,
    pub trained_context: usize,
    pub context_size: usize,
    /// Whether the context is longer than the model's original one.
    pub has_long_context: bool,
    pub cache_types: CacheTypes,
    decoder: Decoder,
    weights: Weights<'a>,
}

impl<'a> NetworkSpec<'a> {
    /// It is read as what its file says that it is. The context size defaults to the trained one.
    pub fn read(file: &'a Gguf, context_size: Option<usize>) -> Result<Self> {
        let pools = ModelKind::of(file) != ModelKind::Generator;
        NetworkSettings { context_size, pools, ..NetworkSettings::default() }.read(file, &[])
    }

    fn new(weights: Weights<'a>, settings: NetworkSettings) -> Result<Self> {
        let (architecture, describe) = families::of(weights.file)?;
        let model = FamilyReader::new(&weights, architecture, settings.context_size)?;
        if !model.is_causal && !settings.pools {
            let message = ModelKind::of(weights.file).refusal(ModelKind::Generator);
            return Err(Error::new(ErrorKind::Unsupported, message).about(weights.file.name()));
        }
        let mut decoder = describe(model)?;
        decoder.inputs.pictures = settings
            .reads_pictures
            .then(|| PictureInputs::read(model, weights.file))
            .transpose()?;
        weights.refuse_leftovers(architecture)?;
        weights.adapters.iter().try_for_each(|it| lora::refuse_misfits(it, architecture))?;

        let FamilyReader { width, trained_context, mut context_size, .. } = model;
        if decoder.inputs.position_embedding.is_some() {
            context_size = context_size.min(trained_context);
        }
        let has_long_context = rope::original_context(model).is_ok_and(|it| context_size > it);
        Ok(Self {
            architecture,
            width,
            trained_context,
            context_size,
            has_long_context,
            cache_types: CacheTypes::default(),
            decoder,
            weights,
        })
    }

    pub fn with_cache_types(self, cache_types: CacheTypes) -> Self {
        Self { cache_types, ..self }
    }

    pub fn vocabulary_size(&self) -> usize {
        self.decoder.inputs.embedding.info().shape()[0]
    }

    /// The length of a row of logits, or of what is pooled.
    pub fn output_len(&self) -> usize {
        match &self.decoder.head.output {
            Output::Logits(_) => self.vocabulary_size(),
            Output::Pooled(pooler) => pooler.width,
        }
    }

    /// The length of a picture's rows, and whether they see each other, if it reads pictures.
    pub fn picture_rows(&self) -> Option<(usize, bool)> {
        self.decoder.inputs.pictures.map(|inputs| (inputs.row_len(), self.decoder.sees_ahead))
    }

    /// What each layer keeps of a sequence between passes.
    pub fn layer_states(&self) -> Vec<LayerState> {
        self.decoder.layers.stack.iter().map(|layer| layer.state()).collect()
    }

    pub fn has_experts(&self) -> bool {
        self.expert_bytes() > 0
    }

    pub fn parameters(&self) -> u64 {
        self.weights.parameters()
    }

    /// About the most memory that the weights take.
    pub fn weight_bytes(&self) -> u64 {
        let experts = self.weights.expert_memory.map_or(0, |most| most.min(self.expert_bytes()));
        let adapters: u64 = self.weights.adapters.iter().map(Weights::resident_bytes).sum();
        self.weights.resident_bytes() + experts + adapters
    }

    pub fn expert_bytes(&self) -> u64 {
        self.weights.expert_bytes()
    }

    pub fn layers(&self) -> usize {
        self.decoder.layers.stack.len()
    }

    /// The bytes of each layer's weights, and of the others, which are mostly the head's.
    pub fn bytes_by_layer(&self) -> (Vec<u64>, u64) {
        let layers = self.decoder.layers.stack.iter();
        let sizes = layers.map(|layer| self.weights.layer_bytes(Some(layer.index)));
        (sizes.collect(), self.draft_head_bytes().unwrap_or_else(|| self.weights.layer_bytes(None)))
    }

    /// The bytes of the draft head, with those of the model's head, which it shares.
    pub fn draft_head_bytes(&self) -> Option<u64> {
        let index = self.decoder.draft_head.as_ref()?.index();
        Some(self.weights.layer_bytes(Some(index)) + self.weights.layer_bytes(None))
    }

    /// Loads the weights, once. Those of the last `gpu_layers` layers go on the context's GPU, and
    /// if that is more than there are, so do the others.
    pub fn load(&self, context: &Context, gpu_layers: usize, loading: &Loading) -> Result<()> {
        let first = self.decoder.layers.stack.get(self.layers().saturating_sub(gpu_layers));
        let draft_head = self.decoder.draft_head.as_ref().map(|head| head.index());
        let on_cpu = |layer: Option<usize>| match layer.filter(|_| layer != draft_head) {
            Some(layer) => first.is_none_or(|first| layer < first.index),
            None => gpu_layers <= self.layers(),
        };
        self.weights.load(context, &on_cpu, loading)
    }

    /// Plans the forward pass over the loaded weights.
    pub fn plan(&self, context: &Context) -> Result<Network> {
        let adapters = self.weights.adapters.len();
        let forward = |graph: &Graph| self.decoder.forward(graph, self.cache_types, &self.weights);
        let probes = self.weights.probes.iter().flat_map(|all| all.borrow().clone()).collect();
        let (pictures, types) = (self.decoder.inputs.pictures, self.decoder.inputs.types.as_ref());
        let separator = types.and_then(|types| types.separator);
        let mut network =
            Network { adapters, probes, pictures, separator, ..Network::new(context, forward)? };
        if let Some(head) = &self.decoder.draft_head {
            let head = Network::new(context, |graph| head.forward(graph, self.cache_types))?;
            network.draft_head = Some(Box::new(head));
        }
        Ok(network)
    }
}

/// The tokens that a pass adds to one sequence.
pub(crate) struct SequencePart<'a> {
    pub state: &'a mut State,
    pub tokens: &'a [u32],
    /// How many of the last tokens need logits.
    pub wanted: usize,
    /// One for each adapter. Those that are missing are 0.
    pub scales: &'a [f32],
    /// Those of the whole sequence.
    pub pictures: &'a [PictureSpan],
}

impl<'a> SequencePart<'a> {
    /// Text, with no adapter.
    pub fn new(state: &'a mut State, tokens: &'a [u32], wanted: usize) -> Self {
        Self { state, tokens, wanted, scales: &[], pictures: &[] }
    }
}

/// A network that is ready to run.
pub(crate) struct Network {
    plan: Plan,
    pub pool: StatePool,
    ids: Vec<u32>,
    wanted: Vec<u32>,
    adapters: usize,
    scales: Vec<f32>,
    pictures: Option<PictureInputs>,
    /// The token after which a pair's tokens have the second type.
    separator: Option<u32>,
    probes: Vec<Probe>,
    /// What the probes have measured, by the names of the weights.
    pub activations: BTreeMap<String, Activations>,
    pub draft_head: Option<Box<Self>>,
}

impl Network {
    fn new(context: &Context, forward: impl FnOnce(&Graph)) -> Result<Self> {
        let graph = Graph::new(context);
        forward(&graph);
        let (plan, (ids, wanted, scales, probes, activations)) =
            (graph.plan()?, Default::default());
        Ok(Self {
            pool: StatePool::new(&plan),
            plan,
            ids,
            wanted,
            adapters: 0,
            scales,
            pictures: None,
            separator: None,
            probes,
            activations,
            draft_head: None,
        })
    }

    pub fn new_pool(&self) -> StatePool {
        StatePool::new(&self.plan)
    }

    pub fn new_state(&self) -> State {
        self.pool.state()
    }

    pub fn run(&mut self, parts: Vec<SequencePart>, cancel: Option<&Cancel>) -> Result<()> {
        self.ids.clear();
        self.wanted.clear();
        for part in &parts {
            self.ids.extend(part.tokens);
            let end = self.ids.len();
            self.wanted.extend((end - part.wanted..end).map(|row| row as u32));
        }
        if let Some(pictures) = self.pictures {
            pictures.feed(&mut self.plan, &parts, &mut self.ids, cancel)?;
        }
        if let Some(separator) = self.separator {
            let types = parts.iter().flat_map(|part| {
                let first = part.tokens.iter().take_while(|&&token| token != separator).count();
                (0..part.tokens.len()).map(move |index| u32::from(index > first))
            });
            self.plan.set(TYPES, &Vec::from_iter(types))?;
        }
        self.plan.set(IDS, &self.ids)?;
        self.plan.set(WANTED, &self.wanted)?;
        if self.adapters > 0 {
            self.scales.clear();
            for part in parts.iter().flat_map(|part| std::iter::repeat_n(part, part.tokens.len())) {
                self.scales
                    .extend(part.scales.iter().chain([0.0].iter().cycle()).take(self.adapters));
            }
            self.plan.set(ADAPTER_SCALES, &self.scales)?;
        }

        let mut pass = self.plan.pass();
        for part in parts {
            let is_bidirectional =
                PictureSpan::is_bidirectional_at(part.pictures, part.state.len());
            pass = pass.sequence(part.state, part.tokens.len()).bidirectional(is_bidirectional);
        }
        // A pass of one token is too short to be worth cancelling.
        if let Some(cancel) = cancel.filter(|_| self.ids.len() > 1) {
            pass = pass.cancel(cancel);
        }
        pass.run()?;
        self.probes
            .iter()
            .try_for_each(|it| it.add(&self.plan, self.ids.len(), &mut self.activations))
    }

    /// Runs a draft head, given the hidden state before each token.
    pub fn run_after(&mut self, hidden: &[f32], part: SequencePart) -> Result<()> {
        self.plan.set(EARLIER_HIDDEN, hidden)?;
        self.run(vec![part], None)
    }

    /// The last pass's hidden states, after their norm: of every token if it has a draft head, and
    /// of the wanted ones if it is one.
    pub fn hidden(&self) -> Result<&[f32]> {
        Ok(self.plan.get(HIDDEN)?)
    }

    /// The rows that the last pass wanted, in order.
    pub fn logits(&self) -> Result<&[f32]> {
        Ok(self.plan.get(LOGITS)?)
    }

    /// Frees what the next pass can make again, and says how many bytes that was.
    pub fn release(&mut self) -> u64 {
        self.plan.release_memory() as u64
            + self.draft_head.as_mut().map_or(0, |head| head.release())
    }

    pub fn set_profiling(&mut self, on: bool) {
        self.plan.set_profiling(on);
    }

    pub fn profile(&self) -> Vec<StepTime> {
        self.plan.profile()
    }
}

pub(crate) fn are_finite(logits: &[f32]) -> bool {
    // Without an early exit, the loop is vectorised.
    logits.iter().fold(true, |finite, logit| finite & logit.is_finite())
}
