//! Settings, and loading a model with them.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fmt, panic, thread};

use siskin_ggml::cpu::CpuMask;
use siskin_ggml::{Cancel, Context, ContextBuilder, Gguf, LoadOptions};

use super::info::check_vocabulary;
use super::{Model, ModelInfo, Shared};
use crate::files::{Progress, Stage};
use crate::network::Blueprint;
use crate::resources::no_thread;
use crate::{ChatTemplate, Error, Result, Sampling, Tokenizer};

pub(super) const DEFAULT_BATCH_SIZE: usize = 512;

/// Settings to load a [`Model`] with.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ModelBuilder {
    new_context: ContextBuilder,
    shared_context: Option<Context>,
    context_size: Option<usize>,
    batch_size: Option<usize>,
    chat_template: Option<String>,
    loading: LoadOptions,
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
        Self { new_context: self.new_context.threads(threads), ..self }
    }

    /// Pins a tier of kernels, such as `"neon"`. The default is the fastest that the CPU has.
    pub fn kernels(self, name: impl AsRef<str>) -> Self {
        Self { new_context: self.new_context.kernels(name.as_ref()), ..self }
    }

    /// Keeps the threads on these cores.
    pub fn cpu_mask(self, mask: CpuMask) -> Self {
        Self { new_context: self.new_context.cpu_mask(mask), ..self }
    }

    /// Runs on an existing context, which decides the threads, the kernels and the cores.
    pub fn context(self, context: Context) -> Self {
        Self { shared_context: Some(context), ..self }
    }

    /// The most tokens that a session may hold. The default is the trained length, and a model with
    /// learned positions is held to that. Memory follows the tokens in use, not this limit.
    pub fn context_size(self, tokens: usize) -> Self {
        Self { context_size: Some(tokens), ..self }
    }

    /// The most tokens that one pass reads. The default is 512.
    pub fn batch_size(self, tokens: usize) -> Self {
        Self { batch_size: Some(tokens), ..self }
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
        Self { loading: self.loading.packed_cache(folder), ..self }
    }

    /// Calls `observer` on the calling thread as the weights load. The bytes done rise from 0 to
    /// the total. It must not run a model that shares this one's [`context`](Self::context).
    pub fn on_progress(self, observer: impl Fn(&Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Observer(Arc::new(observer))), ..self }
    }

    /// Stops loading with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) when raised. A loaded model ignores it.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { loading: self.loading.cancel(cancel), ..self }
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
        for (setting, value) in [("context", self.context_size), ("batch", self.batch_size)] {
            if value == Some(0) {
                let message = format!("the {setting} size must be at least 1");
                return Err(Error::invalid_input(message));
            }
        }
        let context =
            self.shared_context.clone().map_or_else(|| self.new_context.clone().build(), Ok)?;
        let blueprint = Blueprint::read(file, self.context_size)?;
        let (info, context_size) = (ModelInfo::new(&blueprint), blueprint.context_size);
        let chat_template = match &self.chat_template {
            Some(source) => Some(ChatTemplate::new(source)?),
            None => ChatTemplate::from_gguf(file)?,
        };

        // Building a large vocabulary is work for one thread, so it runs while the weights pack.
        let (network, tokenizer) = thread::scope(|scope| -> Result<_> {
            let builder = thread::Builder::new()
                .spawn_scoped(scope, || Tokenizer::from_gguf(file))
                .map_err(no_thread)?;
            let network = blueprint.build(&context, &self.load_options(file))?;
            Ok((network, builder.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?))
        })?;
        check_vocabulary(file, &tokenizer, &info)?;

        Ok(Model(Arc::new(Shared {
            name: file.name().into(),
            info,
            context,
            context_size,
            batch_size: self.batch_size.unwrap_or(DEFAULT_BATCH_SIZE),
            tokenizer: Arc::new(tokenizer),
            grammar_compiler: Mutex::default(),
            chat_template,
            sampling: Sampling::from_gguf(file),
            network: Mutex::new(network),
            turnstile: Mutex::new(()),
        })))
    }

    fn load_options(&self, file: &Gguf) -> LoadOptions {
        let Some(Observer(observer)) = self.observer.clone() else { return self.loading.clone() };
        let path = Path::new(file.name());
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.loading.clone().on_progress(move |done, total| {
            observer(&Progress::new(Stage::Loading, &name, done, total));
        })
    }
}
