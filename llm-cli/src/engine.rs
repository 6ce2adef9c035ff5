//! The model that `run`, `chat` and `serve` answer with, and the defaults that their flags set.

use siskin_llm::{Chat, Draft, GenerateOptions, Model, Sampling};

use crate::builder::set;

pub struct Engine {
    pub model: Model,
    /// A conversation with no messages, which holds the template's flags if any were given.
    pub chat_defaults: Option<Chat>,
    pub sampling: Sampling,
    pub draft: Option<Draft>,
}

impl Engine {
    pub fn can_chat(&self) -> bool {
        self.model.chat_template().is_some()
    }

    /// The options that a request starts from.
    pub fn options(&self) -> GenerateOptions {
        let options = GenerateOptions::new().sampling(self.sampling.clone());
        set(options, GenerateOptions::draft, self.draft.as_ref())
    }

    /// Fills in the template's flags. The conversation's own settings win over them.
    pub fn with_defaults(&self, mut chat: Chat) -> Chat {
        self.chat_defaults.iter().for_each(|defaults| chat.set_defaults(defaults));
        chat
    }
}

pub fn expect_pictures(model: &Model) -> anyhow::Result<()> {
    anyhow::ensure!(
        model.reads_pictures(),
        "the model reads only text; if it is a vision model, give its projector with --mmproj, or \
         `rm` it from the cache and pull it again"
    );
    Ok(())
}

/// The flag that would let a conversation grow longer.
pub fn limiting_flag(model: &Model) -> &'static str {
    if model.token_limit() < model.context_size() { "--cache-memory" } else { "-c" }
}
