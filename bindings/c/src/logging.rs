//! Handing the libraries' warnings to C.

use std::ffi::{c_char, c_void};

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::arguments::UserData;
use crate::error::{c_string, guard, required, siskin_error};

/// Receives a warning, which lasts until it returns.
pub type siskin_warning_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, message: *const c_char)>;

struct Logger<F>(F);

impl<F: Fn(&str) + Send + Sync> Log for Logger<F> {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn
    }

    fn log(&self, record: &Record<'_>) {
        self.0(&record.args().to_string());
    }

    fn flush(&self) {}
}

/// Asks to hear of trouble that is no error, such as a packed cache that cannot be written. A
/// process may set this once. Any thread may then call it, for as long as the process lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_set_warning_callback(
    callback: siskin_warning_callback,
    user_data: *mut c_void,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let (callback, user_data) = (required(callback, "callback")?, UserData::new(user_data));
        if log::max_level() == LevelFilter::Off {
            // SAFETY: the caller keeps the callback and its data usable for good.
            let warn =
                move |text: &str| unsafe { callback(user_data.get(), c_string(text).as_ptr()) };
            if log::set_logger(Box::leak(Box::new(Logger(warn)))).is_ok() {
                log::set_max_level(LevelFilter::Warn);
                return Ok(());
            }
        }
        Err(siskin_error::invalid("a warning callback has been set already"))
    })
}
