//! The options of a load, which may be in two parts: the GPU's layers and the CPU's.

use std::ops::Range;
use std::sync::Arc;

use siskin_ggml::LoadOptions;

#[derive(Clone, Default)]
pub(crate) struct Loading {
    pub options: LoadOptions,
    /// Hears the bytes done, and the bytes in all.
    pub observer: Option<Arc<dyn Fn(u64, u64) + Send + Sync>>,
}

impl Loading {
    pub(super) fn whole(&self) -> LoadOptions {
        let Some(observer) = self.observer.clone() else { return self.options.clone() };
        self.options.clone().on_progress(move |done, total| observer(done, total))
    }

    /// For the part whose progress covers these bytes of the `total`.
    pub(super) fn part(&self, bytes: Range<u64>, total: u64) -> LoadOptions {
        let Some(observer) = self.observer.clone() else { return self.options.clone() };
        self.options.clone().on_progress(move |done, own| {
            let left = u128::from(bytes.end - bytes.start) * u128::from(own.saturating_sub(done));
            observer(bytes.end - left.div_ceil(own.max(1).into()) as u64, total);
        })
    }
}
