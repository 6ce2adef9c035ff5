//! The method behind `Gpu`.

use jni::JNIEnv;
use jni::objects::{JClass, JObject, JObjectArray};

use crate::boundary::{guard, int};
use crate::fields::Fields;

const CLASS: &str = "siskin/llm/Gpu";

#[unsafe(no_mangle)]
extern "system" fn Java_siskin_llm_Native_gpus<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    options: JObject,
) -> JObjectArray<'local> {
    guard(env, |env| {
        let gpus = Fields::new(env, &options).model_builder()?.gpus()?;
        let list = env.new_object_array(int(gpus.len()), CLASS, JObject::null())?;
        for (index, gpu) in (0..).zip(gpus) {
            let text = |text: &str| {
                env.byte_array_from_slice(text.as_bytes()).map(|it| env.auto_local(it))
            };
            let device = text(&gpu.device().to_string())?;
            let (name, driver) = (text(gpu.name())?, text(gpu.driver())?);
            let arguments = [
                (&device).into(),
                (&name).into(),
                (&driver).into(),
                gpu.memory_bytes().cast_signed().into(),
                gpu.is_software().into(),
            ];
            let object = env.new_object(CLASS, "([B[B[BJZ)V", &arguments)?;
            env.set_object_array_element(&list, index, env.auto_local(object))?;
        }
        Ok(list)
    })
}
