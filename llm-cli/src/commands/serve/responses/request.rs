//! From a request of the Responses API to one of Chat Completions.

use serde_json::{Value, json};

use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;
use crate::commands::serve::turns::{self, Turns, picture_part, string, text_part, unknown_type};

pub const INPUT: &str = "input";

/// The request's own items. A text is one message.
pub fn items(fields: &Fields) -> Result<Vec<Value>> {
    match fields.raw(INPUT) {
        Some(Value::String(text)) => Ok(vec![json!({"role": "user", "content": text})]),
        _ => Ok(fields.list(INPUT)?.into()),
    }
}

/// `items` are the whole conversation. Fields that the two share stay as they are.
pub fn translate(mut fields: Fields, items: &[Value]) -> Result<Fields> {
    fields.refuse(&["background", "conversation", "prompt", "moderation", "context_management"])?;
    fields.refuse(turns::CHAT_ONLY)?;
    if fields.list("include")?.contains(&"message.output_text.logprobs".into()) {
        return Err(ApiError::in_field("include", "logprobs are only in /v1/chat/completions"));
    }
    let turns = conversation(fields.get("instructions")?, items)?;
    fields.set("messages", turns.into_value());
    fields.set("max_tokens", fields.get::<u64>("max_output_tokens")?);
    let effort = fields.raw("reasoning").map(|reasoning| reasoning["effort"].clone());
    fields.set("reasoning_effort", effort);

    let tool = |tool: &Value| match tool["type"] == "function" {
        true => turns::function(tool, "parameters"),
        false => Err(unknown_type("tools", tool)),
    };
    let tools = fields.list("tools")?.iter().map(tool).collect::<Result<Value>>()?;
    fields.set("tools", tools);
    if let Some(choice) = fields.raw("tool_choice").filter(|choice| !choice.is_string()) {
        if choice["type"] != "function" {
            return Err(unknown_type("tool_choice", choice));
        }
        let name = string("tool_choice", choice, "name")?;
        fields.set("tool_choice", json!({"type": "function", "function": {"name": name}}));
    }
    if let Some(format) = fields.raw("text").map(|it| &it["format"]).filter(|it| !it.is_null()) {
        fields.set("response_format", json!({"type": format["type"], "json_schema": format}));
    }
    Ok(fields)
}

fn conversation(instructions: Option<&str>, items: &[Value]) -> Result<Turns> {
    if items.is_empty() {
        return Err(ApiError::in_field(INPUT, "expected a text, or at least one item"));
    }
    let (mut turns, mut pictures) = (Turns::default(), Vec::new());
    // Many templates take only one system message, and only as the first.
    let is_rule = |item: &&Value| item["role"] == "system" || item["role"] == "developer";
    let mut rules = Vec::from_iter(instructions.map(text_part));
    for item in items.iter().take_while(is_rule) {
        rules.extend(turns::parts(INPUT, &item["content"], part)?);
    }
    if !rules.is_empty() {
        turns.say("system", rules);
    }
    let mut rest = items.iter().skip_while(is_rule).peekable();
    while let Some(item) = rest.next() {
        pictures.extend(add(&mut turns, item)?);
        if !pictures.is_empty() && rest.peek().is_none_or(|next| next["type"] != item["type"]) {
            turns.say("user", std::mem::take(&mut pictures));
        }
    }
    Ok(turns)
}

/// It gives back the pictures in a call's output.
fn add(turns: &mut Turns, item: &Value) -> Result<Vec<Value>> {
    let (text, parts) =
        (|key| string(INPUT, item, key), |key: &str| turns::parts(INPUT, &item[key], part));
    let mut answer = |field, key: &str| -> Result<()> {
        parts(key)?
            .iter()
            .try_for_each(|it| string(INPUT, it, "text").map(|text| turns.answer(field, text)))
    };
    match item["type"].as_str().unwrap_or("message") {
        "message" if item["role"] == "assistant" => answer("content", "content")?,
        "reasoning" => {
            let has = |key: &&str| item[*key].as_array().is_some_and(|parts| !parts.is_empty());
            ["content", "summary"]
                .into_iter()
                .find(has)
                .map_or(Ok(()), |key| answer("reasoning_content", key))?;
        }
        "message" => match text("role")? {
            role @ ("user" | "system" | "developer") => turns.say(role, parts("content")?),
            role => return Err(ApiError::in_field(INPUT, format_args!("unknown role {role:.40}"))),
        },
        "function_call" => turns.call(text("call_id")?, text("name")?, text("arguments")?),
        "function_call_output" => return Ok(turns.result(text("call_id")?, parts("output")?)),
        _ => return Err(unknown_type(INPUT, item)),
    }
    Ok(Vec::new())
}

fn part(part: &Value) -> Result<Value> {
    let text = |key| string(INPUT, part, key);
    Ok(match part["type"].as_str() {
        Some("input_text" | "output_text" | "reasoning_text" | "summary_text" | "text") => {
            text_part(text("text")?)
        }
        Some("refusal") => text_part(text("refusal")?),
        Some("input_image") => picture_part(text("image_url")?),
        _ => return Err(unknown_type(INPUT, part)),
    })
}
