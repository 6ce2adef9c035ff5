//! A grammar that an answer must fit.

use crate::grammar::{self, gbnf};
use crate::{Model, Result};

/// A grammar, compiled for one model. A clone is cheap, and serves any number of answers.
///
/// ```no_run
/// # use siskin_llm::{GenerateOptions, Grammar, Model};
/// # let model = Model::open("model.gguf")?;
/// let verdict = Grammar::from_gbnf(&model, r#"root ::= ("yes" | "no") ", " [0-9]{1,2} "%""#)?;
/// let options = GenerateOptions::new().grammar(&verdict);
/// # Ok::<(), siskin_llm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Grammar(pub(super) grammar::Grammar);

impl Grammar {
    /// Compiles llama.cpp's GBNF, which starts from the rule `root`.
    pub fn from_gbnf(model: &Model, source: &str) -> Result<Self> {
        let compiled = gbnf::compile(&model.grammar_compiler()?, source);
        compiled.map(Self).map_err(|error| error.about("the grammar"))
    }
}
