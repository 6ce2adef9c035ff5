//! Which chat template to use, and what to tell it.

use std::path::PathBuf;

use anyhow::{Context, Result};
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

    /// Variables for the template, as a JSON object
    #[arg(long, value_name = "JSON")]
    chat_template_kwargs: Option<String>,

    /// Whether a model that can think first does so; auto leaves it to the template
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    reasoning: Reasoning,
}

impl TemplateOptions {
    /// The template that replaces the model's, if one was named.
    pub fn replacement(&self) -> Result<Option<ChatTemplate>> {
        let file = self.chat_template_file.as_deref();
        file.map(|file| input::parse(file, ChatTemplate::new)).transpose()
    }

    pub fn apply(&self, chat: &mut Chat) -> Result<()> {
        if let Some(json) = &self.chat_template_kwargs {
            chat.set_variables(json).context("--chat-template-kwargs")?;
        }
        if self.reasoning != Reasoning::Auto {
            chat.set_reasoning(self.reasoning == Reasoning::On);
        }
        Ok(())
    }

    /// Whether some flag was given that only a template can honour.
    pub fn need_template(&self) -> bool {
        self.chat_template_kwargs.is_some() || self.reasoning != Reasoning::Auto
    }

    /// The file to blame for a template's faults, if it is not the model.
    pub fn file_name(&self) -> Option<String> {
        self.chat_template_file.as_deref().map(input::name)
    }
}
