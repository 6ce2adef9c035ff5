//! Gathers a folder's chat templates from the places where transformers has kept them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use siskin_ggml::GgufWriter;

use super::json::{self, Json};
use crate::{
    Result,
    files::{cache::entries, names},
};

/// Holds a file `NAME.jinja` for each template but the default.
pub(super) const FOLDER: &str = "additional_chat_templates";

const DEFAULT: &str = "default";

/// By name.
pub(super) struct Templates(BTreeMap<String, String>);

/// The forms of `chat_template` in JSON.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a template, or templates with their names")]
enum Stated {
    One(String),
    List(Vec<Named>),
    Map(BTreeMap<String, String>),
}

#[derive(Deserialize)]
struct Named {
    name: String,
    template: String,
}

impl Templates {
    /// `options` is `tokenizer_config.json`. Templates in files of their own are newer, and win.
    pub fn read(folder: &Path, options: &Json) -> Result<Self> {
        let mut templates = match json::read_text(&folder.join("chat_template.jinja"))? {
            Some(template) => [(DEFAULT.into(), template)].into(),
            None => stated(folder, options)?,
        };
        for (name, path) in files(folder)? {
            templates.extend(json::read_text(&path)?.map(|template| (name, template)));
        }
        let key = |name: String| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        Ok(Self(templates.into_iter().map(|(name, template)| (key(name), template)).collect()))
    }

    pub fn describe(mut self, metadata: &mut GgufWriter) {
        if let Some(template) = self.0.remove(DEFAULT) {
            metadata.set("tokenizer.chat_template", template);
        }
        if !self.0.is_empty() {
            metadata.set("tokenizer.chat_templates", Vec::from_iter(self.0.keys().cloned()));
        }
        for (name, template) in self.0 {
            metadata.set(&format!("tokenizer.chat_template.{name}"), template);
        }
    }
}

/// The name of the template that a file in [`FOLDER`] holds, if it holds one.
pub(super) fn name_of(file: &str) -> Option<&str> {
    file.strip_suffix(".jinja").filter(|name| names::is_plain(name))
}

/// The name and the path of each further template.
pub(super) fn files(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let files = entries(&folder.join(FOLDER))?.into_iter();
    Ok(files.filter_map(|(file, path)| Some((name_of(&file)?.into(), path))).collect())
}

fn stated(folder: &Path, options: &Json) -> Result<BTreeMap<String, String>> {
    let processor = Json::read(&folder.join("chat_template.json"))?;
    let file = if options.has("chat_template") { options } else { &processor };
    Ok(match file.get("chat_template")? {
        None => BTreeMap::new(),
        Some(Stated::One(template)) => [(DEFAULT.into(), template)].into(),
        Some(Stated::List(list)) => list.into_iter().map(|it| (it.name, it.template)).collect(),
        Some(Stated::Map(templates)) => templates,
    })
}
