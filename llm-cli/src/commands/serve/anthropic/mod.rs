//! Anthropic's Messages API.

mod request;

use axum::Json;
use axum::http::StatusCode;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use siskin_llm::{Finish, Piece, Usage};

use super::blocks::{Blocks, Change, Kind};
use super::error::{ApiError, Result};
use super::fields::Fields;
use super::intake::{Arrival, Intake};
use super::openai::{self, Endpoint};
use super::reply::{self, Started, Writer, random_id, typed_event};

pub async fn answer(intake: Intake) -> Result<Response> {
    let start = |arrival: Arrival, fields| {
        let (pieces, form) =
            openai::submit(&arrival, Endpoint::Chat, &request::translate(fields)?)?;
        let (id, model) = (format!("msg_{}", random_id(24)), arrival.served.name.clone());
        let writer = Message { id, model, blocks: Blocks::default(), has_begun: false };
        Ok(Started { pieces, writer, is_streamed: form.is_streamed })
    };
    reply::answer(intake, start).await
}

pub fn count_tokens(arrival: &Arrival, fields: Fields) -> Result<Value> {
    Ok(json!({"input_tokens": openai::count_tokens(arrival, &request::translate(fields)?)?}))
}

/// Puts a response's error, if it is one, in this API's form.
pub fn reword(response: Response) -> Response {
    let Some(error) = response.extensions().get().map(error_json) else { return response };
    (response.into_parts().0, Json(error)).into_response()
}

fn error_json(error: &ApiError) -> Value {
    let kind = match error.status {
        StatusCode::UNAUTHORIZED => "authentication_error",
        StatusCode::FORBIDDEN => "permission_error",
        StatusCode::NOT_FOUND => "not_found_error",
        StatusCode::PAYLOAD_TOO_LARGE => "request_too_large",
        StatusCode::SERVICE_UNAVAILABLE => "overloaded_error",
        status if status.is_server_error() => "api_error",
        _ => "invalid_request_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": error.message}})
}

struct Message {
    id: String,
    model: String,
    blocks: Blocks,
    has_begun: bool,
}

impl Message {
    fn json(&self, content: Vec<Value>, ending: &Value, counts: Usage) -> Value {
        json!({
            "id": self.id, "type": "message", "role": "assistant", "model": self.model,
            "content": content, "usage": usage(counts),
            "stop_reason": ending["stop_reason"], "stop_sequence": ending["stop_sequence"],
        })
    }
}

impl Writer for Message {
    type Whole = Value;

    fn whole(&mut self, pieces: Vec<(usize, Piece)>) -> Value {
        let piece = Piece::from_iter(pieces.into_iter().map(|(_, piece)| piece));
        self.blocks.push(&piece);
        let content = self.blocks.all.iter().map(|it| block(&it.kind, &it.text)).collect();
        self.json(content, &ending(&piece), piece.usage())
    }

    fn events(&mut self, _: usize, piece: &Piece) -> Vec<Event> {
        let mut events = Vec::new();
        if !std::mem::replace(&mut self.has_begun, true) {
            let message = self.json(Vec::new(), &Value::Null, piece.usage());
            events.push(json!({"type": "message_start", "message": message}));
        }
        for (index, change) in self.blocks.push(piece) {
            let kind = &self.blocks.all[index].kind;
            events.push(match change {
                Change::Start => json!({"type": "content_block_start", "index": index, "content_block": block(kind, "")}),
                Change::Delta(text) => json!({"type": "content_block_delta", "index": index, "delta": delta(kind, &text)}),
                Change::Stop => json!({"type": "content_block_stop", "index": index}),
            });
        }
        if piece.finish().is_some() {
            let (delta, usage) = (ending(piece), usage(piece.usage()));
            events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
            events.push(json!({"type": "message_stop"}));
        }
        events.iter().map(typed_event).collect()
    }

    fn failure(&mut self, error: &ApiError) -> Vec<Event> {
        vec![typed_event(&error_json(error))]
    }
}

fn block(kind: &Kind, text: &str) -> Value {
    match kind {
        Kind::Thought => json!({"type": "thinking", "thinking": text, "signature": ""}),
        Kind::Text => json!({"type": "text", "text": text}),
        Kind::Call { id, name } => {
            // A call that was cut short has no arguments, and the reason for stopping says why.
            let input = serde_json::from_str(text).unwrap_or(json!({}));
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }
    }
}

fn delta(kind: &Kind, text: &str) -> Value {
    match kind {
        Kind::Thought => json!({"type": "thinking_delta", "thinking": text}),
        Kind::Text => json!({"type": "text_delta", "text": text}),
        Kind::Call { .. } => json!({"type": "input_json_delta", "partial_json": text}),
    }
}

fn ending(last: &Piece) -> Value {
    let reason = match last.finish() {
        Some(Finish::StopString) => "stop_sequence",
        Some(Finish::TokenLimit) => "max_tokens",
        Some(Finish::ContextFull) => "model_context_window_exceeded",
        Some(Finish::ToolCalls) => "tool_use",
        _ => "end_turn",
    };
    json!({"stop_reason": reason, "stop_sequence": last.stop_string()})
}

/// Here the cached tokens are not among the input's.
fn usage(usage: Usage) -> Value {
    json!({
        "input_tokens": crate::timings::tokens_read(usage),
        "cache_read_input_tokens": usage.cached_tokens(),
        "cache_creation_input_tokens": 0,
        "output_tokens": usage.generated_tokens(),
    })
}
