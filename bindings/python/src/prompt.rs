//! Prompts, from text, tokens or a conversation.

use pyo3::Python;
use siskin_llm::{Chat, Prompt};

use crate::call;
use crate::error::Result;
use crate::handle::Handle;
use crate::loaded::Loaded;

pub fn text_prompt(_: Python<'_>, text: String, is_raw: bool) -> Result<Handle<Prompt>> {
    Ok(Handle::plain("prompt", if is_raw { Prompt::raw(text) } else { Prompt::text(text) }))
}

pub fn token_prompt(_: Python<'_>, tokens: Vec<u32>) -> Result<Handle<Prompt>> {
    Ok(Handle::plain("prompt", Prompt::tokens(tokens)))
}

pub fn chat_prompt(
    py: Python<'_>,
    model: Handle<Loaded>,
    chat: String,
    reasoning: Option<bool>,
) -> Result<Handle<Prompt>> {
    let model = model.model(py)?;
    let prompt = call::run(py, move |_| Ok(model.chat_prompt(&read_chat(&chat, reasoning)?)?))?;
    Ok(Handle::plain("prompt", prompt))
}

pub fn chat_prefix(
    py: Python<'_>,
    model: Handle<Loaded>,
    chat: String,
    reasoning: Option<bool>,
) -> Result<Handle<Prompt>> {
    let model = model.model(py)?;
    let prompt = call::run(py, move |_| Ok(model.chat_prefix(&read_chat(&chat, reasoning)?)?))?;
    Ok(Handle::plain("prompt", prompt))
}

/// How many messages must go.
pub fn fit_chat(
    py: Python<'_>,
    model: Handle<Loaded>,
    chat: String,
    reasoning: Option<bool>,
    room: usize,
) -> Result<usize> {
    let model = model.model(py)?;
    call::run(py, move |_| Ok(model.fit_chat(&mut read_chat(&chat, reasoning)?, room)?))
}

pub fn count_tokens(
    py: Python<'_>,
    model: Handle<Loaded>,
    prompt: Handle<Prompt>,
) -> Result<usize> {
    let (model, prompt) = (model.model(py)?, prompt.get(py)?);
    call::run(py, move |_| Ok(model.count_tokens(&prompt)?))
}

fn read_chat(json: &str, reasoning: Option<bool>) -> Result<Chat> {
    let mut chat = Chat::from_json(json)?;
    if let Some(reasoning) = reasoning {
        chat.set_reasoning(reasoning);
    }
    Ok(chat)
}
