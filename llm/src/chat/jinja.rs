//! Jinja as transformers sets it up, with limits on what a template may spend.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use minijinja::{AutoEscape, Environment, Value};

use super::python;
use crate::{Error, ErrorKind, Result};

const MOST_BYTES: usize = 64 << 20;
const NAME: &str = "template";

/// A template's source, compiled on first use.
#[derive(Debug)]
pub(super) struct Jinja {
    source: String,
    compiled: OnceLock<Result<Environment<'static>>>,
}

impl Jinja {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), compiled: OnceLock::new() }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn compile(&self) -> Result<&Environment<'static>> {
        let compile = || {
            let mut environment = environment();
            // Jinja2 reads every kind of line end as a newline, even inside quotes.
            let source = self.source.replace("\r\n", "\n").replace('\r', "\n");
            environment
                .add_template_owned(NAME, without_generation_tags(&source))
                .map_err(explain)?;
            Ok(environment)
        };
        self.compiled.get_or_init(compile).as_ref().map_err(Error::clone)
    }

    /// `size` is that of the conversation, in bytes.
    pub fn render(&self, variables: Value, size: usize) -> Result<String> {
        let mut environment = self.compile()?.clone();
        environment.set_fuel(Some(most_steps(size)));
        let template = environment.get_template(NAME).map_err(explain)?;
        let mut output = Bounded(Vec::new());
        // minijinja panics on a few odd expressions, such as an empty list reversed by a slice.
        catch_unwind(AssertUnwindSafe(|| template.render_captured_to(variables, &mut output)))
            .map_err(|_| failure("has an expression that cannot be evaluated"))?
            .map_err(explain)?;
        String::from_utf8(output.0).map_err(|_| failure("wrote something that is not text"))
    }
}

/// Generous, because some templates look through every earlier message for each one.
fn most_steps(size: usize) -> u64 {
    (500_000 + 500 * size as u64).min(50_000_000)
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_debug(false);
    environment.add_function("raise_exception", |message: String| -> python::Result<Value> {
        Err(python::error(message.clone()).with_source(Refusal(message)))
    });
    minijinja_contrib::add_to_environment(&mut environment);
    python::install(&mut environment);
    environment
}

/// `{% generation %}` marks the model's words for training, and is otherwise a plain scope.
fn without_generation_tags(source: &str) -> String {
    let blocks = source.split("{%").map(|block| {
        let tag = block.split_once("%}").map(|(tag, _)| tag.trim_matches(['-', '+']).trim());
        match tag {
            Some("generation" | "endgeneration") => block.replacen("generation", "with", 1),
            _ => block.to_owned(),
        }
    });
    blocks.collect::<Vec<_>>().join("{%")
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

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MOST_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What a template passed to `raise_exception`.
#[derive(Debug)]
struct Refusal(String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

fn explain(error: minijinja::Error) -> Error {
    let outermost: &(dyn std::error::Error + 'static) = &error;
    let mut causes = std::iter::successors(Some(outermost), |cause| cause.source());
    if let Some(refusal) = causes.find_map(|cause| cause.downcast_ref::<Refusal>()) {
        return failure(format_args!("refused the conversation: {refusal}"));
    }
    match error.kind() {
        minijinja::ErrorKind::OutOfFuel => failure("ran for too many steps"),
        minijinja::ErrorKind::WriteFailure => {
            failure(format_args!("wrote more than {} MiB", MOST_BYTES >> 20))
        }
        kind => {
            let line = error.line().map(|line| format!(" at line {line}")).unwrap_or_default();
            let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
            failure(format_args!("failed{line}: {kind}{detail}"))
        }
    }
}

fn failure(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Template, format!("the chat template {what}"))
}
