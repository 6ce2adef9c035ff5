//! The methods behind `Session` and `SavedSession`.

use std::sync::{Mutex, MutexGuard};

use jni::JNIEnv;
use jni::objects::{JByteArray, JClass, JFloatArray, JObject, JValue};
use jni::sys::{jint, jlong};
use siskin_llm::{Cancel, ErrorKind, Generation, Model, Request, SavedSession};

use crate::boundary::{
    Failure, Result, free, guard, int, into_handle, pointer, read_floats, read_text,
};
use crate::chat::read_prompt;
use crate::fields::Fields;
use crate::model::model;
use crate::objects::{bytes, floats, object, tokens};
use crate::options::generate_options;
use crate::piece::new_piece;

struct Session {
    model: Model,
    /// Outside the lock, so that it can be raised during a pass.
    cancel: Cancel,
    generation: Mutex<Generation<'static>>,
}

impl Session {
    fn new_handle(session: siskin_llm::Session) -> jlong {
        let (model, cancel) = (session.model().clone(), Cancel::new());
        into_handle(Self { model, cancel, generation: Mutex::new(session.into()) })
    }

    /// # Safety
    ///
    /// The handle is a session's, and is not freed during `'a`.
    unsafe fn at<'a>(handle: jlong) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*pointer(handle) }
    }

    fn generation(&self) -> Result<MutexGuard<'_, Generation<'static>>> {
        let message = "this session has met a fault in Siskin; make a new one";
        self.generation.lock().map_err(|_| Failure::new(ErrorKind::Internal, message))
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_newSession(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jlong {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |_| Ok(Session::new_handle(model.session())))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_fork(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jlong {
    // SAFETY: Java holds the handle for the length of the call.
    let session = unsafe { Session::at(handle) };
    guard(env, |_| Ok(Session::new_handle(session.generation()?.session().fork())))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_start<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
    prompt: JObject<'local>,
    options: JObject<'local>,
) {
    // SAFETY: Java holds the handle for the length of the call.
    let session = unsafe { Session::at(handle) };
    guard(env, |env| {
        let Session { model, cancel, .. } = session;
        let prompt = read_prompt(env, model, &prompt)?;
        let options = generate_options(Fields::new(env, &options), model, cancel)?;
        session.generation()?.start(&Request::new(prompt, options.cancel(cancel)));
        Ok(())
    });
}

/// Java asks for no piece after the last one, or after an error.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_next<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let session = unsafe { Session::at(handle) };
    guard(env, |env| {
        let mut generation = session.generation()?;
        match generation.next() {
            Some(piece) => Ok(new_piece(env, &session.model, &piece?, generation.seed())?.forget()),
            None => Err(Failure::new(ErrorKind::Internal, "the answer has ended")),
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_cancel(_: JNIEnv, _: JClass, handle: jlong) {
    // SAFETY: Java holds the handle for the length of the call.
    unsafe { Session::at(handle) }.cancel.cancel();
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_resetCancel(_: JNIEnv, _: JClass, handle: jlong) {
    // SAFETY: Java holds the handle for the length of the call.
    unsafe { Session::at(handle) }.cancel.reset();
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_tokens<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let session = unsafe { Session::at(handle) };
    guard(env, |env| Ok(tokens(env, session.generation()?.session().tokens())?.forget()))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_adapterScales<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let session = unsafe { Session::at(handle) };
    guard(env, |env| Ok(floats(env, session.generation()?.session().adapter_scales())?.forget()))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_setAdapterScales(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
    scales: JFloatArray,
) {
    // SAFETY: Java holds the handle for the length of the call.
    let session = unsafe { Session::at(handle) };
    guard(env, |env| {
        let scales = read_floats(env, &scales)?;
        Ok(session.generation()?.session_mut().set_adapter_scales(&scales)?)
    });
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_save(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
    path: JByteArray,
    notes: JByteArray,
) {
    // SAFETY: Java holds the handle for the length of the call.
    let session = unsafe { Session::at(handle) };
    guard(env, |env| {
        let (path, notes) = (read_text(env, &path)?, read_text(env, &notes)?);
        Ok(session.generation()?.session().save_with_notes(path, &notes)?)
    });
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_restore(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
    path: JByteArray,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let session = unsafe { Session::at(handle) };
    guard(env, |env| {
        let saved = SavedSession::open(&read_text(env, &path)?)?;
        Ok(int(session.generation()?.session_mut().restore(saved)?))
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_freeSession(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) {
    // SAFETY: Java frees a handle once, after its last use.
    unsafe { free::<Session>(env, handle) };
}

#[unsafe(no_mangle)]
extern "system" fn Java_siskin_llm_Native_openSaved<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    path: JByteArray,
) -> JObject<'local> {
    guard(env, |env| {
        let saved = SavedSession::open(&read_text(env, &path)?)?;
        let (tokens, notes) = (tokens(env, saved.tokens())?, bytes(env, saved.notes().as_bytes())?);
        let arguments = [JValue::Object(&tokens), JValue::Object(&notes)];
        Ok(object(env, "siskin/llm/SavedSession", "([I[B)V", &arguments)?.forget())
    })
}
