//! `--prompt-cache`, `/save` and `/load`, and the budgets for memory.

use std::fs;

use siskin_tests::TinyModel;

use crate::program::Setup;

const RUN: &str = "run -m tiny.gguf -t 1 -n 4 --temp 0 -o json";
const CHAT: &str = "chat -m tiny.gguf -t 1 -n 8 --temp 0";
const SYSTEM: &str = "--system-prompt Answer-every-question-in-as-few-words-as-you-can";

#[test]
fn a_prompt_cache_saves_reading_and_changes_no_answer() {
    for recipe in ["llama", "qwen35"] {
        let setup = Setup(TinyModel::new(recipe, 1).save());
        let cached = |question: &str| {
            let line = format!("{RUN} {SYSTEM} -p {question}");
            let ending = setup.call(&line, &["--prompt-cache", "saved"]);
            assert_eq!(ending.json()["text"], setup.call(&line, &[]).json()["text"]);
            (
                ending.json()["timings"]["prompt_n"].as_u64() < Some(30),
                ending.stderr().contains("warning"),
            )
        };
        setup.write("saved", "");
        assert_eq!(
            ["One", "One", "Two"].map(cached),
            [(false, false), (true, false), (true, false)]
        );
        let whole = fs::read(setup.path("saved")).unwrap();
        for kept in [40, whole.len() / 2] {
            setup.write("saved", &whole[..kept]);
            assert_eq!(["Two", "Two"].map(cached), [(false, true), (true, false)], "{recipe}");
        }
    }
}

#[test]
fn a_prompt_cache_that_cannot_be_written_is_refused_at_once() {
    let (setup, line) = (Setup::new(), format!("{RUN} -p Hi --prompt-cache"));
    setup.call(&line, &["tiny.gguf"]).fails(1, &["tiny.gguf", "not a session"]);
    setup.call(&line, &["."]).fails(1, &["a folder"]);
    setup.call(&line, &["missing/saved"]).fails(1, &["missing/saved", "does not exist"]);
}

#[test]
fn a_loaded_conversation_goes_on_as_if_it_had_never_stopped() {
    let setup = Setup::new();
    let line = format!("{CHAT} {SYSTEM} --prompt-cache saved");
    let whole = setup.pipe("One\n/save saved\nTwo\n/clear\nThree\n", &line);
    // Use as a prompt cache, too, leaves the messages in it.
    for _ in 0..2 {
        let rest = setup.pipe("/load 'saved'\nTwo\n/clear\nThree\n", CHAT);
        assert_eq!(rest.stdout(), whole.stdout().split_once('\n').unwrap().1);
        setup.call(RUN, &["-p", "Other", "--prompt-cache", "saved"]).json();
    }
}

#[test]
fn a_loaded_conversation_is_not_read_again() {
    let setup = Setup::new();
    let read = |input| {
        let ending = setup.pipe(input, &format!("{CHAT} {SYSTEM}"));
        ending
            .stderr()
            .rsplit("tokens read: ")
            .next()
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(read("One\n/save saved\nTwo\n"), read("/load saved\nTwo\n"));
}

#[test]
fn a_failed_save_or_load_loses_nothing() {
    let setup = Setup::new();
    setup.call(RUN, &["-p", "Hi", "--prompt-cache", "cache"]).json();
    let ending = setup.pipe("One\n/save tiny.gguf\n/load cache\n/load missing\n/save\nTwo\n", CHAT);
    assert_eq!(ending.0.stdout, setup.pipe("One\nTwo\n", CHAT).stdout().as_bytes());
    for cause in
        ["tiny.gguf: not a session", "cache: holds no conversation", "missing: ", "/save needs"]
    {
        assert!(ending.stderr().contains(cause), "{}", ending.stderr());
    }
}

#[test]
fn a_budget_is_named_when_it_is_the_limit() {
    let (setup, line) = (Setup::new(), "run -m tiny.gguf -t 1 --raw --ignore-eos --cache-memory");
    let ending = setup.call(line, &["64K", "-p", "Hi"]);
    assert!(ending.0.status.success() && ending.stderr().contains("see --cache-memory"));
    setup.call(line, &["64K", "-p", &"a".repeat(500)]).fails(1, &["cache-memory", "64.0 KiB"]);
    let with_draft = ["128K", "--model-draft", "tiny.gguf", "-p", &"a".repeat(500)];
    let ending = setup.call(line, &with_draft);
    // `fails` would refuse the warning about the draft model's size, which comes first.
    assert_eq!((ending.0.status.code(), &*ending.0.stdout), (Some(1), &[][..]));
    assert!(ending.stderr().contains("(cache-memory) is 64.0 KiB"));
    setup.call(line, &["plenty", "-p", "Hi"]).fails(2, &["512M"]);
}

#[test]
fn a_budget_for_experts_is_not_ignored_in_silence() {
    let ending = Setup::new().call("run -m tiny.gguf -t 1 -n 1 -p Hi --expert-memory", &["1M"]);
    assert!(ending.0.status.success() && ending.stderr().contains("has no experts"));
}

#[test]
fn expanded_codebooks_take_more_room_and_change_no_answer() {
    let setup = Setup::with(|_| TinyModel::with_codebooks());
    let [compact, expanded] = [&[][..], &["--expand-codebooks"]].map(|flag| {
        let ending = setup.call(&format!("{RUN} -p Hi --packed-cache cache --device cpu"), flag);
        let cache = setup.path("cache").read_dir().unwrap().next().unwrap().unwrap();
        (cache.metadata().unwrap().len(), ending.json()["text"].take())
    });
    assert!(expanded.0 > compact.0 && compact.1.is_string());
    assert_eq!(expanded.1, compact.1);
}
