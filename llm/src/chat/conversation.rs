//! A conversation as plain data.

use serde_json::{Map, Value, json};

use super::message::{Message, parse};
use crate::tools::{Format, adapt_calls};
use crate::{Error, Picture, Result, ToolChoice};

/// Messages, the tools on offer, and the settings that a chat template reads.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Chat {
    pub(super) messages: Vec<Message>,
    pub(super) tools: Vec<Value>,
    pub(super) tool_choice: ToolChoice,
    pub(super) single_call: bool,
    pub(super) variables: Map<String, Value>,
    pub(super) reasoning: Option<bool>,
    pub(super) reasoning_effort: Option<String>,
    add_generation_prompt: Option<bool>,
    continue_final_message: bool,
}

/// Where the prompt of a conversation stops.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    GenerationPrompt,
    AfterFinalMessage,
    WithinFinalMessage,
}

impl Chat {
    /// A conversation that has not begun.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a list of messages, or an object with `messages` and, optionally, `tools`,
    /// `tool_choice`, `parallel_tool_calls`, `reasoning_effort`, `add_generation_prompt`,
    /// `continue_final_message` and `chat_template_kwargs`. Other keys are ignored, so the body of
    /// an OpenAI request will do.
    pub fn from_json(json: &str) -> Result<Self> {
        let mut chat = Self::new();
        let messages = match parse(json)? {
            Value::Object(mut fields) => {
                let mut take = |key| fields.remove(key).unwrap_or_default();
                chat.tools = tool_list(take("tools"))?;
                chat.tool_choice = ToolChoice::from_value(&take("tool_choice"))?;
                chat.single_call =
                    flag("parallel_tool_calls", take("parallel_tool_calls"))? == Some(false);
                chat.add_variables(take("chat_template_kwargs"))?;
                chat.read_effort(take("reasoning_effort"))?;
                chat.add_generation_prompt =
                    flag("add_generation_prompt", take("add_generation_prompt"))?;
                chat.continue_final_message = match take("continue_final_message") {
                    // llama.cpp and transformers also take the name of the field to continue.
                    field if field == "content" => true,
                    other => flag("continue_final_message", other)?.unwrap_or(false),
                };
                take("messages")
            }
            other => other,
        };
        let Value::Array(messages) = messages else {
            return Err(Error::invalid_input(
                "expected {\"messages\": [...]}, or a list of messages",
            ));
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

    /// Tells the template how hard to think, such as `low` or `high`, as its `reasoning_effort`.
    /// This turns [reasoning](Self::set_reasoning) on, except that `none` turns it off.
    pub fn set_reasoning_effort(&mut self, effort: impl Into<String>) {
        let effort = effort.into();
        self.set_reasoning(effort != "none");
        self.reasoning_effort = Some(effort);
    }

    /// Says whether the prompt ends by inviting the model's turn. By default it does, unless the
    /// final message is continued.
    pub fn set_add_generation_prompt(&mut self, add: bool) {
        self.add_generation_prompt = Some(add);
    }

    /// Makes the prompt stop within the final message, so that the model goes on with its text.
    /// The answer holds only what is new.
    #[doc(alias = "prefill")]
    pub fn set_continue_final_message(&mut self, continues: bool) {
        self.continue_final_message = continues;
    }

    /// Hands each key of a JSON object to the template as a variable.
    pub fn set_variables(&mut self, json: &str) -> Result<()> {
        self.add_variables(parse(json)?)
    }

    /// Takes the reasoning settings and the template variables that this conversation leaves unset
    /// from `defaults`. Its own `enable_thinking` variable counts as a reasoning setting.
    pub fn set_defaults(&mut self, defaults: &Self) {
        let wanted = self.variables.get("enable_thinking").and_then(Value::as_bool);
        self.reasoning = self.reasoning.or(wanted).or(defaults.reasoning);
        if self.reasoning_effort.is_none() && !self.variables.contains_key("reasoning_effort") {
            self.reasoning_effort.clone_from(&defaults.reasoning_effort);
        }
        for (name, value) in &defaults.variables {
            self.variables.entry(name).or_insert_with(|| value.clone());
        }
    }

    /// An `enable_thinking` among the variables has the last word on whether to think.
    fn read_effort(&mut self, effort: Value) -> Result<()> {
        match effort {
            Value::String(effort) if !effort.is_empty() => {
                self.set_reasoning_effort(effort);
                let wanted = self.variables.get("enable_thinking").and_then(Value::as_bool);
                self.reasoning = wanted.or(self.reasoning);
            }
            Value::String(_) | Value::Null => {}
            _ => return Err(Error::invalid_input("reasoning_effort must be text")),
        }
        Ok(())
    }

    fn add_variables(&mut self, variables: Value) -> Result<()> {
        let variables = match variables {
            Value::Object(variables) => variables,
            Value::Null => return Ok(()),
            _ => return Err(Error::invalid_input("template variables must be a JSON object")),
        };
        let reserved = ["messages", "tools", "add_generation_prompt", "bos_token", "eos_token"];
        if let Some(name) = reserved.iter().find(|&&name| variables.contains_key(name)) {
            return Err(Error::invalid_input(format!(
                "the template variable {name:?} cannot be replaced"
            )));
        }
        self.variables.extend(variables);
        Ok(())
    }

    /// The instructions, and the messages from `start` on.
    pub(crate) fn since(&self, start: usize) -> Self {
        let mut chat = self.clone();
        let is_instruction =
            |message: &mut Message| ["system", "developer"].contains(&message.role());
        chat.messages.extract_if(..start, |message| !is_instruction(message)).for_each(drop);
        chat
    }

    pub(super) fn ending(&self) -> Result<Ending> {
        match (self.continue_final_message, self.add_generation_prompt) {
            (true, Some(true)) => Err(Error::invalid_input(
                "continue_final_message and add_generation_prompt cannot both be true",
            )),
            (true, _) => Ok(Ending::WithinFinalMessage),
            (false, Some(false)) => Ok(Ending::AfterFinalMessage),
            (false, _) => Ok(Ending::GenerationPrompt),
        }
    }

    pub(super) fn pictures(&self) -> Result<Vec<Picture>> {
        match self.messages.iter().find(|it| it.role() != "user" && !it.pictures.is_empty()) {
            Some(other) => Err(Error::invalid_input(format!(
                "a message with the role {:?} cannot have an image",
                other.role()
            ))),
            None => Ok(self.messages.iter().flat_map(|message| message.pictures.clone()).collect()),
        }
    }

    /// Whether the model is to be shown any tools.
    pub(super) fn offers_tools(&self) -> bool {
        !self.tools.is_empty() && self.tool_choice != ToolChoice::None
    }

    /// The conversation in the form that a template with this source expects. Of its pictures,
    /// only their places are left.
    pub(super) fn adapted(&self, template: &str, format: Option<&Format>) -> Self {
        let mut chat = self.clone();
        chat.messages.iter_mut().for_each(|message| message.adapt(template));
        let fields = chat.messages.into_iter().map(|message| message.fields).collect();
        let message = |fields| Message { fields, pictures: Vec::new() };
        chat.messages = adapt_calls(fields, format).into_iter().map(message).collect();
        chat
    }

    /// The conversation with each system message joined to the user's message after it, or made a
    /// user's message if there is none. `None` if there is no system message.
    pub(super) fn with_system_folded(&self) -> Option<Self> {
        self.messages.iter().find(|message| message.role() == "system")?;
        let mut messages = Vec::new();
        let leads_on = |first: &Message, next: &Message| {
            first.role() == "system" && ["system", "user"].contains(&next.role())
        };
        for run in self.messages.chunk_by(leads_on) {
            let mut last = run[run.len() - 1].clone();
            if run[0].role() == "system" {
                let texts = Vec::from_iter(run.iter().map(Message::text));
                let mut parts = last.parts();
                let content = if parts.iter().any(|part| part["type"] == "image") {
                    parts.insert(0, json!({"type": "text", "text": texts[..run.len() - 1].join("\n\n") + "\n\n"}));
                    parts.into()
                } else {
                    texts.join("\n\n").into()
                };
                last.fields.insert("role".into(), "user".into());
                last.fields.insert("content".into(), content);
            }
            messages.push(last);
        }
        Some(Self { messages, ..self.clone() })
    }
}

fn flag(name: &str, value: Value) -> Result<Option<bool>> {
    serde_json::from_value(value)
        .map_err(|_| Error::invalid_input(format!("{name} must be true or false")))
}

fn tool_list(tools: Value) -> Result<Vec<Value>> {
    match tools {
        Value::Array(tools) => Ok(tools),
        Value::Null => Ok(Vec::new()),
        _ => Err(Error::invalid_input("the tools must be a JSON list")),
    }
}
