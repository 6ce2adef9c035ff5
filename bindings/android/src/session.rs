//! The methods behind `Session`.

use std::sync::{Mutex, MutexGuard};

use jni::JNIEnv;
use jni::objects::{JClass, JObject};
use jni::sys::jlong;
use siskin_llm::{Cancel, ErrorKind, Finish, Generation, Model, Piece, Request};

use crate::boundary::{Failure, Result, guard, int, into_handle, pointer};
use crate::fields::Fields;
use crate::model::{model, read_prompt};

struct Session {
    model: Model,
    /// Outside the lock, so that it can be raised during a pass.
    cancel: Cancel,
    /// Made for the first answer, since making a session waits for any pass of the model.
    generation: Mutex<Option<Generation<'static>>>,
}

impl Session {
    /// # Safety
    ///
    /// The handle is a session's, and is not freed during `'a`.
    unsafe fn at<'a>(handle: jlong) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*pointer(handle) }
    }

    fn generation(&self) -> Result<MutexGuard<'_, Option<Generation<'static>>>> {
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
    guard(env, |_| {
        // SAFETY: Java holds the handle for the length of the call.
        let model = unsafe { model(handle) }.clone();
        Ok(into_handle(Session { model, cancel: Cancel::new(), generation: Mutex::new(None) }))
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_start(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
    prompt: JObject,
    options: JObject,
) {
    // SAFETY: Java holds the handle for the length of the call.
    let session = unsafe { Session::at(handle) };
    guard(env, |env| {
        let prompt = read_prompt(env, &session.model, prompt)?;
        let options = Fields::new(env, &options).generate_options(&session.model)?;
        let mut generation = session.generation()?;
        let generation = generation.get_or_insert_with(|| session.model.session().into());
        session.cancel.reset();
        generation.start(&Request::new(prompt, options.cancel(&session.cancel)));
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
    guard(env, |env| match session.generation()?.as_mut().and_then(Generation::next) {
        Some(piece) => new_piece(env, &piece?),
        None => Err(Failure::new(ErrorKind::Internal, "the answer has ended")),
    })
}

fn new_piece<'local>(env: &mut JNIEnv<'local>, piece: &Piece) -> Result<JObject<'local>> {
    let text = env.byte_array_from_slice(piece.text().as_bytes())?;
    let reasoning = env.byte_array_from_slice(piece.reasoning().as_bytes())?;
    let finish = piece.finish().map(|finish| {
        env.new_string(match finish {
            Finish::StopString => "STOP_STRING",
            Finish::TokenLimit => "TOKEN_LIMIT",
            Finish::ContextFull => "CONTEXT_FULL",
            Finish::Cancelled => "CANCELLED",
            _ => "END_TOKEN",
        })
    });
    let (finish, usage) = (finish.transpose()?.unwrap_or_default(), piece.usage());
    let arguments = [
        (&text).into(),
        (&reasoning).into(),
        (&finish).into(),
        int(usage.prompt_tokens()).into(),
        int(usage.cached_tokens()).into(),
        int(usage.generated_tokens()).into(),
    ];
    Ok(env.new_object("siskin/llm/Piece", "([B[BLjava/lang/String;III)V", &arguments)?)
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_cancel(_: JNIEnv, _: JClass, handle: jlong) {
    // SAFETY: Java holds the handle for the length of the call.
    unsafe { Session::at(handle) }.cancel.cancel();
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_freeSession(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) {
    guard(env, |_| {
        // SAFETY: Java frees a handle once, after its last use.
        drop(unsafe { Box::from_raw(pointer::<Session>(handle)) });
        Ok(())
    });
}
