//! Python's `str` and `repr`.

use minijinja::Value;
use minijinja::value::ValueKind;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{Result, pairs};

/// `str(value)`
pub fn text(value: &Value) -> Result<String> {
    match value.kind() {
        ValueKind::String | ValueKind::Undefined => Ok(value.to_string()),
        _ => repr(value),
    }
}

fn repr(value: &Value) -> Result<String> {
    Ok(match value.kind() {
        ValueKind::String => quoted(value.as_str().unwrap_or_default()),
        ValueKind::Number => number(value)?,
        ValueKind::Seq | ValueKind::Iterable => {
            let items = value.try_iter()?.map(|item| repr(&item));
            format!("[{}]", items.collect::<Result<Vec<_>>>()?.join(", "))
        }
        ValueKind::Map => {
            let items = pairs(value).map(|(k, v)| Ok(format!("{}: {}", repr(&k)?, repr(&v)?)));
            format!("{{{}}}", items.collect::<Result<Vec<_>>>()?.join(", "))
        }
        _ => value.to_string(),
    })
}

pub(super) fn number(value: &Value) -> Result<String> {
    if value.is_integer() {
        return Ok(value.to_string());
    }
    // Rust turns to an exponent at the same sizes as Python, but gives it no sign or padding.
    let shortest = format!("{:?}", f64::try_from(value.clone())?).to_lowercase();
    let scientific = shortest.split_once('e').and_then(|(digits, exponent)| {
        Some(format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?))
    });
    Ok(scientific.unwrap_or(shortest))
}

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut quoted = String::from(quote);
    for c in text.chars() {
        match (c, u32::from(c)) {
            ('\n' | '\r' | '\t' | '\\', _) => quoted.extend(c.escape_default()),
            _ if c == quote => quoted.extend(['\\', c]),
            _ if is_printable(c) => quoted.push(c),
            (_, code @ ..=0xFF) => quoted += &format!("\\x{code:02x}"),
            (_, code @ ..=0xFFFF) => quoted += &format!("\\u{code:04x}"),
            (_, code) => quoted += &format!("\\U{code:08x}"),
        }
    }
    quoted.push(quote);
    quoted
}

fn is_printable(c: char) -> bool {
    use GeneralCategoryGroup::{Other, Separator};
    c == ' ' || !matches!(c.general_category_group(), Other | Separator)
}
