//! Records llama.cpp's answers for the tiny models, in `src/answers.txt`.
//!
//! Run it after adding or changing a recipe. It takes the command that starts a tool of llama.cpp,
//! with `TOOL` in place of the tool's name:
//!
//! ```text
//! cargo run -p siskin-tests --example record -- llama-TOOL
//! ```

use std::error::Error;
use std::fmt::Write;
use std::process::Command;
use std::{env, fs};

use siskin_ggml::Gguf;
use siskin_tests::answers::{PERPLEXITY_WINDOW, SEED, TEXT, excerpt, perplexity_text};
use siskin_tests::{SavedModel, TinyModel, recipes};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// No rounding in the cache.
const SETTINGS: &str = "-t 1 -ctk f32 -ctv f32 -fa off";

fn main() -> Result<()> {
    let mut table = format!("# Written by examples/record.rs, from llama.cpp with {SETTINGS}\n");
    for recipe in recipes() {
        write!(table, "{recipe:18}")?;
        for logit in excerpt(&logits(recipe)?) {
            write!(table, "{logit:8.3}")?;
        }
        table.push('\n');
    }
    writeln!(table, "perplexity {}", perplexity()?)?;
    Ok(fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/src/answers.txt"), table)?)
}

fn logits(recipe: &str) -> Result<Vec<f32>> {
    let model = TinyModel::new(recipe, SEED).save();
    let results = model.path().with_file_name("results.gguf");
    run("results", &model, &["-c", "0", "-p", TEXT, "-o", &results.to_string_lossy()])?;
    Ok(Gguf::open(results)?.tensor("logits")?.to_f32()?)
}

/// The value and its standard error.
fn perplexity() -> Result<String> {
    let (model, window) = (TinyModel::new("llama", SEED).save(), PERPLEXITY_WINDOW.to_string());
    let log = run("perplexity", &model, &["-c", &window, "-b", &window, "-p", &perplexity_text()])?;
    let estimate = log.lines().find_map(|line| line.split_once("Final estimate: PPL = "));
    Ok(estimate.ok_or("llama-perplexity gave no estimate")?.1.replace("+/- ", ""))
}

/// Runs a tool, and returns its log.
fn run(tool: &str, model: &SavedModel, arguments: &[&str]) -> Result<String> {
    let mut words = env::args().skip(1).map(|word| word.replace("TOOL", tool));
    let mut command = Command::new(words.next().ok_or("usage: record llama-TOOL")?);
    command.args(words).args(SETTINGS.split(' ')).arg("-m").arg(model.path()).args(arguments);
    let output = command.output()?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    if !output.status.success() {
        eprint!("{log}");
        return Err(format!("llama-{tool} failed").into());
    }
    Ok(log)
}
