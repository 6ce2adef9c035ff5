//! Reading the private fields of Java's objects, by name.

use jni::JNIEnv;
use jni::objects::{JByteArray, JObject, JObjectArray, JValueOwned};
use siskin_llm::Model;

use crate::boundary::{Result, read_floats, read_text, read_texts, read_tokens};
use crate::model::model;
use crate::objects::Local;

/// An object, most of whose fields are null until they are set.
pub struct Fields<'a, 'local> {
    env: &'a mut JNIEnv<'local>,
    object: &'a JObject<'local>,
}

/// A field's name, and the method of a builder that takes its value.
pub type Setter<Builder, Value> = (&'static str, fn(Builder, Value) -> Builder);

impl<'a, 'local> Fields<'a, 'local> {
    pub fn new(env: &'a mut JNIEnv<'local>, object: &'a JObject<'local>) -> Self {
        Self { env, object }
    }

    /// Calls the setter of each field that has been set.
    pub fn apply<Builder, Value>(
        &mut self,
        mut builder: Builder,
        read: fn(&mut Self, &str) -> Result<Option<Value>>,
        setters: &[Setter<Builder, Value>],
    ) -> Result<Builder> {
        for (name, set) in setters {
            if let Some(value) = read(self, name)? {
                builder = set(builder, value);
            }
        }
        Ok(builder)
    }

    /// An `Integer`. Java has refused negative ones.
    pub fn count(&mut self, name: &str) -> Result<Option<usize>> {
        let count = self.call(name, "Ljava/lang/Integer;", "intValue", "()I")?;
        Ok(count.map(JValueOwned::i).transpose()?.map(|count| count as usize))
    }

    pub fn long(&mut self, name: &str) -> Result<Option<u64>> {
        let long = self.call(name, "Ljava/lang/Long;", "longValue", "()J")?;
        Ok(long.map(JValueOwned::j).transpose()?.map(i64::cast_unsigned))
    }

    pub fn float(&mut self, name: &str) -> Result<Option<f32>> {
        let float = self.call(name, "Ljava/lang/Float;", "floatValue", "()F")?;
        Ok(float.map(JValueOwned::f).transpose()?)
    }

    pub fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        let flag = self.call(name, "Ljava/lang/Boolean;", "booleanValue", "()Z")?;
        Ok(flag.map(JValueOwned::z).transpose()?)
    }

    pub fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let Some(bytes) = self.get(name, "[B")? else { return Ok(Vec::new()) };
        Ok(self.env.convert_byte_array(<&JByteArray>::from(&*bytes))?)
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>> {
        self.get(name, "[B")?.map(|bytes| read_text(self.env, (&*bytes).into())).transpose()
    }

    pub fn texts(&mut self, name: &str) -> Result<Option<Vec<String>>> {
        self.get(name, "[[B")?.map(|array| read_texts(self.env, (&*array).into())).transpose()
    }

    pub fn tokens(&mut self, name: &str) -> Result<Option<Vec<u32>>> {
        self.get(name, "[I")?.map(|array| read_tokens(self.env, (&*array).into())).transpose()
    }

    pub fn floats(&mut self, name: &str) -> Result<Option<Vec<f32>>> {
        self.get(name, "[F")?.map(|array| read_floats(self.env, (&*array).into())).transpose()
    }

    /// The model behind a `Handle`. If that is closed, Java throws.
    pub fn model(&mut self, name: &str) -> Result<Option<Model>> {
        let Some(handle) = self.get(name, "Lsiskin/llm/Handle;")? else { return Ok(None) };
        let address = self.env.call_method(&handle, "hold", "()J", &[])?.j()?;
        // SAFETY: such fields hold only models' handles, and this one is held until it is released.
        let model = unsafe { model(address) }.clone();
        self.env.call_method(&handle, "release", "()V", &[])?;
        Ok(Some(model))
    }

    /// Shows `read` each object in an array, and says where it stands. It skips nulls.
    pub fn each(
        &mut self,
        name: &str,
        signature: &str,
        read: &mut dyn FnMut(usize, Fields) -> Result<()>,
    ) -> Result<()> {
        let Some(array) = self.get(name, signature)? else { return Ok(()) };
        let array = <&JObjectArray>::from(&*array);
        for index in 0..self.env.get_array_length(array)? {
            let element = self.env.get_object_array_element(array, index)?;
            let element = self.env.auto_local(element);
            if !element.is_null() {
                read(index as usize, Fields::new(self.env, &element))?;
            }
        }
        Ok(())
    }

    pub fn get(&mut self, name: &str, signature: &str) -> Result<Option<Local<'local>>> {
        let value = self.env.get_field(self.object, name, signature)?.l()?;
        Ok((!value.is_null()).then(|| self.env.auto_local(value)))
    }

    /// Calls a method of the object in a field.
    fn call(
        &mut self,
        name: &str,
        class: &str,
        method: &str,
        signature: &str,
    ) -> Result<Option<JValueOwned<'local>>> {
        let Some(object) = self.get(name, class)? else { return Ok(None) };
        Ok(Some(self.env.call_method(&object, method, signature, &[])?))
    }
}
