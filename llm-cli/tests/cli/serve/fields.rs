//! The fields that other servers' clients send.

use serde_json::{Value, json};
use siskin_tests::{byte_token, byte_tokens};

use super::client::{TEXT, merge};
use super::server::Server;
use crate::program::Setup;

#[test]
fn defaults_that_clients_spell_out_change_nothing() {
    let server = Server::start("");
    let seeded = json!({"temperature": 0.8, "seed": 5, "cache_prompt": false});
    let defaults = r#"{
        "n_predict": -1, "n_keep": 0, "n_cmpl": 1, "n_indent": 0, "n_probs": 0, "min_keep": 0,
        "top_k": 40, "top_p": 0.95, "min_p": 0.05, "typical_p": 1, "top_n_sigma": -1, "tfs_z": 1.0,
        "xtc_probability": 0, "xtc_threshold": 0.1, "dynatemp_range": 0, "dynatemp_exponent": 1,
        "dry_multiplier": 0, "dry_base": 0, "dry_allowed_length": 2, "dry_penalty_last_n": -1,
        "dry_sequence_breakers": ["\n"], "mirostat": 0, "mirostat_tau": 5, "mirostat_eta": 0.1,
        "adaptive_target": -0.01, "adaptive_decay": 0.9, "t_max_predict_ms": 0, "lora": [],
        "logit_bias": [], "post_sampling_probs": false, "grammar": "", "reasoning_format": "auto",
        "samplers": "edskypmxta", "continue_final_message": false, "add_generation_prompt": true
    }"#;
    let spelt = server.ask("Hi", merge(seeded.clone(), serde_json::from_str(defaults).unwrap()));
    assert_eq!(spelt.json()["choices"], server.ask("Hi", seeded).json()["choices"]);
}

#[test]
fn whole_numbers_may_be_written_as_floats() {
    let server = Server::start("");
    let whole = json!({
        "prompt": byte_tokens("ab"), "max_tokens": 5, "seed": -7, "top_k": 9, "n": 1, "logprobs": 2,
        "repeat_last_n": -1, "mirostat": 0, "min_keep": 2, "logit_bias": [[byte_token(b'Z'), 3]],
    });
    fn floats(value: &Value) -> Value {
        match value {
            Value::Object(all) => all.iter().map(|(key, it)| (key.clone(), floats(it))).collect(),
            Value::Array(all) => all.iter().map(floats).collect(),
            number => number.as_f64().into(),
        }
    }
    assert!(floats(&whole).to_string().contains("\"max_tokens\":5.0"));
    assert_eq!(server.post(TEXT, &floats(&whole)).answer(), server.post(TEXT, &whole).answer());
}

#[test]
fn n_predict_limits_an_answer() {
    let server = Server::start("-n 20");
    for (limits, tokens) in [
        (json!({"n_predict": 3}), 3),
        (json!({"n_predict": 3, "max_tokens": 2}), 3),
        (json!({"n_predict": -1, "max_tokens": 2}), 2),
        (json!({"n_predict": -1}), 20),
    ] {
        let reply = server.post(TEXT, &merge(json!({"prompt": "a", "ignore_eos": true}), limits));
        assert_eq!(reply.usage()["completion_tokens"], tokens);
    }
}

#[test]
fn a_token_has_one_logprob() {
    let server = Server::start("");
    // Parts of characters all read as U+FFFD.
    let partial = [0xe0, 0xe1].map(|byte| (byte_token(byte), 99));
    for more in [
        json!({"logprobs": 20}),
        json!({"n_probs": 1}),
        json!({"logprobs": 20, "logit_bias": partial}),
    ] {
        let request = json!({"prompt": "ab", "temperature": 2, "seed": 1, "ignore_eos": true});
        let told = &server.post(TEXT, &merge(request, more)).json()["choices"][0]["logprobs"];
        for at in 0..16 {
            let token = told["tokens"][at].as_str().unwrap();
            assert_eq!(told["token_logprobs"][at], told["top_logprobs"][at][token]);
        }
    }
}

#[test]
fn the_prompt_follows_the_request() {
    let setup = Setup::new();
    let template = "{{ reasoning_effort }}|{% for m in messages %}{{ m.content }};{% endfor %}\
        {% if add_generation_prompt %}>{% endif %}";
    setup.write("t.jinja", template);
    let flags = "--chat-template-file t.jinja --reasoning-effort max";
    let server = Server::spawn(&mut Server::command(&setup, flags));
    let parts = json!([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]);
    let begun =
        json!([{"role": "user", "content": parts}, {"role": "assistant", "content": "Once"}]);
    for (more, prompt) in [
        (json!({}), "max|Hi;>"),
        (json!({"reasoning_effort": "low"}), "low|Hi;>"),
        (json!({"reasoning_effort": "none"}), "|Hi;>"),
        (json!({"chat_template_kwargs": {"reasoning_effort": "high"}}), "high|Hi;>"),
        (json!({"add_generation_prompt": false}), "max|Hi;"),
        (json!({"messages": begun}), "max|a\nb;Once;>"),
        (json!({"messages": begun, "continue_final_message": true}), "max|a\nb;Once"),
    ] {
        let raw = server.post(TEXT, &json!({"prompt": prompt, "temperature": 0, "max_tokens": 8}));
        let chat = server.ask("Hi", more);
        assert_eq!(chat.usage()["prompt_tokens"], raw.usage()["prompt_tokens"], "{prompt}");
        assert_eq!(chat.answer(), raw.answer(), "{prompt}");
    }
}

#[test]
fn thoughts_may_stay_in_the_text() {
    let server = Server::start("--chat-template {{messages[0].content}}<think>");
    let apart = server.ask("Hi", json!({})).answer();
    let inline = server.ask("Hi", json!({"reasoning_format": "none"})).answer();
    assert!(apart.text.is_empty() && inline.reasoning.is_empty());
    assert_eq!(inline.text.trim(), apart.reasoning.trim());
}
