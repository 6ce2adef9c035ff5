//! Packed tensors, kept in a file and mapped from it.
//!
//! The file holds each allocation's bytes, end to end, and then a trailer: a hash of all that they
//! were made from, and their checksum. It is written under a temporary name and never changes after
//! it is renamed, so replacing it does not disturb a process that has it mapped. It is written with
//! plain writes and not through a mapping, so that a full disk is an error and not SIGBUS.

mod folder;
mod key;
mod system;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex};

use self::folder::PartialFile;
use self::key::{CacheId, checksum};
use super::allocation::{Allocation, PIECE_BYTES, Piece};
use crate::cpu::threads::{Grain, ThreadPool, lock};
use crate::memory::{HUGE_PAGE, Memory};
use crate::tensor::Progress;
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
    /// The memory of each allocation, or `None` if the cache cannot serve.
    pub fn map(
        &self,
        pool: &mut ThreadPool,
        allocations: &[Allocation<'_>],
        progress: &Progress<'_>,
    ) -> Result<Option<Vec<Arc<Memory>>>> {
        let CacheId { name, key } = CacheId::of(self.file, self.tier, allocations)?;
        let path = self.folder.join(name);
        let mut cache = CacheFile { pool, allocations, progress, key };
        match cache.reuse(&path).transpose().unwrap_or_else(|| cache.write(&path)) {
            Ok(memories) => Ok(Some(memories)),
            Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::OutOfMemory) => {
                let folder = self.folder.display();
                log::warn!(
                    "{folder}: cannot keep a packed cache here: {error}; loading without it"
                );
                progress.restart();
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

/// What a cache file should hold, and the means to check or make it.
struct CacheFile<'a> {
    pool: &'a mut ThreadPool,
    allocations: &'a [Allocation<'a>],
    progress: &'a Progress<'a>,
    key: u64,
}

impl<'a> CacheFile<'a> {
    /// Maps the file at `path`, if it is whole and right in every byte.
    fn reuse(&mut self, path: &Path) -> Result<Option<Vec<Arc<Memory>>>> {
        let Some(file) = folder::open(path) else { return Ok(None) };
        let Some(stated) = self.stated_checksum(&file) else { return Ok(None) };
        let (memories, progress) = (self.map(&file)?, self.progress);

        // This also brings in the pages, which the first pass would otherwise wait for.
        let sum = Mutex::new(0u64);
        for ((allocation, start), memory) in self.starts().into_iter().zip(&memories) {
            self.pool.try_each(
                allocation.pieces(),
                Grain::at_least(PIECES_AT_ONCE),
                0,
                |piece, _| {
                    add(&sum, start + piece.span.start as u64, memory.part(piece.span.clone()));
                    progress.advance(piece.span.len())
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
        (trailer_start == Allocation::total_bytes(self.allocations) && key == self.key)
            .then_some(sum)
    }

    /// Packs into a new file, which then takes the place of whatever is at `path`.
    fn write(&mut self, path: &Path) -> Result<Vec<Arc<Memory>>> {
        let (trailer_start, progress) = (Allocation::total_bytes(self.allocations), self.progress);
        let partial = PartialFile::create(path, trailer_start + TRAILER_BYTES as u64)?;
        let file = partial.file();
        // A file system that refuses to map should say so before the work is done.
        let blanks = self.map(file)?;
        progress.restart();

        let sum = Mutex::new(0u64);
        for ((allocation, start), blank) in self.starts().into_iter().zip(blanks) {
            // Writes alone would fill the page cache with small pages, which make decode slower
            // than huge ones.
            blank.populate();
            drop(blank);
            let pieces = allocation.pieces();
            let for_rows = Piece::buffer_len(&pieces);
            let for_panels = pieces.iter().map(|piece| piece.span.len() / 4).max().unwrap_or(0);
            let grain = Grain::at_least(PIECES_AT_ONCE);
            self.pool.try_each(pieces, grain, for_rows + for_panels, |piece, buffer| {
                let (rows, panels) = buffer.split_at_mut(for_rows);
                let panels = &mut bytemuck::cast_slice_mut(panels)[..piece.span.len()];
                let offset = start + piece.span.start as u64;
                piece.pack(rows, panels)?;
                add(&sum, offset, panels);
                system::write_all_at(file, offset, panels)?;
                progress.advance(panels.len())
            })?;
        }
        system::write_all_at(file, trailer_start, bytemuck::bytes_of(&[self.key, *lock(&sum)]))?;
        // Some file systems report a full disk only on a sync.
        file.sync_data()?;
        let memories = self.map(file)?;
        partial.publish(path)?;
        Ok(memories)
    }

    fn map(&self, file: &File) -> io::Result<Vec<Arc<Memory>>> {
        let allocations = self.starts().into_iter();
        allocations
            .map(|(allocation, start)| Memory::of_file(file, start, allocation.bytes))
            .collect()
    }

    /// Each allocation, with its offset in the file.
    fn starts(&self) -> Vec<(&'a Allocation<'a>, u64)> {
        let start = |index| Allocation::total_bytes(&self.allocations[..index]);
        self.allocations
            .iter()
            .enumerate()
            .map(|(index, allocation)| (allocation, start(index)))
            .collect()
    }
}

/// Adds a piece to the file's checksum. The order of the pieces does not matter.
fn add(sum: &Mutex<u64>, offset: u64, panels: &[u8]) {
    let own = checksum(offset, panels);
    let mut sum = lock(sum);
    *sum = sum.wrapping_add(own);
}
