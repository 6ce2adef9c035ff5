//! Getting models from the Hugging Face hub.
//!
//! ```no_run
//! use siskin_llm::{files::FileOptions, hub::Hub};
//!
//! let path = Hub::from_env()?.pull("hf:HuggingFaceTB/SmolLM2-135M-Instruct", &FileOptions::new())?;
//! # Ok::<(), siskin_llm::Error>(())
//! ```

mod client;
mod download;
mod offer;

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use self::{
    client::{Client, RemoteFile},
    offer::{Offer, Source},
};
use crate::{
    Error, ErrorKind, Result,
    files::{
        AtPath, Cache, FileOptions, FileType,
        cache::{Shelf, hugging_face_home, variable},
        convert::{self, Conversion},
        names::{HubName, base_name},
    },
};

/// The note on a shelf that says which tag a name without one means.
const DEFAULT_TAG: &str = ".default";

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
    /// `HF_HUB_OFFLINE` and `HF_TOKEN` or the saved login. Files in their cache are not fetched again.
    pub fn from_env() -> Result<Self> {
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        let home = hugging_face_home()?;
        let is_on = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        let mut hub =
            Self::new(Cache::from_env()?).offline(text("HF_HUB_OFFLINE").is_some_and(is_on));
        hub.shared_cache = Some(variable("HF_HUB_CACHE").map_or(home.join("hub"), PathBuf::from));
        if let Some(endpoint) = text("HF_ENDPOINT") {
            hub = hub.endpoint(&endpoint);
        }
        let token = text("HF_TOKEN").or_else(|| fs::read_to_string(home.join("token")).ok());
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
    /// `TYPE` picks one of the repository's GGUF files, by its type or its name; the default is
    /// `Q4_K_M`, or the nearest that there is. Where there is no such file, the safetensors are
    /// converted, by default to `Q8_0`. Every file is checked against its hash, and a download that
    /// was interrupted goes on from where it stopped.
    pub fn pull(&self, name: &str, options: &FileOptions) -> Result<PathBuf> {
        let name: HubName = name.parse()?;
        let shelf = self.cache.repository(&name);
        let tag =
            name.tag.as_deref().map(offer::usual_spelling).or_else(|| shelf.note(DEFAULT_TAG));
        match tag.map(|tag| shelf.find(&tag)).transpose()?.flatten() {
            Some((_, model)) => Ok(model),
            None => self.fetch(&name, &shelf, options).map_err(|error| error.about(&name)),
        }
    }

    fn fetch(&self, name: &HubName, shelf: &Shelf, options: &FileOptions) -> Result<PathBuf> {
        let client = Client::new(self, name);
        let listing = match self.offline {
            true => {
                Err(Error::new(ErrorKind::Network, "it is not cached, and the hub is set offline"))
            }
            false => client.list(),
        };
        let listing = listing.map_err(|error| mention_cached(error, shelf))?;
        let offer = Offer::new(&listing);
        let (tag, source) = offer.choose(name.tag.as_deref())?;

        let model = shelf.get_or_make(&tag, options, |staging| match source {
            Source::Gguf(files) => files.iter().try_for_each(|file| {
                client.download(file, &staging.join(base_name(&file.path)), options)
            }),
            Source::Safetensors(file_type) => {
                download_and_convert(&client, &offer, staging, file_type, options)
            }
        })?;
        if let Ok((default, _)) = offer.choose(None) {
            shelf.set_note(DEFAULT_TAG, &default)?;
        }
        Ok(model)
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The token is a secret.
        formatter.debug_struct("Hub").field("cache", &self.cache).finish_non_exhaustive()
    }
}

fn download_and_convert(
    client: &Client,
    offer: &Offer,
    staging: &Path,
    file_type: FileType,
    options: &FileOptions,
) -> Result<()> {
    let (name, folder) = (&client.name.repository, staging.join("source"));
    let download = |file: &RemoteFile| client.download(file, &folder.join(&file.path), options);
    fs::create_dir_all(&folder).at(&folder)?;

    // The small files come first, so that a model which cannot be converted costs no gigabytes.
    convert::DESCRIPTIONS.iter().filter_map(|path| offer.file(path)).try_for_each(download)?;
    let conversion = Conversion::read(&folder, name)?;
    match offer.file(convert::WEIGHTS) {
        Some(whole) => download(whole)?,
        None => convert::weight_files(&folder)?.iter().try_for_each(|shard| {
            download(offer.file(shard).ok_or_else(|| offer::missing_shard(shard))?)
        })?,
    }
    conversion.write(&staging.join(format!("{name}-{file_type}.gguf")), file_type, options)?;
    fs::remove_dir_all(&folder).at(&folder)
}

fn mention_cached(error: Error, shelf: &Shelf) -> Error {
    let tags: Vec<_> = shelf.models().into_iter().flatten().map(|(tag, _)| tag).collect();
    match tags.join(", ") {
        tags if tags.is_empty() => error,
        tags => Error::new(error.kind(), format!("{error} (these types are cached: {tags})")),
    }
}
