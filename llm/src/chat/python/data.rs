//! JSON as template values whose lists and dictionaries print as Python's do, even under `~`.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use serde_json::Value as Json;

use super::print;

pub fn from_json(json: &Json) -> Value {
    Value::from_object(Container(match json {
        Json::Array(items) => items.iter().map(from_json).collect(),
        Json::Object(fields) => {
            fields.iter().map(|(key, item)| (key.as_str(), from_json(item))).collect()
        }
        scalar => return Value::from_serialize(scalar),
    }))
}

/// A list or a dictionary, alike in all but how it prints.
#[derive(Debug)]
struct Container(Value);

impl Object for Container {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        self.0.as_object().map_or(ObjectRepr::Plain, |inner| inner.repr())
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.as_object()?.get_value(key)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.0.as_object().map_or(Enumerator::Empty, |inner| inner.enumerate())
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match print::text(&self.0) {
            Ok(text) => formatter.write_str(&text),
            Err(_) => write!(formatter, "{}", self.0),
        }
    }
}
