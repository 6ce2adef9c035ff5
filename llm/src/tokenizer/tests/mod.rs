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
        let mut keys = keys(&answer.model, &answer.pre, &[]);
        let tokenizer = load(keys.set("general.name", answer.name.as_str()));
        let case = [&answer.model, &answer.pre, &answer.name];
        assert_eq!(plain(&tokenizer, &recorded.lines.join("\n")), answer.plain, "{case:?}");
        assert_eq!(parsed(&tokenizer, recorded.lines.last().unwrap()), answer.parsed, "{case:?}");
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
fn end_tokens_are_repaired() {
    let with = |extra| load(&keys("gpt2", "gpt-2", extra));
    let phi = with(&[("<|end|>", 1)]);
    assert_eq!(end_spellings(&phi), ["</s>", "<|im_end|>", "<|end|>"]);
    assert!(phi.is_end(IM_END) && phi.is_control(IM_END) && !phi.is_end(BOS));
    let gpt_oss = with(&[("<|end|>", 3), ("<|return|>", 3)]);
    assert_eq!(end_spellings(&gpt_oss), ["</s>", "<|im_end|>", "<|return|>"]);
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
    assert!(refusal(&keys("t5", "", &[])).contains("tokenizer \"t5\""));
    assert!(refusal(keys("gemma4", "", &[]).remove("tokenizer.ggml.merges")).contains("merges"));
    let mut short = keys("llama", "", &[]);
    assert!(refusal(short.set("tokenizer.ggml.scores", vec![0f32; 3])).contains("3 values"));
}
