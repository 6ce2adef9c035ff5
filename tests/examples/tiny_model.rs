//! Writes the model on which the C, Java and Python interfaces are tested: `tiny_model FILE`
//!
//! Beside it go these. Each `.txt` holds what transformers gave, one number to a line.
//!
//! | File | Is |
//! |---|---|
//! | `tools.gguf` | The model, with a template for tools |
//! | `adapter.gguf` | A LoRA adapter that changes the model's answers |
//! | `draft.gguf` | The model as Q4_0, which is small enough to draft for it |
//! | `draft_head.gguf` | A Qwen3.5 with a head for multi-token prediction |
//! | `experts.gguf` | A mixture of experts |
//! | `codebooks.gguf` | A model with matrices in IQ2_XS |
//! | `embedder.gguf`, `embedder.txt` | A BERT, and its vectors for the three [`TEXTS`] |
//! | `reranker.gguf`, `reranker.txt` | A BERT, and its scores of those for the first |
//! | `vision.gguf`, `mmproj.gguf` | A vision model, and its projector |
//! | `picture.png`, `picture.rgb`, `vision.txt` | 70 by 45 pixels, and the eight highest logprobs after a user's message of them and `ab` |
//!
//! [`TEXTS`]: siskin_tests::transformers::TEXTS

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use siskin_ggml::Gguf;
use siskin_llm::files::{self, FileOptions, FileType};
use siskin_tests::transformers::{Recorded, ramps};
use siskin_tests::{TOOLS_TEMPLATE, TinyModel, noise};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let path = PathBuf::from(env::args_os().nth(1).ok_or("no file is named")?);
    let beside = |name: &str| path.with_file_name(name);

    // With so long a context, an answer goes on until a test stops it.
    let model = TinyModel::new("llama", 1).set("llama.context_length", 1u32 << 20);
    fs::write(&path, model.to_bytes())?;
    fs::write(
        beside("tools.gguf"),
        model.set("tokenizer.chat_template", TOOLS_TEMPLATE).to_bytes(),
    )?;
    fs::write(beside("adapter.gguf"), adapter(&path)?.to_bytes())?;
    fs::write(beside("draft_head.gguf"), TinyModel::new("qwen35", 1).to_bytes())?;
    fs::write(beside("experts.gguf"), TinyModel::new("qwen3moe", 1).to_bytes())?;
    fs::write(beside("codebooks.gguf"), TinyModel::with_codebooks().to_bytes())?;

    let options = FileOptions::new();
    files::quantize(&Gguf::open(&path)?, beside("draft.gguf"), FileType::Q4_0, &options)?;
    for (name, recording) in
        [("embedder", "bert"), ("reranker", "bert reranker"), ("vision", "qwen3_vl")]
    {
        let recorded = Recorded::named(recording);
        let projector = (name == "vision").then(|| beside("mmproj.gguf"));
        recorded.convert(&beside(&format!("{name}.gguf")), projector.as_deref());
        let lines = recorded.answers.iter().map(|value| format!("{value}\n"));
        fs::write(beside(&format!("{name}.txt")), String::from_iter(lines))?;
    }
    ramps(0).save(beside("picture.png"))?;
    Ok(fs::write(beside("picture.rgb"), ramps(0).into_raw())?)
}

fn adapter(model: &Path) -> Result<TinyModel> {
    const NAME: &str = "blk.1.ffn_down.weight";
    const RANK: usize = 4;
    let file = Gguf::open(model)?;
    let shape = file.tensor(NAME)?.shape();
    let halves = [("a", [RANK, shape[1]]), ("b", [shape[0], RANK])];
    Ok(halves.into_iter().fold(TinyModel::adapter("llama", 64.0), |adapter, (half, shape)| {
        let name = format!("{NAME}.lora_{half}");
        let values = noise(&name, &shape);
        adapter.tensor(&name, &shape, |at| values[at])
    }))
}
