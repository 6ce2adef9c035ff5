//! Which chat template to use, and what to tell it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use siskin_llm::{Chat, ChatTemplate};

use crate::answerer::TemplateSettings;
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
    /// The source of the template that replaces the model's, if one was named. It compiles.
    pub fn replacement(&self) -> Result<Option<String>> {
        let checked = |source: &str| ChatTemplate::new(source).map(|_| source.into());
        let file = self.chat_template_file.as_deref();
        file.map(|file| input::parse(file, checked)).transpose()
    }

    pub fn settings(&self) -> Result<TemplateSettings> {
        let reasoning =
            (self.reasoning != Reasoning::Auto).then_some(self.reasoning == Reasoning::On);
        let settings = TemplateSettings { variables: self.chat_template_kwargs.clone(), reasoning };
        settings.apply(&mut Chat::new()).context("--chat-template-kwargs")?;
        Ok(settings)
    }

    /// The file to blame for a template's faults, if it is not the model.
    pub fn file_name(&self) -> Option<String> {
        self.chat_template_file.as_deref().map(input::name)
    }
}
