//! Several prompts, `n` and `echo`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use siskin_tests::byte_tokens;

use super::client::{TEXT, merge};
use super::server::Server;

fn complete(server: &Server, fields: Value) -> Value {
    server.post(TEXT, &merge(json!({"temperature": 0, "max_tokens": 6}), fields)).json()
}

fn texts(reply: &Value) -> Vec<String> {
    reply["choices"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["text"].as_str().unwrap().into())
        .collect()
}

#[test]
fn more_prompts_than_the_queue_holds_each_get_their_own_answer() {
    let (server, prompts) =
        (Server::start("--parallel 2 --queue 0"), ["One", "Two", "Three", "Four", "Five"]);
    let alone =
        prompts.map(|prompt| texts(&complete(&server, json!({"prompt": prompt}))).remove(0));
    assert_eq!(texts(&complete(&server, json!({"prompt": prompts}))), alone);

    let request = json!({
        "prompt": prompts.map(byte_tokens), "temperature": 0, "max_tokens": 6, "stream": true,
        "stream_options": {"include_usage": true},
    });
    let (reply, mut streamed) = (server.post(TEXT, &request), [""; 5].map(String::from));
    for choice in reply.chunks().iter().filter_map(|chunk| chunk["choices"].get(0)) {
        streamed[choice["index"].as_u64().unwrap() as usize] += choice["text"].as_str().unwrap();
    }
    assert_eq!((streamed, &reply.usage()["total_tokens"]), (alone, &json!(24 + 5 * 6)));
}

#[test]
fn choices_with_one_seed_differ_and_read_their_prompt_once() {
    let (server, prompt) = (Server::start(""), "a".repeat(199));
    let request = json!({"prompt": prompt, "temperature": 2, "seed": 7, "max_tokens": 12});
    let several = complete(&server, merge(request.clone(), json!({"n": 3})));
    assert_eq!(BTreeSet::from_iter(texts(&several)).len(), 3);
    assert_eq!(several["usage"]["prompt_tokens"], 200);
    // A few tokens are read again sooner than they are waited for.
    assert!(server.metric("cached_tokens_total") >= 2.0 * (200.0 - 16.0));
    assert_eq!(texts(&complete(&server, request))[0], texts(&several)[0]);
}

#[test]
fn an_echo_scores_all_of_a_cached_prompt() {
    let server = Server::start("");
    let first = complete(&server, json!({"prompt": "Once", "logprobs": 1}))["choices"][0].take();
    let whole = format!("Once{}", first["text"].as_str().unwrap());
    let reply =
        complete(&server, json!({"prompt": whole, "echo": true, "logprobs": 1, "max_tokens": 0}));
    assert_eq!(texts(&reply), [whole]);
    let told = &reply["choices"][0]["logprobs"];
    assert_eq!(told["text_offset"], json!([0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9]));
    assert!(told["token_logprobs"][0].is_null() && told["top_logprobs"][0].is_null());
    for at in 0..6 {
        let [echoed, generated] =
            [&told["token_logprobs"][5 + at], &first["logprobs"]["token_logprobs"][at]];
        assert!((echoed.as_f64().unwrap() - generated.as_f64().unwrap()).abs() < 0.01);
    }
}
