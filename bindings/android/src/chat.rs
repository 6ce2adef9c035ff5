//! Reading prompts: texts, conversations, and the pictures in those.

use jni::JNIEnv;
use jni::objects::{JClass, JObject};
use serde_json::{Map, Value};
use siskin_llm::{Chat, Message, Model, Picture, Prompt, ToolChoice};

use crate::boundary::{Result, guard, int, read_text};
use crate::fields::Fields;
use crate::objects::ints;

/// Reads a prompt, which Java passes as the bytes of a text or as a `Chat.Snapshot`.
pub fn read_prompt<'local>(
    env: &mut JNIEnv<'local>,
    model: &Model,
    prompt: &JObject<'local>,
) -> Result<Prompt> {
    if env.is_instance_of(prompt, "[B")? {
        return Ok(Prompt::text(read_text(env, prompt.into())?));
    }
    let chat = read_chat(Fields::new(env, prompt))?;
    let is_prefix = Fields::new(env, prompt).flag("isPrefix")? == Some(true);
    Ok(if is_prefix { model.chat_prefix(&chat) } else { model.chat_prompt(&chat) }?)
}

/// Reads a `Chat.Snapshot`.
pub fn read_chat(mut fields: Fields) -> Result<Chat> {
    let mut chat = Chat::new();
    for message in messages(&mut fields)? {
        chat.push(message);
    }
    if let Some(json) = fields.text("tools")? {
        chat.set_tools(&json)?;
    }
    chat.set_tool_choice(match (fields.text("toolName")?, fields.text("toolChoice")?.as_deref()) {
        (Some(name), _) => ToolChoice::Named(name),
        (_, Some("none")) => ToolChoice::None,
        (_, Some("required")) => ToolChoice::Required,
        _ => ToolChoice::Auto,
    });
    if let Some(parallel) = fields.flag("parallelToolCalls")? {
        chat.set_parallel_tool_calls(parallel);
    }
    for json in fields.texts("variables")?.unwrap_or_default() {
        chat.set_variables(&json)?;
    }
    if let Some(effort) = fields.text("reasoningEffort")? {
        chat.set_reasoning_effort(effort);
    }
    if let Some(reasoning) = fields.flag("reasoning")? {
        chat.set_reasoning(reasoning);
    }
    if fields.flag("continueFinalMessage")? == Some(true) {
        chat.set_continue_final_message(true);
    }
    Ok(chat)
}

fn messages(fields: &mut Fields) -> Result<Vec<Message>> {
    let texts = fields.texts("rolesAndTexts")?.unwrap_or_default();
    let mut messages = Vec::new();
    for pair in texts.chunks(2) {
        let text = pair[1].clone();
        messages.push(match &*pair[0] {
            "system" => Message::system(text),
            "user" => Message::user(text),
            "json" => Message::from_json(&text)?,
            _ => Message::assistant(text),
        });
    }
    fields.each("details", "[Lsiskin/llm/Chat$Details;", &mut |index, details| {
        messages[index] = detailed_message(&texts[2 * index], &texts[2 * index + 1], details)?;
        Ok(())
    })?;
    Ok(messages)
}

/// Reads a `Chat.Details`, and makes its message in OpenAI's form.
fn detailed_message(role: &str, text: &str, mut details: Fields) -> Result<Message> {
    let mut message = Map::new();
    set(&mut message, "role", role.into());
    set(&mut message, "content", text.into());
    let keys =
        [("reasoning", "reasoning_content"), ("callId", "tool_call_id"), ("toolName", "name")];
    for (field, key) in keys {
        if let Some(text) = details.text(field)? {
            set(&mut message, key, text.into());
        }
    }
    if let Some(calls) = details.texts("calls")? {
        set(&mut message, "tool_calls", Value::Array(calls.chunks(3).map(tool_call).collect()));
    }
    let mut message = Message::from_json(&Value::Object(message).to_string())?;
    details.each("pictures", "[Lsiskin/llm/Picture;", &mut |_, fields| {
        message = message.clone().with_picture(picture(fields)?);
        Ok(())
    })?;
    Ok(message)
}

/// Takes an id, a name and the arguments.
fn tool_call(texts: &[String]) -> Value {
    let (mut call, mut function) = (Map::new(), Map::new());
    set(&mut function, "name", texts[1].as_str().into());
    set(&mut function, "arguments", texts[2].as_str().into());
    set(&mut call, "id", texts[0].as_str().into());
    set(&mut call, "type", "function".into());
    set(&mut call, "function", function.into());
    call.into()
}

fn set(object: &mut Map<String, Value>, key: &str, value: Value) {
    object.insert(key.into(), value);
}

fn picture(mut fields: Fields) -> Result<Picture> {
    let bytes = fields.bytes("bytes")?;
    let Some(depth) = fields.count("depth")? else { return Ok(Picture::from_bytes(bytes)?) };
    let (width, height) = (fields.count("width")?, fields.count("height")?);
    let make = if depth == 3 { Picture::from_rgb } else { Picture::from_rgba };
    Ok(make(width.unwrap_or(0), height.unwrap_or(0), &bytes)?)
}

/// Checks a picture, and returns its width and its height.
#[unsafe(no_mangle)]
extern "system" fn Java_siskin_llm_Native_pictureSize<'local>(
    env: JNIEnv<'local>,
    _: JClass,
    object: JObject<'local>,
) -> JObject<'local> {
    guard(env, |env| {
        let picture = picture(Fields::new(env, &object))?;
        Ok(ints(env, &[picture.width(), picture.height()].map(int))?.forget())
    })
}
