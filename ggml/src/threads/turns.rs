//! A lock that callers get in order of arrival.

use std::sync::{Condvar, Mutex, PoisonError};

use super::lock;

/// A value that callers use in turn. A waiting caller sleeps: if it waited inside rayon it could
/// steal a job that wants the same value, and deadlock.
pub(crate) struct Turns<T> {
    queue: Mutex<Queue>,
    advanced: Condvar,
    value: Mutex<T>,
}

#[derive(Default)]
struct Queue {
    issued: u64,
    serving: u64,
}

/// Calls the next in the queue, even on a panic.
struct Turn<'a, T>(&'a Turns<T>);

impl<T> Turns<T> {
    pub fn new(value: T) -> Self {
        Self { queue: Mutex::default(), advanced: Condvar::new(), value: Mutex::new(value) }
    }

    pub fn take<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut queue = lock(&self.queue);
        let ticket = queue.issued;
        queue.issued += 1;
        let queue = self.advanced.wait_while(queue, |queue| queue.serving != ticket);
        drop(queue.unwrap_or_else(PoisonError::into_inner));

        let _turn = Turn(self);
        work(&mut lock(&self.value))
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        let mut queue = lock(&self.0.queue);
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
        let turns = &Turns::new(Vec::new());
        std::thread::scope(|scope| {
            turns.take(|_| {
                for caller in 0..6 {
                    scope.spawn(move || turns.take(|order| order.push(caller)));
                    while lock(&turns.queue).issued < caller + 2 {
                        std::thread::yield_now();
                    }
                }
            });
        });
        assert_eq!(turns.take(|order| order.clone()), [0, 1, 2, 3, 4, 5]);
    }
}
