//! Where callers leave requests and collect pieces: all that they share with the worker.
//!
//! A request holds a place from before its prompt is encoded until its last piece is read. The
//! worker never waits for a reader, so the number of places is what bounds the unread pieces.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

use crate::generation::PreparedRequest;
use crate::{Error, ErrorKind, Piece, Result};

/// Names a request. Numbers rise in order of arrival.
pub(super) type Number = u64;

pub(super) struct Desk {
    capacity: usize,
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    places: BTreeMap<Number, Place>,
    issued: Number,
    is_closed: bool,
}

#[derive(Default)]
struct Place {
    stage: Stage,
    unread: VecDeque<Result<Piece>>,
    reader: Option<Waker>,
}

#[derive(Default)]
enum Stage {
    #[default]
    Encoding,
    Waiting(Box<PreparedRequest>),
    Running,
    Ended,
}

/// Whether nothing follows this in its answer.
pub(super) fn is_last(piece: &Result<Piece>) -> bool {
    !piece.as_ref().is_ok_and(|piece| piece.finish().is_none())
}

impl Desk {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default(), has_work: Condvar::new() }
    }

    pub fn is_full(&self) -> bool {
        self.lock().places.len() >= self.capacity
    }

    pub fn running(&self) -> usize {
        self.lock().at(Stage::is_running).count()
    }

    pub fn waiting(&self) -> usize {
        self.lock().at(Stage::is_waiting).count()
    }

    pub fn reserve(&self) -> Result<Number> {
        let mut state = self.lock();
        if state.places.len() >= self.capacity {
            let message = format!("busy with {} requests; try again shortly", self.capacity);
            return Err(Error::new(ErrorKind::Busy, message));
        }
        state.issued += 1;
        let number = state.issued;
        state.places.insert(number, Place::default());
        Ok(number)
    }

    pub fn enqueue(&self, number: Number, request: PreparedRequest) {
        if let Some(place) = self.lock().places.get_mut(&number) {
            place.stage = Stage::Waiting(Box::new(request));
        }
        self.has_work.notify_one();
    }

    /// Takes a request's next piece. With the last, its place is free.
    pub fn collect(&self, number: Number, reader: &Waker) -> Poll<Option<Result<Piece>>> {
        let mut state = self.lock();
        let Some(place) = state.places.get_mut(&number) else { return Poll::Ready(None) };
        let Some(piece) = place.unread.pop_front() else {
            place.reader = Some(reader.clone());
            return Poll::Pending;
        };
        if is_last(&piece) {
            state.places.remove(&number);
        }
        Poll::Ready(Some(piece))
    }

    pub fn abandon(&self, number: Number) {
        let place = self.lock().places.remove(&number);
        // What it holds may be large, so it is freed after the lock.
        drop(place);
    }

    pub fn is_abandoned(&self, number: Number) -> bool {
        !self.lock().places.contains_key(&number)
    }

    /// Sleeps until some request is waiting, or the desk is closed.
    pub fn wait_for_work(&self) {
        let is_idle =
            |state: &mut State| !state.is_closed && state.at(Stage::is_waiting).next().is_none();
        drop(self.has_work.wait_while(self.lock(), is_idle));
    }

    /// Takes the request that has waited longest.
    pub fn start_next(&self) -> Option<(Number, PreparedRequest)> {
        self.lock().places.iter_mut().find_map(|(&number, place)| {
            match mem::replace(&mut place.stage, Stage::Running) {
                Stage::Waiting(request) => return Some((number, *request)),
                other => place.stage = other,
            }
            None
        })
    }

    pub fn deliver(&self, pieces: Vec<(Number, Result<Piece>)>) {
        let (mut state, mut readers) = (self.lock(), Vec::new());
        for (number, piece) in pieces {
            let Some(place) = state.places.get_mut(&number) else { continue };
            if is_last(&piece) {
                place.stage = Stage::Ended;
            }
            place.unread.push_back(piece);
            readers.extend(place.reader.take());
        }
        // A waker may run its reader at once.
        drop(state);
        for reader in readers {
            // One caller's panic must not leave the others asleep.
            _ = panic::catch_unwind(|| reader.wake());
        }
    }

    /// Runs `work` until it returns, and cancels the requests that it leaves. A panic fails those
    /// that are running, but not those that wait, and `work` starts again.
    pub fn attend(&self, mut work: impl FnMut()) {
        while panic::catch_unwind(AssertUnwindSafe(&mut work)).is_err() {
            let error = Error::new(ErrorKind::Internal, "the batch stopped on a panic");
            self.fail(Stage::is_running, &error);
        }
        let error = Error::new(ErrorKind::Cancelled, "the scheduler was dropped");
        self.fail(|stage| !matches!(stage, Stage::Ended), &error);
    }

    pub fn close(&self) {
        self.lock().is_closed = true;
        self.has_work.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.lock().is_closed
    }

    fn fail(&self, stage: fn(&Stage) -> bool, error: &Error) {
        let errors = self.lock().at(stage).map(|number| (number, Err(error.clone()))).collect();
        self.deliver(errors);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn at(&self, stage: fn(&Stage) -> bool) -> impl Iterator<Item = Number> {
        self.places.iter().filter(move |(_, place)| stage(&place.stage)).map(|(&number, _)| number)
    }
}

impl Stage {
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
        let desk = Desk::new(2);
        let [running, later] = [(); 2].map(|()| desk.reserve().unwrap());
        desk.lock().places.get_mut(&running).unwrap().stage = Stage::Running;
        let failure = |number| match desk.collect(number, Waker::noop()) {
            Poll::Ready(Some(Err(error))) => Some(error.kind()),
            _ => None,
        };

        let mut seen = Vec::new();
        desk.attend(|| {
            seen.push([running, later].map(failure));
            assert!(seen.len() > 1, "a fault in the first try");
        });
        assert_eq!(seen, [[None, None], [Some(ErrorKind::Internal), None]]);
        assert_eq!(failure(later), Some(ErrorKind::Cancelled));
    }
}
