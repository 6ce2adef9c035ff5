//! The thread that steps the batch.

use std::collections::BTreeMap;

use super::queue::{RequestId, RequestQueue, is_last};
use super::sessions::IdleSessions;
use crate::{Batch, Job, Model};

/// The most prefill tokens in a pass while other requests are running. More would delay their
/// decoding, and fewer would slow the prefill.
const SHARED_PREFILL_CHUNK: usize = 64;

/// The most prefill tokens in a pass when one request is running. A new one waits for that pass.
const LONE_PREFILL_CHUNK: usize = 256;

/// Short prompts go first, but in one pass of this many the oldest does, so that none starves.
const OLDEST_FIRST_EVERY: usize = 4;

/// Answers requests until the queue is closed.
pub(super) fn run(model: &Model, queue: &RequestQueue, parallel: usize) {
    queue.supervise(|| Worker::new(model, queue, parallel).work());
}

struct Worker<'a> {
    model: &'a Model,
    queue: &'a RequestQueue,
    parallel: usize,
    batch: Batch,
    running: BTreeMap<Job, Running>,
    idle: IdleSessions,
}

struct Running {
    id: RequestId,
    prompt_tokens: usize,
}

impl<'a> Worker<'a> {
    fn new(model: &'a Model, queue: &'a RequestQueue, parallel: usize) -> Self {
        let (batch, running, idle) = (Batch::new(model), BTreeMap::new(), IdleSessions::default());
        Self { model, queue, parallel, batch, running, idle }
    }

    fn work(&mut self) {
        for turn in (0..OLDEST_FIRST_EVERY).cycle() {
            self.release_abandoned();
            if self.running.is_empty() {
                self.queue.wait_for_work();
            }
            if self.queue.is_closed() {
                return;
            }
            self.admit();
            self.step(turn == 0);
        }
    }

    fn release_abandoned(&mut self) {
        let abandoned = self.running.iter().filter(|(_, job)| self.queue.is_abandoned(job.id));
        for job in abandoned.map(|(&job, _)| job).collect::<Vec<_>>() {
            self.release(job);
        }
    }

    fn admit(&mut self) {
        while self.running.len() < self.parallel
            && let Some((id, request)) = self.queue.start_next()
        {
            let room = self.parallel - self.running.len();
            let session = self.idle.take(self.model, request.tokens(), room);
            let running = Running { id, prompt_tokens: request.tokens().len() };
            self.running.insert(self.batch.add_prepared(session, request), running);
        }
    }

    fn step(&mut self, oldest_first: bool) {
        let prompt_tokens =
            if self.running.len() > 1 { SHARED_PREFILL_CHUNK } else { LONE_PREFILL_CHUNK };
        let mut pieces = Vec::new();
        for (job, piece) in self.batch.step_within(prompt_tokens, oldest_first) {
            let id = self.running[&job].id;
            if is_last(&piece) {
                self.release(job);
            }
            pieces.push((id, piece));
        }
        self.queue.deliver(pieces);
    }

    fn release(&mut self, job: Job) {
        if let Some((session, running)) = self.batch.remove(job).zip(self.running.remove(&job)) {
            self.idle.put(session, running.prompt_tokens);
        }
    }
}
