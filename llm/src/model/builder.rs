//! The settings that a model is loaded with.

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use siskin_ggml::cpu::CpuMask;
use siskin_ggml::{CacheType, Cancel, Context, ContextBuilder, Gguf};

use super::{Adapter, Model};
use crate::files::Progress;
use crate::gpu::GpuSettings;
use crate::gpu::isolation::{Answer, Isolation, Question};
use crate::network::NetworkSettings;
use crate::{CacheGroup, DeviceChoice, Gpu, ModelKind, Result};

/// Settings to load a [`Model`] with.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ModelBuilder {
    pub(super) gpu: GpuSettings,
    pub(super) shared_context: Option<Context>,
    pub(crate) network: NetworkSettings,
    pub(super) adapters: Vec<Adapter>,
    pub(super) batch_size: Option<usize>,
    pub(super) cache_memory: Option<u64>,
    pub(super) cache_group: Option<CacheGroup>,
    pub(super) shares_prefixes: bool,
    pub(super) chat_template: Option<String>,
    pub(super) packed_cache: Option<PathBuf>,
    pub(super) expands_codebooks: bool,
    pub(super) observer: Option<Observer>,
    pub(super) projector: Option<PathBuf>,
    pub(super) picture_tokens: Option<usize>,
}

#[derive(Clone)]
pub(super) struct Observer(pub Arc<dyn Fn(&Progress<'_>) + Send + Sync>);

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

    /// Counts the KV caches of all the models in a group against this one's
    /// [budget](Self::cache_memory). To make room, it evicts their prefixes before its own.
    pub fn cache_group(self, group: &CacheGroup) -> Self {
        Self { cache_group: Some(group.clone()), ..self }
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
    /// may use, and that is not mapped from a [packed cache](Self::packed_cache) or a
    /// [packed model](crate::files::pack).
    #[doc(alias("MoE", "cpu_moe", "mmap"))]
    pub fn expert_memory(mut self, bytes: u64) -> Self {
        self.network.expert_memory = Some(bytes);
        self
    }

    /// Holds IQ1, IQ2 and IQ3 weights as 4-bit codes. They then take 4.3 to 4.6 bits each, and decode
    /// is much faster. The answers are the same. By default they stay as small as their file, and
    /// experts that [stay in the file](Self::expert_memory) always do.
    ///
    /// The default budgets for memory still count the weights at their size in the file.
    #[doc(alias("i-quant", "IQ2", "IQ3"))]
    pub fn expand_codebooks(self, expand: bool) -> Self {
        Self { expands_codebooks: expand, ..self }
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
        self.adapters.push(Adapter::new(path.into(), scale));
        self
    }

    /// Lets the model read [pictures](crate::Picture), with the vision tower in this `mmproj` file. The
    /// file is checked at once, and its weights are read when the first picture needs them.
    #[doc(alias("mmproj", "vision"))]
    pub fn projector(self, path: impl Into<PathBuf>) -> Self {
        Self { projector: Some(path.into()), ..self }
    }

    /// The most tokens that a picture may take. Fewer are faster, and show less detail. The default is
    /// as the model's own processor has it.
    #[doc(alias = "image_max_tokens")]
    pub fn picture_tokens(self, tokens: usize) -> Self {
        Self { picture_tokens: Some(tokens), ..self }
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
        self.load_as(file, ModelKind::Generator)
    }

    fn with_context(mut self, change: impl FnOnce(ContextBuilder) -> ContextBuilder) -> Self {
        self.gpu.context = change(self.gpu.context);
        self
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
