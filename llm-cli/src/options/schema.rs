//! The JSON schema or the grammar that an answer must fit.

use std::path::PathBuf;

use anyhow::{Context, Result};
use siskin_llm::{Grammar, JsonSchema, Model};

use crate::input;

#[derive(clap::Args)]
#[group(multiple = false, conflicts_with_all = ["stop", "ignore_eos"])]
pub struct SchemaOptions {
    /// Answer in JSON that fits this schema, or fail; {} allows any JSON
    #[arg(short, long, value_name = "JSON")]
    json_schema: Option<String>,

    /// The same, with the schema in a file
    #[arg(long, value_name = "FILE")]
    json_schema_file: Option<PathBuf>,
}

#[derive(clap::Args)]
#[group(multiple = false, conflicts_with = "SchemaOptions")]
pub struct GrammarOptions {
    /// Answer in text that fits this GBNF grammar
    #[arg(long, value_name = "GBNF")]
    grammar: Option<String>,

    /// The same, with the grammar in a file
    #[arg(long, value_name = "FILE")]
    grammar_file: Option<PathBuf>,
}

impl GrammarOptions {
    /// Reads the grammar now, and gives what compiles it once there is a model.
    pub fn read(&self) -> Result<Option<impl FnOnce(&Model) -> Result<Grammar>>> {
        let (text, source) = match (&self.grammar, &self.grammar_file) {
            (Some(text), _) => (text.clone(), "--grammar".into()),
            (_, Some(file)) => (input::read(file)?, input::name(file)),
            (None, None) => return Ok(None),
        };
        Ok(Some(move |model: &Model| Grammar::from_gbnf(model, &text).context(source)))
    }
}

/// A schema that is known to be JSON, and what to call it in a message.
pub struct SchemaText {
    json: String,
    source: String,
}

impl SchemaOptions {
    pub fn read(&self) -> Result<Option<SchemaText>> {
        let (json, source) = match (&self.json_schema, &self.json_schema_file) {
            (Some(json), _) => (json.clone(), "--json-schema".into()),
            (_, Some(file)) => (input::read(file)?, input::name(file)),
            (None, None) => return Ok(None),
        };
        serde_json::from_str::<serde_json::Value>(&json)
            .with_context(|| format!("{source}: not valid JSON"))?;
        Ok(Some(SchemaText { json, source }))
    }
}

impl SchemaText {
    pub fn compile(self, model: &Model) -> Result<JsonSchema> {
        JsonSchema::new(model, &self.json).context(self.source)
    }
}
