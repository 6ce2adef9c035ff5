//! What every front end asks for.

use super::GenerateOptions;
use crate::Prompt;

/// All that describes one answer: a prompt and its options. It is plain data, which is checked when
/// [`Generation::start`](crate::Generation::start) or
/// [`Scheduler::submit_request`](crate::Scheduler::submit_request) takes it. Both give the answer
/// as a stream of [`Piece`](crate::Piece)s.
///
/// ```no_run
/// # use siskin_llm::{Chat, GenerateOptions, Generation, Message, Model, Piece, Request, Result};
/// # let model = Model::open("model.gguf")?;
/// let mut chat = Chat::new();
/// chat.push(Message::user("Why is the sky blue?"));
/// let request = Request::new(model.chat_prompt(&chat)?, GenerateOptions::new().max_tokens(200));
///
/// let mut generation = Generation::from(model.session());
/// generation.start(&request);
/// let whole: Piece = generation.collect::<Result<_>>()?;
/// println!("{whole}");
/// # Ok::<(), siskin_llm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) prompt: Prompt,
    pub(crate) options: GenerateOptions,
}

impl Request {
    /// Asks for `prompt` to be continued. [`Model::chat_prompt`](crate::Model::chat_prompt) makes
    /// the prompt of a conversation.
    pub fn new(prompt: Prompt, options: GenerateOptions) -> Self {
        Self { prompt, options }
    }
}
