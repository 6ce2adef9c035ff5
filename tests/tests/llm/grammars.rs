//! GBNF grammars.

use siskin_llm::{Finish, GenerateOptions, Grammar, Model, Piece, Prompt, Sampling};

use crate::support::*;

/// The different whole answers that a very hot model gives.
fn answers(model: &Model, source: &str) -> Vec<String> {
    let grammar = Grammar::from_gbnf(model, source).unwrap();
    let answer = |seed| {
        let sampling = Sampling::new().temperature(1e3).top_k(0).top_p(1.0).min_p(0.0).seed(seed);
        let options = GenerateOptions::new().grammar(&grammar).sampling(sampling).max_tokens(12);
        let whole = Piece::from_iter(pieces(&mut model.session(), &Prompt::text("a"), &options));
        (whole.finish() == Some(Finish::EndToken)).then(|| whole.text().to_owned())
    };
    let mut all = Vec::from_iter((0..100).filter_map(answer));
    all.sort_by_key(|text| (text.len(), text.clone()));
    all.dedup();
    all
}

#[test]
fn a_grammar_allows_all_of_its_language_and_no_more() {
    let model = load("llama");
    for (source, language) in [
        (r#"root ::= "<think>" "a"?"#, &["<think>", "<think>a"][..]),
        (r#"root ::= "a"{1,2} "a"?"#, &["a", "aa", "aaa"]),
        (r#"root ::= [a-b\]-] | " \x41\n" | "é""#, &["-", "]", "a", "b", "é", " A\n"]),
        (
            "root ::= (\n  one | # Or:\n  \"\"\n) \"/\"\none ::=\n  [^\\x00-\\x60b-\\U0010FFFF]",
            &["/", "a/"],
        ),
    ] {
        assert_eq!(answers(&model, source), language, "{source}");
    }
    let nested = answers(&model, r#"root ::= "(" root ")" | "x""#);
    let expected =
        (0..nested.len()).map(|depth| format!("{}x{}", "(".repeat(depth), ")".repeat(depth)));
    assert!(nested.len() > 3 && nested.iter().cloned().eq(expected), "{nested:?}");
}

#[test]
fn a_mistake_is_named() {
    let (model, deep) = (load("llama"), format!("root ::= {}", "(".repeat(9999)));
    for (source, cause) in [
        ("start ::= \"a\"", "no rule named root"),
        ("root ::= \"a\"\nroot ::= \"b\"", "defined twice"),
        ("\nroot ::= \"a", "line 2: a quote"),
        ("root ::= [b-a]", "reversed"),
        ("root ::= \"\\uD800\"", "hex digits"),
        ("root ::= \"a\"{9999}", "at most 2000"),
        ("root ::= <think>", "not supported"),
        (&deep, "too deeply"),
    ] {
        let error = Grammar::from_gbnf(&model, source).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_long_chain_of_rules_needs_no_deep_stack() {
    let chain =
        String::from_iter((0..5000).map(|rule| format!("r{rule} ::= r{} \"\"\n", rule + 1)));
    assert_eq!(answers(&load("llama"), &format!("root ::= r0\n{chain}r5000 ::= \"a\"")), ["a"]);
}
