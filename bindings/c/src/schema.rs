//! JSON schemas for answers.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::JsonSchema;

use crate::arguments::{read_text, required};
use crate::error::{create, free, siskin_error};
use crate::model::siskin_model;

/// A JSON schema, compiled for one model.
pub struct siskin_schema(pub(crate) JsonSchema);

/// Compiles a schema. An answer that breaks a keyword which no grammar can enforce, such as
/// uniqueItems, ends with SISKIN_ERROR_INVALID_ANSWER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_schema_new(
    model: Option<&siskin_model>,
    json: *const c_char,
    length: usize,
    out: Option<&mut MaybeUninit<*mut siskin_schema>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        // SAFETY: the text has that length.
        let json = unsafe { read_text(json, length, "json") }?;
        Ok(siskin_schema(JsonSchema::new(&required(model, "model")?.model, json)?))
    })
}

/// Frees a schema.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_schema_free(schema: Option<Box<siskin_schema>>) {
    free(schema);
}
