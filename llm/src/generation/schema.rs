//! A JSON schema that an answer must fit.

use std::sync::Arc;

use serde_json::{Map, Value};
use siskin_ggml::Cancel;

use crate::schema::{Budget, CompiledSchema, Schema};
use crate::{Error, Model, Result};

/// A JSON schema, compiled for one model. A clone is cheap, and serves any number of answers.
///
/// ```no_run
/// # use siskin_llm::{Finish, GenerateOptions, JsonSchema, Model, Prompt};
/// # let model = Model::open("model.gguf")?;
/// let schema = JsonSchema::new(&model, r#"{"type": "array", "items": {"type": "integer"}}"#)?;
/// let options = GenerateOptions::new().json_schema(&schema).max_tokens(100);
/// let (mut json, mut is_whole) = (String::new(), false);
/// for piece in model.session().generate(&Prompt::text("The first primes:"), &options) {
///     let piece = piece?;
///     json += piece.text();
///     is_whole = piece.finish() == Some(Finish::EndToken);
/// }
/// # Ok::<(), siskin_llm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct JsonSchema(pub(super) Arc<CompiledSchema>);

impl JsonSchema {
    /// Compiles a schema. `{"type": "object"}` allows any object. Keywords that no grammar can
    /// enforce, such as `uniqueItems`, are checked when the answer is whole: one that does not fit
    /// ends with an error of kind [`InvalidAnswer`](crate::ErrorKind::InvalidAnswer).
    ///
    /// A model's first schema also indexes its vocabulary. Any thread may call this, and the model
    /// goes on generating meanwhile.
    pub fn new(model: &Model, json: &str) -> Result<Self> {
        Self::with_cancel(model, json, &Cancel::new())
    }

    /// As [`new`](Self::new), with a flag that any thread may raise to stop the compiling.
    pub fn with_cancel(model: &Model, json: &str, cancel: &Cancel) -> Result<Self> {
        Self::compile(model, json, cancel).map_err(|error| error.about("the JSON schema"))
    }

    fn compile(model: &Model, json: &str, cancel: &Cancel) -> Result<Self> {
        let invalid = |message: &str| Error::invalid_input(message);
        let parsed = serde_json::from_str(json);
        let schema = match parsed.map_err(|error| invalid(&format!("not valid JSON: {error}")))? {
            Value::Object(schema) => schema,
            Value::Bool(true) => Map::new(),
            _ => return Err(invalid("must be an object, such as {\"type\": \"object\"}")),
        };
        // Unknown keywords mean nothing, so OpenAI's wrapper would allow any JSON at all.
        let wrapper = ["schema", "json_schema"].into_iter().find(|&key| schema.contains_key(key));
        if let Some(key) = wrapper {
            return Err(invalid(&format!("give only the schema that is under {key:?}")));
        }
        let mut budget = Budget::new(Some(cancel));
        let schema = Schema::new(&schema.into(), &mut budget)?;
        let compiler = model.grammar_compiler()?;
        budget.check_cancel()?;
        Ok(Self(Arc::new(schema.compile(&compiler)?)))
    }
}
