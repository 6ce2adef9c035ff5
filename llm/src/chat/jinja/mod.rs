//! Jinja as transformers sets it up, with limits on what a template may spend.
//!
//! A template comes with a stranger's model, and minijinja limits only its steps. So its source is
//! measured and run on a stack that suits it, and its instructions are made to pay into a
//! [`Budget`] for all that they build.

mod budget;
mod growth;
mod program;
mod python;
mod source;

use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::machinery::{Vm, make_string_output};
use minijinja::{AutoEscape, Environment, Value};
use minijinja_contrib::{filters, globals};

use self::budget::Budget;
use self::program::Program;
pub(super) use self::python::from_json;
use self::source::Source;
use super::named;
use crate::{Error, ErrorKind, Result, resources};

/// A template, which is read on first use.
#[derive(Debug)]
pub(super) struct Jinja {
    text: String,
    source: OnceLock<Result<Source>>,
}

impl Jinja {
    pub fn new(text: &str) -> Self {
        match named::resolve(text) {
            Ok(text) => Self { text: text.to_owned(), source: OnceLock::new() },
            Err(error) => Self { text: String::new(), source: Err(error).into() },
        }
    }

    pub fn source(&self) -> &str {
        &self.text
    }

    /// Finds the faults that need no conversation to show.
    pub fn check(&self) -> Result<()> {
        self.with_program(|_| Ok(()))
    }

    /// `size` is that of the conversation, in bytes.
    pub fn render(&self, variables: Value, size: usize) -> Result<String> {
        self.with_program(|Program { main, blocks }| {
            let (environment, mut text) = (environment(size), String::new());
            let mut output = make_string_output(&mut text);
            Vm::new(&environment).eval(&main, variables, &blocks, &mut output, AutoEscape::None)?;
            drop(output);
            Ok(text)
        })
    }

    fn with_program<T: Send>(
        &self,
        work: impl FnOnce(Program<'_>) -> python::Result<T> + Send,
    ) -> Result<T> {
        let source = self.source.get_or_init(|| Source::read(&self.text).map_err(explain));
        let source = source.as_ref().map_err(Error::clone)?;
        let work = || work(Program::compile(&source.text)?);
        resources::with_stack(source.stack_bytes(), work)?.map_err(explain)
    }
}

fn environment(size: usize) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_debug(false);
    environment.add_function("raise_exception", |message: String| -> python::Result<Value> {
        Err(Verdict::error(format!("refused the conversation: {message}")))
    });
    environment.add_function("joiner", globals::joiner);
    environment.add_filter("filesizeformat", filters::filesizeformat);
    environment.add_filter("striptags", filters::striptags);
    python::install(&mut environment);

    let budget = Arc::new(Budget::new(size));
    budget.install(&mut environment);
    growth::install(&mut environment, &budget);
    environment
}

/// The moment at which a template first asks the time, so that all its renderings agree.
#[derive(Debug, Default)]
pub(super) struct Clock(Arc<OnceLock<jiff::Zoned>>);

impl Clock {
    pub fn strftime_now(&self) -> Value {
        let moment = Arc::clone(&self.0);
        Value::from_function(move |format: &str| {
            jiff::fmt::strtime::format(format, moment.get_or_init(jiff::Zoned::now))
                .map_err(|error| python::error(error.to_string()))
        })
    }
}

/// What a template did, where that says more than the line at which it did it.
#[derive(Debug)]
struct Verdict(String);

impl Verdict {
    fn error(what: String) -> minijinja::Error {
        python::error(what.clone()).with_source(Self(what))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Verdict {}

fn explain(error: minijinja::Error) -> Error {
    let outermost: &(dyn std::error::Error + 'static) = &error;
    let mut causes = std::iter::successors(Some(outermost), |cause| cause.source());
    let what = match (causes.find_map(|cause| cause.downcast_ref()), error.kind()) {
        (Some(Verdict(what)), _) => what.clone(),
        (None, minijinja::ErrorKind::OutOfFuel) => "ran for too many steps".into(),
        (None, kind) => {
            let line = error.line().map(|line| format!(" at line {line}")).unwrap_or_default();
            let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
            format!("failed{line}: {kind}{detail}")
        }
    };
    Error::new(ErrorKind::Template, format!("the chat template {what}"))
}
