//! Tiny hub folders, with what the scripts in `recordings` had from transformers.

use std::collections::BTreeMap;
use std::fs;

use safetensors::{Dtype, tensor::TensorView};
use serde::Deserialize;
use serde_json::Value;
use siskin_tests::noise;

use crate::program::Setup;

#[derive(Deserialize)]
pub struct Recorded {
    pub name: String,
    texts: BTreeMap<String, Value>,
    /// The shapes in each file.
    weights: BTreeMap<String, BTreeMap<String, Vec<usize>>>,
    pub answers: Vec<f64>,
}

impl Recorded {
    pub fn encoders() -> Vec<Self> {
        serde_json::from_str(include_str!("../recordings/encoders.json")).unwrap()
    }

    pub fn towers() -> Vec<Self> {
        serde_json::from_str(include_str!("../recordings/towers.json")).unwrap()
    }

    pub fn named(name: &str) -> Self {
        Self::encoders().into_iter().chain(Self::towers()).find(|it| it.name == name).unwrap()
    }

    /// Saves it as `folder`, and converts that to `tiny.gguf`.
    pub fn converted(&self) -> Setup {
        let setup = Setup::new();
        let write = |name: &str, bytes: Vec<u8>| {
            let path = setup.path("folder").join(name);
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
        fs::remove_file(setup.path("tiny.gguf")).unwrap();
        setup.call("convert folder tiny.gguf --type f32", &[]).stdout();
        setup
    }

    /// Compares all the numbers in `found`, at any depth, with the answers.
    #[track_caller]
    pub fn assert_near(&self, found: &Value, bound: f64) {
        let found = numbers(found);
        assert_eq!(found.len(), self.answers.len(), "{}", self.name);
        assert!(gap(&found, &self.answers) < bound, "{}: {found:?}", self.name);
    }
}

pub fn numbers(value: &Value) -> Vec<f64> {
    match value.as_array() {
        Some(values) => values.iter().flat_map(numbers).collect(),
        None => vec![value.as_f64().unwrap()],
    }
}

pub fn gap(found: &[f64], expected: &[f64]) -> f64 {
    found.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}
