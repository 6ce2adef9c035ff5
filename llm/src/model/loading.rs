//! Loading a model: choosing its devices, reading its weights, and setting its budgets.

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{panic, thread};

use bytesize::ByteSize;
use siskin_ggml::{Device, Gguf, LoadOptions};

use super::builder::Observer;
use super::experts;
use super::identity::Identity;
use super::info::check_vocabulary;
use super::limit::TokenLimit;
use super::runner::{ReloadSource, Runner};
use super::{Adapter, Devices, Model, ModelBuilder, ModelInfo, Shared};
use crate::cache::{Budget, KvCache};
use crate::files::{Progress, Stage};
use crate::gpu::Placement;
use crate::network::{AdapterScales, DEFAULT_BATCH_SIZE, Loading, NetworkSettings, NetworkSpec};
use crate::resources::{SystemMemory, no_thread};
use crate::vision::{EncoderSettings, PictureNeeds, Vision};
use crate::{ChatTemplate, Error, ErrorKind, ModelKind, Result, Sampling, Tokenizer};

impl ModelBuilder {
    /// A causal model that says that it embeds can still generate.
    pub(crate) fn load_as(&self, file: &Gguf, kind: ModelKind) -> Result<Model> {
        let (pools, reads_pictures) = (kind != ModelKind::Generator, self.projector.is_some());
        if pools && ModelKind::of(file) != kind {
            // What cannot run at all has a better reason.
            NetworkSpec::read(file, None)?;
            return Err(Error::new(ErrorKind::Unsupported, ModelKind::of(file).refusal(kind))
                .about(file.name()));
        }
        if pools && reads_pictures {
            return Err(Error::invalid_input("only a model that generates text takes a projector"));
        }
        let mut settings = NetworkSettings { pools, reads_pictures, ..self.network };
        for (setting, value) in [("context", settings.context_size), ("batch", self.batch_size)] {
            if value == Some(0) {
                let message = format!("the {setting} size must be at least 1");
                return Err(Error::invalid_input(message));
            }
        }
        let scales = Vec::from_iter(self.adapters.iter().map(Adapter::scale));
        let adapter_scales = AdapterScales::new(&scales, scales.len())?;
        let adapters = self.adapters.iter().map(|it| it.open(file)).collect::<Result<Vec<_>>>()?;
        let mut spec = settings.read(file, &adapters)?;
        let (info, context_size) = (ModelInfo::new(&spec), spec.context_size);
        if settings.expert_memory.is_some() && !info.has_experts() {
            log::warn!("{} has no experts, so their budget (expert-memory) is unused", file.name());
        }
        if settings.context_size > Some(spec.trained_context) {
            log::warn!(
                "{} was trained on contexts of {} tokens",
                file.name(),
                spec.trained_context
            );
        }
        let chat_template = match &self.chat_template {
            Some(source) => Some(ChatTemplate::new(source)?),
            None => ChatTemplate::from_gguf(file)?,
        };

        let batch_size = self.batch_size.unwrap_or(DEFAULT_BATCH_SIZE);
        let mut devices = self.devices(file, &spec, batch_size)?;
        if let Some(budget) = self.default_expert_memory(file, &spec, &devices) {
            settings.expert_memory = Some(budget);
            spec = settings.read(file, &adapters)?;
            // Without their experts, more layers fit on a GPU.
            if devices.placement.take().is_some() {
                devices = self.devices(file, &spec, batch_size)?;
            }
        }
        let devices = Arc::new(devices);
        let vision = self.vision(&spec, &devices)?;

        // Building a large vocabulary is work for one thread, so it runs while the weights pack.
        let (network, tokenizer) = thread::scope(|scope| -> Result<_> {
            let builder = thread::Builder::new()
                .spawn_scoped(scope, || Tokenizer::from_gguf(file))
                .map_err(no_thread)?;
            let network =
                devices.load((file, &adapters), settings, &self.loading(file), &self.gpu.cancel)?;
            Ok((network, builder.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?))
        })?;
        check_vocabulary(file, &tokenizer, &info)?;
        self.report_split(&devices, info.layers());

        // A model on a GPU keeps its file, to load it again for the CPU.
        let source = devices.gpu().map(|_| {
            let loading = Loading { options: self.load_options(), observer: None };
            ReloadSource { file: file.clone(), adapters: adapters.clone(), settings, loading }
        });
        let gpu = devices.gpu().map(|placement| &placement.gpu);
        let default_budget = || Budget::from_system(spec.weight_bytes(), gpu);
        let budget = self.cache_memory.map_or_else(default_budget, Budget::of);
        let limit = TokenLimit::new(context_size, batch_size, budget, network.new_pool())?;
        let cache = KvCache::new(
            budget,
            network.pool.clone(),
            self.cache_group.clone().unwrap_or_default(),
        );
        let network = Runner::new(devices.clone(), source, network, cache.clone(), batch_size);

        Ok(Model(Arc::new(Shared {
            name: file.name().into(),
            info,
            devices,
            limit,
            cache,
            shares_prefixes: self.shares_prefixes,
            identity: Identity::new(file, &adapters, spec.has_long_context)?,
            adapters: self.adapters.clone(),
            adapter_scales,
            tokenizer: Arc::new(tokenizer),
            grammar_compiler: Mutex::default(),
            chat_template,
            sampling: Sampling::from_gguf(file),
            vision,
            network: Mutex::new(network),
            next_in_line: Mutex::new(()),
        })))
    }

    fn vision(&self, spec: &NetworkSpec, devices: &Arc<Devices>) -> Result<Option<Vision>> {
        let Some((path, (row_len, sees_ahead))) = self.projector.as_ref().zip(spec.picture_rows())
        else {
            if self.picture_tokens.is_some() {
                log::warn!("there is no projector, so the limit on a picture's tokens is unused");
            }
            return Ok(None);
        };
        let (devices, loading) =
            (Arc::clone(devices), Loading { options: self.load_options(), observer: None });
        // A GPU that has no room for all the model has none for the tower.
        let layers = spec.layers();
        let context = move || {
            if devices.gpu_layers() > layers { devices.context() } else { &devices.cpu }.clone()
        };
        let needs = PictureNeeds { row_len, sees_ahead, most_tokens: self.picture_tokens };
        Vision::new(
            &Gguf::open(path)?,
            needs,
            EncoderSettings { context: Box::new(context), loading },
        )
        .map(Some)
    }

    /// A budget for the experts, if none was given and they would not fit.
    fn default_expert_memory(
        &self,
        file: &Gguf,
        spec: &NetworkSpec,
        devices: &Devices,
    ) -> Option<u64> {
        // The system drops the pages of a packed cache or a packed model by itself.
        if !spec.has_experts()
            || self.network.expert_memory.is_some()
            || self.packed_cache.is_some()
            || file.is_packed()
        {
            return None;
        }
        let (weights, memory) = (spec.weight_bytes(), SystemMemory::of_process()?);
        let others = weights - spec.expert_bytes();
        let budget =
            experts::default_budget(&memory, weights - devices.discrete_bytes(spec), others)?;
        log::warn!(
            "{} of weights do not fit in {} of memory, so {} of experts are held (expert-memory), \
             and the others are read from the file as they are needed",
            ByteSize(weights),
            ByteSize(memory.total),
            ByteSize(budget)
        );
        Some(budget)
    }

    fn load_options(&self) -> LoadOptions {
        let options = LoadOptions::new().expand_codebooks(self.expands_codebooks);
        self.packed_cache.iter().fold(options, LoadOptions::packed_cache)
    }

    fn loading(&self, file: &Gguf) -> Loading {
        let options = self.load_options().cancel(&self.gpu.cancel);
        let Some(Observer(observer)) = self.observer.clone() else {
            return Loading { options, observer: None };
        };
        let path = Path::new(file.name());
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let furthest = AtomicU64::new(0);
        // A load that starts again with fewer layers on the GPU is not heard until it has caught up.
        let report = move |done, total| {
            if done >= furthest.fetch_max(done, Relaxed) || done == total {
                observer(&Progress::new(Stage::Loading, &name, done, total));
            }
        };
        Loading { options, observer: Some(Arc::new(report)) }
    }

    /// Chooses between the CPU and a GPU.
    fn devices(&self, file: &Gguf, spec: &NetworkSpec, batch_size: usize) -> Result<Devices> {
        let mut settings = self.gpu.clone();
        let context = match self.shared_context.clone() {
            Some(context) if context.device() == Device::Cpu => {
                return Ok(Devices::new(context, None));
            }
            Some(context) => {
                settings.choice = context.device().into();
                context
            }
            None => settings.context.clone().build()?,
        };
        let placement = settings.select(file, spec, batch_size, &context)?;
        let cpu = placement.as_ref().map_or(&context, |placement| &placement.context).cpu();
        Ok(Devices::new(cpu, placement))
    }

    /// Warns if memory has held the GPU to fewer layers than were wanted.
    fn report_split(&self, devices: &Devices, layers: usize) {
        let (wanted, placed) =
            (self.gpu.layers.unwrap_or(layers).min(layers), devices.gpu_layers());
        if let Some(Placement { gpu, .. }) = &devices.placement
            && placed < wanted
            && !devices.has_failed()
        {
            log::warn!("{gpu} has room for {placed} of {layers} layers; the CPU runs the rest");
        }
    }
}
