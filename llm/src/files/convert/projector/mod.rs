//! From the vision tower in a hub folder to an `mmproj` file.

mod families;
mod names;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;
use siskin_ggml::{Gguf, GgufWriter, Value};

use self::families::Family;
use super::json::Json;
use super::lazy::Lazy;
use super::names::Place;
use super::safetensors::Weights;
use super::tensors::Tensors;
use super::{CONFIG, gather, inputs, unknown};
use crate::Result;
use crate::files::mix::ModelShape;
use crate::files::output::{self, Contents};
use crate::files::{AtPath, FileOptions, FileType, invalid, unsupported};
use crate::network::TowerSpec;

pub(super) const PROCESSOR: &str = "processor_config.json";
pub(super) const IMAGE_PROCESSOR: &str = "preprocessor_config.json";

/// Writes the vision tower and projector of the model in `folder` to `output`, as the `mmproj` file
/// that [`ModelBuilder::projector`](crate::ModelBuilder::projector) takes. [`convert`](super::convert)
/// leaves them out.
pub fn convert_projector(
    folder: impl AsRef<Path>,
    output: impl AsRef<Path>,
    file_type: FileType,
    options: &FileOptions,
) -> Result<()> {
    let folder = folder.as_ref();
    let projector = Projector::read(folder)?
        .ok_or_else(|| invalid("its config.json describes no vision tower"));
    projector.at(folder)?.write(output.as_ref(), file_type, options)
}

/// What a family makes of a folder's settings.
pub(super) struct Projector {
    folder: PathBuf,
    family: &'static Family,
    /// The whole model's settings, the tower's, and its image processor's.
    model: Json,
    tower: Json,
    processor: Json,
    /// Without `clip.vision.`.
    keys: BTreeMap<&'static str, Value>,
    /// The layers that Qwen's further mergers read.
    deepstack: Vec<usize>,
}

impl Projector {
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let model = Json::read_config(&folder.join(CONFIG))?;
        let Some(tower) = model.child("vision_config")? else { return Ok(None) };
        let nested = Json::read(&folder.join(PROCESSOR))?.child("image_processor")?;
        let processor = nested.map_or_else(|| Json::read(&folder.join(IMAGE_PROCESSOR)), Ok)?;
        let (family, keys, deepstack) = (families::of(&model)?, BTreeMap::new(), Vec::new());
        let mut it =
            Self { folder: folder.into(), family, model, tower, processor, keys, deepstack };
        (family.settings)(&mut it)?;
        it.pixels()?;
        unknown::refuse(&it.tower, false)?;
        Ok(Some(it))
    }

    fn set(&mut self, key: &'static str, value: impl Into<Value>) -> &mut Self {
        self.keys.insert(key, value.into());
        self
    }

    /// Sets a key to a size that the tower's settings must have.
    fn size(&mut self, key: &'static str, theirs: &str) -> Result<u32> {
        let size = self.tower.positive::<u32>(theirs, None)?;
        self.set(key, size);
        Ok(size)
    }

    /// The sizes of a vision transformer. It gives the side of a patch.
    fn transformer(&mut self, [layers, heads, epsilon, activation]: [&str; 4]) -> Result<u32> {
        self.tower = self.tower.clone().or_defaults(json!({ epsilon: 1e-6 }));
        self.tower.expect(activation, &["gelu_pytorch_tanh"])?;
        self.tower.expect("num_channels", &[3])?;
        self.size("block_count", layers)?;
        self.size("attention.head_count", heads)?;
        self.size("embedding_length", "hidden_size")?;
        self.size("feed_forward_length", "intermediate_size")?;
        let text = self.model.child("text_config")?.unwrap_or_else(|| self.model.clone());
        let (epsilon, outputs) = (
            self.tower.positive::<f32>(epsilon, None)?,
            text.positive::<u32>("hidden_size", None)?,
        );
        self.set("attention.layer_norm_epsilon", epsilon).set("projection_dim", outputs);
        self.size("patch_size", "patch_size")
    }

    /// How bytes become the tower's inputs.
    fn pixels(&mut self) -> Result<()> {
        let processor = self.processor.clone();
        ["do_resize", "do_rescale"]
            .into_iter()
            .try_for_each(|key| processor.expect(key, &[true]))?;
        processor.expect("rescale_factor", &[1f32 / 255.0])?;
        let is_normalised = processor.get("do_normalize")?.unwrap_or(self.family.normalises);
        for (key, plain) in [("image_mean", 0f32), ("image_std", 1.0)] {
            let values = processor.get::<[f32; 3]>(key)?.unwrap_or([0.5; 3]);
            self.set(key, Vec::from(if is_normalised { values } else { [plain; 3] }));
        }
        processor.expect("resample", &[1u32, 2, 3])?;
        if let Some(filter) = processor.get::<u32>("resample")? {
            self.set("resample", filter);
        }
        Ok(())
    }

    pub fn write(self, output: &Path, file_type: FileType, options: &FileOptions) -> Result<()> {
        let mut metadata = GgufWriter::new();
        metadata.set("general.architecture", "clip").set("general.type", "mmproj");
        metadata.set("clip.has_vision_encoder", true).set("clip.use_gelu", true);
        metadata.set("clip.projector_type", self.family.projector.name());
        for (key, value) in &self.keys {
            metadata.set(&format!("clip.vision.{key}"), value.clone());
        }

        let (weights, key) = (Weights::open(&self.folder)?, |key: &str| self.keys.get(key)?.get());
        let mut tensors = Tensors { all: BTreeMap::new(), key: &key };
        for (name, stored) in weights.0.iter().filter(|(name, _)| names::is_needed(name)) {
            let no_place = || unsupported(format!("tensor {name:?} has no place in a projector"));
            let role =
                names::in_gguf(name, &self.deepstack).ok_or_else(no_place).at(&self.folder)?;
            let tensor = Lazy::stored(stored)?;
            let shape = if tensor.shape.is_empty() { vec![1] } else { tensor.shape.clone() };
            tensors.insert(Place { layer: None, role }, name, tensor.reshape(shape)?)?;
        }
        (self.family.rearrange)(&mut tensors).at(&self.folder)?;
        let mut tensors = gather::inputs(tensors)?;
        // These are not multiplied as they are stored.
        for input in &mut tensors {
            input.is_final =
                ["patch_embd", "input_projection"].iter().any(|part| input.name.contains(part));
        }
        let check = &|file: &Gguf| {
            super::explain(TowerSpec::read(file).map(drop), file, &[]).at(&self.folder)
        };
        let (model_shape, sources) = (ModelShape::default(), inputs(&self.folder)?);
        output::write(
            Contents { metadata, model_shape, tensors, sources, check },
            output,
            file_type,
            options,
        )
    }
}
