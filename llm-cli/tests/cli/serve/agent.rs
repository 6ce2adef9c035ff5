//! A trained model calls tools, in a loop such as agents run.

use serde_json::{Value, json};

use super::client::CHAT;
use super::server::Server;
use super::tools::parse;
use crate::program::Setup;

const MODEL: &str = "hf:ibm-granite/granite-4.0-350m";

fn tool(name: &str, description: &str, parameter: &str) -> Value {
    let parameters = json!({"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]});
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

#[test]
#[ignore = "downloads 700 MB; `cargo xtask test-server` runs it"]
fn granite_uses_one_result_in_its_next_call() {
    let setup = Setup::new();
    let mut command = setup.command(&format!("serve -m {MODEL} -c 2048 --port 0"), &[]);
    command
        .env("HF_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/hub"))
        .env_remove("HF_HUB_OFFLINE");
    let server = Server::spawn(&mut command);
    let tools = [
        tool("find_city", "Find the city that a person lives in", "person"),
        tool("get_temperature", "Get the current temperature in a city", "city"),
    ];
    let question = "Find the city that Ingrid lives in, and then get the temperature in that city.";
    let (mut messages, mut calls) =
        (vec![json!({"role": "user", "content": question})], Vec::new());
    let answer = loop {
        let request = json!({
            "messages": messages, "tools": tools, "parallel_tool_calls": false, "temperature": 0, "max_tokens": 100,
        });
        let message = server.post(CHAT, &request).json()["choices"][0]["message"].take();
        let call = &message["tool_calls"][0];
        let Some(name) = call["function"]["name"].as_str() else {
            break message["content"].to_string();
        };
        calls.push(json!([name, parse(call["function"]["arguments"].as_str().unwrap())]));
        assert!(calls.len() <= 2, "{calls:?}");
        let result =
            if name == "find_city" { json!({"city": "Bergen"}) } else { json!({"celsius": 17}) };
        let result =
            json!({"role": "tool", "tool_call_id": call["id"], "content": result.to_string()});
        messages.extend([message, result]);
    };
    assert_eq!(
        calls,
        [
            json!(["find_city", {"person": "Ingrid"}]),
            json!(["get_temperature", {"city": "Bergen"}])
        ]
    );
    assert!(answer.contains("17"), "{answer}");
}
