//! Shortening a conversation that has outgrown the context.

use super::{Chat, ChatTemplate, Message};
use crate::{Model, Result};

impl ChatTemplate {
    /// As [`Model::fit_chat`], for a template that is not the model's own.
    pub fn fit(&self, chat: &mut Chat, model: &Model, room: usize) -> Result<usize> {
        let length = |chat: &Chat| model.count_tokens(&self.prompt(chat, model.tokenizer())?);
        let limit = model.context_size().saturating_sub(room);
        if length(chat)? <= limit {
            return Ok(0);
        }
        let mut starts = turn_starts(chat.messages());
        if starts.is_empty() {
            starts.push(0);
        }
        let least = length(&chat.since(starts[starts.len() - 1]))?;
        model.check_length(least)?;

        // All that follows a cut has to be read again, so one deep cut beats many shallow ones.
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
        let before = chat.messages.len();
        *chat = chat.since(starts[low]);
        Ok(before - chat.messages.len())
    }
}

impl Chat {
    /// The instructions, and the messages from `start` on.
    fn since(&self, start: usize) -> Self {
        let mut chat = self.clone();
        let is_instruction =
            |message: &mut Message| ["system", "developer"].contains(&message.role());
        chat.messages.extract_if(..start, |message| !is_instruction(message)).for_each(drop);
        chat
    }
}

/// A turn is a user's message with all that answers it, tool calls and their results included.
fn turn_starts(messages: &[Message]) -> Vec<usize> {
    (0..messages.len()).filter(|&index| messages[index].role() == "user").collect()
}
