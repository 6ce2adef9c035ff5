//! From a folder as the Hugging Face hub lays it out to GGUF.

mod families;
mod framing;
mod gather;
mod json;
mod lazy;
mod modules;
mod names;
pub(crate) mod peft;
mod pipeline;
mod prequantized;
mod projector;
mod rope;
mod safetensors;
mod sentencepiece;
mod settings;
mod templates;
mod tensors;
mod tokenizer_json;
mod tokens;
mod unknown;
mod vocabulary;

use std::path::{Path, PathBuf};

use siskin_ggml::{Gguf, GgufWriter};

use self::gather::{Gathered, gather};
use self::projector::Projector;
pub use self::projector::convert_projector;
#[cfg(feature = "hub")]
pub(crate) use self::safetensors::weight_files;
pub(crate) use self::safetensors::{WEIGHTS, WEIGHTS_INDEX};
use self::{json::Json, safetensors::Weights, settings::Settings, vocabulary::Vocabulary};
use super::{
    AtPath, FileOptions, FileType,
    companions::PROJECTOR,
    invalid,
    listing::entries,
    output::{self, Contents, Input},
};
use crate::network::NetworkSettings;
use crate::{Error, ErrorKind, Result, Tokenizer};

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
    modules::MODULES,
    modules::TEXT_OPTIONS,
    modules::PROMPTS,
    projector::PROCESSOR,
    projector::IMAGE_PROCESSOR,
];

/// Writes the safetensors model in `folder` to `output` as GGUF.
///
/// The folder holds `config.json`, the weights (sharded or not) and `tokenizer.json` or
/// `tokenizer.model`. It may hold any family that [runs](crate::architectures), or an embedding model
/// or a reranker, in floats, FP8 or MXFP4. Experts in MXFP4 stay so, whatever the type. An existing
/// `output` is replaced once the new file is whole, unless it is part of the input, which is an error.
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
    dense_heads: Vec<(&'static str, Weights)>,
}

impl Conversion {
    pub fn read(folder: &Path, name: &str) -> Result<Self> {
        if !folder.join(CONFIG).is_file() {
            let cause = match () {
                () if !folder.exists() => "no such folder; check the path",
                () if !folder.is_dir() => "this is a file; name the folder that holds config.json",
                () if folder.join(peft::CONFIG).exists() => {
                    "this folder holds a LoRA adapter; give it with --lora, beside its model"
                }
                () => "this folder holds no model: it has no config.json",
            };
            return Err(invalid(cause)).at(folder);
        }
        let config = Json::read_config(&folder.join(CONFIG))?;
        let generation = Json::read(&folder.join("generation_config.json"))?;

        let mut metadata = GgufWriter::new();
        let mut settings = Settings::read(&config)?;
        let dense_heads = modules::read(folder, &mut settings)?;
        metadata.set("general.architecture", settings.architecture);
        settings.describe(&mut metadata);
        metadata.set("general.type", "model").set("general.name", name);
        sampling_defaults(&generation, &mut metadata)?;
        let vocabulary = Vocabulary::read(folder, &settings, &config, &generation)?;
        Ok(Self { folder: folder.into(), metadata, settings, vocabulary, dense_heads })
    }

    /// Writes a model for the cache, with its projector beside it if it has one. A model whose
    /// projector cannot be converted still reads text.
    pub fn write_with_projector(
        self,
        output: &Path,
        file_type: FileType,
        options: &FileOptions,
    ) -> Result<()> {
        // The cache knows a file only by its source and its type, so nothing else may change it.
        let (folder, options) = (self.folder.clone(), &options.without_importance());
        self.write(output, file_type, options)?;
        // A tower loses much in fewer bits, and gains little.
        let file_type = if file_type.base().is_float() { file_type } else { FileType::Q8_0 };
        let write = |projector: Projector| {
            projector.write(&output.with_file_name(PROJECTOR), file_type, options)
        };
        match Projector::read(&folder).and_then(|projector| projector.map(write).transpose()) {
            Err(error)
                if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidFile) =>
            {
                log::warn!("the model will read only text: {error}");
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }

    pub fn write(self, output: &Path, file_type: FileType, options: &FileOptions) -> Result<()> {
        let Self { folder, mut metadata, settings, vocabulary, dense_heads } = self;
        let weights = Weights::open(&folder)?;
        let key = |key: &str| settings.key(key);
        let Gathered { inputs: tensors, origins, tokens, draft_layers } =
            gather(&weights, &dense_heads, &settings, &key).at(&folder)?;
        let mut set =
            |key, size: u32| _ = metadata.set(&format!("{}.{key}", settings.architecture), size);
        set("vocab_size", tokens.try_into().unwrap_or(u32::MAX));
        if draft_layers > 0 {
            set("block_count", settings.layers + draft_layers);
            set("nextn_predict_layers", draft_layers);
        }
        state_shapes(&tensors, settings.architecture, &mut metadata);
        let vocabulary_is_piped = vocabulary.has_pipeline();
        vocabulary.describe(tokens, &mut metadata).at(&folder)?;
        let (model_shape, sources) = (settings.model_shape(), inputs(&folder)?);
        let runner = NetworkSettings {
            draft_head: true,
            pools: settings.encodes(),
            ..NetworkSettings::default()
        };
        let check = &|file: &Gguf| {
            explain(runner.read(file, &[]).map(drop), file, &origins).at(&folder)?;
            // Only its own crate can tell whether a pipeline is sound.
            vocabulary_is_piped
                .then(|| Tokenizer::from_gguf(file))
                .transpose()
                .map(drop)
                .at(&folder)
        };
        output::write(
            Contents { metadata, model_shape, tensors, sources, check },
            output,
            file_type,
            options,
        )
    }
}

/// Words the runner's objection to a file's keys and shapes in the hub's terms.
fn explain(read: Result<()>, file: &Gguf, origins: &[(String, &str)]) -> Result<()> {
    let Err(error) = read else { return Ok(()) };
    let message = error.to_string();
    let cause = message.strip_prefix(&format!("{}: ", file.name())).unwrap_or(&message);
    let cause = cause.split(';').next().unwrap_or(cause);
    let named = origins.iter().find(|(name, _)| cause.split([' ', '"']).any(|word| word == name));
    let cause = named.map_or(cause.into(), |(ours, theirs)| cause.replace(ours, theirs));
    Err(Error::new(
        error.kind(),
        format!("the weights are not those that config.json describes: {cause}"),
    ))
}

pub(super) fn has_weights(folder: &Path) -> bool {
    [WEIGHTS, WEIGHTS_INDEX].iter().any(|name| folder.join(name).exists())
}

/// The files in a folder that a conversion may read.
pub(super) fn inputs(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_input = |name: &str| DESCRIPTIONS.contains(&name) || name.ends_with(".safetensors");
    let files = entries(folder)?.into_iter().filter(|(name, _)| is_input(name));
    let files = files.chain(templates::files(folder)?).map(|(_, path)| path);
    Ok(files.chain(modules::files(folder)?).collect())
}

/// Whether [`Conversion::read`] needs the file that has this path in a repository.
#[cfg(feature = "hub")]
pub(crate) fn is_description(path: &str) -> bool {
    match path.split_once('/') {
        Some((templates::FOLDER, file)) => templates::name_of(file).is_some(),
        Some((folder, file)) => modules::is_module_file(folder, file),
        None => DESCRIPTIONS.contains(&path),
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

/// llama.cpp wants these sizes of tensors as keys too.
fn state_shapes(tensors: &[Input], architecture: &str, metadata: &mut GgufWriter) {
    for Input { name, shape, .. } in tensors {
        match (name.trim_end_matches(".weight"), &shape[..]) {
            ("token_types", &[types, _]) => {
                metadata.set("tokenizer.ggml.token_type_count", types as u32);
            }
            (head @ ("dense_2" | "dense_3"), &[outputs, inputs]) => {
                metadata.set(&format!("{architecture}.{head}_feat_in"), inputs as u32);
                metadata.set(&format!("{architecture}.{head}_feat_out"), outputs as u32);
            }
            _ => {}
        }
    }
}
