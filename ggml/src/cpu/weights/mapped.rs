//! Tensors that a packed model holds as panels already, mapped where they lie.

use std::hint::black_box;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::allocation::MAPPING_BYTES;
use super::{Codebooks, Packed};
use crate::cpu::threads::{Grain, ThreadPool};
use crate::gguf::StoredPanels;
use crate::memory::{HUGE_PAGE, Memory};
use crate::tensor::{PackedWeights, Progress, TensorData, TensorSpec};
use crate::{LoadOptions, Result};

/// Tensors this close share a mapping, so that huge pages can span them.
const GAP_BYTES: u64 = 1 << 20;
/// No system has smaller pages.
const PAGE_BYTES: usize = 4 << 10;

/// The panels of each tensor that can be mapped.
pub(super) fn map(specs: &[TensorSpec<'_>], codebooks: Codebooks) -> Result<Vec<Option<Packed>>> {
    let stored = specs.iter().enumerate().filter_map(|(index, spec)| match spec.data {
        TensorData::File(info) if codebooks.are_as_stored(spec.format()) => {
            Some((index, info.panels()?))
        }
        _ => None,
    });
    let mut stored = Vec::from_iter(stored);
    stored.sort_by_key(|(_, panels)| panels.range.start);

    let (mut mapped, mut rest) = (vec![None; specs.len()], &stored[..]);
    while let [(_, first), ..] = rest {
        let (count, range) = neighbours(rest.iter().map(|(_, panels)| panels));
        let memory = match first.file.map(range.clone()) {
            Ok(memory) => memory,
            Err(error) => return Ok(unmapped(first, &error, specs.len())),
        };
        for (index, panels) in rest.split_off(..count).into_iter().flatten() {
            let spec = &specs[*index];
            let place = Packed::arrange(spec.shape, spec.format(), codebooks)?;
            let (memory, offset) =
                (Arc::clone(&memory), (panels.range.start - range.start) as usize);
            mapped[*index] = Some(Packed { memory, offset, ..place });
        }
    }
    Ok(mapped)
}

/// How many of the first tensors share a mapping, and its place in the file.
fn neighbours<'a>(mut tensors: impl Iterator<Item = &'a StoredPanels<'a>>) -> (usize, Range<u64>) {
    let first = tensors.next().expect("there is a tensor");
    let (mut count, mut range) = (1, first.range.clone());
    for next in tensors {
        let is_near =
            std::ptr::eq(next.file, first.file) && next.range.start <= range.end + GAP_BYTES;
        if !is_near || next.range.end - range.start > MAPPING_BYTES as u64 {
            break;
        }
        (count, range.end) = (count + 1, next.range.end);
    }
    (count, range)
}

fn unmapped(panels: &StoredPanels<'_>, error: &io::Error, count: usize) -> Vec<Option<Packed>> {
    log::warn!(
        "{}: cannot map this packed model: {error}; reading it into memory",
        panels.file.name
    );
    vec![None; count]
}

/// Brings in the tensors' pages, which the first pass would otherwise wait for.
pub(super) fn populate<'a>(
    pool: &mut ThreadPool,
    tensors: impl Iterator<Item = &'a Packed>,
    options: &LoadOptions,
) -> Result<()> {
    let bytes = |it: &'a Packed| Memory::part(&it.memory, it.offset..it.offset + it.bytes());
    let pieces = Vec::from_iter(tensors.flat_map(|tensor| bytes(tensor).chunks(HUGE_PAGE)));
    let progress = Progress::start(options, pieces.iter().map(|it| it.len() as u64).sum())?;
    pool.try_each(pieces, Grain::at_least(1), 0, |piece, _| {
        black_box(piece.iter().step_by(PAGE_BYTES).fold(0, |all, byte| all | byte));
        progress.advance(piece.len())
    })?;
    progress.finish()
}
