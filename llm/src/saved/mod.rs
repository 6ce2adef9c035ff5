//! Sessions on disk. docs/sessions.md describes the file.

mod folder;
mod format;
mod reading;
mod writing;

pub(crate) use folder::SessionDir;
pub use reading::SavedSession;
pub(crate) use writing::SessionWriter;
