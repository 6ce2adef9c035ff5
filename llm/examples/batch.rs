//! Continues several texts in the same passes:
//! `cargo run --release -p siskin-llm --example batch MODEL.gguf TEXT...`.

use std::collections::BTreeMap;
use std::error::Error;

use siskin_llm::{Batch, GenerateOptions, Model, Prompt};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let model = Model::open(arguments.next().ok_or("usage: batch MODEL.gguf TEXT...")?)?;
    let (mut batch, options) = (Batch::new(&model), GenerateOptions::new().max_tokens(40));

    let mut texts = BTreeMap::new();
    for text in arguments {
        texts.insert(batch.add(model.session(), &Prompt::text(&text), &options), text);
    }
    while batch.is_running() {
        for (job, piece) in batch.step() {
            texts.entry(job).or_default().push_str(piece?.text());
        }
    }
    texts.values().for_each(|text| println!("{text}\n"));
    Ok(())
}
