//! The public handle on a back end.

mod load;

use std::fmt;
use std::sync::Arc;

use crate::Result;
use crate::backend::Backend;
use crate::cpu::{Cpu, CpuMask};

/// The threads and the kernels that tensors are loaded and plans are run with.
///
/// Clones share them. A context runs one pass or load at a time, and callers wait in order of
/// arrival; for passes side by side, make two. An idle context uses no CPU.
///
/// ```
/// let context = siskin_ggml::Context::builder().threads(2).kernels("portable").build()?;
/// assert_eq!((context.threads(), context.kernels()), (2, "portable"));
/// # Ok::<(), siskin_ggml::Error>(())
/// ```
#[doc(alias("thread pool", "backend"))]
#[derive(Clone)]
pub struct Context(Arc<Cpu>);

/// The options of a [`Context`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ContextBuilder {
    threads: Option<usize>,
    kernels: Option<String>,
    cpu_mask: Option<CpuMask>,
}

impl ContextBuilder {
    /// The number of threads, the caller's included. The default is one for each fast core that the
    /// process may use. It never changes a result, except on the SME tiers, where it decides which
    /// quantised weights are multiplied by rounded rows in a batch of 32 or more.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Pins one of [`cpu::tiers`](crate::cpu::tiers). The default is the fastest.
    pub fn kernels(self, tier: impl Into<String>) -> Self {
        Self { kernels: Some(tier.into()), ..self }
    }

    /// The cores to run on.
    pub fn cpu_mask(self, mask: CpuMask) -> Self {
        Self { cpu_mask: Some(mask), ..self }
    }

    /// Starts the threads. It is an error if the CPU lacks the tier or the cores.
    pub fn build(self) -> Result<Context> {
        let cpu = Cpu::new(self.kernels.as_deref(), self.threads, self.cpu_mask.as_ref())?;
        Ok(Context(Arc::new(cpu)))
    }
}

impl Context {
    /// A context with the fastest kernels, on all the fast cores.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts from the default options.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// The number of threads, the caller's included.
    pub fn threads(&self) -> usize {
        self.0.threads
    }

    /// The name of the tier of kernels in use.
    pub fn kernels(&self) -> &'static str {
        self.0.kernels.name
    }

    /// The time that a second token adds to a decode pass, as a fraction of that pass. It is an
    /// estimate for `siskin-llm`'s speculative decoding, and not part of the stable interface.
    #[doc(hidden)]
    pub fn extra_token_cost(&self) -> f32 {
        self.0.kernels.extra_token_cost
    }

    pub(crate) fn backend(&self) -> Arc<dyn Backend> {
        self.0.clone()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Context")
            .field("threads", &self.threads())
            .field("kernels", &self.kernels())
            .finish()
    }
}
