//! The methods behind `Model`.

use jni::JNIEnv;
use jni::objects::{JByteArray, JClass, JObject, JObjectArray};
use jni::sys::{jint, jlong};
use siskin_llm::{Cancel, ErrorKind, Model, ModelBuilder, Prompt};

use crate::boundary::{Failure, Result, guard, int, into_handle, pointer, read_text};
use crate::fields::Fields;

/// # Safety
///
/// The handle is a model's, and is not freed during `'a`.
pub unsafe fn model<'a>(handle: jlong) -> &'a Model {
    // SAFETY: the caller's promise.
    unsafe { &*pointer(handle) }
}

/// Reads a prompt, which Java passes as the bytes of a text or as a `Chat.Snapshot`.
pub fn read_prompt(env: &mut JNIEnv, model: &Model, prompt: JObject) -> Result<Prompt> {
    if env.is_instance_of(&prompt, "[B")? {
        return Ok(Prompt::text(read_text(env, &prompt.into())?));
    }
    Ok(model.chat_prompt(&Fields::new(env, &prompt).chat()?)?)
}

/// Loads with Java's options. Their listener stops the load by returning false, or by throwing.
fn load(
    env: &mut JNIEnv,
    options: &JObject,
    open: impl FnOnce(ModelBuilder) -> siskin_llm::Result<Model>,
) -> Result<jlong> {
    let cancel = Cancel::new();
    let mut builder = Fields::new(env, options).model_builder()?.cancel(&cancel);
    let listener =
        Fields::new(env, options).get("listener", "Lsiskin/llm/LoadOptions$Listener;")?;
    if let Some(listener) = listener {
        let (vm, listener, cancel) =
            (env.get_java_vm()?, env.new_global_ref(listener)?, cancel.clone());
        builder = builder.on_progress(move |progress| {
            let arguments =
                [progress.done(), progress.total()].map(|bytes| bytes.cast_signed().into());
            let ask =
                || vm.get_env()?.call_method(&listener, "onProgress", "(JJ)Z", &arguments)?.z();
            // Java may not be called again while an exception is on its way.
            if !cancel.is_cancelled() && !ask().unwrap_or(false) {
                cancel.cancel();
            }
        });
    }
    let loaded = open(builder);
    // The load does not notice a cancel from the listener's last call.
    if cancel.is_cancelled() {
        return Err(Failure::new(ErrorKind::Cancelled, "loading was cancelled"));
    }
    Ok(into_handle(loaded?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_siskin_llm_Native_open(
    env: JNIEnv,
    _: JClass,
    path: JByteArray,
    options: JObject,
) -> jlong {
    guard(env, |env| {
        let path = read_text(env, &path)?;
        load(env, &options, |builder| builder.open(path))
    })
}

/// A negative length stands for the rest of the file.
#[cfg(unix)]
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_openDescriptor(
    env: JNIEnv,
    _: JClass,
    _owner: JObject,
    descriptor: jint,
    offset: jlong,
    length: jlong,
    options: JObject,
) -> jlong {
    use std::fs::File;
    use std::os::fd::BorrowedFd;

    guard(env, |env| {
        let (0.., Ok(offset)) = (descriptor, u64::try_from(offset)) else {
            let message = "the descriptor is closed, or its offset is negative";
            return Err(Failure::new(ErrorKind::InvalidInput, message));
        };
        // SAFETY: the app keeps its descriptor open during the call.
        let file = File::from(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?);
        let length = length.try_into().unwrap_or(file.metadata()?.len().saturating_sub(offset));
        load(env, &options, |builder| builder.open_file(file, offset, length))
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_contextSize(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    guard(env, |_| Ok(int(unsafe { model(handle) }.context_size())))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_kernels<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JByteArray<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    guard(env, |env| Ok(env.byte_array_from_slice(unsafe { model(handle) }.kernels().as_bytes())?))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_device<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JByteArray<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| Ok(env.byte_array_from_slice(model.device().to_string().as_bytes())?))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_gpuLayers(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    guard(env, |_| Ok(int(unsafe { model(handle) }.gpu_layers())))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_releaseMemory(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
) -> jlong {
    // SAFETY: Java holds the handle for the length of the call.
    guard(env, |_| Ok(unsafe { model(handle) }.release_memory() as jlong))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_countTokens(
    env: JNIEnv,
    _: JClass,
    handle: jlong,
    prompt: JObject,
) -> jint {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| Ok(int(model.count_tokens(&read_prompt(env, model, prompt)?)?)))
}

/// Returns the role and the text of each message that stays.
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_fit<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
    chat: JObject,
    room: jint,
) -> JObjectArray<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| {
        let mut chat = Fields::new(env, &chat).chat()?;
        model.fit_chat(&mut chat, room as usize)?;
        let kept = env.new_object_array(int(2 * chat.messages().len()), "[B", JObject::null())?;
        let texts =
            chat.messages().iter().flat_map(|message| [message.role().into(), message.text()]);
        for (index, text) in (0..).zip(texts) {
            let bytes = env.auto_local(env.byte_array_from_slice(text.as_bytes())?);
            env.set_object_array_element(&kept, index, bytes)?;
        }
        Ok(kept)
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_freeModel(env: JNIEnv, _: JClass, handle: jlong) {
    guard(env, |_| {
        // SAFETY: Java frees a handle once, after its last use.
        drop(unsafe { Box::from_raw(pointer::<Model>(handle)) });
        Ok(())
    });
}
