//! Text as people save it, and slips of the hand.

use siskin_tests::byte_tokens;

use crate::program::{Ending, Setup};

const TOKENIZE: &str = "tokenize -m tiny.gguf --ids";
const TEXT: &str = "Once upon\na café";

fn ids(text: &str) -> String {
    format!("{:?}\n", byte_tokens(text))
}

/// One text as several editors would save it.
fn savings(text: &str) -> [Vec<u8>; 6] {
    let windows = format!("\u{feff}{text}\n").replace('\n', "\r\n");
    [
        text.into(),
        format!("{text}\n").into(),
        text.replace('\n', "\r").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ]
}

#[test]
fn a_prompt_file_reads_the_same_however_it_was_saved() {
    let setup = Setup::new();
    for content in savings(TEXT) {
        setup.write("prompt.txt", content);
        assert_eq!(setup.call(TOKENIZE, &["-f", "prompt.txt"]).stdout(), ids(TEXT));
    }
}

#[test]
fn so_do_messages_and_templates() {
    let setup = Setup::new();
    let messages = savings("[\n{\"role\": \"user\", \"content\": \"café\"}\n]");
    let templates = savings("{% for m in messages %}\né\n{{ m.content }}\n{% endfor %}");
    for (messages, template) in messages.iter().zip(templates).skip(2) {
        setup.write("m.json", messages);
        setup.write("t.jinja", template);
        let line = "template -m tiny.gguf --messages m.json --chat-template-file t.jinja";
        assert_eq!(setup.call(line, &[]).stdout(), "é\ncafé\n");
    }
}

#[test]
fn and_schemas() {
    let setup = Setup::new();
    for schema in savings("{\n\"enum\": [\"café\"]\n}").iter().skip(2) {
        setup.write("s.json", schema);
        let line = "run -m tiny.gguf -t 1 -p x --json-schema-file s.json";
        assert_eq!(setup.call(line, &[]).json(), "café");
    }
}

#[cfg(unix)]
#[test]
fn text_that_never_ends_is_refused() {
    Setup::new().call(TOKENIZE, &["-f", "/dev/zero"]).fails(1, &["/dev/zero", "more than 64 MiB"]);
}

#[test]
fn a_template_cannot_command_the_terminal() {
    let source = "{{ raise_exception('a\u{1b}]0;b\u{7}') }}";
    let setup = Setup::with(|model| model.set("tokenizer.chat_template", source));
    setup.call("run -m tiny.gguf -p x", &[]).fails(1, &["a]0;b\n"]);
}

#[cfg(target_os = "linux")]
#[test]
fn nor_can_the_prompt_that_it_prints() {
    use std::process::Stdio;

    let setup = Setup::with(|model| model.set("tokenizer.chat_template", "a\u{1b}]0;b\u{7}"));
    setup.write("m.json", r#"[{"role": "user", "content": "x"}]"#);
    let mut command = setup.command("template -m tiny.gguf --messages m.json", &[]);
    command.stdout(Stdio::inherit());
    let mut terminal = rexpect::session::spawn_command(command, Some(600_000)).unwrap();
    assert_eq!(terminal.exp_eof().unwrap(), "a]0;b");
}

#[test]
fn text_comes_from_an_argument_a_pipe_or_both() {
    let setup = Setup::new();
    let exact = "--not\\n a flag\r\n";
    assert_eq!(setup.call(TOKENIZE, &["-p", exact]).stdout(), ids(exact));
    assert_eq!(setup.pipe("a\r\n\r\n", TOKENIZE).stdout(), ids("a\n"));
    assert_eq!(setup.pipe("a\n", &format!("{TOKENIZE} -f - -p b")).stdout(), ids("a\n\nb"));
    setup.call(TOKENIZE, &[]).fails(2, &["no prompt"]);
}

#[cfg(unix)]
#[test]
fn input_beside_a_prompt_gets_a_warning_and_is_left_alone() {
    let setup = Setup::new();
    setup.write("notes.txt", "notes\n");
    for line in ["run -m tiny.gguf -t 1 -n 2 -s 1 -q -p x", "tokenize -m tiny.gguf -f notes.txt"] {
        let alone = setup.call(line, &[]);
        assert_eq!(alone.stderr(), "");
        for script in [r#"cat notes.txt | { "$@" && cat; }"#, r#"{ "$@" && cat; } < notes.txt"#] {
            let ending = setup.call_from(script, line);
            assert_eq!(ending.stdout(), format!("{}notes\n", alone.stdout()));
            assert!(ending.stderr().starts_with("warning: ") && ending.stderr().contains("-f -"));
        }
    }
}

#[test]
fn a_pipe_that_has_said_nothing_yet_gets_a_warning_and_is_not_waited_for() {
    let setup = Setup::new();
    let mut child = setup.command(TOKENIZE, &["-p", "x"]).spawn().unwrap();
    let _open = child.stdin.take();
    let ending = Ending(child.wait_with_output().unwrap());
    assert_eq!(ending.stdout(), ids("x"));
    assert!(ending.stderr().contains("-f -"));
}

#[cfg(target_os = "linux")]
#[test]
fn input_that_is_used_or_empty_gets_no_warning() {
    let setup = Setup::new();
    setup.write("t.jinja", "{{ messages[0].content }}");
    setup.write("empty.txt", "");
    for (script, flags) in [
        (r#"echo notes | "$@""#, "-p x -f -"),
        (r#"echo notes | "$@""#, ""),
        (r#"echo notes | "$@""#, "-p x -sysf -"),
        (r#""$@" < t.jinja"#, "-p x -f /dev/stdin"),
        (r#""$@" < t.jinja"#, "-p x --chat-template-file -"),
        (r#""$@" < empty.txt"#, "-p x"),
        (r#"true | { cat && "$@"; }"#, "-p x"),
    ] {
        let ending = setup.call_from(script, &format!("run -m tiny.gguf -t 1 -n 2 -q {flags}"));
        assert_eq!((ending.0.status.code(), ending.stderr()), (Some(0), ""), "{script} {flags}");
    }
}

#[test]
fn a_file_that_is_not_text_is_refused() {
    let setup = Setup::new();
    setup.call(TOKENIZE, &["-f", "absent.txt"]).fails(1, &["absent.txt"]);
    for (content, cause) in [
        (&TEXT.as_bytes()[..16], "UTF-8 at byte 15"),
        (b"\xff\xfea\0b", "UTF-16LE"),
        (b"a\0b\0", "byte-order mark"),
        (b"", "empty"),
    ] {
        setup.write("prompt.txt", content);
        setup.call(TOKENIZE, &["-f", "prompt.txt"]).fails(1, &["prompt.txt", cause]);
    }
}

#[test]
fn wrong_flags_are_named() {
    let setup = Setup::new();
    for (flags, code, cause) in [
        ("--temp 0,7", 2, "--temp"),
        ("-t 0", 2, "--threads"),
        ("-n -2", 2, "--predict"),
        ("--stop=", 2, "--stop"),
        ("--raw --system-prompt x", 2, "--system-prompt"),
        ("--raw --reasoning off", 2, "--reasoning"),
        ("--top-p -0.5", 1, "top-p"),
        ("--chat-template-kwargs [1]", 1, "--chat-template-kwargs"),
        ("--kernels wombat", 1, "portable"),
    ] {
        setup.call(&format!("run -m tiny.gguf -p x {flags}"), &[]).fails(code, &[cause]);
    }
}

#[test]
fn a_model_that_cannot_run_is_named() {
    Setup::new().call("run -m absent.gguf -p x", &[]).fails(1, &["absent.gguf"]);
    let unknown = Setup::with(|model| model.set("general.architecture", "wombat"));
    unknown.call("run -m tiny.gguf -p x", &[]).fails(1, &["tiny.gguf", "wombat"]);
    assert_eq!(unknown.call(TOKENIZE, &["-p", "x"]).stdout(), ids("x"));
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let setup = Setup::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let ending = setup.call("completions", &[shell]);
        assert!(["quantize", "packed-cache"].iter().all(|word| ending.stdout().contains(word)));
    }
    setup.call("completions", &["tcsh"]).fails(2, &["bash"]);
}

#[cfg(unix)]
#[test]
fn a_packed_cache_with_no_room_is_only_a_warning() {
    let (setup, line) = (Setup::new(), "run -m tiny.gguf -t 1 -q --temp 0 -n 4 -p Hi");
    let ending = setup.call_from(r#"ulimit -f 8 && exec "$@" --packed-cache cache"#, line);
    assert_eq!(ending.stdout(), setup.call(line, &[]).stdout());
    assert!(ending.stderr().contains("warning: cache: cannot keep"), "{}", ending.stderr());
    assert_eq!(setup.path("cache").read_dir().unwrap().count(), 0);
}
