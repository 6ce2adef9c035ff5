//! The steps that a plan runs.
//!
//! A step computes a block of its output in a thread's own tile, applies a chain of elementwise
//! operations to it while it is in cache, and only then writes it out. The blocks depend on the
//! shapes alone, or do not affect any sum, so the number of threads never changes a result.
//! The one exception is a quantised product that is [divided](crate::threads::Division) for SME.

pub mod attention;
pub mod chain;
mod fill;
pub mod gather;
pub mod matmul;
mod matrix;
pub mod product;
pub mod recurrent;
pub mod reduce;
pub mod rope;
pub mod rows;

use std::ops::Range;

use siskin_kernels::Tier;

use self::chain::Chain;
use crate::memory::Memory;
use crate::threads::Team;
use crate::{Error, Result, State};

pub(crate) use matrix::{Block, Matrix};

pub(crate) trait Step: Send + Sync {
    fn run(&self, run: &mut Run<'_>) -> Result<()>;
}

/// A step's handle on a value that it reads or writes: an index into [`Scene::matrices`].
#[derive(Clone, Copy)]
pub(crate) struct Port(pub usize);

/// Where a step's results go, and what is done to them on the way.
pub(crate) struct Output {
    pub chain: Chain,
    pub port: Port,
}

/// One sequence of a pass, which has at least one token.
pub(crate) struct Sequence<'a> {
    /// Its place on the token axis.
    pub rows: Range<usize>,
    /// As it was before the pass: its length is the position of the first row.
    pub state: &'a State,
}

/// What every thread of a pass may read.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub tier: Tier,
    pub dims: &'a [usize],
    pub matrices: &'a [Matrix],
    pub sequences: &'a [Sequence<'a>],
}

impl<'a> Scene<'a> {
    #[inline]
    fn matrix(&self, port: Port) -> &'a Matrix {
        &self.matrices[port.0]
    }

    /// The number of the sequence that holds a row of the token axis.
    #[inline]
    fn sequence_at(&self, row: usize) -> usize {
        self.sequences.partition_point(|sequence| sequence.rows.end <= row)
    }
}

/// Memory and lists that steps use in turn, kept so that a pass allocates nothing.
#[derive(Default)]
pub(crate) struct Workspace {
    /// What the first stage of a step leaves for the second.
    memory: Memory,
    product: product::Schedule,
    attention: attention::Lists,
}

/// What the leader of a pass has.
pub(crate) struct Run<'a> {
    pub scene: &'a Scene<'a>,
    pub team: &'a mut Team,
    pub workspace: &'a mut Workspace,
}

/// Cuts a range into pieces of `len`, the last of which may be shorter.
#[inline]
fn pieces(mut range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = range.start;
        range.start = range.end.min(start.saturating_add(len));
        (start < range.start).then_some(start..range.start)
    })
}

/// The part that two ranges have in common, which may be empty but never runs backwards.
#[inline]
fn overlap(first: &Range<usize>, second: &Range<usize>) -> Range<usize> {
    let start = first.start.max(second.start);
    start..first.end.min(second.end).max(start)
}

fn check_indices(indices: &[u32], count: usize) -> Result<()> {
    match indices.iter().find(|&&index| index as usize >= count) {
        Some(index) => Err(Error::invalid_input(format!("the index {index} is not below {count}"))),
        None => Ok(()),
    }
}
