//! How a caller watches and stops long work on files.

use std::{fmt, path::Path, sync::Arc};

use siskin_ggml::Cancel;

use super::ImportanceMatrix;
use crate::Result;
use crate::error::check_cancel;

type Observer = dyn Fn(&Progress<'_>) + Send + Sync;

/// Options for converting, quantising, packing and downloading.
#[derive(Clone, Default)]
#[must_use]
pub struct FileOptions {
    pub(super) threads: Option<usize>,
    pub(super) importance: Option<ImportanceMatrix>,
    cancel: Cancel,
    observer: Option<Arc<Observer>>,
}

impl FileOptions {
    /// Uses every core, reports nothing and runs to the end.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of threads that quantise. It does not change the result.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Has [`convert`](super::convert()) and [`quantize`](super::quantize()) keep closest to the
    /// weights that matter most. It is an error if the matrix is another model's. A model that is
    /// converted for the [`Cache`](super::Cache) does not use it.
    #[doc(alias = "imatrix")]
    pub fn importance(mut self, matrix: &ImportanceMatrix) -> Self {
        self.importance = Some(matrix.clone());
        self
    }

    /// Stops the work with [`ErrorKind::Cancelled`] when raised. No output is left, but what was
    /// downloaded is kept for the next try.
    ///
    /// [`ErrorKind::Cancelled`]: crate::ErrorKind::Cancelled
    pub fn cancel(mut self, cancel: &Cancel) -> Self {
        self.cancel = cancel.clone();
        self
    }

    /// Calls `observer` on the calling thread as the work advances.
    pub fn on_progress(mut self, observer: impl Fn(&Progress<'_>) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    pub(super) fn without_importance(&self) -> Self {
        Self { importance: None, ..self.clone() }
    }

    /// Reports progress, and fails if the caller has cancelled.
    pub(crate) fn report(&self, stage: Stage, name: &str, done: u64, total: u64) -> Result<()> {
        if let Some(observer) = &self.observer {
            observer(&Progress::new(stage, name, done, total));
        }
        self.check_cancel()
    }

    /// The same, for a file that is being written.
    pub(super) fn report_writing(&self, path: &Path, done: u64, total: u64) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.report(Stage::Writing, &name, done, total)
    }

    pub(crate) fn check_cancel(&self) -> Result<()> {
        check_cancel(Some(&self.cancel))
    }
}

impl fmt::Debug for FileOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("FileOptions")
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}

/// What is being done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// Another process is preparing the same model. There is no total.
    Waiting,
    /// The file is being fetched and checked.
    Downloading,
    /// The file is being written, from tensors that are converted, quantised or packed.
    Writing,
    /// A model's weights are being brought into memory.
    Loading,
}

/// How far the work on one file has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    stage: Stage,
    name: &'a str,
    done: u64,
    total: u64,
}

impl<'a> Progress<'a> {
    pub(crate) fn new(stage: Stage, name: &'a str, done: u64, total: u64) -> Self {
        Self { stage, name, done, total }
    }

    /// What is being done.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// The name of the file.
    pub fn name(&self) -> &str {
        self.name
    }

    /// The bytes finished. This falls if a download has to start again.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// The bytes in all.
    pub fn total(&self) -> u64 {
        self.total
    }
}
