//! `run`.

use std::io::Read;
use std::process::Stdio;

use serde_json::Value;
use siskin_tests::byte_tokens;

use crate::program::{Ending, Setup};

const GREEDY: &str = "run -m tiny.gguf -t 1 --temp 0 -n 12";

fn answer(setup: &Setup, flags: &str, prompt: &str) -> String {
    let ending = setup.call(&format!("{GREEDY} {flags} -p"), &[prompt]);
    ending.stdout().strip_suffix('\n').unwrap().into()
}

fn report(setup: &Setup, flags: &str, prompt: &str) -> Value {
    setup.call(&format!("run -m tiny.gguf -t 1 -o json {flags} -p"), &[prompt]).json()
}

#[test]
fn the_answer_is_the_likeliest_tokens_and_nothing_else() {
    let setup = Setup::new();
    let ending = setup.call(GREEDY, &["--raw", "-p", "Once"]);
    let text = ending.stdout().trim_end();
    assert_eq!((text.len(), ending.stderr().lines().count()), (12, 1));
    assert!(ending.stderr().contains("new tokens: 12") && !ending.stderr().contains('\u{1b}'));
    assert_eq!(setup.call(GREEDY, &["--raw", "-q", "-p", "Once"]).stderr(), "");

    let tokens = byte_tokens(&format!("Once{text}"));
    let logits = crate::measure::logits(&setup, &tokens, "");
    for (row, &next) in logits.chunks(logits.len() / tokens.len()).zip(&tokens[1..]).skip(4) {
        assert!(row.iter().all(|&logit| logit <= row[next as usize] + 1e-2));
    }
}

#[test]
fn the_template_is_used_unless_the_prompt_is_raw() {
    let setup = Setup::new();
    let spelled =
        "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n";
    assert_eq!(answer(&setup, "--system-prompt S", "Hi"), answer(&setup, "--raw", spelled));
    let length = |flags, prompt| report(&setup, flags, prompt)["usage"]["prompt_tokens"].clone();
    assert_eq!(length("-n 1", "<|im_end|>"), length("-n 1", "0123456789"));
    assert_eq!(length("-n 1 --raw", "<s><|im_end|>"), 2);
}

#[test]
fn a_model_with_no_template_continues_the_text() {
    let setup = Setup::with(|model| model.without("tokenizer.chat_template"));
    assert_eq!(answer(&setup, "", "Once"), answer(&setup, "--raw", "Once"));
    setup
        .call(GREEDY, &["-p", "x", "--system-prompt", "y"])
        .fails(1, &["tiny.gguf", "no chat template"]);
}

#[test]
fn thoughts_go_to_standard_error() {
    let setup = Setup::new();
    setup.write("t.jinja", "{{ messages[0].content }}<think>");
    let thought = answer(&setup, "--raw", "Hi<think>");
    let ending = setup.call(GREEDY, &["--chat-template-file", "t.jinja", "-p", "Hi"]);
    assert_eq!((ending.stdout(), ending.stderr().lines().next()), ("\n", Some(thought.as_str())));
    let report = report(&setup, "--temp 0 -n 12 --chat-template-file t.jinja", "Hi");
    assert_eq!((&report["text"], &report["reasoning_content"]), (&"".into(), &thought.into()));
    assert_eq!(answer(&setup, "--chat-template-file t.jinja --reasoning off", "Hi").len(), 12);
}

#[test]
fn stop_strings_and_end_tokens_are_not_printed() {
    let setup = Setup::new();
    let whole = answer(&setup, "--raw", "Once");
    let (stop, last) = (&whole[5..8], &whole[10..]);
    let before = &whole[..whole.find(stop).unwrap()];
    assert_eq!(answer(&setup, &format!("--raw --stop 9 --stop {stop}"), "Once"), before);
    assert_eq!(answer(&setup, &format!("--raw --stop {last}9"), "Once"), whole);

    let first = byte_tokens(&whole)[1];
    let ends_at_once = Setup::with(|model| model.set("tokenizer.ggml.eos_token_id", first));
    let ended = report(&ends_at_once, "--raw --temp 0", "Once");
    assert_eq!((&ended["text"], &ended["finish_reason"]), (&"".into(), &"stop".into()));
    assert_eq!(answer(&ends_at_once, "--raw --ignore-eos", "Once").len(), 12);
}

#[test]
fn the_reported_seed_repeats_a_run() {
    let setup = Setup::new();
    let sample = |flags: &str| report(&setup, &format!("-n 24 --temp 3 --min-p 0 {flags}"), "Hi");
    let first = sample("");
    assert_eq!(sample(&format!("-s {}", first["seed"]))["text"], first["text"]);
    assert_ne!(sample("-s 1")["text"], sample("-s 2")["text"]);
}

#[test]
fn a_files_sampling_defaults_apply() {
    let setup = Setup::with(|model| model.set("general.sampling.top_k", 1));
    assert_eq!(report(&setup, "-n 12 --temp 9", "Hi")["text"], answer(&setup, "", "Hi"));
}

#[test]
fn a_full_context_is_an_error_only_for_the_prompt() {
    let setup = Setup::new();
    setup.call(GREEDY, &["--raw", "-c", "8", "-p", "0123456789"]).fails(1, &["11", "8"]);
    let ending = setup.call("run -m tiny.gguf --raw --temp 0 -n -1 -c 8 -o json -p Once", &[]);
    assert_eq!(ending.json()["finish_reason"], "length");
    assert!(ending.stderr().contains("context of 8 tokens is full"));
}

#[test]
fn nan_logits_are_an_error() {
    let setup = Setup::with(|model| model.fill("output_norm.weight", &[64], f32::NAN));
    setup.call(GREEDY, &["-p", "Hi"]).fails(1, &["NaN"]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let setup = Setup::with(|model| model.set("llama.context_length", 1u32 << 20));
    let mut command = setup.command("run -m tiny.gguf --temp 0 -p Hi", &[]);
    let mut child = command.stdin(Stdio::null()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    let ending = Ending(child.wait_with_output().unwrap());
    assert_eq!((ending.stdout(), ending.stderr()), ("", ""));
}

#[test]
fn a_schema_gives_valid_json_or_a_failure() {
    let (setup, run) = (Setup::new(), "run -m tiny.gguf -p Hi -q");
    let schema = "{\r\n  \"const\": [\"Zürich\"]\r\n}\r\n";
    let utf16 = "\u{FEFF}".encode_utf16().chain(schema.encode_utf16()).flat_map(u16::to_le_bytes);
    setup.write("schema.json", Vec::from_iter(utf16));
    for flags in [["--json-schema", schema], ["--json-schema-file", "schema.json"]] {
        let ending = setup.call(run, &flags);
        assert_eq!((ending.json()[0].as_str(), ending.stderr()), (Some("Zürich"), ""));
    }
    setup.call(run, &["-j", schema, "-n", "4"]).fails(1, &["unfinished", "-n"]);
    setup.call(run, &["-j", "{\"not\": {}}"]).fails(1, &["--json-schema", "no value"]);
    setup.call(run, &["-j", "{type}"]).fails(1, &["--json-schema", "not valid JSON"]);
    setup.call(run, &["-j", "{}", "--stop", "x"]).fails(2, &["--stop"]);
}

#[test]
fn drafting_is_on_unless_turned_off() {
    let (setup, run) = (Setup::new(), "run -m tiny.gguf -p Hi -s 1 -o json -j");
    let schema = format!("{{\"const\": \"{}\"}}", "abc".repeat(20));
    let [on, off] =
        [&[&*schema][..], &[&schema, "--no-draft"]].map(|it| setup.call(run, it).json());
    assert_eq!((&on["text"], off["timings"]["draft_n"].as_u64()), (&off["text"], Some(0)));
    assert!(on["timings"]["draft_n_accepted"].as_u64() > Some(0), "{on}");
    let itself = setup.call(GREEDY, &["-p", "Hi", "--model-draft", "tiny.gguf"]);
    assert!(itself.0.status.success() && itself.stderr().contains("too large"));
}
