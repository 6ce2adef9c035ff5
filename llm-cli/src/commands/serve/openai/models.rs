//! `/v1/models`.

use serde_json::{Value, json};
use siskin_llm::ModelKind;

use crate::commands::serve::App;

/// An entry for each model. None is loaded for it.
pub fn all(app: &App) -> Vec<Value> {
    let loaded = app.models.survey(|served| (served.token_limit(), served.reads_pictures()));
    let entries = app.models.listings.iter().zip(loaded).map(|(listing, loaded)| {
        let (tokens, reads_pictures) =
            loaded.unwrap_or((listing.context_size, listing.has_projector()));
        let capabilities: &[&str] = match listing.kind {
            ModelKind::Embedder => &["embedding"],
            ModelKind::Reranker => &["rerank"],
            _ if reads_pictures => &["completion", "multimodal"],
            _ => &["completion"],
        };
        json!({
            "id": listing.name,
            "object": "model",
            "created": app.started,
            "owned_by": "siskin",
            "max_model_len": tokens,
            "capabilities": capabilities,
            "status": {"value": if loaded.is_some() { "loaded" } else { "unloaded" }},
        })
    });
    entries.collect()
}
