//! From a request of the Messages API to one of Chat Completions.

use serde_json::{Map, Value, json};

use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::Fields;
use crate::commands::serve::turns::{self, Turns, picture_part, string, text_part, unknown_type};

const MESSAGES: &str = "messages";

/// Fields that the two share, such as `max_tokens` and `temperature`, stay as they are.
pub fn translate(mut fields: Fields) -> Result<Fields> {
    fields.refuse(&["container", "mcp_servers", "prefill"])?;
    fields.refuse(turns::CHAT_ONLY)?;
    let turns = conversation(&fields)?;
    let goes_on = |last: &Value| last["role"] == "assistant" && last["tool_calls"].is_null();
    fields.set("continue_final_message", turns.last().is_some_and(goes_on));
    fields.set(MESSAGES, turns.into_value());

    let stops = json!(fields.texts("stop_sequences")?);
    fields.set("stop", stops);
    let tools = fields.list("tools")?.iter().map(tool).collect::<Result<Value>>()?;
    fields.set("tools", tools);
    choose_tool(&mut fields)?;
    think(&mut fields)?;
    let newer = fields.raw("output_config").map(|it| &it["format"]).filter(|it| !it.is_null());
    if let Some(format) = newer.or(fields.raw("output_format")) {
        if format["type"] != "json_schema" {
            return Err(unknown_type("output_config", format));
        }
        fields.set("response_format", json!({"type": "json_schema", "json_schema": format}));
    }
    Ok(fields)
}

fn conversation(fields: &Fields) -> Result<Turns> {
    let (mut turns, messages) = (Turns::default(), fields.list(MESSAGES)?);
    if messages.is_empty() {
        return Err(ApiError::in_field(MESSAGES, "expected at least one message"));
    }
    if let Some(system) = fields.raw("system").filter(|it| **it != "" && **it != json!([])) {
        turns.say("system", turns::parts("system", system, part)?);
    }
    for message in messages {
        let blocks = turns::parts(MESSAGES, &message["content"], |block| Ok(block.clone()))?;
        match message["role"].as_str() {
            Some("assistant") => blocks.iter().try_for_each(|it| assistant(&mut turns, it))?,
            Some(role @ ("user" | "system")) => user_turn(&mut turns, role, &blocks)?,
            _ => return Err(ApiError::in_field(MESSAGES, "a role must be user or assistant")),
        }
    }
    Ok(turns)
}

fn assistant(turns: &mut Turns, block: &Value) -> Result<()> {
    let text = |key| string(MESSAGES, block, key);
    match block["type"].as_str() {
        Some("text") => turns.answer("content", text("text")?),
        Some("thinking") => turns.answer("reasoning_content", text("thinking")?),
        // Only the model that wrote it could read it.
        Some("redacted_thinking") => {}
        Some("tool_use") => turns.call(text("id")?, text("name")?, &block["input"].to_string()),
        _ => return Err(unknown_type(MESSAGES, block)),
    }
    Ok(())
}

/// The results of calls come first, and the user's own words are a turn after them.
fn user_turn(turns: &mut Turns, role: &str, blocks: &[Value]) -> Result<()> {
    let mut own = Vec::new();
    for block in blocks {
        if block["type"] != "tool_result" {
            own.push(part(block)?);
            continue;
        }
        let mut parts = Vec::from_iter((block["is_error"] == true).then(|| text_part("Error:")));
        if !block["content"].is_null() {
            parts.extend(turns::parts(MESSAGES, &block["content"], part)?);
        }
        own.extend(turns.result(string(MESSAGES, block, "tool_use_id")?, parts));
    }
    if !own.is_empty() {
        turns.say(role, own);
    }
    Ok(())
}

fn part(block: &Value) -> Result<Value> {
    let source = |key| string(MESSAGES, &block["source"], key);
    Ok(match (block["type"].as_str(), block["source"]["type"].as_str()) {
        (Some("text"), _) => text_part(string(MESSAGES, block, "text")?),
        (Some("image"), Some("base64")) => {
            picture_part(&format!("data:;base64,{}", source("data")?))
        }
        (Some("image"), Some("url")) => picture_part(source("url")?),
        (Some("document"), Some("text")) => text_part(source("data")?),
        (Some(kind @ ("image" | "document")), from) => {
            let fault = format!(
                "a block of type {kind} from {:.40} is not supported",
                from.unwrap_or("nothing")
            );
            return Err(ApiError::in_field(MESSAGES, fault));
        }
        _ => return Err(unknown_type(MESSAGES, block)),
    })
}

fn tool(tool: &Value) -> Result<Value> {
    match tool["type"].as_str() {
        None | Some("custom") => turns::function(tool, "input_schema"),
        Some(_) => Err(unknown_type("tools", tool)),
    }
}

fn choose_tool(fields: &mut Fields) -> Result<()> {
    const FIELD: &str = "tool_choice";
    let Some(choice) = fields.raw(FIELD) else { return Ok(()) };
    let is_single = choice["disable_parallel_tool_use"] == true;
    let choice = match choice["type"].as_str() {
        Some(same @ ("auto" | "none")) => same.into(),
        Some("any") => "required".into(),
        Some("tool") => {
            json!({"type": "function", "function": {"name": string(FIELD, choice, "name")?}})
        }
        _ => return Err(unknown_type(FIELD, choice)),
    };
    fields.set(FIELD, choice);
    fields.set("parallel_tool_calls", !is_single);
    Ok(())
}

fn think(fields: &mut Fields) -> Result<()> {
    const VARIABLES: &str = "chat_template_kwargs";
    let thinking = fields.raw("thinking").unwrap_or(&Value::Null);
    let effort = fields.raw("output_config").map_or(Value::Null, |it| it["effort"].clone());
    match thinking["type"].as_str() {
        Some("disabled") => fields.set("reasoning_effort", "none"),
        Some("enabled") if effort.is_null() => {
            let mut variables = fields.get::<Map<_, _>>(VARIABLES)?.unwrap_or_default();
            variables.insert("enable_thinking".into(), true.into());
            fields.set(VARIABLES, variables);
        }
        Some("enabled" | "adaptive") => fields.set("reasoning_effort", effort),
        None if thinking.is_null() => fields.set("reasoning_effort", effort),
        _ => return Err(unknown_type("thinking", thinking)),
    }
    Ok(())
}
