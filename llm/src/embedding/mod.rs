//! Models that read a whole text, and give a vector or a score.

mod embedder;
mod encoder;
mod reranker;

pub use embedder::{EmbedOptions, Embedder, Embeddings};
pub use reranker::{RankOptions, Ranking, Reranker};
