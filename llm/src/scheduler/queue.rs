//! The queue of requests and their unread pieces: all that callers share with the worker thread.
//!
//! A request has an entry from before its prompt is tokenised until its last piece is read. The
//! worker never waits for a reader, so the limit on entries is what bounds the unread pieces.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::generation::PreparedRequest;
use crate::{Error, ErrorKind, Piece, Result};

/// Names a request. Ids rise in order of arrival.
pub(super) type RequestId = u64;

pub(super) struct RequestQueue {
    capacity: usize,
    inner: Mutex<Inner>,
    has_work: Condvar,
}

#[derive(Default)]
struct Inner {
    entries: BTreeMap<RequestId, Entry>,
    last_id: RequestId,
    is_closed: bool,
}

#[derive(Default)]
struct Entry {
    status: Status,
    unread: VecDeque<Result<Piece>>,
    reader: Option<Waker>,
}

#[derive(Default)]
enum Status {
    #[default]
    Encoding,
    Waiting(Box<PreparedRequest>),
    Running,
    Ended,
}

/// Whether this ends its answer: it has a finish, or is an error.
pub(super) fn is_last(piece: &Result<Piece>) -> bool {
    !piece.as_ref().is_ok_and(|piece| piece.finish().is_none())
}

impl RequestQueue {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, inner: Mutex::default(), has_work: Condvar::new() }
    }

    pub fn is_full(&self) -> bool {
        self.lock().entries.len() >= self.capacity
    }

    pub fn running(&self) -> usize {
        self.lock().ids_where(Status::is_running).count()
    }

    pub fn waiting(&self) -> usize {
        self.lock().ids_where(Status::is_waiting).count()
    }

    pub fn reserve(&self) -> Result<RequestId> {
        let mut inner = self.lock();
        if inner.entries.len() >= self.capacity {
            let message = format!("busy with {} requests; try again shortly", self.capacity);
            return Err(Error::new(ErrorKind::Busy, message));
        }
        inner.last_id += 1;
        let id = inner.last_id;
        inner.entries.insert(id, Entry::default());
        Ok(id)
    }

    pub fn enqueue(&self, id: RequestId, request: PreparedRequest) {
        if let Some(entry) = self.lock().entries.get_mut(&id) {
            entry.status = Status::Waiting(Box::new(request));
        }
        self.has_work.notify_one();
    }

    /// Takes a request's next piece. With the last, its entry is free.
    pub fn poll_piece(&self, id: RequestId, reader: &Waker) -> Poll<Option<Result<Piece>>> {
        let mut inner = self.lock();
        let Some(entry) = inner.entries.get_mut(&id) else { return Poll::Ready(None) };
        let Some(piece) = entry.unread.pop_front() else {
            entry.reader = Some(reader.clone());
            return Poll::Pending;
        };
        if is_last(&piece) {
            inner.entries.remove(&id);
        }
        Poll::Ready(Some(piece))
    }

    pub fn abandon(&self, id: RequestId) {
        let entry = self.lock().entries.remove(&id);
        // What it holds may be large, so it is freed after the lock.
        drop(entry);
    }

    pub fn is_abandoned(&self, id: RequestId) -> bool {
        !self.lock().entries.contains_key(&id)
    }

    /// Sleeps until some request is waiting, or the queue is closed.
    pub fn wait_for_work(&self) {
        drop(self.has_work.wait_while(self.lock(), Inner::is_idle));
    }

    /// As [`wait_for_work`](Self::wait_for_work), and says whether all that time went by.
    pub fn stays_idle(&self, time: Duration) -> bool {
        let outcome = self.has_work.wait_timeout_while(self.lock(), time, Inner::is_idle);
        outcome.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    /// Takes the request that has waited longest. One that is cancelled needs no room in the batch,
    /// since it ends at the next step.
    pub fn start_next(&self, has_room: bool) -> Option<(RequestId, PreparedRequest)> {
        self.lock().entries.iter_mut().find_map(|(&id, entry)| {
            match mem::replace(&mut entry.status, Status::Running) {
                Status::Waiting(request) if has_room || request.is_cancelled() => {
                    return Some((id, *request));
                }
                other => entry.status = other,
            }
            None
        })
    }

    pub fn deliver(&self, pieces: Vec<(RequestId, Result<Piece>)>) {
        let (mut inner, mut readers) = (self.lock(), Vec::new());
        for (id, piece) in pieces {
            let Some(entry) = inner.entries.get_mut(&id) else { continue };
            if is_last(&piece) {
                entry.status = Status::Ended;
            }
            entry.unread.push_back(piece);
            readers.extend(entry.reader.take());
        }
        // A waker may run its reader at once.
        drop(inner);
        for reader in readers {
            // One caller's panic must not leave the others asleep.
            _ = panic::catch_unwind(|| reader.wake());
        }
    }

    /// Runs `work` until it returns, and cancels the requests that it leaves. A panic fails those
    /// that are running, but not those that wait, and `work` starts again.
    pub fn supervise(&self, mut work: impl FnMut()) {
        while panic::catch_unwind(AssertUnwindSafe(&mut work)).is_err() {
            let error = Error::new(ErrorKind::Internal, "the batch stopped on a panic");
            self.fail(Status::is_running, &error);
        }
        let error = Error::new(ErrorKind::Cancelled, "the scheduler was dropped");
        self.fail(|status| !matches!(status, Status::Ended), &error);
    }

    pub fn close(&self) {
        self.lock().is_closed = true;
        self.has_work.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.lock().is_closed
    }

    fn fail(&self, status: fn(&Status) -> bool, error: &Error) {
        let errors = self.lock().ids_where(status).map(|id| (id, Err(error.clone()))).collect();
        self.deliver(errors);
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn is_idle(&mut self) -> bool {
        !self.is_closed && self.ids_where(Status::is_waiting).next().is_none()
    }

    fn ids_where(&self, status: fn(&Status) -> bool) -> impl Iterator<Item = RequestId> {
        self.entries.iter().filter(move |(_, entry)| status(&entry.status)).map(|(&id, _)| id)
    }
}

impl Status {
    fn is_waiting(&self) -> bool {
        matches!(self, Self::Waiting(_))
    }

    fn is_running(&self) -> bool {
        matches!(self, Self::Running)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_fails_only_the_running_requests() {
        let queue = RequestQueue::new(2);
        let [running, later] = [(); 2].map(|()| queue.reserve().unwrap());
        queue.lock().entries.get_mut(&running).unwrap().status = Status::Running;
        let failure = |id| match queue.poll_piece(id, Waker::noop()) {
            Poll::Ready(Some(Err(error))) => Some(error.kind()),
            _ => None,
        };

        let mut seen = Vec::new();
        queue.supervise(|| {
            seen.push([running, later].map(failure));
            assert!(seen.len() > 1, "a fault in the first try");
        });
        assert_eq!(seen, [[None, None], [Some(ErrorKind::Internal), None]]);
        assert_eq!(failure(later), Some(ErrorKind::Cancelled));
    }
}
