//! Scoring documents against a query.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

use siskin_llm::{RankOptions, Ranking, Reranker};

use crate::arguments::{read_gguf, read_path, read_text, read_texts, update};
use crate::cancel::siskin_cancel;
use crate::error::{Result, create, free, or_default, required, siskin_error};
use crate::model_options::{builder, siskin_model_options};
use crate::results::start_of;

/// A model that reads a query and a document together, and says how well the one answers the other.
pub struct siskin_reranker(Reranker);

/// Choices for siskin_reranker_rank.
pub struct siskin_rank_options(RankOptions);

/// A score for each document.
pub struct siskin_ranking {
    ranking: Ranking,
    best_first: Vec<usize>,
}

fn set(
    options: Option<&mut siskin_rank_options>,
    change: impl FnOnce(RankOptions) -> Result<RankOptions>,
) -> Option<Box<siskin_error>> {
    update(options.map(|options| &mut options.0), "options", change)
}

/// Loads a reranker. The options for generating do not apply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_reranker_open(
    path: *const c_char,
    options: Option<&siskin_model_options>,
    out: Option<&mut MaybeUninit<*mut siskin_reranker>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: a path ends in NUL.
        let path = unsafe { read_path(path, "path") }?;
        Ok(siskin_reranker(builder(options).open_reranker(path)?))
    })
}

/// The same from a part of an open file, as for siskin_model_open_fd.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_reranker_open_fd(
    fd: c_int,
    offset: u64,
    length: u64,
    options: Option<&siskin_model_options>,
    out: Option<&mut MaybeUninit<*mut siskin_reranker>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: the caller keeps the descriptor open during the call.
        let file = unsafe { read_gguf(fd, offset, length) }?;
        Ok(siskin_reranker(builder(options).load_reranker(&file)?))
    })
}

/// The most tokens that a query and a document may have together, with their special tokens.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_reranker_token_limit(reranker: Option<&siskin_reranker>) -> usize {
    reranker.map_or(0, |reranker| reranker.0.token_limit())
}

/// Scores each of `count` documents against a query. The options may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_reranker_rank(
    reranker: Option<&siskin_reranker>,
    query: *const c_char,
    length: usize,
    documents: *const *const c_char,
    lengths: *const usize,
    count: usize,
    options: Option<&siskin_rank_options>,
    out: Option<&mut MaybeUninit<*mut siskin_ranking>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: the text has that length.
        let query = unsafe { read_text(query, length, "query") }?;
        // SAFETY: there are that many texts.
        let documents = unsafe { read_texts(documents, lengths, count, "documents") }?;
        let options = options.map(|options| options.0.clone()).unwrap_or_default();
        let ranking = required(reranker, "reranker")?.0.rank(query, &documents, &options)?;
        Ok(siskin_ranking { best_first: ranking.best_first(), ranking })
    })
}

/// As siskin_model_release_memory.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_reranker_release_memory(reranker: Option<&siskin_reranker>) -> u64 {
    or_default(reranker, |reranker| reranker.0.release_memory())
}

/// Frees a reranker.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_reranker_free(reranker: Option<Box<siskin_reranker>>) {
    free(reranker);
}

/// Makes options that hold the defaults.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_rank_options_new(
    out: Option<&mut MaybeUninit<*mut siskin_rank_options>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_rank_options(RankOptions::new())))
}

/// Cuts the end off the longer of a query and a document that are too long together, which is
/// otherwise an error.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_rank_options_set_truncate(
    options: Option<&mut siskin_rank_options>,
    truncate: bool,
) -> Option<Box<siskin_error>> {
    set(options, |options| Ok(options.truncate(truncate)))
}

/// A flag that stops the work with SISKIN_ERROR_CANCELLED.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_rank_options_set_cancel(
    options: Option<&mut siskin_rank_options>,
    cancel: Option<&siskin_cancel>,
) -> Option<Box<siskin_error>> {
    set(options, |options| Ok(options.cancel(&required(cancel, "cancel")?.0)))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_rank_options_free(options: Option<Box<siskin_rank_options>>) {
    free(options);
}

/// The number of documents.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_ranking_count(ranking: Option<&siskin_ranking>) -> usize {
    ranking.map_or(0, |handle| handle.best_first.len())
}

/// Each document's logit, in their order. Higher is better, and its sigmoid is a probability. They
/// last as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_ranking_scores(ranking: Option<&siskin_ranking>) -> *const f32 {
    start_of(ranking.map(|handle| handle.ranking.scores()))
}

/// The documents' indices, from the highest score to the lowest. They last as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_ranking_best_first(ranking: Option<&siskin_ranking>) -> *const usize {
    start_of(ranking.map(|handle| &handle.best_first[..]))
}

/// The number of tokens that were read for them all.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_ranking_token_count(ranking: Option<&siskin_ranking>) -> usize {
    ranking.map_or(0, |handle| handle.ranking.tokens())
}

/// Frees a ranking.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_ranking_free(ranking: Option<Box<siskin_ranking>>) {
    free(ranking);
}
