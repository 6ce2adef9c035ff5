//! Turns a value in JSON, in Python or in Gemma's notation into JSON, as it arrives.
//!
//! The three differ only in their quotes, their bare words and their outermost brackets, and models
//! mix them, so one reader takes them all. Punctuation is passed on as it is: what a model gets
//! wrong stays wrong, rather than coming to mean something else.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::formats::GEMMA_QUOTE;
use super::scan::{escape, partial_start};

#[derive(Debug, Default)]
pub(super) struct Literal {
    /// The JSON brackets that close what is open, innermost last.
    closers: Vec<char>,
    /// What closes the string that is open.
    quote: Option<&'static str>,
    expects_key: bool,
    /// A comma waits for what follows it, since Python allows one before a closing bracket.
    owes_comma: bool,
    is_closed: bool,
}

impl Literal {
    /// The JSON for all of `text`, if that is one value.
    pub fn convert(text: &str) -> Option<String> {
        let (list, mut json) = (format!("[{text}]"), String::new());
        let is_whole = Self::default().read(&list, &mut json).is_empty();
        let json = json.strip_prefix('[')?.strip_suffix(']')?;
        (is_whole && is_json(json)).then(|| json.into())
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
        self.quote = ["\"", "'", GEMMA_QUOTE].into_iter().find(|quote| text.starts_with(quote));
        if let Some(quote) = self.quote {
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
        if text.starts_with(quote) {
            return self.end_string(json);
        }
        let Some(escaped) = text.strip_prefix('\\') else {
            let length = text.find(|c| c == '\\' || quote.contains(c)).unwrap_or(text.len());
            escape(&text[..length], json);
            return Some(length);
        };
        match escaped.chars().next()? {
            '"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' | 'u' => json.push_str(&text[..2]),
            '\'' => json.push('\''),
            'x' => json.push_str("\\u00"),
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

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}
