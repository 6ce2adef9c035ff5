//! Settings, and loading a model with them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{fmt, panic, thread};

use bytesize::ByteSize;
use siskin_ggml::cpu::CpuMask;
use siskin_ggml::{CacheType, Cancel, Context, ContextBuilder, Device, Gguf, LoadOptions};

use super::experts;
use super::identity::Identity;
use super::info::check_vocabulary;
use super::limit::TokenLimit;
use super::runner::{Devices, Runner, Source};
use super::{Adapter, Model, ModelInfo, Shared};
use crate::cache::{Budget, KvCache};
use crate::files::{Progress, Stage};
use crate::gpu::isolation::{Answer, Isolation, Question};
use crate::gpu::{GpuSettings, Placement};
use crate::network::{AdapterScales, DEFAULT_BATCH_SIZE, Loading, NetworkSettings, NetworkSpec};
use crate::resources::{SystemMemory, no_thread};
use crate::{ChatTemplate, DeviceChoice, Error, Gpu, Result, Sampling, Tokenizer};

/// Settings to load a [`Model`] with.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ModelBuilder {
    gpu: GpuSettings,
    shared_context: Option<Context>,
    pub(crate) network: NetworkSettings,
    adapters: Vec<Adapter>,
    batch_size: Option<usize>,
    cache_memory: Option<u64>,
    shares_prefixes: bool,
    chat_template: Option<String>,
    packed_cache: Option<PathBuf>,
    observer: Option<Observer>,
}

#[derive(Clone)]
struct Observer(Arc<dyn Fn(&Progress<'_>) + Send + Sync>);

impl fmt::Debug for Observer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Observer")
    }
}

impl ModelBuilder {
    /// The number of threads. The default is the fast cores that this process may use.
    pub fn threads(self, threads: usize) -> Self {
        self.with_context(|context| context.threads(threads))
    }

    /// Pins a tier of kernels, such as `"neon"`. The default is the fastest that the CPU has.
    pub fn kernels(self, name: impl AsRef<str>) -> Self {
        self.with_context(|context| context.kernels(name.as_ref()))
    }

    /// Keeps the threads on these cores.
    pub fn cpu_mask(self, mask: CpuMask) -> Self {
        self.with_context(|context| context.cpu_mask(mask))
    }

    /// Where to run. The default is the CPU, and a GPU that does not exist is an error.
    ///
    /// At first use, some of the model's layers are tested on the GPU, and the verdict is kept in
    /// the [device cache](Self::device_cache). If the GPU fails, then or later, the CPU takes over
    /// with a warning, and sessions keep their conversations.
    pub fn device(mut self, device: impl Into<DeviceChoice>) -> Self {
        self.gpu.choice = device.into();
        self
    }

    /// Puts only the last so many layers on the GPU. The default, and any number above the model's,
    /// is as many as fit, and then the output matrix.
    #[doc(alias("n_gpu_layers", "ngl"))]
    pub fn gpu_layers(mut self, layers: usize) -> Self {
        self.gpu.layers = Some(layers);
        self
    }

    /// The folder for what is learnt of each GPU, and for its compiled pipelines. The default is
    /// `$SISKIN_DEVICE_CACHE`, or else `gpu` in [the user's cache](crate::files::Cache::from_env).
    ///
    /// This is how a driver that has crashed the program once is never tried again. So where there
    /// is no such folder, as in an Android app that names none, `Auto` stays on the CPU.
    pub fn device_cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.gpu.folder = Some(folder.into());
        self
    }

    /// The devices that Vulkan offers, best first, or none where there is no Vulkan. It is an error
    /// if the [device cache](Self::device_cache) shows that listing them has crashed.
    pub fn gpus(&self) -> Result<Vec<Gpu>> {
        self.gpu.gpus()
    }

    /// Runs on an existing context, which decides the device, the threads, the kernels and the cores.
    pub fn context(self, context: Context) -> Self {
        Self { shared_context: Some(context), ..self }
    }

    /// The most tokens that a session may hold. The default is the trained length, and a model with
    /// learned positions is held to that. Memory follows the tokens in use, not this limit.
    #[doc(alias = "n_ctx")]
    pub fn context_size(mut self, tokens: usize) -> Self {
        self.network.context_size = Some(tokens);
        self
    }

    /// The most tokens that one pass reads. The default is 512.
    #[doc(alias("n_batch", "n_ubatch"))]
    pub fn batch_size(self, tokens: usize) -> Self {
        Self { batch_size: Some(tokens), ..self }
    }

    /// The most bytes that the KV caches, recurrent states and checkpoints of all sessions may take
    /// together. The default is three quarters of what the weights leave of the memory that the
    /// process may use.
    ///
    /// Shared prefixes are evicted first. A prompt that could never fit is refused with
    /// [`PromptTooLong`](crate::ErrorKind::PromptTooLong), and an answer ends when it fills the
    /// budget alone. If other sessions hold the memory, a [`Batch`](crate::Batch) makes its newest
    /// jobs wait, and elsewhere the pass fails with [`OutOfMemory`](crate::ErrorKind::OutOfMemory).
    #[doc(alias("cache_ram", "budget"))]
    pub fn cache_memory(self, bytes: u64) -> Self {
        Self { cache_memory: Some(bytes), ..self }
    }

    /// How the KV cache stores keys, and how it stores values. The default is 16-bit floats. A
    /// quantised type takes less memory, and moves the logits a little.
    #[doc(alias("type_k", "type_v"))]
    pub fn cache_types(mut self, keys: CacheType, values: CacheType) -> Self {
        self.network.cache_types = [keys, values];
        self
    }

    /// Leaves the experts of a mixture of experts in the file, and holds at most this many bytes of
    /// them: each is read when a token is routed to it, and dropped when it has gone cold. The answers
    /// are the same. The CPU multiplies these experts, even where a GPU runs the rest.
    ///
    /// By default, this happens only to a model that would not fit in the memory that the process
    /// may use, and that has no [packed cache](Self::packed_cache).
    #[doc(alias("MoE", "cpu_moe", "mmap"))]
    pub fn expert_memory(mut self, bytes: u64) -> Self {
        self.network.expert_memory = Some(bytes);
        self
    }

    /// Also loads the model's own head for multi-token prediction, if its file has one, so that a
    /// [`Draft`](crate::Draft) guesses with it. It takes as much memory as a layer, so by default it
    /// stays in the file.
    #[doc(alias("MTP", "nextn"))]
    pub fn draft_head(mut self, load: bool) -> Self {
        self.network.draft_head = load;
        self
    }

    /// Adds a LoRA adapter, from a GGUF file or a PEFT folder, with the scale that it has by default.
    /// At 1 it applies as it was trained, and at 0 not at all. The model's own weights stay as they
    /// are, so each [session](crate::Session::set_adapter_scales) or
    /// [request](crate::GenerateOptions::adapter_scales) may choose other scales.
    ///
    /// An adapter for another model fails the load. A folder is converted in a temporary file.
    #[doc(alias("LoRA", "PEFT"))]
    pub fn adapter(mut self, path: impl Into<PathBuf>, scale: f32) -> Self {
        self.adapters.push(Adapter { path: path.into(), scale });
        self
    }

    /// Lets every session go on from the longest prefix that any other has read, even one that has
    /// been dropped. A [`Scheduler`](crate::Scheduler)'s requests always do.
    ///
    /// It is off by default, since the prefixes take memory until they are evicted or
    /// [released](Model::release_memory).
    #[doc(alias = "prefix caching")]
    pub fn share_prefixes(self, share: bool) -> Self {
        Self { shares_prefixes: share, ..self }
    }

    /// A Jinja template, or a name such as `chatml`, to use in place of the file's.
    pub fn chat_template(self, source: impl Into<String>) -> Self {
        Self { chat_template: Some(source.into()), ..self }
    }

    /// Keeps the packed weights in a file in `folder`, and maps that file. They then count as file
    /// pages, which a phone does not hold against an app, and a later load packs nothing.
    ///
    /// A file that is stale, damaged, or from another version or tier is made again. If it cannot
    /// be made or mapped, a warning is logged and the model loads as it would without. The folder
    /// is made if it is missing, and may be emptied at any time.
    pub fn packed_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { packed_cache: Some(folder.into()), ..self }
    }

    /// Calls `observer` on the calling thread as the weights load. The bytes done rise from 0 to
    /// the total. It must not run a model that shares this one's [`context`](Self::context).
    pub fn on_progress(self, observer: impl Fn(&Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Observer(Arc::new(observer))), ..self }
    }

    /// Stops loading with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) when raised. A loaded model ignores it.
    pub fn cancel(mut self, cancel: &Cancel) -> Self {
        self.gpu.cancel = cancel.clone();
        self
    }

    /// Loads a GGUF file, or any shard of a split one.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Model> {
        self.load(&Gguf::open(path)?)
    }

    /// Loads the model that takes up `length` bytes at `offset` in an open file, such as an asset
    /// in an Android package.
    pub fn open_file(&self, file: File, offset: u64, length: u64) -> Result<Model> {
        self.load(&Gguf::from_file(file, offset, length)?)
    }

    /// Loads a file whose metadata has been read already.
    pub fn load(&self, file: &Gguf) -> Result<Model> {
        let mut settings = self.network;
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
        if let Some(budget) = self.default_expert_memory(&spec, &devices) {
            settings.expert_memory = Some(budget);
            spec = settings.read(file, &adapters)?;
            // Without their experts, more layers fit on a GPU.
            if devices.placement.take().is_some() {
                devices = self.devices(file, &spec, batch_size)?;
            }
        }
        let devices = Arc::new(devices);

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
            Source { file: file.clone(), adapters: adapters.clone(), settings, loading }
        });
        let gpu = devices.gpu().map(|placement| &placement.gpu);
        let default_budget = || Budget::from_system(spec.weight_bytes(), gpu);
        let budget = self.cache_memory.map_or_else(default_budget, Budget::of);
        let limit = TokenLimit::new(context_size, batch_size, budget, network.new_pool())?;
        let cache = Arc::new(KvCache::new(budget, network.pool.clone()));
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
            network: Mutex::new(network),
            next_in_line: Mutex::new(()),
        })))
    }

    /// A budget for the experts, if none was given and they would not fit.
    fn default_expert_memory(&self, spec: &NetworkSpec, devices: &Devices) -> Option<u64> {
        // The system drops the pages of a packed cache by itself.
        if !spec.has_experts()
            || self.network.expert_memory.is_some()
            || self.packed_cache.is_some()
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
        self.packed_cache.iter().fold(LoadOptions::new(), LoadOptions::packed_cache)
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

    fn with_context(mut self, change: impl FnOnce(ContextBuilder) -> ContextBuilder) -> Self {
        self.gpu.context = change(self.gpu.context);
        self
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

/// For `llm-cli` and the tests. None of this is part of the stable interface.
#[doc(hidden)]
impl ModelBuilder {
    /// Replaces `SISKIN_VULKAN`.
    pub fn vulkan_options(mut self, options: &str) -> Self {
        self.gpu.options = Some(options.into());
        self
    }

    /// Trusts a GPU that has no verdict yet.
    pub fn skip_gpu_trial(mut self) -> Self {
        self.gpu.skips_trial = true;
        self
    }

    /// Lists the GPUs, and runs their trials, in child processes.
    pub fn isolation(mut self, isolation: impl Isolation + 'static) -> Self {
        self.gpu.isolation = Some(Arc::new(isolation));
        self
    }

    /// Does such a child's work. `announce` hears of each step before it starts.
    pub fn answer(
        &self,
        question: &Question,
        model: Option<&Path>,
        announce: &dyn Fn(&str),
    ) -> Answer {
        self.gpu.answer_about(question, model, announce)
    }
}
