//! Embedders and rerankers, against transformers.

use serde_json::json;
use siskin_llm::{EmbedOptions, Gguf, RankOptions};
use siskin_tests::transformers::{Recorded, TEXTS};

use crate::support::builder;

fn converted(recorded: &Recorded) -> Gguf {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.gguf");
    recorded.convert(&path, None);
    Gguf::open(path).unwrap()
}

#[test]
fn an_embedder_gives_the_vectors_of_transformers() {
    let recorded = Recorded::named("bert");
    let embedder = builder().load_embedder(&converted(&recorded)).unwrap();
    let vectors = embedder.embed(&TEXTS, &EmbedOptions::new()).unwrap();
    recorded.assert_near(&json!(vectors.as_slice()), 2e-3);
}

#[test]
fn a_reranker_gives_the_scores_of_transformers() {
    let recorded = Recorded::named("bert reranker");
    let reranker = builder().load_reranker(&converted(&recorded)).unwrap();
    let ranking = reranker.rank(TEXTS[0], &TEXTS, &RankOptions::new()).unwrap();
    recorded.assert_near(&json!(ranking.scores()), 5e-3);
}
