//! From the body of a request to a prompt and its options.

use std::collections::BTreeMap;

use encoding_rs::UTF_8;
use serde::Deserialize;
use serde_json::{Value, json};
use siskin_llm::{Chat, GenerateOptions, JsonSchema, Prompt, Sampling};

use super::fields::Fields;

use crate::answerer::Answerer;
use crate::builder::set;
use crate::commands::serve::error::{ApiError, Result};

// These cost time at every token, on the thread that all requests share.
const MOST_STOPS: usize = 64;
const MOST_STOP_BYTES: usize = 256;
const MOST_BIASES: usize = 1024;
const MOST_ALTERNATIVES: usize = 20;

/// OpenAI's default for `/v1/completions`.
const TEXT_TOKENS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endpoint {
    Chat,
    Text,
}

pub struct Request {
    pub prompt: Prompt,
    pub options: GenerateOptions,
    pub form: Form,
}

/// How the client wants its answer written.
#[derive(Clone, Copy)]
pub struct Form {
    pub is_streamed: bool,
    pub streams_usage: bool,
    pub streams_timings: bool,
    pub has_logprobs: bool,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

impl Request {
    /// `most_tokens` is the server's limit on any answer.
    pub fn parse(
        answerer: &Answerer,
        most_tokens: usize,
        endpoint: Endpoint,
        bytes: &[u8],
    ) -> Result<Self> {
        let (json, encoding, is_malformed) = UTF_8.decode(bytes);
        if is_malformed {
            return Err(ApiError::invalid(format!("the request is not valid {}", encoding.name())));
        }
        let fields = Fields::parse(&json)?;
        refuse_unsupported(&fields)?;

        let alternatives = alternatives(&fields, endpoint)?;
        let stream_options = fields.get::<StreamOptions>("stream_options")?;
        let form = Form {
            is_streamed: fields.flag("stream")?,
            streams_usage: stream_options.is_some_and(|asked| asked.include_usage == Some(true)),
            streams_timings: fields.flag("timings_per_token")?,
            has_logprobs: alternatives.is_some(),
        };

        let mut options = answerer
            .options()
            .sampling(sampling(&fields, answerer.sampling.clone())?)
            .max_tokens(max_tokens(&fields, endpoint)?.min(most_tokens))
            .ignore_eos(fields.flag("ignore_eos")?)
            .split_reasoning(endpoint == Endpoint::Chat);
        options = stops(&fields)?.into_iter().fold(options, GenerateOptions::stop);
        options = set(options, GenerateOptions::logprobs, alternatives);

        options = set(options, GenerateOptions::json_schema, schema(answerer, &fields)?.as_ref());

        let prompt = match endpoint {
            Endpoint::Chat => chat_prompt(answerer, &fields, &json),
            Endpoint::Text => text_prompt(&fields),
        }?;
        Ok(Self { prompt, options, form })
    }
}

/// Refuses what would change the answer if it were honoured. Other unknown fields are ignored.
fn refuse_unsupported(fields: &Fields) -> Result<()> {
    let harmless = [
        ("n", json!(1)),
        ("best_of", json!(1)),
        ("echo", json!(false)),
        ("suffix", json!("")),
        ("modalities", json!(["text"])),
        ("audio", Value::Null),
        ("functions", json!([])),
        ("function_call", json!("none")),
        ("web_search_options", Value::Null),
        ("grammar", json!("")),
        ("json_schema", Value::Null),
    ];
    for (name, usual) in harmless {
        if fields.raw(name).is_some_and(|value| *value != usual) {
            return Err(ApiError::in_field(name, format_args!("only {usual} is supported")));
        }
    }
    Ok(())
}

fn chat_prompt(answerer: &Answerer, fields: &Fields, json: &str) -> Result<Prompt> {
    if !fields.raw("messages").is_some_and(Value::is_array) {
        return Err(ApiError::in_field("messages", "expected a list of messages"));
    }
    let Some(template) = answerer.model.chat_template() else {
        return Err(ApiError::invalid(
            "the model has no chat template; use /v1/completions, or serve it with \
             --chat-template-file",
        ));
    };
    let mut chat = Chat::from_json(json)?;
    // The server's flags are only defaults, so the request's own settings go back on top.
    answerer.template_settings.apply(&mut chat).map_err(ApiError::internal)?;
    if let Some(effort) = fields.get::<&str>("reasoning_effort")? {
        chat.set_reasoning(effort != "none");
    }
    if let Some(variables) = fields.raw("chat_template_kwargs") {
        chat.set_variables(&variables.to_string())?;
        if let Some(wanted) = variables["enable_thinking"].as_bool() {
            chat.set_reasoning(wanted);
        }
    }
    Ok(template.prompt(&chat, answerer.model.tokenizer())?)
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
    let asked = fields.count("max_completion_tokens")?.or(fields.count("max_tokens")?);
    let usual = if endpoint == Endpoint::Text { TEXT_TOKENS } else { usize::MAX };
    Ok(asked.unwrap_or(usual))
}

fn sampling(fields: &Fields, mut sampling: Sampling) -> Result<Sampling> {
    sampling = set(sampling, Sampling::temperature, fields.get("temperature")?);
    sampling = set(sampling, Sampling::top_k, fields.count("top_k")?);
    sampling = set(sampling, Sampling::top_p, fields.get("top_p")?);
    sampling = set(sampling, Sampling::min_p, fields.get("min_p")?);
    sampling = set(sampling, Sampling::repeat_last_n, fields.count("repeat_last_n")?);
    sampling = set(sampling, Sampling::repeat_penalty, fields.get("repeat_penalty")?);
    sampling = set(sampling, Sampling::presence_penalty, fields.get("presence_penalty")?);
    sampling = set(sampling, Sampling::frequency_penalty, fields.get("frequency_penalty")?);
    // To llama.cpp's clients, -1 is no seed. Other negative seeds wrap round.
    let seed = fields.get::<i128>("seed")?.filter(|&seed| seed != -1);
    sampling = set(sampling, Sampling::seed, seed.map(|seed| seed as u64));

    let biases: BTreeMap<u32, f32> = fields.get("logit_bias")?.unwrap_or_default();
    if biases.len() > MOST_BIASES {
        return Err(ApiError::in_field("logit_bias", format!("the limit is {MOST_BIASES} tokens")));
    }
    Ok(biases
        .into_iter()
        .fold(sampling, |sampling, (token, bias)| sampling.logit_bias(token, bias)))
}

fn stops(fields: &Fields) -> Result<Vec<&str>> {
    let stops = match fields.raw("stop").and_then(Value::as_str) {
        Some(only) => vec![only],
        None => fields.get("stop")?.unwrap_or_default(),
    };
    if stops.len() > MOST_STOPS || stops.iter().any(|stop| stop.len() > MOST_STOP_BYTES) {
        let fault = format!("the limit is {MOST_STOPS} strings of {MOST_STOP_BYTES} bytes");
        return Err(ApiError::in_field("stop", fault));
    }
    Ok(stops)
}

/// How many alternatives go with each token's logprob, if logprobs are wanted.
fn alternatives(fields: &Fields, endpoint: Endpoint) -> Result<Option<usize>> {
    let name = if endpoint == Endpoint::Chat { "top_logprobs" } else { "logprobs" };
    match fields.get::<usize>(name)? {
        Some(count) if count > MOST_ALTERNATIVES => {
            Err(ApiError::in_field(name, format!("the limit is {MOST_ALTERNATIVES}")))
        }
        count if endpoint == Endpoint::Text => Ok(count),
        count if fields.flag("logprobs")? => Ok(count.or(Some(0))),
        Some(1..) => Err(ApiError::in_field(name, "needs logprobs to be true")),
        _ => Ok(None),
    }
}

fn schema(answerer: &Answerer, fields: &Fields) -> Result<Option<JsonSchema>> {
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
    JsonSchema::new(&answerer.model, &schema.to_string()).map(Some).map_err(|error| refuse(&error))
}
