//! `template`: the prompt that a conversation becomes.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use siskin_llm::{Chat, ChatTemplate};

use crate::options::{ModelFile, TemplateOptions};
use crate::{input, terminal};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  llm-cli template -m model.gguf --messages conversation.json")]
pub struct Args {
    #[command(flatten)]
    model: ModelFile,

    /// A JSON file of {"messages": [...], "tools": [...]}, or - for standard input
    #[arg(long, value_name = "FILE")]
    messages: PathBuf,

    #[command(flatten)]
    template: TemplateOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let mut chat = input::parse(&args.messages, Chat::from_json)?;
    args.template.apply(&mut chat)?;
    let replacement = args.template.replacement()?;
    let (file, tokenizer) = args.model.open_tokenizer()?;
    let template = match replacement {
        Some(source) => ChatTemplate::new(&source)?,
        None => ChatTemplate::from_gguf(&file)?.with_context(|| {
            format!("{}: has no chat template; give one with --chat-template-file", file.name())
        })?,
    };
    let prompt = template.render(&chat, &tokenizer).with_context(|| {
        let source = args.template.file_name().unwrap_or_else(|| file.name().into());
        format!("{} in {source}", input::name(&args.messages))
    })?;

    let mut out = io::stdout().lock();
    out.write_all(terminal::for_output(&prompt).as_bytes())?;
    Ok(out.flush()?)
}
