//! OpenAI's Responses API.

mod request;
mod store;
mod writer;

use axum::response::Response;
use serde_json::{Value, json};

pub use self::store::Store;
use self::writer::Responder;
use super::error::{ApiError, Result};
use super::fields::Fields;
use super::intake::{Arrival, Intake};
use super::openai::{self, Endpoint};
use super::reply::{self, Started};

pub async fn answer(intake: Intake) -> Result<Response> {
    let start = |arrival: Arrival, fields: Fields| {
        let items = conversation(&arrival, &fields)?;
        let writer = Responder::new(&arrival, &fields, &items)?;
        let fields = request::translate(fields, &items)?;
        let (pieces, form) = openai::submit(&arrival, Endpoint::Chat, &fields)?;
        Ok(Started { pieces, writer, is_streamed: form.is_streamed })
    };
    reply::answer(intake, start).await
}

pub fn count_tokens(arrival: &Arrival, fields: Fields) -> Result<Value> {
    let items = conversation(arrival, &fields)?;
    let tokens = openai::count_tokens(arrival, &request::translate(fields, &items)?)?;
    Ok(json!({"object": "response.input_tokens", "input_tokens": tokens}))
}

/// The items of the previous response, and then the request's own, with references filled in.
fn conversation(arrival: &Arrival, fields: &Fields) -> Result<Vec<Value>> {
    let (store, mut items) = (&arrival.app.responses, Vec::new());
    let parse = |json: &str| serde_json::from_str::<Vec<Value>>(json).map_err(ApiError::internal);
    let output = |response: &str| -> Result<Vec<Value>> {
        let response = Fields::parse(response)?;
        Ok(response.list("output")?.into())
    };
    if let Some(id) = fields.get("previous_response_id")? {
        let previous = store.get(id)?;
        arrival.app.body_budget.check_text(previous.input.as_bytes(), true)?;
        items = [parse(&previous.input)?, output(&previous.response)?].concat();
    }
    // A short reference stands for a long item, so what they come to is limited as a body is.
    let mut room = arrival.app.body_budget.most_text();
    for item in request::items(fields)? {
        if item["type"] != "item_reference" {
            items.push(item);
            continue;
        }
        let id = super::turns::string(request::INPUT, &item, "id")?;
        let stored = store.get(&writer::response_of(id))?;
        let fault =
            |what| ApiError::in_field(request::INPUT, format_args!("the item {id:.100} {what}"));
        room = room
            .checked_sub(stored.response.len())
            .ok_or_else(|| fault("is one reference too many"))?;
        let found = output(&stored.response)?.into_iter().find(|item| item["id"] == id);
        items.push(found.ok_or_else(|| fault("is unknown"))?);
    }
    Ok(items)
}
