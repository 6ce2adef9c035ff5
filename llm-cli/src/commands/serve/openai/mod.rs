//! `/v1/chat/completions` and `/v1/completions`. Every other route that generates comes through here.

pub mod adapters;
pub mod embeddings;
mod logprobs;
pub mod models;
mod prompts;
mod request;
mod sampling;
mod unsupported;
mod writer;

use axum::response::Response;

pub use self::prompts::chat;
pub use self::request::Endpoint;
use self::request::{ApiRequest, ResponseOptions};
use self::writer::Completer;
use super::choices::{self, Choices};
use super::error::Result;
use super::fields::Fields;
use super::intake::{Arrival, Intake};
use super::reply::{self, Started};

pub async fn complete(intake: Intake, endpoint: Endpoint) -> Result<Response> {
    let start = move |arrival: Arrival, fields| {
        let mut request = read(&arrival, endpoint, &fields)?;
        let (form, echoes) = (request.form, std::mem::take(&mut request.echoes));
        let pieces = choices::start(&arrival, request.into_requests())?;
        let writer = Completer::new(arrival.served, endpoint, form, echoes);
        Ok(Started { pieces, writer, is_streamed: form.is_streamed })
    };
    reply::answer(intake, start).await
}

pub fn submit(
    arrival: &Arrival,
    endpoint: Endpoint,
    fields: &Fields,
) -> Result<(Choices, ResponseOptions)> {
    let request = read(arrival, endpoint, fields)?;
    let form = request.form;
    Ok((choices::start(arrival, request.into_requests())?, form))
}

/// The length of a chat request's prompt.
pub fn count_tokens(arrival: &Arrival, fields: &Fields) -> Result<usize> {
    let engine = &arrival.served.generator()?.engine;
    Ok(engine.model.count_tokens(&engine.model.chat_prompt(&chat(engine, fields)?)?)?)
}

fn read(arrival: &Arrival, endpoint: Endpoint, fields: &Fields) -> Result<ApiRequest> {
    let (engine, limits) = (&arrival.served.generator()?.engine, &arrival.app.args.limits);
    ApiRequest::read(engine, limits.answer_tokens(), endpoint, fields, &arrival.cancel)
}
