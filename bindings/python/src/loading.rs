//! From a model's name and options to the loaded model.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use siskin_llm::files::{self, FileOptions};
use siskin_llm::{
    CacheGroup, CacheType, Cancel, DeviceChoice, ErrorKind, Gpu, Model, ModelBuilder, locate,
};

use crate::call::{self, Call};
use crate::convert::{Argument, Dict, fields, keywords};
use crate::error::Result;
use crate::handle::Handle;
use crate::loaded::Loaded;

/// Also gives the path of the GGUF file.
pub fn load<'py>(
    py: Python<'py>,
    kind: String,
    name: PathBuf,
    options: Dict<'py>,
) -> Result<(Handle<Loaded>, PathBuf)> {
    let (mut builder, mut call, mut seeks_projector) = (Model::builder(), Call::default(), true);
    for option in keywords(&options)? {
        match &*option.name {
            "cancel" => call.user_cancel = Some(option.get::<Handle<Cancel>>()?.get(py)?),
            "on_progress" => call.on_progress = Some(option.value),
            "projector" => {
                seeks_projector = false;
                if !matches!(option.value.extract(), Ok(false)) {
                    builder = builder.projector(option.get::<PathBuf>()?);
                }
            }
            _ => builder = set(builder, &option)?,
        }
    }
    let (loaded, path) = call.run(py, move |worker| {
        let options = FileOptions::new().cancel(&worker.cancel).on_progress(worker.observer());
        let path = locate(&name, &options)?;
        let builder = builder.cancel(&worker.cancel).on_progress(worker.observer());
        let loaded = match &*kind {
            "embedder" => Loaded::Embedder(builder.open_embedder(&path)?),
            "reranker" => Loaded::Reranker(builder.open_reranker(&path)?),
            // The files beside a hub model's, or a folder's, belong to it.
            _ if seeks_projector && path != name => Loaded::Model(open_seeing(builder, &path)?),
            _ => Loaded::Model(builder.open(&path)?),
        };
        Ok((loaded, path))
    })?;
    Ok((Handle::new("model", loaded), path))
}

fn set(builder: ModelBuilder, option: &Argument<'_>) -> Result<ModelBuilder> {
    let py = option.value.py();
    Ok(match &*option.name {
        "adapters" => {
            let adapters = option.get::<Vec<(PathBuf, f32)>>()?.into_iter();
            adapters.fold(builder, |builder, (path, scale)| builder.adapter(path, scale))
        }
        "batch_size" => builder.batch_size(option.get()?),
        "cache_group" => builder.cache_group(&*option.get::<Handle<CacheGroup>>()?.get(py)?),
        "cache_memory" => builder.cache_memory(option.get()?),
        "cache_types" => {
            let [keys, values] = cache_types(option)?;
            builder.cache_types(keys, values)
        }
        "chat_template" => builder.chat_template(option.get::<String>()?),
        "context_size" => builder.context_size(option.get()?),
        "cpu_mask" => builder.cpu_mask(option.parse()?),
        "device" => builder.device(option.parse::<DeviceChoice>()?),
        "device_cache" => builder.device_cache(option.get::<PathBuf>()?),
        "draft_head" => builder.draft_head(option.get()?),
        "expand_codebooks" => builder.expand_codebooks(option.get()?),
        "expert_memory" => builder.expert_memory(option.get()?),
        "gpu_layers" => builder.gpu_layers(option.get()?),
        "kernels" => builder.kernels(option.get::<String>()?),
        "packed_cache" => builder.packed_cache(option.get::<PathBuf>()?),
        "picture_tokens" => builder.picture_tokens(option.get()?),
        "share_prefixes" => builder.share_prefixes(option.get()?),
        "share_threads" => {
            builder.context(option.get::<Handle<Loaded>>()?.get(py)?.context().clone())
        }
        "threads" => builder.threads(option.get()?),
        _ => return Err(option.unknown()),
    })
}

/// One name for both keys and values, or a pair.
pub fn cache_types(option: &Argument<'_>) -> Result<[CacheType; 2]> {
    if option.get::<String>().is_ok() {
        return Ok([option.parse()?; 2]);
    }
    let (keys, values) = option.get()?;
    Ok([option.part(keys).parse()?, option.part(values).parse()?])
}

/// A projector that nobody asked for must not keep a model from reading text.
fn open_seeing(builder: ModelBuilder, path: &Path) -> siskin_llm::Result<Model> {
    let Some(projector) = files::find_projector(path)? else { return builder.open(path) };
    match builder.clone().projector(projector).open(path) {
        Err(error) if ![ErrorKind::OutOfMemory, ErrorKind::Cancelled].contains(&error.kind()) => {
            builder.open(path).inspect(|_| log::warn!("the model will read only text: {error}"))
        }
        opened => opened,
    }
}

pub fn gpus(py: Python<'_>, device_cache: Option<PathBuf>) -> Result<Vec<Dict<'_>>> {
    let builder = device_cache.into_iter().fold(Model::builder(), ModelBuilder::device_cache);
    let gpus = call::run(py, move |_| Ok(builder.gpus()?))?;
    gpus.iter().map(|gpu| describe_gpu(py, gpu)).collect()
}

pub fn describe_gpu<'py>(py: Python<'py>, gpu: &Gpu) -> Result<Dict<'py>> {
    Ok(fields! { py,
        device: gpu.device().to_string(),
        name: gpu.name(),
        driver: gpu.driver(),
        memory_bytes: gpu.memory_bytes(),
        shares_memory: gpu.shares_memory(),
        is_software: gpu.is_software(),
        features: Vec::from_iter(gpu.features()),
    })
}

pub fn new_cache_group(_: Python<'_>) -> Result<Handle<CacheGroup>> {
    Ok(Handle::new("cache group", CacheGroup::new()))
}
