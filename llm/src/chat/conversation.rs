//! A conversation as plain data.

use serde_json::{Map, Value};

use crate::{Error, ErrorKind, Result, ToolChoice};

/// One turn of a conversation.
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    /// As JSON, because templates read whatever fields their model knows.
    pub(super) fields: Map<String, Value>,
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

    /// Any message in OpenAI's form, such as a tool call or its result.
    pub fn from_json(json: &str) -> Result<Self> {
        Self::from_value(parse(json)?)
    }

    /// Who speaks: `system`, `user`, `assistant`, `tool`, or a role of the model's own.
    pub fn role(&self) -> &str {
        self.fields["role"].as_str().unwrap_or_default()
    }

    /// The text of the message, with its parts joined if it has several.
    pub fn text(&self) -> String {
        match self.fields.get("content") {
            Some(Value::String(text)) => text.clone(),
            Some(Value::Array(parts)) => {
                parts.iter().filter_map(|part| part["text"].as_str()).collect()
            }
            _ => String::new(),
        }
    }

    fn new(role: &str, content: String) -> Self {
        let fields = [("role".into(), role.into()), ("content".into(), content.into())];
        Self { fields: Map::from_iter(fields) }
    }

    fn from_value(value: Value) -> Result<Self> {
        let Value::Object(fields) = value else { return Err(invalid("must be a JSON object")) };
        let Some(role) = fields.get("role").and_then(Value::as_str) else {
            return Err(invalid("needs a \"role\" that is text"));
        };
        // Many templates pass over a role that they do not know, and the turn would be lost.
        let usual = role.trim().to_lowercase();
        if role != usual && ["system", "user", "assistant", "tool"].contains(&usual.as_str()) {
            return Err(invalid(format!("the role {role:?} must be written {usual:?}")));
        }
        match fields.get("content") {
            None | Some(Value::Null) if ["system", "user"].contains(&role) => {
                return Err(invalid("needs a \"content\""));
            }
            Some(Value::Array(parts)) => {
                let mut types = parts.iter().filter_map(|part| part["type"].as_str());
                let is_media =
                    |name: &&str| ["image", "audio", "video"].iter().any(|m| name.contains(m));
                if let Some(name) = types.find(is_media) {
                    let message = format!("content of type {name:?} is not supported, only text");
                    return Err(Error::new(ErrorKind::Unsupported, message));
                }
            }
            _ => {}
        }
        Ok(Self { fields })
    }

    /// Changes what OpenAI's clients send into what templates expect.
    fn adapt(&mut self, template: &str) {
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
        let calls = self.fields.get_mut("tool_calls").and_then(Value::as_array_mut);
        let Some(calls) = calls.filter(|calls| !calls.is_empty()) else {
            self.fields.shift_remove("tool_calls");
            return;
        };
        for arguments in calls.iter_mut().filter_map(|it| it.pointer_mut("/function/arguments")) {
            let json = arguments.as_str().map(|json| if json.is_empty() { "{}" } else { json });
            if let Some(Ok(parsed @ Value::Object(_))) = json.map(parse) {
                *arguments = parsed;
            }
        }
    }
}

/// Messages, the tools on offer, and the settings that a chat template reads.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Chat {
    pub(super) messages: Vec<Message>,
    pub(super) tools: Vec<Value>,
    pub(super) tool_choice: ToolChoice,
    pub(super) single_call: bool,
    pub(super) variables: Map<String, Value>,
    pub(super) reasoning: Option<bool>,
}

impl Chat {
    /// A conversation that has not begun.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a list of messages, or an object with `messages` and, optionally, `tools`,
    /// `tool_choice`, `parallel_tool_calls` and `chat_template_kwargs`. Other keys are ignored, so
    /// the body of an OpenAI request will do.
    pub fn from_json(json: &str) -> Result<Self> {
        let mut chat = Self::new();
        let messages = match parse(json)? {
            Value::Object(mut fields) => {
                let mut take = |key| fields.remove(key).unwrap_or_default();
                chat.tools = tool_list(take("tools"))?;
                chat.tool_choice = ToolChoice::from_value(&take("tool_choice"))?;
                chat.single_call = match take("parallel_tool_calls") {
                    Value::Bool(parallel) => !parallel,
                    Value::Null => false,
                    _ => return Err(invalid("parallel_tool_calls must be true or false")),
                };
                chat.add_variables(take("chat_template_kwargs"))?;
                take("messages")
            }
            other => other,
        };
        let Value::Array(messages) = messages else {
            return Err(invalid("expected {\"messages\": [...]}, or a list of messages"));
        };
        for (number, message) in (1..).zip(messages) {
            let about = |error: Error| error.about(format_args!("message {number}"));
            chat.push(Message::from_value(message).map_err(about)?);
        }
        Ok(chat)
    }

    /// Adds a message at the end.
    pub fn push(&mut self, message: Message) {
        self.messages.push(message);
    }

    /// Takes the last message off.
    pub fn pop(&mut self) -> Option<Message> {
        self.messages.pop()
    }

    /// The messages, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Offers tools to the model, as a JSON list in OpenAI's form. Its calls then come as
    /// [`Piece::tool_calls`](crate::Piece::tool_calls), and not as text.
    pub fn set_tools(&mut self, json: &str) -> Result<()> {
        self.tools = tool_list(parse(json)?)?;
        Ok(())
    }

    /// Says whether the model must call a tool. By default it decides.
    pub fn set_tool_choice(&mut self, choice: ToolChoice) {
        self.tool_choice = choice;
    }

    /// Says whether one answer may hold several calls. By default it may.
    pub fn set_parallel_tool_calls(&mut self, parallel: bool) {
        self.single_call = !parallel;
    }

    /// Asks a model that can think before it answers to do so, or not to. Unless this is called,
    /// the template decides.
    pub fn set_reasoning(&mut self, reasoning: bool) {
        self.reasoning = Some(reasoning);
    }

    /// Hands each key of a JSON object to the template as a variable.
    pub fn set_variables(&mut self, json: &str) -> Result<()> {
        self.add_variables(parse(json)?)
    }

    fn add_variables(&mut self, variables: Value) -> Result<()> {
        let variables = match variables {
            Value::Object(variables) => variables,
            Value::Null => return Ok(()),
            _ => return Err(invalid("template variables must be a JSON object")),
        };
        let reserved = ["messages", "tools", "add_generation_prompt", "bos_token", "eos_token"];
        if let Some(name) = reserved.iter().find(|&&name| variables.contains_key(name)) {
            return Err(invalid(format!("the template variable {name:?} cannot be replaced")));
        }
        self.variables.extend(variables);
        Ok(())
    }

    /// Whether the model is to be shown any tools.
    pub(super) fn offers_tools(&self) -> bool {
        !self.tools.is_empty() && self.tool_choice != ToolChoice::None
    }

    /// The conversation in the form that a template with this source expects.
    pub(super) fn adapted(&self, template: &str) -> Self {
        let mut chat = self.clone();
        chat.messages.iter_mut().for_each(|message| message.adapt(template));
        chat
    }

    /// The conversation with each system message joined to the user's message after it, or made a
    /// user's message if there is none. `None` if there is no system message.
    pub(super) fn with_system_folded(&self) -> Option<Self> {
        self.messages.iter().find(|message| message.role() == "system")?;
        let mut messages: Vec<Message> = Vec::new();
        for message in self.messages.iter().rev() {
            match messages.last_mut() {
                _ if message.role() != "system" => messages.push(message.clone()),
                Some(next) if next.role() == "user" => {
                    let joined = format!("{}\n\n{}", message.text(), next.text());
                    next.fields.insert("content".into(), joined.into());
                }
                _ => messages.push(Message::user(message.text())),
            }
        }
        messages.reverse();
        Some(Self { messages, ..self.clone() })
    }
}

fn tool_list(tools: Value) -> Result<Vec<Value>> {
    match tools {
        Value::Array(tools) => Ok(tools),
        Value::Null => Ok(Vec::new()),
        _ => Err(invalid("the tools must be a JSON list")),
    }
}

fn parse(json: &str) -> Result<Value> {
    serde_json::from_str(json).map_err(|error| invalid(format!("not valid JSON: {error}")))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
