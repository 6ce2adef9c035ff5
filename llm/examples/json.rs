//! Fills a struct from an answer that is held to a schema:
//! `cargo run --release -p siskin-llm --example json MODEL.gguf`.

use std::error::Error;

use serde::Deserialize;
use siskin_llm::{Chat, Finish, GenerateOptions, JsonSchema, Message, Model};

const SCHEMA: &str = r#"{
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 40},
        "age": {"type": "integer", "minimum": 0, "maximum": 150}
    },
    "required": ["name", "age"],
    "additionalProperties": false
}"#;

#[derive(Deserialize)]
struct Person {
    name: String,
    age: u8,
}

fn main() -> Result<(), Box<dyn Error>> {
    let model = Model::open(std::env::args_os().nth(1).ok_or("usage: json MODEL.gguf")?)?;
    // The model never sees the schema, so the message says what is wanted.
    let mut chat = Chat::new();
    chat.push(Message::user("Ada is 36 years old. Give her name and age as JSON."));

    let schema = JsonSchema::new(&model, SCHEMA)?;
    let options = GenerateOptions::new().json_schema(&schema).max_tokens(200);
    let (mut json, mut finish) = (String::new(), None);
    for piece in model.session().generate(&model.chat_prompt(&chat)?, &options) {
        let piece = piece?;
        json += piece.text();
        finish = piece.finish();
    }
    if finish != Some(Finish::EndToken) {
        Err("the answer was cut short")?;
    }
    let Person { name, age } = serde_json::from_str(&json)?;
    println!("name: {name}, age: {age}");
    Ok(())
}
