//! Schemas and tool calls. The model is random, so only a constraint can make these pass.

use serde_json::{Value, json};
use siskin_tests::TOOLS_TEMPLATE;

use super::server::Server;
use crate::program::Setup;

pub fn server_with_tools(flags: &str) -> Server {
    let setup = Setup::with(|model| model.set("tokenizer.chat_template", TOOLS_TEMPLATE));
    Server::spawn(&mut Server::command(&setup, flags))
}

/// The schema of an object with one property, which has one of these values.
fn one_of(name: &str, values: Value) -> Value {
    let properties = json!({name: {"enum": values}});
    json!({"type": "object", "properties": properties, "required": [name], "additionalProperties": false})
}

pub fn with_schema(stream: bool) -> Value {
    let schema = json!({"name": "trip", "schema": one_of("city", json!(["鎌倉"]))});
    let format = json!({"type": "json_schema", "json_schema": schema});
    json!({"response_format": format, "max_tokens": 200, "stream": stream})
}

pub fn with_tools(choice: Value, stream: bool) -> Value {
    let tool = |name, schema| json!({"type": "function", "function": {"name": name, "parameters": schema}});
    let tools =
        [tool("go", one_of("to", json!(["Zürich"]))), tool("lamp", one_of("on", json!([true])))];
    json!({
        "tools": tools, "tool_choice": choice, "parallel_tool_calls": false,
        "max_tokens": 200, "stream": stream,
    })
}

#[track_caller]
pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).expect(json)
}

#[test]
fn a_response_format_is_kept_to() {
    let server = Server::start("");
    for stream in [false, true] {
        let answer = server.ask("Hi", with_schema(stream)).answer();
        assert_eq!((parse(&answer.text), &*answer.finish), (json!({"city": "鎌倉"}), "stop"));
    }
    let close = siskin_tests::byte_token(b'}').to_string();
    let any = json!({"response_format": {"type": "json_object"}, "logit_bias": {close: 100}});
    assert_eq!(parse(&server.ask("Hi", any).answer().text), json!({}));
}

#[test]
fn an_answer_that_fails_its_schema_is_an_error() {
    let schema = json!({"const": [1, 1], "uniqueItems": true});
    let format = json!({"type": "json_schema", "json_schema": {"schema": schema}});
    Server::start("")
        .ask("Hi", json!({"response_format": format, "max_tokens": 20}))
        .fails(400, "uniqueItems");
}

#[test]
fn a_required_or_named_tool_is_called() {
    let server = server_with_tools("");
    let named = |name: &str| json!({"type": "function", "function": {"name": name}});
    for (choice, stream) in
        [(json!("required"), false), (named("go"), true), (named("lamp"), false)]
    {
        let answer = server.ask("Hi", with_tools(choice.clone(), stream)).answer();
        let [(name, arguments)] = &answer.calls[..] else { panic!("{answer:?}") };
        assert!(choice == "required" || choice == named(name));
        let expected = json!({"go": {"to": "Zürich"}, "lamp": {"on": true}});
        assert_eq!(parse(arguments), expected[name]);
        assert_eq!((&*answer.text, &*answer.finish), ("", "tool_calls"));
    }
    server.ask("Hi", with_tools(named("absent"), false)).fails(400, "absent");
}

#[test]
fn a_tools_result_reaches_the_prompt() {
    let server = server_with_tools("");
    let prompt_tokens = |result| {
        let function = json!({"name": "lamp", "arguments": "{\"on\": true}"});
        let mut request = with_tools(json!("auto"), false);
        request["max_tokens"] = 1.into();
        request["messages"] = json!([
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": null,
                "tool_calls": [{"id": "1", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": "1", "content": result},
        ]);
        server.ask("", request).usage()["prompt_tokens"].as_u64().unwrap()
    };
    assert_eq!(prompt_tokens("7777") - prompt_tokens("7"), 3);
}
