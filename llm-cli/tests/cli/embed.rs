//! `embed` and `rerank`.

use serde_json::Value;
use siskin_tests::transformers::{Recorded, TEXTS, gap, numbers};

use crate::program::Setup;

const EMBED: &str = "embed -m tiny.gguf -t 1 -o json";

fn vectors(setup: &Setup, flags: &[&str]) -> Vec<f64> {
    numbers(&setup.call(EMBED, flags).json()["embeddings"])
}

#[test]
fn each_encoder_gives_the_answers_of_transformers() {
    for family in Recorded::encoders() {
        let setup = Setup::converted(&family);
        setup.write("texts", TEXTS.join("\n"));
        if family.name.ends_with("reranker") {
            let line = "rerank -m tiny.gguf -t 1 -o json -f texts --query";
            let mut results = setup.call(line, &TEXTS[..1]).json()["results"].take();
            let results = results.as_array_mut().unwrap();
            assert!(results.is_sorted_by_key(|it| -it["score"].as_f64().unwrap()));
            results.sort_by_key(|it| it["index"].as_u64());
            family
                .assert_near(&Value::from_iter(results.iter().map(|it| it["score"].clone())), 5e-3);
        } else {
            family.assert_near(&setup.call(EMBED, &["-f", "texts"]).json()["embeddings"], 2e-3);
        }
    }
}

#[test]
fn a_text_gives_the_same_in_any_batch_and_from_a_file_saved_on_windows() {
    for name in ["modernbert", "qwen3"] {
        let setup = Setup::converted(&Recorded::named(name));
        setup.write("texts", format!("\u{feff}{}\r\n", TEXTS.join("\r\n")));
        let alone = TEXTS.map(|text| vectors(&setup, &["-p", text])).concat();
        for batch in ["8", "512"] {
            let together = vectors(&setup, &["-f", "texts", "-b", batch]);
            assert!(together.len() == alone.len() && gap(&together, &alone) < 1e-3, "{name}");
        }
    }
}

#[test]
fn a_blank_line_is_no_text() {
    let setup = Setup::converted(&Recorded::named("bert"));
    setup.write("texts", "a\n \t\n\n");
    assert_eq!(vectors(&setup, &["-f", "texts"]), vectors(&setup, &["-p", "a"]));
    setup.write("texts", "a\n \nb\n");
    setup.call(EMBED, &["-p", "a", "-f", "texts"]).fails(1, &["texts: line 2 is blank"]);
}

#[test]
fn a_long_text_is_refused_or_cut_on_request() {
    let setup = Setup::converted(&Recorded::named("bert"));
    let [fits, long] = [62, 63].map(|words| "a ".repeat(words));
    setup.call(EMBED, &["-p", "a", "-p", &long]).fails(1, &["input 2", "65 tokens", "at most 64"]);
    assert_eq!(vectors(&setup, &["-p", &long, "--truncate"]), vectors(&setup, &["-p", &fits]));
}

#[test]
fn prompts_and_dimensions_are_applied() {
    let setup = Setup::converted(&Recorded::named("bert"));
    let whole = vectors(&setup, &["-p", "a cab"]);
    assert_eq!(vectors(&setup, &["-p", "cab", "--prompt-name", "query"]), whole);
    setup.call(EMBED, &["-p", "a", "--prompt-name", "other"]).fails(1, &["other", "query"]);

    let length = whole[0].hypot(whole[1]);
    let two = vectors(&setup, &["-p", "a cab", "--dimensions", "2"]);
    assert!(two.len() == 2 && gap(&two, &[whole[0] / length, whole[1] / length]) < 1e-5);
    setup.call(EMBED, &["-p", "a", "--dimensions", "33"]).fails(1, &["1 to 32"]);
}

#[test]
fn a_special_token_in_a_text_stays_text() {
    let setup = Setup::converted(&Recorded::named("bert"));
    assert_eq!(setup.call(EMBED, &["-p", "</s>"]).json()["tokens"], 2 + 4);
}

#[test]
fn a_model_of_the_wrong_kind_is_refused() {
    let setup = Setup::converted(&Recorded::named("bert"));
    setup.call("run -m tiny.gguf -p a", &[]).fails(1, &["embed"]);
    setup.call("rerank -m tiny.gguf --query a -p a", &[]).fails(1, &["embed"]);
    Setup::converted(&Recorded::named("bert reranker"))
        .call(EMBED, &["-p", "a"])
        .fails(1, &["rerank"]);
}
