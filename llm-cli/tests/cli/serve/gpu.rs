//! A server whose GPU fails. It needs `SISKIN_TEST_DEVICE`.

use std::thread;

use serde_json::json;
use siskin_tests::device::has_gpu;

use super::server::Server;
use crate::program::Setup;

#[test]
fn requests_outlive_the_gpu() {
    if !has_gpu() {
        return;
    }
    let answers = |server: &Server| {
        let ask = |prompt| {
            let request = json!({"prompt": prompt, "max_tokens": 60, "temperature": 0});
            server.post("/v1/completions", &request).json()["choices"][0]["text"].take()
        };
        thread::scope(|scope| {
            ["Once", "Twice"].map(|it| scope.spawn(move || ask(it))).map(|it| it.join().unwrap())
        })
    };
    let expected = answers(&Server::start("--device cpu"));
    assert!(expected.iter().all(|text| text.as_str().is_some_and(|text| text.len() == 60)));
    // A trial has at most 40 passes.
    for fault in ["lose=45", "nan=45"] {
        let setup = Setup::new();
        let mut command = Server::command(&setup, "--no-draft");
        let server = Server::spawn(command.env("SISKIN_VULKAN", fault));
        assert!(server.greeting.contains("GPU: vulkan"), "{}", server.greeting);
        assert_eq!([answers(&server), answers(&server)], [expected.clone(), expected.clone()]);
        assert_eq!(server.last_words().matches("going on with the CPU").count(), 1, "{fault}");
    }
}
