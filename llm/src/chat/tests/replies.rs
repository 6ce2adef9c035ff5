use super::tokenizer;
use crate::chat::Reply;
use crate::{EncodeOptions, Prompt};

/// The thoughts and the text that `reply` makes of the tokens that spell `written`.
fn read(mut reply: Reply, written: &str) -> [String; 2] {
    let tokenizer = tokenizer();
    let options = EncodeOptions::new().add_bos(false).parse_special(true);
    let tokens = tokenizer.encode(written, &options).unwrap();
    let mut deltas: Vec<_> = tokens.iter().map(|&token| reply.push(&tokenizer, token)).collect();
    deltas.push(reply.finish());
    let (thoughts, text) = deltas.into_iter().map(|delta| (delta.reasoning, delta.text)).unzip();
    [thoughts, text]
}

#[test]
fn thoughts_are_split_from_the_answer() {
    for (prompt, written, expected) in [
        ("", "\n<think>\nHmm, </b> 🐦\n</think>\n\nYes. ", ["Hmm, </b> 🐦", "Yes. "]),
        ("", "[THINK]Hmm[/THINK]Yes[THINK]", ["Hmm", "Yes"]),
        ("", "<|channel>thought\nHmm<channel|>Yes", ["Hmm", "Yes"]),
        ("<think>\n", "Hmm</think> Yes", ["Hmm", "Yes"]),
        ("<think></think>\n", " Yes", ["", " Yes"]),
        ("", "Write <think> and </think>.", ["", "Write <think> and </think>."]),
        ("", " <thin", ["", " <thin"]),
        ("", "<think>Cut off </thi", ["Cut off </thi", ""]),
    ] {
        assert_eq!(read(Reply::new(&Prompt::raw(prompt), true, false), written), expected);
    }
}

#[test]
fn nothing_is_split_or_shown_unless_asked_for() {
    let (prompt, written) = (Prompt::raw("<think>"), "a</think>b<|im_start|>");
    assert_eq!(read(Reply::new(&prompt, false, false), written), ["", "a</think>b"]);
    assert_eq!(read(Reply::new(&prompt, false, true), written), ["", written]);
}
