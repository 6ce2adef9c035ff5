//! Small vocabularies, whose merges were learnt from the recorded lines with no splitting, so that a
//! word cut in the wrong place changes the tokens.

use std::collections::BTreeSet;
use std::io::Write;

use serde::Deserialize;
use siskin_ggml::{Gguf, GgufWriter};

use crate::Tokenizer;

pub const BOS: u32 = 1;
pub const EOS: u32 = 2;
pub const IM_START: u32 = 3;
pub const IM_END: u32 = 4;

/// `<|im_end|>` is typed as an ordinary token, as in some published files.
const SPECIALS: [(&str, i32); 7] = [
    ("<unk>", 2),
    ("<s>", 3),
    ("</s>", 3),
    ("<|im_start|>", 3),
    ("<|im_end|>", 1),
    ("<think>", 4),
    ("</think>", 4),
];

#[derive(Deserialize)]
pub struct Recorded {
    pub lines: Vec<String>,
    byte_merges: Vec<String>,
    piece_merges: Vec<String>,
    pub answers: Vec<Answer>,
}

/// What `llama-tokenize` gave for these vocabularies.
#[derive(Deserialize)]
pub struct Answer {
    pub model: String,
    /// The names that gave these tokens, separated by spaces.
    pub pre: String,
    pub name: String,
    /// The vocabulary is the one with SentencePiece's spellings, whatever `model` says.
    #[serde(default)]
    pub pieces: bool,
    /// The lines left out, on which llama.cpp departs from the model's own pattern.
    #[serde(default)]
    pub omitted: Vec<usize>,
    /// For all the lines, joined by newlines, with `--no-parse-special`.
    pub plain: Vec<u32>,
    /// For the last line.
    pub parsed: Vec<u32>,
}

pub fn recorded() -> Recorded {
    serde_json::from_str(include_str!("recorded.json")).unwrap()
}

/// The keys of a vocabulary that has `extra` tokens, with their types, at its end.
pub fn keys(model: &str, pre: &str, extra: &[(&str, i32)]) -> GgufWriter {
    let owned = |&(spelling, kind): &(&str, i32)| (spelling.to_owned(), kind);
    let mut tokens = Vec::from(SPECIALS.each_ref().map(owned));
    let merges = if model == "gpt2" {
        let mut spare = '\u{100}'..;
        let is_printable = |byte| matches!(byte, 33..=126 | 161..=172 | 174..);
        let spell =
            |byte| if is_printable(byte) { char::from(byte) } else { spare.next().unwrap() };
        tokens.extend((0..=u8::MAX).map(spell).map(|c| (c.into(), 1)));
        tokens.push(("Ġwhole".into(), 1)); // No merge leads here.
        recorded().byte_merges
    } else {
        let merges = recorded().piece_merges;
        tokens.extend((0..=u8::MAX).map(|byte| (format!("<0x{byte:02X}>"), 6)));
        tokens.push(("\n\n\n".into(), 1)); // Nor here.
        let characters: BTreeSet<char> = merges.concat().replace(' ', "").chars().collect();
        tokens.extend(characters.into_iter().map(|c| (c.into(), 1)));
        merges
    };
    tokens.extend(merges.iter().map(|merge| (merge.replace(' ', ""), 1)));
    tokens.extend(extra.iter().map(owned));

    let scores: Vec<f32> = (0..tokens.len()).map(|id| -((id / 2) as f32)).collect(); // With ties.
    let (spellings, kinds): (Vec<String>, Vec<i32>) = tokens.into_iter().unzip();
    let mut keys = GgufWriter::new();
    keys.set("tokenizer.ggml.model", model)
        .set("tokenizer.ggml.pre", pre)
        .set("tokenizer.ggml.tokens", spellings)
        .set("tokenizer.ggml.token_type", kinds)
        .set("tokenizer.ggml.scores", scores)
        .set("tokenizer.ggml.merges", merges)
        .set("tokenizer.ggml.bos_token_id", BOS)
        .set("tokenizer.ggml.eos_token_id", EOS);
    keys
}

pub fn file(keys: &GgufWriter) -> Gguf {
    let mut bytes = Vec::new();
    keys.start(&mut bytes).unwrap().finish().unwrap();
    open(&bytes)
}

pub fn open(bytes: &[u8]) -> Gguf {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Gguf::from_file(file, 0, bytes.len() as u64).unwrap()
}

pub fn load(keys: &GgufWriter) -> Tokenizer {
    Tokenizer::from_gguf(&file(keys)).unwrap()
}
