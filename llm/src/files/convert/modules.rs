//! The files by which sentence-transformers knows a model: its pooling, dense heads and prompts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::CONFIG;
use super::json::{self, Json};
use super::safetensors::{WEIGHTS, Weights};
use super::settings::Settings;
use crate::Result;
use crate::files::listing::entries;
use crate::files::{AtPath, invalid, unsupported};

pub(super) const MODULES: &str = "modules.json";
pub(super) const TEXT_OPTIONS: &str = "sentence_bert_config.json";
pub(super) const PROMPTS: &str = "config_sentence_transformers.json";

/// The tensors of the dense heads, and the keys for their activations.
const DENSE: [(&str, &str); 2] =
    [("dense_2", "dense_2_activation"), ("dense_3", "dense_3_activation")];

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

/// Whether a conversion reads this file in a subfolder.
pub(super) fn is_module_file(folder: &str, file: &str) -> bool {
    let is_module = folder.split_once('_').is_some_and(|(number, class)| {
        number.parse::<u8>().is_ok() && ["Pooling", "Dense"].contains(&class)
    });
    is_module && [CONFIG, WEIGHTS].contains(&file)
}

pub(super) fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let modules = entries(folder)?.into_iter().filter(|(name, _)| is_module_file(name, CONFIG));
    Ok(modules
        .flat_map(|(_, path)| [CONFIG, WEIGHTS].map(|file| path.join(file)))
        .filter(|it| it.exists())
        .collect())
}

/// Sets the keys, and opens each dense head, with its name in GGUF.
pub(super) fn read(folder: &Path, settings: &mut Settings) -> Result<Vec<(&'static str, Weights)>> {
    let (list, mut heads) = (folder.join(MODULES), Vec::new());
    let mut pools_prompt = true;
    for Module { path, class } in json::read::<Vec<Module>>(&list)?.unwrap_or_default() {
        let config = || {
            let file = folder.join(&path).join(CONFIG);
            match is_module_file(&path, CONFIG) && file.is_file() {
                true => Json::read(&file),
                false => Err(invalid(format!("the module {path:?} is missing"))).at(&list),
            }
        };
        match class.rsplit('.').next().unwrap_or_default() {
            "Transformer" if path.is_empty() => {}
            "Normalize" => {}
            "Pooling" => pools_prompt = pooling(&config()?, settings)?,
            "Dense" if heads.len() < DENSE.len() => {
                let ((name, key), config) = (DENSE[heads.len()], config()?);
                match config
                    .get::<&str>("activation_function")?
                    .map_or("Tanh", |it| it.rsplit('.').next().unwrap_or(it))
                {
                    "Identity" => {}
                    "Tanh" => _ = settings.set(key, "tanh"),
                    other => {
                        return Err(config.inexpressible(format_args!("the activation {other}")));
                    }
                }
                heads.push((name, Weights::open_file(&folder.join(&path).join(WEIGHTS))?));
            }
            _ => {
                return Err(unsupported(format!("the module {class} cannot be converted to GGUF")))
                    .at(&list);
            }
        }
    }
    if settings.encodes() {
        text_options(folder, settings, pools_prompt)?;
    }
    Ok(heads)
}

/// It says whether a prompt's tokens are pooled too.
fn pooling(config: &Json, settings: &mut Settings) -> Result<bool> {
    let modes = [("mean", "mean_tokens"), ("cls", "cls_token"), ("lasttoken", "lasttoken")];
    let mut chosen = Vec::new();
    for (number, (name, flag)) in (1u32..).zip(modes) {
        if config.get("pooling_mode")? == Some(name)
            || config.get(&format!("pooling_mode_{flag}"))? == Some(true)
        {
            chosen.push(number);
        }
    }
    let has_other = config
        .unasked()
        .iter()
        .any(|(name, value)| name.starts_with("pooling_mode") && *value == true);
    let ([mode], false) = (&chosen[..], has_other) else {
        return Err(config.inexpressible("a pooling other than one of mean, cls and lasttoken"));
    };
    settings.set("pooling_type", *mode);
    Ok(*mode != 1 || config.get("include_prompt")? != Some(false))
}

fn text_options(folder: &Path, settings: &mut Settings, pools_prompt: bool) -> Result<()> {
    let (text, prompts) =
        (Json::read(&folder.join(TEXT_OPTIONS))?, Json::read(&folder.join(PROMPTS))?);
    if let Some(tokens) = text.get::<u32>("max_seq_length")? {
        settings.set("max_sequence_length", tokens);
    }
    if text.get("do_lower_case")? == Some(true) {
        settings.set("lowercase", true);
    }
    let named = prompts.get::<BTreeMap<String, String>>("prompts")?.unwrap_or_default();
    if !pools_prompt && named.values().any(|text| !text.is_empty()) {
        return Err(prompts.inexpressible("a prompt that the pooling leaves out"));
    }
    if !named.is_empty() {
        let (names, texts): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        settings.set("prompt_names", names).set("prompts", texts);
    }
    if let Some(name) = prompts.get::<&str>("default_prompt_name")? {
        settings.set("default_prompt_name", name);
    }
    Ok(())
}
