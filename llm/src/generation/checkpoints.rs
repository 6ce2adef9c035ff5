//! Where a task stops to checkpoint. Sliding and recurrent layers can be continued only from there.

use std::collections::BTreeSet;

use crate::cache::LEAST_SHARED;
use crate::chat::EncodedPrompt;
use crate::{Result, Session};

/// The lengths at which checkpoints are still to be taken.
pub(super) struct Checkpoints(BTreeSet<usize>);

impl Checkpoints {
    /// Plans one where the next prompt is likely to diverge from this one: at the generation
    /// prompt, which a template may rewrite, or else before the last token, which is always read.
    /// Other conversations diverge where the user's messages start.
    ///
    /// The session holds the prompt's tokens.
    pub fn new(session: &Session, prompt: &EncodedPrompt) -> Self {
        let mut planned = Self(BTreeSet::new());
        let divergence = prompt.checkpoint.unwrap_or(usize::MAX).min(session.tokens().len() - 1);
        if session.model().info().needs_checkpoints() && divergence > 0 {
            planned.0.insert(divergence);
        }
        prompt.turns.iter().for_each(|&len| planned.add(session, len));
        planned
    }

    /// Plans one for other sessions, unless there is one just before it.
    pub fn add(&mut self, session: &Session, len: usize) {
        let near = len.saturating_sub(LEAST_SHARED - 1)..=len;
        let is_needed = session.is_sharing() && session.model().info().needs_checkpoints();
        if is_needed && len >= session.read() + LEAST_SHARED && self.0.range(near).next().is_none()
        {
            self.0.insert(len);
        }
    }

    /// Takes the checkpoint that is due, if any, and says whether there was one.
    pub fn take_due(&mut self, session: &mut Session) -> Result<bool> {
        self.0 = self.0.split_off(&session.read());
        let is_due = self.0.remove(&session.read());
        if is_due {
            session.checkpoint()?;
            session.publish(true);
        }
        Ok(is_due)
    }

    /// How many tokens may be read before the next.
    pub fn tokens_until_next(&self, session: &Session) -> usize {
        self.0.first().map_or(session.unread(), |len| len - session.read())
    }
}
