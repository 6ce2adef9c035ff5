//! Reading Java's options and conversations, whose private fields are named here.

use jni::JNIEnv;
use jni::objects::{JByteArray, JObject, JObjectArray, JValueOwned};
use siskin_llm::{Chat, GenerateOptions, JsonSchema, Message, Model, ModelBuilder, Sampling};

use crate::boundary::{Result, read_text};

/// An object whose fields are null until they are set.
pub struct Fields<'a, 'local> {
    env: &'a mut JNIEnv<'local>,
    object: &'a JObject<'a>,
}

impl<'a, 'local> Fields<'a, 'local> {
    pub fn new(env: &'a mut JNIEnv<'local>, object: &'a JObject<'a>) -> Self {
        Self { env, object }
    }

    /// Reads a `LoadOptions`, but for its listener.
    pub fn model_builder(mut self) -> Result<ModelBuilder> {
        let mut builder = Model::builder();
        builder = set(builder, ModelBuilder::threads, self.count("threads")?);
        builder = set(builder, ModelBuilder::context_size, self.count("contextSize")?);
        builder = set(builder, ModelBuilder::batch_size, self.count("batchSize")?);
        builder = set(builder, ModelBuilder::kernels, self.text("kernels")?);
        builder = set(builder, ModelBuilder::chat_template, self.text("chatTemplate")?);
        Ok(set(builder, ModelBuilder::packed_cache, self.text("packedCache")?))
    }

    /// Reads a `GenerateOptions`.
    pub fn generate_options(mut self, model: &Model) -> Result<GenerateOptions> {
        let mut options = GenerateOptions::new().sampling(self.sampling()?);
        options = set(options, GenerateOptions::max_tokens, self.count("maxTokens")?);
        options = set(options, GenerateOptions::split_reasoning, self.flag("splitReasoning")?);
        let schema =
            self.text("jsonSchema")?.map(|json| JsonSchema::new(model, &json)).transpose()?;
        options = set(options, GenerateOptions::json_schema, schema.as_ref());
        Ok(self.texts("stops")?.into_iter().fold(options, GenerateOptions::stop))
    }

    /// Reads a `Chat.Snapshot`.
    pub fn chat(mut self) -> Result<Chat> {
        let mut chat = Chat::new();
        for message in self.texts("rolesAndTexts")?.chunks(2) {
            chat.push(match &*message[0] {
                "system" => Message::system(&message[1]),
                "user" => Message::user(&message[1]),
                _ => Message::assistant(&message[1]),
            });
        }
        if let Some(reasoning) = self.flag("reasoning")? {
            chat.set_reasoning(reasoning);
        }
        Ok(chat)
    }

    fn sampling(&mut self) -> Result<Sampling> {
        let mut sampling = Sampling::new();
        sampling = set(sampling, Sampling::temperature, self.float("temperature")?);
        sampling = set(sampling, Sampling::top_k, self.count("topK")?);
        sampling = set(sampling, Sampling::top_p, self.float("topP")?);
        sampling = set(sampling, Sampling::min_p, self.float("minP")?);
        sampling = set(sampling, Sampling::repeat_last_n, self.count("repeatLastN")?);
        sampling = set(sampling, Sampling::repeat_penalty, self.float("repeatPenalty")?);
        sampling = set(sampling, Sampling::presence_penalty, self.float("presencePenalty")?);
        sampling = set(sampling, Sampling::frequency_penalty, self.float("frequencyPenalty")?);
        let seed = self.unbox("seed", "Long", "longValue", "()J", JValueOwned::j)?;
        sampling = set(sampling, Sampling::seed, seed.map(i64::cast_unsigned));
        sampling.check()?;
        Ok(sampling)
    }

    /// Java has refused negative ones.
    fn count(&mut self, name: &str) -> Result<Option<usize>> {
        let count = self.unbox(name, "Integer", "intValue", "()I", JValueOwned::i)?;
        Ok(count.map(|count| count as usize))
    }

    fn float(&mut self, name: &str) -> Result<Option<f32>> {
        self.unbox(name, "Float", "floatValue", "()F", JValueOwned::f)
    }

    fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        self.unbox(name, "Boolean", "booleanValue", "()Z", JValueOwned::z)
    }

    fn unbox<T>(
        &mut self,
        name: &str,
        class: &str,
        method: &str,
        signature: &str,
        convert: fn(JValueOwned<'local>) -> jni::errors::Result<T>,
    ) -> Result<Option<T>> {
        let Some(boxed) = self.get(name, &format!("Ljava/lang/{class};"))? else { return Ok(None) };
        let boxed = self.env.auto_local(boxed);
        Ok(Some(convert(self.env.call_method(&boxed, method, signature, &[])?)?))
    }

    fn text(&mut self, name: &str) -> Result<Option<String>> {
        self.get(name, "[B")?.map(|bytes| read_text(self.env, &bytes.into())).transpose()
    }

    fn texts(&mut self, name: &str) -> Result<Vec<String>> {
        let Some(array) = self.get(name, "[[B")?.map(JObjectArray::from) else { return Ok(vec![]) };
        let texts = (0..self.env.get_array_length(&array)?).map(|index| {
            // A native method may hold only so many references at once.
            let bytes = self.env.get_object_array_element(&array, index)?;
            read_text(self.env, &self.env.auto_local(JByteArray::from(bytes)))
        });
        texts.collect()
    }

    pub fn get(&mut self, name: &str, signature: &str) -> Result<Option<JObject<'local>>> {
        let value = self.env.get_field(self.object, name, signature)?.l()?;
        Ok((!value.is_null()).then_some(value))
    }
}

fn set<B, V>(builder: B, setter: impl FnOnce(B, V) -> B, value: Option<V>) -> B {
    match value {
        Some(value) => setter(builder, value),
        None => builder,
    }
}
