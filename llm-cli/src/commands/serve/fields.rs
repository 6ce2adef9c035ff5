//! The fields of a request, read one by one so that an error can name its field.

use std::borrow::Cow;

use encoding_rs::UTF_8;
use serde::Deserialize;
use serde_json::{Map, Number, Value};

use super::error::{ApiError, Result};

// Lists of texts cost time at every token, on the thread that all requests share.
const MOST_TEXTS: usize = 64;
pub const MOST_TEXT_BYTES: usize = 256;

pub struct Fields(Map<String, Value>);

pub fn text(body: &[u8]) -> Result<Cow<'_, str>> {
    match UTF_8.decode(body) {
        (text, _, false) => Ok(text),
        (_, encoding, true) => {
            Err(ApiError::invalid(format!("the request is not valid {}", encoding.name())))
        }
    }
}

/// The name of the model that a request asks for. Nothing else of it is kept.
pub fn model(json: &str) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Named {
        model: Option<String>,
    }
    let named = serde_json::from_str::<Named>(json).map_err(|error| {
        let is_object = error.is_data() && json.trim_start().starts_with('{');
        if is_object { ApiError::in_field("model", error) } else { not_an_object(error) }
    });
    Ok(named?.model)
}

fn not_an_object(error: serde_json::Error) -> ApiError {
    ApiError::invalid(format_args!("the request is not a JSON object: {error}"))
}

impl Fields {
    pub fn parse(json: &str) -> Result<Self> {
        let mut fields: Map<String, Value> = serde_json::from_str(json).map_err(not_an_object)?;
        fields.values_mut().for_each(make_whole);
        Ok(Self(fields))
    }

    /// Clients write `null` for what they leave unset.
    pub fn raw(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn get<'a, T: Deserialize<'a>>(&'a self, name: &'static str) -> Result<Option<T>> {
        let value = self.raw(name).map(T::deserialize).transpose();
        value.map_err(|error| ApiError::in_field(name, error))
    }

    /// For translating a request.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.0).unwrap_or_default()
    }

    /// Refuses the first of these that asks for anything.
    pub fn refuse(&self, names: &[&'static str]) -> Result<()> {
        let asks = |name: &&'static str| {
            let usual = i32::from(["n", "n_cmpl"].contains(name));
            self.raw(name).is_some_and(|it| {
                *it != usual && *it != false && *it != "" && it.as_array() != Some(&Vec::new())
            })
        };
        names
            .iter()
            .copied()
            .find(asks)
            .map_or(Ok(()), |name| Err(ApiError::in_field(name, "is not supported")))
    }

    /// An absent list is an empty one.
    pub fn list(&self, name: &'static str) -> Result<&[Value]> {
        let list = self
            .raw(name)
            .map(|it| it.as_array().ok_or_else(|| ApiError::in_field(name, "expected a list")));
        Ok(list.transpose()?.map_or(&[], Vec::as_slice))
    }

    pub fn flag(&self, name: &'static str) -> Result<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    /// A number of tokens, where -1 is llama.cpp's way to say all of them.
    pub fn count(&self, name: &'static str) -> Result<Option<usize>> {
        if self.raw(name).is_some_and(|value| value == -1) {
            return Ok(Some(usize::MAX));
        }
        Ok(self.get::<u64>(name)?.map(|count| count.try_into().unwrap_or(usize::MAX)))
    }

    /// A short list of short texts. A lone text is a list of one.
    pub fn texts(&self, name: &'static str) -> Result<Option<Vec<&str>>> {
        let texts = match self.raw(name).and_then(Value::as_str) {
            Some(only) => Some(vec![only]),
            None => self.get(name)?,
        };
        let mut all = texts.iter().flatten().enumerate();
        if all.any(|(index, text)| index >= MOST_TEXTS || text.len() > MOST_TEXT_BYTES) {
            let fault = format!("the limit is {MOST_TEXTS} strings of {MOST_TEXT_BYTES} bytes");
            return Err(ApiError::in_field(name, fault));
        }
        Ok(texts)
    }
}

/// JSON has one kind of number, so `16.0` is 16. Objects are left alone, since they hold what a
/// template or a schema may print.
fn make_whole(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0);
            if let Some(whole) = whole.and_then(|float| Number::from_i128(float as i128)) {
                *number = whole;
            }
        }
        _ => {}
    }
}
