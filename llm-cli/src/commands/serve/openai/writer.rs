//! From pieces to the objects of a response, whole or in chunks.

use std::mem;
use std::sync::Arc;

use axum::response::sse::Event;
use serde::Serialize;
use serde_json::{Map, Value, json};
use siskin_llm::{Finish, Piece, Usage};

use super::Endpoint;
use super::logprobs::{self, Logprobs};
use super::prompts::Echo;
use super::request::ResponseOptions;
use crate::commands::serve::error::ApiError;
use crate::commands::serve::reply::{Writer, call_id, event, random_id};
use crate::commands::serve::served::Served;
use crate::commands::serve::unix_time;
use crate::timings;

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

pub struct Completer {
    served: Arc<Served>,
    endpoint: Endpoint,
    form: ResponseOptions,
    /// One for each prompt, if they are echoed.
    echoes: Vec<Echo>,
    id: String,
    created: u64,
    progress: Vec<Progress>,
}

/// How far a choice has got.
#[derive(Clone, Copy, Default)]
struct Progress {
    has_begun: bool,
    /// The characters that logprobs have covered.
    offset: usize,
    /// Once it has finished.
    usage: Option<Usage>,
}

impl Writer for Completer {
    type Whole = Completion;

    fn whole(&mut self, pieces: Vec<(usize, Piece)>) -> Completion {
        let mut grouped = vec![Vec::new(); self.progress.len()];
        pieces.into_iter().for_each(|(index, piece)| grouped[index].push(piece));
        let choices =
            grouped.into_iter().map(Piece::from_iter).enumerate().map(|(index, piece)| {
                let (text, logprobs) = self.advance(index, &piece);
                let content = match self.endpoint {
                    Endpoint::Chat => Content::Message(whole_message(&piece)),
                    Endpoint::Text => Content::Text(text),
                };
                Choice::new(index, content, logprobs, piece.finish())
            });
        let choices = choices.collect();
        self.with_usage(self.completion(choices))
    }

    /// As with OpenAI, the role, the reason for finishing and the usage each have a chunk of their own.
    fn events(&mut self, index: usize, piece: &Piece) -> Vec<Event> {
        let mut choices = Vec::new();
        if !self.progress[index].has_begun && self.endpoint == Endpoint::Chat {
            let role = json!({"role": "assistant", "content": ""});
            choices.push(Choice::new(index, Content::Delta(role), None, None));
        }
        let (delta, (text, logprobs)) = (message(piece, true), self.advance(index, piece));
        if !delta.is_empty() || !text.is_empty() || logprobs.is_some() {
            choices.push(Choice::new(index, self.delta(delta, text), logprobs, None));
        }
        if piece.finish().is_some() {
            choices.push(Choice::new(
                index,
                self.delta(Map::new(), String::new()),
                None,
                piece.finish(),
            ));
        }
        let mut chunks = Vec::from_iter(choices.into_iter().map(|it| self.completion(vec![it])));
        if self.form.streams_usage && self.progress.iter().all(|it| it.usage.is_some()) {
            chunks.push(self.with_usage(self.completion(Vec::new())));
        }
        if let Some(last) = chunks.last_mut().filter(|_| self.form.streams_timings) {
            last.timings = Some(timings::to_json(piece.usage()));
        }
        chunks.iter().map(event).collect()
    }

    fn failure(&mut self, error: &ApiError) -> Vec<Event> {
        vec![event(&error.to_json())]
    }

    fn closing(&self) -> Option<Event> {
        Some(Event::default().data("[DONE]"))
    }
}

impl Completer {
    pub fn new(
        served: Arc<Served>,
        endpoint: Endpoint,
        form: ResponseOptions,
        echoes: Vec<Echo>,
    ) -> Self {
        let prefix = if endpoint == Endpoint::Chat { "chatcmpl" } else { "cmpl" };
        let (id, progress) = (
            format!("{prefix}-{}", random_id(24)),
            vec![Progress::default(); form.prompts * form.each],
        );
        Self { served, endpoint, form, echoes, id, created: unix_time(), progress }
    }

    /// The text and the logprobs that a piece adds to a choice. The first brings the echo.
    fn advance(&mut self, index: usize, piece: &Piece) -> (String, Option<Logprobs>) {
        let (progress, tokenizer) = (&mut self.progress[index], self.served.tokenizer());
        let echo = self.echoes.get(index / self.form.each);
        let is_first = !mem::replace(&mut progress.has_begun, true);
        progress.usage = piece.finish().map(|_| piece.usage());

        let due = echo.filter(|_| is_first);
        let mut entries =
            logprobs::prompt_entries(due.and_then(|it| it.first_token), piece, tokenizer);
        entries.extend(logprobs::entries(piece, tokenizer, echo.is_some()));
        let has_logprobs = self.form.has_logprobs && !(self.form.is_streamed && entries.is_empty());
        let logprobs = has_logprobs.then(|| match self.endpoint {
            Endpoint::Chat => Logprobs::for_chat(entries),
            Endpoint::Text => {
                Logprobs::for_text(entries, &mut progress.offset, echo.map_or(0, |it| it.lead))
            }
        });
        ([due.map_or("", |echo| &echo.text), piece.text()].concat(), logprobs)
    }

    fn delta(&self, message: Map<String, Value>, text: String) -> Content {
        match self.endpoint {
            Endpoint::Chat => Content::Delta(message.into()),
            Endpoint::Text => Content::Text(text),
        }
    }

    fn completion(&self, choices: Vec<Choice>) -> Completion {
        let object = match self.endpoint {
            Endpoint::Chat if self.form.is_streamed => "chat.completion.chunk",
            Endpoint::Chat => "chat.completion",
            Endpoint::Text => "text_completion",
        };
        let (id, model) = (self.id.clone(), self.served.name.clone());
        Completion { id, object, created: self.created, model, choices, usage: None, timings: None }
    }

    /// A prompt counts once, however many choices it has. The timings are the first choice's.
    fn with_usage(&self, completion: Completion) -> Completion {
        let all = Vec::from_iter(self.progress.iter().map(|it| it.usage.unwrap_or_default()));
        let of_prompts = |count: fn(&Usage) -> usize| -> usize {
            all.chunks(self.form.each).filter_map(|own| own.iter().map(count).min()).sum()
        };
        let (prompt, generated) = (
            of_prompts(Usage::prompt_tokens),
            all.iter().map(Usage::generated_tokens).sum::<usize>(),
        );
        let counts = json!({
            "prompt_tokens": prompt,
            "completion_tokens": generated,
            "total_tokens": prompt + generated,
            "prompt_tokens_details": {"cached_tokens": of_prompts(Usage::cached_tokens)},
        });
        Completion { usage: Some(counts), timings: Some(timings::to_json(all[0])), ..completion }
    }
}

impl Choice {
    fn new(
        index: usize,
        content: Content,
        logprobs: Option<Logprobs>,
        finish: Option<Finish>,
    ) -> Self {
        Self { index, content, logprobs, finish_reason: finish.map(Finish::reason) }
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
                "id": call_id(),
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
