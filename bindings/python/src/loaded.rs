//! A loaded model of any kind, and what it says of itself.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use siskin_llm::{Context, Embedder, Model, ModelInfo, Reranker, Tokenizer};

use crate::call;
use crate::convert::{Argument, Dict, fields};
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::loading::{cache_types, describe_gpu};

pub enum Loaded {
    Model(Model),
    Embedder(Embedder),
    Reranker(Reranker),
}

/// Calls a method that every kind has.
macro_rules! any_kind {
    ($loaded:expr, $method:ident) => {
        match $loaded {
            Loaded::Model(model) => model.$method(),
            Loaded::Embedder(model) => model.$method(),
            Loaded::Reranker(model) => model.$method(),
        }
    };
}

impl Loaded {
    pub fn context(&self) -> &Context {
        any_kind!(self, context)
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        any_kind!(self, tokenizer)
    }

    fn info(&self) -> &ModelInfo {
        any_kind!(self, info)
    }
}

impl Handle<Loaded> {
    pub fn model(&self, py: Python<'_>) -> Result<Model> {
        let Loaded::Model(model) = &*self.get(py)? else { return Err(wrong_kind()) };
        Ok(model.clone())
    }
}

pub fn wrong_kind() -> Error {
    PyTypeError::new_err("the model is of another kind").into()
}

pub fn describe(py: Python<'_>, model: Handle<Loaded>) -> Result<Dict<'_>> {
    let loaded = &*model.get(py)?;
    let all = match loaded {
        Loaded::Model(model) => fields! { py,
            context_size: model.context_size(),
            batch_size: model.batch_size(),
            threads: model.threads(),
            kernels: model.kernels(),
            gpu: model.gpu().map(|gpu| describe_gpu(py, gpu)).transpose()?,
            gpu_layers: model.gpu_layers(),
            reads_pictures: model.reads_pictures(),
            chat_template: model.chat_template().map(|template| template.source()),
            adapters: Vec::from_iter(model.adapters().iter().map(|it| (it.path(), it.scale()))),
        },
        Loaded::Embedder(model) => fields! { py,
            dimensions: model.dimensions(),
            prompts: Vec::from_iter(model.prompts()),
        },
        Loaded::Reranker(_) => pyo3::types::PyDict::new(py),
    };
    let info = loaded.info();
    let info = fields! { py,
        architecture: info.architecture(),
        parameters: info.parameters(),
        weight_bytes: info.weight_bytes(),
        layers: info.layers(),
        width: info.width(),
        vocabulary_size: info.vocabulary_size(),
        trained_context: info.trained_context(),
    };
    all.set_item("info", info)?;
    all.set_item("device", any_kind!(loaded, device).to_string())?;
    all.set_item("token_limit", any_kind!(loaded, token_limit))?;
    Ok(all)
}

pub fn cache_stats(py: Python<'_>, model: Handle<Loaded>) -> Result<Dict<'_>> {
    let model = model.model(py)?;
    let stats = py.detach(|| model.cache_stats());
    Ok(fields! { py,
        used_bytes: stats.used_bytes(),
        budget_bytes: stats.budget_bytes(),
        prefixes: stats.prefixes(),
        hits: stats.hits(),
        misses: stats.misses(),
        evictions: stats.evictions(),
    })
}

pub fn state_bytes<'py>(
    py: Python<'py>,
    model: Handle<Loaded>,
    tokens: usize,
    types: Bound<'py, PyAny>,
) -> Result<u64> {
    let [keys, values] = cache_types(&Argument { name: "cache_types".into(), value: types })?;
    Ok(model.get(py)?.info().state_bytes_with(tokens, keys, values))
}

pub fn release_memory(py: Python<'_>, model: Handle<Loaded>) -> Result<u64> {
    let loaded = model.get(py)?;
    call::run(py, move |_| Ok(any_kind!(&*loaded, release_memory)))
}
