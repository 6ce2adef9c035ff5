//! A loaded model.

mod adapter;
mod builder;
mod devices;
mod experts;
mod fit;
mod history;
mod identity;
mod info;
mod limit;
mod loading;
mod pictures;
mod runner;

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use siskin_ggml::{Context, Device, StepTime};

pub use adapter::Adapter;
pub use builder::ModelBuilder;
use devices::Devices;
pub(crate) use history::History;
use identity::Identity;
pub use info::ModelInfo;
use limit::TokenLimit;
use runner::Runner;
pub(crate) use runner::Segment;

use crate::cache::{CacheStats, KvCache};
use crate::chat::EncodedPrompt;
use crate::grammar::Compiler;
use crate::network::{AdapterScales, are_finite};
use crate::sampling::Sampler;
use crate::tokenizer::check_ids;
use crate::vision::Vision;
use crate::{
    Cancel, Chat, ChatTemplate, Error, ErrorKind, Gpu, Prompt, Result, Sampling, Session, Tokenizer,
};

/// A longer prompt is refused without being tokenised, if even the longest tokens could not fit it.
const QUICKLY_COUNTED_BYTES: usize = 256 << 10;

/// A language model: its weights, its tokenizer and its chat template.
///
/// A clone is a cheap handle to the same model. Its sessions may run on any threads, and take
/// turns a pass at a time. To serve several at once, a [`Batch`](crate::Batch) is much faster.
#[derive(Clone)]
#[doc(alias = "llama_model")]
pub struct Model(Arc<Shared>);

struct Shared {
    name: String,
    info: ModelInfo,
    devices: Arc<Devices>,
    limit: TokenLimit,
    cache: Arc<KvCache>,
    shares_prefixes: bool,
    identity: Identity,
    adapters: Vec<Adapter>,
    adapter_scales: AdapterScales,
    tokenizer: Arc<Tokenizer>,
    grammar_compiler: Mutex<Option<Arc<Compiler>>>,
    chat_template: Option<ChatTemplate>,
    sampling: Sampling,
    vision: Option<Vision>,
    network: Mutex<Runner>,
    next_in_line: Mutex<()>,
}

impl Model {
    /// Loads a GGUF file, or any shard of a split one, with the default settings.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::builder().open(path)
    }

    /// Settings to load a model with.
    pub fn builder() -> ModelBuilder {
        ModelBuilder::default()
    }

    /// Starts an empty session. Its memory grows with the tokens that it reads.
    pub fn session(&self) -> Session {
        Session::new(self.clone(), self.0.shares_prefixes)
    }

    /// A conversation as the model's chat template lays it out, ready for the next answer.
    #[doc(alias = "apply_chat_template")]
    pub fn chat_prompt(&self, chat: &Chat) -> Result<Prompt> {
        let template = self.chat_template().ok_or_else(|| {
            let message = "the model has no chat template; supply one, or continue plain text";
            Error::new(ErrorKind::Template, message).about(&self.0.name)
        })?;
        // A template for text alone would fail in some way of its own.
        if chat.messages().iter().any(|message| !message.pictures().is_empty()) {
            self.vision()?;
        }
        template.prompt(chat, self.tokenizer())
    }

    /// The prompt of a conversation, as far as where the user's next words will go. A session reads
    /// it ahead of the question, as a request for [no tokens](crate::GenerateOptions::max_tokens).
    ///
    /// A final message of the user's counts as one that is still being typed.
    #[doc(alias = "prefill")]
    pub fn chat_prefix(&self, chat: &Chat) -> Result<Prompt> {
        // Without the next message, a template may lay out the system message or the last answer
        // differently, and the prompt would be no prefix of the next.
        let mut chat = chat.clone();
        if !chat.messages().last().is_some_and(|last| ["user", "tool"].contains(&last.role())) {
            chat.push(crate::Message::user(""));
        }
        chat.set_add_generation_prompt(false);
        chat.set_continue_final_message(true);
        self.chat_prompt(&chat)
    }

    /// How much of the context a prompt takes up.
    pub fn count_tokens(&self, prompt: &Prompt) -> Result<usize> {
        self.len_with_pictures(prompt)
    }

    /// Turns text into this model's tokens, and back.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.0.tokenizer
    }

    /// The chat template, if the model has one.
    pub fn chat_template(&self) -> Option<&ChatTemplate> {
        self.0.chat_template.as_ref()
    }

    /// The sampling that the file recommends. It fills in whatever a generation leaves unset.
    pub fn sampling(&self) -> Sampling {
        self.0.sampling.clone()
    }

    /// The model's family and sizes.
    pub fn info(&self) -> &ModelInfo {
        &self.0.info
    }

    /// The LoRA adapters that it was loaded with, in their order.
    pub fn adapters(&self) -> &[Adapter] {
        &self.0.adapters
    }

    /// The most tokens that a session may hold.
    pub fn context_size(&self) -> usize {
        self.0.limit.context_size
    }

    /// The [context size](Self::context_size), or fewer tokens if the KV cache of so many would
    /// not fit the [budget](ModelBuilder::cache_memory).
    pub fn token_limit(&self) -> usize {
        self.0.limit.tokens
    }

    /// What the KV cache holds, and how it has fared. It does not wait for a pass.
    pub fn cache_stats(&self) -> CacheStats {
        self.cache().stats()
    }

    /// Gives all idle memory back to the system, for when that is short of it: the shared prefixes,
    /// free pages, the scratch space of passes, [experts](ModelBuilder::expert_memory) that can be
    /// read again, recent pictures, and the tables for grammars. Sessions keep what they hold.
    ///
    /// It waits for a running pass to end, and says about how many bytes have gone.
    #[doc(alias("onTrimMemory", "trim"))]
    pub fn release_memory(&self) -> u64 {
        self.0.grammar_compiler.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.cache().release()
            + self.network().release()
            + self.0.vision.as_ref().map_or(0, Vision::release)
    }

    /// The most tokens that one pass reads.
    pub fn batch_size(&self) -> usize {
        self.0.limit.batch_size
    }

    /// The length of a row of logits.
    pub fn vocabulary_size(&self) -> usize {
        self.0.info.vocabulary_size()
    }

    /// The device, threads and kernels, which another model may [share](ModelBuilder::context).
    pub fn context(&self) -> &Context {
        self.0.devices.context()
    }

    /// Where the model runs now. It becomes the CPU if the GPU fails.
    pub fn device(&self) -> Device {
        self.context().device()
    }

    /// The GPU that it runs on now, if any.
    pub fn gpu(&self) -> Option<&Gpu> {
        self.0.devices.gpu().map(|placement| &placement.gpu)
    }

    /// How many of its layers are on the GPU now.
    pub fn gpu_layers(&self) -> usize {
        self.0.devices.gpu_layers().min(self.info().layers())
    }

    /// The fewest tokens for which a pass uses the GPU. It is above 1 where
    /// [`Auto`](crate::DeviceChoice::Auto) found the GPU faster only at prefill.
    pub fn min_gpu_tokens(&self) -> Option<usize> {
        self.0.devices.gpu().map(|placement| placement.min_tokens)
    }

    /// The number of threads that share a pass.
    pub fn threads(&self) -> usize {
        self.0.devices.cpu.threads()
    }

    /// The name of the CPU's tier of kernels.
    pub fn kernels(&self) -> &str {
        self.0.devices.cpu.kernels()
    }

    /// Starts or stops timing each operation of every pass. Either clears the totals.
    pub fn set_profiling(&self, on: bool) {
        self.network().set_profiling(on);
    }

    /// The time that each operation has taken since [`Model::set_profiling`], in a pass's order.
    pub fn profile(&self) -> Vec<StepTime> {
        self.network().profile()
    }

    /// Takes the model's lock, which a pass needs. A waiting thread is not starved.
    pub(crate) fn network(&self) -> MutexGuard<'_, Runner> {
        // A thread that generates unlocks and locks again within microseconds, and a bare mutex
        // would let it win every time. A waiter holds `next_in_line`, so that thread queues behind
        // it.
        let _next = self.0.next_in_line.lock().unwrap_or_else(PoisonError::into_inner);
        self.0.network.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn cache(&self) -> &KvCache {
        &self.0.cache
    }

    pub(crate) fn default_scales(&self) -> AdapterScales {
        self.0.adapter_scales.clone()
    }

    pub(crate) fn scales(&self, scales: &[f32]) -> Result<AdapterScales> {
        AdapterScales::new(scales, self.adapters().len())
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    /// The compiler is made on first use. A failure is not kept, since memory may come back.
    pub(crate) fn grammar_compiler(&self) -> Result<Arc<Compiler>> {
        let mut kept = self.0.grammar_compiler.lock().unwrap_or_else(PoisonError::into_inner);
        let make = || Compiler::new(Arc::clone(&self.0.tokenizer)).map(Arc::new);
        let compiler = kept.clone().map_or_else(make, Ok)?;
        Ok(Arc::clone(kept.insert(compiler)))
    }

    pub(crate) fn sampler(&self, asked: &Sampling) -> Result<Sampler> {
        Sampler::new(asked, &self.0.sampling, &self.0.tokenizer)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Encodes a prompt, unless the context cannot hold it.
    pub(crate) fn encode(&self, prompt: &Prompt, cancel: Option<&Cancel>) -> Result<EncodedPrompt> {
        let bytes = prompt.text_len();
        if bytes > QUICKLY_COUNTED_BYTES
            && let least = (bytes - 1) / self.tokenizer().longest_token()
            && least >= self.context_size()
        {
            return Err(self.0.limit.beyond_context(format_args!("more than {least} tokens")));
        }
        let prompt = self.with_picture_tokens(prompt)?;
        let mut encoded = prompt.encode(self.tokenizer())?;
        self.check_length(encoded.tokens.len())?;
        if self.info().needs_checkpoints() {
            encoded.turns = prompt.turns(self.tokenizer(), &encoded.tokens)?;
        }
        encoded.pictures = self.picture_spans(&prompt, &encoded.tokens, cancel)?;
        Ok(encoded)
    }

    /// Refuses an input that the context or the budget cannot hold.
    pub(crate) fn check_length(&self, tokens: usize) -> Result<()> {
        self.0.limit.check(tokens)
    }

    pub(crate) fn check_tokens(&self, tokens: &[u32]) -> Result<()> {
        check_ids(tokens, self.vocabulary_size())
    }

    pub(crate) fn check_logits(&self, logits: &[f32]) -> Result<()> {
        if are_finite(logits) {
            return Ok(());
        }
        let message = "the model's logits are NaN or infinite, so its weights are damaged; \
                       download or convert it again";
        Err(Error::new(ErrorKind::InvalidFile, message).about(&self.0.name))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Model")
            .field("name", &self.0.name)
            .field("architecture", &self.info().architecture())
            .field("context_size", &self.context_size())
            .finish_non_exhaustive()
    }
}
