mod keywords;
mod limits;
mod scalars;
mod suite;

use std::slice;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::{Budget, CompiledSchema, Schema};
use crate::grammar::{Compiler, Constraint};
use crate::tokenizer::tests::fixtures::{self, EOS};
use crate::{EncodeOptions, Result};

static COMPILER: LazyLock<Arc<Compiler>> = LazyLock::new(|| {
    let tokenizer = fixtures::load(&fixtures::keys("gpt2", "llama-bpe", &[]));
    Arc::new(Compiler::new(Arc::new(tokenizer)).unwrap())
});

fn compile(json: &Value) -> Result<CompiledSchema> {
    Schema::new(json, &mut Budget::new(None))?.compile(&COMPILER)
}

impl CompiledSchema {
    /// Whether the grammar lets a model write the text, and then end.
    fn allows(&self, text: &str) -> bool {
        let grammars = slice::from_ref(&self.grammar);
        let mut constraint = Constraint::new(&COMPILER, grammars, None, "").unwrap();
        let tokens = COMPILER.tokenizer().encode(text, &EncodeOptions::new().add_bos(false));
        let has = |bits: &[u32], id: u32| bits[id as usize / 32] >> (id % 32) & 1 == 1;
        tokens.unwrap().into_iter().all(|token| {
            !constraint.is_complete()
                && has(constraint.allowed(&[EOS], false).unwrap(), token)
                && constraint.push(token).is_ok()
        }) && (constraint.is_complete() || has(constraint.allowed(&[EOS], false).unwrap(), EOS))
    }

    fn returns(&self, text: &str) -> bool {
        self.allows(text) && self.validator.check(text).is_ok()
    }
}

/// The good texts get through, and the grammar alone stops the bad.
#[track_caller]
fn assert_enforced(schema: Value, good: &[&str], bad: &[&str]) {
    let compiled = compile(&schema).unwrap_or_else(|error| panic!("{schema}: {error}"));
    good.iter().for_each(|text| assert!(compiled.returns(text), "{schema} rules out {text}"));
    bad.iter().for_each(|text| assert!(!compiled.allows(text), "{schema} allows {text}"));
}
