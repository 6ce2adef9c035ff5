//! `/v1/messages`.

use serde_json::{Value, json};

use super::client::{CHAT, endless, merge, on_the_wire, question};
use super::server::{ENDLESS, Server};
use super::tools::{server_with_tools, with_tools};
use crate::program::Setup;

const ROUTE: &str = "/v1/messages";

#[test]
fn a_message_is_its_chat_twins_and_counts_its_cached_tokens_apart() {
    let (server, text) = (Server::start(""), "Gulls nest on the north cliff.");
    let system = json!({"role": "system", "content": "Be brief."});
    let twin = server.ask("", json!({"messages": [system, {"role": "user", "content": text}]}));
    let request = question(text, json!({"system": [{"type": "text", "text": "Be brief."}]}));
    let message = server.post(ROUTE, &request).json();
    assert_eq!(message["content"], json!([{"type": "text", "text": twin.answer().text}]));
    assert_eq!(
        (&message["stop_reason"], &message["usage"]["input_tokens"]),
        (&json!("max_tokens"), &json!(1))
    );

    let tokens = twin.usage()["prompt_tokens"].as_u64().unwrap();
    assert_eq!(message["usage"]["cache_read_input_tokens"], tokens - 1);
    assert_eq!(server.post("/v1/messages/count_tokens", &request).json()["input_tokens"], tokens);
}

#[test]
fn blocks_come_one_after_another_until_a_stop_sequence() {
    let setup =
        Setup(siskin_tests::reciting(b'\n', &["<think>", "Hm", "</think>", "Yes", ". No"]).save());
    let server = Server::spawn(&mut Server::command(&setup, ""));
    let events = server
        .post(ROUTE, &question("Hi", json!({"stream": true, "stop_sequences": ["#", ". N"]})))
        .events();
    let brief = |event: &Value| {
        let parts = [
            &event["type"],
            &event["index"],
            &event["delta"]["thinking"],
            &event["delta"]["text"],
            &event["delta"]["stop_sequence"],
        ];
        Vec::from_iter(
            parts.iter().filter(|it| !it.is_null()).map(|it| it.to_string().replace('"', "")),
        )
        .join(" ")
    };
    let expected = [
        "message_start",
        "content_block_start 0",
        "content_block_delta 0 Hm",
        "content_block_stop 0",
        "content_block_start 1",
        "content_block_delta 1 Yes",
        "content_block_stop 1",
        "message_delta . N",
        "message_stop",
    ];
    assert_eq!(Vec::from_iter(events.iter().map(brief)), expected);
}

#[test]
fn a_message_has_one_choice() {
    Server::start("").post(ROUTE, &question("Hi", json!({"n_cmpl": 2}))).fails(400, "n_cmpl");
}

#[test]
fn thinking_keeps_the_templates_other_variables() {
    let server = Server::start("--chat-template {{raise_exception(mood~enable_thinking)}}");
    let more = json!({"thinking": {"type": "enabled"}, "chat_template_kwargs": {"mood": "calm"}});
    server.post(ROUTE, &question("Hi", more)).fails(400, "calmTrue");
}

#[test]
fn a_call_and_its_result_go_back_as_turns() {
    let (server, chat) = (server_with_tools(""), with_tools(json!("none"), false));
    let own = |it: &Value| json!({"name": it["function"]["name"], "input_schema": it["function"]["parameters"]});
    let tools = Value::from_iter(chat["tools"].as_array().unwrap().iter().map(own));
    let choice = json!({"type": "tool", "name": "lamp", "disable_parallel_tool_use": true});
    let first = server
        .post(
            ROUTE,
            &question("Hi", json!({"tools": tools, "tool_choice": choice, "max_tokens": 200})),
        )
        .json();
    let call = &first["content"][0];
    assert_eq!((&first["stop_reason"], &call["input"]), (&json!("tool_use"), &json!({"on": true})));

    let result = json!([{"type": "tool_result", "tool_use_id": call["id"], "content": "Lit"}, {"type": "text", "text": "So?"}]);
    let ours =
        json!([{"role": "assistant", "content": [call]}, {"role": "user", "content": result}]);
    let theirs = json!([
        {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "lamp", "arguments": call["input"]}}]},
        {"role": "tool", "content": "Lit"},
        {"role": "user", "content": "So?"},
    ]);
    let next = server.post(
        ROUTE,
        &question("", json!({"messages": ours, "tools": tools, "tool_choice": {"type": "none"}})),
    );
    let twin = server.ask("", merge(chat, json!({"messages": theirs, "max_tokens": 8})));
    assert_eq!(next.json()["content"][0]["text"], twin.answer().text);
}

#[test]
fn every_route_needs_the_key_and_errors_have_their_apis_form() {
    let (server, body) =
        (Server::start("--api-key sesame"), question("Hi", json!({"input": "a"})).to_string());
    let post =
        |route, key, body: &str| server.call("POST", route, &[("x-api-key", key)], body.as_bytes());
    for route in [
        ROUTE,
        "/v1/messages/count_tokens",
        "/v1/responses",
        "/v1/responses/input_tokens",
        "/tokenize",
        "/detokenize",
        "/apply-template",
    ] {
        post(route, "guess", &body).fails(401, "wrong");
        assert_eq!(post(route, "sesame", &body).status, 200, "{route}");
    }
    post("/infill", "guess", "{}").fails(401, "wrong");
    ["/props", "/v1/responses/resp_1"].into_iter().for_each(|it| server.get(it).fails(401, "key"));

    let hosted = question("Hi", json!({"tools": [{"type": "bash_20250124"}]})).to_string();
    for (key, status, kind) in
        [("guess", 401, "authentication_error"), ("sesame", 400, "invalid_request_error")]
    {
        let reply = post(ROUTE, key, &hosted);
        let error: Value = serde_json::from_str(&reply.text).unwrap();
        assert_eq!(
            (reply.status, &error["type"], &error["error"]["type"]),
            (status, &json!("error"), &json!(kind))
        );
    }
}

#[test]
fn a_client_that_leaves_ends_all_its_answers() {
    let server = Server::start(ENDLESS);
    let mut abandoned = 0.0;
    for (route, more, answers) in [
        (ROUTE, json!({}), 1),
        ("/v1/responses", json!({"input": "a"}), 1),
        (CHAT, json!({"n": 3}), 3),
    ] {
        let request = on_the_wire(&merge(endless(true), more));
        let connection = server.send(request.replacen(CHAT, route, 1));
        server.wait_for("requests_running", f64::from(answers));
        drop(connection);
        abandoned += f64::from(answers);
        server.wait_for("answers_total{outcome=\"abandoned\"}", abandoned);
    }
}
