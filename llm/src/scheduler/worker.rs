//! The thread that steps the batch.

use std::collections::BTreeMap;

use super::desk::{Desk, Number, is_last};
use super::sessions::IdleSessions;
use crate::{Batch, Job, Model};

/// The prompt tokens in a pass that other requests wait for. Fewer would read prompts more slowly.
const SHARED_PASS: usize = 64;

/// The prompt tokens in the pass of a lone request, which a newcomer has to wait out.
const LONE_PASS: usize = 256;

/// Short prompts go first, but in one pass of this many the oldest does, so that none starves.
const OLDEST_FIRST_EVERY: usize = 4;

/// Answers requests until the desk is closed.
pub(super) fn run(model: &Model, desk: &Desk, parallel: usize) {
    desk.attend(|| Worker::new(model, desk, parallel).work());
}

struct Worker<'a> {
    model: &'a Model,
    desk: &'a Desk,
    parallel: usize,
    batch: Batch,
    running: BTreeMap<Job, Running>,
    idle: IdleSessions,
}

struct Running {
    number: Number,
    prompt_tokens: usize,
}

impl<'a> Worker<'a> {
    fn new(model: &'a Model, desk: &'a Desk, parallel: usize) -> Self {
        let (batch, running, idle) = (Batch::new(model), BTreeMap::new(), IdleSessions::default());
        Self { model, desk, parallel, batch, running, idle }
    }

    fn work(&mut self) {
        for turn in (0..OLDEST_FIRST_EVERY).cycle() {
            self.release_abandoned();
            if self.running.is_empty() {
                self.desk.wait_for_work();
            }
            if self.desk.is_closed() {
                return;
            }
            self.admit();
            self.step(turn == 0);
        }
    }

    fn release_abandoned(&mut self) {
        let abandoned = self.running.iter().filter(|(_, job)| self.desk.is_abandoned(job.number));
        for job in abandoned.map(|(&job, _)| job).collect::<Vec<_>>() {
            self.release(job);
        }
    }

    fn admit(&mut self) {
        while self.running.len() < self.parallel
            && let Some((number, request)) = self.desk.start_next()
        {
            let room = self.parallel - self.running.len();
            let session = self.idle.take(self.model, request.tokens(), room);
            let running = Running { number, prompt_tokens: request.tokens().len() };
            self.running.insert(self.batch.add_prepared(session, request), running);
        }
    }

    fn step(&mut self, oldest_first: bool) {
        let prompt_tokens = if self.running.len() > 1 { SHARED_PASS } else { LONE_PASS };
        let mut pieces = Vec::new();
        for (job, piece) in self.batch.step_within(prompt_tokens, oldest_first) {
            let number = self.running[&job].number;
            if is_last(&piece) {
                self.release(job);
            }
            pieces.push((number, piece));
        }
        self.desk.deliver(pieces);
    }

    fn release(&mut self, job: Job) {
        if let Some((session, running)) = self.batch.remove(job).zip(self.running.remove(&job)) {
            self.idle.put(session, running.prompt_tokens);
        }
    }
}
