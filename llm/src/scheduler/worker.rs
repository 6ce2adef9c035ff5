//! The thread that steps the batch.

use std::collections::BTreeMap;
use std::time::Duration;

use super::queue::{RequestId, RequestQueue, is_last};
use crate::saved::SessionDir;
use crate::{Batch, ErrorKind, Job, Model, Session};

/// The most prefill tokens in a pass while other requests are running. More would delay their
/// decoding, and fewer would slow the prefill.
const SHARED_PREFILL_CHUNK: usize = 64;

/// The most prefill tokens in a pass when one request is running. A new one waits for that pass.
const LONE_PREFILL_CHUNK: usize = 256;

/// Short prompts go first, but in one pass of this many the oldest does, so that none starves.
const OLDEST_FIRST_EVERY: usize = 4;

/// Prefixes are saved after this long without a request, so that an agent's every turn is not.
const IDLE_BEFORE_SAVING: Duration = Duration::from_secs(10);

/// Answers requests until the queue is closed.
pub(super) fn run(
    model: &Model,
    queue: &RequestQueue,
    parallel: usize,
    mut folder: Option<SessionDir>,
) {
    queue.supervise(|| {
        let (batch, running) = (Batch::new(model), BTreeMap::new());
        Worker { model, queue, parallel, batch, running, folder: folder.as_mut() }.work();
    });
}

struct Worker<'a> {
    model: &'a Model,
    queue: &'a RequestQueue,
    parallel: usize,
    batch: Batch,
    running: BTreeMap<Job, RequestId>,
    folder: Option<&'a mut SessionDir>,
}

impl Worker<'_> {
    fn work(&mut self) {
        for turn in (0..OLDEST_FIRST_EVERY).cycle() {
            self.release_abandoned();
            if self.running.is_empty() {
                self.idle();
            }
            if self.queue.is_closed() {
                break;
            }
            self.admit();
            self.step(turn == 0);
        }
        // A caller who does not wait for the answers would not wait for this.
        self.release_abandoned();
        if let Some(folder) = self.folder.as_mut().filter(|_| self.running.is_empty()) {
            folder.save(&|| false);
        }
    }

    fn idle(&mut self) {
        if let Some(folder) = &mut self.folder
            && self.queue.stays_idle(IDLE_BEFORE_SAVING)
        {
            folder.save(&|| self.queue.waiting() > 0);
        }
        self.queue.wait_for_work();
    }

    fn release_abandoned(&mut self) {
        for (job, _) in self.running.extract_if(.., |_, id| self.queue.is_abandoned(*id)) {
            self.batch.remove(job);
        }
    }

    fn admit(&mut self) {
        while let Some((id, request)) = self.queue.start_next(self.running.len() < self.parallel) {
            let scales = request.scales.clone().unwrap_or_else(|| self.model.default_scales());
            if let Some(folder) = self.folder.as_mut().filter(|_| !request.is_cancelled()) {
                folder.load_for((&scales, request.tokens()));
            }
            let session = Session::new(self.model.clone(), true);
            self.running.insert(self.batch.add_prepared(session, request), id);
        }
    }

    fn step(&mut self, oldest_first: bool) {
        let prompt_tokens =
            if self.running.len() > 1 { SHARED_PREFILL_CHUNK } else { LONE_PREFILL_CHUNK };
        let mut pieces = Vec::new();
        for (job, piece) in self.batch.step_within(prompt_tokens, oldest_first) {
            let id = self.running[&job];
            if is_last(&piece) {
                self.running.remove(&job);
                self.batch.remove(job);
            }
            // What it had read would go on filling the memory, as a prefix.
            if piece.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutOfMemory) {
                self.model.release_memory();
            }
            pieces.push((id, piece));
        }
        self.queue.deliver(pieces);
    }
}
