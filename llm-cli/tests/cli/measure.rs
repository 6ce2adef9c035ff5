//! `logits`, `perplexity` and `bench`.

use std::fs;

use siskin_tests::{VOCABULARY_SIZE, answers, byte_tokens};

use crate::program::Setup;

/// Runs `logits`, and reads its file as NumPy's format describes it.
pub fn logits(setup: &Setup, tokens: &[u32], flags: &str) -> Vec<f32> {
    let line = format!("logits -m tiny.gguf -o out.npy {flags} --tokens");
    assert_eq!(setup.call(&line, &[&format!("{tokens:?}")]).stdout(), "");
    let file = fs::read(setup.path("out.npy")).unwrap();
    let (header, data) = file.split_at(10 + usize::from(u16::from_le_bytes([file[8], file[9]])));
    assert!(header.starts_with(b"\x93NUMPY\x01\x00") && header.ends_with(b"\n"));
    assert_eq!(header.len() % 64, 0);
    let shape = format!("'shape': ({}, {VOCABULARY_SIZE})", tokens.len());
    assert!(String::from_utf8_lossy(header).contains(&shape));
    assert_eq!(data.len(), tokens.len() * VOCABULARY_SIZE * 4);
    data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

#[test]
fn logits_are_llama_cpps() {
    let setup = Setup::new();
    for flags in ["", "-b 7 -t 3 --kernels portable"] {
        let found = answers::excerpt(&logits(&setup, &byte_tokens(answers::TEXT), flags));
        for (found, expected) in found.iter().zip(answers::recorded("llama")) {
            assert!((found - expected).abs() < 0.05, "{found} for {expected}");
        }
    }
}

#[test]
fn logits_lose_nothing_when_they_fail() {
    let setup = Setup::new();
    setup.write("out.npy", "earlier");
    setup.call("logits -m tiny.gguf --tokens 1,999 -b 1 -o out.npy", &[]).fails(1, &["999"]);
    assert_eq!(fs::read(setup.path("out.npy")).unwrap(), b"earlier");
    setup.call("logits -m tiny.gguf --tokens 1,x -o out.npy", &[]).fails(2, &["\"x\""]);
    fs::copy(setup.0.path(), setup.path("model")).unwrap();
    setup.call("logits -m model --tokens 1 -o ./model", &[]).fails(1, &["overwrite"]);
    assert_eq!(fs::read_dir(setup.path(".")).unwrap().count(), 3);
}

#[test]
fn perplexity_is_llama_cpps() {
    let setup = Setup::new();
    setup.write("text.txt", answers::perplexity_text());
    let line = format!("perplexity -m tiny.gguf -f text.txt -c {}", answers::PERPLEXITY_WINDOW);
    let report = setup.call(&line, &["-o", "json"]).json();
    let value = report["perplexity"].as_f64().unwrap();
    assert!((value / f64::from(answers::recorded("perplexity")[0]) - 1.0).abs() < 0.005);
    assert!(setup.call(&line, &[]).stdout().starts_with(&format!("PPL = {value:.4} +/- ")));
    assert_eq!(setup.call(&line, &["-o", "json", "--chunks", "1"]).json()["chunks"], 1);
    setup.call("perplexity -m tiny.gguf -f text.txt", &[]).fails(1, &["text.txt", "512"]);
}

#[test]
fn bench_reports_each_test() {
    let setup = Setup::new();
    let line = "--kernels portable bench -m tiny.gguf -t 2 -p 0,5 -n 3 -d 0,4 -r 2 -o json";
    let rows = setup.call(line, &[]).json();
    let rows = rows.as_array().unwrap();
    let counts = |row: &serde_json::Value| {
        ["n_prompt", "n_gen", "n_depth", "n_threads"].map(|key| row[key].as_u64().unwrap())
    };
    let expected = [[5, 0, 0, 2], [0, 3, 0, 2], [5, 0, 4, 2], [0, 3, 4, 2]];
    assert_eq!(rows.iter().map(counts).collect::<Vec<_>>(), expected);
    for row in rows {
        let [a, b] = [0, 1].map(|index| row["samples_ts"][index].as_f64().unwrap());
        let is_near = |key: &str, value: f64| (row[key].as_f64().unwrap() - value).abs() < 1e-6 * a;
        assert!(
            is_near("avg_ts", (a + b) / 2.0) && is_near("stddev_ts", (a - b).abs() / 2f64.sqrt())
        );
        assert_eq!(row["kernels"], "portable");
    }
    setup.call("bench -m tiny.gguf -p 0 -n 0", &[]).fails(2, &["nothing"]);
    setup.call("bench -m tiny.gguf -p 9 -n 0 -c 8", &[]).fails(1, &["9", "8"]);
}

#[test]
fn bench_generates_sequences_in_the_same_passes() {
    let line = "bench -m tiny.gguf -p 0 -n 3 -d 4 -r 2 --parallel 1,4 --profile -o json";
    let rows = Setup::new().call(line, &[]).json();
    assert_eq!([&rows[0]["n_parallel"], &rows[1]["n_parallel"]], [1, 4]);
    let operations = rows[1]["profile"].as_array().unwrap();
    let fewest_runs = operations.iter().map(|operation| operation["runs"].as_u64().unwrap()).min();
    assert_eq!(fewest_runs, Some(3));
}

#[test]
fn a_profile_counts_only_the_timed_passes() {
    let setup = Setup::new();
    let line = "bench -m tiny.gguf -p 0 -n 3 -d 4 -r 2 --profile";
    let rows = setup.call(line, &["-o", "json"]).json();
    let operations = rows[0]["profile"].as_array().unwrap();
    let fewest_runs = operations.iter().map(|operation| operation["runs"].as_u64().unwrap()).min();
    assert_eq!(fewest_runs, Some(3));
    let text = setup.call(line, &[]);
    assert!(text.stdout().contains("tg3 @ d4"));
    assert!(text.stdout().contains(operations[0]["name"].as_str().unwrap()));
}
