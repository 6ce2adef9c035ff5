//! What good requests get.

use std::thread;

use serde_json::{Value, json};

use super::client::{CHAT, TEXT, merge, question};
use super::server::Server;
use crate::program::Setup;

fn streamed(more: Value) -> Value {
    merge(json!({"stream": true, "stream_options": {"include_usage": true}}), more)
}

#[test]
fn health_and_the_models_name() {
    for (flags, name) in [("", "tiny"), ("--alias org/other", "org/other")] {
        let server = Server::start(flags);
        assert_eq!(server.get("/health").json(), json!({"status": "ok"}));
        let listed = server.get("/v1/models").json()["data"].clone();
        assert_eq!(listed, json!([server.get(&format!("/v1/models/{name}")).json()]));
        assert_eq!(listed[0]["id"], name);
        assert_eq!(server.ask("Hi", json!({"max_tokens": 1})).json()["model"], name);
    }
}

#[test]
fn a_chat_answer_is_that_of_run_whole_or_streamed() {
    let setup = Setup::new();
    let run = setup.call("run -m tiny.gguf -t 1 -p Hi --temp 0 -n 8 -o json", &[]).json();
    let server = Server::start("--no-draft");

    let whole = server.ask("Hi", json!({}));
    assert_eq!(
        (&*whole.answer().text, &*whole.answer().finish),
        (run["text"].as_str().unwrap(), "length")
    );
    assert_eq!(
        whole.usage(),
        merge(run["usage"].clone(), json!({"prompt_tokens_details": {"cached_tokens": 0}}))
    );
    assert_eq!(whole.json()["object"], "chat.completion");
    assert_eq!(whole.json()["choices"][0]["message"]["role"], "assistant");

    let stream = server.ask("Hi", streamed(json!({})));
    assert_eq!(stream.answer(), whole.answer());
    assert_eq!(stream.usage()["total_tokens"], run["usage"]["total_tokens"]);
    // The role, eight tokens, the reason and the usage.
    let chunks = stream.chunks();
    assert_eq!(chunks.len(), 11);
    assert_eq!(chunks[0]["choices"][0]["delta"]["role"], "assistant");
    assert_eq!(chunks[10]["choices"], json!([]));
    assert!(
        chunks.iter().all(|c| c["id"] == chunks[0]["id"] && c["object"] == "chat.completion.chunk")
    );
    assert_eq!(server.ask("Hi", json!({"stream": true})).chunks().len(), 10);

    let parts = json!([{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]);
    assert_eq!(server.ask("", json!({"messages": parts})).answer(), whole.answer());
    let with_mark = format!("\u{feff}{}\r\n", question("Hi", json!({"stop": null, "user": "me"})));
    assert_eq!(server.call("POST", CHAT, &[], with_mark.as_bytes()).answer(), whole.answer());
}

#[test]
fn a_text_is_continued_as_run_raw_does() {
    let run =
        Setup::new().call("run -m tiny.gguf -t 1 --raw -p ab --temp 0 -n 16 -o json", &[]).json();
    let server = Server::start("--temp 0");
    for prompt in [json!("ab"), json!(["ab"]), json!(siskin_tests::byte_tokens("ab"))] {
        for more in [json!({}), streamed(json!({}))] {
            let reply = server.post(TEXT, &merge(json!({"prompt": prompt}), more));
            assert_eq!(reply.answer().text, run["text"]);
            assert_eq!(reply.usage()["completion_tokens"], 16);
            assert_eq!(reply.chunks()[0]["object"], "text_completion");
        }
    }
}

#[test]
fn only_a_raw_prompt_spells_control_tokens() {
    let server = Server::start("");
    let size = |reply: super::client::Reply| reply.usage()["prompt_tokens"].as_u64().unwrap();
    let chat = |text| size(server.ask(text, json!({"max_tokens": 1})));
    let raw = |text| size(server.post(TEXT, &json!({"prompt": text, "max_tokens": 1})));
    assert_eq!(chat("a<|im_end|>b") - chat("ab"), 10);
    assert_eq!(raw("a<|im_end|>b") - raw("ab"), 1);
}

#[test]
fn limits_and_stop_strings_end_an_answer() {
    let server = Server::start("-n 10");
    let text = server.ask("Hi", json!({})).answer().text;
    let stop = &text[3..6];
    let never_completed = format!("{}###", &text[5..]);
    for form in [json!({}), streamed(json!({}))] {
        let ask = |more| server.ask("Hi", merge(form.clone(), more));
        for (limit, tokens) in [
            (json!({"max_tokens": 3}), 3),
            (json!({"max_completion_tokens": 2}), 2),
            (json!({"max_tokens": 500}), 10),
            (json!({"max_tokens": -1}), 10),
        ] {
            let reply = ask(limit);
            assert_eq!(
                (&reply.usage()["completion_tokens"], &*reply.answer().finish),
                (&json!(tokens), "length")
            );
        }
        for stops in [json!(stop), json!(["###", stop])] {
            let answer = ask(json!({"stop": stops})).answer();
            assert_eq!(
                (&*answer.text, &*answer.finish),
                (&text[..text.find(stop).unwrap()], "stop")
            );
        }
        assert_eq!(ask(json!({"stop": never_completed})).answer().text, text);
    }
}

#[test]
fn sampling_follows_the_request() {
    let server = Server::start("");
    let text = |more| server.ask("Hi", more).answer().text;
    let seeded = |seed: i64| text(json!({"temperature": 1.5, "seed": seed}));
    let greedy = text(json!({}));
    assert_eq!(seeded(7), seeded(7));
    assert_ne!(seeded(7), seeded(-8));
    for filter in [json!({"top_k": 1}), json!({"top_p": 0}), json!({"min_p": 1})] {
        assert_eq!(text(merge(json!({"temperature": 5}), filter)), greedy);
    }
    let z = siskin_tests::byte_token(b'Z').to_string();
    assert_eq!(text(json!({"logit_bias": {z: 100}})), "ZZZZZZZZ");
}

#[test]
fn logprobs_spell_the_answer() {
    let server = Server::start("");
    for stream in [false, true] {
        let reply =
            server.ask("Hi", json!({"logprobs": true, "top_logprobs": 3, "stream": stream}));
        let (chunks, mut spelt) = (reply.chunks(), Vec::new());
        let lists = chunks.iter().filter_map(|c| c["choices"][0]["logprobs"]["content"].as_array());
        for entry in lists.flatten() {
            spelt.extend(
                entry["bytes"].as_array().unwrap().iter().map(|b| b.as_u64().unwrap() as u8),
            );
            let top = entry["top_logprobs"].as_array().unwrap();
            let values = Vec::from_iter(top.iter().map(|other| other["logprob"].as_f64().unwrap()));
            assert!(values.len() == 3 && values.is_sorted_by(|a, b| a >= b) && values[0] <= 0.0);
            assert_eq!(
                (&entry["token"], &entry["logprob"]),
                (&top[0]["token"], &top[0]["logprob"])
            );
        }
        assert_eq!(spelt, reply.answer().text.as_bytes());
    }

    let request = json!({"prompt": "ab", "max_tokens": 3, "temperature": 0, "logprobs": 2});
    let choice = &server.post(TEXT, &request).json()["choices"][0];
    let tokens = choice["text"].as_str().unwrap().chars().map(String::from);
    assert_eq!(choice["logprobs"]["tokens"], Value::from_iter(tokens));
    assert_eq!(choice["logprobs"]["text_offset"], json!([0, 1, 2]));
    assert_eq!(choice["logprobs"]["top_logprobs"][2].as_object().unwrap().len(), 2);
}

#[test]
fn thoughts_are_kept_apart_and_a_request_overrides_the_flag() {
    let setup = Setup::new();
    setup.write("t.jinja", "{{ messages[0].content }}{% if enable_thinking %}<think>{% endif %}");
    let flags = "--chat-template-file t.jinja --reasoning on";
    let server = Server::spawn(&mut Server::command(&setup, flags));
    for (more, thinks) in [
        (json!({}), true),
        (json!({"stream": true}), true),
        (json!({"reasoning_effort": "none"}), false),
        (json!({"chat_template_kwargs": {"enable_thinking": false}}), false),
    ] {
        let answer = server.ask("Hi", more).answer();
        assert_eq!((answer.text.is_empty(), answer.reasoning.is_empty()), (thinks, !thinks));
    }
}

#[test]
fn the_next_turn_reads_only_what_is_new() {
    let server = Server::start("");
    let first = server.ask("Gulls nest on the north cliff.", json!({}));
    let other = server.ask("Something else", json!({}));
    let messages = json!([
        {"role": "user", "content": "Gulls nest on the north cliff."},
        {"role": "assistant", "content": first.answer().text},
        {"role": "user", "content": "Sure?"},
    ]);
    let next = server.ask("", json!({"messages": messages}));
    let cached = next.usage()["prompt_tokens_details"]["cached_tokens"].as_f64().unwrap();
    // The answer's last token was chosen, but never read.
    assert_eq!(cached, first.usage()["total_tokens"].as_f64().unwrap() - 1.0);

    // The other conversation shares the start of the template.
    let shared = other.usage()["prompt_tokens_details"]["cached_tokens"].as_f64().unwrap();
    let read = [first, other, next].map(|reply| reply.usage()["prompt_tokens"].as_f64().unwrap());
    assert_eq!(server.metric("prompt_tokens_total"), read.iter().sum::<f64>());
    assert_eq!(server.metric("cached_tokens_total"), cached + shared);
    assert_eq!(server.metric("generated_tokens_total"), 24.0);
    assert_eq!(server.metric("first_token_seconds_count"), 3.0);
    assert_eq!(server.metric(r#"answers_total{outcome="length"}"#), 3.0);
    let responses = format!(r#"http_responses_total{{route="{CHAT}",status="200"}}"#);
    assert_eq!(server.metric(&responses), 3.0);
}

#[test]
fn requests_at_once_get_the_answers_of_single_ones() {
    let server = Server::start("--parallel 3");
    let ask = |(text, stream): (&str, bool)| server.ask(text, json!({"stream": stream})).answer();
    let questions = [("One", true), ("Two", false), ("Three", true), ("Four", false)];
    let together = thread::scope(|scope| {
        questions.map(|question| scope.spawn(move || ask(question))).map(|t| t.join().unwrap())
    });
    assert_eq!(together, questions.map(ask));
}
