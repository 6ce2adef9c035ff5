//! Scoring documents against a query.

use std::path::Path;

use siskin_ggml::{Device, Gguf};

use super::encoder::Encoder;
use crate::{Cancel, Error, Model, ModelBuilder, ModelInfo, ModelKind, Result, Tokenizer};

/// A model that reads a query and a document together, and says how well the one answers the other.
///
/// A clone is a cheap handle to the same model, and any thread may use it.
///
/// ```no_run
/// use siskin_llm::{RankOptions, Reranker};
///
/// let reranker = Reranker::open("ms-marco-MiniLM-L6-v2.gguf")?;
/// let documents = ["Gulls nest in April.", "The tower is 31 metres tall."];
/// let ranking = reranker.rank("How tall is it?", &documents, &RankOptions::new())?;
/// println!("{}", documents[ranking.best_first()[0]]);
/// # Ok::<(), siskin_llm::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias("CrossEncoder"))]
pub struct Reranker(Encoder);

/// Choices for [`Reranker::rank`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RankOptions {
    truncate: bool,
    cancel: Option<Cancel>,
}

/// A score for each document.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    scores: Vec<f32>,
    tokens: usize,
}

impl RankOptions {
    /// A query and a document that are too long together are an error.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cuts the end off the longer of the two until they fit.
    pub fn truncate(self, truncate: bool) -> Self {
        Self { truncate, ..self }
    }

    /// Stops the work with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) when raised.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }
}

impl ModelBuilder {
    /// Loads a reranker. The settings for generating do not apply.
    pub fn open_reranker(&self, path: impl AsRef<Path>) -> Result<Reranker> {
        self.load_reranker(&Gguf::open(path)?)
    }

    /// The same, for a file whose metadata has been read already.
    pub fn load_reranker(&self, file: &Gguf) -> Result<Reranker> {
        Encoder::load(self, file, ModelKind::Reranker).map(Reranker)
    }
}

impl Reranker {
    /// Loads a GGUF file with the default settings. [`Model::builder`] has the others.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Model::builder().open_reranker(path)
    }

    /// Scores each document against the query, which must not be empty.
    pub fn rank(
        &self,
        query: &str,
        documents: &[impl AsRef<str>],
        options: &RankOptions,
    ) -> Result<Ranking> {
        let (Encoder { start, between, end, .. }, cancel) = (&self.0, options.cancel.as_ref());
        let (query, framing) =
            (self.0.tokenize(query, cancel)?, start.len() + between.len() + end.len());
        if query.is_empty() {
            return Err(Error::invalid_input("the query is empty"));
        }
        let pair = |text: &str| -> Result<Vec<u32>> {
            let document = self.0.tokenize(text, cancel)?;
            let both = query.len() + document.len();
            let room = both - self.0.excess(both + framing, framing, options.truncate)?;
            let asked = query.len().min((room / 2).max(room.saturating_sub(document.len())));
            Ok([start, &query[..asked], between, &document[..room - asked], end].concat())
        };
        let pairs = (1..).zip(documents).map(|(number, text)| {
            pair(text.as_ref())
                .map_err(|error| error.about(format_args!("the query with document {number}")))
        });
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        Ok(Ranking {
            scores: self.0.run(&pairs, cancel)?,
            tokens: pairs.iter().map(Vec::len).sum(),
        })
    }

    /// The most tokens that a query and a document may have together, with their special tokens.
    pub fn token_limit(&self) -> usize {
        self.0.model.token_limit()
    }

    /// Turns text into this model's tokens, and back.
    pub fn tokenizer(&self) -> &Tokenizer {
        self.0.model.tokenizer()
    }

    /// The model's family and sizes.
    pub fn info(&self) -> &ModelInfo {
        self.0.model.info()
    }

    /// As [`Model::context`](crate::Model::context).
    pub fn context(&self) -> &crate::Context {
        self.0.model.context()
    }

    /// Where it runs now.
    pub fn device(&self) -> Device {
        self.0.model.device()
    }

    /// As [`Model::release_memory`].
    pub fn release_memory(&self) -> u64 {
        self.0.model.release_memory()
    }
}

impl Ranking {
    /// Each document's logit, in their order. Higher is better, and its sigmoid is a probability.
    pub fn scores(&self) -> &[f32] {
        &self.scores
    }

    /// The documents' indices, from the highest score to the lowest.
    pub fn best_first(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.scores.len());
        order.sort_by(|&a, &b| self.scores[b].total_cmp(&self.scores[a]));
        order
    }

    /// The number of tokens that were read for them all.
    pub fn tokens(&self) -> usize {
        self.tokens
    }
}
