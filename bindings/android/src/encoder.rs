//! The methods behind `Embedder` and `Reranker`, and the flags that cancel their calls.

use jni::JNIEnv;
use jni::objects::{JByteArray, JClass, JObject, JObjectArray, JValue};
use jni::sys::{jboolean, jint, jlong};
use siskin_llm::{Cancel, EmbedOptions, Embedder, RankOptions, Reranker};

use crate::boundary::{free, guard, int, into_handle, long, pointer, read_text, read_texts};
use crate::fields::Fields;
use crate::objects::{array, bytes, floats, ints, object, texts};

pub enum Encoder {
    Embedder(Embedder),
    Reranker(Reranker),
}

impl Encoder {
    /// # Safety
    ///
    /// The handle is an encoder's, and is not freed during `'a`.
    unsafe fn at<'a>(handle: jlong) -> &'a Self {
        // SAFETY: the caller's promise.
        unsafe { &*pointer(handle) }
    }

    fn embedder(&self) -> &Embedder {
        let Self::Embedder(embedder) = self else { unreachable!("a reranker does not embed") };
        embedder
    }

    fn reranker(&self) -> &Reranker {
        let Self::Reranker(reranker) = self else { unreachable!("an embedder does not rank") };
        reranker
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_embed<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
    flag: jlong,
    inputs: JObjectArray,
    settings: JObject<'local>,
) -> JObject<'local> {
    // SAFETY: Java holds both handles for the length of the call.
    let (encoder, cancel) = unsafe { (Encoder::at(handle), &*pointer::<Cancel>(flag)) };
    guard(env, |env| {
        let (mut fields, mut options) =
            (Fields::new(env, &settings), EmbedOptions::new().cancel(cancel));
        if let Some(dimensions) = fields.count("dimensions")? {
            options = options.dimensions(dimensions);
        }
        if let Some(name) = fields.text("prompt")? {
            options = options.prompt(name);
        }
        options = options.truncate(fields.flag("truncate")? == Some(true));
        let embeddings = encoder.embedder().embed(&read_texts(env, &inputs)?, &options)?;
        let vectors = array(env, "[F", embeddings.iter().len(), &|env, index| {
            floats(env, &embeddings[index])
        })?;
        let arguments = [JValue::Object(&vectors), int(embeddings.tokens()).into()];
        Ok(object(env, "siskin/llm/Embeddings", "([[FI)V", &arguments)?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_rank<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
    flag: jlong,
    query: JByteArray,
    documents: JObjectArray,
    truncate: jboolean,
) -> JObject<'local> {
    // SAFETY: Java holds both handles for the length of the call.
    let (encoder, cancel) = unsafe { (Encoder::at(handle), &*pointer::<Cancel>(flag)) };
    guard(env, |env| {
        let (query, documents) = (read_text(env, &query)?, read_texts(env, &documents)?);
        let options = RankOptions::new().truncate(truncate != 0).cancel(cancel);
        let ranking = encoder.reranker().rank(&query, &documents, &options)?;
        let order = ints(env, &Vec::from_iter(ranking.best_first().into_iter().map(int)))?;
        let scores = floats(env, ranking.scores())?;
        let arguments =
            [JValue::Object(&scores), JValue::Object(&order), int(ranking.tokens()).into()];
        Ok(object(env, "siskin/llm/Ranking", "([F[II)V", &arguments)?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_dimensions(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let encoder = unsafe { Encoder::at(handle) };
    guard(env, |_| Ok(int(encoder.embedder().dimensions())))
}

/// Returns the name and the text of each.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_prompts<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let encoder = unsafe { Encoder::at(handle) };
    guard(env, |env| {
        let mut all = Vec::new();
        for (name, text) in encoder.embedder().prompts() {
            all.extend([Some(name), Some(text)]);
        }
        Ok(texts(env, &all)?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_encoderTokenLimit(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let encoder = unsafe { Encoder::at(handle) };
    guard(env, |_| {
        Ok(int(match encoder {
            Encoder::Embedder(embedder) => embedder.token_limit(),
            Encoder::Reranker(reranker) => reranker.token_limit(),
        }))
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_encoderDevice<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let encoder = unsafe { Encoder::at(handle) };
    guard(env, |env| {
        let device = match encoder {
            Encoder::Embedder(embedder) => embedder.device(),
            Encoder::Reranker(reranker) => reranker.device(),
        };
        Ok(bytes(env, device.to_string().as_bytes())?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_releaseEncoderMemory(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jlong {
    // SAFETY: Java holds the handle for the length of the call.
    let encoder = unsafe { Encoder::at(handle) };
    guard(env, |_| {
        Ok(long(match encoder {
            Encoder::Embedder(embedder) => embedder.release_memory(),
            Encoder::Reranker(reranker) => reranker.release_memory(),
        }))
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_freeEncoder(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) {
    // SAFETY: Java frees a handle once, after its last use.
    unsafe { free::<Encoder>(env, handle) };
}

#[unsafe(no_mangle)]
extern "system" fn Java_siskin_llm_Native_newFlag(_: JNIEnv, _: JClass) -> jlong {
    into_handle(Cancel::new())
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_raiseFlag(_: JNIEnv, _: JClass, flag: jlong) {
    // SAFETY: Java holds the handle for the length of the call.
    unsafe { &*pointer::<Cancel>(flag) }.cancel();
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_freeFlag(env: JNIEnv, _: JClass, handle: jlong) {
    // SAFETY: Java frees a handle once, after its last use.
    unsafe { free::<Cancel>(env, handle) };
}
