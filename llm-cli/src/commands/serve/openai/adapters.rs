//! A request's choice of LoRA adapters, and the list of them, both as llama-server has them.

use serde::Deserialize;
use serde_json::{Value, json};
use siskin_llm::Model;

use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;

const FIELD: &str = "lora";

#[derive(Deserialize)]
struct Choice {
    id: Option<usize>,
    scale: f32,
}

/// The scale of each adapter, if the request chooses. Those that it leaves out get 0.
pub fn scales(fields: &Fields, model: &Model) -> Result<Option<Vec<f32>>> {
    let Some(choices) = fields.get::<Vec<Choice>>(FIELD)? else { return Ok(None) };
    let mut scales = vec![0.0; model.adapters().len()];
    for Choice { id, scale } in choices.into_iter().filter(|choice| choice.scale != 0.0) {
        let id = id.ok_or_else(|| ApiError::in_field(FIELD, "each adapter needs its id"))?;
        let fault =
            || ApiError::in_field(FIELD, format!("there is no adapter {id}; see /lora-adapters"));
        *scales.get_mut(id).ok_or_else(fault)? = scale;
    }
    Ok(Some(scales))
}

/// A client sees only the last part of each path.
pub fn list(model: &Model) -> Value {
    let adapters = model.adapters().iter().enumerate().map(|(id, adapter)| {
        let name = adapter.path().file_name().unwrap_or_default().to_string_lossy();
        json!({"id": id, "path": name, "scale": adapter.scale()})
    });
    adapters.collect()
}
