//! Grammars for answers.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::Grammar;

use crate::arguments::read_text;
use crate::error::{create, free, required, siskin_error};
use crate::model::siskin_model;

/// A grammar, compiled for one model.
pub struct siskin_grammar(pub(crate) Grammar);

/// Compiles llama.cpp's GBNF, which starts from the rule `root`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_grammar_from_gbnf(
    model: Option<&siskin_model>,
    source: *const c_char,
    length: usize,
    out: Option<&mut MaybeUninit<*mut siskin_grammar>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: the text has that length.
        let source = unsafe { read_text(source, length, "source") }?;
        Ok(siskin_grammar(Grammar::from_gbnf(&required(model, "model")?.model, source)?))
    })
}

/// Frees a grammar.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_grammar_free(grammar: Option<Box<siskin_grammar>>) {
    free(grammar);
}
