//! The methods behind `PackedModel`.

use jni::JNIEnv;
use jni::objects::{JByteArray, JClass, JObject};
use jni::sys::jboolean;
use siskin_llm::files::{self, FileOptions};
use siskin_llm::{Cancel, Gguf};

use crate::boundary::{Result, guard, read_text};
use crate::{file, progress};

fn write(
    env: &JNIEnv,
    packs: jboolean,
    input: &Gguf,
    output: &JByteArray,
    listener: &JObject,
) -> Result<()> {
    let (cancel, output) = (Cancel::new(), read_text(env, output)?);
    let options = FileOptions::new().cancel(&cancel);
    let options = options.on_progress(progress::observer(env, listener, &cancel)?);
    let write = if packs == 0 { files::unpack } else { files::pack };
    Ok(write(input, output, &options)?)
}

#[unsafe(no_mangle)]
extern "system" fn Java_siskin_llm_Native_packPath(
    env: JNIEnv,
    _: JClass,
    packs: jboolean,
    path: JByteArray,
    output: JByteArray,
    listener: JObject,
) {
    guard(env, |env| write(env, packs, &file::open_path(env, &path)?, &output, &listener));
}

#[cfg(unix)]
#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_packDescriptor(
    env: JNIEnv,
    _: JClass,
    packs: jboolean,
    _owner: JObject,
    descriptor: i32,
    offset: i64,
    length: i64,
    output: JByteArray,
    listener: JObject,
) {
    guard(env, |env| {
        // SAFETY: the app keeps its descriptor open during the call.
        let input = unsafe { file::open_descriptor(descriptor, offset, length) }?;
        write(env, packs, &input, &output, &listener)
    });
}
