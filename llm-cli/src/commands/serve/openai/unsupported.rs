//! The fields that would change an answer, and that Siskin does not honour.

use serde_json::{Value, json};

use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;

/// Refuses each by name, unless it has a value that asks for nothing, as clients often send.
pub fn refuse(fields: &Fields) -> Result<()> {
    let harmless: [(Value, &[&str]); _] = [
        (json!(null), &["audio", "web_search_options", "json_schema", "prompt_logprobs"]),
        (json!(null), &["guided_json", "structured_outputs", "truncate_prompt_tokens"]),
        (json!(false), &["post_sampling_probs", "use_beam_search"]),
        (json!(false), &["include_stop_str_in_output"]),
        (json!(false), &["grammar_lazy"]),
        (json!(-1), &["reasoning_budget_tokens", "thinking_budget_tokens"]),
        (json!(0), &["n_indent", "min_tokens", "top_a"]),
        (json!(1), &["best_of", "tfs_z"]),
        (json!(""), &["chat_template", "guided_regex", "guided_grammar"]),
        (json!([]), &["functions", "response_fields", "guided_choice", "bad_words"]),
        (json!([]), &["stop_token_ids", "allowed_token_ids"]),
        (json!(["text"]), &["modalities"]),
        (json!("none"), &["function_call"]),
    ];
    for (usual, names) in harmless {
        for name in names {
            allow_only(fields, name, &usual.to_string(), |value| *value == usual)?;
        }
    }
    allow_only(fields, "t_max_predict_ms", "-1", |it| it.as_f64().is_some_and(|ms| ms <= 0.0))?;
    allow_only(fields, "adaptive_target", "-1", |it| it.as_f64().is_some_and(|p| p < 0.0))
}

fn allow_only(
    fields: &Fields,
    name: &'static str,
    usual: &str,
    is_harmless: impl Fn(&Value) -> bool,
) -> Result<()> {
    if fields.raw(name).is_none_or(is_harmless) {
        return Ok(());
    }
    Err(ApiError::in_field(name, format_args!("only {usual} is supported")))
}
