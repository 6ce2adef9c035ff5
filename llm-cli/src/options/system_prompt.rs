//! The instructions that open a conversation.

use std::path::PathBuf;

use anyhow::Result;

use crate::input;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct SystemPrompt {
    /// Also -sys. Instructions that come before the conversation, and are never dropped
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system_prompt: Option<String>,

    /// Also -sysf. The same, from a file
    #[arg(long, value_name = "FILE")]
    system_prompt_file: Option<PathBuf>,
}

impl SystemPrompt {
    pub fn read(&self) -> Result<Option<String>> {
        match &self.system_prompt_file {
            Some(path) => input::read_prompt(path).map(Some),
            None => Ok(self.system_prompt.clone()),
        }
    }
}
