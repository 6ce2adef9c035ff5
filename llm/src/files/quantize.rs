//! From one GGUF file to another.

use std::path::Path;

use siskin_ggml::{Gguf, GgufWriter, TensorInfo, Value};

use super::{
    FileOptions, FileType, invalid,
    mix::ModelShape,
    output::{self, Contents, Data, Input},
};
use crate::Result;

/// Writes `input` to `output` with its matrices in another type. Shards become one file.
///
/// The input should hold floats: quantising twice adds the two errors. An existing `output` is
/// replaced once the new file is whole, unless it is part of the input, which is an error.
pub fn quantize(
    input: &Gguf,
    output: impl AsRef<Path>,
    file_type: FileType,
    options: &FileOptions,
) -> Result<()> {
    if input.tensors().is_empty() {
        return Err(invalid(format!("{}: the file has no tensors to quantise", input.name())));
    }
    let mut metadata = GgufWriter::new();
    // The padding is ours to choose, and a stranger's choice could be gigabytes a tensor.
    let is_layout = |key: &str| key.starts_with("split.") || key == "general.alignment";
    for (key, value) in input.metadata().filter(|(key, _)| !is_layout(key)) {
        metadata.set(key, value.clone());
    }
    let tensors = input.tensors().iter().map(stored).collect::<Result<_>>()?;
    let is_quantized = |tensor: &&TensorInfo| tensor.tensor_type().is_ok_and(|it| !it.is_float());
    if let Some(tensor) =
        input.tensors().iter().find(is_quantized).filter(|_| !file_type.base().is_float())
    {
        let (name, found) = (input.name(), tensor.type_name());
        log::warn!(
            "{name} is already quantised ({found}); the original would give a better result"
        );
    }
    let sources = input.paths().to_vec();
    let contents = Contents {
        metadata,
        model_shape: model_shape(input)?,
        tensors,
        sources,
        check: &|_| Ok(()),
    };
    output::write(contents, output.as_ref(), file_type, options)
}

fn stored(tensor: &TensorInfo) -> Result<Input<'_>> {
    let plain_type = tensor.tensor_type()?;
    let data = Data {
        tensor_type: plain_type,
        read: Box::new(|at, buffer| Ok(tensor.read_at(at, buffer)?)),
    };
    Ok(Input {
        name: tensor.name().into(),
        shape: tensor.shape().into(),
        plain_type,
        is_final: false,
        data,
    })
}

fn model_shape(input: &Gguf) -> Result<ModelShape> {
    let family: &str = input.get("general.architecture")?;
    // Of a setting that varies by layer, the first layer's value counts.
    let number = |key| -> Option<usize> {
        let value: &Value = input.get_opt(&format!("{family}.{key}")).ok()??;
        value.get().or_else(|| value.get::<Vec<_>>()?.first().copied())
    };
    let heads = number("attention.head_count").unwrap_or(0);
    let kv_heads = number("attention.head_count_kv").unwrap_or(heads);
    Ok(ModelShape {
        layers: number("block_count").unwrap_or(0),
        heads_per_kv_head: heads.checked_div(kv_heads).unwrap_or(0),
        experts: number("expert_count").unwrap_or(0),
    })
}
