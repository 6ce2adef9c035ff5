//! Conversations: their messages, the templates that make prompts of them, and the replies.

mod conversation;
mod fit;
mod jinja;
mod prompt;
mod python;
mod reply;
mod shield;
mod template;
#[cfg(test)]
mod tests;

pub use self::conversation::{Chat, Message};
pub(crate) use self::prompt::EncodedPrompt;
pub use self::prompt::Prompt;
pub(crate) use self::reply::{Delta, Reply};
pub use self::template::ChatTemplate;
