//! The environment's variables, read as Hugging Face's own tools read them.

use std::{env, ffi::OsString, path::PathBuf};

use crate::{Error, ErrorKind, Result};

/// A variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// A variable that is a path, in which `~` and `$NAME` are expanded: a service's or a container's
/// settings pass through no shell.
pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    let value = variable(name)?;
    let Some(text) = value.to_str() else { return Some(value.into()) };
    let expanded = shellexpand::env_with_context_no_errors(text, |name| env::var(name).ok());
    let path = PathBuf::from(&*expanded);
    Some(match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    })
}

/// The folder that Hugging Face's own tools use.
pub(crate) fn hugging_face_home() -> Result<PathBuf> {
    let caches =
        || path_variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    path_variable("HF_HOME").or_else(|| Some(caches()?.join("huggingface"))).ok_or_else(|| {
        Error::new(ErrorKind::Io, "there is no home folder to keep models in; set HF_HOME")
    })
}
