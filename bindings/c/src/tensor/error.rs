//! The tensor library's errors, as C sees them.

use std::path::Path;

use siskin_ggml::{Error, ErrorKind};

use crate::error::{SISKIN_ERROR_DEVICE, SISKIN_ERROR_INVALID_GRAPH, siskin_error};

impl From<Error> for siskin_error {
    fn from(error: Error) -> Self {
        let message = without_line(error.to_string());
        let code = match error.kind() {
            ErrorKind::InvalidGraph => SISKIN_ERROR_INVALID_GRAPH,
            ErrorKind::Device => SISKIN_ERROR_DEVICE,
            _ => Self::from(siskin_llm::Error::from(error)).code,
        };
        Self::new(code, message)
    }
}

/// An operation's error names the line that called it. That is in this folder, and of no use to C.
fn without_line(message: String) -> String {
    let place = format!(" at {}", Path::new(file!()).with_file_name("").display());
    let parts =
        message.split_once(&place).and_then(|(name, rest)| Some((name, rest.split_once(": ")?.1)));
    parts.map(|(name, cause)| format!("{name}: {cause}")).unwrap_or(message)
}
