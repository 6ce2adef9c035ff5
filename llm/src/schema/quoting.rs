//! How a string's characters are written between its quotes.
//!
//! Wherever an escape may begin, every escape for a character that fits is allowed. If only some
//! were, a model that had written `\u00` would be forced to end it as another character.

use std::fmt::Write;

use llguidance::derivre::RegexAst::{self, And, Concat, Literal, Or};
use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use crate::grammar::regex::{not, regex, without};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Quoting {
    /// Between these quotes, with JSON's escapes.
    Escaped(&'static str),
    /// Between these quotes, with no escapes.
    Raw(&'static str),
}

impl Quoting {
    pub const JSON: Self = Self::Escaped("\"");
    pub const NONE: Self = Self::Raw("");

    pub(super) fn enclose(self, content: RegexAst) -> RegexAst {
        let (quote, content) = match self {
            Self::NONE => return content,
            Self::Escaped(quote) if quote.len() == 1 => (quote, content),
            // Python's triple quotes would close early after a quote.
            Self::Escaped(quote) => {
                (quote, And(vec![content, without(&[quote]), not(regex("(?s:.*)\""))]))
            }
            Self::Raw(quote) => (quote, And(vec![content, without(&[quote])])),
        };
        Concat(vec![Literal(quote.into()), content, Literal(quote.into())])
    }

    /// The text with the fewest escapes, or all in ASCII.
    pub(super) fn constant(self, text: &str) -> RegexAst {
        let Self::Escaped(quote) = self else { return Literal(text.into()) };
        let json = serde_json::Value::from(text).to_string();
        let plain = &json[1..json.len() - 1];
        let plain = if quote == "'" { plain.replace('\'', r"\'") } else { plain.into() };
        if plain.is_ascii() {
            return Literal(plain);
        }
        let mut escaped = String::new();
        for unit in plain.encode_utf16() {
            _ = match unit {
                ..0x80 => write!(escaped, r"\x{unit:02X}"),
                _ => write!(escaped, r"\\u{}", hex(unit.into(), unit.into(), 4)),
            };
        }
        Or(vec![Literal(plain), regex(&escaped)])
    }

    pub(super) fn any_character(self) -> RegexAst {
        self.class(&class_of([('\0', char::MAX)]))
    }

    pub(super) fn character(self, character: char) -> RegexAst {
        self.class(&class_of([(character, character)]))
    }

    pub(super) fn class(self, class: &ClassUnicode) -> RegexAst {
        let Self::Escaped(quote) = self else { return regex(&raw(class)) };
        let mut plain = class.clone();
        plain.difference(&class_of([('\\', '\\')]));
        if let Ok(quote) = quote.parse::<char>() {
            plain.difference(&class_of([('\0', '\x1F'), (quote, quote)]));
        }
        if plain == *class && class.is_ascii() {
            return regex(&raw(class));
        }

        let has = |c| class.iter().any(|range| (range.start()..=range.end()).contains(&c));
        let letters = "\"\\/\x08\x0C\n\r\t'".chars().zip("\"\\/bfnrt'".chars());
        let letters = letters.filter(|&(c, _)| has(c) && (c != '\'' || quote == "'"));
        let mut escapes = vec![raw(&class_of(letters.map(|(_, letter)| (letter, letter))))];
        for range in class.iter() {
            let (start, end) = (u32::from(range.start()), u32::from(range.end()));
            let within = |(low, high): (u32, u32)| {
                Some((start.max(low), end.min(high))).filter(|(low, high)| low <= high)
            };
            for (low, high) in [(0, 0xD7FF), (0xE000, 0xFFFF)].into_iter().filter_map(within) {
                escapes.push(format!("u{}", hex(low, high, 4)));
            }
            let Some((low, high)) = within((0x1_0000, 0x10_FFFF)) else { continue };
            for (first, second) in split(low - 0x1_0000, high - 0x1_0000, 0x400) {
                let first = hex(0xD800 + first.0, 0xD800 + first.1, 4);
                let second = hex(0xDC00 + second.0, 0xDC00 + second.1, 4);
                escapes.push(format!(r"u{first}\\u{second}"));
            }
        }
        regex(&format!(r"{}|\\({})", raw(&plain), escapes.join("|")))
    }
}

fn class_of(ranges: impl IntoIterator<Item = (char, char)>) -> ClassUnicode {
    ClassUnicode::new(ranges.into_iter().map(|(start, end)| ClassUnicodeRange::new(start, end)))
}

fn raw(class: &ClassUnicode) -> String {
    let range = |it: &ClassUnicodeRange| {
        format!(r"\x{{{:X}}}-\x{{{:X}}}", u32::from(it.start()), u32::from(it.end()))
    };
    match String::from_iter(class.iter().map(range)) {
        ranges if ranges.is_empty() => "[a&&b]".into(),
        ranges => format!("[{ranges}]"),
    }
}

/// The numbers from `low` to `high`, in so many hexadecimal digits of either case.
fn hex(low: u32, high: u32, digits: u32) -> String {
    match digits {
        0 => return String::new(),
        _ if high - low + 1 == 1 << (4 * digits) => return format!("[[:xdigit:]]{{{digits}}}"),
        _ => {}
    }
    let choices = split(low, high, 1 << (4 * (digits - 1))).map(|((first, last), rest)| {
        let fits = |digit: &char| digit.to_digit(16).is_some_and(|it| (first..=last).contains(&it));
        let leading = String::from_iter("0123456789abcdefABCDEF".chars().filter(fits));
        format!("[{leading}]{}", hex(rest.0, rest.1, digits - 1))
    });
    match &Vec::from_iter(choices)[..] {
        [only] => only.clone(),
        several => format!("({})", several.join("|")),
    }
}

/// Cuts a range into parts, in each of which any quotient by `unit` goes with any remainder.
fn split(low: u32, high: u32, unit: u32) -> impl Iterator<Item = ((u32, u32), (u32, u32))> {
    let first_whole = low.next_multiple_of(unit).min(high + 1);
    let past_whole = ((high + 1) / unit * unit).max(first_whole);
    [low..first_whole, first_whole..past_whole, past_whole..high + 1]
        .into_iter()
        .filter(|part| !part.is_empty())
        .map(move |part| (part.start, part.end - 1))
        .map(move |(low, high)| ((low / unit, high / unit), (low % unit, high % unit)))
}
