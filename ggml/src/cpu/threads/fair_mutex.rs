//! A lock that callers get in order of arrival.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use super::lock;
use crate::{Error, Result};

/// A value that callers use in turn. A waiting caller sleeps: if it waited inside rayon it could
/// steal a job that wants the same value, and deadlock.
pub(crate) struct FairMutex<T> {
    queue: Mutex<Queue>,
    advanced: Condvar,
    value: Mutex<T>,
}

#[derive(Default)]
struct Queue {
    issued: u64,
    serving: u64,
    holder: Option<ThreadId>,
}

/// Passes the lock to the next caller when dropped, even on a panic.
struct Ticket<'a, T>(&'a FairMutex<T>);

impl<T> FairMutex<T> {
    pub fn new(value: T) -> Self {
        Self { queue: Mutex::default(), advanced: Condvar::new(), value: Mutex::new(value) }
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let (mut queue, caller) = (lock(&self.queue), Some(thread::current().id()));
        if queue.holder == caller {
            return Err(Error::invalid_input(
                "a load's observer cannot use the context that loads",
            ));
        }
        let ticket = queue.issued;
        queue.issued += 1;
        let queue = self.advanced.wait_while(queue, |queue| queue.serving != ticket);
        queue.unwrap_or_else(PoisonError::into_inner).holder = caller;

        let _ticket = Ticket(self);
        work(&mut lock(&self.value))
    }
}

impl<T> Drop for Ticket<'_, T> {
    fn drop(&mut self) {
        let mut queue = lock(&self.0.queue);
        queue.holder = None;
        queue.serving += 1;
        if queue.serving != queue.issued {
            self.0.advanced.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callers_are_served_in_order_of_arrival() {
        let mutex = &FairMutex::new(Vec::new());
        let sign = |caller| {
            mutex.with(|order| {
                order.push(caller);
                Ok(order.clone())
            })
        };
        let line_up = thread::scope(|scope| {
            mutex.with(|_| {
                for caller in 0..6 {
                    scope.spawn(move || sign(caller).unwrap());
                    while lock(&mutex.queue).issued < caller + 2 {
                        thread::yield_now();
                    }
                }
                Ok(())
            })
        });
        assert_eq!(line_up.and_then(|()| sign(6)).unwrap(), [0, 1, 2, 3, 4, 5, 6]);
    }

    #[test]
    fn a_caller_does_not_wait_for_itself() {
        let mutex = FairMutex::new(());
        assert!(mutex.with(|()| mutex.with(|()| Ok(()))).is_err());
        assert!(mutex.with(|()| Ok(())).is_ok());
    }
}
