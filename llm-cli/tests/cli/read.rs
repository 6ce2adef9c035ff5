//! The commands that read no weights: `tokenize`, `template` and `inspect`.

use serde_json::json;

use crate::program::Setup;

#[test]
fn tokenize_shows_each_token() {
    let setup = Setup::new();
    let listed = setup.call("tokenize -m tiny.gguf -p", &["a é<|im_end|>"]);
    let expected = "1 <s> 100 \"a\" 259 \" \" 198 \"\\xc3\" 172 \"\\xa9\" 261 <|im_end|>";
    assert_eq!(listed.stdout().split_whitespace().collect::<Vec<_>>().join(" "), expected);
    let plain = setup.call("tokenize -m tiny.gguf --ids --no-bos --no-parse-special -p <s>", &[]);
    assert_eq!(plain.stdout(), "[63, 118, 65]\n");
}

#[test]
fn template_prints_the_prompt_exactly() {
    let setup = Setup::new();
    let request =
        json!({ "messages": [{ "role": "user", "content": "Hi" }], "tools": [{ "a": 1 }] });
    setup.write("m.json", request.to_string());
    let line = "template -m tiny.gguf --messages m.json";
    let expected = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n";
    assert_eq!(setup.call(line, &[]).stdout(), expected);

    setup.write("t.jinja", "{{ bos_token }}{{ tools|tojson }} {{ enable_thinking }} {{ mood }}");
    let line =
        format!("{line} --chat-template-file t.jinja --reasoning off --chat-template-kwargs");
    assert_eq!(setup.call(&line, &[r#"{"mood": "calm"}"#]).stdout(), r#"<s>[{"a": 1}] False calm"#);
    setup.write("t.jinja", "{{ raise_exception('No foxes!') }}");
    setup.call(&line, &["{}"]).fails(1, &["t.jinja", "No foxes!"]);
    setup.write("m.json", "{");
    setup.call(&line, &["{}"]).fails(1, &["m.json", "line 1"]);
}

#[test]
fn inspect_describes_a_model() {
    let setup = Setup::with(|model| model.set("general.name", "\u{1b}[2J"));
    let report = setup.call("inspect tiny.gguf --json", &[]).json();
    assert_eq!((&report["architecture"], &report["runs"]), (&json!("llama"), &json!(true)));
    assert_eq!(report["metadata"]["llama.context_length"], 512);
    assert_eq!(report["metadata"]["tokenizer.ggml.tokens"]["length"], 283);
    let tensors = report["tensors"].as_array().unwrap();
    let bytes: u64 = tensors.iter().map(|tensor| tensor["bytes"].as_u64().unwrap()).sum();
    assert_eq!(report["parameters"], bytes / 4);
    assert_eq!(report["memory"]["conversations"][0]["tokens"], 512);

    let text = setup.call("inspect tiny.gguf", &[]);
    for part in ["Runs here     yes", "token_embd.weight", "llama.block_count", "gemma3", "Q4_K"] {
        assert!(text.stdout().contains(part), "{part}");
    }
    assert!(!text.stdout().contains('\u{1b}'));
}

#[test]
fn inspect_says_why_a_model_cannot_run() {
    for (key, name) in [("general.architecture", "wombat"), ("tokenizer.ggml.model", "rwkv")] {
        let setup = Setup::with(|model| model.set(key, name));
        let report = setup.call("inspect tiny.gguf --json", &[]).json();
        assert_eq!(report["runs"], false);
        assert!(report["reason"].as_str().unwrap().contains(name));
    }
}
