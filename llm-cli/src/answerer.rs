//! What `run`, `chat` and `serve` answer with.

use serde_json::json;
use siskin_llm::{Chat, Draft, GenerateOptions, Model, Result, Sampling};

use crate::builder::set;

/// A model, and the user's settings for all of its answers.
pub struct Answerer {
    pub model: Model,
    pub template_settings: TemplateSettings,
    pub sampling: Sampling,
    pub draft: Option<Draft>,
}

impl Answerer {
    pub fn can_chat(&self) -> bool {
        self.model.chat_template().is_some()
    }

    pub fn options(&self) -> GenerateOptions {
        let options = GenerateOptions::new().sampling(self.sampling.clone());
        set(options, GenerateOptions::draft, self.draft.as_ref())
    }
}

/// What a template is told, besides the messages.
#[derive(Default)]
pub struct TemplateSettings {
    /// As a JSON object.
    pub variables: Option<String>,
    pub reasoning: Option<bool>,
    pub effort: Option<String>,
}

impl TemplateSettings {
    pub fn apply(&self, chat: &mut Chat) -> Result<()> {
        self.reasoning.inspect(|&wanted| chat.set_reasoning(wanted));
        let effort = self.effort.as_ref().map(|it| json!({"reasoning_effort": it}).to_string());
        self.variables.iter().chain(&effort).try_for_each(|json| chat.set_variables(json))
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_none() && self.reasoning.is_none() && self.effort.is_none()
    }
}
