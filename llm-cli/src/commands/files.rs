//! The commands that make and keep model files.

use std::{
    io::{Write, stdout},
    num::NonZero,
    path::PathBuf,
};

use anyhow::Result;
use clap::{Args, Subcommand};
use indicatif::HumanBytes;
use siskin_ggml::{Cancel, Gguf};
use siskin_llm::files::{self, Cache, FileOptions, FileType, ImportanceMatrix};

use crate::locate::{locate, pull};
use crate::terminal::progress;

#[derive(Subcommand)]
pub enum Command {
    /// Download a model from Hugging Face, convert it if need be, and print its path
    #[command(after_help = "Example:\n  llm-cli pull hf:HuggingFaceTB/SmolLM2-135M-Instruct:Q4_0")]
    Pull {
        /// The repository, and perhaps a type such as Q4_K_M or the name of a GGUF file in it
        #[arg(value_name = "hf:OWNER/REPO[:TYPE]")]
        name: String,
    },
    /// List the models that have been downloaded or converted
    #[command(after_help = "Example:\n  llm-cli list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Delete models from the cache
    #[command(after_help = "Example:\n  llm-cli rm hf:HuggingFaceTB/SmolLM2-135M-Instruct:Q4_0")]
    Rm {
        /// Names as `list` shows them; without its :TYPE, a name deletes every type
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Convert a folder of safetensors to GGUF
    #[command(
        after_help = "Example:\n  llm-cli convert SmolLM2-135M-Instruct model.gguf --type Q8_0"
    )]
    Convert {
        /// The folder with config.json, the tokenizer and the weights
        folder: PathBuf,
        /// The GGUF file to write
        output: PathBuf,
        #[arg(long = "type", alias = "outtype", value_name = "TYPE", help = types())]
        #[arg(default_value_t = FileType::F16)]
        file_type: FileType,
        /// Write the vision tower and its projector, for --mmproj, instead of the language model
        #[arg(long)]
        mmproj: bool,
        #[command(flatten)]
        work: Work,
    },
    /// Write a GGUF file again with smaller weights
    #[command(after_help = "Example:\n  llm-cli quantize model-F16.gguf model-Q4_K_M.gguf Q4_K_M")]
    Quantize {
        /// The GGUF file to read, best in F16, BF16 or F32
        input: PathBuf,
        /// The GGUF file to write
        output: PathBuf,
        #[arg(value_name = "TYPE", help = types())]
        file_type: FileType,
        #[command(flatten)]
        work: Work,
    },
    /// Write a packed model, which is mapped in place and serves instead of its GGUF file
    #[command(after_help = "Example:\n  llm-cli pack model.gguf model.siskin")]
    Pack {
        /// A GGUF file, a hub-style folder, or hf:OWNER/REPO[:TYPE]
        input: PathBuf,
        /// The packed model to write
        output: PathBuf,
    },
    /// Write the GGUF file that a packed model was made from, byte for byte
    #[command(after_help = "Example:\n  llm-cli unpack model.siskin model.gguf")]
    Unpack {
        /// The packed model to read
        input: PathBuf,
        /// The GGUF file to write
        output: PathBuf,
    },
}

#[derive(Args, Default)]
pub struct Work {
    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// An importance matrix, from `imatrix` or llama.cpp, which makes a file of the same size better
    #[arg(long, value_name = "FILE")]
    imatrix: Option<PathBuf>,
}

fn types() -> String {
    format!("One of {}", FileType::all().map(FileType::name).collect::<Vec<_>>().join(", "))
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Pull { name } => Ok(writeln!(stdout(), "{}", pull(&name)?.display())?),
            Self::List { json } => list(json),
            Self::Rm { names } => {
                let cache = Cache::from_env()?;
                Ok(names.iter().try_for_each(|name| cache.remove(name))?)
            }
            Self::Convert { folder, output, file_type, mmproj: true, work } => {
                work.run(|options| files::convert_projector(folder, output, file_type, options))
            }
            Self::Convert { folder, output, file_type, mmproj: false, work } => {
                work.run(|options| files::convert(folder, output, file_type, options))
            }
            Self::Quantize { input, output, file_type, work } => {
                let input = Gguf::open(input)?;
                work.run(|options| files::quantize(&input, output, file_type, options))
            }
            Self::Pack { input, output } => {
                let input = Gguf::open(locate(&input)?)?;
                Work::default().run(|options| files::pack(&input, output, options))
            }
            Self::Unpack { input, output } => {
                let input = Gguf::open(input)?;
                Work::default().run(|options| files::unpack(&input, output, options))
            }
        }
    }
}

impl Work {
    /// Ctrl-C cancels the work, so that its unfinished output is deleted.
    fn run(self, work: impl FnOnce(&FileOptions) -> siskin_llm::Result<()>) -> Result<()> {
        let cancel = Cancel::new();
        let mut options = FileOptions::new().cancel(&cancel);
        if let Some(threads) = self.threads {
            options = options.threads(threads.get());
        }
        if let Some(path) = self.imatrix {
            options = options.importance(&ImportanceMatrix::open(path)?);
        }
        ctrlc::set_handler(move || cancel.cancel())?;
        Ok(progress::with_files(options, work)?)
    }
}

fn list(json: bool) -> Result<()> {
    let models = Cache::from_env()?.list()?;
    if json {
        let rows = models.iter().map(|model| {
            let path = model.path().to_string_lossy();
            serde_json::json!({"name": model.name(), "bytes": model.size(), "path": path})
        });
        return Ok(writeln!(stdout(), "{:#}", serde_json::Value::from_iter(rows))?);
    }
    let width = models.iter().map(|model| model.name().chars().count()).max().unwrap_or(0);
    for model in &models {
        let (name, size) = (model.name(), HumanBytes(model.size()).to_string());
        writeln!(stdout(), "{name:width$}  {size:>11}  {}", model.path().display())?;
    }
    Ok(())
}
