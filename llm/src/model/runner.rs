//! Runs a model's passes, and moves the model to the CPU when its GPU fails.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use siskin_ggml::{Cancel, Gguf, StepTime};

use super::{Devices, History};
use crate::cache::{KvCache, NetworkId};
use crate::gpu::NAN_LOGITS;
use crate::network::{
    Activations, Loading, Network, NetworkSettings, PictureSpan, SequencePart, are_finite,
    is_picture,
};
use crate::{Error, ErrorKind, Result};

/// One sequence's share of a pass.
pub(crate) struct Segment<'a> {
    pub history: &'a mut History,
    /// The sequence from its start. The pass reads those that the history lacks.
    pub tokens: &'a [u32],
    /// How many of the last tokens need logits.
    pub wanted: usize,
    pub scales: &'a [f32],
    pub pictures: &'a [PictureSpan],
}

/// What it takes to load a model again.
pub(super) struct ReloadSource {
    pub file: Gguf,
    pub adapters: Vec<Gguf>,
    pub settings: NetworkSettings,
    pub loading: Loading,
}

pub(crate) struct Runner {
    devices: Arc<Devices>,
    /// Only a model that started on a GPU has one.
    source: Option<ReloadSource>,
    /// There is none between a fault and the next load.
    network: Option<Network>,
    number: NetworkId,
    cache: Arc<KvCache>,
    batch_size: usize,
    is_profiling: bool,
}

impl Runner {
    pub(super) fn new(
        devices: Arc<Devices>,
        source: Option<ReloadSource>,
        network: Network,
        cache: Arc<KvCache>,
        batch_size: usize,
    ) -> Self {
        Self {
            devices,
            source,
            network: Some(network),
            number: 0,
            cache,
            batch_size,
            is_profiling: false,
        }
    }

    /// Runs one pass, and gives the wanted rows of logits, in order. The next pass overwrites them.
    pub fn run<'a>(
        &mut self,
        segments: impl IntoIterator<Item = Segment<'a>>,
        cancel: Option<&Cancel>,
    ) -> Result<&[f32]> {
        let mut segments = Vec::from_iter(segments.into_iter().map(|it| (it.history.len(), it)));
        self.cache.make_room(|pool| {
            let growth = |(start, it): &(usize, Segment)| {
                it.history.growth_bytes(pool, it.tokens.len() - start)
            };
            segments.iter().map(growth).fold(0, u64::saturating_add)
        })?;
        let (devices, mut gave_nan) = (Arc::clone(&self.devices), None);
        loop {
            let mut outcome = self.attempt(&mut segments, cancel);
            if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutOfMemory)
                && self.cache.release() > 0
            {
                outcome = self.attempt(&mut segments, cancel);
            }
            let Some(placement) = devices.gpu() else { break outcome? };
            match outcome {
                Ok(()) if are_finite(self.network()?.logits()?) => break,
                Ok(()) => devices.leave(gave_nan.insert(placement), NAN_LOGITS),
                Err(error) => {
                    let is_full = error.kind() == ErrorKind::OutOfMemory;
                    devices.retreat(error)?;
                    if is_full {
                        let (gpu, layers) = (&placement.gpu, devices.gpu_layers());
                        log::warn!("{gpu} ran out of memory; going on with {layers} layers on it");
                    }
                }
            }
            // The GPU's copy of the weights is freed before the next one is made.
            segments.iter_mut().for_each(|(start, segment)| segment.history.lose(*start));
            (self.network, self.number) = (None, self.number + 1);
            self.cache.replace_pool(None, self.number);
        }
        let logits = self.network()?.logits()?;
        // Damaged weights give NaN on the CPU too, and are no fault of the GPU's.
        if let Some(placement) = gave_nan.filter(|_| are_finite(logits)) {
            placement.remember(NAN_LOGITS);
        }
        Ok(logits)
    }

    /// The logits of the last pass and, if the model has a draft head, every token's hidden state.
    pub fn outputs(&mut self) -> Result<(&[f32], &[f32])> {
        let network = self.network()?;
        Ok((network.logits()?, if network.draft_head.is_some() { network.hidden()? } else { &[] }))
    }

    /// Has the draft head read some tokens, each with the hidden state before it. If the model has
    /// left its GPU, the head starts afresh.
    pub fn run_draft_head(
        &mut self,
        history: &mut History,
        tokens: &[u32],
        hidden: &[f32],
        wanted: usize,
    ) -> Result<&Network> {
        let number = self.number;
        let head = self.network()?.draft_head.as_mut().expect("the model has a draft head");
        if history.state().is_none_or(|(_, fits)| fits != number) {
            *history = History::of(head.new_state(), number);
        }
        let state = history.state_for((head, number), (&[], &[], &[]), 1, None)?;
        // It knows a picture only by the hidden states.
        let tokens = Vec::from_iter(tokens.iter().map(|&it| if is_picture(it) { 0 } else { it }));
        head.run_after(hidden, SequencePart::new(state, &tokens, wanted))?;
        Ok(head)
    }

    fn attempt(
        &mut self,
        segments: &mut [(usize, Segment)],
        cancel: Option<&Cancel>,
    ) -> Result<()> {
        let (number, batch_size) = (self.number, self.batch_size);
        let (network, mut parts) = (self.network()?, Vec::with_capacity(segments.len()));
        for (start, Segment { history, tokens, wanted, scales, pictures }) in segments {
            let state = history.state_for(
                (network, number),
                (tokens, scales, pictures),
                batch_size,
                cancel,
            )?;
            parts.push(SequencePart {
                state,
                tokens: &tokens[*start..],
                wanted: *wanted,
                scales,
                pictures,
            });
        }
        network.run(parts, cancel)
    }

    /// If loading fails, the next pass tries again.
    fn network(&mut self) -> Result<&mut Network> {
        if let (None, Some(ReloadSource { file, adapters, settings, loading })) =
            (&self.network, &self.source)
        {
            let mut network =
                self.devices.load((file, adapters), *settings, loading, &Cancel::new())?;
            network.set_profiling(self.is_profiling);
            self.cache.replace_pool(Some(network.pool.clone()), self.number);
            self.network = Some(network);
        }
        self.network.as_mut().ok_or_else(|| Error::new(ErrorKind::Internal, "there is no network"))
    }

    pub fn take_activations(&mut self) -> Result<BTreeMap<String, Activations>> {
        Ok(mem::take(&mut self.network()?.activations))
    }

    /// Frees what the next pass can make again, and says how many bytes that was.
    pub fn release(&mut self) -> u64 {
        self.network.as_mut().map_or(0, Network::release)
    }

    pub fn set_profiling(&mut self, on: bool) {
        self.is_profiling = on;
        self.network.iter_mut().for_each(|network| network.set_profiling(on));
    }

    pub fn profile(&self) -> Vec<StepTime> {
        self.network.as_ref().map(Network::profile).unwrap_or_default()
    }
}
