//! What the names of repositories and GGUF files say.

use std::{collections::BTreeMap, fmt, str::FromStr};

use super::FileType;
use crate::{Error, Result};

/// Whether a stranger's name is safe to use as one part of a path, on every system.
pub(crate) fn is_plain(name: &str) -> bool {
    let is_special = |c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c);
    !name.is_empty() && !name.starts_with('.') && !name.contains(is_special)
}

/// `hf:OWNER/REPO[:TYPE]`.
#[derive(Clone)]
pub(crate) struct HubName {
    pub owner: String,
    pub repository: String,
    pub tag: Option<String>,
}

impl FromStr for HubName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_id = |id: &str| {
            is_plain(id) && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let parse = || {
            let rest = text.strip_prefix("hf:").unwrap_or(text);
            let (path, tag) = rest.split_once(':').map_or((rest, None), |(a, b)| (a, Some(b)));
            let (owner, repository) = path.split_once('/')?;
            let is_tag = tag.is_none_or(|tag| tag.split('/').all(is_plain));
            (is_id(owner) && is_id(repository) && is_tag).then(|| Self {
                owner: owner.into(),
                repository: repository.into(),
                tag: tag.map(flatten),
            })
        };
        parse().ok_or_else(|| {
            let message = format!(
                "{text:?} is not the name of a model; write hf:OWNER/REPO or hf:OWNER/REPO:TYPE"
            );
            Error::invalid_input(message)
        })
    }
}

impl fmt::Display for HubName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "hf:{}/{}", self.owner, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(formatter, ":{tag}"))
    }
}

/// The last part of a path in a repository.
pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A path in a repository as one name, which can be a tag.
pub(crate) fn flatten(path: &str) -> String {
    path.replace('/', "-")
}

/// The path of a GGUF file without its ending, and its shard's "of" if it has one.
pub(crate) fn model_stem(path: &str) -> Option<(&str, Option<usize>)> {
    let stem = path.strip_suffix(".gguf").filter(|stem| is_plain(base_name(stem)))?;
    let shard = || {
        let number = |digits: &str| digits.parse::<usize>().ok().filter(|_| digits.len() == 5);
        let (rest, count) = stem.rsplit_once("-of-")?;
        let (stem, index) = rest.rsplit_once('-')?;
        number(index).and(Some((stem, Some(number(count)?))))
    };
    Some(shard().unwrap_or((stem, None)))
}

/// A name without the ending of a GGUF file or shard, if it has one.
pub(crate) fn stem(name: &str) -> &str {
    model_stem(name).map_or(name, |(stem, _)| stem)
}

/// Groups GGUF files by their stem, each with its shards in order. A model that is there
/// both whole and split is taken whole.
pub(crate) fn models<'a>(paths: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut splits = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        if let Some(stem) = model_stem(path) {
            splits.entry(stem).or_default().push(path);
        }
    }
    let mut models = BTreeMap::new();
    for ((stem, _), mut files) in splits {
        files.sort_unstable();
        models.entry(stem).or_insert(files);
    }
    models
}

/// How Unsloth marks its "dynamic" mixes, which may lie beside plain ones of the same name.
pub(crate) const DYNAMIC: &str = "UD-";

/// One spelling for the types that have several, such as `q4_k` and `Q4_K_M`. Others are kept.
pub(crate) fn usual_spelling(tag: &str) -> String {
    let upper = tag.to_uppercase().replace("FP", "F");
    let (mark, name) = upper.strip_prefix(DYNAMIC).map_or(("", &*upper), |name| (DYNAMIC, name));
    name.parse::<FileType>().map_or(tag.into(), |file_type| format!("{mark}{file_type}"))
}

/// The type in a stem such as `Llama-3.2-1B-UD-Q4_K_XL`, `model.q8_0` or `Q8_0/model`.
pub(crate) fn type_in(stem: &str) -> Option<String> {
    stem.rsplit('/').find_map(type_in_name)
}

fn type_in_name(name: &str) -> Option<String> {
    const MARKS: [char; 3] = ['-', '.', '_'];
    let name = name.to_ascii_uppercase();
    let opens_type = |rest: &str| {
        let starts = ["Q", "IQ", "TQ", "F", "BF", "FP", "MXFP", "NVFP"];
        let mut digits = starts.iter().filter_map(|start| rest.strip_prefix(start));
        digits.any(|digits| digits.starts_with(|c: char| c.is_ascii_digit()))
    };
    let after_marks = name.rmatch_indices(MARKS).map(|(mark, _)| mark + 1);
    let start = after_marks.chain([0]).find(|&start| opens_type(&name[start..]))?;
    let own = usual_spelling(name[start..].split(['-', '.']).next()?);
    let is_dynamic = name[..start].rsplit(MARKS).nth(1) == Some("UD");
    Some(if is_dynamic { format!("{DYNAMIC}{own}") } else { own })
}
