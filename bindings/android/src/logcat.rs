//! Sending warnings to Android's log, under the tag `siskin`.

use std::ffi::{CString, c_char, c_int, c_void};

use jni::sys::{JNI_VERSION_1_6, JavaVM, jint};
use log::{Level, LevelFilter, Log, Metadata, Record};

const ANDROID_LOG_WARN: c_int = 5;

#[link(name = "log")]
unsafe extern "C" {
    fn __android_log_write(priority: c_int, tag: *const c_char, text: *const c_char) -> c_int;
}

struct Logcat;

impl Log for Logcat {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record<'_>) {
        let text = CString::new(record.args().to_string().replace('\0', "\\0")).unwrap_or_default();
        // SAFETY: both strings end in NUL.
        unsafe { __android_log_write(ANDROID_LOG_WARN, c"siskin".as_ptr(), text.as_ptr()) };
    }

    fn flush(&self) {}
}

#[unsafe(no_mangle)]
extern "system" fn JNI_OnLoad(_: *mut JavaVM, _: *mut c_void) -> jint {
    if log::set_logger(&Logcat).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
    JNI_VERSION_1_6
}
