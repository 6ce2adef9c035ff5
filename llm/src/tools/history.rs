//! Puts a conversation's earlier calls in the form that its template can take, whichever server or
//! model made them.

use std::collections::VecDeque;
use std::mem;

use serde_json::{Map, Value, json};

use super::Format;
use super::formats::{History, Several};
use super::literal::Literal;

/// Mistral's templates refuse an id of any other length.
const ID_LENGTH: usize = 9;

pub(crate) type Fields = Map<String, Value>;

pub(crate) fn adapt_calls(mut messages: Vec<Fields>, format: Option<&Format>) -> Vec<Fields> {
    for message in &mut messages {
        if calls(message).is_empty() {
            message.shift_remove("tool_calls");
        }
        let functions = calls(message).iter_mut().filter_map(|call| call.get_mut("function"));
        for function in functions.filter(|function| function.is_object()) {
            function["arguments"] = as_object(function["arguments"].take());
        }
    }
    let Some(format) = format else { return messages };
    if format.several == Several::Never {
        messages = one_call_each(messages);
    }
    match format.history {
        History::AsOpenAi => {}
        History::ShortIds => shorten_ids(&mut messages),
        History::Metadata => messages = messages.into_iter().flat_map(as_metadata).collect(),
    }
    messages
}

/// A call becomes a message of its own, after any text.
fn as_metadata(mut message: Fields) -> impl Iterator<Item = Fields> {
    if message["role"] == "tool" {
        message["role"] = "observation".into();
    }
    let call = message.shift_remove("tool_calls").map(|calls| {
        let function = calls[0].get("function").unwrap_or(&calls[0]);
        let mut call = message.clone();
        call.insert("metadata".into(), function["name"].clone());
        call.insert("content".into(), function["arguments"].to_string().into());
        call
    });
    let is_empty = call.is_some() && message.get("content").is_none_or(|text| text == "");
    (!is_empty).then_some(message).into_iter().chain(call)
}

fn calls(message: &mut Fields) -> &mut [Value] {
    message.get_mut("tool_calls").and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Templates go through arguments by key. OpenAI's are text, which may have been cut short.
fn as_object(arguments: Value) -> Value {
    match &arguments {
        Value::Object(_) => arguments,
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => match serde_json::from_str(text) {
            Ok(parsed) => as_object(parsed),
            Err(_) => completed(text).unwrap_or_else(|| json!({"arguments": text})),
        },
        _ => json!({"arguments": arguments}),
    }
}

/// Closes what is open, after dropping the least that it must, such as a key with no value.
fn completed(text: &str) -> Option<Value> {
    const TRIES: usize = 64;
    let ends = text.char_indices().rev().map(|(start, last)| start + last.len_utf8());
    let closed = |end| serde_json::from_str(&Literal::close(&text[..end])?).ok();
    ends.take(TRIES).filter(|_| text.trim_start().starts_with('{')).find_map(closed)
}

/// A call or a result that has no id gets the next in order.
fn shorten_ids(messages: &mut [Fields]) {
    let mut unanswered = VecDeque::new();
    for (index, message) in messages.iter_mut().enumerate() {
        for (number, call) in calls(message).iter_mut().filter(|it| it.is_object()).enumerate() {
            let place = json!([index, number]);
            call["id"] = short_id(call.get("id").filter(|id| !id.is_null()).unwrap_or(&place));
            unanswered.push_back(call["id"].clone());
        }
        if message["role"] == "tool" {
            let given = message.get("tool_call_id").filter(|id| !id.is_null()).map(short_id);
            let id =
                given.or(unanswered.front().cloned()).unwrap_or_else(|| short_id(&json!(index)));
            unanswered.retain(|other| *other != id);
            message.insert("tool_call_id".into(), id);
        }
    }
}

/// The same for each request, so that the prompt's start can be reused.
fn short_id(id: &Value) -> Value {
    if id
        .as_str()
        .is_some_and(|id| id.len() == ID_LENGTH && id.bytes().all(|it| it.is_ascii_alphanumeric()))
    {
        return id.clone();
    }
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
    let mut random =
        fastrand::Rng::with_seed(id.to_string().bytes().fold(0xCBF2_9CE4_8422_2325, fnv));
    String::from_iter((0..ID_LENGTH).map(|_| random.alphanumeric())).into()
}

/// Gives each call a message of its own, followed by its result.
fn one_call_each(messages: Vec<Fields>) -> Vec<Fields> {
    let (mut rest, mut split) = (VecDeque::from(messages), Vec::new());
    while let Some(mut message) = rest.pop_front() {
        let calls = calls(&mut message).to_vec();
        if calls.len() < 2 {
            split.push(message);
            continue;
        }
        let count = rest.iter().take_while(|message| message["role"] == "tool").count();
        let mut results = VecDeque::from_iter(rest.drain(..count));
        for call in calls {
            let own = results.iter().position(|it| it.get("tool_call_id") == call.get("id"));
            message.insert("tool_calls".into(), json!([call]));
            let next = [("role".into(), message["role"].clone()), ("content".into(), "".into())];
            split.push(mem::replace(&mut message, Map::from_iter(next)));
            split.extend(own.and_then(|index| results.remove(index)));
        }
        split.extend(results);
    }
    split
}
