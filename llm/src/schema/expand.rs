//! Multiplies out `allOf`, `anyOf`, `$ref` and their kin, into alternatives that have none of them.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::{mem, ptr};

use serde_json::Value;

use super::Budget;
use super::document::References;
use crate::Result;

/// Where two sets of choices would give more combinations, one set is left to the validator.
const MOST_COMBINATIONS: usize = 128;

/// The keywords that limit one type of value, and are read from an alternative's terms.
const PLAIN: [&str; 23] = [
    "additionalItems",
    "additionalProperties",
    "contains",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "items",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "patternProperties",
    "prefixItems",
    "properties",
    "propertyNames",
    "required",
    "unevaluatedProperties",
];

/// A set of JSON's types.
pub(super) type Types = u8;

pub(super) const NULL: Types = 1;
pub(super) const BOOLEAN: Types = 2;
pub(super) const INTEGER: Types = 4;
pub(super) const FRACTION: Types = 8;
pub(super) const STRING: Types = 16;
pub(super) const ARRAY: Types = 32;
pub(super) const OBJECT: Types = 64;
const ALL: Types = 127;

/// One condition on a value. Two are equal if they come from the same place in the schema.
#[derive(Clone, Copy)]
pub(super) enum Term<'a> {
    Schema(&'a Value),
    Equals(&'a Value),
    Has(&'a str),
    Lacks(&'a str),
    /// Some condition was left out, which may call for keys that no other lists.
    Incomplete,
}

/// Values of these types that meet all the terms. Of a schema, only the plain keywords count.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Alternative<'a> {
    pub types: Types,
    pub terms: Vec<Term<'a>>,
}

pub(super) type Alternatives<'a> = Rc<[Alternative<'a>]>;

pub(super) struct Expander<'a> {
    references: &'a References<'a>,
    known: HashMap<*const Value, Alternatives<'a>>,
}

impl<'a> Expander<'a> {
    pub fn new(references: &'a References<'a>) -> Self {
        Self { references, known: HashMap::new() }
    }

    pub fn all_of(&mut self, terms: &[Term<'a>], budget: &mut Budget) -> Result<Alternatives<'a>> {
        terms.iter().try_fold(anything(), |so_far, &term| {
            let next = match term {
                Term::Schema(schema) => self.schema(schema, budget)?,
                Term::Equals(value) => [constant(value)].into(),
                other => only(other),
            };
            both(so_far, next, budget)
        })
    }

    fn schema(&mut self, schema: &'a Value, budget: &mut Budget) -> Result<Alternatives<'a>> {
        let Value::Object(fields) = schema else {
            return Ok(if schema == false { [].into() } else { anything() });
        };
        if let Some(known) = self.known.get(&ptr::from_ref(schema)) {
            return Ok(Rc::clone(known));
        }
        // A reference that comes back here, before any part of the value, adds nothing.
        self.known.insert(schema, anything());
        let mut so_far = anything();
        for (keyword, value) in fields {
            let next = self.keyword(schema, keyword, value, budget)?;
            so_far = both(so_far, next, budget)?;
        }
        self.known.insert(schema, Rc::clone(&so_far));
        Ok(so_far)
    }

    fn keyword(
        &mut self,
        schema: &'a Value,
        keyword: &str,
        value: &'a Value,
        budget: &mut Budget,
    ) -> Result<Alternatives<'a>> {
        let list = value.as_array().map_or(&[][..], Vec::as_slice);
        budget.spend(1 + list.len())?;
        match keyword {
            "type" => Ok(of_types(named_types(value))),
            "const" => Ok([constant(value)].into()),
            "enum" if value.is_array() => Ok(list.iter().map(constant).collect()),
            "$ref" => match self.references.target(schema) {
                Some(target) => self.schema(target, budget),
                None => Ok(only(Term::Incomplete)),
            },
            "$dynamicRef" | "$recursiveRef" => Ok(only(Term::Incomplete)),
            "allOf" => self.all_of(&Vec::from_iter(list.iter().map(Term::Schema)), budget),
            "anyOf" | "oneOf" => self.any_of(list.iter().map(|it| vec![Term::Schema(it)]), budget),
            "not" => Ok(of_types(ALL & !surely_allowed(value))),
            "if" => {
                let [then, otherwise] = ["then", "else"].map(|it| Term::Schema(&schema[it]));
                self.any_of([vec![Term::Schema(value), then], vec![otherwise]], budget)
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                let mut dependencies = value.as_object().into_iter().flatten();
                dependencies.try_fold(anything(), |so_far, (key, needs)| {
                    let mut present = vec![Term::Has(key), Term::Schema(needs)];
                    present.extend(strings(needs).map(Term::Has));
                    let either = self.any_of([present, vec![Term::Lacks(key)]], budget)?;
                    both(so_far, either, budget)
                })
            }
            _ if PLAIN.contains(&keyword) => Ok(only(Term::Schema(schema))),
            _ => Ok(anything()),
        }
    }

    fn any_of(
        &mut self,
        choices: impl IntoIterator<Item = Vec<Term<'a>>>,
        budget: &mut Budget,
    ) -> Result<Alternatives<'a>> {
        let mut all = Vec::new();
        for terms in choices {
            let alternatives = self.all_of(&terms, budget)?;
            budget.spend(size(&alternatives))?;
            all.extend_from_slice(&alternatives);
        }
        Ok(all.into())
    }
}

fn both<'a>(
    first: Alternatives<'a>,
    second: Alternatives<'a>,
    budget: &mut Budget,
) -> Result<Alternatives<'a>> {
    let is_anything =
        |set: &[_]| matches!(set, [Alternative { types: ALL, terms }] if terms.is_empty());
    if is_anything(&first) || is_anything(&second) {
        return Ok(if is_anything(&first) { second } else { first });
    }
    let (m, n) = (first.len(), second.len());
    if m.min(n) > 1 && m.saturating_mul(n) > MOST_COMBINATIONS {
        return both(if m < n { second } else { first }, only(Term::Incomplete), budget);
    }
    let mut combined = Vec::new();
    for (a, b) in first.iter().flat_map(|a| second.iter().map(move |b| (a, b))) {
        budget.spend(4 + a.terms.len() * (1 + b.terms.len()))?;
        if a.types & b.types != 0 {
            let further = b.terms.iter().filter(|term| !a.terms.contains(term));
            let terms = a.terms.iter().chain(further).copied().collect();
            combined.push(Alternative { types: a.types & b.types, terms });
        }
    }
    Ok(combined.into())
}

pub(super) fn size(alternatives: &[Alternative<'_>]) -> usize {
    alternatives.iter().map(|alternative| 2 + alternative.terms.len()).sum()
}

pub(super) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn anything<'a>() -> Alternatives<'a> {
    of_types(ALL)
}

fn of_types<'a>(types: Types) -> Alternatives<'a> {
    (types != 0).then_some(Alternative { types, terms: Vec::new() }).into_iter().collect()
}

fn only(term: Term<'_>) -> Alternatives<'_> {
    [Alternative { types: ALL, terms: vec![term] }].into()
}

fn constant(value: &Value) -> Alternative<'_> {
    let types = match value {
        Value::Null => NULL,
        Value::Bool(_) => BOOLEAN,
        Value::Number(_) if value.as_f64().is_some_and(|number| number.fract() == 0.0) => INTEGER,
        Value::Number(_) => FRACTION,
        Value::String(_) => STRING,
        Value::Array(_) => ARRAY,
        Value::Object(_) => OBJECT,
    };
    Alternative { types, terms: vec![Term::Equals(value)] }
}

fn named_types(names: &Value) -> Types {
    match names.as_str() {
        Some("null") => NULL,
        Some("boolean") => BOOLEAN,
        Some("integer") => INTEGER,
        Some("number") => INTEGER | FRACTION,
        Some("string") => STRING,
        Some("array") => ARRAY,
        Some("object") => OBJECT,
        _ => {
            names.as_array().map_or(ALL, |all| all.iter().fold(0, |set, it| set | named_types(it)))
        }
    }
}

/// The types of which a schema plainly allows every value.
fn surely_allowed(schema: &Value) -> Types {
    match schema {
        Value::Bool(true) => ALL,
        Value::Object(fields) if fields.keys().all(|keyword| keyword == "type") => {
            named_types(&schema["type"])
        }
        _ => 0,
    }
}

impl Term<'_> {
    fn identity(self) -> (mem::Discriminant<Self>, *const ()) {
        let place = match self {
            Self::Schema(value) | Self::Equals(value) => ptr::from_ref(value).cast(),
            Self::Has(key) | Self::Lacks(key) => key.as_ptr().cast(),
            Self::Incomplete => ptr::null(),
        };
        (mem::discriminant(&self), place)
    }
}

impl PartialEq for Term<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Term<'_> {}

impl Hash for Term<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
