//! From a folder as the Hugging Face hub lays it out to GGUF.

mod family;
mod json;
mod rope;
mod safetensors;
mod sentencepiece;
mod settings;
mod templates;
mod tensors;
mod tokenizer_json;
mod vocabulary;

use std::path::{Path, PathBuf};

use siskin_ggml::GgufWriter;

#[cfg(feature = "hub")]
pub(crate) use self::safetensors::weight_files;
pub(crate) use self::safetensors::{WEIGHTS, WEIGHTS_INDEX};
use self::{json::Json, safetensors::Weights, settings::Settings, vocabulary::Vocabulary};
use super::{
    AtPath, FileOptions, FileType,
    cache::entries,
    invalid,
    output::{self, Contents},
};
use crate::Result;

pub(crate) const CONFIG: &str = "config.json";

/// Goes up when the same folder converts to a better file, so that cached ones are made again.
pub(super) const REVISION: u32 = 1;

/// The files that a conversion reads, besides the weights and further templates.
const DESCRIPTIONS: &[&str] = &[
    CONFIG,
    "generation_config.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "chat_template.json",
    WEIGHTS_INDEX,
];

/// Writes the safetensors model in `folder` to `output` as GGUF.
///
/// The folder holds `config.json`, the weights (sharded or not) and `tokenizer.json` or
/// `tokenizer.model`. Its `model_type` may be `llama`, `mistral`, `qwen2`, `qwen3`, `gemma3`,
/// `gemma3_text` or `gpt2`. An existing `output` is replaced once the new file is whole, unless it
/// is part of the input, which is an error.
pub fn convert(
    folder: impl AsRef<Path>,
    output: impl AsRef<Path>,
    file_type: FileType,
    options: &FileOptions,
) -> Result<()> {
    let folder = folder.as_ref();
    Conversion::read(folder, &folder_name(folder))?.write(output.as_ref(), file_type, options)
}

/// A model whose description has been read and found convertible. Its weights may yet be absent.
pub(crate) struct Conversion {
    folder: PathBuf,
    metadata: GgufWriter,
    settings: Settings,
    vocabulary: Vocabulary,
}

impl Conversion {
    pub fn read(folder: &Path, name: &str) -> Result<Self> {
        if !folder.join(CONFIG).is_file() {
            let cause = match () {
                () if !folder.exists() => "no such folder; check the path",
                () if !folder.is_dir() => "this is a file; name the folder that holds config.json",
                () if folder.join("adapter_config.json").exists() => {
                    "this folder holds a LoRA adapter; merge it into its base model first"
                }
                () => "this folder holds no model: it has no config.json",
            };
            return Err(invalid(cause)).at(folder);
        }
        let config = Json::read(&folder.join(CONFIG))?;
        let generation = Json::read(&folder.join("generation_config.json"))?;

        let mut metadata = GgufWriter::new();
        let settings = Settings::read(&config, &mut metadata)?;
        metadata.set("general.type", "model").set("general.name", name);
        sampling_defaults(&generation, &mut metadata)?;
        let vocabulary = Vocabulary::read(folder, &config, &generation)?;
        Ok(Self { folder: folder.into(), metadata, settings, vocabulary })
    }

    pub fn write(self, output: &Path, file_type: FileType, options: &FileOptions) -> Result<()> {
        let Self { folder, mut metadata, settings, vocabulary } = self;
        let weights = Weights::open(&folder)?;
        let (tensors, token_count) = tensors::list(&weights, &settings).at(&folder)?;
        vocabulary.describe(token_count, &mut metadata).at(&folder)?;
        let (traits, sources) = (settings.traits(), inputs(&folder)?);
        output::write(Contents { metadata, traits, tensors, sources }, output, file_type, options)
    }
}

pub(super) fn has_weights(folder: &Path) -> bool {
    [WEIGHTS, WEIGHTS_INDEX].iter().any(|name| folder.join(name).exists())
}

/// The files in a folder that a conversion may read.
pub(super) fn inputs(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_input = |name: &str| DESCRIPTIONS.contains(&name) || name.ends_with(".safetensors");
    let files = entries(folder)?.into_iter().filter(|(name, _)| is_input(name));
    Ok(files.chain(templates::files(folder)?).map(|(_, path)| path).collect())
}

/// Whether [`Conversion::read`] needs the file that has this path in a repository.
#[cfg(feature = "hub")]
pub(crate) fn is_description(path: &str) -> bool {
    match path.split_once('/') {
        Some((templates::FOLDER, file)) => templates::name_of(file).is_some(),
        _ => DESCRIPTIONS.contains(&path),
    }
}

pub(super) fn folder_name(folder: &Path) -> String {
    let absolute = folder.canonicalize().unwrap_or_default();
    absolute.file_name().map_or("model".into(), |name| name.to_string_lossy().into())
}

fn sampling_defaults(generation: &Json, metadata: &mut GgufWriter) -> Result<()> {
    let keys = [
        ("temperature", "temp"),
        ("top_p", "top_p"),
        ("min_p", "min_p"),
        ("repetition_penalty", "penalty_repeat"),
    ];
    for (theirs, ours) in keys {
        if let Some(value) = generation.get::<f32>(theirs)? {
            metadata.set(&format!("general.sampling.{ours}"), value);
        }
    }
    if let Some(top_k) = generation.get::<i32>("top_k")? {
        metadata.set("general.sampling.top_k", top_k);
    }
    Ok(())
}
