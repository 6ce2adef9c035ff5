//! A request's prompts: one conversation, or texts and tokens to complete.

use serde::Deserialize;
use serde_json::Value;
use siskin_llm::{Chat, EncodeOptions, Model, Prompt, Tokenizer};

use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;
use crate::commands::serve::spelling::spell_out;
use crate::engine::Engine;

/// The conversation, with the server's defaults.
pub fn chat(engine: &Engine, fields: &Fields) -> Result<Chat> {
    if !fields.raw("messages").is_some_and(Value::is_array) {
        return Err(ApiError::in_field("messages", "expected a list of messages"));
    }
    if !engine.can_chat() {
        return Err(ApiError::invalid(
            "the model has no chat template; use /v1/completions, or serve it with \
             --chat-template-file",
        ));
    }
    let chat = Chat::from_json(&fields.to_json())?;
    check_continuation(fields, &chat).map(|()| engine.with_defaults(chat))
}

/// A schema holds only what the model writes, so the message as a whole would not fit it.
fn check_continuation(fields: &Fields, chat: &Chat) -> Result<()> {
    let name = "continue_final_message";
    let has_text = chat.messages().last().is_some_and(|last| !last.text().trim().is_empty());
    let is_json = fields.raw("response_format").is_some_and(|format| format["type"] != "text");
    if is_json && has_text && fields.raw(name).is_some_and(|value| value != false) {
        return Err(ApiError::in_field(name, "cannot be used with a response_format of JSON"));
    }
    Ok(())
}

/// If it is asked to, it drops old turns to leave room for the answer.
pub fn chat_prompt(engine: &Engine, fields: &Fields, max_tokens: usize) -> Result<Prompt> {
    let (model, mut chat) = (&engine.model, chat(engine, fields)?);
    match fields.get("truncation")? {
        None | Some("disabled") => {}
        Some("auto") => _ = model.fit_chat(&mut chat, max_tokens.min(model.token_limit() / 4))?,
        Some(_) => return Err(ApiError::in_field("truncation", "expected auto or disabled")),
    }
    Ok(model.chat_prompt(&chat)?)
}

/// A prompt of `/v1/completions`.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Given<'a> {
    Text(&'a str),
    Tokens(Vec<u32>),
}

pub fn given(fields: &Fields) -> Result<Vec<Given<'_>>> {
    let prompt = fields.raw("prompt").unwrap_or(&Value::Null);
    let one = Given::deserialize(prompt).map(|only| vec![only]);
    one.or_else(|_| Vec::deserialize(prompt)).map_err(|_| {
        ApiError::in_field("prompt", "expected a text, a list of tokens, or a list of either")
    })
}

/// The prompts, and an echo of each if the request asks for that.
pub fn text_prompts(
    model: &Model,
    fields: &Fields,
    given: Vec<Given<'_>>,
) -> Result<(Vec<Prompt>, Vec<Echo>)> {
    let suffix = fields.get::<&str>("suffix")?.filter(|it| !it.is_empty());
    let (is_echoed, mut prompts, mut echoes) = (fields.flag("echo")?, Vec::new(), Vec::new());
    for (number, given) in (1..).zip(given) {
        let echo = is_echoed.then(|| Echo::new(model.tokenizer(), &given)).transpose()?;
        let prompt = match (given, suffix) {
            (Given::Text(text), None) => Prompt::raw(text),
            (Given::Tokens(tokens), None) => Prompt::tokens(tokens),
            (Given::Text(text), Some(suffix)) if !is_echoed => {
                let tokens = model.tokenizer().infill(text, suffix, &[]);
                Prompt::tokens(tokens.map_err(|error| ApiError::in_field("suffix", error))?)
            }
            _ => {
                return Err(ApiError::in_field(
                    "suffix",
                    "needs a prompt that is text, and no echo",
                ));
            }
        };
        // Only the first is submitted before the reply begins.
        if number > 1 {
            let tokens =
                echo.as_ref().map_or_else(|| model.count_tokens(&prompt), |it| Ok(it.tokens));
            check_length(number, tokens?, model.token_limit())?;
        }
        prompts.push(prompt);
        echoes.extend(echo);
    }
    Ok((prompts, echoes))
}

fn check_length(number: usize, tokens: usize, limit: usize) -> Result<()> {
    if (1..=limit).contains(&tokens) {
        return Ok(());
    }
    let fault = format!("number {number} has {tokens} tokens, and must have from 1 to {limit}");
    Err(ApiError::in_field("prompt", fault).with_code("context_length_exceeded"))
}

/// A prompt that is given back before its completion.
pub struct Echo {
    pub text: String,
    pub tokens: usize,
    /// It has no logprob, so no piece tells of it.
    pub first_token: Option<u32>,
    /// How far its tokens start before the text, by a space that the tokenizer adds.
    pub lead: usize,
}

impl Echo {
    fn new(tokenizer: &Tokenizer, given: &Given<'_>) -> Result<Self> {
        let of = |text, tokens: &[u32], lead| Self {
            text,
            tokens: tokens.len(),
            first_token: tokens.first().copied(),
            lead,
        };
        Ok(match *given {
            Given::Text(text) => {
                let tokens = tokenizer.encode(text, &EncodeOptions::new().parse_special(true))?;
                let bytes = tokens.iter().flat_map(|&token| tokenizer.token_bytes(token));
                let is_spaced = bytes.take(1 + text.len()).eq(format!(" {text}").bytes());
                of(text.into(), &tokens, is_spaced.into())
            }
            Given::Tokens(ref tokens) => of(spell_out(tokenizer, tokens)?, tokens, 0),
        })
    }
}
