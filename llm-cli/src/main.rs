//! The command line.

#![forbid(unsafe_code)]

mod commands;
mod doctor;
mod files;
mod input;
mod options;
mod terminal;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::commands::{bench, inspect, logits, perplexity, run, template, tokenize};

/// Siskin runs quantised GGUF language models on the CPU.
#[derive(Parser)]
#[command(name = "llm-cli", version, max_term_width = 100)]
struct Cli {
    /// Pin a tier of kernels, such as portable, avx2 or neon; `doctor` lists this CPU's
    #[arg(long, global = true, value_name = "NAME", display_order = 100)]
    kernels: Option<String>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Answer one prompt
    Run(Box<run::Args>),
    #[command(flatten)]
    Files(files::Command),
    /// Show a file's metadata and tensors, the memory it needs, and whether it can run
    Inspect(inspect::Args),
    /// Show the tokens of a text
    Tokenize(tokenize::Args),
    /// Print the prompt that a chat template makes of a conversation
    Template(template::Args),
    /// Write the logits after each of some tokens to a NumPy file
    Logits(logits::Args),
    /// Measure how well a model predicts a text
    Perplexity(perplexity::Args),
    /// Measure how fast a model reads and generates
    Bench(bench::Args),
    /// Show what this CPU has, and test every tier of kernels on it
    Doctor(doctor::Args),
}

impl Cli {
    fn run(self) -> Result<()> {
        let kernels = self.kernels.as_deref();
        if let Some(name) = kernels {
            options::check_kernels(name)?;
        }
        match self.command {
            Command::Run(args) => run::run(&args, kernels),
            Command::Files(command) => command.run(),
            Command::Inspect(args) => inspect::run(&args),
            Command::Tokenize(args) => tokenize::run(&args),
            Command::Template(args) => template::run(&args),
            Command::Logits(args) => logits::run(&args, kernels),
            Command::Perplexity(args) => perplexity::run(&args, kernels),
            Command::Bench(args) => bench::run(&args, kernels),
            Command::Doctor(args) => doctor::run(&args, kernels),
        }
    }
}

fn main() -> ExitCode {
    terminal::show_warnings();
    match Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read our output has had enough, as `head` does.
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::error(format_args!("{error:#}"));
            if error.is::<options::WrongUsage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
