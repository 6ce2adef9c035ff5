//! A request's choice of LoRA adapters.

use serde_json::json;
use siskin_tests::TinyModel;

use super::server::Server;
use crate::program::Setup;

#[test]
fn a_request_chooses_its_adapters() {
    let wave = |at: usize| (at as f32).sin();
    let adapter =
        TinyModel::adapter("llama", 1.0).tensor("blk.0.attn_output.weight.lora_a", &[1, 64], wave);
    let (file, setup) =
        (adapter.tensor("blk.0.attn_output.weight.lora_b", &[64, 1], wave).save(), Setup::new());
    let server = Server::spawn(Server::command(&setup, "--lora").arg(file.path()));
    assert_eq!(
        server.get("/lora-adapters").json(),
        json!([{"id": 0, "path": "tiny.gguf", "scale": 1.0}])
    );

    let ask = |server: &Server, lora| {
        server.ask("Hi", json!({"lora": lora, "temperature": 0, "max_tokens": 12}))
    };
    let [plain, usual] = [&Server::start(""), &server].map(|it| ask(it, json!(null)).answer().text);
    assert_ne!(plain, usual);
    assert_eq!(ask(&server, json!([])).answer().text, plain);
    assert_eq!(ask(&server, json!([{"id": 0, "scale": 1}])).answer().text, usual);
    ask(&server, json!([{"id": 1, "scale": 1}])).fails(400, "no adapter 1");
    ask(&server, json!([{"id": 0, "scale": 1e9}])).fails(400, "scale");
}
