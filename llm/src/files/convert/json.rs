//! Reads the text files of a folder, with errors that name the file and the key.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    fmt::{Debug, Display},
    fs,
    path::{Path, PathBuf},
    rc::Rc,
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::resources;
use crate::{
    Error, Result,
    files::{AtPath, invalid, unsupported},
};

/// Several times the largest `tokenizer.json` that is published.
pub(super) const MAX_FILE_BYTES: u64 = 128 << 20;

/// How much more memory than its size a usual file takes, once it is parsed.
const PARSED_TIMES: usize = 12;

pub(super) const LFS_POINTER: &[u8] = b"version https://git-lfs";

pub(super) fn lfs_pointer() -> Error {
    invalid("this is a Git LFS pointer, not the file itself; run `git lfs pull`")
}

/// The bytes of a file, or none if it is absent.
pub(super) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    if !path.is_file() {
        return Ok(None);
    }
    let len = fs::metadata(path).at(path)?.len();
    if len > MAX_FILE_BYTES {
        return Err(invalid(format!("the file exceeds {} MiB", MAX_FILE_BYTES >> 20))).at(path);
    }
    resources::expect_room(len as usize * PARSED_TIMES, "to read it").at(path)?;
    match fs::read(path).at(path)? {
        bytes if bytes.starts_with(LFS_POINTER) => Err(lfs_pointer()).at(path),
        bytes => Ok(Some(bytes)),
    }
}

pub(super) fn read_text(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = read_bytes(path)? else { return Ok(None) };
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(Some(text.replace("\r\n", "\n"))),
        (_, encoding, true) => {
            Err(invalid(format!("the text is not {}", encoding.name()))).at(path)
        }
    }
}

pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    parse(read_text(path)?, path)
}

fn parse<T: DeserializeOwned>(text: Option<String>, path: &Path) -> Result<Option<T>> {
    let parsed = text.map(|text| serde_json::from_str(&text)).transpose();
    parsed
        .map_err(|error| invalid(format!("this is not the JSON that it should be: {error}")))
        .at(path)
}

/// A JSON object in which `null` counts as absent. An absent file is an empty one.
#[derive(Clone)]
pub(super) struct Json {
    path: PathBuf,
    object: Map<String, Value>,
    /// The keys that lead to it, each with a dot after it.
    parents: String,
    /// The keys of the whole file that have been asked for. A child that has been entered has a dot.
    asked: Rc<RefCell<BTreeSet<String>>>,
}

impl Json {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(path, read(path)?.unwrap_or_default()))
    }

    /// One whose numbers may be `Infinity`, which Python writes though JSON has no such thing.
    pub fn read_config(path: &Path) -> Result<Self> {
        let text = read_text(path)?.map(|text| text.replace("Infinity", "1e308"));
        Ok(Self::new(path, parse(text, path)?.unwrap_or_default()))
    }

    fn new(path: &Path, object: Map<String, Value>) -> Self {
        Self { path: path.into(), object, parents: String::new(), asked: Rc::default() }
    }

    /// Counts these keys as understood.
    pub fn ignore(&self, keys: &[&str]) {
        self.asked.borrow_mut().extend(keys.iter().map(|key| format!("{}{key}", self.parents)));
    }

    /// The settings that nothing has asked for, each with its parents.
    pub fn unasked(&self) -> Vec<(String, Value)> {
        let mut found = Vec::new();
        for (key, value) in self.object.iter().filter(|(_, value)| !value.is_null()) {
            let name = format!("{}{key}", self.parents);
            if self.asked.borrow().contains(&format!("{name}.")) {
                found.extend(self.child(key).ok().flatten().iter().flat_map(Self::unasked));
            } else if !self.asked.borrow().contains(&name) {
                found.push((name, value.clone()));
            }
        }
        found
    }

    /// Refuses a setting that is present and none of `usual`.
    pub fn expect<'a, T>(&'a self, key: &str, usual: &[T]) -> Result<()>
    where
        T: Deserialize<'a> + PartialEq + Debug,
    {
        match self.get::<T>(key)? {
            Some(value) if !usual.contains(&value) => {
                Err(self.inexpressible(format_args!("{key} = {value:?}")))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a setting that is present at all.
    pub fn expect_none(&self, key: &str) -> Result<()> {
        if self.has(key) { Err(self.inexpressible(key)) } else { Ok(()) }
    }

    pub fn inexpressible(&self, what: impl Display) -> Error {
        self.blame(unsupported(format!("{what} cannot be converted to GGUF")))
    }

    pub fn has(&self, key: &str) -> bool {
        self.object.get(key).is_some_and(|value| !value.is_null())
    }

    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Result<Option<T>> {
        self.ignore(&[key]);
        let value = self.object.get(key).unwrap_or(&Value::Null);
        Deserialize::deserialize(value)
            .map_err(|error| self.blame(invalid(format!("{key}: {error}"))))
    }

    pub fn child(&self, key: &str) -> Result<Option<Self>> {
        let (parents, asked) = (format!("{}{key}.", self.parents), self.asked.clone());
        asked.borrow_mut().insert(parents.clone());
        Ok(self.get(key)?.map(|object| Self { path: self.path.clone(), object, parents, asked }))
    }

    /// Gives keys that are absent the values in `defaults`.
    pub fn or_defaults(mut self, defaults: Value) -> Self {
        for (key, value) in defaults.as_object().into_iter().flatten() {
            if !self.has(key) {
                self.object.insert(key.clone(), value.clone());
            }
        }
        self
    }

    /// A number above zero, which must be present if there is no default.
    pub fn positive<'a, T>(&'a self, key: &str, default: Option<T>) -> Result<T>
    where
        T: Deserialize<'a> + Default + PartialOrd,
    {
        match self.get(key)?.or(default) {
            Some(value) if value > T::default() => Ok(value),
            Some(_) => Err(self.blame(invalid(format!("{key} must be above 0")))),
            None => Err(self.blame(invalid(format!("{key} is missing")))),
        }
    }

    pub fn blame(&self, error: Error) -> Error {
        error.about(self.path.display())
    }
}
