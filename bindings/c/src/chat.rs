//! A conversation as plain data.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::{Chat, Message};

use crate::arguments::{read_name, read_text};
use crate::error::{Result, create, free, guard, required, siskin_error};
use crate::model::siskin_model;
use crate::picture::siskin_picture;

/// The messages of a conversation.
pub struct siskin_chat(pub(crate) Chat);

/// Runs the body of a call that changes a conversation.
pub(crate) fn edit(
    chat: Option<&mut siskin_chat>,
    body: impl FnOnce(&mut Chat) -> Result<()>,
) -> Option<Box<siskin_error>> {
    guard(|| body(&mut required(chat, "chat")?.0))
}

/// The same, for a change that cannot fail.
pub(crate) fn set(
    chat: Option<&mut siskin_chat>,
    change: impl FnOnce(&mut Chat),
) -> Option<Box<siskin_error>> {
    guard(|| required(chat, "chat").map(|chat| change(&mut chat.0)))
}

/// Makes a conversation that has not begun.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_new(
    out: Option<&mut MaybeUninit<*mut siskin_chat>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_chat(Chat::new())))
}

/// Reads a JSON list of messages in OpenAI's form, or the body of a request with its messages,
/// tools and settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_chat_from_json(
    json: *const c_char,
    length: usize,
    out: Option<&mut MaybeUninit<*mut siskin_chat>>,
) -> Option<Box<siskin_error>> {
    // SAFETY: the text has that length.
    create(out, || Ok(siskin_chat(Chat::from_json(unsafe { read_text(json, length, "json") }?)?)))
}

/// Adds a message from "system", "user" or "assistant". Its text stays text, even where it spells
/// a control token.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_chat_push(
    chat: Option<&mut siskin_chat>,
    role: *const c_char,
    text: *const c_char,
    length: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: a name ends in NUL, and the text has that length.
        let (role, text) = unsafe { (read_name(role, "role")?, read_text(text, length, "text")?) };
        required(chat, "chat")?.0.push(match role {
            "system" => Message::system(text),
            "user" => Message::user(text),
            "assistant" => Message::assistant(text),
            _ => {
                let message = format!("the role must be system, user or assistant, not {role:?}");
                return Err(siskin_error::invalid(message));
            }
        });
        Ok(())
    })
}

/// Adds any message, as a JSON object in OpenAI's form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_chat_push_json(
    chat: Option<&mut siskin_chat>,
    json: *const c_char,
    length: usize,
) -> Option<Box<siskin_error>> {
    edit(chat, |chat| {
        // SAFETY: the text has that length.
        chat.push(Message::from_json(unsafe { read_text(json, length, "json") }?)?);
        Ok(())
    })
}

/// Adds a picture to the last message, which must be a user's. It comes after any others, and
/// before the text.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_add_picture(
    chat: Option<&mut siskin_chat>,
    picture: Option<&siskin_picture>,
) -> Option<Box<siskin_error>> {
    edit(chat, |chat| {
        let picture = required(picture, "picture")?.0.clone();
        if chat.messages().last().is_none_or(|last| last.role() != "user") {
            return Err(siskin_error::invalid("a picture needs a user's message to come last"));
        }
        if let Some(last) = chat.pop() {
            chat.push(last.with_picture(picture));
        }
        Ok(())
    })
}

/// Takes the last message off, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_pop(chat: Option<&mut siskin_chat>) -> Option<Box<siskin_error>> {
    guard(|| {
        required(chat, "chat")?.0.pop();
        Ok(())
    })
}

/// Drops the oldest turns if the conversation leaves fewer than `room` tokens of the model's context
/// for an answer. System messages and the user's last turn always stay. If even they do not fit,
/// that is an error and nothing is dropped.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_fit(
    chat: Option<&mut siskin_chat>,
    model: Option<&siskin_model>,
    room: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        required(model, "model")?.model.fit_chat(&mut required(chat, "chat")?.0, room)?;
        Ok(())
    })
}

/// The number of messages.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_length(chat: Option<&siskin_chat>) -> usize {
    chat.map_or(0, |chat| chat.0.messages().len())
}

/// Asks a model that can think before it answers to do so, or not to. Unless this is called, the
/// template decides.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_set_reasoning(
    chat: Option<&mut siskin_chat>,
    reasoning: bool,
) -> Option<Box<siskin_error>> {
    set(chat, |chat| chat.set_reasoning(reasoning))
}

/// Tells the template how hard to think, such as "low" or "high". This turns reasoning on, except
/// that "none" turns it off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_chat_set_reasoning_effort(
    chat: Option<&mut siskin_chat>,
    effort: *const c_char,
) -> Option<Box<siskin_error>> {
    edit(chat, |chat| {
        // SAFETY: a name ends in NUL.
        chat.set_reasoning_effort(unsafe { read_name(effort, "effort") }?);
        Ok(())
    })
}

/// Hands each key of a JSON object to the template as a variable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_chat_set_variables(
    chat: Option<&mut siskin_chat>,
    json: *const c_char,
    length: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: the text has that length.
    edit(chat, |chat| Ok(chat.set_variables(unsafe { read_text(json, length, "json") }?)?))
}

/// Says whether the prompt ends by inviting the model's turn, as it does by default.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_set_add_generation_prompt(
    chat: Option<&mut siskin_chat>,
    add: bool,
) -> Option<Box<siskin_error>> {
    set(chat, |chat| chat.set_add_generation_prompt(add))
}

/// Makes the prompt stop within the last message, so that the model goes on with its text.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_set_continue_final_message(
    chat: Option<&mut siskin_chat>,
    continues: bool,
) -> Option<Box<siskin_error>> {
    set(chat, |chat| chat.set_continue_final_message(continues))
}

/// Frees a conversation.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_free(chat: Option<Box<siskin_chat>>) {
    free(chat);
}
