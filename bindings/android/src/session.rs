//! The methods behind `Session`.

use std::sync::{Mutex, MutexGuard};

use jni::JNIEnv;
use jni::objects::{JClass, JObject};
use jni::sys::jlong;
use siskin_llm::{Batch, Cancel, ErrorKind, Finish, Job, Model, Piece};

use crate::boundary::{Failure, Result, guard, int, into_handle, pointer};
use crate::fields::Fields;
use crate::model::{model, read_prompt};

struct Session {
    model: Model,
    /// Outside the lock, so that it can be raised during a pass.
    cancel: Cancel,
    /// A batch of one, which owns its tokens where a `Generation` would borrow them.
    answer: Mutex<(Batch, Option<Job>)>,
}

impl Session {
    /// # Safety
    ///
    /// The handle is a session's, and is not freed during `'a`.
    unsafe fn at<'a>(handle: jlong) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*pointer(handle) }
    }

    fn answer(&self) -> Result<MutexGuard<'_, (Batch, Option<Job>)>> {
        let message = "this session has met a fault in Siskin; make a new one";
        self.answer.lock().map_err(|_| Failure::new(ErrorKind::Internal, message))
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
        let answer = Mutex::new((Batch::new(&model), None));
        Ok(into_handle(Session { model, cancel: Cancel::new(), answer }))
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
        let (batch, job) = &mut *session.answer()?;
        let tokens =
            job.and_then(|job| batch.remove(job)).unwrap_or_else(|| session.model.session());
        session.cancel.reset();
        *job = Some(batch.add(tokens, &prompt, &options.cancel(&session.cancel)));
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
        let (batch, _) = &mut *session.answer()?;
        while batch.is_running() {
            if let Some((_, piece)) = batch.step().pop() {
                return new_piece(env, &piece?);
            }
        }
        Err(Failure::new(ErrorKind::Internal, "the answer has ended"))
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
