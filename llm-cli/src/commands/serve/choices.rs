//! The answers to one request, as one stream. A request for several takes no more of the queue at a
//! time than can be answered at once.

use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use siskin_llm::{Piece, Request};

use super::answer::Answer;
use super::error::{ApiError, Result};
use super::intake::Arrival;

/// How soon a later choice tries again, if others have taken its place in the queue.
const RETRY: Duration = Duration::from_millis(20);

/// Each piece, with the number of its choice.
pub type Choices = BoxStream<'static, Result<(usize, Piece)>>;

/// Submits the first request on this thread, so that its faults come before any reply.
pub fn start(
    arrival: &Arrival,
    mut requests: impl Iterator<Item = Request> + Send + 'static,
) -> Result<Choices> {
    let first = requests.next().ok_or_else(|| ApiError::invalid("there is nothing to answer"))?;
    let (first, arrival) = (Answer::submit(arrival, &first)?, arrival.clone());
    let at_once = arrival.app.args.limits.parallel.get();
    let later = requests.map(move |request| when_there_is_room(arrival.clone(), request).boxed());
    let all = [async { Ok(first) }.boxed()].into_iter().chain(later).enumerate();
    let numbered =
        all.map(|(index, answer)| answer.try_flatten_stream().map_ok(move |piece| (index, piece)));
    Ok(stream::iter(numbered).flatten_unordered(at_once).boxed())
}

async fn when_there_is_room(arrival: Arrival, request: Request) -> Result<Answer> {
    loop {
        let (own, request) = (arrival.clone(), request.clone());
        // The prompt's size is unknown here, so it waits its turn among the large ones.
        match arrival.app.prepare(usize::MAX, move || Answer::submit(&own, &request)).await {
            Err(error) if error.is_busy => tokio::time::sleep(RETRY).await,
            outcome => return outcome,
        }
    }
}
