//! Taking a request in: reading its body, finding its model, and waiting for a thread to work on it.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use futures_util::future::OptionFuture;
use siskin_llm::Cancel;
use tokio::sync::Semaphore;

use super::error::{ApiError, Result};
use super::fields::{self, Fields};
use super::incoming::{Incoming, Watch};
use super::served::Served;
use super::{App, LARGE_BODY, body};

/// A request that has arrived.
#[derive(Clone)]
pub struct Arrival {
    pub app: Arc<App>,
    pub served: Arc<Served>,
    pub time: Instant,
    /// Raised at a hang-up.
    pub cancel: Cancel,
}

/// A request whose body has yet to be read.
pub struct Intake {
    pub app: Arc<App>,
    pub incoming: Incoming,
    pub body: Body,
    /// Whether its route reads pictures, which may make it larger.
    pub takes_pictures: bool,
}

impl Intake {
    /// Refuses it at once if there is sure to be no room in the queue.
    pub fn unless_full(self) -> Result<Self> {
        let only = self.app.models.only();
        match only.is_some_and(|served| served.generator().is_ok_and(|it| it.scheduler.is_full())) {
            true => Err(self.refuse(ApiError::busy())),
            false => Ok(self),
        }
    }

    pub fn refuse(self, error: ApiError) -> ApiError {
        body::refuse(self.body, &self.app.args.limits, error)
    }

    /// Runs `work` on one of the preparing threads. A hang-up is noticed until the watch is dropped.
    pub async fn take<T: Send + 'static>(
        self,
        work: impl FnOnce(Arrival, Fields) -> Result<T> + Send + 'static,
    ) -> Result<(T, Watch)> {
        self.take_within(None, work).await
    }

    /// The same, for work that also needs one of a limit's permits.
    pub async fn take_within<T: Send + 'static>(
        self,
        limit: Option<Arc<Semaphore>>,
        work: impl FnOnce(Arrival, Fields) -> Result<T> + Send + 'static,
    ) -> Result<(T, Watch)> {
        let Self { app, incoming, body, takes_pictures } = self;
        let bytes = Arc::new(body::read(body, &app.args.limits, &app.body_budget).await?);
        let (time, watch, len) = (Instant::now(), incoming.watch(), bytes.len());
        let served = match app.models.only() {
            Some(served) => served,
            None => {
                let bytes = bytes.clone();
                let name = app.prepare(len, move || fields::model(&fields::text(&bytes)?)).await?;
                app.model(name.as_deref()).await?
            }
        };
        let arrival = Arrival { app: app.clone(), served, time, cancel: watch.cancel.clone() };
        let permit = OptionFuture::from(limit.map(Semaphore::acquire_owned)).await;
        let done = app.prepare(len, move || {
            let _permit = permit;
            arrival.app.body_budget.check_text(&bytes, takes_pictures)?;
            let fields = Fields::parse(&fields::text(&bytes)?)?;
            drop(bytes);
            work(arrival, fields)
        });
        Ok((done.await?, watch))
    }
}

impl App {
    /// Runs work on about so many bytes. Waiting here, and not in the threads' queue, frees them if
    /// the client hangs up.
    pub async fn prepare<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let large = (bytes > LARGE_BODY).then(|| self.large_preparers.clone().acquire_owned());
        let permits =
            (OptionFuture::from(large).await, self.preparers.clone().acquire_owned().await);
        let done = self.offload.run(move || {
            let _permits = permits;
            work()
        });
        done.await?
    }

    /// A model by its name, once it is loaded. Requests for the others go on meanwhile.
    pub async fn model(self: &Arc<Self>, name: Option<&str>) -> Result<Arc<Served>> {
        let index = self.models.find(name)?;
        if let Some(served) = self.models.get(index) {
            return Ok(served);
        }
        let (app, permit) = (self.clone(), self.loader.clone().acquire_owned().await);
        let load = move || {
            let _permit = permit;
            let retire =
                |old: &Served| old.cache_stats().into_iter().for_each(|it| app.metrics.retire(it));
            app.models.load(&app.args, index, &retire)
        };
        self.offload.run(load).await?
    }
}
