//! Which chat template to use, and what to tell it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use siskin_llm::{Chat, ChatTemplate};

use crate::input;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Reasoning {
    On,
    Off,
    Auto,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Chat template")]
pub struct TemplateOptions {
    /// A Jinja template to use instead of the model's
    #[arg(long, value_name = "FILE")]
    chat_template_file: Option<PathBuf>,

    /// The same as text, or a name such as chatml
    #[arg(long, value_name = "JINJA", conflicts_with = "chat_template_file")]
    chat_template: Option<String>,

    /// Variables for the template, as a JSON object
    #[arg(long, value_name = "JSON")]
    chat_template_kwargs: Option<String>,

    /// Whether a model that can think first does so; auto leaves it to the template
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    reasoning: Reasoning,

    /// How hard to think, such as low or high, for a template that reads it; none is --reasoning off
    #[arg(long, value_name = "LEVEL", default_value = "default")]
    reasoning_effort: String,
}

impl TemplateOptions {
    /// The source of the template that replaces the model's, if one was named. It compiles.
    pub fn replacement(&self) -> Result<Option<String>> {
        let checked = |source: &str| ChatTemplate::new(source).map(|_| source.into());
        if let Some(source) = &self.chat_template {
            let template = ChatTemplate::new(source).context("--chat-template")?;
            // As Jinja, a mistyped name would make a prompt of that one word.
            ensure!(
                template.source().contains('{'),
                "--chat-template: {source:?} is neither Jinja nor a known name, such as chatml"
            );
            return Ok(Some(source.clone()));
        }
        let file = self.chat_template_file.as_deref();
        file.map(|file| input::parse(file, checked)).transpose()
    }

    /// Puts the flags' settings in a conversation, in place of its own.
    pub fn apply(&self, chat: &mut Chat) -> Result<()> {
        match (self.reasoning, self.reasoning_effort.as_str()) {
            (Reasoning::On, _) => chat.set_reasoning(true),
            (Reasoning::Off, _) | (Reasoning::Auto, "none") => chat.set_reasoning(false),
            (Reasoning::Auto, _) => {}
        }
        if let Some(json) = &self.chat_template_kwargs {
            chat.set_variables(json).context("--chat-template-kwargs")?;
        }
        // As a variable, a level leaves it to the template whether to think at all.
        if !["default", "none"].contains(&self.reasoning_effort.as_str()) {
            chat.set_variables(&json!({"reasoning_effort": self.reasoning_effort}).to_string())?;
        }
        Ok(())
    }

    /// A conversation that has only the flags' settings, if there are any.
    pub fn defaults(&self) -> Result<Option<Chat>> {
        let mut chat = Chat::new();
        self.apply(&mut chat)?;
        Ok((self.chat_template_kwargs.is_some() || chat != Chat::new()).then_some(chat))
    }

    /// The file to blame for a template's faults, if it is not the model.
    pub fn file_name(&self) -> Option<String> {
        let flag = self.chat_template.as_ref().map(|_| "--chat-template".into());
        self.chat_template_file.as_deref().map(input::name).or(flag)
    }
}
