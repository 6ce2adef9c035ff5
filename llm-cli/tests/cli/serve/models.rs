//! One server with several models.

use serde_json::{Value, json};
use siskin_tests::TinyModel;

use super::client::endless;
use super::server::{ENDLESS, Server};
use crate::program::Setup;

fn with_other() -> Setup {
    let setup = Setup::new();
    setup.write("other.gguf", std::fs::read(TinyModel::new("qwen3", 2).save()).unwrap());
    setup
}

fn statuses(server: &Server) -> Value {
    server.get("/v1/models").json()["data"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["status"]["value"].clone())
        .collect()
}

#[test]
fn each_is_loaded_when_it_is_asked_for_and_gives_way_to_the_next() {
    let setup = with_other();
    let ask = |server: &Server, name| server.ask("Hi", json!({"model": name})).answer().text;
    let alone = [
        ("tiny", ask(&Server::start(""), "")),
        ("other", {
            ask(&Server::spawn(&mut setup.command("serve -m other.gguf -t 1 --port 0", &[])), "")
        }),
    ];
    assert_ne!(alone[0].1, alone[1].1);
    for (flags, left) in
        [("", "loaded"), ("--models-max 1", "unloaded"), ("--models-memory 1K", "unloaded")]
    {
        let server = Server::spawn(&mut Server::command(&setup, &format!("-m other.gguf {flags}")));
        assert_eq!(statuses(&server), json!(["unloaded", "unloaded"]));
        for (name, text) in alone.iter().chain(&alone) {
            assert_eq!(&ask(&server, name), text);
        }
        assert_eq!(statuses(&server), json!([left, "loaded"]));
        assert_eq!(server.metric("cache_hits_total") + server.metric("cache_misses_total"), 4.0);
    }
}

#[test]
fn a_model_that_is_answering_stays() {
    let setup = with_other();
    let server = Server::spawn(&mut Server::command(
        &setup,
        &format!("-m other.gguf --models-max 1 {ENDLESS}"),
    ));
    let mut request = endless(true);
    request["model"] = "tiny".into();
    let connection = server.begin(&request);
    server.wait_for("requests_running", 1.0);
    server.ask("Hi", json!({"model": "other"})).fails(503, "try again");
    drop(connection);
    super::server::eventually("the other answers", || {
        server.ask("Hi", json!({"model": "other"})).status == 200
    });
}

#[test]
fn a_request_can_name_only_what_the_server_was_given() {
    let setup = with_other();
    let server = Server::spawn(&mut Server::command(&setup, "-m other.gguf -a first -a second"));
    for name in ["other.gguf", "other", "hf:owner/repo", "../tiny.gguf"] {
        server.ask("Hi", json!({"model": name})).fails(404, "there are first, second");
    }
    server.ask("Hi", json!({"model": 2})).fails(400, "model: invalid type");
    std::fs::remove_file(setup.path("other.gguf")).unwrap();
    server.ask("Hi", json!({"model": "second"})).fails(500, "second cannot be loaded");
    assert_eq!(server.ask("Hi", json!({"model": null})).json()["model"], "first");

    let twice = "serve -m tiny.gguf -m tiny.gguf --port 0";
    setup.call(twice, &[]).fails(1, &["two models are named tiny"]);
    setup.call(twice, &["--lora", "a"]).fails(2, &["one model"]);
    setup.call("run -m tiny.gguf -m tiny.gguf -p a", &[]).fails(2, &["only `serve`"]);
}
