//! Reading arguments, and writing results.

use std::fmt::Display;
use std::str::FromStr;

use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict};

use crate::error::{Error, Result, invalid_input};

pub type Dict<'py> = Bound<'py, PyDict>;

/// A `Dict` of these fields, from which Python makes a dataclass.
macro_rules! fields {
    ($py:expr, $($name:ident: $value:expr),* $(,)?) => {{
        use pyo3::types::PyDictMethods;
        let dict = pyo3::types::PyDict::new($py);
        $(dict.set_item(pyo3::intern!($py, stringify!($name)), $value)?;)*
        dict
    }};
}
pub(crate) use fields;

/// A value that the caller gave, with the name by which errors call it.
pub struct Argument<'py> {
    pub name: String,
    pub value: Bound<'py, PyAny>,
}

impl<'py> Argument<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self) -> Result<T> {
        self.value.extract::<T>().map_err(|error| self.explain(error.into()))
    }

    pub fn parse<T: FromStr<Err: Display>>(&self) -> Result<T> {
        let parsed = self.get::<String>()?.parse();
        parsed.map_err(|error| invalid_input(format!("{}: {error}", self.name)))
    }

    /// One item of a collection, under the same name.
    pub fn part(&self, value: Bound<'py, PyAny>) -> Self {
        Self { name: self.name.clone(), value }
    }

    pub fn unknown(&self) -> Error {
        PyTypeError::new_err(format!("unexpected keyword argument '{}'", self.name)).into()
    }

    fn explain(&self, error: PyErr) -> Error {
        let py = self.value.py();
        let message = format!("{}: {}", self.name, error.value(py));
        if error.is_instance_of::<PyTypeError>(py) {
            PyTypeError::new_err(message).into()
        } else if error.is_instance_of::<PyOverflowError>(py) {
            invalid_input(format!("{}: the number is negative, or too large", self.name))
        } else if error.is_instance_of::<PyValueError>(py) {
            invalid_input(message)
        } else {
            error.into()
        }
    }
}

pub fn argument<'py, T: FromPyObjectOwned<'py>>(
    name: &str,
    value: Option<Bound<'py, PyAny>>,
) -> Result<T> {
    let value = value.ok_or_else(|| PyTypeError::new_err(format!("{name} is missing")))?;
    Argument { name: name.into(), value }.get()
}

/// The options that are not `None`.
pub fn keywords<'py>(options: &Dict<'py>) -> Result<Vec<Argument<'py>>> {
    let given = options.iter().filter(|(_, value)| !value.is_none());
    given.map(|(name, value)| Ok(Argument { name: name.extract()?, value })).collect()
}

/// The memory of a NumPy array.
pub fn floats<'py>(py: Python<'py>, values: &[f32]) -> Result<Bound<'py, PyByteArray>> {
    let fill = |bytes: &mut [u8]| {
        bytes.copy_from_slice(bytemuck::cast_slice(values));
        Ok(())
    };
    Ok(PyByteArray::new_with(py, size_of_val(values), fill)?)
}
