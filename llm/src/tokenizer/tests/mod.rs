pub(crate) mod fixtures;

use self::fixtures::{BOS, EOS, IM_END, file, keys, load, recorded};
use super::*;

const FAMILIES: [(&str, &str); 3] = [("llama", ""), ("gemma4", ""), ("gpt2", "tekken")];

fn plain(tokenizer: &Tokenizer, text: &str) -> Vec<u32> {
    tokenizer.encode(text, &EncodeOptions::new()).unwrap()
}

fn parsed(tokenizer: &Tokenizer, text: &str) -> Vec<u32> {
    tokenizer.encode(text, &EncodeOptions::new().parse_special(true)).unwrap()
}

fn end_spellings(tokenizer: &Tokenizer) -> Vec<&str> {
    tokenizer.end_tokens().iter().map(|&token| tokenizer.spelling(token).unwrap()).collect()
}

#[test]
fn every_scheme_gives_llama_cpps_tokens() {
    let recorded = recorded();
    for answer in &recorded.answers {
        let lines =
            recorded.lines.iter().enumerate().filter(|(at, _)| !answer.omitted.contains(at));
        let text = Vec::from_iter(lines.map(|(_, line)| line.as_str())).join("\n");
        for pre in answer.pre.split(' ') {
            let mut keys = keys(if answer.pieces { "gemma4" } else { &answer.model }, pre, &[]);
            keys.set("tokenizer.ggml.model", answer.model.as_str());
            let tokenizer = load(keys.set("general.name", answer.name.as_str()));
            let case = [&answer.model, pre, &answer.name];
            assert_eq!(plain(&tokenizer, &text), answer.plain, "{case:?}");
            assert_eq!(
                parsed(&tokenizer, recorded.lines.last().unwrap()),
                answer.parsed,
                "{case:?}"
            );
        }
    }
}

#[test]
fn text_decodes_back_whole_or_in_a_stream() {
    let every_byte: String =
        ('\0'..='\u{ff}').chain("\u{feff}\u{fffd}\u{10ffff}".chars()).collect();
    let text = recorded().lines.join("\n") + &every_byte;
    for (model, pre) in FAMILIES {
        let tokenizer = load(&keys(model, pre, &[]));
        assert_eq!(tokenizer.decode(&plain(&tokenizer, &text)).unwrap(), text, "{model}");

        let tokenizer = load(keys(model, pre, &[]).set("tokenizer.ggml.add_space_prefix", false));
        let (mut decoder, mut streamed) = (Decoder::new(), String::new());
        for token in plain(&tokenizer, &text) {
            decoder.push(&tokenizer, token, &mut streamed);
            assert!(text.starts_with(&streamed), "{model}: {streamed:?}");
        }
        assert_eq!(streamed, text);
    }
}

#[test]
fn broken_characters_are_replaced() {
    let tokenizer = load(&keys("gemma4", "", &[]));
    let bird = plain(&tokenizer, "🐦");
    let (mut decoder, mut text) = (Decoder::new(), String::new());
    for token in [bird[1], bird[2], plain(&tokenizer, "e")[1], u32::MAX, bird[1]] {
        decoder.push(&tokenizer, token, &mut text);
    }
    assert_eq!(text, "\u{fffd}e");
    decoder.finish(&mut text);
    assert_eq!(text, "\u{fffd}e\u{fffd}");
    assert_eq!(tokenizer.decode(&[u32::MAX]).unwrap_err().kind(), ErrorKind::InvalidInput);
}

/// A regex engine gives up on such runs, and a quadratic merge would take minutes.
#[test]
fn long_runs_decode_back() {
    for (model, pre) in FAMILIES {
        let tokenizer = load(&keys(model, pre, &[]));
        for text in [" ", "\n", "A"].map(|unit| unit.repeat(60_000)) {
            assert!(tokenizer.decode(&plain(&tokenizer, &text)).unwrap() == text, "{model}");
        }
    }
}

#[test]
fn steps_that_count_from_the_end_take_long_runs() {
    for pre in ["afmoe", "deepseek-llm", "jais-2", "superbpe", "tiny_aya"] {
        let tokenizer = load(&keys("gpt2", pre, &[]));
        for text in [" ", "7"].map(|unit| unit.repeat(60_000) + "x") {
            assert!(tokenizer.decode(&plain(&tokenizer, &text)).unwrap() == text, "{pre}");
        }
    }
}

#[test]
fn plain_characters_are_split_at_spaces_and_decode_back() {
    let mut keys = keys("gemma4", "whitespace", &[]);
    let tokenizer = load(keys.set("tokenizer.ggml.model", "gpt2"));
    let tokens = plain(&tokenizer, "two ▁t");
    let spellings = Vec::from_iter(tokens.iter().map(|&token| tokenizer.spelling(token).unwrap()));
    assert_eq!(spellings, ["two", "<0x20>", "▁t"]);
    assert_eq!(tokenizer.decode(&tokens).unwrap(), "two ▁t");
}

#[test]
fn jinas_mask_swallows_the_space_before_it() {
    for (pre, swallows) in [("jina-v2-code", true), ("gpt-2", false)] {
        let tokenizer = load(&keys("gpt2", pre, &[("<mask>", 3)]));
        assert_eq!(parsed(&tokenizer, "a <mask>") == parsed(&tokenizer, "a<mask>"), swallows);
    }
}

#[test]
fn names_and_tokens_need_not_be_utf8() {
    let mut keys = keys("llama", "", &[("▁~~", 1), ("~", 4), ("<~~>", 4)]);
    let mut bytes = Vec::new();
    keys.set("general.name", "Phi-3 ~~").start(&mut bytes).unwrap().finish().unwrap();
    for at in 0..bytes.len() - 1 {
        if bytes[at..].starts_with(b"~~") {
            bytes[at..at + 2].copy_from_slice(b"\xe9\xe4");
        }
    }
    let tokenizer = Tokenizer::from_gguf(&fixtures::open(&bytes)).unwrap();
    let last = tokenizer.vocabulary_size() as u32 - 1;
    assert_eq!(tokenizer.token_bytes(last - 2), b" \xe9\xe4");
    assert_eq!(tokenizer.token_bytes(last), b"<\xe9\xe4>");
    assert_eq!(tokenizer.spelling(last), Some("\u{fffd}"));
    let text = "<\u{fffd}\u{fffd}> \u{fffd}\u{fffd}";
    assert_eq!(tokenizer.decode(&plain(&tokenizer, text)).unwrap(), text);
    assert_eq!(parsed(&tokenizer, "</s> a"), parsed(&tokenizer, "</s>a"), "the name is read");
}

#[test]
fn an_html_tag_is_no_end() {
    let typed = |kind: i32, eos: u32| {
        let mut keys = keys("llama", "", &[("<end_of_turn>", 4)]);
        let mut kinds: Vec<i32> = file(&keys).get("tokenizer.ggml.token_type").unwrap();
        kinds[EOS as usize] = kind;
        load(keys.set("tokenizer.ggml.token_type", kinds).set("tokenizer.ggml.eos_token_id", eos))
    };
    // Gemma 3 has it as a user-defined token, and Qwen as a normal one.
    for tokenizer in [typed(4, IM_END), typed(1, IM_END)] {
        assert_eq!(end_spellings(&tokenizer), ["<|im_end|>", "<end_of_turn>"]);
        assert_eq!(tokenizer.token_bytes(EOS), b"</s>");
    }
    assert!(plain(&typed(4, IM_END), "<s>old</s>").contains(&EOS));
    for tokenizer in [typed(3, IM_END), typed(1, EOS)] {
        assert!(tokenizer.is_end(EOS) && tokenizer.is_control(EOS));
    }
}

#[test]
fn merges_never_build_a_control_token() {
    let tokenizer = load(&keys("llama", "", &[("<s", 1)]));
    let tokens = plain(&tokenizer, "<s>");
    assert_eq!(tokenizer.decode(&tokens).unwrap(), "<s>");
    assert!(!tokens[1..].contains(&BOS));
}

#[test]
fn there_is_one_bos() {
    let tokenizer = load(&keys("llama", "", &[]));
    assert_eq!(parsed(&tokenizer, ""), [BOS]);
    assert_eq!(parsed(&tokenizer, "<s><s></s><s>"), [BOS, EOS, BOS]);
    assert_eq!(tokenizer.encode("", &EncodeOptions::new().add_bos(false)).unwrap(), [0; 0]);
    let unwanted = |model| load(keys(model, "", &[]).set("tokenizer.ggml.add_bos_token", false));
    assert!(!unwanted("llama").adds_bos());
    assert!(unwanted("gemma4").adds_bos());
}

#[test]
fn only_trusted_text_ends_a_part_of_an_answer() {
    let gpt_oss = load(&keys("gpt2", "gpt-2", &[("<|end|>", 3), ("<|return|>", 3)]));
    let end = gpt_oss.vocabulary().find("<|end|>").unwrap();
    assert!(parsed(&gpt_oss, "a<|end|>").ends_with(&[end]));
    let typed = plain(&gpt_oss, "a<|end|>");
    assert!(!typed.contains(&end));
    assert_eq!(gpt_oss.decode(&typed).unwrap(), "a<|end|>");
    assert_eq!(gpt_oss.decode(&[end]).unwrap(), "<|end|>");
}

#[test]
fn end_tokens_are_repaired() {
    let with = |extra| load(&keys("gpt2", "gpt-2", extra));
    let phi = with(&[("<|end|>", 1)]);
    assert_eq!(end_spellings(&phi), ["</s>", "<|im_end|>", "<|end|>"]);
    assert!(phi.is_end(IM_END) && phi.is_control(IM_END) && !phi.is_end(BOS));
    let gpt_oss = with(&[("<|end|>", 3), ("<|return|>", 3)]);
    assert_eq!(end_spellings(&gpt_oss), ["</s>", "<|im_end|>", "<|return|>"]);
    let solar = with(&[("<|end|>", 3), ("<|flush|>", 3), ("<|calls|>", 3)]);
    assert_eq!(end_spellings(&solar), ["</s>", "<|im_end|>", "<|flush|>", "<|calls|>"]);
    let gemma4 = with(&[("<|tool_response>", 4)]);
    assert_eq!(end_spellings(&gemma4), ["<|im_end|>", "<|tool_response>"]);

    let mut keys = keys("llama", "", &[]);
    keys.set("tokenizer.ggml.eos_token_id", 128_009u32).set("tokenizer.ggml.eot_token_id", 9u32);
    assert_eq!(load(&keys).end_tokens(), [EOS, IM_END, 9]);
}

#[test]
fn qwen_composes_accents() {
    let (qwen, llama) = (load(&keys("gpt2", "qwen2", &[])), load(&keys("gpt2", "llama3", &[])));
    assert_eq!(plain(&qwen, "Zoe\u{308}"), plain(&qwen, "Zoë"));
    assert_ne!(plain(&llama, "Zoe\u{308}"), plain(&llama, "Zoë"));
}

#[test]
fn faulty_vocabularies_are_refused_by_name() {
    let refusal = |keys: &_| Tokenizer::from_gguf(&file(keys)).unwrap_err().to_string();
    assert!(refusal(&keys("gpt2", "wombat", &[])).contains("split pattern \"wombat\""));
    assert!(refusal(&keys("rwkv", "", &[])).contains("tokenizer \"rwkv\""));
    assert!(refusal(keys("gemma4", "", &[]).remove("tokenizer.ggml.merges")).contains("merges"));
    let mut short = keys("llama", "", &[]);
    assert!(refusal(short.set("tokenizer.ggml.scores", vec![0f32; 3])).contains("3 values"));
}

#[cfg(feature = "tokenizers")]
#[test]
fn a_damaged_character_map_is_an_error() {
    let with_map = |map: [u8; 4]| {
        let mut keys = keys("t5", "", &[]);
        keys.set("tokenizer.ggml.unknown_token_id", 0u32);
        Tokenizer::from_gguf(&file(keys.set("tokenizer.ggml.precompiled_charsmap", map.to_vec())))
    };
    assert!(with_map([0xff; 4]).unwrap_err().to_string().contains("cut short"));
    // An empty table loads, and fails at its first use.
    let error = with_map([0; 4]).unwrap().encode("a", &EncodeOptions::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidFile);
}
