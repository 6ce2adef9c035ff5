//! A model's file changes while the model is in use.

use std::fs::{self, File};

use siskin_llm::ErrorKind;
use siskin_tests::{TinyModel, byte_tokens};

use crate::support::*;

/// An untied embedding is read from the file, row by row, for as long as the model lives.
const READS_ITS_FILE: &str = "llama";

#[cfg(unix)]
#[test]
fn a_file_that_is_replaced_or_deleted_is_not_missed() {
    let (file, tokens) = (tiny(READS_ITS_FILE).save(), byte_tokens("abc"));
    let model = builder().open(&file).unwrap();
    let expected = last_logits(&model, &tokens);
    fs::rename(TinyModel::new("qwen3", 2).save(), &file).unwrap();
    assert_eq!(last_logits(&model, &tokens), expected);
    fs::remove_file(&file).unwrap();
    assert_eq!(last_logits(&model, &tokens), expected);
}

#[test]
fn a_file_that_is_cut_or_rewritten_is_an_error() {
    for (cause, len) in [("cut", 100), ("changed", 1 << 20)] {
        let file = tiny(READS_ITS_FILE).save();
        let mut session = builder().open(&file).unwrap().session();
        let handle = File::options().write(true).open(&file).unwrap();
        // The clock that stamps files may not have moved since this one was written.
        handle.set_len(len).and_then(|()| handle.set_modified(std::time::UNIX_EPOCH)).unwrap();
        let error = session.eval(&byte_tokens("abc"), 1).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidFile);
        assert!(error.to_string().contains(&format!("{cause} while in use")), "{error}");
        assert!(session.tokens().is_empty());
    }
}

#[test]
fn a_model_that_is_all_in_memory_needs_no_file() {
    let (file, tokens) = (tiny("gemma3").save(), byte_tokens("abc"));
    let model = builder().open(&file).unwrap();
    let expected = last_logits(&model, &tokens);
    fs::write(&file, "").unwrap();
    assert_eq!(last_logits(&model, &tokens), expected);
}
