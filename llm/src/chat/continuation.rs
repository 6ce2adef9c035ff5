//! A prompt that stops inside the final message, so that the model continues it.
//!
//! As in transformers, a tag is added to that message's text, and the rendering is cut at the tag.

use serde_json::{Value, json};

use crate::{Error, ErrorKind, Result};

/// Renders `data`, the template's variables, as far as the end of its final message's text.
pub(super) fn render(data: &Value, render: impl Fn(&Value) -> Result<String>) -> Result<String> {
    // No text holds these digits by chance, and no change of case hides them.
    let tag = fastrand::u128(1 << 127..).to_string();
    let mut tagged = data.clone();
    if let Some(message) = tagged["messages"].as_array_mut().and_then(|all| all.last_mut()) {
        // The space shows whether the template trims the text.
        append(message, &format!("{tag} "))?;
    }
    let text = render(&tagged)?;
    let Some((before, after)) = text.rsplit_once(&tag) else {
        let message = "the chat template leaves out the final message, so it cannot be continued";
        return Err(Error::new(ErrorKind::Template, message));
    };
    let kept = if after.starts_with(' ') { before } else { before.trim_end() };
    Ok(kept.replace(&tag, ""))
}

fn append(message: &mut Value, tag: &str) -> Result<()> {
    let refuse = |why| Err(Error::invalid_input(format!("continue_final_message: {why}")));
    if message["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty()) {
        return refuse("a message with tool calls cannot be continued");
    }
    match &mut message["content"] {
        Value::String(text) => text.push_str(tag),
        Value::Array(parts) => match parts.last_mut().and_then(|part| part.get_mut("text")) {
            Some(Value::String(text)) => text.push_str(tag),
            _ => parts.push(json!({"type": "text", "text": tag})),
        },
        content @ Value::Null => *content = tag.into(),
        _ => return refuse("the final message's content is not text"),
    }
    Ok(())
}
