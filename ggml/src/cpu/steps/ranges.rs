//! Cutting, intersecting and checking ranges of indices.

use std::ops::Range;

use crate::{Error, Result};

/// Cuts a range into pieces of `len`, the last of which may be shorter.
#[inline]
pub(super) fn pieces(mut range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = range.start;
        range.start = range.end.min(start.saturating_add(len));
        (start < range.start).then_some(start..range.start)
    })
}

/// The part that two ranges have in common, which may be empty but never runs backwards.
#[inline]
pub(super) fn overlap(first: &Range<usize>, second: &Range<usize>) -> Range<usize> {
    let start = first.start.max(second.start);
    start..first.end.min(second.end).max(start)
}

pub(super) fn check_indices(indices: &[u32], count: usize) -> Result<()> {
    match indices.iter().find(|&&index| index as usize >= count) {
        Some(index) => Err(Error::invalid_input(format!("the index {index} is not below {count}"))),
        None => Ok(()),
    }
}
