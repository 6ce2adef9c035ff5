//! llama-server's own routes, and grammars.

use serde_json::json;
use siskin_tests::{BOS, EOS, byte_tokens};

use super::client::{TEXT, merge};
use super::server::Server;
use crate::program::Setup;

#[test]
fn the_middle_is_asked_for_with_the_models_own_marks() {
    let marks = [("pre", 270u32), ("suf", 271), ("mid", 272)];
    let setup = Setup::with(|model| {
        marks.iter().fold(model, |it, (role, id)| {
            it.set(&format!("tokenizer.ggml.fim_{role}_token_id"), *id)
        })
    });
    let (server, usual) = (
        Server::spawn(&mut Server::command(&setup, "")),
        json!({"temperature": 0, "n_predict": 8}),
    );
    let tokens =
        [&[BOS, 270], &byte_tokens("ab</s>")[1..], &[271], &byte_tokens("c")[1..], &[272]].concat();
    let complete = |fields| server.post(TEXT, &merge(usual.clone(), fields)).answer().text;
    let expected = complete(json!({"prompt": tokens}));
    assert_eq!(complete(json!({"prompt": "ab</s>", "suffix": "c"})), expected);

    // These are what llama.vim sends.
    let fields = json!({
        "input_prefix": "a", "prompt": "b</s>", "input_suffix": "c", "input_extra": [], "n_indent": 4,
        "samplers": ["top_k", "temperature", "infill"], "t_max_predict_ms": 500, "t_max_prompt_ms": 500,
        "response_fields": ["content", "tokens_evaluated", "timings/predicted_n"],
    });
    let reply = server.post("/infill", &merge(usual, fields)).json();
    let warning = "the sampler named infill was left out";
    assert_eq!(
        reply,
        json!({"content": expected, "tokens_evaluated": 11, "timings/predicted_n": 8, "warning": warning})
    );
    Server::start("").post("/infill", &json!({})).fails(400, "fill in the middle");
}

#[test]
fn text_becomes_tokens_and_comes_back() {
    let (server, tokens) =
        (Server::start("--temp 0.3 -c 99"), [&byte_tokens("é a")[1..], &[EOS]].concat());
    assert_eq!(
        server.post("/tokenize", &json!({"content": "é a</s>"})).json()["tokens"],
        json!(tokens)
    );
    assert_eq!(server.post("/detokenize", &json!({"tokens": tokens})).json()["content"], "é a</s>");
    server.post("/detokenize", &json!({"tokens": [9999]})).fails(400, "9999");
    let chat = json!({"messages": [{"role": "user", "content": "Hi"}]});
    let prompt = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n";
    assert_eq!(server.post("/apply-template", &chat).json()["prompt"], prompt);
    let settings = server.get("/props").json()["default_generation_settings"].take();
    assert_eq!((&settings["n_ctx"], &settings["params"]["temperature"]), (&json!(99), &json!(0.3)));
}

#[test]
fn a_grammar_holds_in_a_request_and_on_the_command_line() {
    let (server, setup, grammar) =
        (Server::start(""), Setup::new(), "root ::= \"A\" [B]{2} # Two.\r\n");
    assert_eq!(server.ask("Hi", json!({"grammar": grammar})).answer().text, "ABB");
    server.ask("Hi", json!({"grammar": "root ::= other"})).fails(400, "no rule named other");
    setup.write("own.gbnf", format!("\u{feff}{grammar}"));
    let run = "run -m tiny.gguf -t 1 -p Hi --grammar-file own.gbnf";
    assert_eq!(setup.call(run, &[]).stdout(), "ABB\n");
    setup.write("own.gbnf", "\nroot ::= (");
    setup.call(run, &[]).fails(1, &["own.gbnf", "line 2"]);
}
