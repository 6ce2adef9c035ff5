//! The methods behind `Model`.

use jni::JNIEnv;
use jni::objects::{JByteArray, JClass, JIntArray, JObject};
use jni::sys::{jboolean, jint, jlong};
use siskin_llm::{Adapter, EncodeOptions, Model};

use crate::boundary::{free, guard, int, long, pointer, read_text, read_tokens};
use crate::chat::{read_chat, read_prompt};
use crate::fields::Fields;
use crate::objects::{bytes, floats, ints, longs, tokens};

/// # Safety
///
/// The handle is a model's, and is not freed during `'a`.
pub unsafe fn model<'a>(handle: jlong) -> &'a Model {
    // SAFETY: the caller's promise.
    unsafe { &*pointer(handle) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_contextSize(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |_| Ok(int(model.context_size())))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_tokenLimit(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |_| Ok(int(model.token_limit())))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_threads(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |_| Ok(int(model.threads())))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_kernels<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| Ok(bytes(env, model.kernels().as_bytes())?.forget()))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_device<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| Ok(bytes(env, model.device().to_string().as_bytes())?.forget()))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_gpuLayers(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |_| Ok(int(model.gpu_layers())))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_minGpuTokens(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |_| Ok(int(model.min_gpu_tokens().unwrap_or(0))))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_readsPictures(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jboolean {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |_| Ok(model.reads_pictures().into()))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_defaultScales<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| {
        Ok(floats(env, &Vec::from_iter(model.adapters().iter().map(Adapter::scale)))?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_cacheStats<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| {
        let stats = model.cache_stats();
        let counts = [
            stats.hits(),
            stats.misses(),
            stats.evictions(),
            stats.prefixes() as u64,
            stats.used_bytes(),
            stats.budget_bytes(),
        ];
        Ok(longs(env, &counts.map(long))?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_releaseMemory(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jlong {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |_| Ok(long(model.release_memory())))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_encode<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
    text: JByteArray,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| {
        let options = EncodeOptions::new().add_bos(false).parse_special(false);
        Ok(tokens(env, &model.tokenizer().encode(&read_text(env, &text)?, &options)?)?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_decode<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
    tokens: JIntArray,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| {
        let text = model.tokenizer().decode(&read_tokens(env, &tokens)?)?;
        Ok(bytes(env, text.as_bytes())?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_countTokens<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
    prompt: JObject<'local>,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| Ok(int(model.count_tokens(&read_prompt(env, model, &prompt)?)?)))
}

/// Returns the indices of the messages to drop, the last first.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_fit<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
    chat: JObject<'local>,
    room: jint,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| {
        let whole = read_chat(Fields::new(env, &chat))?;
        let mut fitted = whole.clone();
        model.fit_chat(&mut fitted, room as usize)?;
        // What stays is the last messages, and all the earlier ones that have certain roles.
        let (mut kept, mut dropped) = (fitted.messages().iter().rev().peekable(), Vec::new());
        for (index, message) in whole.messages().iter().enumerate().rev() {
            if kept.next_if(|kept| kept.role() == message.role()).is_none() {
                dropped.push(int(index));
            }
        }
        Ok(ints(env, &dropped)?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_freeModel(env: JNIEnv, _: JClass, handle: jlong) {
    // SAFETY: Java frees a handle once, after its last use.
    unsafe { free::<Model>(env, handle) };
}
