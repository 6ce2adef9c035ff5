//! All the bytes of a model's files: for telling one model from another, and for copying one.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3Default;

use super::format::invalid;
use super::region::FileRegion;
use super::{Gguf, packed};
use crate::{Error, ErrorKind};

/// Takes the next bytes of a copy, and hears how much of the GGUF file has been read.
pub(super) type Sink<'a, E> = dyn FnMut(&[u8], u64) -> Result<(), E> + 'a;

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

    /// The XXH3 hash of every byte. A packed model states that of its GGUF file.
    pub fn hash(&self) -> Result<u64, Error> {
        if let [region] = &self.0[..]
            && let Some(index) = &region.packed
        {
            return index.stated_hash(region);
        }
        self.stream(&mut |_, _| Ok(()))
    }

    /// Gives `sink` the GGUF file. It is an error if that is not what a packed model was made from.
    pub fn write_gguf<E: From<Error>>(&self, sink: &mut Sink<'_, E>) -> Result<(), E> {
        let (region, found) = (self.only_region()?, self.stream(sink)?);
        if region.packed.is_some() && found != self.hash()? {
            let cause =
                "the packed model is damaged: it does not give back the file it was made from";
            return Err(invalid(cause).about(&region.name).into());
        }
        Ok(())
    }

    /// Gives `sink` the packed model of a file.
    pub fn write_packed<E: From<Error>>(file: &Gguf, sink: &mut Sink<'_, E>) -> Result<(), E> {
        packed::write(Self::of(file).only_region()?, file.tensors(), sink)
    }

    fn only_region(&self) -> Result<&FileRegion, Error> {
        let [region] = &self.0[..] else {
            let cause = "a model in shards cannot be packed; join them, as llama-gguf-split does";
            return Err(Error::new(ErrorKind::Unsupported, cause).about(&self.0[0].name));
        };
        Ok(region)
    }

    /// Gives `sink` every byte, and returns their hash.
    fn stream<E: From<Error>>(&self, sink: &mut Sink<'_, E>) -> Result<u64, E> {
        let mut hasher = Xxh3Default::new();
        for region in &self.0 {
            region.stream(0..region.len, &mut |bytes, done| {
                hasher.update(bytes);
                sink(bytes, done)
            })?;
        }
        Ok(hasher.digest())
    }
}
