//! Python's string methods, where minijinja's `pycompat` lacks them or counts in bytes.

use std::collections::BTreeSet;

use minijinja::value::from_args;
use minijinja::{State, Value};
use minijinja_contrib::pycompat;

use super::{Result, error};

/// Rust formats with a precision of 16 bits.
const MOST_PRECISION: u64 = 60_000;

pub fn call_method(state: &State, value: &Value, name: &str, args: &[Value]) -> Result<Value> {
    let Some(text) = value.as_str() else {
        return pycompat::unknown_method_callback(state, value, name, args);
    };
    let part = || from_args::<(&str,)>(args).map(|(part,)| part);
    let characters = || from_args::<(Option<&str>,)>(args).map(|(given,)| stripped(given));
    let position = |byte: Option<usize>| byte.map_or(-1, |at| text[..at].chars().count() as i64);
    Ok(match name {
        "strip" => text.trim_matches(characters()?).into(),
        "lstrip" => text.trim_start_matches(characters()?).into(),
        "rstrip" => text.trim_end_matches(characters()?).into(),
        "removeprefix" => text.strip_prefix(part()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(part()?).unwrap_or(text).into(),
        "count" => text.matches(part()?).count().into(),
        "find" => position(text.find(part()?)).into(),
        "rfind" => position(text.rfind(part()?)).into(),
        "index" => match text.find(part()?) {
            None => return Err(error("substring not found")),
            found => position(found).into(),
        },
        "partition" => match text.split_once(part()?) {
            Some((before, after)) => Value::from_iter([before, part()?, after]),
            None => Value::from_iter([text, "", ""]),
        },
        "rpartition" => match text.rsplit_once(part()?) {
            Some((before, after)) => Value::from_iter([before, part()?, after]),
            None => Value::from_iter(["", "", text]),
        },
        "rsplit" => {
            let (separator, most): (&str, Option<i64>) = from_args(args)?;
            let cuts = most.and_then(|most| usize::try_from(most).ok()).unwrap_or(usize::MAX);
            let parts: Vec<&str> = text.rsplitn(cuts.saturating_add(1), separator).collect();
            parts.into_iter().rev().collect()
        }
        _ => return pycompat::unknown_method_callback(state, value, name, args),
    })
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

/// The characters that `strip` removes. Python's white space has four more than Unicode's.
pub(super) fn stripped(characters: Option<&str>) -> impl Fn(char) -> bool {
    let characters = characters.map(|characters| BTreeSet::from_iter(characters.chars()));
    move |c| match &characters {
        Some(characters) => characters.contains(&c),
        None => c.is_whitespace() || ('\x1C'..='\x1F').contains(&c),
    }
}
