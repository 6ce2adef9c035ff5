//! Puts a conversation's earlier calls in the form that its template can take, whichever server or
//! model made them.

use std::collections::{HashMap, VecDeque};
use std::mem;

use serde_json::{Map, Value, json};

use super::Format;
use super::formats::{History, Several};
use super::literal::Literal;

/// Mistral's templates refuse an id of any other length.
const ID_LENGTH: usize = 9;
/// Some clients encode arguments as JSON twice. Each level costs a pass over all of their text.
const MOST_ENCODINGS: usize = 4;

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
fn as_object(mut arguments: Value) -> Value {
    for _ in 0..MOST_ENCODINGS {
        let Value::String(text) = &arguments else { break };
        arguments = match serde_json::from_str(text) {
            Ok(parsed) => parsed,
            Err(_) if text.trim().is_empty() => Value::Null,
            Err(_) => completed(text).unwrap_or_else(|| json!({"arguments": text})),
        };
    }
    match arguments {
        Value::Object(_) => arguments,
        Value::Null => json!({}),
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
    // Each call's id with its message's index, and the index of the latest result for each id.
    let (mut waiting, mut answered) = (VecDeque::new(), HashMap::new());
    for (index, message) in messages.iter_mut().enumerate() {
        for (number, call) in calls(message).iter_mut().filter(|it| it.is_object()).enumerate() {
            let place = json!([index, number]);
            call["id"] = short_id(call.get("id").filter(|id| !id.is_null()).unwrap_or(&place));
            waiting.push_back((call["id"].clone(), index));
        }
        if message["role"] == "tool" {
            while waiting.front().is_some_and(|(id, made)| answered.get(id) >= Some(made)) {
                waiting.pop_front();
            }
            let next = waiting.front().map(|(id, _)| id.clone());
            let given = message.get("tool_call_id").filter(|id| !id.is_null()).map(short_id);
            let id = given.or(next).unwrap_or_else(|| short_id(&json!(index)));
            answered.insert(id.clone(), index);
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
        let mut results = Vec::from_iter(rest.drain(..count).map(Some));
        let mut places = HashMap::<_, VecDeque<_>>::new();
        for (place, result) in results.iter().flatten().enumerate() {
            places.entry(result.get("tool_call_id").cloned()).or_default().push_back(place);
        }
        for call in calls {
            let own = places.get_mut(&call.get("id").cloned()).and_then(VecDeque::pop_front);
            message.insert("tool_calls".into(), json!([call]));
            let next = [("role".into(), "assistant".into()), ("content".into(), "".into())];
            split.push(mem::replace(&mut message, Map::from_iter(next)));
            split.extend(own.and_then(|place| results[place].take()));
        }
        split.extend(results.into_iter().flatten());
    }
    split
}
