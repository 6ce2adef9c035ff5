//! From the JSON body of a request to the library's [`Request`].

use serde::Deserialize;
use serde_json::{Value, json};
use siskin_llm::{Cancel, Chat, GenerateOptions, JsonSchema, Prompt, Request};

use super::fields::{self, Fields};
use super::{adapters, sampling, unsupported};
use crate::builder::set;
use crate::commands::serve::error::{ApiError, Result};
use crate::engine::Engine;

/// They cost time at every token, on the thread that all requests share.
const MOST_ALTERNATIVES: usize = 20;

/// OpenAI's default for `/v1/completions`.
const TEXT_TOKENS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endpoint {
    Chat,
    Text,
}

pub struct ApiRequest {
    pub request: Request,
    pub form: ResponseOptions,
}

/// How the client wants its answer written.
#[derive(Clone, Copy)]
pub struct ResponseOptions {
    pub is_streamed: bool,
    pub streams_usage: bool,
    pub streams_timings: bool,
    pub has_logprobs: bool,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

impl ApiRequest {
    /// `most_tokens` is the server's limit on any answer, and `cancel` is raised at a hang-up.
    pub fn parse(
        engine: &Engine,
        most_tokens: usize,
        endpoint: Endpoint,
        bytes: &[u8],
        cancel: &Cancel,
    ) -> Result<Self> {
        let json = fields::text(bytes)?;
        let fields = Fields::parse(&json)?;
        unsupported::refuse(&fields)?;

        let alternatives = alternatives(&fields, endpoint)?;
        let stream_options = fields.get::<StreamOptions>("stream_options")?;
        let form = ResponseOptions {
            is_streamed: fields.flag("stream")?,
            streams_usage: stream_options.is_some_and(|asked| asked.include_usage == Some(true)),
            streams_timings: fields.flag("timings_per_token")?,
            has_logprobs: alternatives.is_some(),
        };

        let tokenizer = engine.model.tokenizer();
        let mut options = engine
            .options()
            .cancel(cancel)
            .sampling(sampling::read(&fields, tokenizer, engine.sampling.clone())?)
            .max_tokens(max_tokens(&fields, endpoint)?.min(most_tokens))
            .ignore_eos(fields.flag("ignore_eos")?)
            .split_reasoning(splits_reasoning(&fields, endpoint)?);
        options = fields.texts("stop")?.into_iter().flatten().fold(options, GenerateOptions::stop);
        options = set(options, GenerateOptions::logprobs, alternatives);
        let scales = adapters::scales(&fields, &engine.model)?;
        options = set(options, GenerateOptions::adapter_scales, scales.as_deref());

        options =
            set(options, GenerateOptions::json_schema, schema(engine, &fields, cancel)?.as_ref());

        let prompt = match endpoint {
            Endpoint::Chat => chat_prompt(engine, &fields, &json),
            Endpoint::Text => text_prompt(&fields),
        }?;
        Ok(Self { request: Request::new(prompt, options), form })
    }
}

fn chat_prompt(engine: &Engine, fields: &Fields, json: &str) -> Result<Prompt> {
    if !fields.raw("messages").is_some_and(Value::is_array) {
        return Err(ApiError::in_field("messages", "expected a list of messages"));
    }
    if !engine.can_chat() {
        return Err(ApiError::invalid(
            "the model has no chat template; use /v1/completions, or serve it with \
             --chat-template-file",
        ));
    }
    let chat = Chat::from_json(json)?;
    check_continuation(fields, &chat)?;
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

fn text_prompt(fields: &Fields) -> Result<Prompt> {
    let prompt = fields.raw("prompt").unwrap_or(&Value::Null);
    // Some clients put even one prompt in a list.
    let prompt = match prompt.as_array().map(Vec::as_slice) {
        Some([only]) if !only.is_number() => only,
        _ => prompt,
    };
    let tokens = || Vec::<u32>::deserialize(prompt).ok().map(Prompt::tokens);
    prompt.as_str().map(Prompt::raw).or_else(tokens).ok_or_else(|| {
        let fault = "expected a text or a list of tokens; several prompts are not supported";
        ApiError::in_field("prompt", fault)
    })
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
