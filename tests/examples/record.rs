//! Records llama.cpp's answers for the tiny models, in `src/answers.txt` and `recordings/`.
//!
//! Run it after adding or changing a recipe. It takes the command that starts a tool of llama.cpp,
//! with `TOOL` in place of the tool's name:
//!
//! ```text
//! cargo run -p siskin-tests --example record -- llama-TOOL
//! ```

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use siskin_ggml::{Gguf, TensorType};
use siskin_tests::answers::{PERPLEXITY_WINDOW, SEED, TEXT, excerpt, perplexity_text};
use siskin_tests::rows::{self, Case, Recording};
use siskin_tests::{TinyModel, recipes};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// No rounding in the cache.
const SETTINGS: &str = "-t 1 -ctk f32 -ctv f32 -fa off";

fn main() -> Result<()> {
    for case in Case::all() {
        Recording::of(&exact_logits(case)?).save(case)?;
    }

    let mut table = format!("# Written by examples/record.rs, from llama.cpp with {SETTINGS}\n");
    for recipe in recipes() {
        write!(table, "{recipe:18}")?;
        for logit in excerpt(&logits(TinyModel::new(recipe, SEED).save().path(), TEXT)?) {
            write!(table, "{logit:8.3}")?;
        }
        table.push('\n');
    }
    writeln!(table, "perplexity {}", perplexity()?)?;
    Ok(fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/src/answers.txt"), table)?)
}

/// llama.cpp dequantises the weights first. Otherwise it would round activations to eight bits,
/// and its noise would add to Siskin's.
fn exact_logits(case: Case) -> Result<Vec<f32>> {
    let model = case.model().save();
    if case.stored == TensorType::F32 {
        return logits(model.path(), &rows::text());
    }
    let floats = model.path().with_file_name("f32.gguf");
    let mut quantize = tool("quantize")?;
    run(quantize.arg("--allow-requantize").args([model.path(), &floats]).args(["F32", "1"]))?;
    logits(&floats, &rows::text())
}

fn logits(model: &Path, text: &str) -> Result<Vec<f32>> {
    let results = model.with_file_name("results.gguf");
    run(tool_on("results", model)?.args(["-c", "0", "-p", text, "-o"]).arg(&results))?;
    Ok(Gguf::open(results)?.tensor("logits")?.to_f32()?)
}

/// The value and its standard error.
fn perplexity() -> Result<String> {
    let (model, window) = (TinyModel::new("llama", SEED).save(), PERPLEXITY_WINDOW.to_string());
    let arguments = ["-c", &window, "-b", &window, "-p", &perplexity_text()];
    let log = run(tool_on("perplexity", model.path())?.args(arguments))?;
    let estimate = log.lines().find_map(|line| line.split_once("Final estimate: PPL = "));
    Ok(estimate.ok_or("llama-perplexity gave no estimate")?.1.replace("+/- ", ""))
}

fn tool(name: &str) -> Result<Command> {
    let mut words = env::args().skip(1).map(|word| word.replace("TOOL", name));
    let mut command = Command::new(words.next().ok_or("usage: record llama-TOOL")?);
    command.args(words);
    Ok(command)
}

fn tool_on(name: &str, model: &Path) -> Result<Command> {
    let mut command = tool(name)?;
    command.args(SETTINGS.split(' ')).arg("-m").arg(model);
    Ok(command)
}

/// Runs a tool, and returns its log.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    if !output.status.success() {
        eprint!("{log}");
        return Err(format!("{command:?} failed").into());
    }
    Ok(log)
}
