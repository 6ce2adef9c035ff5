//! The groups of flags that several commands share.

mod answer;
pub mod compatibility;
mod draft;
mod hardware;
mod model;
mod pictures;
mod prompt;
mod prompt_cache;
mod sampling;
mod schema;
pub mod size;
mod system_prompt;
mod template;
mod texts;
mod threads;

use std::fmt;

pub use self::answer::{AnswerOptions, Located};
use self::draft::DraftOptions;
pub use self::hardware::Hardware;
pub use self::model::{ModelFile, ModelOptions};
pub use self::prompt::PromptOptions;
pub use self::prompt_cache::PromptCacheOptions;
use self::sampling::SamplingOptions;
pub use self::schema::{GrammarOptions, SchemaOptions};
pub use self::system_prompt::SystemPrompt;
pub use self::template::TemplateOptions;
pub use self::texts::TextOptions;
pub use self::threads::ThreadOptions;

/// The form of a command's result.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "md")]
    Text,
    Json,
}

/// A mistake in the arguments that shows only after they are parsed.
#[derive(Debug)]
pub struct WrongUsage(pub &'static str);

impl fmt::Display for WrongUsage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0)
    }
}

impl std::error::Error for WrongUsage {}

/// A whole number, or none for llama.cpp's `-1`.
#[derive(Clone, Copy)]
pub struct OrNone<T>(pub Option<T>);

impl<T: std::str::FromStr> std::str::FromStr for OrNone<T> {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "-1" {
            return Ok(Self(None));
        }
        text.parse().map(|number| Self(Some(number))).map_err(|_| "expected a whole number, or -1")
    }
}
