//! What crosses between Rust and Java: failures, text and handles.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jni::JNIEnv;
use jni::objects::{JByteArray, JThrowable};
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
    let failure = match catch_unwind(AssertUnwindSafe(|| body(&mut env))) {
        Ok(Ok(value)) => return value,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let formatted = panic.downcast::<String>().map(|text| *text);
            let cause =
                formatted.or_else(|panic| panic.downcast::<&str>().map(|text| (*text).into()));
            let cause = cause.unwrap_or_else(|_| "a panic".into());
            Failure::new(ErrorKind::Internal, format!("a fault in Siskin: {cause}"))
        }
    };
    // An exception that Java has raised already is the cause. If throwing fails, it raises another.
    if !env.exception_check().unwrap_or(true) {
        let _ = failure.throw(&mut env);
    }
    T::default()
}

pub fn read_text(env: &JNIEnv, bytes: &JByteArray) -> Result<String> {
    Ok(String::from_utf8_lossy(&env.convert_byte_array(bytes)?).into_owned())
}

pub fn into_handle<T: Send + Sync>(value: T) -> jlong {
    Box::into_raw(Box::new(value)).expose_provenance() as jlong
}

/// The box that [`into_handle`] made.
pub fn pointer<T>(handle: jlong) -> *mut T {
    std::ptr::with_exposed_provenance_mut(handle as usize)
}

/// A count as a Java `int`.
pub fn int(count: usize) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}
