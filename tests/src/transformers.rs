//! Tiny hub folders, with what the scripts in `tests/transformers` had from transformers.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use image::{Rgb, RgbImage};
use safetensors::{Dtype, tensor::TensorView};
use serde::Deserialize;
use serde_json::Value;
use siskin_llm::files::{self, FileOptions, FileType};

use crate::noise;

/// What each embedder was given. A reranker scored them all, with the first as the query.
pub const TEXTS: [&str; 3] = ["a bad cab", "Dab a cab, cab a dab, a bad dab", "cabe\u{301}"];

/// The picture that each vision model was shown, with so much more red.
pub fn ramps(red: u8) -> RgbImage {
    RgbImage::from_fn(70, 45, |x, y| {
        Rgb([(3 * x as u8).wrapping_add(red), 5 * y as u8, (x * y / 13) as u8])
    })
}

/// One model.
#[derive(Deserialize)]
pub struct Recorded {
    /// Its type, as transformers names it.
    pub name: String,
    texts: BTreeMap<String, Value>,
    /// The shapes in each file.
    weights: BTreeMap<String, BTreeMap<String, Vec<usize>>>,
    /// Vectors or scores of the [`TEXTS`], or the highest logprobs after [`ramps`] and `ab`.
    pub answers: Vec<f64>,
}

impl Recorded {
    /// The embedders and the rerankers.
    pub fn encoders() -> Vec<Self> {
        serde_json::from_str(include_str!("../transformers/encoders.json")).unwrap()
    }

    /// The vision models.
    pub fn towers() -> Vec<Self> {
        serde_json::from_str(include_str!("../transformers/towers.json")).unwrap()
    }

    /// One of either.
    pub fn named(name: &str) -> Self {
        Self::encoders().into_iter().chain(Self::towers()).find(|it| it.name == name).unwrap()
    }

    /// Writes the hub's folder.
    pub fn save(&self, folder: &Path) {
        let write = |name: &str, bytes: Vec<u8>| {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        };
        for (name, value) in &self.texts {
            write(name, value.as_str().map_or_else(|| value.to_string(), String::from).into());
        }
        for (file, shapes) in &self.weights {
            let values = Vec::from_iter(shapes.iter().map(|(name, shape)| noise(name, shape)));
            let views = shapes.iter().zip(&values).map(|((name, shape), values)| {
                let bytes = bytemuck::cast_slice(values);
                (name, TensorView::new(Dtype::F32, shape.clone(), bytes).unwrap())
            });
            write(file, safetensors::serialize(views, None).unwrap());
        }
    }

    /// Writes it as GGUF in F32, and its projector too if that has a path.
    pub fn convert(&self, model: &Path, projector: Option<&Path>) {
        let (folder, options) = (tempfile::tempdir().unwrap(), FileOptions::new());
        self.save(folder.path());
        files::convert(&folder, model, FileType::F32, &options).unwrap();
        if let Some(projector) = projector {
            files::convert_projector(&folder, projector, FileType::F32, &options).unwrap();
        }
    }

    /// Compares all the numbers in `found`, at any depth, with the answers.
    #[track_caller]
    pub fn assert_near(&self, found: &Value, bound: f64) {
        let found = numbers(found);
        assert_eq!(found.len(), self.answers.len(), "{}", self.name);
        assert!(gap(&found, &self.answers) < bound, "{}: {found:?}", self.name);
    }
}

/// All the numbers in nested arrays.
pub fn numbers(value: &Value) -> Vec<f64> {
    match value.as_array() {
        Some(values) => values.iter().flat_map(numbers).collect(),
        None => vec![value.as_f64().unwrap()],
    }
}

/// The largest difference.
pub fn gap(found: &[f64], expected: &[f64]) -> f64 {
    found.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}
