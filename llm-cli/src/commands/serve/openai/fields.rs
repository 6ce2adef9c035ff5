//! The fields of a request, read one by one so that an error can name its field.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::commands::serve::error::{ApiError, Result};

pub struct Fields(Map<String, Value>);

impl Fields {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map(Self).map_err(|error| {
            ApiError::invalid(format_args!("the request is not a JSON object: {error}"))
        })
    }

    /// Clients write `null` for what they leave unset.
    pub fn raw(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn get<'a, T: Deserialize<'a>>(&'a self, name: &'static str) -> Result<Option<T>> {
        let value = self.raw(name).map(T::deserialize).transpose();
        value.map_err(|error| ApiError::in_field(name, error))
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
}
