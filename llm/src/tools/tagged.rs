//! Turns arguments in XML tags into JSON, as they arrive.
//!
//! Strings have no quotes there, so only the tool's schema can tell the number 7 from the text "7".

use std::mem;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::formats::{CDATA_CLOSE, CDATA_OPEN, Tags};
use super::literal::Literal;
use super::scan::{Miss, Scan, escape, partial_start, prefix, skip};
use crate::schema::{Graph, Node, Shape};

#[derive(Debug, Clone)]
pub(super) struct Tagged {
    tags: &'static Tags,
    /// The marker after a call.
    close: &'static str,
    /// The tool's schema, if there is one that can be read.
    outline: Option<Arc<Graph>>,
    state: TagState,
    /// The parameters so far.
    keys: Vec<String>,
    /// The latest value, unless it can only be a string, and so is passed on as it comes.
    held: Option<String>,
    has_cdata: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum TagState {
    Between,
    InValue,
    InCdata,
    Closed,
}

/// What a `<` within a value begins.
enum Tag {
    /// The end of the value, of this length.
    End(usize),
    Cdata,
}

impl Tagged {
    pub fn new(tags: &'static Tags, close: &'static str, outline: Option<Graph>) -> Self {
        let (outline, state) = (outline.map(Arc::new), TagState::Between);
        Self { tags, close, outline, state, keys: Vec::new(), held: None, has_cdata: false }
    }

    pub fn is_closed(&self) -> bool {
        self.state == TagState::Closed
    }

    /// Reads up to the end of the function, or as far as is certain. Returns the rest.
    pub fn read<'a>(&mut self, mut text: &'a str, json: &mut String, is_last: bool) -> &'a str {
        loop {
            let before = (text.len(), self.state);
            text = match self.state {
                TagState::Between => self.read_tag(text, json).unwrap_or(text),
                TagState::InValue => self.read_value(text, json, is_last),
                TagState::InCdata => self.read_cdata(text, json),
                TagState::Closed => text,
            };
            if (text.len(), self.state) == before {
                return text;
            }
        }
    }

    fn read_tag<'a>(&mut self, text: &'a str, json: &mut String) -> Option<&'a str> {
        let Tags { open, after_key, line_break, end, .. } = *self.tags;
        let end = match skip(text, end) {
            Err(Miss::Different) if !self.close.is_empty() => skip(text, self.close).map(|_| text),
            end => end,
        };
        match (skip(text, open), end) {
            (Ok(rest), _) => {
                let (key, rest) =
                    rest.split_once(after_key).filter(|(_, rest)| !rest.is_empty())?;
                json.push(if self.keys.is_empty() { '{' } else { ',' });
                json.push_str(&format!("{}:", Value::from(key.trim())));
                self.keys.push(key.trim().into());
                let shapes = self.shapes();
                let is_text = |shape: &&Shape| matches!(shape, Shape::Text(_));
                self.held = (shapes.is_empty() || !shapes.iter().all(is_text)).then(String::new);
                json.extend(self.held.is_none().then_some('"'));
                (self.state, self.has_cdata) = (TagState::InValue, false);
                Some(rest.strip_prefix(line_break).unwrap_or(rest))
            }
            (_, Ok(rest)) => {
                json.push_str(if self.keys.is_empty() { "{}" } else { "}" });
                self.state = TagState::Closed;
                Some(rest)
            }
            (Err(Miss::Different), Err(Miss::Different)) => {
                Some(&text[text.ceil_char_boundary(1)..])
            }
            _ => None,
        }
    }

    fn read_value<'a>(&mut self, text: &'a str, json: &mut String, is_last: bool) -> &'a str {
        let mut tags = text.match_indices('<').map(|(at, _)| (at, self.tag(&text[at..], is_last)));
        let found = tags.find(|(at, tag)| {
            !matches!(tag, Err(Miss::Different)) && !self.is_within_json(&text[..*at])
        });
        let (at, tag) = found.unwrap_or((text.len(), Err(Miss::Unfinished)));
        // The line break before a tag is no part of the value.
        let value = text[..at].strip_suffix(self.tags.line_break).unwrap_or(&text[..at]);
        self.add(value, json);
        match tag {
            Err(_) => &text[value.len()..],
            Ok(Tag::Cdata) => {
                (self.state, self.has_cdata) = (TagState::InCdata, true);
                &text[at + CDATA_OPEN.len()..]
            }
            Ok(Tag::End(length)) => {
                let held = mem::take(&mut self.held);
                json.push_str(&held.map_or("\"".into(), |value| self.typed(&value)));
                self.state = TagState::Between;
                &text[at + length..]
            }
        }
    }

    /// A model may leave a closing tag out. Text may spell the other tags too, so they end a value
    /// only if they end the call, or open a parameter that is still to come.
    fn tag(&self, text: &str, is_last: bool) -> Scan<Tag> {
        let Tags { open, after_key, close, end, has_cdata, .. } = *self.tags;
        let end = prefix(text, end).and_then(|rest| match skip(rest, self.close) {
            Err(Miss::Unfinished) if is_last => Ok(rest),
            closed => closed,
        });
        let next = prefix(text, open).and_then(|rest| {
            let members =
                self.outline.iter().flat_map(|it| it.records()).flat_map(|it| &it.members);
            let to_come = members.filter(|member| !self.keys.contains(&member.key));
            first_match(to_come.map(|member| prefix(prefix(rest, &member.key)?, after_key)))
        });
        let cdata = if has_cdata { prefix(text, CDATA_OPEN) } else { Err(Miss::Different) };
        first_match([
            prefix(text, close).map(|_| Tag::End(close.len())),
            end.map(|_| Tag::End(0)),
            next.map(|_| Tag::End(0)),
            cdata.map(|_| Tag::Cdata),
        ])
    }

    /// A string within a list or an object may spell a tag, but not after a line break.
    fn is_within_json(&self, more: &str) -> bool {
        let Some(value) = self.held.as_ref().map(|held| format!("{held}{more}")) else {
            return false;
        };
        value.starts_with(['[', '{'])
            && !value.ends_with('\n')
            && serde_json::from_str::<IgnoredAny>(&format!("{value}<")).is_err_and(|it| it.is_eof())
    }

    fn read_cdata<'a>(&mut self, text: &'a str, json: &mut String) -> &'a str {
        let (value, rest) = match text.split_once(CDATA_CLOSE) {
            Some(parts) => {
                self.state = TagState::InValue;
                parts
            }
            None => text.split_at(partial_start(text, CDATA_CLOSE)),
        };
        self.add(value, json);
        rest
    }

    fn add(&mut self, text: &str, json: &mut String) {
        match &mut self.held {
            Some(held) => held.push_str(text),
            None => escape(text, json),
        }
    }

    /// The JSON for a value. Where a string would fit, it is one unless it plainly spells another
    /// value that fits.
    fn typed(&self, text: &str) -> String {
        let shapes = self.shapes();
        let strings = Vec::from_iter(shapes.iter().filter_map(|shape| match shape {
            Shape::Text(string) => Some(string.constant()),
            _ => None,
        }));
        let may_be_string = shapes.is_empty() || strings.contains(&None);
        let is_string = strings.contains(&Some(text)) || may_be_string && self.has_cdata;
        let fits = |json: &str| {
            let value = serde_json::from_str(json).unwrap_or(Value::String(String::new()));
            shapes.is_empty() && !value.is_string() || shapes.iter().any(|it| is_of(&value, it))
        };
        match Literal::convert(text) {
            Some((json, is_exact)) if !is_string && (!may_be_string || is_exact && fits(&json)) => {
                json
            }
            _ => Value::from(text).to_string(),
        }
    }

    /// What the schema allows for the latest parameter.
    fn shapes(&self) -> Vec<&Shape> {
        let Some((outline, key)) = self.outline.as_ref().zip(self.keys.last()) else {
            return Vec::new();
        };
        let nodes = outline.records().flat_map(|record| -> Vec<Node> {
            match record.members.iter().find(|member| member.key == *key) {
                Some(member) => vec![member.value],
                None => record.others.iter().map(|&(_, value)| value).collect(),
            }
        });
        nodes.flat_map(|node| outline.shapes(node)).collect()
    }
}

/// For any value but a string.
fn is_of(value: &Value, shape: &Shape) -> bool {
    match (value, shape) {
        (Value::Bool(value), Shape::Boolean(allowed)) => value == allowed,
        (_, Shape::Number(allowed)) => value.as_f64().is_some_and(|it| allowed.admits(it)),
        (Value::Null, Shape::Null)
        | (Value::Array(_), Shape::List(_))
        | (Value::Object(_), Shape::Record(_)) => true,
        _ => false,
    }
}

fn first_match<T>(scans: impl IntoIterator<Item = Scan<T>>) -> Scan<T> {
    scans.into_iter().fold(Err(Miss::Different), super::scan::either)
}
