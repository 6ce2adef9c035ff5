//! Reading Java's options and conversations, whose private fields are named here.

use jni::JNIEnv;
use jni::objects::{JByteArray, JObject, JObjectArray, JValueOwned};
use siskin_llm::{
    Chat, DeviceChoice, GenerateOptions, JsonSchema, Message, Model, ModelBuilder, Sampling,
};

use crate::boundary::{Result, read_text};

/// An object whose fields are null until they are set. Folding a field into a builder calls the
/// setter only if it has been.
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
        builder = self.count("threads")?.into_iter().fold(builder, ModelBuilder::threads);
        builder = self.count("contextSize")?.into_iter().fold(builder, ModelBuilder::context_size);
        builder = self.count("batchSize")?.into_iter().fold(builder, ModelBuilder::batch_size);
        builder = self.text("kernels")?.into_iter().fold(builder, ModelBuilder::kernels);
        let device = self.text("device")?.map(|name| name.parse::<DeviceChoice>()).transpose()?;
        builder = device.into_iter().fold(builder, ModelBuilder::device);
        builder = self.count("gpuLayers")?.into_iter().fold(builder, ModelBuilder::gpu_layers);
        builder = self.text("deviceCache")?.into_iter().fold(builder, ModelBuilder::device_cache);
        builder = self.text("chatTemplate")?.into_iter().fold(builder, ModelBuilder::chat_template);
        Ok(self.text("packedCache")?.into_iter().fold(builder, ModelBuilder::packed_cache))
    }

    /// Reads a `GenerateOptions`.
    pub fn generate_options(mut self, model: &Model) -> Result<GenerateOptions> {
        let mut options = GenerateOptions::new().sampling(self.sampling()?);
        options = self.count("maxTokens")?.into_iter().fold(options, GenerateOptions::max_tokens);
        options = self
            .flag("splitReasoning")?
            .into_iter()
            .fold(options, GenerateOptions::split_reasoning);
        let schema =
            self.text("jsonSchema")?.map(|json| JsonSchema::new(model, &json)).transpose()?;
        options = schema.iter().fold(options, GenerateOptions::json_schema);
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
        sampling = self.float("temperature")?.into_iter().fold(sampling, Sampling::temperature);
        sampling = self.count("topK")?.into_iter().fold(sampling, Sampling::top_k);
        sampling = self.float("topP")?.into_iter().fold(sampling, Sampling::top_p);
        sampling = self.float("minP")?.into_iter().fold(sampling, Sampling::min_p);
        sampling = self.count("repeatLastN")?.into_iter().fold(sampling, Sampling::repeat_last_n);
        sampling =
            self.float("repeatPenalty")?.into_iter().fold(sampling, Sampling::repeat_penalty);
        sampling =
            self.float("presencePenalty")?.into_iter().fold(sampling, Sampling::presence_penalty);
        sampling =
            self.float("frequencyPenalty")?.into_iter().fold(sampling, Sampling::frequency_penalty);
        let seed = self.unbox("seed", "Long", "longValue", "()J", JValueOwned::j)?;
        sampling = seed.map(i64::cast_unsigned).into_iter().fold(sampling, Sampling::seed);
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
