//! All the bytes of a model's files, for telling one model from another.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Gguf;
use super::region::FileRegion;
use crate::Result;
use crate::memory::zeros;

const CHUNK_BYTES: u64 = 1 << 20;

/// The open files of a [`Gguf`], without its metadata in memory. It is for `siskin-llm`, and not
/// part of the stable interface.
#[doc(hidden)]
#[derive(Debug)]
pub struct FileContents(Vec<Arc<FileRegion>>);

impl FileContents {
    pub fn of(file: &Gguf) -> Self {
        Self(file.regions.clone())
    }

    /// Hashes what differs for any other file, and once this one has changed. It reads nothing.
    pub fn hash_stamp(&self, hasher: &mut impl Hasher) {
        self.0.iter().for_each(|region| (region.stamp(), region.inode).hash(hasher));
    }

    /// Hashes every byte.
    pub fn hash_bytes(&self, hasher: &mut impl Hasher) -> Result<()> {
        let mut buffer = zeros(CHUNK_BYTES)?;
        for region in &self.0 {
            for offset in (0..region.len).step_by(CHUNK_BYTES as usize) {
                let chunk = &mut buffer[..CHUNK_BYTES.min(region.len - offset) as usize];
                region.read_at(offset, chunk)?;
                hasher.write(chunk);
            }
        }
        Ok(())
    }
}
