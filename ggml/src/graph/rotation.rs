//! The rotation of keys and values before they are quantised.
//!
//! A few channels of a key are often far larger than the rest, and would set its scale. A Hadamard
//! matrix spreads them out. It is its own inverse, so rotating the queries too keeps every score,
//! and rotating the result undoes that of the values.

use super::builder::Builder;
use crate::ir::{Id, Weights};
use crate::layout::View;
use crate::{CacheType, Context, Result, Size, Tensor};

/// The most channels that are mixed. The cost grows with them, and values have fewer outliers.
pub(super) const KEY_CHANNELS: usize = 128;
pub(super) const VALUE_CHANNELS: usize = 64;

impl Builder {
    /// Rotates (tokens, heads, size), if it is for a quantised cache.
    pub(super) fn rotate(
        &mut self,
        context: &Context,
        id: Id,
        kind: CacheType,
        most: usize,
    ) -> Result<Id> {
        let (tokens, heads, size) = self.heads(id)?;
        let order = most.min(1 << size.trailing_zeros());
        if kind == CacheType::F16 || order == 1 {
            return Ok(id);
        }
        let tensor = match self.rotations.iter().find(|known| known.shape()[0] == order) {
            Some(known) => known.clone(),
            None => self.rotations.push_mut(hadamard(context, order)?).clone(),
        };
        let groups = Size::Fixed(heads * (size / order));
        let rows = self.view(id, View::Reshape, vec![tokens, groups, order.into()])?;
        let rotated = self.linear(rows, Weights { is_anywhere: true, ..Weights::new(&tensor) })?;
        self.view(rotated, View::Reshape, vec![tokens, heads.into(), size.into()])
    }
}

/// Sylvester's, scaled to be orthonormal. The order is a power of two.
fn hadamard(context: &Context, order: usize) -> Result<Tensor> {
    let unit = (order as f32).sqrt().recip();
    let entry = |at: usize| {
        if ((at / order) & (at % order)).count_ones().is_multiple_of(2) { unit } else { -unit }
    };
    context.tensor([order, order], &Vec::from_iter((0..order * order).map(entry)))
}
