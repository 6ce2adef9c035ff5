//! Lists and dictionaries that know their size, and print as Python's do, even under `~`.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use serde_json::Value as Json;

use super::{pairs, print};

/// About what an item takes in a list, besides its contents.
pub const ITEM_BYTES: usize = 24;

pub fn from_json(json: &Json) -> Value {
    Container::seal(match json {
        Json::Array(items) => items.iter().map(from_json).collect(),
        Json::Object(fields) => {
            fields.iter().map(|(key, item)| (key.as_str(), from_json(item))).collect()
        }
        scalar => return Value::from_serialize(scalar),
    })
}

/// What a value comes to when it is written out, with each shared part as often as it occurs.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub bytes: usize,
    pub depth: usize,
}

impl Size {
    /// Of a scalar or a [`Container`].
    pub fn of(value: &Value) -> Self {
        let scalar = || Self { bytes: value.as_str().map_or(0, str::len), depth: 0 };
        value.downcast_object_ref::<Container>().map_or_else(scalar, |container| container.size)
    }
}

#[derive(Debug)]
pub struct Container {
    items: Value,
    size: Size,
}

impl Container {
    /// From a list or a dictionary of scalars and containers.
    pub fn seal(items: Value) -> Value {
        let keys_or_items = items.try_iter().into_iter().flatten();
        let mut size = Size { bytes: 0, depth: 1 };
        for part in keys_or_items.chain(pairs(&items).map(|(_, value)| value)) {
            let Size { bytes, depth } = Size::of(&part);
            size.bytes = size.bytes.saturating_add(bytes).saturating_add(ITEM_BYTES);
            size.depth = size.depth.max(depth + 1);
        }
        Value::from_object(Self { items, size })
    }
}

impl Object for Container {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        self.items.as_object().map_or(ObjectRepr::Plain, |inner| inner.repr())
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.items.as_object()?.get_value(key)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.items.as_object().map_or(Enumerator::Empty, |inner| inner.enumerate())
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match print::text(&self.items) {
            Ok(text) => formatter.write_str(&text),
            Err(_) => write!(formatter, "{}", self.items),
        }
    }
}
