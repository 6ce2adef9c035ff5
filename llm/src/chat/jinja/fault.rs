//! From minijinja's errors to ours.

use std::fmt;

use super::python;
use crate::{Error, ErrorKind};

/// A limit that a template broke, or its own refusal. It is reported without a line number, as the
/// end of a sentence that starts "the chat template".
#[derive(Debug)]
pub(super) struct TemplateFault(String);

impl TemplateFault {
    pub fn error(what: String) -> minijinja::Error {
        python::error(what.clone()).with_source(Self(what))
    }
}

impl fmt::Display for TemplateFault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for TemplateFault {}

pub(super) fn explain(error: minijinja::Error) -> Error {
    let outermost: &(dyn std::error::Error + 'static) = &error;
    let mut causes = std::iter::successors(Some(outermost), |cause| cause.source());
    let what = match (causes.find_map(|cause| cause.downcast_ref()), error.kind()) {
        (Some(TemplateFault(what)), _) => what.clone(),
        (None, minijinja::ErrorKind::OutOfFuel) => "ran for too many steps".into(),
        (None, kind) => {
            let line = error.line().map(|line| format!(" at line {line}")).unwrap_or_default();
            let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
            format!("failed{line}: {kind}{detail}")
        }
    };
    Error::new(ErrorKind::Template, format!("the chat template {what}"))
}
