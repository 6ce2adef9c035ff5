//! What crosses between Rust and Java: failures, text and handles.

use std::any::Any;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jni::JNIEnv;
use jni::objects::{JByteArray, JFloatArray, JIntArray, JObjectArray, JThrowable};
use jni::sys::jlong;
use siskin_llm::ErrorKind;

pub type Result<T> = std::result::Result<T, Failure>;

/// What becomes an exception.
pub struct Failure {
    kind: ErrorKind,
    message: String,
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    fn of_panic(panic: Box<dyn Any + Send>) -> Self {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or_else(|| panic.downcast_ref().copied()).unwrap_or("a panic");
        Self::new(ErrorKind::Internal, format!("a fault in Siskin: {cause}"))
    }

    fn raise(self, env: &mut JNIEnv) {
        // An exception that Java has raised already is the cause. If throwing fails, it raises another.
        if !env.exception_check().unwrap_or(true) {
            let _ = self.throw(env);
        }
    }

    fn throw(&self, env: &mut JNIEnv) -> jni::errors::Result<()> {
        let kind = env.new_string(match self.kind {
            ErrorKind::Io => "IO",
            ErrorKind::InvalidFile => "INVALID_FILE",
            ErrorKind::Unsupported => "UNSUPPORTED",
            ErrorKind::InvalidInput => "INVALID_INPUT",
            ErrorKind::PromptTooLong => "PROMPT_TOO_LONG",
            ErrorKind::Template => "TEMPLATE",
            ErrorKind::OutOfMemory => "OUT_OF_MEMORY",
            ErrorKind::Cancelled => "CANCELLED",
            ErrorKind::InvalidAnswer => "INVALID_ANSWER",
            _ => "INTERNAL",
        })?;
        let message = env.byte_array_from_slice(self.message.as_bytes())?;
        let signature = "(Ljava/lang/String;[B)Ljava/lang/RuntimeException;";
        let arguments = [(&kind).into(), (&message).into()];
        let exception =
            env.call_static_method("siskin/llm/Native", "failure", signature, &arguments)?;
        env.throw(JThrowable::from(exception.l()?))
    }
}

impl From<siskin_llm::Error> for Failure {
    fn from(error: siskin_llm::Error) -> Self {
        Self::new(error.kind(), error.to_string())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        siskin_llm::Error::from(error).into()
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(error: jni::errors::Error) -> Self {
        Self::new(ErrorKind::Internal, format!("JNI: {error}"))
    }
}

/// Runs the body of a native method. An error or a panic becomes an exception, and Java then
/// ignores the value that is returned.
pub fn guard<'local, T: Default>(
    mut env: JNIEnv<'local>,
    body: impl FnOnce(&mut JNIEnv<'local>) -> Result<T>,
) -> T {
    match catch_unwind(AssertUnwindSafe(|| body(&mut env))) {
        Ok(Ok(value)) => return value,
        Ok(Err(failure)) => failure.raise(&mut env),
        Err(panic) => Failure::of_panic(panic).raise(&mut env),
    }
    T::default()
}

pub fn read_text(env: &JNIEnv, bytes: &JByteArray) -> Result<String> {
    Ok(String::from_utf8_lossy(&env.convert_byte_array(bytes)?).into_owned())
}

pub fn read_texts(env: &mut JNIEnv, array: &JObjectArray) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for index in 0..env.get_array_length(array)? {
        // A native method may hold only so many references at once.
        let bytes = env.get_object_array_element(array, index)?;
        texts.push(read_text(env, &env.auto_local(JByteArray::from(bytes)))?);
    }
    Ok(texts)
}

pub fn read_tokens(env: &JNIEnv, array: &JIntArray) -> Result<Vec<u32>> {
    let mut tokens = vec![0; env.get_array_length(array)? as usize];
    env.get_int_array_region(array, 0, &mut tokens)?;
    Ok(tokens.into_iter().map(i32::cast_unsigned).collect())
}

pub fn read_floats(env: &JNIEnv, array: &JFloatArray) -> Result<Vec<f32>> {
    let mut values = vec![0.0; env.get_array_length(array)? as usize];
    env.get_float_array_region(array, 0, &mut values)?;
    Ok(values)
}

pub fn into_handle<T: Send + Sync>(value: T) -> jlong {
    Box::into_raw(Box::new(value)).expose_provenance() as jlong
}

/// The box that [`into_handle`] made.
pub fn pointer<T>(handle: jlong) -> *mut T {
    std::ptr::with_exposed_provenance_mut(handle as usize)
}

/// Drops the box that [`into_handle`] made.
///
/// # Safety
///
/// The handle is a `T`'s, and is never used again.
pub unsafe fn free<T>(env: JNIEnv, handle: jlong) {
    guard(env, |_| {
        // SAFETY: the caller's promise.
        drop(unsafe { Box::from_raw(pointer::<T>(handle)) });
        Ok(())
    });
}

/// A count as a Java `int`.
pub fn int(count: usize) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}

/// A count as a Java `long`.
pub fn long(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
