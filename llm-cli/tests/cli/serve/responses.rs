//! `/v1/responses`.

use serde_json::{Value, json};

use super::client::merge;
use super::server::Server;
use super::tools::{parse, server_with_tools, with_tools};

const ROUTE: &str = "/v1/responses";

fn respond(server: &Server, fields: Value) -> Value {
    server.post(ROUTE, &merge(json!({"temperature": 0, "max_output_tokens": 8}), fields)).json()
}

/// Asserts that a response had the prompt of this chat, by its length and by what came of it.
#[track_caller]
fn assert_twins(server: &Server, response: &Value, chat: Value) {
    let twin = server.ask("", chat);
    assert_eq!(response["usage"]["input_tokens"], twin.usage()["prompt_tokens"]);
    assert_eq!(response["output"][0]["content"][0]["text"], twin.answer().text);
}

fn say(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

#[test]
fn a_response_goes_on_from_an_earlier_one_but_not_from_its_instructions() {
    let server = Server::start("");
    let first = respond(&server, json!({"input": "One", "instructions": "Be brief."}));
    assert_twins(
        &server,
        &first,
        json!({"messages": [say("system", "Be brief."), say("user", "One")]}),
    );
    assert_eq!(first["incomplete_details"]["reason"], "max_output_tokens");

    let said = &first["output"][0];
    let turns = [
        say("user", "One"),
        say("assistant", said["content"][0]["text"].clone()),
        say("user", "Two"),
    ];
    let referred = json!([turns[0], {"type": "item_reference", "id": said["id"]}, turns[2]]);
    for fields in
        [json!({"input": "Two", "previous_response_id": first["id"]}), json!({"input": referred})]
    {
        assert_twins(&server, &respond(&server, fields), json!({"messages": turns}));
    }
    let path = format!("{ROUTE}/{}", first["id"].as_str().unwrap());
    assert_eq!(server.get(&path).json(), first);
    assert_eq!(server.call("DELETE", &path, &[], b"").json()["deleted"], true);
    server.get(&path).fails(404, "not kept");
}

#[test]
fn only_the_latest_responses_are_kept() {
    let server = Server::start("--responses-memory 3K");
    let ids = [true, true, true, true, true, false]
        .map(|store| respond(&server, json!({"input": "a", "store": store}))["id"].take());
    let status = |id: &Value| server.get(&format!("{ROUTE}/{}", id.as_str().unwrap())).status;
    assert_eq!([0, 4, 5].map(|at| status(&ids[at])), [404, 200, 404]);
}

#[test]
fn a_streamed_call_adds_up_to_its_item_and_goes_back_as_a_turn() {
    let (server, chat) = (server_with_tools(""), with_tools(json!("none"), false));
    let flat = |tool: &Value| merge(tool["function"].clone(), json!({"type": "function"}));
    let tools = Value::from_iter(chat["tools"].as_array().unwrap().iter().map(flat));
    let request = json!({
        "input": "Hi", "tools": tools, "tool_choice": {"type": "function", "name": "go"},
        "parallel_tool_calls": false, "stream": true,
    });
    let events = server.post(ROUTE, &request).events();
    assert!(events.iter().enumerate().all(|(number, it)| it["sequence_number"] == number));
    let mut names = Vec::from_iter(events.iter().map(|it| &it["type"].as_str().unwrap()[9..]));
    names.dedup();
    let expected = "created in_progress output_item.added function_call_arguments.delta \
        function_call_arguments.done output_item.done completed";
    assert_eq!(names.join(" "), expected);
    let call = &events[events.len() - 1]["response"]["output"][0];
    let arguments = String::from_iter(events.iter().filter_map(|it| it["delta"].as_str()));
    assert_eq!(
        (parse(&arguments), &call["arguments"]),
        (json!({"to": "Zürich"}), &json!(arguments))
    );

    let output =
        json!({"type": "function_call_output", "call_id": call["call_id"], "output": "Done"});
    let next = respond(
        &server,
        json!({"input": [say("user", "Hi"), call, output], "tools": tools, "tool_choice": "none"}),
    );
    let called = json!({"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "go", "arguments": arguments}}]});
    let messages = json!([say("user", "Hi"), called, say("tool", "Done")]);
    assert_twins(&server, &next, merge(chat, json!({"messages": messages, "max_tokens": 8})));
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let server = Server::start("-c 64");
    let long = json!([say("user", "a".repeat(50)), say("assistant", "b"), say("user", "c")]);
    for (fields, cause) in [
        (json!({"input": []}), "input"),
        (json!({"tools": [{"type": "web_search"}]}), "web_search"),
        (json!({"background": true}), "background"),
        (json!({"n_cmpl": 2}), "n_cmpl"),
        (json!({"top_logprobs": 2}), "top_logprobs: is not supported"),
        (json!({"truncation": "oldest"}), "truncation"),
        (json!({"input": [say("user", json!([{"type": "input_file"}]))]}), "input_file"),
        (json!({"input": [{"type": "function_call"}]}), "call_id"),
        (json!({"input": long}), "holds 64"),
    ] {
        server.post(ROUTE, &merge(json!({"input": "a", "stream": true}), fields)).fails(400, cause);
    }
    let cut = respond(&server, json!({"input": long, "truncation": "auto"}));
    assert_twins(&server, &cut, json!({"messages": [say("user", "c")]}));
}
