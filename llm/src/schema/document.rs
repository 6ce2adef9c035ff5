//! A schema as generators really write it, made valid, and with its references resolved.

use std::collections::{HashMap, HashSet};
use std::ptr;

use jsonschema::{Draft, Registry, Retrieve, Uri};
use serde_json::{Map, Value};

use super::Budget;
use super::text::Text;
use crate::{Error, Result};

const MOST_OBJECTS: usize = 20_000;

/// The validator's own name for a schema that has no `$id`.
const BASE_URI: &str = "json-schema:///";

/// They limit no value, so a mistake in one is no reason to refuse a schema.
const ANNOTATIONS: [&str; 8] = [
    "$comment",
    "default",
    "deprecated",
    "description",
    "examples",
    "readOnly",
    "title",
    "writeOnly",
];

/// Keywords, of any draft, that hold a schema or a list of them.
const APPLICATORS: [&str; 15] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Keywords that hold schemas by name.
const SCHEMA_MAPS: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

pub(super) struct Document {
    pub root: Value,
    pub draft: Draft,
}

pub(super) struct References<'a> {
    pub root: &'a Value,
    /// Every schema that the root holds or refers to.
    pub schemas: Vec<&'a Value>,
    targets: HashMap<*const Value, &'a Value>,
}

impl Document {
    pub fn new(json: &Value, budget: &mut Budget) -> Result<Self> {
        let (mut root, mut has_old_tuples) = (json.clone(), false);
        let mut pending = vec![&mut root];
        while let Some(schema) = pending.pop() {
            let Value::Object(keywords) = schema else { continue };
            tidy(keywords, budget)?;
            has_old_tuples |= keywords.get("items").is_some_and(Value::is_array);
            for (keyword, value) in keywords {
                match (APPLICATORS.contains(&keyword.as_str()), value) {
                    (true, Value::Array(schemas)) => pending.extend(schemas),
                    (true, schema) => pending.push(schema),
                    (_, Value::Object(schemas)) if SCHEMA_MAPS.contains(&keyword.as_str()) => {
                        pending.extend(schemas.values_mut());
                    }
                    _ => {}
                }
            }
        }
        let draft = match Draft::Unknown.detect(json) {
            // `tidy` has rewritten draft 4's bounds.
            Draft::Draft4 | Draft::Draft6 => Draft::Draft6,
            old @ (Draft::Draft7 | Draft::Draft201909) => old,
            _ if has_old_tuples => Draft::Draft201909,
            _ => Draft::Draft202012,
        };
        Ok(Self { root, draft })
    }

    /// A reference that leads nowhere is left without a target. The validator reports it.
    pub fn with_references<T>(
        &self,
        budget: &mut Budget,
        work: impl FnOnce(&References<'_>, &mut Budget) -> Result<T>,
    ) -> Result<T> {
        let invalid = |error: jsonschema::ReferencingError| Error::invalid_input(error.to_string());
        let registry = Registry::new().draft(self.draft).retriever(NoRetrieval);
        let registry = registry.add(BASE_URI, self.draft.create_resource_ref(&self.root));
        let registry = registry.and_then(|registry| registry.prepare()).map_err(invalid)?;
        let base = registry.resolver(jsonschema::uri::from_str(BASE_URI).map_err(invalid)?);
        let (root, resolver, _) = base.lookup("#").map_err(invalid)?.into_inner();

        let mut references = References { root, schemas: Vec::new(), targets: HashMap::new() };
        let (mut pending, mut seen) = (vec![(root, resolver)], HashSet::new());
        while let Some((schema, resolver)) = pending.pop() {
            if !seen.insert(ptr::from_ref(schema)) {
                continue;
            }
            budget.spend(1)?;
            references.schemas.push(schema);
            if let Some(Ok(found)) = schema["$ref"].as_str().map(|uri| resolver.lookup(uri)) {
                let (target, resolver, _) = found.into_inner();
                references.targets.insert(schema, target);
                pending.push((target, resolver));
            }
            for part in self.draft.subresources_of(schema) {
                let scope = resolver.in_subresource(self.draft.create_resource_ref(part));
                pending.push((part, scope.map_err(invalid)?));
            }
        }
        work(&references, budget)
    }
}

impl<'a> References<'a> {
    /// Where a schema's `$ref` leads.
    pub fn target(&self, schema: &Value) -> Option<&'a Value> {
        self.targets.get(&ptr::from_ref(schema)).copied()
    }
}

/// Takes any other document to be empty, so that the references within this one still resolve.
struct NoRetrieval;

impl Retrieve for NoRetrieval {
    fn retrieve(
        &self,
        _: &Uri<String>,
    ) -> std::result::Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Ok(Map::new().into())
    }
}

/// Rewrites what the validator would refuse, though its meaning is plain.
fn tidy(keywords: &mut Map<String, Value>, budget: &mut Budget) -> Result<()> {
    keywords.retain(|keyword, _| keyword != "$schema" && !ANNOTATIONS.contains(&keyword.as_str()));
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(&Value::Bool(is_exclusive)) = keywords.get(flag) {
            keywords.shift_remove(flag);
            let value = keywords.get(bound).filter(|_| is_exclusive).cloned();
            keywords.extend(value.map(|value| (flag.into(), value)));
        }
    }
    match keywords.get_mut("required") {
        Some(Value::Array(names)) => {
            let mut seen = HashSet::new();
            names.retain(|name| seen.insert(name.clone()));
        }
        Some(Value::Bool(_)) => {
            log::warn!("a schema's \"required\" is not a list of names, so it is ignored");
            keywords.shift_remove("required");
        }
        _ => {}
    }
    // A format is only advice. zod gives `time` a pattern that forbids the time zone which it needs.
    if let (Some(Value::String(pattern)), Some(Value::String(format))) =
        (keywords.get("pattern"), keywords.get("format"))
        && let Some(of_format) = super::formats::pattern(format)
    {
        let both = Text { patterns: vec![pattern.clone(), of_format], ..Text::default() };
        if both.settle(budget)?.is_none() {
            log::warn!("a schema's pattern rules out its format {format:?}, which is ignored");
            keywords.shift_remove("format");
        }
    }
    Ok(())
}

/// The number of objects, which bounds the depth of any recursion over a schema.
pub(super) fn count_objects(json: &Value) -> Result<usize> {
    let (mut pending, mut count) = (vec![json], 0);
    while let Some(value) = pending.pop() {
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(Map::values));
        count += usize::from(value.is_object());
    }
    if count > MOST_OBJECTS {
        let message = format!("too large, with {count} objects; the limit is {MOST_OBJECTS}");
        return Err(Error::invalid_input(message));
    }
    Ok(count)
}
