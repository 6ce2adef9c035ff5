//! Reads the plain keywords of an alternative: those that limit one type of value.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use super::expand::{Alternative, FRACTION, Term, strings};
use super::formats;
use super::number::{Bound, Number};
use super::text::Text;
use crate::grammar::regex::UNBOUNDED;

impl<'a> Alternative<'a> {
    pub fn schemas(&self) -> impl Iterator<Item = &'a Value> {
        self.terms.iter().filter_map(|term| match *term {
            Term::Schema(schema) => Some(schema),
            _ => None,
        })
    }

    pub fn constants(&self) -> impl Iterator<Item = &'a Value> {
        self.terms.iter().filter_map(|term| match *term {
            Term::Equals(value) => Some(value),
            _ => None,
        })
    }

    /// The value of a keyword in each schema that has it.
    pub fn values(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.schemas().filter_map(move |schema| schema.get(keyword))
    }

    pub fn number(&self) -> Number {
        let mut bounds = Vec::new();
        for (keyword, is_lower, is_exclusive) in [
            ("minimum", true, false),
            ("exclusiveMinimum", true, true),
            ("maximum", false, false),
            ("exclusiveMaximum", false, true),
        ] {
            let values = self.values(keyword).filter_map(Value::as_number).cloned();
            bounds.extend(values.map(|value| Bound { value, is_lower, is_exclusive }));
        }
        Number {
            is_integer: self.types & FRACTION == 0,
            constants: self.constants().filter_map(Value::as_number).cloned().collect(),
            bounds,
            step: self.values("multipleOf").find_map(Value::as_number).cloned(),
        }
    }

    /// `None` if it has to equal two strings.
    pub fn text(&self) -> Option<Text> {
        let mut constants = self.constants().filter_map(Value::as_str);
        let constant = constants.next();
        let patterns = self.values("pattern").filter_map(Value::as_str).map(String::from);
        let formats = self.values("format").filter_map(|name| formats::pattern(name.as_str()?));
        constants.all(|other| Some(other) == constant).then(|| Text {
            constant: constant.map(String::from),
            length: self.count("minLength", "maxLength", |_| None),
            patterns: patterns.chain(formats).collect(),
            ..Text::default()
        })
    }

    pub fn item_count(&self) -> RangeInclusive<u32> {
        let range = self.count("minItems", "maxItems", |it| it.as_array().map(Vec::len));
        let containing = self.schemas().filter(|schema| schema.get("contains").is_some());
        let needed = containing.map(|schema| count(&schema["minContains"]).unwrap_or(1));
        needed.fold(*range.start(), u32::max)..=*range.end()
    }

    pub fn member_count(&self) -> RangeInclusive<u32> {
        self.count("minProperties", "maxProperties", |it| it.as_object().map(Map::len))
    }

    fn count(
        &self,
        min: &str,
        max: &str,
        size: fn(&Value) -> Option<usize>,
    ) -> RangeInclusive<u32> {
        let limits = |keyword| {
            let exact = self.constants().filter_map(size).map(|size| size as u32);
            self.values(keyword).filter_map(count).chain(exact)
        };
        limits(min).max().unwrap_or(0)..=limits(max).min().unwrap_or(UNBOUNDED)
    }

    /// How many items have a schema of their own.
    pub fn prefix_length(&self) -> usize {
        let constants = self.constants().filter_map(Value::as_array).map(Vec::len);
        self.schemas().map(|schema| items(schema).0.len()).chain(constants).max().unwrap_or(0)
    }

    /// What the item at this index has to meet.
    pub fn item(&self, index: usize) -> Vec<Term<'a>> {
        let schemas = self.schemas().map(items);
        let schemas = schemas.map(|(prefix, rest)| Term::Schema(prefix.get(index).unwrap_or(rest)));
        schemas.chain(self.constants().filter_map(|it| it.get(index)).map(Term::Equals)).collect()
    }

    pub fn required_keys(&self) -> impl Iterator<Item = &'a str> {
        self.terms.iter().flat_map(|term| match *term {
            Term::Schema(schema) => strings(&schema["required"]).collect(),
            Term::Equals(value) => keys(value).collect(),
            Term::Has(key) => vec![key],
            Term::Lacks(_) | Term::Incomplete => Vec::new(),
        })
    }

    pub fn forbids_key(&self, key: &str) -> bool {
        self.terms.iter().any(|term| match *term {
            Term::Lacks(lacking) => lacking == key,
            Term::Equals(value) => value.get(key).is_none(),
            _ => false,
        })
    }

    /// Whether an object may have keys that are not listed. JSON Schema always allows them, but a
    /// small model then runs on, so beside `properties` they have to be asked for.
    pub fn invites_other_keys(&self) -> bool {
        let has = |keyword| self.values(keyword).next().is_some();
        !has("properties")
            || has("additionalProperties")
            || self.values("unevaluatedProperties").any(|schema| schema != false)
            || self.terms.contains(&Term::Incomplete)
    }
}

/// The schemas of the first items, and of the rest. Null allows anything.
fn items(schema: &Value) -> (&[Value], &Value) {
    match (&schema["items"], &schema["prefixItems"]) {
        (Value::Array(prefix), _) => (prefix, &schema["additionalItems"]),
        (rest, prefix) => (prefix.as_array().map_or(&[], Vec::as_slice), rest),
    }
}

/// A count may be written as `2.0`.
fn count(value: &Value) -> Option<u32> {
    value.as_f64().map(|count| count as u32)
}

pub(super) fn keys(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flat_map(Map::keys).map(String::as_str)
}
