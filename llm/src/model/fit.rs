//! Shortening a conversation that has outgrown the context.

use super::Model;
use crate::{Chat, Message, Result};

impl Model {
    /// Drops a conversation's oldest turns if its prompt leaves fewer than `room` tokens of the
    /// context for the answer, and says how many messages went.
    ///
    /// System messages and the user's last turn always stay, even if they leave less room. If they
    /// do not fit at all, that is an error and nothing is dropped. All that follows a cut must be
    /// prefilled again, so older turns get only half of the space left, which makes cuts rare.
    #[doc(alias = "context shift")]
    pub fn fit_chat(&self, chat: &mut Chat, room: usize) -> Result<usize> {
        let length = |chat: &Chat| self.count_tokens(&self.chat_prompt(chat)?);
        let limit = self.token_limit().saturating_sub(room);
        if length(chat)? <= limit {
            return Ok(0);
        }
        let mut starts = turn_starts(chat.messages());
        if starts.is_empty() {
            starts.push(0);
        }
        let least = length(&chat.since(starts[starts.len() - 1]))?;
        self.check_length(least)?;

        let target = least + limit.saturating_sub(least) / 2;
        let (mut low, mut high) = (0, starts.len() - 1);
        while low < high {
            let middle = (low + high) / 2;
            if length(&chat.since(starts[middle]))? <= target {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        let before = chat.messages().len();
        *chat = chat.since(starts[low]);
        Ok(before - chat.messages().len())
    }
}

/// A turn is a user's message with all that answers it, tool calls and their results included.
fn turn_starts(messages: &[Message]) -> Vec<usize> {
    (0..messages.len()).filter(|&index| messages[index].role() == "user").collect()
}
