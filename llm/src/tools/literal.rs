//! Turns a value in JSON, in Python or in Gemma's notation into JSON, as it arrives.
//!
//! The three differ only in their quotes, their bare words and their outermost brackets, and models
//! mix them, so one reader takes them all. Punctuation is passed on as it is: what a model gets
//! wrong stays wrong, rather than coming to mean something else.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::formats::GEMMA_QUOTE;
use super::scan::{Miss, escape, partial_start, prefix};

/// Longer ones come before those that begin them.
const QUOTES: [&str; 5] = ["\"\"\"", "'''", "\"", "'", GEMMA_QUOTE];

#[derive(Debug, Clone, Default)]
pub(super) struct Literal {
    /// The JSON brackets that close what is open, innermost last.
    closers: Vec<char>,
    /// What closes the string that is open.
    quote: Option<&'static str>,
    expects_key: bool,
    /// A comma waits for what follows it, since Python allows one before a closing bracket.
    owes_comma: bool,
    is_closed: bool,
    /// Whether some of it may not have been meant as a value: a bare word, or parentheses.
    is_guessed: bool,
}

impl Literal {
    /// The JSON for all of `text`, if that is one value, and whether it was read without guessing.
    pub fn convert(text: &str) -> Option<(String, bool)> {
        let (mut literal, mut json) = (Self::default(), String::new());
        let is_whole = literal.read(&format!("[{text}]"), &mut json).is_empty();
        let json = json.strip_prefix('[')?.strip_suffix(']')?;
        let is_exact = !literal.is_guessed && !text.trim_end().ends_with(',');
        (is_whole && is_json(json)).then(|| (json.into(), is_exact))
    }

    /// The JSON for the start of a value, with its string and its brackets closed.
    pub fn close(text: &str) -> Option<String> {
        let (mut literal, mut json) = (Self::default(), String::new());
        let rest = literal.read(text, &mut json);
        let closing = literal.quote.unwrap_or("").to_owned() + &"}".repeat(literal.closers.len());
        literal.read(&format!("{rest}{closing}"), &mut json);
        literal.is_closed.then_some(json)
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Reads up to the bracket that closes the first, or as far as is certain. Returns the rest.
    pub fn read<'a>(&mut self, mut text: &'a str, json: &mut String) -> &'a str {
        while !self.is_closed {
            let read = match self.quote {
                Some(GEMMA_QUOTE) => self.read_raw(text, json),
                Some(quote) => self.read_escaped(text, quote, json),
                None => self.read_structure(text, json),
            };
            match read {
                None | Some(0) => break,
                Some(length) => text = &text[length..],
            }
        }
        text
    }

    fn read_structure(&mut self, text: &str, json: &mut String) -> Option<usize> {
        let first = text.chars().next()?;
        match first {
            _ if first.is_whitespace() => {}
            ',' => (self.owes_comma, self.expects_key) = (true, self.closers.last() == Some(&'}')),
            ':' | '=' => {
                json.push(':');
                self.expects_key = false;
            }
            '{' | '[' | '(' => {
                // The outermost parentheses hold keyword arguments, and any others a tuple.
                self.expects_key = first == '{' || first == '(' && self.closers.is_empty();
                let (opener, closer) = if self.expects_key { ("{", '}') } else { ("[", ']') };
                self.is_guessed |= first == '(';
                self.begin(opener, json);
                self.closers.push(closer);
            }
            '}' | ']' | ')' => {
                json.extend(self.closers.pop());
                (self.owes_comma, self.is_closed) = (false, self.closers.is_empty());
            }
            _ => return self.read_quote_or_word(text, json),
        }
        Some(first.len_utf8())
    }

    fn read_quote_or_word(&mut self, text: &str, json: &mut String) -> Option<usize> {
        let mut quotes = QUOTES.into_iter().map(|quote| prefix(text, quote).map(|_| quote));
        if let Some(quote) = quotes.find(|quote| *quote != Err(Miss::Different)) {
            let quote = *self.quote.insert(quote.ok()?);
            self.begin("\"", json);
            return Some(quote.len());
        }
        let ends = if self.expects_key { ",}]):=" } else { ",}])" };
        let length = text.find(|c| ends.contains(c))?;
        let word = text[..length].trim_end();
        let quoted = Value::from(word).to_string();
        let value = match word {
            _ if self.expects_key => &quoted,
            "True" => "true",
            "False" => "false",
            "None" => "null",
            _ if is_json(word) => word,
            _ => &quoted,
        };
        self.is_guessed |= value == quoted;
        self.begin(value, json);
        Some(length)
    }

    fn read_raw(&mut self, text: &str, json: &mut String) -> Option<usize> {
        if text.starts_with(GEMMA_QUOTE) {
            return self.end_string(json);
        }
        let length = text.find(GEMMA_QUOTE).unwrap_or_else(|| partial_start(text, GEMMA_QUOTE));
        escape(&text[..length], json);
        Some(length)
    }

    fn read_escaped(&mut self, text: &str, quote: &str, json: &mut String) -> Option<usize> {
        match prefix(text, quote) {
            Ok(_) => return self.end_string(json),
            Err(Miss::Unfinished) => return None,
            Err(Miss::Different) => {}
        }
        let Some(escaped) = text.strip_prefix('\\') else {
            let mut stops = text.match_indices(|c| c == '\\' || quote.contains(c));
            let length = stops.find(|&(at, _)| at > 0).map_or(text.len(), |(at, _)| at);
            escape(&text[..length], json);
            return Some(length);
        };
        match escaped.chars().next()? {
            '"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' | 'u' => json.push_str(&text[..2]),
            '\'' => json.push('\''),
            'x' => json.push_str("\\u00"),
            'U' if escaped.len() < 9 && escaped[1..].bytes().all(|it| it.is_ascii_hexdigit()) => {
                return None;
            }
            'U' if let Some(character) = escaped.get(1..9).and_then(from_hex) => {
                escape(character.encode_utf8(&mut [0; 4]), json);
                return Some(10);
            }
            // As in Python, a backslash that escapes nothing stands for itself.
            _ => {
                json.push_str("\\\\");
                return Some(1);
            }
        }
        Some(2)
    }

    fn begin(&mut self, item: &str, json: &mut String) {
        json.extend(std::mem::take(&mut self.owes_comma).then_some(','));
        json.push_str(item);
    }

    fn end_string(&mut self, json: &mut String) -> Option<usize> {
        json.push('"');
        self.quote.take().map(str::len)
    }
}

fn from_hex(digits: &str) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}
