//! A ticket as a stream, which is accounted for however it ends.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use futures_util::Stream;
use siskin_llm::{Piece, Ticket, Usage};

use super::App;
use super::error::Result;
use super::openai::finish_reason;
use crate::terminal;

/// When a client hangs up, this is dropped with its connection, and that cancels the request.
pub struct Answer {
    ticket: Ticket,
    app: Arc<App>,
    arrived: Instant,
    usage: Option<Usage>,
    outcome: &'static str,
}

impl Answer {
    pub fn new(ticket: Ticket, app: Arc<App>, arrived: Instant) -> Self {
        Self { ticket, app, arrived, usage: None, outcome: "abandoned" }
    }

    fn note(&mut self, piece: &Piece) {
        if self.usage.replace(piece.usage()).is_none() {
            self.app.metrics.count_prompt(piece.usage(), self.arrived.elapsed());
        }
        self.app.metrics.count_generated(piece.tokens().len());
        self.outcome = piece.finish().map_or(self.outcome, finish_reason);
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
        let (usage, took) = (self.usage.unwrap_or_default(), self.arrived.elapsed());
        self.app.metrics.count_answer(self.outcome, took);
        if self.app.args.verbose {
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
