//! The LoRA adapters that a model is loaded with.

use std::path::{Path, PathBuf};

use siskin_ggml::Gguf;

use crate::files::convert::peft;
use crate::{Error, ErrorKind, Result};

/// A LoRA adapter that a model has been [loaded with](crate::ModelBuilder::adapter).
#[derive(Clone, Debug)]
#[doc(alias = "LoRA")]
pub struct Adapter {
    path: PathBuf,
    scale: f32,
    /// Set here, so that an app which adds no adapter does not link the converter.
    convert: fn(&Path, &Gguf) -> Result<Gguf>,
}

impl Adapter {
    pub(super) fn new(path: PathBuf, scale: f32) -> Self {
        Self { path, scale, convert: peft::convert }
    }

    /// Its GGUF file, or its PEFT folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How strongly it applies where a session or a request does not say.
    pub fn scale(&self) -> f32 {
        self.scale
    }

    pub(super) fn open(&self, model: &Gguf) -> Result<Gguf> {
        let refuse =
            |kind, message: &str| Err(Error::new(kind, message).about(self.path.display()));
        if self.path.is_dir() {
            return (self.convert)(&self.path, model);
        }
        if self.path.extension().is_some_and(|it| it == "safetensors") {
            return refuse(
                ErrorKind::InvalidInput,
                "name the folder that holds adapter_config.json",
            );
        }
        let file = Gguf::open(&self.path)?;
        if file.get_opt("adapter.type")? != Some("lora") || file.tensors().is_empty() {
            return refuse(ErrorKind::InvalidInput, "this is not a LoRA adapter");
        }
        if file.contains("adapter.alora.invocation_tokens") {
            return refuse(ErrorKind::Unsupported, "an activated LoRA (aLoRA) cannot be applied");
        }
        Ok(file)
    }
}
