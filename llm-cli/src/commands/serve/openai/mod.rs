//! `/v1/chat/completions` and `/v1/completions`. Every other route that generates comes through here.

pub mod adapters;
mod echo;
pub mod embeddings;
mod logprobs;
pub mod models;
mod request;
mod sampling;
mod unsupported;
mod writer;

use axum::response::Response;

use self::echo::Echo;
use self::request::{ApiRequest, ResponseOptions};
pub use self::request::{Endpoint, chat};
use self::writer::Completer;
use super::choices::{self, Choices};
use super::error::Result;
use super::fields::Fields;
use super::intake::{Arrival, Intake};
use super::reply::{self, Started};

pub async fn complete(intake: Intake, endpoint: Endpoint) -> Result<Response> {
    let start = move |arrival: Arrival, fields| {
        let (pieces, form) = submit(&arrival, endpoint, &fields)?;
        let echoes =
            if form.echoes { Echo::all(arrival.served.tokenizer(), &fields)? } else { Vec::new() };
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
    let (engine, most_tokens) =
        (&arrival.served.generator()?.engine, arrival.app.args.limits.answer_tokens());
    let request = ApiRequest::read(engine, most_tokens, endpoint, fields, &arrival.cancel)?;
    let form = request.form;
    Ok((choices::start(arrival, request.into_requests())?, form))
}
