//! The tokenizers, templates and defaults of converted folders.

use serde_json::{Value, json};
use siskin_ggml::{FromValue, Gguf};

use crate::folder::Folder;

fn key<'a, T: FromValue<'a>>(file: &'a Gguf, name: &str) -> T {
    file.get(&format!("tokenizer.ggml.{name}")).unwrap()
}

fn with_tokenizer(changes: Value) -> Folder {
    let mut folder = Folder::new("llama");
    folder.tokenizer.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    folder
}

#[test]
fn byte_level_tokens_get_their_types_and_roles() {
    let added = json!([
        {"id": 5, "content": "<end>", "special": true},
        {"id": 6, "content": "<|unmarked|>"},
        {"id": 7, "content": "<think>"},
        {"id": 4_000_000_000u32, "content": "<image>"},
    ]);
    let post = json!({"type": "Sequence", "processors": [{"single": [{"SpecialToken": {}}]}]});
    let file = with_tokenizer(json!({"added_tokens": added, "post_processor": post}))
        .json("tokenizer_config.json", json!({"bos_token": {"content": "<|unmarked|>"}}))
        .json("generation_config.json", json!({"eos_token_id": [5, 99, 6], "temperature": 0.5}))
        .convert();
    assert_eq!(
        key::<Vec<&str>>(&file, "tokens")[3..],
        ["ab", "Ġab", "<end>", "<|unmarked|>", "<think>"]
    );
    assert_eq!(key::<Vec<u8>>(&file, "token_type"), [1, 1, 1, 1, 1, 3, 3, 4]);
    assert_eq!(key::<Vec<&str>>(&file, "merges"), ["a b", "Ġ ab"]);
    let ids = ["bos", "eos", "eot"].map(|role| key::<u32>(&file, &format!("{role}_token_id")));
    assert_eq!((ids, key(&file, "add_bos_token")), ([6, 5, 6], true));
    assert_eq!(file.get::<f32>("general.sampling.temp").unwrap(), 0.5);

    let plain = Folder::new("llama").convert();
    assert_eq!(key::<Vec<u8>>(&plain, "token_type")[5..], [3, 5, 5]);
    assert!(!key::<bool>(&plain, "add_bos_token"));
}

#[test]
fn split_patterns_are_recognised() {
    let after = |first: Value, use_regex: bool| {
        let last = json!({"type": "ByteLevel", "add_prefix_space": false, "use_regex": use_regex});
        with_tokenizer(
            json!({"pre_tokenizer": {"type": "Sequence", "pretokenizers": [first, last]}}),
        )
    };
    let split =
        |regex: &str| json!({"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated"});
    let qwen = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
    let bloom = r" ?[^(\s|.,!?…。，、।۔،)]+";
    let digits = json!({"type": "Digits", "individual_digits": true});
    let known = [
        (Folder::new("gpt2"), "gpt-2"),
        (after(digits, true), "smollm"),
        (after(split(qwen), false), "qwen2"),
        (after(split(&qwen.replace(r"\r\n", "\r\n")), false), "qwen2"),
        (after(split(bloom), false), "bloom"),
    ];
    for (folder, name) in known {
        assert_eq!(key::<&str>(&folder.convert(), "pre"), name);
    }
    // The tokenizers crate wants fields that these leave out.
    after(split("[xyz]+"), false).assert_refused(&["tokenizer", "missing field"]);
    Folder { tokenizer: Value::Null, ..Folder::new("llama") }
        .assert_refused(&["neither tokenizer"]);
}

#[cfg(feature = "tokenizers")]
#[test]
fn a_tokenizer_that_gguf_cannot_express_is_kept_whole() {
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true});
    let split = json!({"type": "Split", "pattern": {"Regex": "b"}, "behavior": "Isolated", "invert": false});
    let both = json!({"type": "Sequence", "pretokenizers": [split, bytes]});
    for (normalizer, pre_tokenizer, text, tokens) in [
        (json!({"type": "Lowercase"}), &bytes, "AB", &[3][..]),
        (Value::Null, &both, "ab", &[0, 1]),
    ] {
        let model = json!({"type": "BPE", "vocab": {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "<end>": 5}, "merges": ["a b"]});
        let stages = json!({"added_tokens": [], "normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "model": model});
        let file = with_tokenizer(stages).convert();
        assert_eq!(key::<&str>(&file, "model"), "huggingface");
        let tokenizer = siskin_llm::Tokenizer::from_gguf(&file).unwrap();
        assert_eq!(tokenizer.encode(text, &siskin_llm::EncodeOptions::new()).unwrap(), tokens);
    }
}

/// A field of a protocol buffer that holds fewer than 128 bytes.
fn field(number: u8, bytes: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2, bytes.len() as u8], bytes].concat()
}

#[test]
fn a_sentencepiece_model_keeps_its_scores() {
    let pieces = [("<unk>", 0f32, 2), ("<0x0A>", 0.0, 6), ("▁▁", 0.0, 4), ("▁a", -1.5, 1)];
    let pieces = pieces.map(|(text, score, kind)| {
        field(
            1,
            &[&field(1, text.as_bytes())[..], &[0x15], &score.to_le_bytes(), &[0x18, kind]]
                .concat(),
        )
    });
    let model = |kind| [pieces.concat(), field(2, &[0x18, kind]), field(3, &[0x18, 0])].concat();
    let folder = |bytes| {
        let folder = Folder { tokenizer: Value::Null, ..Folder::new("llama") };
        folder.file("tokenizer.model", bytes).json("added_tokens.json", json!({"<|end|>": 4}))
    };
    let file = folder(model(2)).convert();
    assert_eq!(key::<Vec<&str>>(&file, "tokens")[2..5], ["  ", "▁a", "<|end|>"]);
    assert_eq!(key::<Vec<u8>>(&file, "token_type")[..6], [2, 6, 4, 1, 3, 5]);
    assert_eq!(key::<Vec<f32>>(&file, "scores")[3], -1.5);
    assert_eq!((key(&file, "model"), key(&file, "add_space_prefix")), ("llama", false));

    folder(model(1)).assert_refused(&["tokenizer.model", "BPE"]);
    folder(model(2)[..20].into()).assert_refused(&["tokenizer.model", "damaged"]);
}

#[test]
fn without_that_model_scores_follow_the_merges() {
    let vocab = json!({"<0x0A>": 0, "▁": 1, "a": 2, "aa": 3, "▁a": 4});
    let model = json!({"byte_fallback": true, "vocab": vocab, "merges": ["▁ a", "a a"]});
    let changes = json!({"model": model, "pre_tokenizer": null, "normalizer": {"type": "Prepend"}});
    let file = with_tokenizer(changes).convert();
    assert_eq!(key::<Vec<f32>>(&file, "scores")[2..5], [-2.0, -1.0, 0.0]);
    assert_eq!((key::<Vec<u8>>(&file, "token_type")[0], key(&file, "add_space_prefix")), (6, true));
}

#[test]
fn chat_templates_come_from_each_of_their_places() {
    let stated = |template| {
        Folder::new("llama").json("tokenizer_config.json", json!({"chat_template": template}))
    };
    let named = json!([{"name": "default", "template": "usual"}, {"name": "tool_use", "template": "tools"}]);
    let further = |folder: Folder| folder.file("additional_chat_templates/tool-use.jinja", "apart");
    let cases = [
        (stated(json!("old")), "", "old"),
        (stated(json!("old")).file("chat_template.jinja", "new"), "", "new"),
        (
            stated(Value::Null).json("chat_template.json", json!({"chat_template": "apart"})),
            "",
            "apart",
        ),
        (stated(named.clone()), "", "usual"),
        (stated(named), ".tool_use", "tools"),
        (stated(json!({"default": "usual", "rag": "cite"})), ".rag", "cite"),
        (further(stated(json!("old"))), "", "old"),
        (further(stated(json!("old")).file("chat_template.jinja", "new")), ".tool_use", "apart"),
    ];
    for (folder, name, expected) in cases {
        let key = format!("tokenizer.chat_template{name}");
        assert_eq!(folder.convert().get::<&str>(&key).unwrap(), expected);
    }
}

#[test]
fn suppressed_tokens_are_kept_in_the_type_that_llama_cpp_reads() {
    let listing =
        |ids| Folder::new("llama").json("generation_config.json", json!({"suppress_tokens": ids}));
    let file = listing(json!([4, 1])).convert();
    assert_eq!(key::<Vec<u32>>(&file, "suppress_tokens"), [4, 1]);
    assert_eq!(key::<&siskin_ggml::Value>(&file, "suppress_tokens").type_name(), "[i32]");
    assert!(!listing(Value::Null).convert().contains("tokenizer.ggml.suppress_tokens"));
    listing(json!(["a"])).assert_refused(&["generation_config.json", "suppress_tokens"]);
}
