//! From pieces to a response and its events.

use std::sync::Arc;

use axum::response::sse::Event;
use serde_json::{Value, json};
use siskin_llm::{Finish, Piece};

use super::store::Stored;
use crate::commands::serve::blocks::{Blocks, Change, Kind};
use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;
use crate::commands::serve::intake::Arrival;
use crate::commands::serve::reply::{Writer, typed_event};
use crate::commands::serve::{App, unix_time};

pub struct Responder {
    app: Arc<App>,
    /// What the ids of the response and of its items have in common.
    key: String,
    response: Value,
    /// The JSON of its input, if it is to be stored.
    input: Option<String>,
    blocks: Blocks,
    events: usize,
}

/// The id of the response that an item is part of.
pub fn response_of(item: &str) -> String {
    format!("resp_{}", item.split('_').nth(1).unwrap_or(item))
}

impl Responder {
    pub fn new(arrival: &Arrival, fields: &Fields, items: &[Value]) -> Result<Self> {
        // With the id, anyone could read the conversation.
        let random = [getrandom::u64(), getrandom::u64()]
            .into_iter()
            .map(|it| it.map(|bits| format!("{bits:016x}")));
        let key = random.collect::<std::result::Result<String, _>>().map_err(ApiError::internal)?;
        let is_stored = fields.get("store")?.unwrap_or(true);
        let mut response = json!({
            "id": format!("resp_{key}"), "object": "response", "created_at": unix_time(),
            "model": arrival.served.name, "status": "in_progress", "store": is_stored,
            "output": [], "usage": null, "error": null, "incomplete_details": null,
        });
        let repeated = json!({
            "instructions": null, "max_output_tokens": null, "metadata": {}, "reasoning": null,
            "parallel_tool_calls": true, "previous_response_id": null, "temperature": null,
            "text": {"format": {"type": "text"}}, "tool_choice": "auto", "tools": [],
            "top_p": null, "truncation": "disabled",
        });
        for (name, usual) in repeated.as_object().into_iter().flatten() {
            response[name] = fields.raw(name).unwrap_or(usual).clone();
        }
        let input = is_stored.then(|| json!(items).to_string());
        Ok(Self {
            app: arrival.app.clone(),
            key,
            response,
            input,
            blocks: Blocks::default(),
            events: 0,
        })
    }

    /// An item, which is empty while it is in progress.
    fn item(&self, index: usize, status: &str) -> Value {
        let (block, is_new) = (&self.blocks.all[index], status == "in_progress");
        let (text, id) = (if is_new { "" } else { &block.text }, self.item_id(index));
        let content = Vec::from_iter(part(&block.kind, text).filter(|_| !is_new));
        match &block.kind {
            Kind::Thought => {
                json!({"id": id, "type": "reasoning", "status": status, "summary": [], "content": content})
            }
            Kind::Text => {
                json!({"id": id, "type": "message", "status": status, "role": "assistant", "content": content})
            }
            Kind::Call { id: call, name } => json!({
                "id": id, "type": "function_call", "status": status, "call_id": call, "name": name, "arguments": text,
            }),
        }
    }

    fn item_id(&self, index: usize) -> String {
        let prefix = match self.blocks.all[index].kind {
            Kind::Thought => "rs",
            Kind::Text => "msg",
            Kind::Call { .. } => "fc",
        };
        format!("{prefix}_{}_{index}", self.key)
    }

    /// Only the last item can have been cut short.
    fn finished_item(&self, index: usize, piece: &Piece) -> Value {
        self.item(
            index,
            if index + 1 == self.blocks.all.len() { status(piece) } else { "completed" },
        )
    }

    /// Completes the response, and stores it.
    fn finish(&mut self, last: &Piece) {
        let (usage, items) = (last.usage(), 0..self.blocks.all.len());
        self.response["output"] = items.map(|index| self.finished_item(index, last)).collect();
        self.response["status"] = status(last).into();
        if status(last) == "incomplete" {
            self.response["incomplete_details"] = json!({"reason": "max_output_tokens"});
        }
        self.response["usage"] = json!({
            "input_tokens": usage.prompt_tokens(),
            "input_tokens_details": {"cached_tokens": usage.cached_tokens(), "cache_write_tokens": 0},
            "output_tokens": usage.generated_tokens(),
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens()},
            "total_tokens": usage.prompt_tokens() + usage.generated_tokens(),
        });
        if let Some(input) = self.input.take() {
            let (id, response) = (format!("resp_{}", self.key), self.response.to_string());
            self.app.responses.add(Stored { id, input, response });
        }
    }

    /// The names and the fields of the events for a change to an item.
    fn changes(&self, index: usize, change: Change, piece: &Piece) -> Vec<(String, Value)> {
        let (block, id) = (&self.blocks.all[index], self.item_id(index));
        let (stream, key) = match block.kind {
            Kind::Thought => ("reasoning_text", "text"),
            Kind::Text => ("output_text", "text"),
            Kind::Call { .. } => ("function_call_arguments", "arguments"),
        };
        let within = |name: String, key: &str, value: Value| {
            let mut fields = json!({"output_index": index, "item_id": id, key: value});
            match &block.kind {
                Kind::Call { name, .. } => fields["name"] = name.as_str().into(),
                _ => (fields["content_index"], fields["logprobs"]) = (0.into(), json!([])),
            }
            (name, fields)
        };
        let of_part = |step, text| {
            part(&block.kind, text).map(|it| within(format!("content_part.{step}"), "part", it))
        };
        let of_item = |step, item| {
            Some((format!("output_item.{step}"), json!({"output_index": index, "item": item})))
        };
        let events = match change {
            Change::Start => {
                vec![of_item("added", self.item(index, "in_progress")), of_part("added", "")]
            }
            Change::Delta(text) => {
                vec![Some(within(format!("{stream}.delta"), "delta", text.into()))]
            }
            Change::Stop => vec![
                Some(within(format!("{stream}.done"), key, block.text.as_str().into())),
                of_part("done", &block.text),
                of_item("done", self.finished_item(index, piece)),
            ],
        };
        events.into_iter().flatten().collect()
    }

    fn about_all(&self, name: &str) -> (String, Value) {
        (name.into(), json!({"response": self.response}))
    }

    fn event(&mut self, (name, mut fields): (String, Value)) -> Event {
        fields["type"] = format!("response.{name}").into();
        fields["sequence_number"] = self.events.into();
        self.events += 1;
        typed_event(&fields)
    }

    fn opening(&self) -> Vec<(String, Value)> {
        let names = ["created", "in_progress"].into_iter().filter(|_| self.events == 0);
        names.map(|name| self.about_all(name)).collect()
    }
}

impl Writer for Responder {
    type Whole = Value;

    fn whole(&mut self, pieces: Vec<(usize, Piece)>) -> Value {
        let piece = Piece::from_iter(pieces.into_iter().map(|(_, piece)| piece));
        self.blocks.push(&piece);
        self.finish(&piece);
        self.response.take()
    }

    fn events(&mut self, _: usize, piece: &Piece) -> Vec<Event> {
        let mut events = self.opening();
        for (index, change) in self.blocks.push(piece) {
            events.extend(self.changes(index, change, piece));
        }
        if piece.finish().is_some() {
            self.finish(piece);
            events.push(self.about_all(status(piece)));
        }
        events.into_iter().map(|event| self.event(event)).collect()
    }

    fn failure(&mut self, error: &ApiError) -> Vec<Event> {
        let mut events = self.opening();
        self.response["status"] = "failed".into();
        self.response["error"] = json!({"code": "server_error", "message": error.message});
        events.push(self.about_all("failed"));
        events.into_iter().map(|event| self.event(event)).collect()
    }
}

fn part(kind: &Kind, text: &str) -> Option<Value> {
    match kind {
        Kind::Thought => Some(json!({"type": "reasoning_text", "text": text})),
        Kind::Text => {
            Some(json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []}))
        }
        Kind::Call { .. } => None,
    }
}

fn status(piece: &Piece) -> &'static str {
    if piece.finish().map(Finish::reason) == Some("length") { "incomplete" } else { "completed" }
}
