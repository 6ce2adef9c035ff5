//! Listing a folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::AtPath;
use crate::Result;

/// The names and paths in a folder, in order. It is empty if the path is absent, or is a file.
pub(crate) fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into(), entry.path());
    let entries = fs::read_dir(folder).at(folder)?.map(|entry| entry.map(named));
    let mut entries = entries.collect::<io::Result<Vec<_>>>().at(folder)?;
    entries.sort();
    Ok(entries)
}
