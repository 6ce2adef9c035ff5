//! Vectors and scores.

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use siskin_llm::{Cancel, EmbedOptions, Embedder, Embeddings, RankOptions};

use crate::call::Call;
use crate::convert::{Dict, floats, keywords};
use crate::error::Result;
use crate::handle::Handle;
use crate::loaded::{Loaded, wrong_kind};

/// The vectors end to end, and the length of each.
type Vectors<'py> = (Bound<'py, PyByteArray>, usize);

pub fn embed<'py>(
    _: Python<'py>,
    model: Handle<Loaded>,
    texts: Vec<String>,
    options: Dict<'py>,
) -> Result<Vectors<'py>> {
    run(&model, &options, move |embedder, options| embedder.embed(&texts, options))
}

pub fn embed_tokens<'py>(
    _: Python<'py>,
    model: Handle<Loaded>,
    tokens: Vec<Vec<u32>>,
    options: Dict<'py>,
) -> Result<Vectors<'py>> {
    run(&model, &options, move |embedder, options| embedder.embed_tokens(&tokens, options))
}

fn run<'py>(
    model: &Handle<Loaded>,
    given: &Dict<'py>,
    work: impl FnOnce(&Embedder, &EmbedOptions) -> siskin_llm::Result<Embeddings> + Send + 'static,
) -> Result<Vectors<'py>> {
    let (py, mut call) = (given.py(), Call::default());
    let mut options = EmbedOptions::new().cancel(&call.cancel);
    for option in keywords(given)? {
        match &*option.name {
            "cancel" => call.user_cancel = Some(option.get::<Handle<Cancel>>()?.get(py)?),
            "dimensions" => options = options.dimensions(option.get()?),
            "prompt" => options = options.prompt(option.get::<String>()?),
            "truncate" => options = options.truncate(option.get()?),
            _ => return Err(option.unknown()),
        }
    }
    let loaded = model.get(py)?;
    let vectors = call.run(py, move |_| {
        let Loaded::Embedder(embedder) = &*loaded else { return Err(wrong_kind()) };
        Ok(work(embedder, &options)?)
    })?;
    Ok((floats(py, vectors.as_slice())?, vectors.dimensions()))
}

/// The scores, the indices from best to worst, and the number of tokens.
pub fn rank(
    py: Python<'_>,
    model: Handle<Loaded>,
    query: String,
    documents: Vec<String>,
    truncate: bool,
    cancel: Option<Handle<Cancel>>,
) -> Result<(Bound<'_, PyByteArray>, Vec<usize>, usize)> {
    let (loaded, user_cancel) = (model.get(py)?, cancel.map(|it| it.get(py)).transpose()?);
    let ranking = Call { user_cancel, ..Call::default() }.run(py, move |worker| {
        let Loaded::Reranker(reranker) = &*loaded else { return Err(wrong_kind()) };
        let options = RankOptions::new().truncate(truncate).cancel(&worker.cancel);
        Ok(reranker.rank(&query, &documents, &options)?)
    })?;
    Ok((floats(py, ranking.scores())?, ranking.best_first(), ranking.tokens()))
}
