//! Text to tokens, and back.

use pyo3::Python;
use pyo3::types::PyBytes;
use siskin_llm::EncodeOptions;

use crate::call;
use crate::convert::{Dict, fields};
use crate::error::Result;
use crate::handle::Handle;
use crate::loaded::Loaded;

/// A shorter text is encoded too soon for Ctrl-C to matter.
const LONG_TEXT_BYTES: usize = 64 << 10;

pub fn describe_tokenizer(py: Python<'_>, model: Handle<Loaded>) -> Result<Dict<'_>> {
    let loaded = model.get(py)?;
    let tokenizer = loaded.tokenizer();
    Ok(fields! { py,
        vocabulary_size: tokenizer.vocabulary_size(),
        bos: tokenizer.bos(),
        eos: tokenizer.eos(),
        adds_bos: tokenizer.adds_bos(),
        end_tokens: tokenizer.end_tokens(),
    })
}

pub fn describe_token(py: Python<'_>, model: Handle<Loaded>, token: u32) -> Result<Dict<'_>> {
    let loaded = model.get(py)?;
    let tokenizer = loaded.tokenizer();
    Ok(fields! { py,
        spelling: tokenizer.spelling(token),
        bytes: PyBytes::new(py, &tokenizer.token_bytes(token)),
        is_control: tokenizer.is_control(token),
    })
}

pub fn encode(
    py: Python<'_>,
    model: Handle<Loaded>,
    text: String,
    add_bos: bool,
    parse_special: bool,
) -> Result<Vec<u32>> {
    let (loaded, is_long) = (model.get(py)?, text.len() > LONG_TEXT_BYTES);
    let options = EncodeOptions::new().add_bos(add_bos).parse_special(parse_special);
    let work = move || Ok(loaded.tokenizer().encode(&text, &options)?);
    if is_long { call::run(py, move |_| work()) } else { py.detach(work) }
}

pub fn decode(py: Python<'_>, model: Handle<Loaded>, tokens: Vec<u32>) -> Result<String> {
    let loaded = model.get(py)?;
    py.detach(|| Ok(loaded.tokenizer().decode(&tokens)?))
}

pub fn infill(
    py: Python<'_>,
    model: Handle<Loaded>,
    prefix: String,
    suffix: String,
    files: Vec<(String, String)>,
) -> Result<Vec<u32>> {
    let loaded = model.get(py)?;
    call::run(py, move |_| {
        let files = Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text)));
        Ok(loaded.tokenizer().infill(&prefix, &suffix, &files)?)
    })
}
