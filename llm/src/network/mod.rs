//! The neural network: what a file describes, and the plan that runs it.
//!
//! A family reads a file into a [`Decoder`] whose weights are named and checked but not yet
//! loaded. That is a [`NetworkSpec`]. Building it loads them and plans the forward pass.

mod attention;
mod decoder;
mod families;
mod feed_forward;
mod head;
mod inputs;
mod layers;
mod mixer;
mod parts;
mod per_layer_inputs;
mod reader;
mod rope;
mod weights;

use siskin_ggml::{Cancel, Context, Gguf, Graph, LoadOptions, Plan, State, StepTime};

pub use families::architectures;
pub(crate) use mixer::LayerState;

use crate::Result;
use decoder::Decoder;
use feed_forward::FeedForward;
use inputs::IDS;
use layers::WANTED;
use reader::FamilyReader;
use weights::Weights;

const LOGITS: &str = "logits";

/// A file's network, checked in every key and shape, with no weight read yet.
pub(crate) struct NetworkSpec<'a> {
    pub architecture: &'static str,
    pub width: usize,
    pub trained_context: usize,
    pub context_size: usize,
    decoder: Decoder,
    weights: Weights<'a>,
}

impl<'a> NetworkSpec<'a> {
    /// The context size defaults to the trained one.
    pub fn read(file: &'a Gguf, context_size: Option<usize>) -> Result<Self> {
        let (architecture, describe) = families::of(file)?;
        let weights = Weights::new(file);
        let model = FamilyReader::new(&weights, architecture, context_size)?;
        let decoder = describe(model)?;
        weights.refuse_leftovers(architecture)?;

        let FamilyReader { width, trained_context, mut context_size, .. } = model;
        if context_size > trained_context {
            log::warn!("{} was trained on contexts of {trained_context} tokens", file.name());
            if decoder.inputs.position_embedding.is_some() {
                context_size = trained_context;
            }
        }
        Ok(Self { architecture, width, trained_context, context_size, decoder, weights })
    }

    pub fn vocabulary_size(&self) -> usize {
        self.decoder.inputs.embedding.info().shape()[0]
    }

    /// What each layer keeps of a sequence between passes.
    pub fn layer_states(&self) -> Vec<LayerState> {
        self.decoder.layers.stack.iter().map(|layer| layer.mixer.state()).collect()
    }

    pub fn has_experts(&self) -> bool {
        let mut layers = self.decoder.layers.stack.iter();
        layers.any(|layer| matches!(layer.feed_forward, FeedForward::Moe { .. }))
    }

    pub fn parameters(&self) -> u64 {
        self.weights.parameters()
    }

    pub fn weight_bytes(&self) -> u64 {
        self.weights.resident_bytes()
    }

    pub fn build(self, context: &Context, options: &LoadOptions) -> Result<Network> {
        self.weights.load(context, options)?;
        let graph = Graph::new(context);
        graph.output(LOGITS, self.decoder.forward(&graph));
        Ok(Network { plan: graph.plan()?, ids: Vec::new(), wanted: Vec::new() })
    }
}

/// One sequence's share of a pass.
pub(crate) struct Segment<'a> {
    pub state: &'a mut State,
    pub tokens: &'a [u32],
    /// How many of the last tokens need logits.
    pub wanted: usize,
}

/// A network that is ready to run.
pub(crate) struct Network {
    plan: Plan,
    ids: Vec<u32>,
    wanted: Vec<u32>,
}

impl Network {
    pub fn new_state(&self) -> State {
        State::new(&self.plan)
    }

    /// Runs one pass, and gives the wanted rows of logits, in order. The next pass overwrites them.
    pub fn run<'a>(
        &mut self,
        segments: impl IntoIterator<Item = Segment<'a>>,
        cancel: Option<&Cancel>,
    ) -> Result<&[f32]> {
        let segments: Vec<_> = segments.into_iter().collect();
        self.ids.clear();
        self.wanted.clear();
        for segment in &segments {
            self.ids.extend(segment.tokens);
            let end = self.ids.len();
            self.wanted.extend((end - segment.wanted..end).map(|row| row as u32));
        }
        self.plan.set(IDS, &self.ids)?;
        self.plan.set(WANTED, &self.wanted)?;

        let mut pass = self.plan.pass();
        for segment in segments {
            pass = pass.sequence(segment.state, segment.tokens.len());
        }
        // A pass of one token is too short to be worth cancelling.
        if let Some(cancel) = cancel.filter(|_| self.ids.len() > 1) {
            pass = pass.cancel(cancel);
        }
        pass.run()?;
        Ok(self.plan.get(LOGITS)?)
    }

    pub fn set_profiling(&mut self, on: bool) {
        self.plan.set_profiling(on);
    }

    pub fn profile(&self) -> Vec<StepTime> {
        self.plan.profile()
    }
}
