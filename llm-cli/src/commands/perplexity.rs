//! `perplexity`: how well a model predicts a text, as llama-perplexity measures it.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use siskin_llm::{Perplexity, PerplexityOptions};

use crate::builder::set;
use crate::input;
use crate::locate::locate;
use crate::options::compatibility::OneSequence;
use crate::options::{Format, Hardware, ModelOptions, OrNone};
use crate::terminal::progress;

const WINDOW: usize = 512;

#[derive(clap::Args)]
#[command(
    mut_arg("ctx_size", |arg| arg.help("The tokens in a chunk, of which the second half is scored [default: 512]")),
    after_help = "Example:\n  llm-cli perplexity -m model.gguf -f wiki.test.raw"
)]
pub struct Args {
    /// The text, or - for standard input
    #[arg(short, long)]
    file: PathBuf,

    /// The most chunks to score [default: all]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    chunks: Option<OrNone<NonZeroUsize>>,

    /// Also report how far the predictions diverge from this model's, usually the same one in floats
    #[arg(long, value_name = "MODEL")]
    base: Option<PathBuf>,

    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    model: ModelOptions,

    #[command(flatten)]
    sequences: OneSequence,
}

pub fn run(args: &Args, hardware: &Hardware) -> Result<()> {
    args.sequences.warn();
    let text = input::read(&args.file)?;
    let window = args.model.context_size().unwrap_or(WINDOW);
    let model = args.model.builder(hardware).context_size(window).open(args.model.file.path()?)?;
    let options = PerplexityOptions::new().window(window);
    let chunks = args.chunks.and_then(|OrNone(chunks)| chunks);
    let options = set(options, PerplexityOptions::max_chunks, chunks.map(usize::from));

    let open_base = |name: &PathBuf| -> Result<_> {
        Ok(args.model.without_adapters(hardware).context_size(window).open(locate(name)?)?)
    };
    let base = args.base.as_ref().map(open_base).transpose()?;

    let bar = progress::steps(0);
    let show = |so_far: &Perplexity| {
        bar.set_length(so_far.total_chunks() as u64);
        bar.set_position(so_far.chunks() as u64);
        bar.set_message(format!("{:.4}", so_far.value()));
    };
    let result = match &base {
        Some(base) => model.divergence(base, &text, &options, show),
        None => model.perplexity(&text, &options, show),
    };
    drop(bar);
    let result = result.with_context(|| format!("cannot score {}", input::name(&args.file)))?;

    let (value, error) = (result.value(), result.standard_error());
    let comparison = result.divergence().zip(result.agreement());
    let report = match args.output {
        Format::Text => {
            let more = comparison.map(|(divergence, agreement)| {
                format!(
                    "\nKL divergence = {divergence:.6}\nSame top token = {:.2}%",
                    100.0 * agreement
                )
            });
            format!("PPL = {value:.4} +/- {error:.5}{}", more.unwrap_or_default())
        }
        Format::Json => {
            let mut report = json!({
                "perplexity": value,
                "standard_error": error,
                "chunks": result.chunks(),
                "tokens": result.tokens(),
                "ctx_size": window,
            });
            if let Some((divergence, agreement)) = comparison {
                (report["kl_divergence"], report["same_top_token"]) =
                    (divergence.into(), agreement.into());
            }
            format!("{report:#}")
        }
    };
    Ok(writeln!(io::stdout(), "{report}")?)
}
