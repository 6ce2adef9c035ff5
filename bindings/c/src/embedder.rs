//! Turning texts into vectors.

use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;

use siskin_llm::{EmbedOptions, Embedder, Embeddings};

use crate::arguments::{read_array, read_gguf, read_name, read_path, read_texts, update};
use crate::cancel::siskin_cancel;
use crate::error::{Result, c_string, create, free, or_default, required, siskin_error};
use crate::model_options::{builder, siskin_model_options};
use crate::results::start_of;

/// A model that turns texts into vectors, which point the same way where the texts mean the same.
pub struct siskin_embedder {
    embedder: Embedder,
    prompt_names: Vec<CString>,
}

/// Choices for siskin_embedder_embed.
pub struct siskin_embed_options(EmbedOptions);

/// A vector of length 1 for each text.
pub struct siskin_embeddings(Embeddings);

impl siskin_embedder {
    fn new(embedder: Embedder) -> Self {
        Self {
            prompt_names: embedder.prompts().map(|(name, _)| c_string(name)).collect(),
            embedder,
        }
    }
}

fn chosen(options: Option<&siskin_embed_options>) -> EmbedOptions {
    options.map(|options| options.0.clone()).unwrap_or_default()
}

fn set(
    options: Option<&mut siskin_embed_options>,
    change: impl FnOnce(EmbedOptions) -> Result<EmbedOptions>,
) -> Option<Box<siskin_error>> {
    update(options.map(|options| &mut options.0), "options", change)
}

/// Loads an embedding model. The options for generating do not apply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_embedder_open(
    path: *const c_char,
    options: Option<&siskin_model_options>,
    out: Option<&mut MaybeUninit<*mut siskin_embedder>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: a path ends in NUL.
        let path = unsafe { read_path(path, "path") }?;
        Ok(siskin_embedder::new(builder(options).open_embedder(path)?))
    })
}

/// The same from a part of an open file, as for siskin_model_open_fd.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_embedder_open_fd(
    fd: c_int,
    offset: u64,
    length: u64,
    options: Option<&siskin_model_options>,
    out: Option<&mut MaybeUninit<*mut siskin_embedder>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: the caller keeps the descriptor open during the call.
        let file = unsafe { read_gguf(fd, offset, length) }?;
        Ok(siskin_embedder::new(builder(options).load_embedder(&file)?))
    })
}

/// The length of a whole vector.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embedder_dimensions(embedder: Option<&siskin_embedder>) -> usize {
    embedder.map_or(0, |handle| handle.embedder.dimensions())
}

/// The most tokens that a text may have, with its prompt and special tokens.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embedder_token_limit(embedder: Option<&siskin_embedder>) -> usize {
    embedder.map_or(0, |handle| handle.embedder.token_limit())
}

/// The name of one of the prompts that the model was trained with, such as "query". It lasts as
/// long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embedder_prompt_name(
    embedder: Option<&siskin_embedder>,
    index: usize,
) -> *const c_char {
    embedder.and_then(|handle| handle.prompt_names.get(index)).map_or(c"", |name| name).as_ptr()
}

/// Makes a vector for each of `count` texts. Many in one call are much faster than one in each. The
/// options may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_embedder_embed(
    embedder: Option<&siskin_embedder>,
    texts: *const *const c_char,
    lengths: *const usize,
    count: usize,
    options: Option<&siskin_embed_options>,
    out: Option<&mut MaybeUninit<*mut siskin_embeddings>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: there are that many texts.
        let texts = unsafe { read_texts(texts, lengths, count, "texts") }?;
        let embedder = &required(embedder, "embedder")?.embedder;
        Ok(siskin_embeddings(embedder.embed(&texts, &chosen(options))?))
    })
}

/// The same for `count` lists of tokens, to which neither a prompt nor a special token is added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_embedder_embed_tokens(
    embedder: Option<&siskin_embedder>,
    lists: *const *const u32,
    lengths: *const usize,
    count: usize,
    options: Option<&siskin_embed_options>,
    out: Option<&mut MaybeUninit<*mut siskin_embeddings>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: there are that many lists and lengths.
        let (lists, lengths) =
            unsafe { (read_array(lists, count, "lists")?, read_array(lengths, count, "lengths")?) };
        // SAFETY: each list has its length.
        let read = |(&list, &length)| unsafe { read_array(list, length, "a list") };
        let lists: Vec<_> = lists.iter().zip(lengths).map(read).collect::<Result<_>>()?;
        let embedder = &required(embedder, "embedder")?.embedder;
        Ok(siskin_embeddings(embedder.embed_tokens(&lists, &chosen(options))?))
    })
}

/// As siskin_model_release_memory.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embedder_release_memory(embedder: Option<&siskin_embedder>) -> u64 {
    or_default(embedder, |handle| handle.embedder.release_memory())
}

/// Frees an embedder.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embedder_free(embedder: Option<Box<siskin_embedder>>) {
    free(embedder);
}

/// Makes options for whole vectors, with the model's default prompt.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embed_options_new(
    out: Option<&mut MaybeUninit<*mut siskin_embed_options>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_embed_options(EmbedOptions::new())))
}

/// Cuts the end off a text that is too long, which is otherwise an error.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embed_options_set_truncate(
    options: Option<&mut siskin_embed_options>,
    truncate: bool,
) -> Option<Box<siskin_error>> {
    set(options, |options| Ok(options.truncate(truncate)))
}

/// A flag that stops the work with SISKIN_ERROR_CANCELLED.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embed_options_set_cancel(
    options: Option<&mut siskin_embed_options>,
    cancel: Option<&siskin_cancel>,
) -> Option<Box<siskin_error>> {
    set(options, |options| Ok(options.cancel(&required(cancel, "cancel")?.0)))
}

/// Keeps the first so many values of each vector, which suits models that were trained for it.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embed_options_set_dimensions(
    options: Option<&mut siskin_embed_options>,
    dimensions: usize,
) -> Option<Box<siskin_error>> {
    set(options, |options| Ok(options.dimensions(dimensions)))
}

/// Puts one of the model's prompts before each text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_embed_options_set_prompt(
    options: Option<&mut siskin_embed_options>,
    name: *const c_char,
) -> Option<Box<siskin_error>> {
    // SAFETY: a name ends in NUL.
    set(options, |options| Ok(options.prompt(unsafe { read_name(name, "name") }?)))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embed_options_free(options: Option<Box<siskin_embed_options>>) {
    free(options);
}

/// All the vectors, end to end in the order of their texts. They last as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embeddings_values(embeddings: Option<&siskin_embeddings>) -> *const f32 {
    start_of(embeddings.map(|embeddings| embeddings.0.as_slice()))
}

/// The number of vectors.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embeddings_count(embeddings: Option<&siskin_embeddings>) -> usize {
    embeddings.map_or(0, |embeddings| embeddings.0.iter().len())
}

/// The length of each.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embeddings_dimensions(embeddings: Option<&siskin_embeddings>) -> usize {
    embeddings.map_or(0, |embeddings| embeddings.0.dimensions())
}

/// The number of tokens that were read for them all.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embeddings_token_count(embeddings: Option<&siskin_embeddings>) -> usize {
    embeddings.map_or(0, |embeddings| embeddings.0.tokens())
}

/// Frees the vectors.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_embeddings_free(embeddings: Option<Box<siskin_embeddings>>) {
    free(embeddings);
}
