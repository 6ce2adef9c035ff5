//! Tells a model from the GGUF files that are published beside it: projectors, importance matrices
//! and draft heads.

use std::path::{Path, PathBuf};

use super::listing::entries;
use super::names::{base_name, model_stem, type_in};
use crate::Result;

/// The name of a model's projector in the cache.
pub(crate) const PROJECTOR: &str = "mmproj.gguf";

/// The kinds of draft head, as llama.cpp names their files.
const HEADS: &[&str] = &["mtp", "eagle3", "dflash", "dspark"];

/// Further words that mark a companion, where a model without them lies beside it.
const OTHERS: &[&str] = &["draft", "eagle", "mmproj", "projector"];

const IMATRIX: &str = "imatrix";

/// The `mmproj` file beside a model that the [`Cache`](super::Cache) or the hub has given, if it has
/// one. In any other folder, such a file may be another model's.
pub fn find_projector(model: impl AsRef<Path>) -> Result<Option<PathBuf>> {
    let model = model.as_ref();
    let folder = model.parent().filter(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let (files, own) = (entries(folder)?, model.file_name().unwrap_or_default().to_string_lossy());
    let others = files.iter().map(|(name, _)| name.as_str()).filter(|name| *name != own);
    Ok(best_projector(others, &own).map(|name| folder.join(name)))
}

/// Of these paths, the projector that best suits a model: as precise as it is, and no more.
pub(crate) fn best_projector<'a>(
    paths: impl Iterator<Item = &'a str>,
    model: &str,
) -> Option<&'a str> {
    let is_float = type_in(model).is_some_and(|it| it.starts_with(['F', 'B']));
    let order =
        if is_float { ["F16", "BF16", "F32", "Q8_0"] } else { ["Q8_0", "F16", "BF16", "F32"] };
    let is_projector = |path: &&str| {
        model_stem(path).is_some_and(|(stem, _)| by_name(stem) == Some(Companion::Projector))
    };
    let rank = |path: &&str| {
        order.iter().take_while(|name| type_in(path).as_deref() != Some(name)).count()
    };
    paths.filter(is_projector).min_by_key(rank)
}

/// Whether the file with this stem is a model, given the stems of all the files around it.
pub(crate) fn is_model(stem: &str, all: &[&str]) -> bool {
    let is_marked = |stem: &str| HEADS.iter().chain(OTHERS).any(|mark| has_word(stem, mark));
    let mut unmarked = all.iter().filter(|other| by_name(other).is_none() && !is_marked(other));
    if by_name(stem).is_some() {
        false
    } else if is_marked(stem) {
        // A model that has its head built in is named so too, but then so is each of its types.
        unmarked.next().is_none()
    } else if has_word(stem, IMATRIX) {
        // Models that were quantised with a matrix often say so.
        !unmarked.any(|other| !has_word(other, IMATRIX) && type_in(other) == type_in(stem))
    } else {
        true
    }
}

/// What a companion is, if its name alone tells.
pub(crate) fn by_name(stem: &str) -> Option<Companion> {
    let name = base_name(stem).to_lowercase();
    let is_quantised = || type_in(stem).is_some_and(|it| !it.starts_with(['F', 'B']));
    if name.contains("mmproj") {
        Some(Companion::Projector)
    } else if name.starts_with(IMATRIX) || has_word(&name, IMATRIX) && !is_quantised() {
        Some(Companion::Matrix)
    } else {
        HEADS.contains(&words(&name).next()?).then_some(Companion::Head)
    }
}

/// What a companion is, by its header.
#[cfg(feature = "hub")]
pub(crate) fn by_header(file: &siskin_ggml::Gguf) -> Option<Companion> {
    let text = |key| file.get::<&str>(key).unwrap_or_default();
    let has_tensor = |part| file.tensors().iter().any(|tensor| tensor.name().contains(part));
    match (text("general.type"), text("general.architecture")) {
        ("mmproj", _) | (_, "clip") => Some(Companion::Projector),
        ("imatrix", _) => Some(Companion::Matrix),
        (_, "eagle3" | "dflash" | "gemma4-assistant") => Some(Companion::Head),
        // A head for multi-token prediction is the model's last layer, without the others.
        _ => (has_tensor(".nextn.") && !has_tensor("blk.0.")).then_some(Companion::Head),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Companion {
    Projector,
    Matrix,
    Head,
}

impl std::fmt::Display for Companion {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Projector => "a projector",
            Self::Matrix => "an importance matrix",
            Self::Head => "a draft head",
        })
    }
}

fn words(path: &str) -> impl Iterator<Item = &str> {
    path.split(|c: char| !c.is_ascii_alphanumeric())
}

fn has_word(path: &str, wanted: &str) -> bool {
    words(path).any(|word| word.eq_ignore_ascii_case(wanted))
}
