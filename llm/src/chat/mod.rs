//! Conversations: their messages, the templates that make prompts of them, and the replies.

mod channels;
mod continuation;
mod conversation;
mod escape;
mod expansion;
mod jinja;
mod message;
mod named;
mod prompt;
mod reply;
mod template;
#[cfg(test)]
mod tests;
mod thoughts;

pub use self::conversation::Chat;
pub(crate) use self::expansion::Expansion;
pub use self::message::Message;
pub(crate) use self::prompt::EncodedPrompt;
pub use self::prompt::Prompt;
pub(crate) use self::reply::Reply;
pub use self::template::ChatTemplate;
