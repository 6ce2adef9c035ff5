//! From texts to vectors.

use std::path::Path;

use siskin_ggml::{Device, Gguf};

use super::encoder::Encoder;
use crate::{Cancel, Error, Model, ModelBuilder, ModelInfo, ModelKind, Result, Tokenizer};

/// A model that turns texts into vectors, which point the same way where the texts mean the same.
///
/// A clone is a cheap handle to the same model, and any thread may use it.
///
/// ```no_run
/// use siskin_llm::{EmbedOptions, Embedder};
///
/// let embedder = Embedder::open("all-MiniLM-L6-v2.gguf")?;
/// let vectors = embedder.embed(&["A gull on the rail.", "A seabird."], &EmbedOptions::new())?;
/// let cosine: f32 = vectors[0].iter().zip(&vectors[1]).map(|(a, b)| a * b).sum();
/// # Ok::<(), siskin_llm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias("SentenceTransformer", "embedding"))]
pub struct Embedder {
    encoder: Encoder,
    /// Names and texts.
    prompts: Vec<(String, String)>,
    default_prompt: Option<String>,
}

/// Choices for [`Embedder::embed`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EmbedOptions {
    dimensions: Option<usize>,
    prompt: Option<String>,
    truncate: bool,
    cancel: Option<Cancel>,
}

/// A vector of length 1 for each input, in their order. Indexing gives one.
#[derive(Clone, Debug, PartialEq)]
pub struct Embeddings {
    values: Vec<f32>,
    dimensions: usize,
    tokens: usize,
}

impl EmbedOptions {
    /// Whole vectors, with the model's default prompt. A text that is too long is an error.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the first so many values of each vector, which suits models that were trained for it.
    #[doc(alias("Matryoshka"))]
    pub fn dimensions(self, dimensions: usize) -> Self {
        Self { dimensions: Some(dimensions), ..self }
    }

    /// Puts one of the model's [prompts](Embedder::prompts), such as `query`, before each text.
    #[doc(alias("prompt_name"))]
    pub fn prompt(self, name: impl Into<String>) -> Self {
        Self { prompt: Some(name.into()), ..self }
    }

    /// Cuts the end off a text that is too long.
    pub fn truncate(self, truncate: bool) -> Self {
        Self { truncate, ..self }
    }

    /// Stops the work with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) when raised.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }
}

impl ModelBuilder {
    /// Loads an embedding model. The settings for generating do not apply.
    pub fn open_embedder(&self, path: impl AsRef<Path>) -> Result<Embedder> {
        self.load_embedder(&Gguf::open(path)?)
    }

    /// The same, for a file whose metadata has been read already.
    pub fn load_embedder(&self, file: &Gguf) -> Result<Embedder> {
        let encoder = Encoder::load(self, file, ModelKind::Embedder)?;
        let key = |name| format!("{}.{name}", encoder.model.info().architecture());
        let list = |name| file.get_opt::<Vec<&str>>(&key(name)).map(Option::unwrap_or_default);
        let prompts = list("prompt_names")?.into_iter().zip(list("prompts")?);
        Ok(Embedder {
            prompts: prompts.map(|(name, text)| (name.into(), text.into())).collect(),
            default_prompt: file.get_opt::<&str>(&key("default_prompt_name"))?.map(String::from),
            encoder,
        })
    }
}

impl Embedder {
    /// Loads a GGUF file with the default settings. [`Model::builder`] has the others.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Model::builder().open_embedder(path)
    }

    /// A vector for each text. Many texts in one call are much faster than one in each. An empty text
    /// is an error.
    pub fn embed(&self, texts: &[impl AsRef<str>], options: &EmbedOptions) -> Result<Embeddings> {
        let (Encoder { start, end, .. }, prompt) = (&self.encoder, self.prompt(options)?);
        self.run(texts.len(), options, &|index| {
            let text =
                Some(texts[index].as_ref()).filter(|text| !text.is_empty()).ok_or_else(empty)?;
            let mut tokens =
                self.encoder.tokenize(&format!("{prompt}{text}"), options.cancel.as_ref())?;
            let framing = start.len() + end.len();
            tokens.truncate(
                tokens.len()
                    - self.encoder.excess(tokens.len() + framing, framing, options.truncate)?,
            );
            Ok([start, &tokens, end].map(Vec::as_slice).concat())
        })
    }

    /// The same for exactly these tokens: neither a prompt nor a special token is added.
    pub fn embed_tokens(
        &self,
        inputs: &[impl AsRef<[u32]>],
        options: &EmbedOptions,
    ) -> Result<Embeddings> {
        if options.prompt.is_some() {
            return Err(Error::invalid_input("a prompt can go only before a text"));
        }
        self.run(inputs.len(), options, &|index| {
            let tokens = inputs[index].as_ref();
            self.encoder.model.check_tokens(tokens)?;
            Ok(tokens[..tokens.len() - self.encoder.excess(tokens.len(), 0, options.truncate)?]
                .into())
        })
    }

    /// The length of a whole vector.
    pub fn dimensions(&self) -> usize {
        self.info().output_len()
    }

    /// The most tokens that a text may have, with its prompt and special tokens.
    pub fn token_limit(&self) -> usize {
        self.encoder.model.token_limit()
    }

    /// The name and the text of each prompt that the model was trained with, if its file has them.
    pub fn prompts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.prompts.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    /// Turns text into this model's tokens, and back.
    pub fn tokenizer(&self) -> &Tokenizer {
        self.encoder.model.tokenizer()
    }

    /// The model's family and sizes.
    pub fn info(&self) -> &ModelInfo {
        self.encoder.model.info()
    }

    /// As [`Model::context`](crate::Model::context).
    pub fn context(&self) -> &crate::Context {
        self.encoder.model.context()
    }

    /// Where it runs now.
    pub fn device(&self) -> Device {
        self.encoder.model.device()
    }

    /// As [`Model::release_memory`].
    pub fn release_memory(&self) -> u64 {
        self.encoder.model.release_memory()
    }

    fn prompt(&self, options: &EmbedOptions) -> Result<&str> {
        let Some(wanted) = options.prompt.as_ref().or(self.default_prompt.as_ref()) else {
            return Ok("");
        };
        self.prompts().find(|(name, _)| name == wanted).map(|(_, text)| text).ok_or_else(|| {
            let known = Vec::from_iter(self.prompts().map(|(name, _)| name));
            Error::invalid_input(format!(
                "the model has no prompt named {wanted:?}; it has {known:?}"
            ))
        })
    }

    fn run(
        &self,
        count: usize,
        options: &EmbedOptions,
        input: &dyn Fn(usize) -> Result<Vec<u32>>,
    ) -> Result<Embeddings> {
        let (whole, dimensions) =
            (self.dimensions(), options.dimensions.unwrap_or(self.dimensions()));
        if !(1..=whole).contains(&dimensions) {
            return Err(Error::invalid_input(format!("dimensions must be from 1 to {whole}")));
        }
        let checked = |index: usize| {
            let tokens =
                input(index).and_then(|it| if it.is_empty() { Err(empty()) } else { Ok(it) });
            tokens.map_err(|error| error.about(format_args!("input {}", index + 1)))
        };
        let inputs = (0..count).map(checked).collect::<Result<Vec<_>>>()?;
        let mut values = self.encoder.run(&inputs, options.cancel.as_ref())?;
        for index in 0..count {
            values.copy_within(index * whole..index * whole + dimensions, index * dimensions);
            let vector = &mut values[index * dimensions..][..dimensions];
            let length = vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
            vector.iter_mut().for_each(|value| *value /= length.max(1e-12) as f32);
        }
        values.truncate(count * dimensions);
        Ok(Embeddings { values, dimensions, tokens: inputs.iter().map(Vec::len).sum() })
    }
}

fn empty() -> Error {
    Error::invalid_input("it is empty")
}

impl Embeddings {
    /// The vectors, in the order of their inputs.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.values.chunks(self.dimensions)
    }

    /// All the vectors, end to end.
    pub fn as_slice(&self) -> &[f32] {
        &self.values
    }

    /// The length of each.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The number of tokens that were read for them all.
    pub fn tokens(&self) -> usize {
        self.tokens
    }
}

impl std::ops::Index<usize> for Embeddings {
    type Output = [f32];

    fn index(&self, index: usize) -> &[f32] {
        &self.values[index * self.dimensions..][..self.dimensions]
    }
}
