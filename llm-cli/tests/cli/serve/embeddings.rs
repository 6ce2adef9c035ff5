//! `/v1/embeddings` and `/v1/rerank`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use siskin_tests::TinyModel;
use siskin_tests::transformers::{Recorded, TEXTS};

use super::client::{CHAT, on_the_wire};
use super::server::{Server, eventually};
use crate::program::Setup;

fn start(name: &str) -> (Recorded, Server) {
    let family = Recorded::named(name);
    let server = Server::spawn(&mut Server::command(&Setup::converted(&family), ""));
    (family, server)
}

#[test]
fn vectors_come_as_numbers_or_as_base64() {
    let (family, server) = start("bert");
    let vectors = |request| {
        let data = server.post("/v1/embeddings", &request).json()["data"].take();
        Vec::from_iter(data.as_array().unwrap().iter().map(|it| it["embedding"].clone()))
    };
    family.assert_near(&vectors(json!({"input": TEXTS})).into(), 2e-3);
    let decode = |text: Value| {
        let bytes = STANDARD.decode(text.as_str().unwrap()).unwrap();
        Value::from_iter(bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)))
    };
    let encoded = vectors(json!({"input": TEXTS, "encoding_format": "base64"}));
    family.assert_near(&encoded.into_iter().map(decode).collect(), 2e-3);
    assert_eq!(vectors(json!({"input": [0, 4, 2]})), vectors(json!({"input": "a"})));
}

#[test]
fn a_bad_request_for_vectors_is_refused() {
    let (_, server) = start("bert");
    for (request, cause) in [
        (json!({}), "input"),
        (json!({"input": ["a", ""]}), "input 2"),
        (json!({"input": [99]}), "99"),
        (json!({"input": "a ".repeat(63)}), "65 tokens"),
        (json!({"input": "a", "dimensions": 0}), "dimensions"),
        (json!({"input": "a", "encoding_format": "hex"}), "encoding_format"),
    ] {
        server.post("/v1/embeddings", &request).fails(400, cause);
    }
    server.ask("Hi", json!({})).fails(400, "embed");
    Server::start("").post("/v1/embeddings", &json!({"input": "a"})).fails(400, "embed");
}

#[test]
fn embedding_leaves_one_of_the_four_threads_to_other_requests() {
    let (_, server) = start("bert");
    let (request, is_done) = (json!({"input": vec!["a ".repeat(60); 100]}), AtomicBool::new(false));
    let mut most_running = 0.0;
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    assert_eq!(server.post("/v1/embeddings", &request).status, 200);
                }
            });
        }
        eventually("requests to wait", || {
            most_running = server.metric("requests_running").max(most_running);
            most_running >= 3.0 && server.metric("requests_waiting") >= 3.0
        });
        is_done.store(true, Relaxed);
    });
    assert_eq!(most_running, 3.0);
}

#[test]
fn a_chat_is_answered_ahead_of_the_texts_that_wait_to_be_embedded() {
    let setup = Setup::converted(&Recorded::named("bert"));
    setup.write("chat.gguf", fs::read(TinyModel::new("qwen3", 2).save()).unwrap());
    let server = Server::spawn(&mut Server::command(&setup, "-m chat.gguf"));
    let chat = || server.ask("Hi", json!({"model": "chat", "max_tokens": 1})).answer();
    chat();

    let texts = json!({"model": "tiny", "input": vec!["a ".repeat(60); 2000]});
    let request = on_the_wire(&texts).replacen(CHAT, "/v1/embeddings", 1);
    let _connections = [(); 40].map(|()| server.send(&request));
    eventually("requests to wait", || server.metric("requests_waiting") >= 20.0);
    chat();
    // Had it queued with them, all that came before it would have started.
    assert!(server.metric("requests_waiting") >= 10.0);
}

#[test]
fn the_best_documents_come_first() {
    let (family, server) = start("bert reranker");
    let request =
        json!({"query": TEXTS[0], "documents": TEXTS, "top_n": 2, "return_documents": true});
    let results = server.post("/v1/rerank", &request).json()["results"].take();
    let mut best = [0, 1, 2];
    best.sort_by(|&a, &b| family.answers[b].total_cmp(&family.answers[a]));
    assert_eq!(results.as_array().unwrap().len(), 2);
    for (result, index) in results.as_array().unwrap().iter().zip(best) {
        assert_eq!(
            (&result["index"], &result["document"]["text"]),
            (&json!(index), &json!(TEXTS[index]))
        );
        assert!((result["relevance_score"].as_f64().unwrap() - family.answers[index]).abs() < 5e-3);
    }
}
