//! Rust values that Python objects own.

use std::any::Any;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{mem, process};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::{Result, invalid_input};

const CAPSULE: &CStr = c"siskin._native.handle";

/// To Python, a capsule. Closing it leaves the value to the calls that are using it.
pub struct Handle<T>(Arc<Slot>, PhantomData<T>);

struct Slot {
    /// What errors call it.
    name: &'static str,
    /// The only process that may touch it. A forked child has none of the model's threads, and any
    /// lock that they held stays held.
    process: Option<u32>,
    /// Locked only under the GIL, so never during `os.fork`.
    value: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
}

impl<T: Any + Send + Sync> Handle<T> {
    pub fn new(name: &'static str, value: T) -> Self {
        Self::owned_by(Some(process::id()), name, value)
    }

    /// For plain data, which a forked child may use too.
    pub fn plain(name: &'static str, value: T) -> Self {
        Self::owned_by(None, name, value)
    }

    fn owned_by(process: Option<u32>, name: &'static str, value: T) -> Self {
        let slot = Slot { name, process, value: Mutex::new(Some(Arc::new(value))) };
        Self(Arc::new(slot), PhantomData)
    }

    pub fn get(&self, _: Python<'_>) -> Result<Arc<T>> {
        let name = self.0.name;
        if self.0.is_inherited() {
            return Err(invalid_input(format!(
                "the {name} was made before os.fork(), and only the parent can use it; load the \
                 model in the child"
            )));
        }
        let value = lock(&self.0.value).clone();
        let value = value.ok_or_else(|| invalid_input(format!("the {name} is closed")))?;
        value.downcast().map_err(|_| PyTypeError::new_err(format!("a {name} will not do")).into())
    }
}

pub fn close(py: Python<'_>, handle: Handle<()>) -> Result<()> {
    if !handle.0.is_inherited() {
        let value = lock(&handle.0.value).take();
        py.detach(|| drop(value));
    }
    Ok(())
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Slot {
    fn is_inherited(&self) -> bool {
        self.process.is_some_and(|owner| owner != process::id())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if self.is_inherited() {
            mem::forget(lock(&self.value).take());
        }
    }
}

impl<'py, T> IntoPyObject<'py> for Handle<T> {
    type Target = PyCapsule;
    type Output = Bound<'py, PyCapsule>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        PyCapsule::new_with_value(py, self.0, CAPSULE)
    }
}

impl<T> FromPyObject<'_, '_> for Handle<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let pointer = object.cast::<PyCapsule>()?.pointer_checked(Some(CAPSULE))?;
        // SAFETY: only `into_pyobject` makes capsules of this name, and `object` keeps it alive.
        let slot = unsafe { pointer.cast::<Arc<Slot>>().as_ref() };
        Ok(Self(Arc::clone(slot), PhantomData))
    }
}
