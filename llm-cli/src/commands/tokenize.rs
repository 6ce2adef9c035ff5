//! `tokenize`: the tokens of a text.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use siskin_llm::{EncodeOptions, Tokenizer};

use crate::options::{ModelFile, PromptOptions};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  llm-cli tokenize -m model.gguf -p \"Hello world\"")]
pub struct Args {
    #[command(flatten)]
    model: ModelFile,

    #[command(flatten)]
    prompt: PromptOptions,

    /// Print only the ids, as [1, 2, 3]
    #[arg(long)]
    ids: bool,

    /// Add no BOS token, even if the model wants one
    #[arg(long)]
    no_bos: bool,

    /// Keep the spellings of control tokens as text
    #[arg(long)]
    no_parse_special: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let text = args.prompt.read()?;
    let (_, tokenizer) = args.model.open_tokenizer()?;
    let options = EncodeOptions::new().add_bos(!args.no_bos).parse_special(!args.no_parse_special);
    let tokens = tokenizer.encode(&text, &options)?;

    let mut out = BufWriter::new(io::stdout().lock());
    if args.ids {
        writeln!(out, "{tokens:?}")?;
    } else {
        for token in tokens {
            writeln!(out, "{token:>6}  {}", describe(&tokenizer, token))?;
        }
    }
    Ok(out.flush()?)
}

/// A control token's spelling, or any other's text in quotes, with `\xNN` for part of a character.
fn describe(tokenizer: &Tokenizer, token: u32) -> String {
    if let Some(spelling) = tokenizer.spelling(token).filter(|_| tokenizer.is_control(token)) {
        return spelling.escape_debug().to_string();
    }
    let bytes = tokenizer.token_bytes(token);
    match str::from_utf8(&bytes) {
        Ok(text) => format!("{text:?}"),
        Err(_) => format!("\"{}\"", bytes.escape_ascii()),
    }
}
