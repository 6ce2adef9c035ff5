//! From the JSON body of a request to the library's [`Request`].

use serde::Deserialize;
use serde_json::json;
use siskin_llm::{Cancel, GenerateOptions, Grammar, JsonSchema, Prompt, Request};

use super::prompts::{self, Echo};
use super::{adapters, sampling, unsupported};
use crate::builder::set;
use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;
use crate::engine::Engine;

/// Alternatives cost time at every token, on the thread that all requests share.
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
    pub echoes: Vec<Echo>,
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
        let given = match endpoint {
            Endpoint::Chat => fields.refuse(&["echo", "suffix"]).map(|()| None)?,
            Endpoint::Text => Some(prompts::given(fields)?),
        };
        let prompts = given.as_ref().map_or(1, Vec::len);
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
        let max_tokens = max_tokens(fields, endpoint)?.min(most_tokens);
        let mut options = engine
            .options()
            .cancel(cancel)
            .sampling(sampling::read(fields, tokenizer, engine.sampling.clone())?)
            .max_tokens(max_tokens)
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

        let (prompts, echoes) = match given {
            Some(given) => prompts::text_prompts(&engine.model, fields, given)?,
            None => (vec![prompts::chat_prompt(engine, fields, max_tokens)?], Vec::new()),
        };
        if let Some(alternatives) = alternatives {
            let tokens: usize = echoes.iter().map(|echo| echo.tokens).sum();
            if tokens.saturating_mul(form.each * (1 + alternatives)) > MOST_ECHOED {
                return Err(ApiError::in_field(
                    "echo",
                    format_args!("the limit is {MOST_ECHOED} logprobs, alternatives included"),
                ));
            }
        }
        Ok(Self { prompts, options, form, echoes })
    }

    /// One for each choice, in order.
    pub fn into_requests(self) -> impl Iterator<Item = Request> {
        let (each, Self { prompts, options, form, .. }) = (self.form.each, self);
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
