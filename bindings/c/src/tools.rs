//! Offering tools, and putting their calls and results into a conversation.

use std::ffi::c_char;

use serde_json::{Value, json};
use siskin_llm::{Message, ToolChoice};

use crate::arguments::{read_array, read_name, read_text};
use crate::chat::{edit, set, siskin_chat};
use crate::error::{Result, siskin_error};

/// The model decides whether to call tools. This is the default.
pub const SISKIN_TOOL_CHOICE_AUTO: i32 = 0;
/// The tools are left out of the prompt.
pub const SISKIN_TOOL_CHOICE_NONE: i32 = 1;
/// The answer is one call or more.
pub const SISKIN_TOOL_CHOICE_REQUIRED: i32 = 2;
/// The answer is one call of a tool that is named.
pub const SISKIN_TOOL_CHOICE_NAMED: i32 = 3;

/// A whole call of a tool. Each of its texts ends in NUL.
#[repr(C)]
pub struct siskin_tool_call {
    /// Any name for this call, by which its result refers to it.
    pub id: *const c_char,
    /// The tool.
    pub name: *const c_char,
    /// A JSON object.
    pub arguments: *const c_char,
}

impl siskin_tool_call {
    /// # Safety
    ///
    /// Each text is NULL, or ends in NUL.
    unsafe fn to_json(&self) -> Result<Value> {
        // SAFETY: the caller's promise.
        let read = |text, name| unsafe { read_name(text, name) };
        let (id, name) = (read(self.id, "a call's id")?, read(self.name, "a call's name")?);
        let function =
            json!({"name": name, "arguments": read(self.arguments, "a call's arguments")?});
        Ok(json!({"id": id, "type": "function", "function": function}))
    }
}

/// Offers tools to the model, as a JSON list in OpenAI's form. Its calls then come in the pieces'
/// tool calls, and not as text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_chat_set_tools(
    chat: Option<&mut siskin_chat>,
    json: *const c_char,
    length: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: the text has that length.
    edit(chat, |chat| Ok(chat.set_tools(unsafe { read_text(json, length, "json") }?)?))
}

/// Says whether the model must call a tool: one of the SISKIN_TOOL_CHOICE values. `name` is the
/// tool for SISKIN_TOOL_CHOICE_NAMED, and otherwise NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_chat_set_tool_choice(
    chat: Option<&mut siskin_chat>,
    choice: i32,
    name: *const c_char,
) -> Option<Box<siskin_error>> {
    edit(chat, |chat| {
        chat.set_tool_choice(match choice {
            SISKIN_TOOL_CHOICE_NAMED => {
                // SAFETY: a name ends in NUL.
                ToolChoice::Named(unsafe { read_name(name, "name") }?.into())
            }
            _ if !name.is_null() => {
                return Err(siskin_error::invalid("a name needs SISKIN_TOOL_CHOICE_NAMED"));
            }
            SISKIN_TOOL_CHOICE_AUTO => ToolChoice::Auto,
            SISKIN_TOOL_CHOICE_NONE => ToolChoice::None,
            SISKIN_TOOL_CHOICE_REQUIRED => ToolChoice::Required,
            _ => return Err(siskin_error::invalid(format!("{choice} is not a tool choice"))),
        });
        Ok(())
    })
}

/// Says whether one answer may hold several calls. By default it may.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_set_parallel_tool_calls(
    chat: Option<&mut siskin_chat>,
    parallel: bool,
) -> Option<Box<siskin_error>> {
    set(chat, |chat| chat.set_parallel_tool_calls(parallel))
}

/// Adds the assistant's message that made `count` calls, with any text that came before them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_chat_push_tool_calls(
    chat: Option<&mut siskin_chat>,
    text: *const c_char,
    length: usize,
    calls: *const siskin_tool_call,
    count: usize,
) -> Option<Box<siskin_error>> {
    edit(chat, |chat| {
        // SAFETY: the text has that length, and there are that many calls.
        let (text, calls) =
            unsafe { (read_text(text, length, "text")?, read_array(calls, count, "calls")?) };
        // SAFETY: a call's texts end in NUL.
        let calls: Result<Vec<_>> = calls.iter().map(|call| unsafe { call.to_json() }).collect();
        let message = json!({"role": "assistant", "content": text, "tool_calls": calls?});
        chat.push(Message::from_json(&message.to_string())?);
        Ok(())
    })
}

/// Adds the result of the call that has this id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_chat_push_tool_result(
    chat: Option<&mut siskin_chat>,
    id: *const c_char,
    text: *const c_char,
    length: usize,
) -> Option<Box<siskin_error>> {
    edit(chat, |chat| {
        // SAFETY: a name ends in NUL, and the text has that length.
        let (id, text) = unsafe { (read_name(id, "id")?, read_text(text, length, "text")?) };
        let message = json!({"role": "tool", "tool_call_id": id, "content": text});
        chat.push(Message::from_json(&message.to_string())?);
        Ok(())
    })
}
