//! Packed tensors, kept in a file and mapped from it.
//!
//! The file holds each group's bytes, end to end, and then a trailer: the key of all that they were
//! made from, and their checksum. It is written under another name and never changes once it has
//! its own, so whoever has it mapped is safe from those who replace it. It is written with plain
//! writes, for which a full disk is an error and not a signal.

mod folder;
mod key;
mod system;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex};

use self::folder::Draft;
use self::key::{Identity, checksum};
use super::group::{Group, PIECE_BYTES, Piece};
use crate::cpu::threads::{Grain, Team, lock};
use crate::memory::{HUGE_PAGE, Memory};
use crate::tensor::Meter;
use crate::{ErrorKind, Gguf, Result};

const TRAILER_BYTES: usize = 16;
/// Threads stay a huge page apart, so that each reads or writes a stream of its own.
const PIECES_AT_ONCE: usize = HUGE_PAGE / PIECE_BYTES;

/// The cache of one GGUF file.
pub(super) struct PackedCache<'a> {
    pub folder: &'a Path,
    pub file: &'a Gguf,
    pub tier: &'static str,
}

impl PackedCache<'_> {
    /// The memory of each group, or `None` if the cache cannot serve.
    pub fn map(
        &self,
        team: &mut Team,
        groups: &[Group<'_>],
        meter: &Meter<'_>,
    ) -> Result<Option<Vec<Arc<Memory>>>> {
        let Identity { name, key } = Identity::of(self.file, self.tier, groups)?;
        let path = self.folder.join(name);
        let mut contents = Contents { team, groups, meter, key };
        match contents.reuse(&path).transpose().unwrap_or_else(|| contents.write(&path)) {
            Ok(memories) => Ok(Some(memories)),
            Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::OutOfMemory) => {
                let folder = self.folder.display();
                log::warn!(
                    "{folder}: cannot keep a packed cache here: {error}; loading without it"
                );
                meter.restart();
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

/// What a cache file should hold, and the means to check or make it.
struct Contents<'a> {
    team: &'a mut Team,
    groups: &'a [Group<'a>],
    meter: &'a Meter<'a>,
    key: u64,
}

impl<'a> Contents<'a> {
    /// Maps the file at `path`, if it is whole and right in every byte.
    fn reuse(&mut self, path: &Path) -> Result<Option<Vec<Arc<Memory>>>> {
        let Some(file) = folder::open(path) else { return Ok(None) };
        let Some(stated) = self.stated_checksum(&file) else { return Ok(None) };
        let (memories, meter) = (self.map(&file)?, self.meter);

        // This also brings in the pages, which the first pass would otherwise wait for.
        let sum = Mutex::new(0u64);
        for ((group, start), memory) in self.starts().into_iter().zip(&memories) {
            self.team.try_each(
                group.pieces(),
                Grain::at_least(PIECES_AT_ONCE),
                0,
                |piece, _| {
                    add(&sum, start + piece.span.start as u64, memory.part(piece.span.clone()));
                    meter.advance(piece.span.len())
                },
            )?;
        }
        Ok((*lock(&sum) == stated).then_some(memories))
    }

    /// The checksum in the trailer, if the file has the right length and key.
    fn stated_checksum(&self, mut file: &File) -> Option<u64> {
        let trailer_start = file.seek(SeekFrom::End(-(TRAILER_BYTES as i64))).ok()?;
        let mut trailer = [0u64; 2];
        file.read_exact(bytemuck::bytes_of_mut(&mut trailer)).ok()?;
        let [key, sum] = trailer;
        (trailer_start == Group::total_bytes(self.groups) && key == self.key).then_some(sum)
    }

    /// Packs into a new file, which then takes the place of whatever is at `path`.
    fn write(&mut self, path: &Path) -> Result<Vec<Arc<Memory>>> {
        let (trailer_start, meter) = (Group::total_bytes(self.groups), self.meter);
        let draft = Draft::create(path, trailer_start + TRAILER_BYTES as u64)?;
        let file = draft.file();
        // A file system that refuses to map should say so before the work is done.
        let blanks = self.map(file)?;
        meter.restart();

        let sum = Mutex::new(0u64);
        for ((group, start), blank) in self.starts().into_iter().zip(blanks) {
            // Writes alone would make small pages, which slow generation down.
            blank.populate();
            drop(blank);
            let pieces = group.pieces();
            let for_rows = Piece::buffer_len(&pieces);
            let for_panels = pieces.iter().map(|piece| piece.span.len() / 4).max().unwrap_or(0);
            let grain = Grain::at_least(PIECES_AT_ONCE);
            self.team.try_each(pieces, grain, for_rows + for_panels, |piece, buffer| {
                let (rows, panels) = buffer.split_at_mut(for_rows);
                let panels = &mut bytemuck::cast_slice_mut(panels)[..piece.span.len()];
                let offset = start + piece.span.start as u64;
                piece.pack(rows, panels)?;
                add(&sum, offset, panels);
                system::write_all_at(file, offset, panels)?;
                meter.advance(panels.len())
            })?;
        }
        system::write_all_at(file, trailer_start, bytemuck::bytes_of(&[self.key, *lock(&sum)]))?;
        // Some file systems admit only now that they are full.
        file.sync_data()?;
        let memories = self.map(file)?;
        draft.publish(path)?;
        Ok(memories)
    }

    fn map(&self, file: &File) -> io::Result<Vec<Arc<Memory>>> {
        let groups = self.starts().into_iter();
        groups.map(|(group, start)| Memory::of_file(file, start, group.bytes)).collect()
    }

    /// Each group, with its offset in the file.
    fn starts(&self) -> Vec<(&'a Group<'a>, u64)> {
        let start = |index| Group::total_bytes(&self.groups[..index]);
        self.groups.iter().enumerate().map(|(index, group)| (group, start(index))).collect()
    }
}

/// Adds a piece to the file's checksum. The order of the pieces does not matter.
fn add(sum: &Mutex<u64>, offset: u64, panels: &[u8]) {
    let own = checksum(offset, panels);
    let mut sum = lock(sum);
    *sum = sum.wrapping_add(own);
}
