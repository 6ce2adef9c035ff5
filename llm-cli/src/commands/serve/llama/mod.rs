//! llama-server's own routes.

pub mod infill;
mod lines;

use serde_json::{Value, json};
use siskin_llm::EncodeOptions;

use super::error::{ApiError, Result};
use super::fields::Fields;
use super::intake::Arrival;
use super::served::Served;
use super::spelling::{spell_out, spelled};
use super::{App, openai};

/// A token takes hundreds of bytes while its reply is being built.
const MOST_TOKENS: usize = 1 << 18;

fn check_count(field: &'static str, tokens: &[u32]) -> Result<()> {
    match tokens.len() {
        ..=MOST_TOKENS => Ok(()),
        _ => Err(ApiError::in_field(field, format_args!("the limit is {MOST_TOKENS} tokens"))),
    }
}

pub fn tokenize(arrival: &Arrival, fields: Fields) -> Result<Value> {
    let tokenizer = arrival.served.tokenizer();
    let options = EncodeOptions::new()
        .add_bos(fields.flag("add_special")?)
        .parse_special(fields.get("parse_special")?.unwrap_or(true));
    let tokens = tokenizer.encode(fields.get("content")?.unwrap_or_default(), &options)?;
    check_count("content", &tokens)?;
    if !fields.flag("with_pieces")? {
        return Ok(json!({ "tokens": tokens }));
    }
    let piece = |&id: &u32| match String::from_utf8(spelled(tokenizer, id)) {
        Ok(text) => json!({"id": id, "piece": text}),
        Err(error) => json!({"id": id, "piece": error.as_bytes()}),
    };
    Ok(json!({"tokens": Value::from_iter(tokens.iter().map(piece))}))
}

pub fn detokenize(arrival: &Arrival, fields: Fields) -> Result<Value> {
    let tokens = fields.get::<Vec<u32>>("tokens")?.unwrap_or_default();
    check_count("tokens", &tokens)?;
    Ok(json!({"content": spell_out(arrival.served.tokenizer(), &tokens)?}))
}

pub fn apply_template(arrival: &Arrival, fields: Fields) -> Result<Value> {
    let engine = &arrival.served.generator()?.engine;
    let chat = openai::chat(engine, &fields)?;
    let render = |it: &siskin_llm::ChatTemplate| it.render(&chat, engine.model.tokenizer());
    Ok(json!({"prompt": engine.model.chat_template().map(render).transpose()?}))
}

/// A client sees only the last part of the model's path.
pub fn properties(app: &App, served: &Served) -> Value {
    let (tokenizer, engine) = (served.tokenizer(), served.generator().ok().map(|it| &it.engine));
    let spelling = |token: Option<u32>| token.and_then(|it| tokenizer.spelling(it)).unwrap_or("");
    let sampling = engine.map(|it| it.sampling.settings(&it.model.sampling())).unwrap_or_default();
    let mut params = Value::from_iter(sampling);
    params["n_predict"] = match app.args.limits.answer_tokens() {
        usize::MAX => (-1).into(),
        tokens => tokens.into(),
    };
    json!({
        "default_generation_settings": {"n_ctx": served.token_limit(), "params": params},
        "total_slots": app.args.limits.parallel,
        "model_alias": served.name,
        "model_path": served.file_name,
        "modalities": {"vision": served.reads_pictures(), "audio": false},
        "chat_template": engine.and_then(|it| it.model.chat_template()).map_or("", |it| it.source()),
        "bos_token": spelling(tokenizer.bos()),
        "eos_token": spelling(tokenizer.eos()),
        "build_info": concat!("siskin ", env!("CARGO_PKG_VERSION")),
    })
}
