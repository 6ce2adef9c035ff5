//! A message as plain data.

use serde_json::{Map, Value, json};

use crate::{Error, ErrorKind, Picture, Result};

/// One turn of a conversation.
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    /// As JSON, because templates read whatever fields their model knows.
    pub(super) fields: Map<String, Value>,
    /// One for each part of the content whose type is `image`.
    pub(super) pictures: Vec<Picture>,
}

impl Message {
    /// Instructions for the whole conversation.
    pub fn system(content: impl Into<String>) -> Self {
        Self::new("system", content.into())
    }

    /// What the user says.
    pub fn user(content: impl Into<String>) -> Self {
        Self::new("user", content.into())
    }

    /// What the model said.
    pub fn assistant(content: impl Into<String>) -> Self {
        Self::new("assistant", content.into())
    }

    /// Any message in OpenAI's form, such as a tool call or its result. A user's may have
    /// `image_url` parts, each a [`data:` URL](Picture::from_data_url).
    pub fn from_json(json: &str) -> Result<Self> {
        Self::from_value(parse(json)?)
    }

    /// Adds a picture, after any others and before the text that follows those. Only a user's message
    /// may have one.
    #[doc(alias = "image")]
    #[must_use]
    pub fn with_picture(mut self, picture: Picture) -> Self {
        let mut parts = self.parts();
        let place =
            parts.iter().rposition(|part| part["type"] == "image").map_or(0, |last| last + 1);
        parts.insert(place, json!({"type": "image"}));
        self.fields.insert("content".into(), parts.into());
        self.pictures.push(picture);
        self
    }

    /// Its pictures, in order.
    pub fn pictures(&self) -> &[Picture] {
        &self.pictures
    }

    /// Who speaks: `system`, `user`, `assistant`, `tool`, or a role of the model's own.
    pub fn role(&self) -> &str {
        self.fields["role"].as_str().unwrap_or_default()
    }

    /// The text of the message, with a newline between its parts if it has several.
    pub fn text(&self) -> String {
        match self.fields.get("content") {
            Some(Value::String(text)) => text.clone(),
            Some(Value::Array(parts)) => {
                Vec::from_iter(parts.iter().filter_map(|part| part["text"].as_str())).join("\n")
            }
            _ => String::new(),
        }
    }

    /// The content as a list.
    pub(super) fn parts(&self) -> Vec<Value> {
        match self.fields.get("content") {
            Some(Value::Array(parts)) => parts.clone(),
            _ => vec![json!({"type": "text", "text": self.text()})],
        }
    }

    fn new(role: &str, content: String) -> Self {
        let fields = [("role".into(), role.into()), ("content".into(), content.into())];
        Self { fields: Map::from_iter(fields), pictures: Vec::new() }
    }

    pub(super) fn from_value(value: Value) -> Result<Self> {
        let Value::Object(mut fields) = value else {
            return Err(Error::invalid_input("must be a JSON object"));
        };
        let Some(role) = fields.get("role").and_then(Value::as_str) else {
            return Err(Error::invalid_input("needs a \"role\" that is text"));
        };
        // Many templates pass over a role that they do not know, and the turn would be lost.
        let usual = role.trim().to_lowercase();
        if role != usual && ["system", "user", "assistant", "tool"].contains(&usual.as_str()) {
            return Err(Error::invalid_input(format!(
                "the role {role:?} must be written {usual:?}"
            )));
        }
        let (needs_content, mut pictures) = (["system", "user"].contains(&role), Vec::new());
        match fields.get_mut("content") {
            None | Some(Value::Null) if needs_content => {
                return Err(Error::invalid_input("needs a \"content\""));
            }
            Some(Value::Array(parts)) => {
                for part in parts {
                    match part["type"] == "image_url" {
                        true => pictures
                            .push(take_picture(part).map_err(|error| error.about("image_url"))?),
                        false => check_part(part)?,
                    }
                }
            }
            _ => {}
        }
        Ok(Self { fields, pictures })
    }

    /// Refuses a thought that is a part of the content, unless the template reads such parts.
    pub(super) fn check_thoughts(&self, template: &str) -> Result<()> {
        let mut parts = self.fields.get("content").and_then(Value::as_array).into_iter().flatten();
        let is_read = || template.contains("== 'thinking'") || template.contains("== \"thinking\"");
        if parts.any(|part| part["type"] == "thinking") && (self.role() == "user" || !is_read()) {
            return Err(unsupported_part("thinking"));
        }
        Ok(())
    }

    /// Changes what OpenAI's clients send into what templates expect.
    pub(super) fn adapt(&mut self, template: &str) {
        if self.role() == "developer" && !template.contains("developer") {
            self.fields["role"] = "system".into();
        }
        let is_text = match self.fields.get("content") {
            Some(Value::Array(parts)) => parts.iter().all(|part| part["type"] == "text"),
            content => content.is_none_or(Value::is_null),
        };
        if is_text {
            self.fields.insert("content".into(), self.text().into());
        }
        // Some templates for pictures would take each letter of a text for a part.
        if template.contains("== 'image'") && !template.contains(" string") {
            self.fields.insert("content".into(), self.parts().into());
        }
        // gpt-oss's template has another name for thoughts, and takes text beside a call for them.
        let has_own = self.fields.contains_key("tool_calls") && !self.text().is_empty();
        let thought = self.fields.get("reasoning_content").filter(|it| it.is_string() && !has_own);
        if let Some(thought) = thought.filter(|_| template.contains("message.thinking")).cloned() {
            self.fields.entry("thinking").or_insert(thought);
        }
    }
}

/// Leaves the part that templates know.
fn take_picture(part: &mut Value) -> Result<Picture> {
    let given = std::mem::replace(part, json!({"type": "image"}));
    let url = given["image_url"]["url"].as_str().or(given["image_url"].as_str());
    Picture::from_data_url(url.ok_or_else(|| Error::invalid_input("needs a \"url\""))?)
}

fn check_part(part: &Value) -> Result<()> {
    match part["type"].as_str() {
        Some(name @ ("text" | "thinking")) if part[name].is_string() => Ok(()),
        Some(name @ ("text" | "thinking")) => {
            Err(Error::invalid_input(format!("a part of type {name:?} needs a string {name:?}")))
        }
        Some(name) => Err(unsupported_part(name)),
        None => Err(Error::invalid_input("each part of the content needs a \"type\"")),
    }
}

fn unsupported_part(name: &str) -> Error {
    let message = format!("content of type {name:?} is not supported, only text and image_url");
    Error::new(ErrorKind::Unsupported, message)
}

pub(super) fn parse(json: &str) -> Result<Value> {
    serde_json::from_str(json)
        .map_err(|error| Error::invalid_input(format!("not valid JSON: {error}")))
}
