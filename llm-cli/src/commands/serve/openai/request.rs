//! From the JSON body of a request to the library's [`Request`].

use serde::Deserialize;
use serde_json::{Value, json};
use siskin_llm::{Cancel, Chat, GenerateOptions, Grammar, JsonSchema, Prompt, Request};

use super::{adapters, sampling, unsupported};
use crate::builder::set;
use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;
use crate::engine::Engine;

/// They cost time at every token, on the thread that all requests share.
const MOST_ALTERNATIVES: usize = 20;

/// Of all a request's prompts together.
const MOST_CHOICES: usize = 128;

/// The logprobs of prompts come far faster than those of answers, and a reply holds them all.
const MOST_ECHOED: usize = 1 << 20;

/// OpenAI's default for `/v1/completions`.
const TEXT_TOKENS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endpoint {
    Chat,
    Text,
}

pub struct ApiRequest {
    prompts: Vec<Prompt>,
    options: GenerateOptions,
    pub form: ResponseOptions,
}

/// How the client wants its answer written.
#[derive(Clone, Copy)]
pub struct ResponseOptions {
    pub is_streamed: bool,
    pub streams_usage: bool,
    pub streams_timings: bool,
    pub has_logprobs: bool,
    pub echoes: bool,
    /// The number of prompts, and of choices for each.
    pub prompts: usize,
    pub each: usize,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

impl ApiRequest {
    /// `most_tokens` is the server's limit on any answer, and `cancel` is raised at a hang-up.
    pub fn read(
        engine: &Engine,
        most_tokens: usize,
        endpoint: Endpoint,
        fields: &Fields,
        cancel: &Cancel,
    ) -> Result<Self> {
        unsupported::refuse(fields)?;

        let alternatives = alternatives(fields, endpoint)?;
        let stream_options = fields.get::<StreamOptions>("stream_options")?;
        let prompts = match endpoint {
            Endpoint::Chat => fields.refuse(&["echo", "suffix"]).map(|()| 1)?,
            Endpoint::Text => given_prompts(fields)?.len(),
        };
        let form = ResponseOptions {
            is_streamed: fields.flag("stream")?,
            streams_usage: stream_options.is_some_and(|asked| asked.include_usage == Some(true)),
            streams_timings: fields.flag("timings_per_token")?,
            has_logprobs: alternatives.is_some(),
            echoes: fields.flag("echo")?,
            prompts,
            each: choices_for_each(fields, prompts)?,
        };

        let tokenizer = engine.model.tokenizer();
        let mut options = engine
            .options()
            .cancel(cancel)
            .sampling(sampling::read(fields, tokenizer, engine.sampling.clone())?)
            .max_tokens(max_tokens(fields, endpoint)?.min(most_tokens))
            .ignore_eos(fields.flag("ignore_eos")?)
            .split_reasoning(splits_reasoning(fields, endpoint)?);
        options = fields.texts("stop")?.into_iter().flatten().fold(options, GenerateOptions::stop);
        options = set(options, GenerateOptions::logprobs, alternatives);
        let scales = adapters::scales(fields, &engine.model)?;
        options = set(options, GenerateOptions::adapter_scales, scales.as_deref());

        options =
            set(options, GenerateOptions::json_schema, schema(engine, fields, cancel)?.as_ref());

        options = set(options, GenerateOptions::grammar, grammar(engine, fields)?.as_ref());
        options =
            set(options, GenerateOptions::prompt_logprobs, alternatives.filter(|_| form.echoes));

        let prompts = match endpoint {
            Endpoint::Chat => vec![chat_prompt(engine, fields)?],
            Endpoint::Text => text_prompts(engine, fields)?,
        };
        if let Some(alternatives) = alternatives.filter(|_| form.echoes) {
            let tokens = prompts
                .iter()
                .map(|it| engine.model.count_tokens(it))
                .sum::<siskin_llm::Result<usize>>()?;
            if tokens.saturating_mul(form.each * (1 + alternatives)) > MOST_ECHOED {
                return Err(ApiError::in_field(
                    "echo",
                    format_args!("the limit is {MOST_ECHOED} logprobs, alternatives included"),
                ));
            }
        }
        Ok(Self { prompts, options, form })
    }

    /// One for each choice, in order.
    pub fn into_requests(self) -> impl Iterator<Item = Request> {
        let (each, Self { prompts, options, form }) = (self.form.each, self);
        (0..form.prompts * each).map(move |index| {
            Request::new(prompts[index / each].clone(), options.clone().choice(index % each))
        })
    }
}

fn choices_for_each(fields: &Fields, prompts: usize) -> Result<usize> {
    let each = fields.get("n")?.or(fields.get("n_cmpl")?).unwrap_or(1usize);
    match each.saturating_mul(prompts) {
        1..=MOST_CHOICES => Ok(each),
        _ => {
            let name = if prompts > MOST_CHOICES { "prompt" } else { "n" };
            Err(ApiError::in_field(
                name,
                format_args!("a request must have from 1 to {MOST_CHOICES} choices"),
            ))
        }
    }
}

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
    check_continuation(fields, &chat).map(|()| chat)
}

fn chat_prompt(engine: &Engine, fields: &Fields) -> Result<Prompt> {
    let mut chat = chat(engine, fields)?;
    if fields.raw("truncation").is_some_and(|it| it == "auto") {
        let room = max_tokens(fields, Endpoint::Chat)?.min(engine.model.token_limit() / 4);
        engine.model.fit_chat(&mut chat, room)?;
    }
    Ok(engine.chat_prompt(chat)?)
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

/// A prompt of `/v1/completions`.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Given<'a> {
    Text(&'a str),
    Tokens(Vec<u32>),
}

pub fn given_prompts(fields: &Fields) -> Result<Vec<Given<'_>>> {
    let prompt = fields.raw("prompt").unwrap_or(&Value::Null);
    let one = Given::deserialize(prompt).map(|only| vec![only]);
    one.or_else(|_| Vec::deserialize(prompt)).map_err(|_| {
        ApiError::in_field("prompt", "expected a text, a list of tokens, or a list of either")
    })
}

fn text_prompts(engine: &Engine, fields: &Fields) -> Result<Vec<Prompt>> {
    let (model, suffix) =
        (&engine.model, fields.get::<&str>("suffix")?.filter(|it| !it.is_empty()));
    let is_plain = !fields.flag("echo")?;
    let prompt = |given| match (given, suffix) {
        (Given::Text(text), None) => Ok(Prompt::raw(text)),
        (Given::Tokens(tokens), None) => Ok(Prompt::tokens(tokens)),
        (Given::Text(text), Some(suffix)) if is_plain => {
            let tokens = model.tokenizer().infill(text, suffix, &[]);
            tokens.map(Prompt::tokens).map_err(|error| ApiError::in_field("suffix", error))
        }
        _ => Err(ApiError::in_field("suffix", "needs a prompt that is text, and no echo")),
    };
    let prompts = given_prompts(fields)?.into_iter().map(prompt).collect::<Result<Vec<_>>>()?;
    // Only the first is submitted before the reply begins.
    for (number, prompt) in (1..).zip(&prompts).skip(1) {
        let (tokens, limit) = (model.count_tokens(prompt)?, model.token_limit());
        if !(1..=limit).contains(&tokens) {
            let fault =
                format!("number {number} has {tokens} tokens, and must have from 1 to {limit}");
            return Err(ApiError::in_field("prompt", fault).with_code("context_length_exceeded"));
        }
    }
    Ok(prompts)
}

fn grammar(engine: &Engine, fields: &Fields) -> Result<Option<Grammar>> {
    let source = fields.get::<&str>("grammar")?.filter(|source| !source.is_empty());
    Ok(source.map(|source| Grammar::from_gbnf(&engine.model, source)).transpose()?)
}

fn max_tokens(fields: &Fields, endpoint: Endpoint) -> Result<usize> {
    let openai = fields.count("max_completion_tokens")?.or(fields.count("max_tokens")?);
    let asked = match fields.count("n_predict")? {
        // This is llama.cpp's default, which does not lift another field's limit.
        Some(usize::MAX) => openai.or(Some(usize::MAX)),
        llama => llama.or(openai),
    };
    let usual = if endpoint == Endpoint::Text { TEXT_TOKENS } else { usize::MAX };
    Ok(asked.unwrap_or(usual))
}

/// Whether thoughts are to be kept apart from the text.
fn splits_reasoning(fields: &Fields, endpoint: Endpoint) -> Result<bool> {
    match fields.get("reasoning_format")? {
        None | Some("auto" | "deepseek") => Ok(endpoint == Endpoint::Chat),
        Some("none") => Ok(false),
        Some(_) => Err(ApiError::in_field("reasoning_format", "expected auto, deepseek or none")),
    }
}

/// How many alternatives go with each token's logprob, if logprobs are wanted.
fn alternatives(fields: &Fields, endpoint: Endpoint) -> Result<Option<usize>> {
    let count = |name| match fields.get::<usize>(name)? {
        Some(count) if count > MOST_ALTERNATIVES => {
            Err(ApiError::in_field(name, format!("the limit is {MOST_ALTERNATIVES}")))
        }
        count => Ok(count),
    };
    let llama = count("n_probs")?.filter(|&count| count > 0);
    if endpoint == Endpoint::Text {
        return Ok(count("logprobs")?.or(llama));
    }
    match count("top_logprobs")? {
        count if fields.flag("logprobs")? => Ok(count.or(llama).or(Some(0))),
        Some(1..) => Err(ApiError::in_field("top_logprobs", "needs logprobs to be true")),
        _ => Ok(llama),
    }
}

fn schema(engine: &Engine, fields: &Fields, cancel: &Cancel) -> Result<Option<JsonSchema>> {
    let Some(format) = fields.raw("response_format") else { return Ok(None) };
    let refuse = |fault: &dyn std::fmt::Display| ApiError::in_field("response_format", fault);
    let any_object = json!({"type": "object"});
    let schema = match format["type"].as_str() {
        Some("text") => return Ok(None),
        // llama.cpp's clients put a schema here.
        Some("json_object") => format.get("schema").unwrap_or(&any_object),
        Some("json_schema") => {
            let schema = format["json_schema"].get("schema");
            schema.ok_or_else(|| refuse(&"json_schema.schema is missing"))?
        }
        _ => return Err(refuse(&"its type must be text, json_object or json_schema")),
    };
    JsonSchema::with_cancel(&engine.model, &schema.to_string(), cancel)
        .map(Some)
        .map_err(|error| refuse(&error))
}
