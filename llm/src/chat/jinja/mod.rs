//! Jinja as transformers sets it up, with limits on what a template may spend.
//!
//! A template is untrusted code, and minijinja limits only its number of steps. So its source is
//! measured and run on a stack that is large enough for it, and its instructions are rewritten to
//! count all that they allocate against a [`Budget`].

mod budget;
mod fault;
mod growth;
mod preprocess;
mod program;
mod python;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};

use minijinja::{Environment, Value};
use minijinja_contrib::{filters, globals};

use self::budget::Budget;
use self::fault::{TemplateFault, explain};
use self::preprocess::Preprocessed;
use self::program::Program;
pub(super) use self::python::from_json;
use super::named;
use crate::{Error, Result, resources};

/// A template, which is compiled once, on first use.
pub(super) struct Jinja {
    text: String,
    /// Rendering never changes a program, so a panic cannot leave one half changed.
    program: AssertUnwindSafe<OnceLock<Result<Program>>>,
}

impl Jinja {
    pub fn new(text: &str) -> Self {
        let (text, program) = match named::resolve(text) {
            Ok(text) => (text.to_owned(), OnceLock::new()),
            Err(error) => (String::new(), Err(error).into()),
        };
        Self { text, program: AssertUnwindSafe(program) }
    }

    pub fn source(&self) -> &str {
        &self.text
    }

    /// Compiles the template, to report its syntax errors early.
    pub fn check(&self) -> Result<()> {
        self.program().map(drop)
    }

    /// `size` is that of the conversation, in bytes.
    pub fn render(&self, variables: Value, size: usize) -> Result<String> {
        let program = self.program()?;
        let run = || program.run(&environment(size), variables);
        resources::with_stack(program.stack_bytes(), run)?.map_err(explain)
    }

    /// A fault of the template is kept. A lack of memory to compile it is not, since that may pass.
    fn program(&self) -> Result<&Program> {
        if let Some(program) = self.program.get() {
            return program.as_ref().map_err(Error::clone);
        }
        let program = match Preprocessed::read(&self.text) {
            Ok(source) => resources::with_stack(source.stack_bytes(), || Program::compile(source))?,
            Err(error) => Err(error),
        };
        self.program.get_or_init(|| program.map_err(explain)).as_ref().map_err(Error::clone)
    }
}

impl fmt::Debug for Jinja {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Jinja").field("text", &self.text).finish_non_exhaustive()
    }
}

fn environment(size: usize) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_debug(false);
    environment.add_function("raise_exception", |message: String| -> python::Result<Value> {
        Err(TemplateFault::error(format!("refused the conversation: {message}")))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_is_compiled_once_and_each_render_starts_afresh() {
        // One render uses more than half of the limit on what may be written.
        let mut jinja = Jinja::new(
            "{% set seen = namespace(all=[1]) %}{% set seen.all = seen.all + [x] %}\
             {{ seen.all }}{{ ' ' * 3000000 }}",
        );
        for x in [2, 3] {
            let text = jinja.render(minijinja::context! { x }, 0).unwrap();
            assert_eq!(text.trim_end(), format!("[1, {x}]"));
            jinja.text = "{% not a template".into();
        }
    }
}
