//! `/v1/embeddings` and `/v1/rerank`.

use axum::Json;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use siskin_llm::{EmbedOptions, RankOptions};

use crate::builder::set;
use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;
use crate::commands::serve::intake::{Arrival, Intake};

/// OpenAI's limit, which also bounds the size of a reply.
const MOST_INPUTS: usize = 2048;

/// It gives the reply, and the number of tokens that were read.
pub type Work = fn(&Arrival, &Fields) -> Result<(Response, usize)>;

pub async fn answer(intake: Intake, work: Work) -> Result<Response> {
    let app = intake.app.clone();
    let Ok(_admitted) = app.encodings.try_acquire() else {
        return Err(intake.refuse(ApiError::busy()));
    };
    let run = move |arrival: Arrival, fields| {
        let (reply, tokens) = work(&arrival, &fields)?;
        let took = arrival.time.elapsed();
        arrival.app.metrics.count_encoded(tokens, took);
        if arrival.app.args.verbose {
            crate::terminal::aside(format_args!("stop | {took:.2?} | prompt tokens: {tokens}\n"));
        }
        Ok(reply)
    };
    Ok(intake.take_within(Some(app.encoders.clone()), run).await?.0)
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text, a list of texts, or one or more lists of tokens")]
enum Input {
    Text(String),
    Texts(Vec<String>),
    Tokens(Vec<u32>),
    TokenLists(Vec<Vec<u32>>),
}

#[derive(Serialize)]
struct List<'a, T> {
    object: &'static str,
    model: &'a str,
    usage: Value,
    #[serde(flatten)]
    items: T,
}

#[derive(Serialize)]
struct Data<'a> {
    data: Vec<Embedding<'a>>,
}

#[derive(Serialize)]
struct Embedding<'a> {
    object: &'static str,
    index: usize,
    embedding: Vector<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Vector<'a> {
    Floats(&'a [f32]),
    Base64(String),
}

pub fn embed(
    Arrival { served, cancel, .. }: &Arrival,
    fields: &Fields,
) -> Result<(Response, usize)> {
    let embedder = served.embedder()?;
    let is_base64 = match fields.get("encoding_format")? {
        None | Some("float") => false,
        Some("base64") => true,
        Some(_) => return Err(ApiError::in_field("encoding_format", "expected float or base64")),
    };
    if fields.raw("embd_normalize").is_some_and(|norm| norm != 2) {
        return Err(ApiError::in_field("embd_normalize", "only 2 is supported"));
    }
    let mut options = EmbedOptions::new().cancel(cancel).truncate(truncates(fields)?);
    options = set(options, EmbedOptions::dimensions, fields.get("dimensions")?);
    options = set(options, EmbedOptions::prompt, fields.get::<&str>("prompt_name")?);
    let vectors = match fields.get("input")?.unwrap_or(Input::Texts(Vec::new())) {
        Input::Text(text) => embedder.embed(&[text], &options),
        Input::Tokens(tokens) => embedder.embed_tokens(&[tokens], &options),
        Input::Texts(texts) => embedder.embed(counted("input", &texts)?, &options),
        Input::TokenLists(lists) => embedder.embed_tokens(counted("input", &lists)?, &options),
    }?;
    let entry = |(index, vector)| {
        let bytes =
            |vector: &[f32]| Vec::from_iter(vector.iter().flat_map(|value| value.to_le_bytes()));
        let embedding = if is_base64 {
            Vector::Base64(STANDARD.encode(bytes(vector)))
        } else {
            Vector::Floats(vector)
        };
        Embedding { object: "embedding", index, embedding }
    };
    Ok(list(
        &served.name,
        Data { data: vectors.iter().enumerate().map(entry).collect() },
        vectors.tokens(),
    ))
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of texts, or of objects with a text")]
enum Document {
    Text(String),
    Object { text: String },
}

impl AsRef<str> for Document {
    fn as_ref(&self) -> &str {
        let (Self::Text(text) | Self::Object { text }) = self;
        text
    }
}

pub fn rerank(
    Arrival { served, cancel, .. }: &Arrival,
    fields: &Fields,
) -> Result<(Response, usize)> {
    let reranker = served.reranker()?;
    let query =
        fields.get("query")?.ok_or_else(|| ApiError::in_field("query", "expected a text"))?;
    let documents = fields.get::<Vec<Document>>("documents")?.unwrap_or_default();
    let (count, echoes) =
        (fields.count("top_n")?.unwrap_or(usize::MAX), fields.flag("return_documents")?);
    let options = RankOptions::new().cancel(cancel).truncate(truncates(fields)?);
    let ranking = reranker.rank(query, counted("documents", &documents)?, &options)?;
    let result = |index: usize| {
        let mut result = json!({"index": index, "relevance_score": ranking.scores()[index]});
        if echoes {
            result["document"] = json!({"text": documents[index].as_ref()});
        }
        result
    };
    let results = Value::from_iter(ranking.best_first().into_iter().take(count).map(result));
    Ok(list(&served.name, json!({ "results": results }), ranking.tokens()))
}

fn truncates(fields: &Fields) -> Result<bool> {
    let limits = ["truncate_prompt_tokens", "max_tokens_per_doc", "max_chunks_per_doc"];
    match limits.into_iter().find(|name| fields.raw(name).is_some()) {
        Some(name) => Err(ApiError::in_field(name, "is not supported; set truncate to true")),
        None => fields.flag("truncate"),
    }
}

fn counted<'a, T>(name: &'static str, items: &'a [T]) -> Result<&'a [T]> {
    match items.len() {
        1..=MOST_INPUTS => Ok(items),
        _ => Err(ApiError::in_field(name, format_args!("expected from 1 to {MOST_INPUTS}"))),
    }
}

fn list(model: &str, items: impl Serialize, tokens: usize) -> (Response, usize) {
    let usage = json!({"prompt_tokens": tokens, "total_tokens": tokens});
    (Json(List { object: "list", model, usage, items }).into_response(), tokens)
}
