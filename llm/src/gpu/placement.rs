//! A GPU that has been chosen, and the record of what it then does.

use siskin_ggml::{Cancel, Context};

use super::Gpu;
use super::store::{STARTING, VerdictFile};
use super::verdict::ModelVerdict;
use crate::Result;

/// A GPU that a model is to run on.
pub(crate) struct Placement {
    pub context: Context,
    pub gpu: Gpu,
    /// The last so many layers go on it, and with one more than there are, the head too.
    pub layers: usize,
    /// Passes with fewer tokens run on the CPU.
    pub min_tokens: usize,
    pub(super) verdict: VerdictFile,
    pub(super) kernels: String,
}

impl Placement {
    /// Runs the work that compiles the model's pipelines, behind a marker.
    pub fn compile<T>(&self, cancel: &Cancel, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut open = self.verdict.open(cancel)?;
        let compiled = open.marked(STARTING, work);
        if open.verdict.interrupted {
            open.verdict.interrupted = false;
            open.save();
        }
        compiled
    }

    /// Keeps this model's kernels off the GPU from now on.
    pub fn remember(&self, fault: &str) {
        match self.verdict.open(&Cancel::new()) {
            Ok(mut open) => {
                let (kernels, fault) = (self.kernels.clone(), Some(fault.into()));
                open.verdict.set_model(ModelVerdict { kernels, fault, ..ModelVerdict::default() });
                open.save();
            }
            Err(error) => log::warn!("cannot keep the GPU's verdict: {error}"),
        }
    }

    /// The end of a warning about a fault that is remembered.
    pub fn advice(&self) -> String {
        self.verdict.advice()
    }
}
