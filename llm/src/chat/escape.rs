//! Keeps a conversation's text from spelling control tokens.
//!
//! A template mixes its own text with the user's, and may cut, join or quote the user's on the way.
//! To learn which is which, we render a second time with a mark after each of the user's characters
//! that could begin a control token. The marks travel wherever that text goes.

use std::collections::HashSet;

use serde_json::Value;

use super::prompt::Markup;
use crate::{Error, Result, Tokenizer};

/// These are marked even where no token follows, since a template may join one from two halves.
const OPENERS: [char; 2] = ['<', '['];

pub(super) struct ControlEscaper<'a> {
    tokenizer: &'a Tokenizer,
    mark: char,
    /// Tags that the template may be looking for, such as `</think>`. A mark would hide them.
    sought: HashSet<&'a str>,
}

impl<'a> ControlEscaper<'a> {
    /// `exact` is what `template` renders with no marks.
    pub fn new(tokenizer: &'a Tokenizer, template: &'a str, exact: &str) -> Result<Self> {
        let private_use = '\u{F0000}'..=char::MAX;
        let taken: HashSet<char> = exact.chars().filter(|c| private_use.contains(c)).collect();
        let Some(mark) = private_use.into_iter().find(|c| !taken.contains(c)) else {
            let message = "the conversation holds every private-use character";
            return Err(Error::invalid_input(message));
        };
        let sought = template.match_indices(OPENERS).filter_map(|(at, _)| tag(&template[at..]));
        Ok(Self { tokenizer, mark, sought: sought.collect() })
    }

    /// Marks every string in `value`, keys included.
    pub fn mark(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.mark_text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.mark(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, item)| (self.mark_text(key), self.mark(item))).collect()
            }
            other => other.clone(),
        }
    }

    /// Reads the two renderings of one conversation.
    pub fn resolve(&self, exact: String, marked: &str) -> Markup {
        if self.controls(&exact).eq(self.controls(marked)) {
            return Markup { text: exact, ..Markup::default() };
        }
        // Without its marks this is the exact text, unless they changed what the template did.
        let mut markup = Markup::default();
        for c in marked.chars() {
            if c == self.mark {
                markup.quoted.extend(markup.text.char_indices().next_back().map(|(at, _)| at));
            } else {
                markup.text.push(c);
            }
        }
        markup
    }

    fn mark_text(&self, text: &str) -> String {
        let mut marked = String::with_capacity(text.len());
        for (at, c) in text.char_indices() {
            marked.push(c);
            let is_sought = || tag(&text[at..]).is_some_and(|tag| self.sought.contains(tag));
            if self.tokenizer.reserved_at(text, at).is_some()
                || OPENERS.contains(&c) && !is_sought()
            {
                marked.push(self.mark);
            }
        }
        marked
    }

    /// The control tokens that `text` spells from an unmarked character.
    fn controls(&self, text: &str) -> impl Iterator<Item = u32> {
        text.char_indices().filter_map(move |(at, c)| {
            let token = self.tokenizer.reserved_at(text, at)?;
            (!text[at + c.len_utf8()..].starts_with(self.mark)).then_some(token)
        })
    }
}

/// The start of `text` up to its first closing bracket, if that is near.
fn tag(text: &str) -> Option<&str> {
    let close = text.bytes().take(40).position(|byte| matches!(byte, b'>' | b']'))?;
    Some(&text[..=close])
}
