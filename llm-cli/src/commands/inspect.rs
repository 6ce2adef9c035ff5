//! `inspect`: what a file holds, what it needs, and whether this build can run it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use indicatif::{DecimalBytes, HumanCount};
use serde_json::{Value as Json, json};
use siskin_ggml::{Gguf, TensorInfo, TensorType, Value};
use siskin_llm::{CacheType, ModelInfo, architectures};

use crate::locate::locate;

/// A usual conversation, for the estimate of memory.
const USUAL_TOKENS: usize = 4096;
/// JSON gives only the length of a longer array, such as a vocabulary.
const MOST_ITEMS: usize = 256;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  llm-cli inspect model.gguf")]
pub struct Args {
    /// A GGUF file or any of its shards, a hub-style folder, or hf:OWNER/REPO[:TYPE]
    file: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let file = Gguf::open(locate(&args.file)?)?;
    let info = ModelInfo::read(&file);
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        writeln!(out, "{:#}", report(&file, &info))?;
    } else {
        print_summary(&mut out, &file, &info)?;
        print_contents(&mut out, &file)?;
    }
    Ok(out.flush()?)
}

fn print_summary(
    out: &mut impl Write,
    file: &Gguf,
    info: &siskin_llm::Result<ModelInfo>,
) -> io::Result<()> {
    let mut line = |label: &str, text: String| writeln!(out, "{label:<14}{text}");
    let (name, version, size) = (file.name(), file.version(), DecimalBytes(file.size()));
    let form = if file.is_packed() { "packed from " } else { "" };
    line("File", format!("{name}, {form}GGUF {version}, {size}"))?;
    line("Parameters", HumanCount(parameters(file)).to_string())?;
    let mut counts = BTreeMap::<String, usize>::new();
    for tensor in file.tensors() {
        *counts.entry(tensor.type_name()).or_default() += 1;
    }
    line("Tensors", list(counts.iter().map(|(name, count)| format!("{count} {name}"))))?;

    match info {
        Ok(info) => {
            let (layers, width, tokens) = (info.layers(), info.width(), info.vocabulary_size());
            let name = info.architecture();
            line("Architecture", format!("{name}: {layers} layers of {width}, {tokens} tokens"))?;
            line("Memory", format!("{} for the weights", DecimalBytes(info.weight_bytes())))?;
            for tokens in context_sizes(info) {
                let bytes = DecimalBytes(info.state_bytes(tokens));
                let size = |kind| DecimalBytes(info.state_bytes_with(tokens, kind, kind));
                let others =
                    list(CacheType::all().skip(1).map(|it| format!("{} as {it}", size(it))));
                line("", format!("{bytes} more for a conversation of {tokens} tokens ({others})"))?;
            }
            line("Runs here", "yes".into())?;
        }
        Err(reason) => line("Runs here", format!("no: {reason}"))?,
    }
    line("This build", format!("runs {}", list(architectures())))?;
    line("", format!("in {}", list(TensorType::all())))
}

fn print_contents(out: &mut impl Write, file: &Gguf) -> io::Result<()> {
    // Names are escaped, so that a file cannot send commands to the terminal.
    writeln!(out, "\nMetadata")?;
    for (key, value) in file.metadata() {
        writeln!(out, "  {:<44} {:<9} {value}", key.escape_debug().to_string(), value.type_name())?;
    }
    writeln!(out, "\nTensors")?;
    for tensor in file.tensors() {
        let name = tensor.name().escape_debug().to_string();
        writeln!(out, "  {name:<44} {:<9} {:?}", tensor.type_name(), tensor.shape())?;
    }
    Ok(())
}

fn report(file: &Gguf, info: &siskin_llm::Result<ModelInfo>) -> Json {
    let memory = |info: &ModelInfo| {
        let state = |tokens| {
            let size = |it: CacheType| (it.to_string(), info.state_bytes_with(tokens, it, it));
            let by_type: Json = CacheType::all().map(size).collect();
            json!({ "tokens": tokens, "bytes": info.state_bytes(tokens), "bytes_by_cache_type": by_type })
        };
        let conversations: Json = context_sizes(info).map(state).collect();
        json!({ "weight_bytes": info.weight_bytes(), "conversations": conversations })
    };
    let tensor = |tensor: &TensorInfo| {
        json!({
            "name": tensor.name(),
            "type": tensor.type_name(),
            "shape": tensor.shape(),
            "bytes": tensor.byte_len(),
        })
    };
    json!({
        "file": file.name(),
        "version": file.version(),
        "bytes": file.size(),
        "packed": file.is_packed(),
        "architecture": file.get::<&str>("general.architecture").ok(),
        "parameters": parameters(file),
        "runs": info.is_ok(),
        "reason": info.as_ref().err().map(ToString::to_string),
        "memory": info.as_ref().ok().map(memory),
        "supported": {
            "architectures": architectures().collect::<Json>(),
            "types": TensorType::all().map(|kind| kind.to_string()).collect::<Json>(),
        },
        "metadata": file.metadata().map(|(key, value)| (key, to_json(value))).collect::<Json>(),
        "tensors": file.tensors().iter().map(tensor).collect::<Json>(),
    })
}

fn to_json(value: &Value) -> Json {
    if let Some(length) = value.array_len().filter(|&length| length > MOST_ITEMS) {
        return json!({ "type": value.type_name(), "length": length });
    }
    macro_rules! first_of {
        ($($type:ty),+) => {
            None$(
                .or_else(|| value.get::<$type>().map(Json::from))
                .or_else(|| value.get::<Vec<$type>>().map(Json::from))
            )+
        };
    }
    first_of!(bool, i64, u64, f64, Cow<str>).unwrap_or_else(|| value.to_string().into())
}

fn parameters(file: &Gguf) -> u64 {
    file.tensors().iter().map(TensorInfo::value_count).fold(0, u64::saturating_add)
}

fn context_sizes(info: &ModelInfo) -> impl Iterator<Item = usize> {
    let trained = info.trained_context();
    (USUAL_TOKENS < trained).then_some(USUAL_TOKENS).into_iter().chain([trained])
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.map(|item| item.to_string()).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
