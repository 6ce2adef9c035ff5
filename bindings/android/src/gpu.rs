//! The methods behind `Gpu`.

use jni::JNIEnv;
use jni::objects::{JClass, JObject, JValue};
use jni::sys::jlong;
use siskin_llm::Gpu;

use crate::boundary::{Result, guard, long};
use crate::fields::Fields;
use crate::model::model;
use crate::objects::{Local, array, object, texts};
use crate::options::model_builder;

const CLASS: &str = "siskin/llm/Gpu";

fn new_gpu<'local>(env: &mut JNIEnv<'local>, gpu: &Gpu) -> Result<Local<'local>> {
    let device = gpu.device().to_string();
    let mut names = vec![Some(&*device), Some(gpu.name()), Some(gpu.driver())];
    names.extend(gpu.features().map(Some));
    let names = texts(env, &names)?;
    let arguments = [
        JValue::Object(&names),
        long(gpu.memory_bytes()).into(),
        gpu.is_software().into(),
        gpu.shares_memory().into(),
    ];
    object(env, CLASS, "([[BJZZ)V", &arguments)
}

#[unsafe(no_mangle)]
extern "system" fn Java_siskin_llm_Native_gpus<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    options: JObject<'local>,
) -> JObject<'local> {
    guard(env, |env| {
        let gpus = model_builder(Fields::new(env, &options))?.gpus()?;
        Ok(array(env, CLASS, gpus.len(), &|env, index| new_gpu(env, &gpus[index]))?.forget())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_siskin_llm_Native_gpu<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    handle: jlong,
) -> JObject<'local> {
    // SAFETY: Java holds the handle for the length of the call.
    let model = unsafe { model(handle) };
    guard(env, |env| match model.gpu() {
        Some(gpu) => Ok(new_gpu(env, gpu)?.forget()),
        None => Ok(JObject::null()),
    })
}
