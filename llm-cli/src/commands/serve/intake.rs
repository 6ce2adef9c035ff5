//! Taking a request in: reading its body, and waiting for a thread to work on it.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use futures_util::future::OptionFuture;
use siskin_llm::Cancel;

use super::body::{self, Received};
use super::error::Result;
use super::incoming::{Incoming, Watch};
use super::{App, LARGE_BODY};

/// A request whose body has arrived.
pub struct Arrival {
    pub app: Arc<App>,
    pub bytes: Received,
    pub time: Instant,
    /// Raised at a hang-up.
    pub cancel: Cancel,
}

/// Runs `work` on one of the preparing threads. A hang-up is noticed until the watch is dropped.
pub async fn take<T: Send + 'static>(
    app: &Arc<App>,
    incoming: Incoming,
    body: Body,
    work: impl FnOnce(Arrival) -> Result<T> + Send + 'static,
) -> Result<(T, Watch)> {
    let bytes = body::read(body, &app.args.limits, &app.body_budget).await?;
    let (time, watch) = (Instant::now(), incoming.watch());

    // Waiting here, and not in the threads' queue, frees the body if the client hangs up.
    let large = (bytes.len() > LARGE_BODY).then(|| app.large_preparers.clone().acquire_owned());
    let permits = (OptionFuture::from(large).await, app.preparers.clone().acquire_owned().await);
    let arrival = Arrival { app: app.clone(), bytes, time, cancel: watch.cancel.clone() };
    let done = app.offload.run(move || {
        let _permits = permits;
        arrival.app.body_budget.check_text(&arrival.bytes)?;
        work(arrival)
    });
    Ok((done.await??, watch))
}
