//! Sending an answer in any format, whole or as server-sent events.

use std::future::ready;

use axum::Json;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use siskin_llm::Piece;

use super::choices::Choices;
use super::error::{ApiError, Result};
use super::fields::Fields;
use super::intake::{Arrival, Intake};

/// How one API writes a request's pieces. Each comes with the number of its choice.
pub trait Writer: Send + 'static {
    type Whole: Serialize;

    fn whole(&mut self, pieces: Vec<(usize, Piece)>) -> Self::Whole;

    fn events(&mut self, choice: usize, piece: &Piece) -> Vec<Event>;

    fn failure(&mut self, error: &ApiError) -> Vec<Event>;

    /// What ends every stream.
    fn closing(&self) -> Option<Event> {
        None
    }
}

pub struct Started<W> {
    pub pieces: Choices,
    pub writer: W,
    pub is_streamed: bool,
}

/// Takes a request in, has `start` read and submit it, and sends its answer.
pub async fn answer<W: Writer>(
    intake: Intake,
    start: impl FnOnce(Arrival, Fields) -> Result<Started<W>> + Send + 'static,
) -> Result<Response> {
    let app = intake.app.clone();
    let (Started { pieces, mut writer, is_streamed }, watch) =
        intake.unless_full()?.take(start).await?;
    if !is_streamed {
        let pieces = pieces.try_collect().await?;
        // With logprobs the JSON can be megabytes, so it is not written on the HTTP thread.
        return app.offload.run(move || Json(writer.whole(pieces)).into_response()).await;
    }
    let closing = writer.closing();
    let events = stream::unfold(Some((pieces, writer)), |state| async {
        let (mut pieces, mut writer) = state?;
        Some(match pieces.next().await? {
            Ok((choice, piece)) => (writer.events(choice, &piece), Some((pieces, writer))),
            Err(error) => (writer.failure(&error), None),
        })
    });
    let end = stream::once(ready(watch)).map(move |_watch| Vec::from_iter(closing.clone()));
    let events = events.chain(end).flat_map(stream::iter).map(Ok::<_, axum::Error>);
    // Comments keep proxies from giving up on a long wait, and the header stops nginx from buffering.
    let events = Sse::new(events).keep_alive(KeepAlive::new());
    Ok(([("x-accel-buffering", "no")], events).into_response())
}

pub fn event(data: &impl Serialize) -> Event {
    Event::default().json_data(data).expect("an event's keys are all text")
}

/// An event that is named by its `type`.
pub fn typed_event(data: &serde_json::Value) -> Event {
    Event::default().event(data["type"].as_str().unwrap_or_default()).data(data.to_string())
}

/// Mistral's templates take back only ids of this length.
pub fn call_id() -> String {
    random_id(9)
}

pub fn random_id(length: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(length).collect()
}
