//! `embed`: a vector for each text.

use std::io::{self, BufWriter, Write};
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;
use siskin_llm::EmbedOptions;

use crate::builder::set;
use crate::options::{Format, Hardware, ModelOptions, TextOptions};
use crate::timings;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  llm-cli embed -m hf:sentence-transformers/all-MiniLM-L6-v2 -p \"A small finch.\""
)]
pub struct Args {
    #[command(flatten)]
    texts: TextOptions,

    /// Keep only the first so many values of each vector
    #[arg(long, value_name = "N")]
    dimensions: Option<usize>,

    /// Put one of the model's own prompts, such as query, before each text
    #[arg(long, value_name = "NAME")]
    prompt_name: Option<String>,

    /// A JSON array on a line for each text, or one object with the tokens and the time too
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    model: ModelOptions,
}

#[derive(Serialize)]
struct Report<'a> {
    embeddings: Vec<&'a [f32]>,
    tokens: usize,
    ms: f64,
}

pub fn run(args: &Args, hardware: &Hardware) -> Result<()> {
    let texts = args.texts.read()?;
    let embedder = args.model.builder(hardware).open_embedder(args.model.file.path()?)?;
    let mut options = EmbedOptions::new().truncate(args.texts.truncate);
    options = set(options, EmbedOptions::dimensions, args.dimensions);
    options = set(options, EmbedOptions::prompt, args.prompt_name.as_deref());

    let started = Instant::now();
    let vectors = embedder.embed(&texts, &options)?;
    let (ms, mut out) =
        (timings::milliseconds(started.elapsed()), BufWriter::new(io::stdout().lock()));
    match args.output {
        Format::Text => vectors.iter().try_for_each(|vector| line(&mut out, &vector))?,
        Format::Json => line(
            &mut out,
            &Report { embeddings: vectors.iter().collect(), tokens: vectors.tokens(), ms },
        )?,
    }
    Ok(out.flush()?)
}

fn line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}
