//! Loading through a damaged cache, which must change no logit. The input is a list of edits.

use std::fs;
use std::path::PathBuf;

use siskin_ggml::TensorType;
use siskin_llm::{Gguf, Model, ModelBuilder};
use siskin_tests::{SavedModel, TinyModel};

use super::{damage, one_thread};
use crate::Target;

pub struct PackedCache {
    builder: ModelBuilder,
    file: Gguf,
    cache: PathBuf,
    whole: Vec<u8>,
    expected: Vec<f32>,
    _saved: SavedModel,
}

impl PackedCache {
    pub fn new() -> Self {
        let saved = TinyModel::new("llama", 1).quantized(TensorType::Q4_0).save();
        let (file, folder) = (Gguf::open(&saved).unwrap(), saved.path().with_file_name("cache"));
        let builder = Model::builder().context(one_thread());
        let expected = logits(&builder, &file);
        let builder = builder.packed_cache(&folder);
        builder.load(&file).unwrap();
        let cache = folder.read_dir().unwrap().next().unwrap().unwrap().path();
        Self { builder, file, whole: fs::read(&cache).unwrap(), cache, expected, _saved: saved }
    }
}

fn logits(builder: &ModelBuilder, file: &Gguf) -> Vec<f32> {
    builder.load(file).unwrap().session().eval(&[1, 100], 1).unwrap().row(0).to_vec()
}

impl Target for PackedCache {
    fn seeds(&self) -> Vec<Vec<u8>> {
        (0..5).map(|action| [action, 3, 0, 7].repeat(2)).collect()
    }

    fn run(&self, input: &[u8]) -> bool {
        fs::write(&self.cache, damage(&self.whole, input)).unwrap();
        assert!(logits(&self.builder, &self.file) == self.expected);
        assert!(fs::read(&self.cache).unwrap() == self.whole, "the cache was not made again");
        true
    }
}
