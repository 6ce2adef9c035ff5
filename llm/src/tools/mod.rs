//! Tool calls. A [`Format`] describes how a family of models writes them. From that description
//! comes one [`CallReader`] for all formats, and the grammars that constrain a call.

mod formats;
mod grammar;
mod head;
mod history;
mod literal;
mod reader;
#[cfg(any(test, fuzzing))]
pub(crate) mod samples;
mod scan;
mod tagged;
#[cfg(test)]
mod tests;
mod thought;

use std::collections::HashSet;

use serde_json::{Value, json};

use self::formats::Several;
pub(crate) use self::formats::{Format, HARMONY_CALL};
pub(crate) use self::grammar::{CallGrammar, Trigger};
pub(crate) use self::history::adapt_calls;
pub(crate) use self::reader::CallReader;
pub(crate) use self::scan::partial_start;
pub(crate) use self::thought::ThoughtReader;
use crate::{Error, ErrorKind, Result};

/// Whether the model must call a tool.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// The model is not shown the tools, and answers in text.
    None,
    /// The answer is one call or more, with arguments that fit their schemas.
    Required,
    /// The answer is one call of this tool, with arguments that fit its schema.
    Named(String),
}

impl ToolChoice {
    /// Reads OpenAI's `tool_choice`.
    pub(crate) fn from_value(value: &Value) -> Result<Self> {
        match (value.as_str(), value["function"]["name"].as_str()) {
            _ if value.is_null() => Ok(Self::Auto),
            (Some("auto"), _) => Ok(Self::Auto),
            (Some("none"), _) => Ok(Self::None),
            (Some("required"), _) => Ok(Self::Required),
            (_, Some(name)) => Ok(Self::Named(name.into())),
            _ => Err(Error::invalid_input(
                "tool_choice must be \"auto\", \"none\", \"required\" or \
                 {\"type\": \"function\", \"function\": {\"name\": ...}}",
            )),
        }
    }
}

/// The next part of a tool call, from [`Piece::tool_calls`](crate::Piece::tool_calls).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolCallPart {
    index: usize,
    name: Option<String>,
    arguments: String,
}

impl ToolCallPart {
    /// Which of the answer's calls this is part of, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The tool's name, in the first part of a call.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// More of the arguments. Whatever the model's own format, a call's parts join into JSON.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}

/// What a token adds to a reply. Each part is whole UTF-8, and may be empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Delta {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<ToolCallPart>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Tool {
    name: String,
    /// The schema of the arguments: always an object.
    parameters: Value,
    is_strict: bool,
}

impl Tool {
    fn from_value(tool: &Value) -> Result<Self> {
        if let Some(kind) = tool.get("type").filter(|kind| *kind != "function") {
            let message = format!("the type {kind} is not supported, only \"function\"");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let function = tool.get("function").unwrap_or(tool);
        let name = function["name"].as_str().unwrap_or_default();
        if name.is_empty() || !name.chars().all(scan::is_of_name) {
            return Err(Error::invalid_input("needs a \"name\" of letters, digits and _ - . : /"));
        }
        let mut parameters = match &function["parameters"] {
            Value::Object(schema) if !schema.is_empty() => Value::Object(schema.clone()),
            Value::Object(_) | Value::Null => json!({"additionalProperties": false}),
            _ => return Err(Error::invalid_input("its \"parameters\" must be a JSON schema")),
        };
        if parameters.get("type").is_some_and(|kind| kind != "object") {
            return Err(Error::invalid_input("its \"parameters\" must be of type \"object\""));
        }
        parameters["type"] = "object".into();
        Ok(Self { name: name.into(), parameters, is_strict: function["strict"] == true })
    }

    fn blame(&self, error: Error) -> Error {
        error.about(format_args!("the parameters of {:?}", self.name))
    }
}

/// The tools that one answer may call, and how it is to write its calls.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Toolbox {
    format: &'static Format,
    tools: Vec<Tool>,
    is_required: bool,
    allows_several: bool,
}

impl Toolbox {
    /// `None` if there is nothing to call. `format` is the template's, if it has a known one.
    pub fn new(
        format: Option<&'static Format>,
        offered: &[Value],
        choice: &ToolChoice,
        allows_several: bool,
    ) -> Result<Option<Self>> {
        match choice {
            ToolChoice::None => return Ok(None),
            _ if !offered.is_empty() => {}
            ToolChoice::Auto => return Ok(None),
            _ => {
                return Err(Error::invalid_input(
                    "tool_choice asks for a call, but there are no tools",
                ));
            }
        }
        let format = format.ok_or_else(Format::unknown)?;
        let mut tools = Vec::new();
        let mut names = HashSet::new();
        for (number, tool) in (1..).zip(offered) {
            let about = |error: Error| error.about(format_args!("tool {number}"));
            let tool = Tool::from_value(tool).map_err(about)?;
            if !names.insert(tool.name.clone()) {
                return Err(Error::invalid_input(format!("two tools are named {:?}", tool.name)));
            }
            tools.push(tool);
        }
        let mut allows_several = allows_several && format.several != Several::Never;
        if let ToolChoice::Named(name) = choice {
            if !names.contains(name) {
                return Err(Error::invalid_input(format!(
                    "tool_choice names {name:?}, which is not a tool"
                )));
            }
            tools.retain(|tool| tool.name == *name);
            allows_several = false;
        }
        Ok(Some(Self { format, tools, is_required: *choice != ToolChoice::Auto, allows_several }))
    }

    /// Whether the answer has to be a call.
    pub fn is_required(&self) -> bool {
        self.is_required
    }

    pub fn format(&self) -> &'static Format {
        self.format
    }

    fn find(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}
