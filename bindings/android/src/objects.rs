//! Making Java's objects and arrays.

use jni::JNIEnv;
use jni::objects::{AutoLocal, JObject, JValue};

use crate::boundary::{Result, int};

/// A reference that is deleted when it is dropped, since a native method may hold only so many at
/// once. `forget` gives one to return.
pub type Local<'local> = AutoLocal<'local, JObject<'local>>;

pub fn object<'local>(
    env: &mut JNIEnv<'local>,
    class: &str,
    signature: &str,
    arguments: &[JValue],
) -> Result<Local<'local>> {
    let object = env.new_object(class, signature, arguments)?;
    Ok(env.auto_local(object))
}

pub fn array<'local>(
    env: &mut JNIEnv<'local>,
    class: &str,
    len: usize,
    make: &dyn Fn(&mut JNIEnv<'local>, usize) -> Result<Local<'local>>,
) -> Result<Local<'local>> {
    let array = env.new_object_array(int(len), class, JObject::null())?;
    for index in 0..len {
        let element = make(env, index)?;
        env.set_object_array_element(&array, int(index), &element)?;
    }
    Ok(env.auto_local(array.into()))
}

pub fn bytes<'local>(env: &JNIEnv<'local>, bytes: &[u8]) -> Result<Local<'local>> {
    Ok(env.auto_local(env.byte_array_from_slice(bytes)?.into()))
}

/// An array of the bytes of each text, or of null.
pub fn texts<'local>(env: &mut JNIEnv<'local>, texts: &[Option<&str>]) -> Result<Local<'local>> {
    array(env, "[B", texts.len(), &|env, index| match texts[index] {
        Some(text) => bytes(env, text.as_bytes()),
        None => Ok(env.auto_local(JObject::null())),
    })
}

pub fn ints<'local>(env: &JNIEnv<'local>, values: &[i32]) -> Result<Local<'local>> {
    let array = env.new_int_array(int(values.len()))?;
    env.set_int_array_region(&array, 0, values)?;
    Ok(env.auto_local(array.into()))
}

/// Those of a picture become negative.
pub fn tokens<'local>(env: &JNIEnv<'local>, tokens: &[u32]) -> Result<Local<'local>> {
    ints(env, &Vec::from_iter(tokens.iter().map(|token| token.cast_signed())))
}

pub fn longs<'local>(env: &JNIEnv<'local>, values: &[i64]) -> Result<Local<'local>> {
    let array = env.new_long_array(int(values.len()))?;
    env.set_long_array_region(&array, 0, values)?;
    Ok(env.auto_local(array.into()))
}

pub fn floats<'local>(env: &JNIEnv<'local>, values: &[f32]) -> Result<Local<'local>> {
    let array = env.new_float_array(int(values.len()))?;
    env.set_float_array_region(&array, 0, values)?;
    Ok(env.auto_local(array.into()))
}
