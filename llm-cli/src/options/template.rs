//! Which chat template to use, and what to tell it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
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

    pub fn settings(&self) -> Result<TemplateSettings> {
        let (wanted, effort) = (self.reasoning, self.reasoning_effort.as_str());
        let reasoning = (wanted != Reasoning::Auto).then_some(wanted == Reasoning::On);
        let settings = TemplateSettings {
            variables: self.chat_template_kwargs.clone(),
            reasoning: reasoning.or((effort == "none").then_some(false)),
            effort: (!["default", "none"].contains(&effort)).then(|| effort.into()),
        };
        settings.apply(&mut Chat::new()).context("--chat-template-kwargs")?;
        Ok(settings)
    }

    /// The file to blame for a template's faults, if it is not the model.
    pub fn file_name(&self) -> Option<String> {
        let flag = self.chat_template.as_ref().map(|_| "--chat-template".into());
        self.chat_template_file.as_deref().map(input::name).or(flag)
    }
}
