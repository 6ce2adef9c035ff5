//! Prefix caching: a request takes the idle session whose KV cache holds most of its prompt.

use std::cmp::Reverse;

use crate::{Model, Session};

/// The one that has been idle longest comes first.
#[derive(Default)]
pub(super) struct IdleSessions(Vec<Idle>);

struct Idle {
    session: Session,
    /// The length of the last prompt that it was given.
    prompt_tokens: usize,
}

impl IdleSessions {
    pub fn put(&mut self, session: Session, prompt_tokens: usize) {
        self.0.push(Idle { session, prompt_tokens });
    }

    /// Takes the session that holds the longest prefix of a prompt, and of equals the longest idle.
    ///
    /// Nearly all prompts share their first few tokens, so by that rule alone all conversations
    /// would overwrite one session. So while fewer than `room` are idle, a prompt gets a new
    /// session unless it shares at least half of an idle one's last prompt.
    pub fn take(&mut self, model: &Model, prompt: &[u32], room: usize) -> Session {
        let may_add = self.0.len() < room;
        let candidates = self.0.iter().enumerate().filter_map(|(index, idle)| {
            let shared = idle.session.shared_with(prompt);
            (!may_add || 2 * shared >= idle.prompt_tokens).then_some((Reverse(shared), index))
        });
        candidates.min().map_or_else(|| model.session(), |(_, index)| self.0.remove(index).session)
    }
}
