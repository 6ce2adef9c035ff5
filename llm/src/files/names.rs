//! What the names of repositories and GGUF files say.

use std::{collections::BTreeMap, fmt, str::FromStr};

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
            (is_id(owner) && is_id(repository) && tag.is_none_or(is_plain)).then(|| Self {
                owner: owner.into(),
                repository: repository.into(),
                tag: tag.map(String::from),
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

/// The name of a GGUF model's file without its ending, and its shard's "of" if it has one.
/// Files that only accompany a model have none.
pub(crate) fn model_stem(path: &str) -> Option<(&str, Option<usize>)> {
    let stem = path.strip_suffix(".gguf")?;
    let name = base_name(stem).to_lowercase();
    if !is_plain(&name) || name.contains("mmproj") || name.starts_with("imatrix") {
        return None;
    }
    let shard = || {
        let number = |digits: &str| digits.parse::<usize>().ok().filter(|_| digits.len() == 5);
        let (rest, count) = stem.rsplit_once("-of-")?;
        let (stem, index) = rest.rsplit_once('-')?;
        number(index).and(Some((stem, Some(number(count)?))))
    };
    Some(shard().unwrap_or((stem, None)))
}

/// Groups paths into models by their stem, each with its shards in order. A model that is there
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
