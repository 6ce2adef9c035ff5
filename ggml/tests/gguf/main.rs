//! Reading and writing GGUF, and the quantisers.

mod damaged;
mod packed;
mod quantize;
mod read;
mod write;

use std::{fs, path::PathBuf};

use siskin_ggml::{Gguf, GgufWriter, Result, TensorType};
use tempfile::TempDir;

/// Spells a file byte by byte from the format's description, without the writer's help.
#[derive(Clone, Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn header(version: u32, tensors: u64, keys: u64) -> Self {
        Self::default().raw(b"GGUF").u32(version).u64(tensors).u64(keys)
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    fn u32(self, number: u32) -> Self {
        self.raw(&number.to_le_bytes())
    }

    fn u64(self, number: u64) -> Self {
        self.raw(&number.to_le_bytes())
    }

    fn text(self, text: impl AsRef<[u8]>) -> Self {
        self.u64(text.as_ref().len() as u64).raw(text.as_ref())
    }

    /// `axes` are in the file's order, innermost first.
    fn tensor(self, name: &str, axes: &[u64], type_id: u32, offset: u64) -> Self {
        let start = self.text(name).u32(axes.len() as u32);
        axes.iter().fold(start, |bytes, &axis| bytes.u64(axis)).u32(type_id).u64(offset)
    }

    fn pad(mut self, alignment: usize) -> Self {
        self.0.resize(self.0.len().next_multiple_of(alignment), 0);
        self
    }

    fn floats(self, values: &[f32]) -> Self {
        values.iter().fold(self, |bytes, value| bytes.raw(&value.to_le_bytes()))
    }
}

const VALUES: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

/// A number, a list of strings, a 2 by 3 matrix and a vector. The last tensor is not padded.
fn sample(version: u32) -> Bytes {
    let bytes = Bytes::header(version, 2, 2).text("width").u32(4).u32(3);
    let bytes = bytes.text("words").u32(9).u32(8).u64(3).text("one").text("").text("três");
    let bytes = bytes.tensor("matrix", &[3, 2], 0, 0).tensor("vector", &[1], 0, 32);
    bytes.pad(32).floats(&VALUES).pad(32).floats(&[7.0])
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn save(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    fn open(&self, bytes: &[u8]) -> Result<Gguf> {
        Gguf::open(self.save("model.gguf", bytes))
    }
}

/// The file that `writer` describes, with `values` for its F32 tensors.
fn written(writer: &GgufWriter, values: &[f32]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut data = writer.start(&mut bytes).unwrap();
    data.write(&TensorType::F32.quantize(values).unwrap()).unwrap();
    data.finish().unwrap();
    bytes
}

#[track_caller]
fn assert_says<T>(result: Result<T>, words: &[&str]) {
    let message = result.err().expect("an error").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
