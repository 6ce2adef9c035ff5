//! What a client sends, and noticing when it hangs up.
//!
//! While it answers, hyper watches for the end of the connection only if nothing has come after the
//! request, not even a stray line end. So for that time we read on, and keep the bytes for it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use siskin_llm::Cancel;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::tcp::OwnedReadHalf;

/// The most that is kept of pipelined requests. Past it the connection closes after those that are
/// whole, and HTTP has the client send the others again.
const MOST_AHEAD: usize = 64 << 10;

/// The reading half of a connection. Its clones are all used by that connection's one task.
#[derive(Clone)]
pub struct Incoming(Arc<Mutex<State>>);

struct State {
    stream: OwnedReadHalf,
    ahead: VecDeque<u8>,
    has_overflowed: bool,
    is_watched: bool,
}

/// Lasts while a request is answered. Dropping it cancels whatever work is left.
pub struct Watch {
    incoming: Incoming,
    pub cancel: Cancel,
}

impl Incoming {
    pub fn new(stream: OwnedReadHalf) -> Self {
        let state =
            State { stream, ahead: VecDeque::new(), has_overflowed: false, is_watched: false };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Starts to watch for a hang-up. The request's body must have been read.
    pub fn watch(self) -> Watch {
        self.lock().is_watched = true;
        Watch { incoming: self, cancel: Cancel::new() }
    }

    /// Ends at a hang-up during a watch. Poll it after the connection, which may start a watch.
    pub async fn hung_up(&self) {
        poll_fn(|context| self.lock().poll_hung_up(context)).await;
    }

    pub fn poll_read(
        &self,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut state = self.lock();
        if state.ahead.is_empty() && !state.has_overflowed {
            return Pin::new(&mut state.stream).poll_read(context, buffer);
        }
        let count = state.ahead.len().min(buffer.remaining());
        buffer.put_slice(&state.ahead.make_contiguous()[..count]);
        state.ahead.drain(..count);
        Poll::Ready(Ok(()))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn poll_hung_up(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if !self.is_watched {
            return Poll::Pending;
        }
        let mut bytes = [0; 4096];
        loop {
            let mut buffer = ReadBuf::new(&mut bytes);
            let read = ready!(Pin::new(&mut self.stream).poll_read(context, &mut buffer));
            if read.is_err() || buffer.filled().is_empty() {
                return Poll::Ready(());
            }
            self.has_overflowed |= self.ahead.len() >= MOST_AHEAD;
            if !self.has_overflowed {
                self.ahead.extend(buffer.filled());
            }
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.cancel.cancel();
        self.incoming.lock().is_watched = false;
    }
}
