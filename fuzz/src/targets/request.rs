//! The body of a request, through to the first tokens of its answer. Its first byte chooses the
//! route and the format of tool calls.

use axum::response::IntoResponse;
use serde_json::json;
use siskin_llm::{Cancel, Draft, Generation, Model, Sampling};
use siskin_tests::{CHAT_TEMPLATE, SavedModel, TinyModel};

use super::{is_accepted, one_thread};
use crate::Target;
use crate::commands::serve::error::Result;
use crate::commands::serve::fields::{self, Fields};
use crate::commands::serve::openai::request::{ApiRequest, Endpoint};
use crate::commands::serve::{anthropic, responses};
use crate::engine::Engine;

/// What shows a template to be of each format.
const FORMATS: [&str; 6] = [
    r#"<tool_call>"arguments""#,
    "<tool_call><function=<parameter=",
    r#"<|start_header_id|>{"name": "parameters": "#,
    "[TOOL_CALLS][ARGS]",
    "List of tools: ",
    "<|tool_call>call:",
];

const GRAMMAR: &str = r#"root ::= ("(" root* ")" | word{1,2}) "\x61"? # c
word ::= [^\n-a\]]+ ."#;

pub struct Requests {
    engines: [Engine; FORMATS.len()],
    _saved: SavedModel,
}

impl Requests {
    pub fn new() -> Self {
        let saved = TinyModel::new("llama", 1).save();
        let builder = Model::builder().context(one_thread()).context_size(128);
        let engines = FORMATS.map(|signs| Engine {
            model: builder
                .clone()
                .chat_template(format!("{{# {signs} #}}{CHAT_TEMPLATE}"))
                .open(&saved)
                .unwrap(),
            chat_defaults: None,
            sampling: Sampling::new().seed(1),
            draft: Some(Draft::ngrams()),
        });
        Self { engines, _saved: saved }
    }
}

impl Target for Requests {
    fn seeds(&self) -> Vec<Vec<u8>> {
        let schema = json!({
            "type": "object", "required": ["a"], "additionalProperties": false,
            "properties": {
                "a": {"type": "string", "minLength": 1, "maxLength": 9},
                "b": {"anyOf": [{"type": "integer", "minimum": -3, "multipleOf": 2}, {"type": "null"}]},
                "c": {"type": "array", "items": {"$ref": "#/$defs/d"}},
                "e": {"type": ["string", "null"], "pattern": "^[a-c]{2}$"},
            },
            "$defs": {"d": {"type": "string", "enum": ["x", "y"]}},
        });
        let user = json!({"role": "user", "content": [{"type": "text", "text": "a<s>"}]});
        let call = json!({"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]});
        let with_tools = json!({
            "messages": [call], "tool_choice": "required", "parallel_tool_calls": true,
            "tools": [{"type": "function", "function": {"name": "f", "strict": true, "parameters": schema}}],
        });
        let with_schema = json!({
            "messages": [{"role": "developer", "content": "b"}, user], "reasoning_effort": "none",
            "response_format": {"type": "json_schema", "json_schema": {"schema": schema}},
            "chat_template_kwargs": {"enable_thinking": true}, "logprobs": true, "top_logprobs": 2,
        });
        let text = json!({
            "prompt": "abab", "max_tokens": -1, "stop": ["b"], "seed": -2, "logprobs": 1, "n": 1,
            "temperature": 0.5, "top_k": 3, "top_p": 0.5, "min_p": 0.1, "logit_bias": {"7": -1e3},
            "repeat_penalty": 1.1, "repeat_last_n": 4, "presence_penalty": 1, "frequency_penalty": 1,
            "stream": true, "stream_options": {"include_usage": true}, "ignore_eos": true,
        });
        let samplers = json!({
            "messages": [user], "continue_final_message": true, "n_predict": 3.0, "n_probs": 2,
            "samplers": ["temp", "dry", "xtc", "typ_p", "top_n_sigma"], "mirostat": 0, "min_keep": 2,
            "dry_multiplier": 0.8, "dry_sequence_breakers": ["a"], "xtc_probability": 0.5,
            "typical_p": 0.9, "top_n_sigma": 1, "dynatemp_range": 0.5, "logit_bias": [["a", false]],
        });
        let responses = json!({
            "instructions": "a", "max_output_tokens": 3, "truncation": "auto", "reasoning": {"effort": "low"},
            "tools": [{"type": "function", "name": "f", "parameters": {}}], "tool_choice": {"type": "function", "name": "f"},
            "input": [
                {"role": "developer", "content": [{"type": "input_text", "text": "b"}]},
                {"type": "reasoning", "summary": [{"type": "summary_text", "text": "c"}]},
                {"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"},
                {"type": "function_call_output", "call_id": "1", "output": "d"},
            ],
        });
        let messages = json!({
            "system": "a", "max_tokens": 3, "stop_sequences": ["b"], "thinking": {"type": "enabled"},
            "tools": [{"name": "f", "input_schema": {}}], "tool_choice": {"type": "any"},
            "messages": [
                {"role": "assistant", "content": [{"type": "thinking", "thinking": "c"}, {"type": "tool_use", "id": "1", "name": "f", "input": {}}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "is_error": true}, {"type": "text", "text": "d"}]},
            ],
        });
        let bodies = (0..6).map(|format| (format, with_tools.clone()));
        let bodies = bodies.chain([
            (0, with_schema),
            (0, samplers),
            (128, text),
            (128, json!({"prompt": [[1, 9], "ab"], "n": 2, "echo": true, "logprobs": 1})),
            (128, json!({"prompt": "a", "grammar": GRAMMAR})),
            (192, responses),
            (224, messages),
        ]);
        bodies.map(|(first, body)| [&[first], body.to_string().as_bytes()].concat()).collect()
    }

    fn run(&self, input: &[u8]) -> bool {
        let [first, body @ ..] = input else { return false };
        let engine = &self.engines[usize::from(*first) % FORMATS.len()];
        match read(engine, *first, body) {
            Ok(request) => request.into_requests().take(3).all(|request| {
                let mut generation = Generation::from(engine.model.session());
                generation.start(&request);
                is_accepted(generation.try_for_each(|piece| piece.map(drop)))
            }),
            Err(refusal) => {
                let said = refusal.to_json();
                assert!(refusal.into_response().status().is_client_error(), "{said}");
                false
            }
        }
    }
}

fn read(engine: &Engine, route: u8, body: &[u8]) -> Result<ApiRequest> {
    let fields = Fields::parse(&fields::text(body)?)?;
    let (endpoint, fields) = match route {
        ..128 => (Endpoint::Chat, fields),
        128..192 => (Endpoint::Text, fields),
        192..224 => {
            let items = responses::request::items(&fields)?;
            (Endpoint::Chat, responses::request::translate(fields, &items)?)
        }
        224.. => (Endpoint::Chat, anthropic::request::translate(fields)?),
    };
    ApiRequest::read(engine, 4, endpoint, &fields, &Cancel::new())
}
