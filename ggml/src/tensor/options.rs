//! How a caller watches a load, stops it, and keeps its result.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Cancel;

/// Options for [`Context::load_with`](crate::Context::load_with).
#[derive(Clone, Default)]
#[must_use]
pub struct LoadOptions {
    pub(super) cancel: Cancel,
    pub(super) observer: Option<Arc<dyn Fn(u64, u64) + Send + Sync>>,
    pub(crate) packed_cache: Option<PathBuf>,
    pub(crate) on_cpu: bool,
    pub(crate) expands_codebooks: bool,
}

impl LoadOptions {
    /// Packs into memory, reports nothing and runs to the end.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops the load with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) when raised.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Calls `observer` with the bytes done and the bytes in all, on the calling thread. The first
    /// number rises from 0 to the second. The context is busy meanwhile, so a use of it by
    /// `observer` is an error.
    pub fn on_progress(self, observer: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Keeps the packed tensors in a file in `folder`, and maps that file. They then count as file
    /// pages, not as the process's own memory, and a later load packs nothing.
    ///
    /// There is one such file for each GGUF file, holding the tensors of the latest load. One that
    /// is stale, damaged, or from another version or tier is made again. If it cannot be made or
    /// mapped, a warning is logged and the tensors are packed into memory.
    ///
    /// The files may be deleted at any time, but must not be written to while they are in use.
    /// Tensors that go to a GPU do not use the cache.
    pub fn packed_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { packed_cache: Some(folder.into()), ..self }
    }

    /// Keeps the tensors with the CPU, even if the context has a GPU. The operations that use them
    /// then run on the CPU too, and a plan copies values where its work changes sides. This is how
    /// a network that is too large for a GPU is split.
    #[doc(alias("offload", "n_gpu_layers"))]
    pub fn on_cpu(self) -> Self {
        Self { on_cpu: true, ..self }
    }

    /// Holds IQ1, IQ2 and IQ3 as 4-bit codes, as a GPU always does. They then take 4.3 to 4.6 bits a
    /// weight, and a product with few rows is much faster. The results are the same. By default,
    /// the CPU keeps them as small as their file, and expands them in each product.
    pub fn expand_codebooks(self, expand: bool) -> Self {
        Self { expands_codebooks: expand, ..self }
    }

    pub(crate) fn unobserved(&self) -> Self {
        Self { observer: None, ..self.clone() }
    }
}

impl fmt::Debug for LoadOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("LoadOptions")
            .field("packed_cache", &self.packed_cache)
            .field("on_cpu", &self.on_cpu)
            .field("expands_codebooks", &self.expands_codebooks)
            .finish_non_exhaustive()
    }
}
