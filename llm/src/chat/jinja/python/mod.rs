//! Where minijinja differs from Python's Jinja2, for which templates are written.

mod arguments;
mod data;
mod json;
pub mod list_filters;
mod number_filters;
mod operators;
mod print;
mod strings;
pub mod text_filters;

use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, Value};

pub use self::arguments::bind;
pub use self::data::{Container, ITEM_BYTES, Size, from_json};
pub use self::json::tojson;
pub use self::operators::{multiply, remainder};
pub use self::print::text;
pub use self::strings::{call_method, check_format, lines};

pub(super) type Result<T> = std::result::Result<T, Error>;

/// The filters that stand for `value[start:stop:step]`, `left ~ right` and `left // right`.
pub(super) const SLICE: &str = "_slice";
pub(super) const CONCATENATE: &str = "_concatenate";
pub(super) const FLOOR_DIVIDE: &str = "_floor_divide";

/// Installs all but what has to be paid for: see [`growth`](super::growth).
pub(super) fn install(environment: &mut Environment<'static>) {
    environment.add_filter(SLICE, operators::slice);
    environment.add_filter(CONCATENATE, operators::concatenate);
    environment.add_filter("string", print::text);
    environment.add_filter(FLOOR_DIVIDE, operators::floor_divide);
    for name in ["default", "d"] {
        environment.add_filter(name, default);
    }
    list_filters::install(environment);
    number_filters::install(environment);
    text_filters::install(environment);

    // In Python strings and dictionaries are sequences, `None` is not, and `True` is a number.
    for name in ["iterable", "sequence"] {
        environment.add_test(name, |value: &Value| !value.is_none() && value.try_iter().is_ok());
    }
    environment.add_test("number", operators::is_number);
    for name in ["lower", "upper"] {
        let is_upper = name == "upper";
        environment
            .add_test(name, move |it: &Value| text(it).map(|it| strings::is_case(&it, is_upper)));
    }
}

fn default(value: Value, arguments: Rest<Value>) -> Result<Value> {
    let [default, boolean] = bind(&arguments, ["default_value", "boolean"])?;
    let is_missing = value.is_undefined() || boolean.is_true() && !value.is_true();
    Ok(if is_missing { default.0.unwrap_or("".into()) } else { value })
}

/// A whole number, in the form that the rest of minijinja handles best.
fn whole(number: i128) -> Value {
    i64::try_from(number).map_or(number.into(), Value::from)
}

pub(super) fn error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

/// The keys and values of a dictionary, in order. Anything else has none.
pub(super) fn pairs(value: &Value) -> impl Iterator<Item = (Value, Value)> + use<> {
    let dictionary = value.as_object().filter(|_| value.kind() == ValueKind::Map);
    dictionary.and_then(|object| object.try_iter_pairs()).into_iter().flatten()
}
