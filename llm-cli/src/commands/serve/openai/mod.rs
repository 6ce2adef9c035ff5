//! `/v1/chat/completions` and `/v1/completions`.

pub mod adapters;
pub mod embeddings;
mod fields;
mod logprobs;
mod reply;
mod request;
mod sampling;
mod unsupported;

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use siskin_llm::Piece;

use self::reply::Reply;
use self::request::ApiRequest;
pub use self::request::Endpoint;
use super::answer::Answer;
use super::error::{ApiError, Result};
use super::incoming::{Incoming, Watch};
use super::intake::{self, Arrival};
use super::served::Generator;
use super::{App, body};

pub async fn complete(
    app: Arc<App>,
    endpoint: Endpoint,
    incoming: Incoming,
    body: Body,
) -> Result<Response> {
    if app.served.generator().is_ok_and(|it| it.scheduler.is_full()) {
        return Err(body::refuse(body, &app.args.limits, ApiError::busy()));
    }
    let submit = move |Arrival { app, bytes, time, cancel }| {
        let (Generator { engine, scheduler }, most_tokens) =
            (app.served.generator()?, app.args.limits.answer_tokens());
        let ApiRequest { request, form } =
            ApiRequest::parse(engine, most_tokens, endpoint, &bytes, &cancel)?;
        drop(bytes);
        if cancel.is_cancelled() {
            return Err(ApiError::invalid("the client has hung up"));
        }
        let ticket = scheduler.submit_request(&request)?;
        Ok((form, Answer::new(ticket, app.clone(), time), Reply::new(app, endpoint, form)))
    };
    let ((form, answer, reply), watch) = intake::take(&app, incoming, body, submit).await?;
    match form.is_streamed {
        true => Ok(streamed(answer, reply, watch)),
        false => whole(&app, answer, reply).await,
    }
}

async fn whole(app: &App, answer: Answer, mut reply: Reply) -> Result<Response> {
    let pieces: Vec<Piece> = answer.try_collect().await?;
    // With logprobs the JSON can be megabytes, so it is not written on the HTTP thread.
    let write = move || Json(reply.whole(&Piece::from_iter(pieces))).into_response();
    app.offload.run(write).await
}

fn streamed(answer: Answer, mut reply: Reply, watch: Watch) -> Response {
    let event = Event::default;
    let events = answer.flat_map(move |piece| {
        stream::iter(match piece {
            Ok(piece) => {
                reply.chunks(&piece).iter().map(|chunk| event().json_data(chunk)).collect()
            }
            Err(error) => vec![event().json_data(error.to_json())],
        })
    });
    let events = events.chain(stream::once(async move {
        drop(watch);
        Ok(event().data("[DONE]"))
    }));
    // Comments keep proxies from giving up on a long wait, and the header stops nginx from buffering.
    let events = Sse::new(events).keep_alive(KeepAlive::new());
    ([("x-accel-buffering", "no")], events).into_response()
}
