//! Getting models from the Hugging Face hub.
//!
//! ```no_run
//! use siskin_llm::{files::FileOptions, hub::Hub};
//!
//! let path = Hub::from_env()?.pull("hf:HuggingFaceTB/SmolLM2-135M-Instruct", &FileOptions::new())?;
//! # Ok::<(), siskin_llm::Error>(())
//! ```

mod address;
mod client;
mod download;
mod proxy;
mod pull;
mod repo_files;
mod retry;
mod shared;

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
};

use self::{client::Client, shared::SharedCache};
use crate::{
    Error, ErrorKind, Result,
    files::{
        Cache, FileOptions,
        environment::{hugging_face_home, path_variable, variable},
        names::HubName,
    },
};

/// A hub, and the cache that its models go to.
#[derive(Clone)]
pub struct Hub {
    cache: Cache,
    endpoint: String,
    token: Option<String>,
    offline: bool,
    /// Where Hugging Face's own tools keep what they have downloaded.
    shared_cache: Option<PathBuf>,
}

impl Hub {
    /// huggingface.co, with no token. The environment is read only for a proxy.
    pub fn new(cache: Cache) -> Self {
        let endpoint = "https://huggingface.co".into();
        Self { cache, endpoint, token: None, offline: false, shared_cache: None }
    }

    /// The hub as Hugging Face's own tools would find it, from `HF_HOME`, `HF_ENDPOINT`,
    /// `HF_HUB_OFFLINE`, `HF_TOKEN` or the saved login, and their other variables. Files in their
    /// cache are not fetched again.
    pub fn from_env() -> Result<Self> {
        let home = hugging_face_home()?;
        let offline = is_on(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]);
        let mut hub = Self::new(Cache::from_env()?).offline(offline);
        let shared = ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"].into_iter().find_map(path_variable);
        hub.shared_cache = Some(shared.unwrap_or_else(|| home.join("hub")));
        if let Some(endpoint) = first_of(&["HF_ENDPOINT"]) {
            hub = hub.endpoint(&endpoint);
        }
        if is_on(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"]) {
            return Ok(hub);
        }
        let token =
            first_of(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]).or_else(|| saved_token(&home));
        Ok(hub.token(&token.unwrap_or_default()))
    }

    /// Uses a mirror, such as `https://hub.example.com`.
    pub fn endpoint(mut self, url: &str) -> Self {
        self.endpoint = url.trim().trim_end_matches('/').into();
        self
    }

    /// Signs in, for private and gated models. The token goes to the endpoint's host alone.
    pub fn token(mut self, token: &str) -> Self {
        self.token = Some(token.trim().to_owned()).filter(|token| !token.is_empty());
        self
    }

    /// Makes a model that is not in the cache an error, with no request sent.
    pub fn offline(mut self, offline: bool) -> Self {
        self.offline = offline;
        self
    }

    /// The GGUF file for `hf:OWNER/REPO[:TYPE]`, or its first shard. A cached one needs no network.
    ///
    /// `TYPE` picks one of the repository's GGUF models, by its type or its name; the default is
    /// `Q4_K_M`, or the nearest that there is. Where there is no such file, the safetensors are
    /// converted, by default to `Q8_0`. Every file is checked against its hash, and a download that
    /// was interrupted, or a cached file that was cut, goes on from where it stops. A model's
    /// projector comes with it, and [`find_projector`](crate::files::find_projector) gives that.
    pub fn pull(&self, name: &str, options: &FileOptions) -> Result<PathBuf> {
        address::refuse(name)?;
        let name: HubName = name.parse()?;
        Client::new(self, &name, options).pull().map_err(|error| error.about(&name))
    }

    fn shared(&self, name: &HubName) -> Option<SharedCache> {
        Some(SharedCache::new(self.shared_cache.as_ref()?, name))
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The token is a secret.
        formatter.debug_struct("Hub").field("cache", &self.cache).finish_non_exhaustive()
    }
}

fn network(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Network, message)
}

/// The first of these variables that is not blank.
fn first_of(names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(|name| variable(name));
    values.map(|value| value.to_string_lossy().trim().to_owned()).find(|value| !value.is_empty())
}

fn is_on(names: &[&str]) -> bool {
    first_of(names)
        .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

/// What `hf auth login` saved.
fn saved_token(home: &Path) -> Option<String> {
    let path = path_variable("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"));
    let warn = |error: &io::Error| {
        if error.kind() != io::ErrorKind::NotFound {
            log::warn!("cannot read the token in {}: {error}", path.display());
        }
    };
    fs::read_to_string(&path).inspect_err(warn).ok()
}
