//! `imatrix`: measures which of a model's weights matter most on a text.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use siskin_llm::files::ImportanceMatrix;
use siskin_llm::{Gguf, PerplexityOptions};

use crate::builder::set;
use crate::input;
use crate::options::{Hardware, ModelOptions, OrNone};
use crate::terminal::{self, progress};

const WINDOW: usize = 512;

#[derive(clap::Args)]
#[command(
    mut_arg("ctx_size", |arg| arg.help("The tokens in a chunk [default: 512]")),
    after_help = "Example:\n  llm-cli imatrix -m model-f16.gguf -f sample.txt -o imatrix.gguf"
)]
pub struct Args {
    /// Text like that which the model is to be used on, or - for standard input
    #[arg(short, long)]
    file: PathBuf,

    /// Where to write the matrix
    #[arg(short, long, alias = "output-file", value_name = "FILE", default_value = "imatrix.gguf")]
    output: PathBuf,

    /// The most chunks to read [default: all]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    chunks: Option<OrNone<NonZeroUsize>>,

    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(args: &Args, hardware: &Hardware) -> Result<()> {
    let text = input::read(&args.file)?;
    ImportanceMatrix::check_destination(&args.output)?;
    let window = args.model.context_size().unwrap_or(WINDOW);
    let chunks = args.chunks.and_then(|OrNone(chunks)| chunks);
    let options = PerplexityOptions::new().window(window);
    let options = set(options, PerplexityOptions::max_chunks, chunks.map(usize::from));
    let (file, builder) = (Gguf::open(args.model.file.path()?)?, args.model.builder(hardware));

    let mut bar = None;
    let matrix =
        builder.context_size(window).importance_matrix(&file, &text, &options, |done, all| {
            bar.get_or_insert_with(|| progress::steps(all as _)).set_position(done as u64);
        })?;
    drop(bar);
    let dataset = args.file.file_name().unwrap_or_default().to_string_lossy();
    matrix.save(&args.output, &dataset)?;
    terminal::aside(format_args!("Wrote {}\n", args.output.display()));
    Ok(())
}
