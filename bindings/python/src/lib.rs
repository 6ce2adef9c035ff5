//! `siskin._native`: the private functions that the Python package in `../siskin` is written on.
//! `_native.pyi` gives their types.
//!
//! Nothing here waits while it holds the GIL, and no other thread ever asks for the GIL. So the GIL
//! cannot deadlock with a model's locks.

#![allow(unsafe_code)]

mod call;
mod cancel;
mod convert;
mod embedding;
mod error;
mod generation;
mod handle;
mod loaded;
mod loading;
mod logging;
mod options;
mod packing;
mod picture;
mod prompt;
mod session;
mod tokenizer;

use std::ffi::CStr;
use std::ptr;

use pyo3::prelude::*;
use pyo3::types::PyCFunction;
use pyo3::{IntoPyObjectExt, ffi};

/// Adds functions that take a `Python` and then these arguments, by position.
macro_rules! export {
    ($module:ident: $($file:ident::$name:ident($($argument:ident),*);)*) => {$(
        // Python reads a function's signature from the start of its docstring.
        let signature = concat!("($self, ", $(stringify!($argument), ", ",)* "/)\n--\n\n\0");
        let doc = [stringify!($name), signature].concat().leak();
        let function = PyCFunction::new_closure(
            $module.py(),
            Some(CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).unwrap()),
            Some(CStr::from_bytes_with_nul(doc.as_bytes()).unwrap()),
            |arguments, _| {
                let (py, mut _given) = (arguments.py(), arguments.iter());
                $(let $argument = convert::argument(stringify!($argument), _given.next())?;)*
                let result = error::catch(|| $file::$name(py, $($argument),*));
                logging::deliver(py)?;
                result?.into_py_any(py)
            },
        )?;
        $module.setattr(stringify!($name), function)?;
    )*};
}

fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    logging::install();
    module.setattr("VERSION", env!("CARGO_PKG_VERSION"))?;
    export! { module:
        handle::close(handle);
        cancel::new_cancel();
        cancel::set_cancelled(cancel, raised);
        cancel::is_cancelled(cancel);
        loading::load(kind, model, options);
        loading::gpus(device_cache);
        loading::new_cache_group();
        packing::pack(packs, model, output, on_progress, cancel);
        loaded::describe(model);
        loaded::cache_stats(model);
        loaded::state_bytes(model, tokens, cache_types);
        loaded::release_memory(model);
        tokenizer::describe_tokenizer(model);
        tokenizer::describe_token(model, token);
        tokenizer::encode(model, text, add_bos, parse_special);
        tokenizer::decode(model, tokens);
        tokenizer::infill(model, prefix, suffix, files);
        picture::open_picture(path);
        picture::picture_from_bytes(data);
        picture::picture_from_pixels(width, height, channels, pixels);
        prompt::text_prompt(text, is_raw);
        prompt::token_prompt(tokens);
        prompt::chat_prompt(model, chat, reasoning);
        prompt::chat_prefix(model, chat, reasoning);
        prompt::fit_chat(model, chat, reasoning, room);
        prompt::count_tokens(model, prompt);
        options::new_draft(models, max_tokens, min_chance);
        session::new_session(model);
        session::fork(session);
        session::tokens(session);
        session::eval(session, tokens, keep);
        session::rewind(session, length);
        session::checkpoint(session);
        session::adapter_scales(session);
        session::set_adapter_scales(session, scales);
        session::save(session, path, notes);
        session::restore(session, path);
        session::read_saved(path);
        generation::new_generation(model, prompt, options);
        generation::next_piece(generation, session);
        generation::whole_answer(generation, session);
        generation::stop(generation);
        embedding::embed(model, texts, options);
        embedding::embed_tokens(model, tokens, options);
        embedding::rank(model, query, documents, truncate, cancel);
    }
    Ok(())
}

/// What Python calls to import the module.
///
/// # Safety
///
/// The caller must hold the GIL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInit__native() -> *mut ffi::PyObject {
    let definition = Box::leak(Box::new(ffi::PyModuleDef {
        m_base: ffi::PyModuleDef_HEAD_INIT,
        m_name: c"siskin._native".as_ptr(),
        m_doc: ptr::null(),
        m_size: -1,
        m_methods: ptr::null_mut(),
        m_slots: ptr::null_mut(),
        m_traverse: None,
        m_clear: None,
        m_free: None,
    }));
    Python::attach(|py| {
        // SAFETY: the definition is never freed, and the call gives a new reference or an error.
        let made = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyModule_Create(definition)) };
        let filled = made.and_then(|module| fill(module.cast()?).map(|()| module.into_ptr()));
        filled.unwrap_or_else(|error| {
            error.restore(py);
            ptr::null_mut()
        })
    })
}
