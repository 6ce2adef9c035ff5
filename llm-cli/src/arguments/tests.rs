use clap::{CommandFactory, Parser};

use super::*;
use crate::Cli;

/// The line that clap is given, which it accepts, or the message of either's refusal.
fn translate(line: &str) -> Result<String, String> {
    let words: Vec<OsString> =
        ["llm-cli"].into_iter().chain(line.split(' ')).map(Into::into).collect();
    let words = Arguments::new(Cli::command(), &words).map_err(|error| error.to_string())?.words;
    Cli::try_parse_from(&words).map_err(|error| error.to_string())?;
    Ok(words[1..].join(" ".as_ref()).into_string().unwrap())
}

#[track_caller]
fn assert_refused(line: &str, causes: &[&str]) {
    let message = translate(line).expect_err(line);
    let first = message.lines().next().unwrap();
    let has_all = causes.iter().all(|cause| first.contains(cause));
    assert!(first.starts_with("error: ") && has_all, "{line}: {message}");
}

#[test]
fn llama_cpps_names_become_long_flags() {
    for (line, expected) in [
        ("run -hf a/b:Q8_0 -hff c", "run --hf-repo a/b:Q8_0 --hf-file c"),
        (
            "run -m m -ngl 99 -fa -no-cnv",
            "run -m m --n-gpu-layers 99 --flash-attn --no-conversation",
        ),
        ("chat -m m -sys -st -cnv", "chat -m m --system-prompt -st --conversation"),
        ("chat -m m -ngl=-1 --top_k=3", "chat -m m --n-gpu-layers=-1 --top-k=3"),
        ("serve -m m -np 2 -to 5 -md d", "serve -m m --parallel 2 --timeout 5 --model-draft d"),
        ("serve -m m -np -1 -t -1", "serve -m m -t -1"),
        ("serve -m m --parallel=-1", "serve -m m"),
        ("bench -m m -fa 1 -t -1 -np 1,2", "bench -m m --flash-attn 1 -t -1 --parallel 1,2"),
        ("-dev Vulkan0 run -m m", "--device Vulkan0 run -m m"),
        ("-m m -dev none", "chat -m m --device none"),
        ("--kernels neon tokenize -hfr a/b", "--kernels neon tokenize --hf-repo a/b"),
    ] {
        assert_eq!(translate(line).as_deref(), Ok(expected));
    }
}

#[test]
fn values_and_runs_of_short_flags_are_left_alone() {
    for line in [
        "run -m m -p -hf --stop -ngl --system-prompt --top_k",
        "run -m m -qp -mg --stop=-hf -r -cnv",
        "run -mmodel.gguf -t4 -n5 -fname -c0 -s-1 -Cf0 -ojson -qb8",
        "run -m m -f - -n -1 --temp=0 --presence-penalty -0.5 --prompt=a_b",
        "run -m m -p -- -t=2",
        "run -m -1 -p run",
        "inspect -- -hf",
        "perplexity -m m -f f --chunks -1 -t -1",
        "doctor -t -1 --kernels=neon",
        "serve -m m -va name",
    ] {
        assert_eq!(translate(line).as_deref(), Ok(line));
    }
}

#[cfg(unix)]
#[test]
fn a_path_need_not_be_utf8() {
    use std::os::unix::ffi::OsStringExt;

    let words = [&b"llm-cli"[..], b"run", b"--model=\xff", b"-f\xff", b"--packed-cache", b"\xff"];
    let words = words.map(|word| OsString::from_vec(word.into()));
    assert_eq!(Arguments::new(Cli::command(), &words).unwrap().words, words);
}

#[test]
fn other_flags_are_refused_by_name_on_every_command() {
    let flags = "-ctkd -mg -tb -ts -sm -ot -fit -Cb -cb -cram -nkvo -mli -sp -pg -ag -hfv -hft -e -i \
                 -dt -rpc -ngld -xyz --mlock --no-mmap --rope_scale --mirror";
    for command in Cli::command().get_subcommands() {
        for flag in flags.split(' ') {
            assert_refused(&format!("{} {flag} 1", command.get_name()), &[&format!("'{flag}'")]);
        }
    }
}

#[test]
fn a_refusal_names_every_flag_and_no_secret() {
    assert_refused("run -m m --color -i -tb 4 -p x", &["`run`", "'--color', '-i', '-tb'"]);
    assert_refused("serve -m m -sys x", &["`serve`", "'-sys'"]);
    assert_refused("run -m m -cnv", &["'-cnv'", "`chat`"]);
    assert_refused("chat -m m -no-cnv", &["'-no-cnv'", "`run`"]);
    assert_refused("pull -hf a/b", &["'-hf'"]);
    for line in ["run -m m -hft secret", "run -m m --hf-token=secret"] {
        assert_refused(line, &["HF_TOKEN"]);
        assert!(!translate(line).unwrap_err().contains("secret"));
    }
    assert!(translate("run -m m --promt x").unwrap_err().contains("--prompt"));
}

#[test]
fn a_line_with_no_command_gets_the_one_that_fits() {
    for (line, command) in [
        ("-hf a/b", "chat"),
        ("-m m -ngl 9 --jinja -sys x", "chat"),
        ("-m m -cnv -p x", "chat"),
        ("-p x -hf a/b", "run"),
        ("-m m -p chat", "run"),
        ("-m m -f notes", "run"),
        ("-m m -no-cnv", "run"),
        ("-hf a/b --port 80", "serve"),
        ("-hf a/b -np 4", "serve"),
        ("-m m --kernels neon", "chat"),
    ] {
        assert_eq!(translate(line), translate(&format!("{command} {line}")), "{line}");
        assert!(translate(line).is_ok(), "{line}");
    }
    assert_refused("-hf a/b --port 80 -mg 0", &["`serve`", "'-mg'"]);
    assert_refused("-hf", &["--hf-repo"]);
    assert_refused("-hfv a/b", &["'-hfv'", "command"]);
    assert_refused("-m m run -p x", &["'-m'", "command"]);
}

#[test]
fn help_and_the_version_are_still_shown() {
    for line in ["-h", "--help", "help", "help run", "run -h", "run -qh", "run -m m --help"] {
        assert!(translate(line).unwrap_err().contains("Example"), "{line}");
    }
    assert!(translate("-V").unwrap_err().starts_with("llm-cli "));
}
