//! How a model reads pictures.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use siskin_llm::{ModelBuilder, files};

use crate::builder::set;

#[derive(clap::Args)]
#[command(next_help_heading = "Pictures")]
pub struct PictureOptions {
    /// Also -mm. The model's projector, which lets it read pictures [default: that of a hub model or a
    /// folder]
    #[arg(long, value_name = "FILE")]
    mmproj: Option<PathBuf>,

    /// Leave out the projector of a hub model or a folder
    #[arg(long, conflicts_with_all = ["mmproj", "image_max_tokens"])]
    no_mmproj: bool,

    /// The most tokens for one picture; fewer are faster, and show less [default: the model's own]
    #[arg(long, value_name = "N")]
    image_max_tokens: Option<NonZeroUsize>,
}

/// A projector's file, and whether a flag named it.
#[derive(Clone)]
pub struct Projector {
    path: PathBuf,
    pub is_named: bool,
}

impl PictureOptions {
    pub fn is_named(&self) -> bool {
        self.mmproj.is_some()
    }

    /// `model` is given if its projector may lie beside it.
    pub fn projector(&self, model: Option<&Path>) -> Result<Option<Projector>> {
        if let Some(path) = self.mmproj.clone() {
            return Ok(Some(Projector { path, is_named: true }));
        }
        let found =
            model.filter(|_| !self.no_mmproj).map(files::find_projector).transpose()?.flatten();
        if found.is_none() && self.image_max_tokens.is_some() {
            crate::terminal::warning("no picture is read, so --image-max-tokens is unused");
        }
        Ok(found.map(|path| Projector { path, is_named: false }))
    }

    pub fn apply(&self, builder: ModelBuilder, projector: &Projector) -> ModelBuilder {
        set(
            builder.projector(&projector.path),
            ModelBuilder::picture_tokens,
            self.image_max_tokens.map(usize::from),
        )
    }
}
