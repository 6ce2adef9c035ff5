//! Writing the messages of Chat Completions, which the other APIs are translated to.

use serde_json::{Map, Value, json};

use super::error::{ApiError, Result};

/// Fields of Chat Completions that ask for more than the other APIs' replies can hold.
pub const CHAT_ONLY: &[&str] = &["n", "n_cmpl", "logprobs", "top_logprobs", "n_probs"];

#[derive(Default)]
pub struct Turns(Vec<Value>);

impl Turns {
    pub fn say(&mut self, role: &str, parts: Vec<Value>) {
        self.0.push(json!({"role": role, "content": parts}));
    }

    /// Text, thoughts and calls that follow each other are one turn of the assistant's.
    pub fn answer(&mut self, field: &str, text: &str) {
        match &mut self.assistant()[field] {
            Value::String(so_far) => *so_far += text,
            none => *none = text.into(),
        }
    }

    pub fn call(&mut self, id: &str, name: &str, arguments: &str) {
        let call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
        match &mut self.assistant()["tool_calls"] {
            Value::Array(calls) => calls.push(call),
            none => *none = json!([call]),
        }
    }

    /// Templates show only a result's text, so its pictures are given back, for a user's turn.
    pub fn result(&mut self, id: &str, parts: Vec<Value>) -> Vec<Value> {
        let (texts, pictures): (Vec<_>, _) = parts.into_iter().partition(|it| it["type"] == "text");
        self.0.push(json!({"role": "tool", "tool_call_id": id, "content": texts}));
        pictures
    }

    pub fn last(&self) -> Option<&Value> {
        self.0.last()
    }

    pub fn into_value(self) -> Value {
        self.0.into()
    }

    fn assistant(&mut self) -> &mut Value {
        if self.0.last().is_none_or(|last| last["role"] != "assistant") {
            self.0.push(json!({"role": "assistant", "content": ""}));
        }
        self.0.last_mut().expect("there is one now")
    }
}

pub fn text_part(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn picture_part(url: &str) -> Value {
    json!({"type": "image_url", "image_url": {"url": url}})
}

/// A tool, from one that has its schema under this key.
pub fn function(tool: &Value, schema: &str) -> Result<Value> {
    let mut function = Map::from_iter([("name".into(), string("tools", tool, "name")?.into())]);
    for (ours, theirs) in [("description", "description"), ("parameters", schema)] {
        function.extend(
            tool.get(theirs).filter(|it| !it.is_null()).map(|it| (ours.into(), it.clone())),
        );
    }
    function.extend((tool["strict"] == true).then(|| ("strict".into(), true.into())));
    Ok(json!({"type": "function", "function": function}))
}

/// A text that some object in a request's `field` must have.
pub fn string<'a>(field: &'static str, object: &'a Value, key: &str) -> Result<&'a str> {
    object[key].as_str().ok_or_else(|| {
        let kind = object["type"].as_str().unwrap_or("object");
        ApiError::in_field(field, format_args!("each {kind:.40} needs a text as its {key}"))
    })
}

/// The refusal of an object of a type that is not supported.
pub fn unknown_type(field: &'static str, object: &Value) -> ApiError {
    match object["type"].as_str() {
        Some(kind) => {
            ApiError::in_field(field, format_args!("the type {kind:.60} is not supported"))
        }
        None => ApiError::in_field(field, "expected an object with a type"),
    }
}

/// Content, which is a text or a list of objects.
pub fn parts(
    field: &'static str,
    content: &Value,
    read: fn(&Value) -> Result<Value>,
) -> Result<Vec<Value>> {
    match content {
        Value::String(text) => Ok(vec![text_part(text)]),
        Value::Array(parts) => parts.iter().map(read).collect(),
        _ => Err(ApiError::in_field(field, "content must be a text or a list")),
    }
}
