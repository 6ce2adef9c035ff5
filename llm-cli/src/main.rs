//! The command line.

#![forbid(unsafe_code)]

mod arguments;
mod builder;
mod child;
mod commands;
mod engine;
mod gpus;
mod input;
mod locate;
mod options;
mod stdin;
mod terminal;
mod timings;

use std::process::ExitCode;
use std::{env, io};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::arguments::Arguments;
use self::commands::{
    bench, chat, completions, doctor, embed, files, imatrix, inspect, logits, perplexity, rerank,
    run, serve, template, tokenize,
};

/// Siskin runs quantised GGUF language models on the CPU, or on a GPU through Vulkan.
#[derive(Parser)]
#[command(name = "llm-cli", version, max_term_width = 100)]
#[command(after_help = "Example:\n  llm-cli chat -m hf:HuggingFaceTB/SmolLM2-135M-Instruct")]
struct Cli {
    #[command(flatten)]
    hardware: options::Hardware,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Answer one prompt
    Run(Box<run::Args>),
    /// Hold a conversation
    Chat(Box<chat::Args>),
    /// Answer over HTTP, with OpenAI's and Anthropic's APIs and a chat page
    Serve(Box<serve::Args>),
    /// Turn texts into vectors, with an embedding model
    Embed(embed::Args),
    /// Sort texts by how well they answer a query, with a reranker
    Rerank(rerank::Args),
    #[command(flatten)]
    Files(files::Command),
    /// Measure which weights matter most on a text, for `quantize --imatrix`
    Imatrix(imatrix::Args),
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
    /// Show what this CPU has, and test every tier of kernels and every GPU
    Doctor(doctor::Args),
    /// Print the script with which a shell completes commands and flags
    Completions(completions::Args),
}

impl Cli {
    /// Exits if the arguments are wrong, or ask for help.
    fn run_arguments() -> Result<()> {
        let typed: Vec<_> = env::args_os().collect();
        let arguments =
            Arguments::new(Self::command(), &typed).unwrap_or_else(|error| error.exit());
        // As `--help` does, it needs neither a command nor that command's arguments.
        if arguments.lists_devices {
            return gpus::print_devices();
        }
        let cli = Self::parse_from(arguments.words);
        if let Some(name) = arguments.implied_command {
            terminal::aside(format_args!(
                "No command was given, so this is `llm-cli {name}`; `llm-cli help` lists the others.\n"
            ));
        }
        cli.run()
    }

    fn run(self) -> Result<()> {
        let hardware = &self.hardware;
        hardware.check()?;
        match self.command {
            Command::Run(args) => run::run(&args, hardware),
            Command::Chat(args) => chat::run(&args, hardware),
            Command::Serve(args) => serve::run(*args, hardware),
            Command::Embed(args) => embed::run(&args, hardware),
            Command::Rerank(args) => rerank::run(&args, hardware),
            Command::Files(command) => command.run(),
            Command::Imatrix(args) => imatrix::run(&args, hardware),
            Command::Inspect(args) => inspect::run(&args),
            Command::Tokenize(args) => tokenize::run(&args),
            Command::Template(args) => template::run(&args),
            Command::Logits(args) => logits::run(&args, hardware),
            Command::Perplexity(args) => perplexity::run(&args, hardware),
            Command::Bench(args) => bench::run(&args, hardware),
            Command::Doctor(args) => doctor::run(&args, hardware),
            Command::Completions(args) => completions::run(&args, Self::command()),
        }
    }
}

fn main() -> ExitCode {
    terminal::show_warnings();
    // A write past `ulimit -f` then fails as one to a full disk does, and its file is cleaned up.
    #[cfg(unix)]
    let _ = nix::sys::signal::SigSet::from(nix::sys::signal::SIGXFSZ).thread_block();
    match Cli::run_arguments() {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of our output has closed the pipe, as `head` does.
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The words that a shell would give `llm-cli` for a line of help, if the line calls it.
    fn words(line: &str) -> Option<Vec<&str>> {
        let mut rest = &line[line.find("llm-cli ")?..];
        let mut words = Vec::new();
        while !rest.is_empty() && !rest.starts_with(['>', '|', '#']) {
            let quote = rest.chars().next().filter(|first| "'\"".contains(*first));
            let start = &rest[quote.iter().len()..];
            let (word, after) = start.split_once(quote.unwrap_or(' ')).unwrap_or((start, ""));
            words.push(word);
            rest = after.trim_start();
        }
        Some(words)
    }

    /// Help leaves these out, and so does the listing that is made from it.
    #[test]
    fn other_spellings_of_flags_are_kept() {
        let lines = [
            "run -m m --n-predict 1 --temperature 0",
            "run -m m --max-tokens 1",
            "chat -m m --n-predict 1",
            "chat -m m --max-tokens 1",
            "serve -m m --n-predict 1",
            "serve -m m --max-tokens 1",
            "convert in out --outtype f16",
            "bench -m m -o md",
            "run -m m -r x --reverse-prompt y --gpu-layers all",
            "run -m m --spec-draft-model d --spec-draft-n-max 4 --spec-draft-p-min 0.5",
            "run -m m --spec-draft-hf a/b --draft 4",
            "run -m m --draft-n 4",
        ];
        for line in lines {
            assert!(
                Cli::try_parse_from(["llm-cli"].into_iter().chain(line.split(' '))).is_ok(),
                "{line}"
            );
        }
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> = help.lines().filter_map(words).collect();
            let name = command.get_name();
            assert!(examples.iter().any(|words| words[1] == name), "{name} has no example");
            for words in examples {
                Cli::try_parse_from(&words).unwrap_or_else(|error| panic!("{words:?}: {error}"));
            }
        }
    }
}
