//! Checks a finished value against all of its schema, with the `jsonschema` crate.

use std::collections::HashSet;
use std::fmt;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, ValidationError};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::document::{Document, References};
use super::{Budget, number, pattern};
use crate::{Error, ErrorKind, Result, resources};

/// For one compiled pattern. The budget bounds their sum.
const MOST_REGEX_BYTES: usize = 64 << 20;

/// At the peak of compiling a pattern.
const BYTES_PER_STATE: usize = 100;

/// At each level of a value, validation may recurse through the whole schema.
const LEVELS_PER_STACK: usize = 16;

const LONGEST_MESSAGE: usize = 300;

#[derive(Debug)]
pub(crate) struct Validator {
    /// `None` only while it is dropped.
    compiled: Option<jsonschema::Validator>,
    objects: usize,
}

impl Validator {
    pub(super) fn new(
        document: &Document,
        references: &References<'_>,
        objects: usize,
        budget: &mut Budget,
    ) -> Result<Self> {
        let options = jsonschema::options()
            .with_draft(document.draft)
            .offline()
            .should_validate_formats(true)
            .with_pattern_options(PatternOptions::fancy_regex().size_limit(MOST_REGEX_BYTES));

        let (mut patterns, mut formats) = (HashSet::new(), HashSet::new());
        for schema in &references.schemas {
            let for_keys = schema["patternProperties"].as_object().into_iter().flat_map(Map::keys);
            patterns.extend(for_keys.map(String::as_str).chain(schema["pattern"].as_str()));
            formats.extend(schema["format"].as_str());
            [&schema["const"], &schema["enum"]].into_iter().try_for_each(refuse_rounded)?;
        }
        let sizes = patterns.into_iter().map(pattern::compiled_size);
        let states = sizes.fold(0, usize::saturating_add);
        budget.spend(states)?;
        resources::expect_room(states * BYTES_PER_STATE, "for a schema's patterns")?;
        formats.retain(|format| {
            !options.is_known_format(document.draft, format)
                && super::formats::pattern(format).is_none()
        });
        if !formats.is_empty() {
            let note = format!("a schema has unknown formats, which are not checked: {formats:?}");
            log::warn!("{}", one_line(&note));
        }
        let compiled = options.build(&document.root).map_err(|error| refusal(&error))?;
        Ok(Self { compiled: Some(compiled), objects })
    }

    /// Fails with [`ErrorKind::InvalidAnswer`] unless the text is JSON that fits.
    pub fn check(&self, json: &str) -> Result<()> {
        let misfit = |cause: String| Error::new(ErrorKind::InvalidAnswer, cause);
        let unreadable = |error: serde_json::Error| misfit(one_line(&error.to_string()));
        let Depth(depth) = serde_json::from_str(json).map_err(unreadable)?;
        let value: Value = serde_json::from_str(json).map_err(unreadable)?;
        let stack = resources::stack_for(self.objects).saturating_mul(1 + depth / LEVELS_PER_STACK);
        resources::with_stack(stack, || {
            let mut validators = self.compiled.iter();
            validators.try_for_each(|it| it.validate(&value)).map_err(|it| misfit(describe(&it)))
        })?
    }
}

impl Drop for Validator {
    /// A long chain of references is dropped by recursion too.
    fn drop(&mut self) {
        let compiled = self.compiled.take_if(|_| self.objects > 100);
        if compiled.is_some() {
            _ = resources::with_stack(resources::stack_for(self.objects), || drop(compiled));
        }
    }
}

/// A constant that may have been rounded when it was read cannot be written as it was meant.
fn refuse_rounded(constant: &Value) -> Result<()> {
    match constant {
        Value::Number(number) if number::may_be_rounded(number) => {
            let message = format!("the constant {number} is not supported: it is over 64 bits");
            Err(Error::new(ErrorKind::Unsupported, message))
        }
        Value::Array(items) => items.iter().try_for_each(refuse_rounded),
        Value::Object(members) => members.values().try_for_each(refuse_rounded),
        _ => Ok(()),
    }
}

fn refusal(error: &ValidationError<'_>) -> Error {
    match error.kind() {
        ValidationErrorKind::Referencing(jsonschema::ReferencingError::Unretrievable {
            uri,
            ..
        }) => {
            let message = format!("a reference to another document is not supported: {uri}");
            Error::new(ErrorKind::Unsupported, one_line(&message))
        }
        _ => Error::invalid_input(describe(error)),
    }
}

fn describe(error: &ValidationError<'_>) -> String {
    let place = match error.instance_path().to_string() {
        path if path.is_empty() => path,
        path => format!("at {path}, "),
    };
    let keyword = error.kind().keyword();
    format!("{} ({keyword})", one_line(&format!("{place}{error}")))
}

/// Messages quote values, which may be of any length.
fn one_line(message: &str) -> String {
    let end = message.floor_char_boundary(LONGEST_MESSAGE);
    message[..end].replace(char::is_control, " ") + if end < message.len() { "..." } else { "" }
}

/// How deeply a JSON text nests. Reading it refuses a repeated key, which a [`Value`] would hide.
struct Depth(usize);

impl<'de> Deserialize<'de> for Depth {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        from.deserialize_any(Self(0))
    }
}

macro_rules! visit_scalars {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $kind)?) -> std::result::Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Depth {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    visit_scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> std::result::Result<Self, A::Error> {
        while let Some(Self(inner)) = items.next_element()? {
            self.0 = self.0.max(inner + 1);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        let mut keys = HashSet::<String>::new();
        while let Some((key, Self(inner))) = map.next_entry()? {
            if let Some(key) = keys.replace(key) {
                return Err(de::Error::custom(format_args!("the key {key:?} is repeated")));
            }
            self.0 = self.0.max(inner + 1);
        }
        Ok(self)
    }
}
