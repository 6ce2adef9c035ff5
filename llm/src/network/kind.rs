//! What a model is for.

use siskin_ggml::Gguf;

use super::families;
use super::pooling::{CLASSIFIER, POOLING, RANK};

/// What a model is for, and so which type opens it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelKind {
    /// It continues text: a [`Model`](crate::Model).
    Generator,
    /// It turns a text into a vector: an [`Embedder`](crate::Embedder).
    Embedder,
    /// It scores a document against a query: a [`Reranker`](crate::Reranker).
    Reranker,
}

impl ModelKind {
    /// What a file's header says. That does not show that it can run.
    pub fn of(file: &Gguf) -> Self {
        let architecture = file.get::<&str>("general.architecture").unwrap_or_default();
        let pooling = file.get::<u32>(&format!("{architecture}.{POOLING}")).unwrap_or(0);
        let has = |name: &&str| file.tensor_opt(&format!("{name}.weight")).is_some();
        match pooling {
            0 if families::is_causal(file, architecture) => Self::Generator,
            _ if pooling == RANK || CLASSIFIER.iter().any(has) => Self::Reranker,
            _ => Self::Embedder,
        }
    }

    /// Why a model of this kind cannot do the work of another.
    pub(crate) fn refusal(self, wanted: Self) -> String {
        let (is, command) = match self {
            Self::Generator => ("a model that generates text", "run"),
            Self::Embedder => ("an embedding model", "embed"),
            Self::Reranker => ("a reranker", "rerank"),
        };
        let work = match wanted {
            Self::Generator => "generate text",
            Self::Embedder => "embed",
            Self::Reranker => "rerank",
        };
        format!("this is {is}, which cannot {work}; use `{command}`")
    }
}
