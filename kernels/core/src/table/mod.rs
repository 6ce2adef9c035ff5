//! The kernel table: everything that a tier offers. A *tier* is the set of kernels for one level of
//! CPU features, such as `avx2` or `i8mm`.
//!
//! Kernels are safe functions on slices, and panic if the sizes do not agree. They never allocate,
//! spawn or detect. How a caller cuts work into calls never changes a result.

mod attention;
mod products;
mod slices;
mod vectors;

pub use attention::*;
pub use products::*;
pub use slices::*;
pub use vectors::*;

use crate::{Compact, Features};

/// The size of the scratch memory that each thread lends to its kernels, aligned to 64 bytes.
pub const SCRATCH_BYTES: usize = 256 << 10;

/// The kernels of one tier. Holding one is the proof that the CPU can run them.
#[derive(Clone, Copy)]
pub struct Tier {
    /// Matrix products.
    pub products: &'static dyn Products,
    /// Elementwise operations, reductions and norms.
    pub vectors: &'static dyn Vectors,
    /// Attention, and the pages that it reads.
    pub attention: &'static dyn Attention,
    /// What precedes a product with i-quants.
    pub expansion: &'static dyn Expansion,
}

/// Looks up the codes of i-quants.
pub trait Expansion: Sync {
    /// Makes ordinary packed blocks of compact ones. Both are aligned to 4 bytes.
    fn expand(&self, form: &Compact, compact: &[u8], expanded: &mut [u8]);
}

/// A row in the table of tiers: one that this build has, and that the CPU may or may not run.
#[derive(Clone, Copy)]
pub struct TierEntry {
    /// The name that users choose it by.
    pub name: &'static str,
    /// Exactly the features that its code uses.
    pub needs: Features,
    /// The time that a second token adds to a decode pass, as a fraction of that pass, rounded up.
    /// It is low where the pass waits on memory. Without a dot product of bytes it is high, as even
    /// one token is then limited by arithmetic.
    pub extra_token_cost: f32,
    /// Its kernels, if the running CPU has those features.
    pub load: fn() -> Option<Tier>,
}
