//! A caller's end of a request.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use super::queue::{RequestId, RequestQueue};
use crate::{Piece, Result};

/// The answer to a request that a [`Scheduler`](super::Scheduler) has taken. Iterating waits for
/// each piece, and after an error there are no more.
///
/// The answer is written whether or not it is read, so a slow reader holds up no one. It counts
/// against the queue until its last piece is read. Dropping the ticket cancels the request.
#[must_use = "dropping it cancels the request"]
pub struct Ticket {
    queue: Arc<RequestQueue>,
    id: RequestId,
}

impl Ticket {
    pub(super) fn new(queue: Arc<RequestQueue>, id: RequestId) -> Self {
        Self { queue, id }
    }

    /// The next piece, for asynchronous code on any runtime. If there is none yet, the context's
    /// waker is woken when there is.
    pub fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Piece>>> {
        self.queue.poll_piece(self.id, context.waker())
    }
}

impl Iterator for Ticket {
    type Item = Result<Piece>;

    fn next(&mut self) -> Option<Self::Item> {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            match self.queue.poll_piece(self.id, &waker) {
                Poll::Ready(piece) => return piece,
                Poll::Pending => thread::park(),
            }
        }
    }
}

impl FusedIterator for Ticket {}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.queue.abandon(self.id);
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Ticket").field(&self.id).finish()
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
