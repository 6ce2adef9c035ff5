//! Loading a model of any kind, from a path or a descriptor.

use jni::JNIEnv;
use jni::objects::{JByteArray, JClass, JObject};
use jni::sys::{jint, jlong};
use siskin_llm::{Cancel, ErrorKind, Gguf, Model, ModelBuilder};

use crate::boundary::{Failure, Result, guard, into_handle};
use crate::encoder::Encoder;
use crate::fields::Fields;
use crate::options::model_builder;
use crate::{file, progress};

enum Loaded {
    Model(Model),
    Encoder(Encoder),
}

/// `kind` is the ordinal of a Java `ModelKind`.
fn load_as(kind: jint, builder: &ModelBuilder, file: &Gguf) -> siskin_llm::Result<Loaded> {
    Ok(match kind {
        0 => Loaded::Model(builder.load(file)?),
        1 => Loaded::Encoder(Encoder::Embedder(builder.load_embedder(file)?)),
        _ => Loaded::Encoder(Encoder::Reranker(builder.load_reranker(file)?)),
    })
}

/// Loads with Java's options. Their listener stops the load by returning false, or by throwing.
fn load<'local>(
    env: &mut JNIEnv<'local>,
    kind: jint,
    file: &Gguf,
    options: &JObject<'local>,
) -> Result<jlong> {
    let cancel = Cancel::new();
    let mut builder = model_builder(Fields::new(env, options))?.cancel(&cancel);
    let listener =
        Fields::new(env, options).get("listener", "Lsiskin/llm/LoadOptions$Listener;")?;
    if let Some(listener) = listener {
        builder = builder.on_progress(progress::observer(env, &listener, &cancel)?);
    }
    let loaded = load_as(kind, &builder, file);
    // The load does not notice a cancel from the listener's last call.
    if cancel.is_cancelled() {
        return Err(Failure::new(ErrorKind::Cancelled, "loading was cancelled"));
    }
    Ok(match loaded? {
        Loaded::Model(model) => into_handle(model),
        Loaded::Encoder(encoder) => into_handle(encoder),
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_siskin_llm_Native_openPath<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    kind: jint,
    path: JByteArray,
    options: JObject<'local>,
) -> jlong {
    guard(env, |env| {
        let file = file::open_path(env, &path)?;
        load(env, kind, &file, &options)
    })
}

#[cfg(unix)]
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_openDescriptor<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    kind: jint,
    _owner: JObject,
    descriptor: jint,
    offset: jlong,
    length: jlong,
    options: JObject<'local>,
) -> jlong {
    guard(env, |env| {
        // SAFETY: the app keeps its descriptor open during the call.
        let file = unsafe { file::open_descriptor(descriptor, offset, length) }?;
        load(env, kind, &file, &options)
    })
}
