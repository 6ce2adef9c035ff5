//! The body of a request, through to the first tokens of its answer. Its first byte chooses the
//! route and the format of tool calls.

use axum::response::IntoResponse;
use serde_json::json;
use siskin_llm::{Cancel, Draft, Model, Sampling};
use siskin_tests::{CHAT_TEMPLATE, SavedModel, TinyModel};

use super::{is_accepted, one_thread};
use crate::Target;
use crate::answerer::Answerer;
use crate::commands::serve::openai::request::{Endpoint, Request};

/// What shows a template to be of each format.
const FORMATS: [&str; 6] = [
    r#"<tool_call>"arguments""#,
    "<tool_call><function=<parameter=",
    r#"<|start_header_id|>{"name": "parameters": "#,
    "[TOOL_CALLS][ARGS]",
    "List of tools: ",
    "<|tool_call>call:",
];

pub struct Requests {
    answerers: [Answerer; FORMATS.len()],
    _saved: SavedModel,
}

impl Requests {
    pub fn new() -> Self {
        let saved = TinyModel::new("llama", 1).save();
        let builder = Model::builder().context(one_thread()).context_size(128);
        let answerers = FORMATS.map(|signs| Answerer {
            model: builder
                .clone()
                .chat_template(format!("{{# {signs} #}}{CHAT_TEMPLATE}"))
                .open(&saved)
                .unwrap(),
            template_settings: Default::default(),
            sampling: Sampling::new().seed(1),
            draft: Some(Draft::ngrams()),
        });
        Self { answerers, _saved: saved }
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
        let bodies = (0..6).map(|format| (format, with_tools.clone()));
        let bodies = bodies.chain([
            (0, with_schema),
            (0, samplers),
            (128, text),
            (128, json!({"prompt": [[1, 9]]})),
        ]);
        bodies.map(|(first, body)| [&[first], body.to_string().as_bytes()].concat()).collect()
    }

    fn run(&self, input: &[u8]) -> bool {
        let [first, body @ ..] = input else { return false };
        let answerer = &self.answerers[usize::from(*first) % FORMATS.len()];
        let endpoint = if *first < 128 { Endpoint::Chat } else { Endpoint::Text };
        match Request::parse(answerer, 4, endpoint, body, &Cancel::new()) {
            Ok(Request { prompt, options, .. }) => {
                let mut session = answerer.model.session();
                is_accepted(
                    session.generate(&prompt, &options).try_for_each(|piece| piece.map(drop)),
                )
            }
            Err(refusal) => {
                let said = refusal.to_json();
                assert!(refusal.into_response().status().is_client_error(), "{said}");
                false
            }
        }
    }
}
