//! Python's string methods, where minijinja's `pycompat` lacks them or differs.

use std::collections::BTreeSet;

use minijinja::value::{ValueKind, from_args};
use minijinja::{State, Value};
use minijinja_contrib::pycompat;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{Result, bind, error};

/// Rust formats with a precision of 16 bits.
const MOST_PRECISION: u64 = 60_000;

pub fn call_method(state: &State, value: &Value, name: &str, args: &[Value]) -> Result<Value> {
    let Some(text) = value.as_str() else {
        if let ("index", ValueKind::Seq, [wanted]) = (name, value.kind(), args) {
            let found = value.try_iter()?.position(|item| item == *wanted);
            return found.map(Value::from).ok_or_else(|| error("the item is not in the list"));
        }
        return pycompat::unknown_method_callback(state, value, name, args);
    };
    let part = || from_args::<(&str,)>(args).map(|(part,)| part);
    let characters = || from_args::<(Option<&str>,)>(args).map(|(given,)| stripped(given));
    let is_all = |test: fn(char) -> bool| Value::from(!text.is_empty() && text.chars().all(test));
    Ok(match name {
        "strip" => text.trim_matches(characters()?).into(),
        "lstrip" => text.trim_start_matches(characters()?).into(),
        "rstrip" => text.trim_end_matches(characters()?).into(),
        "removeprefix" => text.strip_prefix(part()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(part()?).unwrap_or(text).into(),
        "count" | "find" | "rfind" | "index" | "rindex" => search(text, name, args)?.into(),
        "partition" => match text.split_once(part()?) {
            Some((before, after)) => Value::from_iter([before, part()?, after]),
            None => Value::from_iter([text, "", ""]),
        },
        "rpartition" => match text.rsplit_once(part()?) {
            Some((before, after)) => Value::from_iter([before, part()?, after]),
            None => Value::from_iter(["", "", text]),
        },
        "split" => split(text, args, false)?,
        "rsplit" => split(text, args, true)?,
        "splitlines" => {
            let [keeps_ends] = bind(args, ["keepends"])?;
            lines(text)
                .map(|(line, whole)| if keeps_ends.is_true() { whole } else { line })
                .collect()
        }
        "center" | "ljust" | "rjust" | "zfill" => pad(text, name, args)?.into(),
        "capitalize" => capitalize(text).into(),
        "title" => String::from_iter(text.split_inclusive(|c| !is_cased(c)).map(capitalize)).into(),
        "islower" => is_case(text, false).into(),
        "isupper" => is_case(text, true).into(),
        "isspace" => is_all(is_space),
        "isalpha" => is_all(|c| c.general_category_group() == GeneralCategoryGroup::Letter),
        "isalnum" => is_all(char::is_alphanumeric),
        "isnumeric" => is_all(char::is_numeric),
        "isdigit" | "isdecimal" => {
            is_all(|c| c.general_category() == GeneralCategory::DecimalNumber)
        }
        _ => return pycompat::unknown_method_callback(state, value, name, args),
    })
}

fn search(text: &str, method: &str, args: &[Value]) -> Result<i64> {
    let (sought, start, end): (&str, Option<i64>, Option<i64>) = from_args(args)?;
    let byte = |place: i64| {
        let mut starts = text.char_indices().map(|(at, _)| at);
        match usize::try_from(place) {
            Ok(place) => starts.nth(place).unwrap_or(text.len()),
            Err(_) => starts.nth_back((!place).try_into().unwrap_or(usize::MAX)).unwrap_or(0),
        }
    };
    let start = start.map_or(0, byte);
    let within = text.get(start..end.map_or(text.len(), byte));
    let found = match method {
        "count" => return Ok(within.map_or(0, |it| it.matches(sought).count() as i64)),
        "find" | "index" => within.and_then(|it| it.find(sought)),
        _ => within.and_then(|it| it.rfind(sought)),
    };
    let place = found.map(|at| text[..start + at].chars().count() as i64);
    place.or(method.ends_with("find").then_some(-1)).ok_or_else(|| error("substring not found"))
}

fn split(text: &str, args: &[Value], from_end: bool) -> Result<Value> {
    let [separator, cuts] = bind(args, ["sep", "maxsplit"])?;
    let most = cuts.limit()?.saturating_add(1);
    let mut parts = match separator.as_str() {
        Some("") => return Err(error("the separator is empty")),
        Some(separator) if from_end => text.rsplitn(most, separator).collect(),
        Some(separator) => text.splitn(most, separator).collect(),
        None => words(text, most, from_end),
    };
    if from_end {
        parts.reverse();
    }
    Ok(parts.into_iter().collect())
}

/// Up to `most` parts between runs of white space, of which the last has all that is left.
fn words(mut text: &str, most: usize, from_end: bool) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        let cut = if from_end {
            text = text.trim_end_matches(is_space);
            text.rsplit_once(is_space).map(|(rest, word)| (word, rest))
        } else {
            text = text.trim_start_matches(is_space);
            text.split_once(is_space)
        };
        let Some((word, rest)) = cut.filter(|_| words.len() + 1 < most) else {
            words.extend(Some(text).filter(|last| !last.is_empty()));
            return words;
        };
        words.push(word);
        text = rest;
    }
}

/// Each line, without its end and with it. Python knows many kinds of line end.
pub fn lines(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_end =
        |c| matches!(c, '\n'..='\r' | '\x1C'..='\x1E' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let whole = text.split_inclusive(is_end).next()?;
        let line = whole.strip_suffix(is_end).unwrap_or(whole);
        let length = whole.len() + usize::from(text[line.len()..].starts_with("\r\n"));
        let (whole, rest) = text.split_at(length);
        text = rest;
        Some((line, whole))
    })
}

fn pad(text: &str, method: &str, args: &[Value]) -> Result<String> {
    let (width, fill): (i64, Option<char>) = from_args(args)?;
    let (width, fill) = (usize::try_from(width).unwrap_or(0), fill.unwrap_or(' '));
    let padding = |fill: char| fill.to_string().repeat(width.saturating_sub(text.chars().count()));
    Ok(match method {
        "center" => centered(text, width, fill),
        "ljust" => text.to_owned() + &padding(fill),
        "rjust" => padding(fill) + text,
        _ => {
            let (sign, digits) = text.split_at(text.starts_with(['+', '-']).into());
            [sign, &padding('0'), digits].concat()
        }
    })
}

/// An odd character of padding goes on the left if the width is odd too.
pub(super) fn centered(text: &str, width: usize, fill: char) -> String {
    let spare = width.saturating_sub(text.chars().count());
    let (left, fill) = (spare / 2 + (spare & width & 1), fill.to_string());
    [&fill.repeat(left), text, &fill.repeat(spare - left)].concat()
}

pub(super) fn capitalize(word: &str) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    first.to_uppercase() + &rest.to_lowercase()
}

/// Whether there are letters that have a case, and all are in this one.
pub(super) fn is_case(text: &str, upper: bool) -> bool {
    let mut cased = text.chars().filter(|&c| is_cased(c)).peekable();
    cased.peek().is_some() && cased.all(|c| c.is_uppercase() == upper)
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

/// Python's white space has four more characters than Unicode's.
pub(super) fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1C'..='\x1F').contains(&c)
}

/// Refuses the formats on which minijinja's `format` would panic.
pub fn check_format(format: &str) -> Result<()> {
    let mut fields = format.split('}').filter_map(|part| Some(part.split_once('{')?.1));
    let has_keys = format.contains("%(") || fields.any(|field| field.contains('['));
    if has_keys && !format.is_ascii() {
        return Err(error("a format that looks up keys must be ASCII"));
    }
    let digits =
        format.split('.').skip(1).flat_map(|it| it.split(|c: char| !c.is_ascii_digit()).next());
    if digits.flat_map(str::parse::<u64>).any(|precision| precision > MOST_PRECISION) {
        return Err(error(format!("a format may have a precision of {MOST_PRECISION} at most")));
    }
    Ok(())
}

/// The characters that `strip` removes.
pub(super) fn stripped(characters: Option<&str>) -> impl Fn(char) -> bool {
    let characters = characters.map(|characters| BTreeSet::from_iter(characters.chars()));
    move |c| match &characters {
        Some(characters) => characters.contains(&c),
        None => is_space(c),
    }
}
