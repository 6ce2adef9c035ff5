//! Bounds the time and the memory that compiling schemas may take.

use siskin_ggml::Cancel;

use crate::{Error, ErrorKind, Result};

/// A step is about one small allocation.
const STEPS_PER_SCHEMA: usize = 2_000_000;
/// For all the tools of one request.
const STEPS_IN_ALL: usize = 4 * STEPS_PER_SCHEMA;

pub(crate) struct Budget {
    left: usize,
    /// What later schemas may have.
    reserve: usize,
    cancel: Option<Cancel>,
}

impl Budget {
    pub fn new(cancel: Option<&Cancel>) -> Self {
        let reserve = STEPS_IN_ALL - STEPS_PER_SCHEMA;
        Self { left: STEPS_PER_SCHEMA, reserve, cancel: cancel.cloned() }
    }

    /// Gives the next schema a full allowance, whatever the last one used.
    pub fn renew(&mut self) {
        let more = self.reserve.min(STEPS_PER_SCHEMA - self.left);
        (self.left, self.reserve) = (self.left + more, self.reserve - more);
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.check_cancel()?;
        self.left = self.left.checked_sub(steps).ok_or_else(|| {
            let message = "too large, or with too many combinations of choices and patterns";
            Error::invalid_input(message)
        })?;
        Ok(())
    }

    pub fn check_cancel(&self) -> Result<()> {
        if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
            return Err(Error::new(ErrorKind::Cancelled, "compiling was cancelled"));
        }
        Ok(())
    }
}
