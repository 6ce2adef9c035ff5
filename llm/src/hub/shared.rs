//! The cache of Hugging Face's own tools, which is only ever read.
//!
//! ```text
//! models--OWNER--REPO/blobs/HASH              a file's contents
//! models--OWNER--REPO/snapshots/COMMIT/PATH   a link to them or, without links, the file itself
//! models--OWNER--REPO/refs/main               the COMMIT that the branch was last seen at
//! ```

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::client::RemoteFile;
use crate::files::{
    cache::entries,
    names::{self, HubName},
};

/// Far deeper than models lie. It ends a walk through links that loop.
const MAX_DEPTH: usize = 4;

/// What those tools have of one repository.
pub(super) struct SharedCache(PathBuf);

impl SharedCache {
    pub fn new(root: &Path, name: &HubName) -> Self {
        Self(root.join(format!("models--{}--{}", name.owner, name.repository)))
    }

    /// A file that is likely to be this one. Only its hash can tell.
    pub fn copy_of(&self, file: &RemoteFile) -> Option<PathBuf> {
        let blob = names::is_plain(file.hash()).then(|| self.0.join("blobs").join(file.hash()));
        let others = entries(&self.0.join("snapshots")).into_iter().flatten().map(|(_, path)| path);
        let snapshots = self.snapshot().into_iter().chain(others);
        let stays_inside = file.path.split('/').all(names::is_plain);
        let named = snapshots.filter(|_| stays_inside).map(|snapshot| snapshot.join(&file.path));
        let mut copies = blob.into_iter().chain(named);
        copies.find(|copy| fs::metadata(copy).is_ok_and(|status| status.len() == file.size))
    }

    /// The folder of the main branch, which has only the files that were downloaded.
    pub fn snapshot(&self) -> Option<PathBuf> {
        let commit = fs::read_to_string(self.0.join("refs").join("main")).ok()?;
        names::is_plain(commit.trim()).then(|| self.0.join("snapshots").join(commit.trim()))
    }
}

/// The files in a snapshot, as paths in the repository.
pub(super) fn paths_in(snapshot: &Path) -> Vec<String> {
    fn walk(folder: &Path, prefix: &str, depth: usize, paths: &mut Vec<String>) {
        for (name, path) in entries(folder).into_iter().flatten() {
            if path.is_file() {
                paths.push(format!("{prefix}{name}"));
            } else if depth < MAX_DEPTH {
                walk(&path, &format!("{prefix}{name}/"), depth + 1, paths);
            }
        }
    }
    let mut paths = Vec::new();
    walk(snapshot, "", 0, &mut paths);
    paths
}
