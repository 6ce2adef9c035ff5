//! A conversation as plain data.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::{Chat, Message};

use crate::arguments::{read_name, read_text};
use crate::error::{create, free, guard, required, siskin_error};
use crate::model::siskin_model;

/// The messages of a conversation.
pub struct siskin_chat(pub(crate) Chat);

/// Makes a conversation that has not begun.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_new(
    out: Option<&mut MaybeUninit<*mut siskin_chat>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_chat(Chat::new())))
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
    guard(|| {
        required(chat, "chat")?.0.set_reasoning(reasoning);
        Ok(())
    })
}

/// Frees a conversation.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_chat_free(chat: Option<Box<siskin_chat>>) {
    free(chat);
}
