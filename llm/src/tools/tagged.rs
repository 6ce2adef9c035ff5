//! Turns arguments in XML tags into JSON, as they arrive.
//!
//! Strings have no quotes there, so only the tool's schema can tell the number 7 from the text "7".

use serde::de::IgnoredAny;
use serde_json::Value;

use super::literal::Literal;
use super::scan::{Miss, escape, partial_start, skip};
use super::shape::Shape;

pub(super) const OPEN: &str = "<parameter=";
/// With the line break that is no part of the value.
pub(super) const CLOSE: &str = "\n</parameter>";
pub(super) const END: &str = "</function>";

#[derive(Debug)]
pub(super) struct Tagged {
    parameters: Value,
    stage: Stage,
    /// The latest parameter.
    key: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
enum Stage {
    Between,
    /// In a string, which is passed on as it comes.
    Text,
    /// In some other value, which is converted when it is whole.
    Value,
    Closed,
}

impl Tagged {
    pub fn new(parameters: Value) -> Self {
        Self { parameters, stage: Stage::Between, key: None }
    }

    pub fn is_closed(&self) -> bool {
        self.stage == Stage::Closed
    }

    /// Reads up to the end of the function, or as far as is certain. Returns the rest.
    pub fn read<'a>(&mut self, mut text: &'a str, json: &mut String) -> &'a str {
        loop {
            let rest = match self.stage {
                Stage::Between => self.read_tag(text, json),
                Stage::Text => self.read_text(text, json),
                Stage::Value => self.read_value(text, json),
                Stage::Closed => None,
            };
            let Some(rest) = rest else { return text };
            text = rest;
        }
    }

    fn read_tag<'a>(&mut self, text: &'a str, json: &mut String) -> Option<&'a str> {
        match (skip(text, OPEN), skip(text, END)) {
            (Ok(rest), _) => {
                let (key, rest) = rest.split_once('>').filter(|(_, rest)| !rest.is_empty())?;
                json.push(if self.key.is_none() { '{' } else { ',' });
                json.push_str(&format!("{}:", Value::from(key.trim())));
                self.key = Some(key.trim().into());
                self.stage = match Shape::of(self.schema(), &self.parameters) {
                    Shape::Text(_) | Shape::Choice(_) => Stage::Text,
                    _ => Stage::Value,
                };
                json.extend((self.stage == Stage::Text).then_some('"'));
                Some(rest.strip_prefix('\n').unwrap_or(rest))
            }
            (_, Ok(rest)) => {
                json.push_str(if self.key.is_none() { "{}" } else { "}" });
                self.stage = Stage::Closed;
                Some(rest)
            }
            (Err(Miss::Different), Err(Miss::Different)) => {
                Some(&text[text.ceil_char_boundary(1)..])
            }
            _ => None,
        }
    }

    fn read_text<'a>(&mut self, text: &'a str, json: &mut String) -> Option<&'a str> {
        let Some((value, rest)) = text.split_once(CLOSE.trim_start()) else {
            let certain = partial_start(text, CLOSE).min(partial_start(text, CLOSE.trim_start()));
            escape(&text[..certain], json);
            return (certain > 0).then(|| &text[certain..]);
        };
        escape(without_line_break(value), json);
        json.push('"');
        self.stage = Stage::Between;
        Some(rest)
    }

    fn read_value<'a>(&mut self, text: &'a str, json: &mut String) -> Option<&'a str> {
        // A string within JSON may spell the closing tag, but not after a line break.
        let is_within_json = |before: &str| {
            let parsed = serde_json::from_str::<IgnoredAny>(before);
            before.contains('"') && !before.ends_with('\n') && parsed.is_err_and(|e| e.is_eof())
        };
        let mut tags = text.match_indices(CLOSE.trim_start());
        let (end, tag) = tags.find(|&(end, _)| !is_within_json(&text[..end]))?;
        let value = without_line_break(&text[..end]);
        json.push_str(&self.convert(value).unwrap_or_else(|| Value::from(value).to_string()));
        self.stage = Stage::Between;
        Some(&text[end + tag.len()..])
    }

    /// The JSON for a value, unless it is a string with no quotes.
    fn convert(&self, value: &str) -> Option<String> {
        let is_quoted = value.starts_with('"');
        if let Shape::Nullable(other) = Shape::of(self.schema(), &self.parameters) {
            let is_null = matches!(value, "null" | "None");
            match Shape::of(&other, &self.parameters) {
                Shape::Choice(choices) if choices.contains(&value) => return None,
                Shape::Text(_) | Shape::Choice(_) if !is_null => return None,
                _ => {}
            }
        }
        let json = Literal::convert(value).filter(|json| is_quoted || !json.starts_with('"'))?;
        (is_quoted || self.schema()["type"] != "string").then_some(json)
    }

    fn schema(&self) -> &Value {
        &self.parameters["properties"][self.key.as_deref().unwrap_or_default()]
    }
}

fn without_line_break(value: &str) -> &str {
    value.strip_suffix('\n').unwrap_or(value)
}
