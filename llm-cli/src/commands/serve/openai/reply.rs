//! From pieces to the objects of a response, whole or in chunks.

use std::sync::Arc;
use std::{iter, mem};

use serde::Serialize;
use serde_json::{Map, Value, json};
use siskin_llm::{Finish, Piece, Usage};

use super::Endpoint;
use super::logprobs::{self, Logprobs};
use super::request::ResponseOptions;
use crate::commands::serve::{App, unix_time};
use crate::timings;

/// Mistral's templates take back only ids of this length.
const CALL_ID_LENGTH: usize = 9;

#[derive(Serialize)]
pub struct Completion {
    id: String,
    object: &'static str,
    created: u64,
    model: String,
    choices: Vec<Choice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timings: Option<Value>,
}

#[derive(Serialize)]
struct Choice {
    index: usize,
    #[serde(flatten)]
    content: Content,
    logprobs: Option<Logprobs>,
    finish_reason: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Message(Value),
    Delta(Value),
    Text(String),
}

pub struct Reply {
    app: Arc<App>,
    endpoint: Endpoint,
    form: ResponseOptions,
    id: String,
    created: u64,
    has_begun: bool,
    /// The characters that logprobs have covered.
    offset: usize,
}

impl Reply {
    pub fn new(app: Arc<App>, endpoint: Endpoint, form: ResponseOptions) -> Self {
        let prefix = if endpoint == Endpoint::Chat { "chatcmpl" } else { "cmpl" };
        let id = format!("{prefix}-{}", random_id(24));
        Self { app, endpoint, form, id, created: unix_time(), has_begun: false, offset: 0 }
    }

    /// The response for a whole answer, joined into one piece.
    pub fn whole(&mut self, piece: &Piece) -> Completion {
        let content = match self.endpoint {
            Endpoint::Chat => Content::Message(whole_message(piece)),
            Endpoint::Text => Content::Text(piece.text().into()),
        };
        let choice = Choice::new(content, self.logprobs(piece), piece.finish());
        self.completion(Some(choice)).with_usage(piece.usage())
    }

    /// The chunks that a piece adds to a stream. As with OpenAI, the role, the reason for finishing
    /// and the usage each have a chunk of their own.
    pub fn chunks(&mut self, piece: &Piece) -> Vec<Completion> {
        let mut choices = Vec::new();
        if !mem::replace(&mut self.has_begun, true) && self.endpoint == Endpoint::Chat {
            let role = json!({"role": "assistant", "content": ""});
            choices.push(Choice::new(Content::Delta(role), None, None));
        }
        let (delta, logprobs) = (message(piece, true), self.logprobs(piece));
        if !delta.is_empty() || logprobs.is_some() {
            choices.push(Choice::new(self.delta(delta, piece.text()), logprobs, None));
        }
        let mut chunks = Vec::from_iter(choices.into_iter().map(|c| self.completion(Some(c))));

        if piece.finish().is_some() {
            let last = Choice::new(self.delta(Map::new(), ""), None, piece.finish());
            chunks.push(self.completion(Some(last)));
            if self.form.streams_usage {
                chunks.push(self.completion(None).with_usage(piece.usage()));
            }
        }
        if let Some(last) = chunks.last_mut().filter(|_| self.form.streams_timings) {
            last.timings = Some(timings::to_json(piece.usage()));
        }
        chunks
    }

    fn delta(&self, message: Map<String, Value>, text: &str) -> Content {
        match self.endpoint {
            Endpoint::Chat => Content::Delta(message.into()),
            Endpoint::Text => Content::Text(text.into()),
        }
    }

    fn logprobs(&mut self, piece: &Piece) -> Option<Logprobs> {
        let entries = logprobs::entries(piece, self.app.served.tokenizer());
        let is_due = self.form.has_logprobs && !(self.form.is_streamed && entries.is_empty());
        is_due.then(|| match self.endpoint {
            Endpoint::Chat => Logprobs::for_chat(entries),
            Endpoint::Text => Logprobs::for_text(entries, &mut self.offset),
        })
    }

    fn completion(&self, choice: Option<Choice>) -> Completion {
        let object = match self.endpoint {
            Endpoint::Chat if self.form.is_streamed => "chat.completion.chunk",
            Endpoint::Chat => "chat.completion",
            Endpoint::Text => "text_completion",
        };
        Completion {
            id: self.id.clone(),
            object,
            created: self.created,
            model: self.app.name.clone(),
            choices: Vec::from_iter(choice),
            usage: None,
            timings: None,
        }
    }
}

impl Completion {
    fn with_usage(self, usage: Usage) -> Self {
        let (prompt, generated) = (usage.prompt_tokens(), usage.generated_tokens());
        let counts = json!({
            "prompt_tokens": prompt,
            "completion_tokens": generated,
            "total_tokens": prompt + generated,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens()},
        });
        Self { usage: Some(counts), timings: Some(timings::to_json(usage)), ..self }
    }
}

impl Choice {
    fn new(content: Content, logprobs: Option<Logprobs>, finish: Option<Finish>) -> Self {
        Self { index: 0, content, logprobs, finish_reason: finish.map(Finish::reason) }
    }
}

fn whole_message(piece: &Piece) -> Value {
    let parts = message(piece, false);
    let no_text = if parts.contains_key("tool_calls") { Value::Null } else { "".into() };
    let frame = [("role", "assistant".into()), ("content", no_text), ("refusal", Value::Null)];
    frame.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(parts).collect()
}

/// Those fields of a message to which the piece adds something.
fn message(piece: &Piece, is_delta: bool) -> Map<String, Value> {
    let text = |text: &str| (!text.is_empty()).then(|| Value::from(text));
    let calls = Some(tool_calls(piece, is_delta)).filter(|calls| !calls.is_empty());
    let fields = [
        ("content", text(piece.text())),
        ("reasoning_content", text(piece.reasoning())),
        ("tool_calls", calls.map(Value::from)),
    ];
    fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

fn tool_calls(piece: &Piece, is_delta: bool) -> Vec<Value> {
    let calls = piece.tool_calls().chunk_by(|a, b| a.index() == b.index()).map(|parts| {
        let arguments: String = parts.iter().map(|part| part.arguments()).collect();
        let mut call = match parts[0].name() {
            Some(name) => json!({
                "id": random_id(CALL_ID_LENGTH),
                "type": "function",
                "function": {"name": name, "arguments": arguments},
            }),
            None => json!({"function": {"arguments": arguments}}),
        };
        if is_delta {
            call["index"] = parts[0].index().into();
        }
        call
    });
    calls.collect()
}

fn random_id(length: usize) -> String {
    iter::repeat_with(fastrand::alphanumeric).take(length).collect()
}
