//! Holding an answer to a grammar, with llguidance.

mod constraint;
pub(crate) mod gbnf;
mod lark;
pub(crate) mod regex;

use std::fmt;
use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, INVALID_TOKEN, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory, panic_utils};

pub(crate) use self::constraint::Constraint;
pub(crate) use self::lark::{Lark, quote, repeat};
use crate::{Error, Result, Tokenizer, resources};

/// The trie has no room for a token much longer than this, in bytes.
const LONGEST_TOKEN: usize = 1000;

/// The memory that compiling takes at worst, which is for a long list of short strings.
const BYTES_PER_GRAMMAR_BYTE: usize = 256;

/// Compiles grammars for one vocabulary. It is dear to make, so a model keeps its own.
pub(crate) struct Compiler {
    tokenizer: Arc<Tokenizer>,
    factory: ParserFactory,
}

impl Compiler {
    pub fn new(tokenizer: Arc<Tokenizer>) -> Result<Self> {
        resources::expect_room(
            tokenizer.vocabulary_size().saturating_mul(400),
            "to index the vocabulary",
        )?;
        let size = tokenizer.vocabulary_size() as u32;
        // A token with no bytes matches no text. A grammar can still ask for it by its id.
        let bytes = |token| {
            let bytes = tokenizer.token_bytes(token);
            let is_text = bytes.len() <= LONGEST_TOKEN
                && !bytes.contains(&TokTrie::SPECIAL_TOKEN_MARKER)
                && !tokenizer.is_end(token);
            if is_text { bytes } else { Vec::new() }
        };
        let words: Vec<_> = (0..size).map(bytes).collect();
        let end = tokenizer.end_tokens().first().copied().unwrap_or(INVALID_TOKEN);
        let factory = panic_utils::catch_unwind(|| {
            let trie = TokTrie::from(&TokRxInfo::new(size, end), &words);
            ParserFactory::new_simple(&(Arc::new(ApproximateTokEnv::new(trie)) as TokEnv))
        });
        let mut factory = factory.map_err(|error| refusal(error).about("the vocabulary"))?;
        let limits = factory.quiet().limits_mut();
        limits.verbose_errors = false;
        // Each optional key that may come next takes two.
        limits.max_items_in_row = 8000;
        Ok(Self { tokenizer, factory })
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// llguidance compiles by recursion, a level for each rule at worst.
    fn compile(&self, lark: String, rules: usize) -> Result<Matcher> {
        resources::expect_room(lark.len() * BYTES_PER_GRAMMAR_BYTE, "to compile a grammar")?;
        let compile =
            || self.factory.create_parser(TopLevelGrammar::from_lark(lark)).map_err(refusal);
        let parser = resources::with_stack(resources::stack_for(rules), compile)??;
        Ok(Matcher::new(Ok(parser)))
    }

    fn trie(&self) -> &TokTrie {
        self.factory.tok_env().tok_trie()
    }
}

/// A compiled grammar, with nothing matched yet.
#[derive(Clone)]
pub(crate) struct Grammar {
    matcher: Arc<Matcher>,
    compiler: Arc<Compiler>,
}

impl fmt::Debug for Grammar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Grammar").finish_non_exhaustive()
    }
}

/// The cause in one of llguidance's errors, without the lines of a grammar that the user never saw.
fn refusal(error: impl fmt::Display) -> Error {
    let message = error.to_string();
    let line = message.lines().next().unwrap_or_default();
    // A place in that grammar is written as `at 27(6): `.
    match line.strip_prefix("at ").and_then(|it| it.split_once("): ")).map_or(line, |it| it.1) {
        "NoExtensionBias" => Error::invalid_input("no token can come next"),
        cause => Error::invalid_input(cause),
    }
}
