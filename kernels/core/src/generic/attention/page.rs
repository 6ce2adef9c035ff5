//! Writing a token to a page, and attending to a page.

use std::ops::Range;

use super::quantised::{Quantised, Spare};
use super::{AddHalves, AttentionSteps, OnlineSoftmax};
use crate::generic::products::floats::FloatTile;
use crate::{Format, Head, PAGE_TOKENS, PANEL_ROWS, Precision, Rows};

/// The smallest range that holds all of these, or `0..0`.
pub(super) fn hull(ranges: &[Range<usize>]) -> Range<usize> {
    let ranges = ranges.iter().filter(|range| !range.is_empty()).cloned();
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

/// The slots that hold these positions, in the page that begins at `start`.
#[inline(always)]
pub(super) fn slots_of(positions: &Range<usize>, start: usize) -> Range<usize> {
    let slot = |position: usize| position.saturating_sub(start).min(PAGE_TOKENS);
    slot(positions.start)..slot(positions.end)
}

#[inline(always)]
pub(super) fn store<K: AttentionSteps>(
    kernel: K,
    head: Head,
    page: &mut [u8],
    slot: usize,
    key: &[f32],
    value: &[f32],
) {
    let (keys, values) = page.split_at_mut(head.key_bytes());
    let (padded_size, narrow) = (head.padded_size(), |floats: &_| kernel.narrow(floats));
    match head.keys {
        Precision::Half => store_key(bytemuck::cast_slice_mut(keys), slot, key, narrow),
        Precision::Single => store_key(bytemuck::cast_slice_mut(keys), slot, key, |x| *x),
        precision => {
            let place = |at| [slot / PANEL_ROWS, at, slot % PANEL_ROWS];
            Quantised { precision, padded_size }.store(keys, slot, key, padded_size, place);
        }
    }
    match head.values {
        Precision::Half => store_value(bytemuck::cast_slice_mut(values), slot, value, narrow),
        Precision::Single => store_value(bytemuck::cast_slice_mut(values), slot, value, |x| *x),
        precision => {
            let place = |at| [at / PANEL_ROWS, slot, at % PANEL_ROWS];
            Quantised { precision, padded_size }.store(values, slot, value, PAGE_TOKENS, place);
        }
    }
}

fn store_key<X: Copy>(
    keys: &mut [X],
    slot: usize,
    key: &[f32],
    convert: impl Fn(&[f32; PANEL_ROWS]) -> [X; PANEL_ROWS],
) {
    let panel =
        &mut keys.as_chunks_mut::<PANEL_ROWS>().0[slot / PANEL_ROWS * key.len()..][..key.len()];
    for (columns, chunk) in panel.chunks_mut(PANEL_ROWS).zip(key.chunks(PANEL_ROWS)) {
        for (column, number) in columns.iter_mut().zip(padded(chunk, &convert)) {
            column[slot % PANEL_ROWS] = number;
        }
    }
}

fn store_value<X: Copy>(
    values: &mut [X],
    slot: usize,
    value: &[f32],
    convert: impl Fn(&[f32; PANEL_ROWS]) -> [X; PANEL_ROWS],
) {
    let panels = values.as_chunks_mut::<PANEL_ROWS>().0.chunks_exact_mut(PAGE_TOKENS);
    for (panel, chunk) in panels.zip(value.chunks(PANEL_ROWS)) {
        panel[slot] = padded(chunk, &convert);
    }
}

/// Converts a chunk, filled up with zeros.
#[inline(always)]
fn padded<X>(chunk: &[f32], convert: &impl Fn(&[f32; PANEL_ROWS]) -> X) -> X {
    match chunk.try_into() {
        Ok(whole) => convert(whole),
        Err(_) => convert(&std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0.0))),
    }
}

/// The format of floats, and the bytes of a panel's column of them.
#[inline(always)]
fn floats(precision: Precision) -> (Format, usize) {
    match precision {
        Precision::Half => (Format::F16, 2 * PANEL_ROWS),
        _ => (Format::F32, 4 * PANEL_ROWS),
    }
}

pub(super) struct Page<'a, K> {
    pub kernel: K,
    pub add_halves: Option<AddHalves<'a>>,
    pub cap: Option<f32>,
    pub head: Head,
    pub keys: &'a [u8],
    pub values: &'a [u8],
    /// The page that is read next, or else this one.
    pub next: &'a [u8],
    /// The position of its first token.
    pub start: usize,
}

impl<K: AttentionSteps> Page<'_, K> {
    /// Adds this page's keys and values to the softmax of a tile of queries.
    #[inline(always)]
    pub fn accumulate(
        &self,
        queries: Rows<'_>,
        visible: &[Range<usize>],
        scores: &mut [f32],
        running: &mut [OnlineSoftmax],
        sums: &mut [f32],
        spare: &mut Spare<'_>,
    ) {
        let slots = slots_of(&hull(visible), self.start);
        if slots.is_empty() {
            return;
        }
        let (Head { size, keys: key_precision, values: precision }, kernel) =
            (self.head, self.kernel);
        let (keys, values, padded_size) = (self.keys, self.values, self.head.padded_size());

        // With floats, each half of the work fetches half of the next page's keys and of its values.
        let quarter = |part: usize| self.next.as_ptr().wrapping_add(part * self.next.len() / 4);
        let next = |half: usize| Some([half, 2 + half].map(quarter));

        let panels = slots.start / PANEL_ROWS..slots.end.div_ceil(PANEL_ROWS);
        if key_precision.is_quantised() {
            let (half, both) = (
                Quantised { precision: key_precision, padded_size },
                [keys, &self.next[..keys.len()]],
            );
            half.score(kernel, both, panels, queries, scores, spare);
        } else {
            let (format, column_bytes) = floats(key_precision);
            kernel.multiply_tile(FloatTile {
                format,
                weights: &keys[panels.start * size * column_bytes..],
                panels: panels.end - panels.start,
                panel_stride: size * column_bytes,
                inputs: queries,
                out: &mut scores[panels.start * PANEL_ROWS..],
                out_stride: PAGE_TOKENS,
                adds: false,
                next: next(0),
            });
        }

        let rows = &mut scores.as_chunks_mut::<PAGE_TOKENS>().0[..visible.len()];
        if let Some(cap) = self.cap {
            kernel.cap(rows.as_flattened_mut(), cap);
        }
        for (row, visible) in rows.iter_mut().zip(visible) {
            let seen = slots_of(visible, self.start);
            if seen.len() < PAGE_TOKENS {
                row[..seen.start].fill(f32::NEG_INFINITY);
                row[seen.end..].fill(f32::NEG_INFINITY);
            }
        }
        kernel.weigh(rows, running, sums);

        // Slots that no query sees may hold anything, a NaN too, so they are left out altogether.
        if precision.is_quantised() {
            let (half, both) =
                (Quantised { precision, padded_size }, [values, &self.next[keys.len()..]]);
            return half.add_weighted(kernel, both, slots, rows.as_flattened(), sums, spare);
        }
        let (format, column_bytes) = floats(precision);
        let tile = FloatTile {
            format,
            weights: &values[slots.start * column_bytes..],
            panels: padded_size / PANEL_ROWS,
            panel_stride: PAGE_TOKENS * column_bytes,
            inputs: Rows::new(&scores[slots.start..], visible.len(), slots.len(), PAGE_TOKENS),
            out: sums,
            out_stride: padded_size,
            adds: true,
            next: next(1),
        };
        match self.add_halves.filter(|_| format == Format::F16) {
            Some(add_halves) => add_halves(tile),
            None => kernel.multiply_tile(tile),
        }
    }
}
