//! `rerank`: texts in the order in which they answer a query.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};
use siskin_llm::RankOptions;

use crate::options::{Format, Hardware, ModelOptions, TextOptions};
use crate::terminal;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  llm-cli rerank -m hf:cross-encoder/ms-marco-MiniLM-L6-v2 --query \"How tall is it?\" -f facts.txt"
)]
pub struct Args {
    /// What the texts are to answer
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    query: String,

    #[command(flatten)]
    texts: TextOptions,

    /// Print only the best so many
    #[arg(long, value_name = "N")]
    top_n: Option<usize>,

    /// A score, a tab and the text on each line, or one object with the indices too
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    model: ModelOptions,
}

pub fn run(args: &Args, hardware: &Hardware) -> Result<()> {
    let texts = args.texts.read()?;
    let reranker = args.model.builder(hardware).open_reranker(args.model.file.path()?)?;
    let ranking =
        reranker.rank(&args.query, &texts, &RankOptions::new().truncate(args.texts.truncate))?;
    let mut best = ranking.best_first().into_iter().take(args.top_n.unwrap_or(usize::MAX));
    let (scores, mut out) = (ranking.scores(), io::stdout().lock());
    match args.output {
        Format::Text => best.try_for_each(|index| {
            writeln!(out, "{:.4}\t{}", scores[index], terminal::for_output(&texts[index]))
        })?,
        Format::Json => {
            let result = |index: usize| json!({"index": index, "score": scores[index], "text": texts[index]});
            writeln!(
                out,
                "{:#}",
                json!({"results": Value::from_iter(best.map(result)), "tokens": ranking.tokens()})
            )?;
        }
    }
    Ok(())
}
