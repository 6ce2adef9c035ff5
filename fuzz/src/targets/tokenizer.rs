//! Building a tokenizer from a file's keys, and using it on a text and on the file's own tokens.

use siskin_ggml::GgufWriter;
use siskin_llm::{EncodeOptions, Result, Tokenizer};

use super::{is_accepted, open};
use crate::Target;

const TEXT: &str = "ab abab's  \n\n<s>1234 Zoe\u{308}'LL 中🐦</s> [x]";

pub struct Vocabularies;

impl Target for Vocabularies {
    fn seeds(&self) -> Vec<Vec<u8>> {
        let patterns = ["default", "smollm", "llama3", "qwen2", "qwen35", "tekken", "gpt-4o"];
        let schemes =
            patterns.map(|pre| ("gpt2", pre)).into_iter().chain([("llama", ""), ("gemma4", "")]);
        let seed = |(model, pre): (&str, &str)| {
            let tokens =
                ["<unk>", "<s>", "</s>", "a", "b", "ab", "Ġ", "▁", "▁ab", "<0xE4>", "[x]", "\n\n"];
            let (mut keys, mut bytes) = (GgufWriter::new(), Vec::new());
            keys.set("general.name", if pre.is_empty() { "Phi-3" } else { "" })
                .set("tokenizer.ggml.model", model)
                .set("tokenizer.ggml.pre", pre)
                .set("tokenizer.ggml.tokens", &tokens[..])
                .set("tokenizer.ggml.token_type", vec![2, 3, 3, 1, 1, 1, 1, 1, 1, 6, 4, 1])
                .set("tokenizer.ggml.scores", vec![-1f32; tokens.len()])
                .set("tokenizer.ggml.merges", vec!["a b", "▁ ab"])
                .set("tokenizer.ggml.bos_token_id", 1)
                .set("tokenizer.ggml.eot_token_id", 2)
                .set("tokenizer.ggml.add_bos_token", true);
            keys.start(&mut bytes).and_then(|data| data.finish()).unwrap();
            bytes
        };
        schemes.map(seed).collect()
    }

    fn run(&self, input: &[u8]) -> bool {
        is_accepted(use_tokenizer(input))
    }
}

fn use_tokenizer(input: &[u8]) -> Result<()> {
    let tokenizer = Tokenizer::from_gguf(&open(input, 0)?)?;
    let every_token = Vec::from_iter(0..tokenizer.vocabulary_size() as u32);
    let spellings: String = every_token.iter().filter_map(|&id| tokenizer.spelling(id)).collect();
    for text in [TEXT, &spellings, &tokenizer.decode(&every_token)?] {
        for is_trusted in [false, true] {
            let tokens = tokenizer.encode(text, &EncodeOptions::new().parse_special(is_trusted))?;
            tokenizer.decode(&tokens).expect("encoding gives tokens of the vocabulary");
        }
    }
    Ok(())
}
