//! From a GGUF file to a packed model, and back.

use std::io::{BufWriter, Seek, Write};
use std::path::Path;

use siskin_ggml::{FileContents, Gguf};
use tempfile::NamedTempFile;

use super::{AtPath, FileOptions, unfinished};
use crate::{Error, Result};

const BUFFER_BYTES: usize = 2 << 20;
/// An observer hears of each step of this size.
const REPORT_BYTES: u64 = 4 << 20;

/// Writes a packed model, which takes the place of both a GGUF file and its
/// [packed cache](crate::ModelBuilder::packed_cache), at about the size of one.
///
/// It opens wherever a GGUF file does, on any CPU and in any later version, and its weights are
/// mapped in place. [`unpack`] gives the GGUF file back, byte for byte. That is checked before
/// `output` gets its name, so the input may then be deleted.
///
/// An existing `output` is replaced once the new file is whole, unless it is the input.
pub fn pack(input: &Gguf, output: impl AsRef<Path>, options: &FileOptions) -> Result<()> {
    if input.is_packed() {
        return Err(Error::invalid_input("this is a packed model already").about(input.name()));
    }
    let mut output = Output::create(input, output.as_ref(), options)?;
    // Writing and checking each count for half of the progress.
    FileContents::write_packed(input, &mut |bytes, done| output.write(bytes, done / 2))?;
    let written = FileContents::of(&output.reopen()?);
    written.write_gguf(&mut |_, done| output.advance(input.size().midpoint(done)))?;
    output.finish()
}

/// Writes the GGUF file that a [packed model](pack) was made from. It is an error if any byte of it
/// would differ.
///
/// An existing `output` is replaced once the new file is whole, unless it is the input.
pub fn unpack(input: &Gguf, output: impl AsRef<Path>, options: &FileOptions) -> Result<()> {
    if !input.is_packed() {
        let cause = "this is a GGUF file already, not a packed model";
        return Err(Error::invalid_input(cause).about(input.name()));
    }
    let mut output = Output::create(input, output.as_ref(), options)?;
    FileContents::of(input).write_gguf(&mut |bytes, done| output.write(bytes, done))?;
    output.finish()
}

/// A file that is being written, and the progress of that.
struct Output<'a> {
    file: BufWriter<NamedTempFile>,
    path: &'a Path,
    options: &'a FileOptions,
    next_report: u64,
    total: u64,
}

impl<'a> Output<'a> {
    fn create(input: &Gguf, path: &'a Path, options: &'a FileOptions) -> Result<Self> {
        if options.importance.is_some() {
            return Err(Error::invalid_input("an importance matrix serves only for quantising"));
        }
        let file = unfinished::create_beside(path, input.paths()).at(path)?;
        let file = BufWriter::with_capacity(BUFFER_BYTES, file);
        Ok(Self { file, path, options, next_report: 0, total: input.size() })
    }

    fn write(&mut self, bytes: &[u8], done: u64) -> Result<()> {
        self.file.write_all(bytes).at(self.path)?;
        self.advance(done)
    }

    fn advance(&mut self, done: u64) -> Result<()> {
        if done < self.next_report || done == self.total {
            return Ok(());
        }
        self.next_report = done + REPORT_BYTES;
        self.options.report_writing(self.path, done, self.total)
    }

    fn reopen(&mut self) -> Result<Gguf> {
        let len = self.file.stream_position().at(self.path)?;
        self.file.flush().at(self.path)?;
        let file = self.file.get_ref().as_file().try_clone().at(self.path)?;
        Gguf::from_file(file, 0, len).at(self.path)
    }

    fn finish(mut self) -> Result<()> {
        self.file.flush().at(self.path)?;
        let (file, _) = self.file.into_parts();
        let report = || self.options.report_writing(self.path, self.total, self.total);
        unfinished::finish(file, self.path, report).map(drop)
    }
}
