//! Where minijinja differs from Python's Jinja2, for which templates are written.

mod data;
mod json;
mod print;
mod strings;

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Value};

pub(super) use self::data::from_json;

pub(super) type Result<T> = std::result::Result<T, Error>;

pub(super) fn install(environment: &mut Environment<'static>) {
    environment.set_formatter(|output, _, value| match value.as_str() {
        Some(text) => Ok(output.write_str(text)?),
        None => Ok(output.write_str(&print::text(value)?)?),
    });
    environment.set_unknown_method_callback(strings::call_method);

    environment.add_filter("tojson", json::tojson);
    environment.add_filter("string", print::text);
    environment.add_filter("trim", |value: &Value, characters: Option<&str>| -> Result<String> {
        Ok(print::text(value)?.trim_matches(strings::stripped(characters)).to_owned())
    });
    for name in ["length", "count"] {
        environment.add_filter(name, |value: &Value| match value.kind() {
            ValueKind::Undefined | ValueKind::None => Ok(0),
            _ => minijinja::filters::length(value),
        });
    }
    environment.add_filter("items", |value: &Value| match value.kind() {
        ValueKind::Undefined => Ok(Value::from(Vec::<Value>::new())),
        _ => minijinja::filters::items(value),
    });

    // In Python strings and dictionaries are sequences, `None` is not, and `True` is a number.
    for name in ["iterable", "sequence"] {
        environment.add_test(name, |value: &Value| !value.is_none() && value.try_iter().is_ok());
    }
    environment.add_test("number", |value: &Value| {
        matches!(value.kind(), ValueKind::Number | ValueKind::Bool)
    });
}

pub(super) fn error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

/// One level further into a value. A namespace can be made to hold itself.
fn deeper(depth: usize) -> Result<usize> {
    if depth < 128 { Ok(depth + 1) } else { Err(error("a value is nested too deeply")) }
}

/// The keys and values of a dictionary, in order.
fn pairs(value: &Value) -> impl Iterator<Item = (Value, Value)> + use<> {
    value.as_object().and_then(|object| object.try_iter_pairs()).into_iter().flatten()
}
