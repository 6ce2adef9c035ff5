//! Writes GGUF: the header first, then the tensors' bytes as they come.

use std::{
    collections::{HashMap, HashSet},
    io::{self, BufWriter, Read, Write},
};

use super::{
    TensorType, Value,
    format::{ALIGNMENT_KEY, MAGIC, MAX_NAME_BYTES, MAX_RANK, alignment},
    value::{ARRAY_ID, Kind},
};
use crate::{Error, Result};

const VERSION: u32 = 3;

/// Describes a GGUF file of version 3, and then writes it without holding its data in memory.
///
/// ```
/// use siskin_ggml::{GgufWriter, TensorType};
///
/// let mut writer = GgufWriter::new();
/// writer.set("general.name", "example").add_tensor("ones", &[2, 32], TensorType::Q8_0)?;
/// let mut file = Vec::new();
/// let mut data = writer.start(&mut file)?;
/// data.write(&TensorType::Q8_0.quantize(&[1.0; 64])?)?;
/// data.finish()?;
/// # Ok::<(), siskin_ggml::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct GgufWriter {
    /// Each value with its sequence number, since keys are written in the order that they were
    /// first set.
    metadata: HashMap<String, (usize, Value)>,
    turns: usize,
    tensors: Vec<Declared>,
    tensor_names: HashSet<String>,
}

#[derive(Clone, Debug)]
struct Declared {
    name: String,
    shape: Vec<usize>,
    tensor_type: TensorType,
    bytes: u64,
}

impl GgufWriter {
    /// A file with no keys and no tensors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key, or replaces its value.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        let turn = self.metadata.get(key).map_or(self.turns, |(turn, _)| *turn);
        self.metadata.insert(key.into(), (turn, value.into()));
        self.turns += 1;
        self
    }

    /// Removes a key, if it is there.
    pub fn remove(&mut self, key: &str) -> &mut Self {
        self.metadata.remove(key);
        self
    }

    /// Declares the next tensor. Its shape lists the outermost axis first.
    pub fn add_tensor(
        &mut self,
        name: &str,
        shape: &[usize],
        tensor_type: TensorType,
    ) -> Result<&mut Self> {
        let fault = |cause| Error::invalid_input(format!("tensor {name}: {cause}"));
        let bytes = tensor_type.tensor_bytes(shape).map_err(fault)?;
        if shape.len() > MAX_RANK {
            return Err(fault(format!("the shape {shape:?} has more than {MAX_RANK} axes")));
        }
        if !self.tensor_names.insert(name.into()) {
            return Err(fault("the name is taken".into()));
        }
        self.tensors.push(Declared { name: name.into(), shape: shape.into(), tensor_type, bytes });
        Ok(self)
    }

    /// Writes the header to `out`, which needs no buffer of its own.
    pub fn start<'a>(&'a self, out: &'a mut dyn Write) -> Result<TensorWriter<'a>> {
        let stated = self.metadata.get(ALIGNMENT_KEY);
        let alignment = alignment(stated.map(|(_, value)| value)).map_err(Error::invalid_input)?;
        let mut names = self.metadata.keys().chain(self.tensors.iter().map(|it| &it.name));
        let is_odd =
            |it: &&String| it.len() as u64 > MAX_NAME_BYTES || it.contains(char::is_control);
        if let Some(name) = names.find(is_odd) {
            let rule = format!("at most {MAX_NAME_BYTES} bytes, and no control characters");
            return Err(Error::invalid_input(format!("{name:?}: a name may have {rule}")));
        }
        let out = BufWriter::new(out);
        let mut writer = TensorWriter { out, position: 0, alignment, pending: &[], written: 0 };

        writer.put(MAGIC)?;
        writer.put(&VERSION.to_le_bytes())?;
        writer.put_len(self.tensors.len())?;
        writer.put_len(self.metadata.len())?;
        let mut metadata = Vec::from_iter(&self.metadata);
        metadata.sort_unstable_by_key(|(_, (turn, _))| turn);
        for (key, (_, value)) in metadata {
            writer.put_string(key.as_bytes())?;
            writer.put_value(value)?;
        }
        let mut offset = 0u64;
        for Declared { name, shape, tensor_type, bytes } in &self.tensors {
            writer.put_string(name.as_bytes())?;
            writer.put(&(shape.len() as u32).to_le_bytes())?;
            shape.iter().rev().try_for_each(|&axis| writer.put_len(axis))?;
            writer.put(&tensor_type.id().to_le_bytes())?;
            writer.put(&offset.to_le_bytes())?;
            let end = offset.saturating_add(*bytes).checked_next_multiple_of(alignment);
            offset =
                end.ok_or_else(|| Error::invalid_input("the tensors are too large for a file"))?;
        }
        writer.pad()?;
        writer.pending = &self.tensors;
        writer.write(&[])?;
        Ok(writer)
    }
}

/// Takes the bytes of the tensors that a [`GgufWriter`] declared.
#[must_use = "the file is whole only after `finish`"]
pub struct TensorWriter<'a> {
    out: BufWriter<&'a mut dyn Write>,
    position: u64,
    alignment: u64,
    /// The tensors not yet whole, and how much of the first has been written.
    pending: &'a [Declared],
    written: u64,
}

impl TensorWriter<'_> {
    /// Appends bytes: the tensors in the order declared, in pieces of any size, with no padding.
    pub fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let [tensor, later @ ..] = self.pending {
            let room = (tensor.bytes - self.written).min(bytes.len() as u64);
            let (piece, rest) = bytes.split_at(room as usize);
            self.put(piece)?;
            self.written += room;
            if self.written < tensor.bytes {
                return Ok(());
            }
            self.pad()?;
            (self.pending, self.written, bytes) = (later, 0, rest);
        }
        match bytes.len() {
            0 => Ok(()),
            extra => Err(Error::invalid_input(format!(
                "{extra} bytes were written after the last tensor"
            ))),
        }
    }

    /// Checks that every tensor is whole, and flushes.
    pub fn finish(mut self) -> Result<()> {
        if let Some(Declared { name, bytes, .. }) = self.pending.first() {
            return Err(Error::invalid_input(format!(
                "tensor {name} has {} of its {bytes} bytes",
                self.written
            )));
        }
        Ok(self.out.flush()?)
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.position += bytes.len() as u64;
        self.out.write_all(bytes)
    }

    fn put_len(&mut self, len: usize) -> io::Result<()> {
        self.put(&(len as u64).to_le_bytes())
    }

    fn put_string(&mut self, text: &[u8]) -> io::Result<()> {
        self.put_len(text.len())?;
        self.put(text)
    }

    fn put_value(&mut self, value: &Value) -> io::Result<()> {
        if value.is_array {
            self.put(&ARRAY_ID.to_le_bytes())?;
        }
        self.put(&(value.kind as u32).to_le_bytes())?;
        if value.is_array {
            self.put_len(value.len())?;
        }
        match value.kind {
            Kind::String => (0..value.len()).try_for_each(|at| self.put_string(value.string(at))),
            _ => self.put(&value.bytes),
        }
    }

    fn pad(&mut self) -> io::Result<()> {
        let padding = self.position.next_multiple_of(self.alignment) - self.position;
        self.position += io::copy(&mut io::repeat(0).take(padding), &mut self.out)?;
        Ok(())
    }
}
