//! `image_url` parts.

use image::ImageFormat;
use serde_json::{Value, json};
use siskin_llm::Picture;
use siskin_tests::transformers::{Recorded, gap, numbers, ramps};

use super::client::{CHAT, Reply, question};
use super::server::Server;
use crate::pictures::{saved, seeing};

fn start(family: &Recorded) -> Server {
    Server::spawn(&mut Server::command(&seeing(family), "--mmproj mmproj.gguf"))
}

fn url(red: u8) -> String {
    Picture::from_bytes(saved(&ramps(red), ImageFormat::Png)).unwrap().to_data_url().unwrap()
}

/// `ab` after a picture, and then more messages.
fn ask(server: &Server, url: &str, more: &[Value]) -> Reply {
    let parts =
        json!([{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "ab"}]);
    let messages = [&[json!({"role": "user", "content": parts})], more].concat();
    let fields = json!({"messages": messages, "max_tokens": 1, "logprobs": true, "top_logprobs": 8, "ignore_eos": true});
    server.post(CHAT, &question("", fields))
}

fn logprobs(reply: &Reply) -> Value {
    let first = reply.json()["choices"][0]["logprobs"]["content"][0].take();
    first["top_logprobs"].as_array().unwrap().iter().map(|it| it["logprob"].clone()).collect()
}

#[test]
fn each_tower_gives_the_answers_of_transformers() {
    for family in Recorded::towers() {
        family.assert_near(&logprobs(&ask(&start(&family), &url(0), &[])), 0.02);
    }
}

#[test]
fn a_follow_up_reuses_a_picture_and_another_picture_does_not() {
    for name in ["gemma3", "qwen3_5"] {
        let family = Recorded::named(name);
        let (server, fresh) = (start(&family), start(&family));
        let cached =
            |reply: &Reply| reply.usage()["prompt_tokens_details"]["cached_tokens"].as_u64();
        let first = ask(&server, &url(0), &[]).usage()["prompt_tokens"].as_u64().unwrap();
        let more = ["assistant", "user"].map(|role| json!({"role": role, "content": "ba"}));
        for (red, is_known) in [(0, true), (40, false)] {
            let [reply, expected] = [&server, &fresh].map(|it| ask(it, &url(red), &more));
            assert_eq!(cached(&reply) >= Some(first - 2), is_known, "{name}");
            assert!(gap(&numbers(&logprobs(&reply)), &numbers(&logprobs(&expected))) < 0.01);
        }
    }
}

#[test]
fn only_a_sound_data_url_is_taken() {
    let server = start(&Recorded::named("idefics3"));
    for (url, cause) in [
        ("https://pictures.invalid/gull.png", "nothing is fetched"),
        ("ramps.png", "nothing is fetched"),
        ("data:image/png;base64,!", "base64"),
        ("data:image/png;base64,AAAA", "picture"),
        (&url(0)[..302], "picture"),
    ] {
        ask(&server, url, &[]).fails(400, cause);
    }
    ask(&Server::start(""), &url(0), &[]).fails(400, "only text");
}
