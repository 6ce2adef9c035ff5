//! The simple kinds of schema, which formats other than JSON have their own ways to write.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

/// Keywords that allow every value.
const ANNOTATIONS: &[&str] = &[
    "$comment",
    "$defs",
    "$schema",
    "default",
    "definitions",
    "deprecated",
    "description",
    "examples",
    "nullable",
    "title",
];

const RECORD_KEYWORDS: &[&str] = &["type", "properties", "required", "additionalProperties"];

/// Each member is a rule that refers to the next, and llguidance compiles them by recursion.
const MOST_MEMBERS: usize = 100;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Shape<'a> {
    /// Any string of so many characters.
    Text(RangeInclusive<u32>),
    /// One of these strings.
    Choice(Vec<&'a str>),
    Boolean,
    /// Null, or what this schema allows.
    Nullable(Value),
    /// Any number of items of this schema.
    List(&'a Value),
    Record(Vec<Member<'a>>),
    /// It has to be written as JSON.
    Other,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Member<'a> {
    pub key: &'a str,
    pub schema: &'a Value,
    pub is_required: bool,
}

impl<'a> Shape<'a> {
    /// `root` is the schema that references point into.
    pub fn of(schema: &'a Value, root: &'a Value) -> Self {
        let target = Self::reference(schema).and_then(|path| root.pointer(path));
        Self::recognise(target.unwrap_or(schema)).unwrap_or(Self::Other)
    }

    /// Where in its root a schema points, if it does nothing else.
    pub fn reference(schema: &Value) -> Option<&str> {
        let path = schema["$ref"].as_str()?.strip_prefix('#')?;
        other_keyword(schema, &["$ref"]).is_none().then_some(path)
    }

    /// Why a schema of an object is no [`Shape::Record`], if a keyword is to blame.
    pub fn obstacle(schema: &Value) -> Option<&str> {
        other_keyword(schema, RECORD_KEYWORDS)
    }

    fn recognise(schema: &'a Value) -> Option<Self> {
        let has_only = |keywords| other_keyword(schema, keywords).is_none();
        if let Some([first, second]) = schema["anyOf"].as_array().map(Vec::as_slice) {
            let other = besides(&json!({"type": "null"}), first, second)?;
            return has_only(&["anyOf"]).then(|| Self::Nullable(other.clone()));
        }
        if let Some([first, second]) = schema["type"].as_array().map(Vec::as_slice) {
            let mut other = schema.clone();
            other["type"] = besides(&"null".into(), first, second)?.clone();
            let keywords = &["type", "items", "properties", "required", "additionalProperties"];
            return has_only(keywords).then_some(Self::Nullable(other));
        }
        match schema["type"].as_str()? {
            "string" if has_only(&["type", "minLength", "maxLength"]) => {
                let bound = |key, absent| match schema.get(key) {
                    Some(bound) => u32::try_from(bound.as_u64()?).ok(),
                    None => Some(absent),
                };
                let (least, most) = (bound("minLength", 0)?, bound("maxLength", u32::MAX)?);
                (most >= least.max(1)).then_some(Self::Text(least..=most))
            }
            "string" if has_only(&["type", "enum"]) => {
                let choices = schema["enum"].as_array().filter(|choices| !choices.is_empty())?;
                choices.iter().map(Value::as_str).collect::<Option<_>>().map(Self::Choice)
            }
            "boolean" if has_only(&["type"]) => Some(Self::Boolean),
            "array" if has_only(&["type", "items"]) => {
                schema.get("items").filter(|items| items.is_object()).map(Self::List)
            }
            "object" if has_only(RECORD_KEYWORDS) => members(schema).map(Self::Record),
            _ => None,
        }
    }
}

fn members(schema: &Value) -> Option<Vec<Member<'_>>> {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let properties = schema["properties"].as_object();
    if properties.map_or(0, Map::len).max(required.len()) > MOST_MEMBERS {
        return None;
    }
    let properties = properties.into_iter().flatten();
    let members = Vec::from_iter(properties.map(|(key, schema)| Member {
        key,
        schema,
        is_required: required.iter().any(|name| name == key),
    }));
    let is_bare = |key: &str| {
        !key.is_empty() && key == key.trim() && !key.contains(|c| ",:=(){}[]<>\"'".contains(c))
    };
    let is_simple = members.iter().all(|member| is_bare(member.key))
        && required.iter().all(|name| members.iter().any(|member| name == member.key));
    is_simple.then_some(members)
}

/// The one of two values that is not `null`, if the other is.
fn besides<'a>(null: &Value, first: &'a Value, second: &'a Value) -> Option<&'a Value> {
    (second == null).then_some(first).or((first == null).then_some(second))
}

fn other_keyword<'a>(schema: &'a Value, keywords: &[&str]) -> Option<&'a str> {
    let mut keys = schema.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    keys.find(|key| !keywords.contains(key) && !ANNOTATIONS.contains(key) && !key.starts_with("x-"))
}
