//! A range of bytes in an open file, read by position.
//!
//! Only the panels of a packed model are mapped, because a failed read can return an error, but a
//! failed page fault is SIGBUS.

use std::{
    fs::{self, File},
    hash::Hash,
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use super::contents::Sink;
use super::format::invalid;
use super::packed::PackedIndex;
use crate::memory::{Memory, zeros};
use crate::{Error, ErrorKind};

const STREAM_BYTES: u64 = 1 << 20;

#[derive(Debug)]
pub(crate) struct FileRegion {
    /// What messages call it.
    pub name: String,
    pub path: Option<PathBuf>,
    /// The length of the GGUF file, even if it is stored as a packed model.
    pub len: u64,
    pub packed: Option<PackedIndex>,
    /// Its device and its number there, where the system tells them.
    pub inode: (u64, u64),
    file: File,
    start: u64,
    modified: Option<SystemTime>,
    /// When the file last changed in any way. Unlike `modified`, no program can set it back.
    changed: (i64, i64),
}

impl FileRegion {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let open = || {
            // Asked before opening, because opening a named pipe waits for a writer.
            let status = fs::metadata(path).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => {
                    Error::new(ErrorKind::Io, "no such file; check the path")
                }
                _ => error.into(),
            })?;
            if status.is_dir() {
                return Err(invalid("this is a folder; name a GGUF file"));
            }
            if !status.is_file() {
                return Err(invalid("this is a pipe or a device; save the model to a file"));
            }
            let file = File::open(path)?;
            let len = file.metadata()?.len();
            Ok(Self { path: Some(path.into()), ..Self::new(name.clone(), file, 0, len)? })
        };
        open().map_err(|error| error.about(&name))
    }

    pub fn new(name: String, file: File, start: u64, len: u64) -> Result<Self, Error> {
        let status = file.metadata()?;
        if start.checked_add(len).is_none_or(|end| end > status.len()) {
            let size = status.len();
            let message = format!("{len} bytes at offset {start} do not fit in a file of {size}");
            return Err(Error::invalid_input(message));
        }
        let (modified, changed) = (status.modified().ok(), change_time(&status));
        let (inode, packed) = (inode(&status), None);
        let stored = Self { name, path: None, len, packed, inode, file, start, modified, changed };
        let packed = PackedIndex::read(&stored, len)?;
        Ok(Self { len: packed.as_ref().map_or(len, |index| index.gguf_len), packed, ..stored })
    }

    /// Differs once the file has been changed or replaced.
    pub fn stamp(&self) -> impl Hash + use<> {
        (self.start, self.len, self.modified, self.changed)
    }

    /// Asks the system to start reading some bytes into its cache.
    #[cfg_attr(not(any(target_os = "linux", target_os = "android")), allow(unused_variables))]
    pub fn prefetch(&self, offset: u64, len: u64) {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        {
            use rustix::fs::{Advice, fadvise};
            let locate = |at| self.packed.as_ref().map_or(at, |index| index.locate(at));
            let (start, end) = (locate(offset), locate(offset + len));
            if let len @ Some(_) = std::num::NonZeroU64::new(end - start) {
                let _ = fadvise(&self.file, self.start + start, len, Advice::WillNeed);
            }
        }
    }

    /// Fills `buffer` from `offset`, which the caller has checked against `len`.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
        match &self.packed {
            Some(index) => index.read_at(self, offset, buffer),
            None => self.read_stored(offset, buffer),
        }
    }

    /// Gives `sink` some bytes, a part at a time.
    pub fn stream<E: From<Error>>(
        &self,
        range: Range<u64>,
        sink: &mut Sink<'_, E>,
    ) -> Result<(), E> {
        let mut buffer = zeros(STREAM_BYTES.min(range.end - range.start))?;
        for offset in range.clone().step_by(STREAM_BYTES as usize) {
            let part = &mut buffer[..STREAM_BYTES.min(range.end - offset) as usize];
            self.read_at(offset, part).map_err(|error| error.about(&self.name))?;
            sink(part, offset + part.len() as u64)?;
        }
        Ok(())
    }

    /// Maps panels of a packed model.
    pub fn map(&self, stored: Range<u64>) -> io::Result<Arc<Memory>> {
        if !self.start.is_multiple_of(align_of::<f32>() as u64) {
            return Err(io::Error::other("its offset in the file is no multiple of 4"));
        }
        // A file that has been cut since it was opened would be mapped without an error.
        self.read_stored(stored.end - 1, &mut [0]).map_err(io::Error::other)?;
        let len = usize::try_from(stored.end - stored.start).map_err(io::Error::other)?;
        Memory::of_file(&self.file, self.start + stored.start, len)
    }

    /// Reads bytes as they are on the disk.
    pub fn read_stored(&self, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
        let changed = |how| invalid(format!("the file was {how} while in use; open it again"));
        match read_exact_at(&self.file, self.start + offset, buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(changed("cut")),
            Err(error) => Err(error.into()),
            Ok(()) if self.file.metadata()?.modified().ok() != self.modified => {
                Err(changed("changed"))
            }
            Ok(()) => Ok(()),
        }
    }
}

#[cfg(unix)]
fn change_time(status: &fs::Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (status.ctime(), status.ctime_nsec())
}

#[cfg(windows)]
fn change_time(status: &fs::Metadata) -> (i64, i64) {
    // The nearest that stable Rust offers: it tells a file from one that has replaced it.
    (std::os::windows::fs::MetadataExt::creation_time(status) as i64, 0)
}

#[cfg(unix)]
fn inode(status: &fs::Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (status.dev(), status.ino())
}

#[cfg(windows)]
fn inode(_: &fs::Metadata) -> (u64, u64) {
    (0, 0)
}

#[cfg(unix)]
fn read_exact_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
    while !buffer.is_empty() {
        let read = std::os::windows::fs::FileExt::seek_read(file, buffer, offset)?;
        if read == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        buffer = &mut buffer[read..];
        offset += read as u64;
    }
    Ok(())
}
