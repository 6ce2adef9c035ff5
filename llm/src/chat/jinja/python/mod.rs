//! Where minijinja differs from Python's Jinja2, for which templates are written.

mod data;
mod json;
mod operators;
mod print;
mod strings;

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Value};

pub use self::data::{Container, ITEM_BYTES, Size, from_json};
pub use self::json::tojson;
pub use self::operators::multiply;
pub use self::print::text;
pub use self::strings::{call_method, check_format};

pub(super) type Result<T> = std::result::Result<T, Error>;

/// The filters that stand for `value[start:stop:step]` and for `left ~ right`.
pub(super) const SLICE: &str = "_slice";
pub(super) const CONCATENATE: &str = "_concatenate";

/// Installs all but what has to be paid for: see [`growth`](super::growth).
pub(super) fn install(environment: &mut Environment<'static>) {
    environment.add_filter(SLICE, operators::slice);
    environment.add_filter(CONCATENATE, operators::concatenate);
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

/// The keys and values of a dictionary, in order. Anything else has none.
pub(super) fn pairs(value: &Value) -> impl Iterator<Item = (Value, Value)> + use<> {
    let dictionary = value.as_object().filter(|_| value.kind() == ValueKind::Map);
    dictionary.and_then(|object| object.try_iter_pairs()).into_iter().flatten()
}
