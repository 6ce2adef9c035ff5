//! The `tojson` filter of transformers, which is Python's `json.dumps`.

use minijinja::Value;
use minijinja::value::{Kwargs, ValueKind};

use super::{Result, error, pairs, print};

struct Layout {
    ensure_ascii: bool,
    indent: Option<String>,
    after_item: String,
    after_key: String,
    sort_keys: bool,
}

pub fn tojson(value: &Value, ensure_ascii: Option<Value>, options: Kwargs) -> Result<String> {
    let option = |name| -> Result<Option<Value>> {
        Ok(options.get::<Option<Value>>(name)?.filter(|value| !value.is_none()))
    };
    let indent = option("indent")?.map(|indent| match indent.as_i64() {
        Some(spaces) => " ".repeat(spaces.clamp(0, 1024) as usize),
        None => indent.to_string(),
    });
    let (after_item, after_key) = match option("separators")? {
        Some(both) => {
            (both.get_item_by_index(0)?.to_string(), both.get_item_by_index(1)?.to_string())
        }
        None => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
    };
    let layout = Layout {
        ensure_ascii: option("ensure_ascii")?.or(ensure_ascii).is_some_and(|flag| flag.is_true()),
        sort_keys: option("sort_keys")?.is_some_and(|flag| flag.is_true()),
        indent,
        after_item,
        after_key,
    };
    options.assert_all_used()?;
    layout.dump(value, 0)
}

impl Layout {
    fn dump(&self, value: &Value, depth: usize) -> Result<String> {
        let inner = |item: &Value| self.dump(item, depth + 1);
        match value.kind() {
            ValueKind::None => Ok("null".into()),
            ValueKind::Bool => Ok(value.is_true().to_string()),
            ValueKind::Number => print::number(value),
            ValueKind::String => Ok(self.string(value.as_str().unwrap_or_default())),
            ValueKind::Seq | ValueKind::Iterable => {
                self.enclose('[', value.try_iter()?.map(|item| inner(&item)), ']', depth)
            }
            ValueKind::Map => {
                let mut pairs: Vec<_> = pairs(value).collect();
                if self.sort_keys {
                    pairs.sort_by(|(a, _), (b, _)| a.cmp(b));
                }
                let entries = pairs.iter().map(|(key, item)| {
                    let key = if key.as_str().is_some() {
                        inner(key)?
                    } else {
                        self.string(&inner(key)?)
                    };
                    Ok(format!("{key}{}{}", self.after_key, inner(item)?))
                });
                self.enclose('{', entries, '}', depth)
            }
            kind => Err(error(format!("a value that is {kind} cannot be written as JSON"))),
        }
    }

    fn enclose(
        &self,
        open: char,
        items: impl Iterator<Item = Result<String>>,
        close: char,
        depth: usize,
    ) -> Result<String> {
        let items = items.collect::<Result<Vec<_>>>()?;
        let new_line = |depth| match &self.indent {
            Some(indent) if !items.is_empty() => format!("\n{}", indent.repeat(depth)),
            _ => String::new(),
        };
        let (inside, outside) = (new_line(depth + 1), new_line(depth));
        let joined = items.join(&format!("{}{inside}", self.after_item));
        Ok(format!("{open}{inside}{joined}{outside}{close}"))
    }

    fn string(&self, text: &str) -> String {
        let json = serde_json::Value::from(text).to_string();
        if !self.ensure_ascii {
            return json;
        }
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte @ ..=b'~') => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        json.encode_utf16().map(escape).collect()
    }
}
