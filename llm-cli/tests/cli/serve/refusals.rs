//! What bad requests and bad flags get.

use std::net::TcpListener;

use serde_json::json;

use super::client::{CHAT, TEXT};
use super::server::Server;
use crate::program::Setup;

#[test]
fn a_bad_request_is_refused_by_name_and_harms_nothing() {
    let server = Server::start("-c 64");
    let nested = "[".repeat(9999);
    for body in [&b"{\"messages\": ["[..], b"", b"[]", nested.as_bytes()] {
        server.call("POST", CHAT, &[], body).fails(400, "not a JSON object");
    }
    server.call("POST", CHAT, &[], b"{\"model\": \"\xff\"}").fails(400, "UTF-8");

    let image = json!([{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]);
    let remote = json!({"schema": {"$ref": "other.json"}});
    for (fields, cause) in [
        (json!({"messages": null}), "messages"),
        (json!({"messages": "Hello"}), "messages"),
        (json!({"messages": []}), "no messages"),
        (json!({"messages": image}), "image_url"),
        (json!({"n": 129}), "n: "),
        (json!({"echo": true}), "echo"),
        (json!({"functions": [{}]}), "functions"),
        (json!({"temperature": "hot"}), "temperature"),
        (json!({"temperature": -1, "stream": true}), "temperature"),
        (json!({"max_tokens": -2}), "max_tokens"),
        (json!({"stop": [1]}), "stop"),
        (json!({"stop": vec!["a"; 65]}), "stop"),
        (json!({"top_logprobs": 2}), "needs logprobs"),
        (json!({"logprobs": true, "top_logprobs": 21}), "top_logprobs"),
        (json!({"logit_bias": {"7": true}}), "logit_bias"),
        (json!({"logit_bias": [[-1, 1]]}), "logit_bias"),
        (json!({"logit_bias": [7, 1]}), "logit_bias"),
        (json!({"logit_bias": vec![(7, 1); 1025]}), "1024"),
        (json!({"max_tokens": 1.5}), "max_tokens"),
        (json!({"n_probs": 21}), "n_probs"),
        (json!({"mirostat": 3}), "mirostat"),
        (json!({"samplers": ["infill"]}), "infill"),
        (json!({"dry_sequence_breakers": vec!["a"; 65]}), "dry_sequence_breakers"),
        (json!({"adaptive_target": 0.5}), "adaptive_target"),
        (json!({"lora": [{"id": 0, "scale": 1}]}), "lora"),
        (json!({"t_max_predict_ms": 10}), "t_max_predict_ms"),
        (json!({"reasoning_budget_tokens": 0}), "reasoning_budget_tokens"),
        (json!({"reasoning_format": "deepseek-legacy"}), "reasoning_format"),
        (json!({"post_sampling_probs": true}), "post_sampling_probs"),
        (json!({"stop_token_ids": [7]}), "stop_token_ids"),
        (json!({"continue_final_message": true, "add_generation_prompt": true}), "both"),
        (
            json!({"continue_final_message": true, "response_format": {"type": "json_object"}}),
            "continue_final_message",
        ),
        (json!({"logit_bias": {"9999": 1}}), "9999"),
        (json!({"response_format": {"type": "xml"}}), "response_format"),
        (json!({"response_format": {"type": "json_schema", "json_schema": remote}}), "other.json"),
    ] {
        server.ask("Hi", fields).fails(400, cause);
    }
    for stream in [false, true] {
        server.ask(&"a".repeat(99), json!({"stream": stream})).fails(400, "holds 64");
    }
    for (prompt, cause) in [
        (json!(["a", "b".repeat(99)]), "number 2"),
        (json!([9999]), "9999"),
        (json!(null), "prompt"),
    ] {
        server.post(TEXT, &json!({"prompt": prompt})).fails(400, cause);
    }
    server.post("/chat/completions", &json!({})).fails(404, CHAT);
    server.get(CHAT).fails(405, "GET");
    assert_eq!(server.ask("Hi", json!({})).answer().finish, "length");
}

#[test]
fn a_model_with_no_template_only_continues_text() {
    let setup = Setup::with(|model| model.without("tokenizer.chat_template"));
    let server = Server::spawn(&mut Server::command(&setup, ""));
    assert!(server.greeting.contains("warning: the model has no chat template"));
    server.ask("Hi", json!({})).fails(400, "--chat-template-file");
    assert_eq!(server.post(TEXT, &json!({"prompt": "a", "max_tokens": 1})).status, 200);
}

#[test]
fn a_failure_inside_an_answer_is_reported_in_it() {
    let setup = Setup::with(|model| model.fill("output_norm.weight", &[64], f32::NAN));
    let server = Server::spawn(&mut Server::command(&setup, ""));
    server.ask("Hi", json!({})).fails(500, "NaN");
    assert_eq!(
        server.ask("Hi", json!({"stream": true})).chunks()[0]["error"]["type"],
        "server_error"
    );
}

#[test]
fn bad_flags_are_found_before_the_model_is_opened() {
    let (setup, taken) = (Setup::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    setup.call("serve -m absent.gguf --port", &[&port]).fails(1, &["cannot listen", &port]);
    let serve = |flags: &[&str]| setup.call("serve -m absent.gguf --port 0", flags);
    serve(&["--api-key", ""]).fails(2, &["API key"]);
    serve(&["--cors-origins", "example.com"]).fails(2, &["scheme"]);
    for origin in ["https://*", "https://", "file:///page.html", "://a", "app://*.example"] {
        serve(&["--cors-origins", origin]).fails(2, &["--cors-origins"]);
    }
    serve(&["--samplers", "top_k;wombat"]).fails(2, &["wombat"]);
    serve(&["--logit-bias", "7"]).fails(2, &["sign"]);
    serve(&["--chat-template", "chatmll"]).fails(1, &["chatmll", "neither"]);
    serve(&["--top-p", "2"]).fails(1, &["top-p"]);
}
