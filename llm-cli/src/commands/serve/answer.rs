//! A request's pieces as an async stream, which updates the metrics however it ends.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::Stream;
use siskin_llm::{Finish, Piece, Request, Ticket, Usage};

use super::error::{ApiError, Result};
use super::intake::Arrival;
use crate::terminal;

/// When a client hangs up, this is dropped with its connection, and that cancels the request.
pub struct Answer {
    ticket: Ticket,
    /// It keeps the model loaded.
    arrival: Arrival,
    usage: Option<Usage>,
    outcome: &'static str,
}

impl Answer {
    pub fn submit(arrival: &Arrival, request: &Request) -> Result<Self> {
        if arrival.cancel.is_cancelled() {
            return Err(ApiError::invalid("the client has hung up"));
        }
        let ticket = arrival.served.generator()?.scheduler.submit_request(request)?;
        Ok(Self { ticket, arrival: arrival.clone(), usage: None, outcome: "abandoned" })
    }

    fn note(&mut self, piece: &Piece) {
        if self.usage.replace(piece.usage()).is_none() {
            self.arrival.app.metrics.count_prompt(piece.usage(), self.arrival.time.elapsed());
        }
        self.arrival.app.metrics.count_generated(piece.tokens().len());
        self.outcome = piece.finish().map_or(self.outcome, Finish::reason);
    }
}

impl Stream for Answer {
    type Item = Result<Piece>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = ready!(self.ticket.poll_next(context));
        match &next {
            Some(Ok(piece)) => self.note(piece),
            Some(Err(error)) => {
                terminal::warning(format_args!("an answer failed: {error}"));
                self.outcome = "error";
            }
            None => {}
        }
        Poll::Ready(next.map(|piece| Ok(piece?)))
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        let (usage, took) = (self.usage.unwrap_or_default(), self.arrival.time.elapsed());
        self.arrival.app.metrics.count_answer(self.outcome, took);
        if self.arrival.app.args.verbose {
            terminal::aside(format_args!(
                "{} | {took:.2?} | prompt tokens: {} ({} cached) | new tokens: {}\n",
                self.outcome,
                usage.prompt_tokens(),
                usage.cached_tokens(),
                usage.generated_tokens(),
            ));
        }
    }
}
