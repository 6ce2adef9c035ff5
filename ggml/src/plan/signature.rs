//! Which plans a state fits.

use std::sync::Arc;

use crate::Context;
use crate::backend::StateLayout;
use crate::ir::{CacheShape, Program};

/// The state that a plan declares, and the context that holds it. A state fits every plan whose
/// signature equals its own.
pub(super) struct StateSignature {
    pub context: Context,
    caches: Vec<CacheShape>,
    recurrences: Vec<usize>,
    /// Plans of one context may still keep different parts of it on the GPU.
    layout: Arc<StateLayout>,
}

impl StateSignature {
    pub fn new(context: &Context, program: &Program, layout: &Arc<StateLayout>) -> Self {
        let (caches, recurrences) = (program.caches.clone(), program.recurrences.clone());
        Self { context: context.clone(), caches, recurrences, layout: Arc::clone(layout) }
    }

    pub fn has_recurrent_state(&self) -> bool {
        self.recurrences.iter().any(|&floats| floats > 0)
    }
}

impl PartialEq for StateSignature {
    fn eq(&self, other: &Self) -> bool {
        self.context.is(&other.context)
            && self.caches == other.caches
            && self.recurrences == other.recurrences
            && self.layout == other.layout
    }
}
