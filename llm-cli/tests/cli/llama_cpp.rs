//! Lines that were written for llama.cpp.

use crate::program::Setup;

const GREEDY: &str = "-m tiny.gguf --temp 0 -n 12 -q";

fn answer(setup: &Setup, flags: &str) -> String {
    setup.call(&format!("run {GREEDY} -p Once {flags}"), &[]).stdout().into()
}

#[test]
fn flags_mean_what_they_do_there() {
    let setup = Setup::new();
    setup.write("system.txt", "Be\r\n");
    setup.write("schema.json", r#"{"const": 7}"#);
    let plain = answer(&setup, "");
    let stop = &plain[4..7];
    for (theirs, ours) in [
        ("-no-cnv --jinja", "--raw"),
        ("-no-cnv --raw", "--raw"),
        ("-sys Be", "--system-prompt Be"),
        ("-sysf system.txt", "--system-prompt Be"),
        ("-jf schema.json", "--json-schema-file schema.json"),
        (&format!("-r {stop}"), &format!("--stop {stop}")),
    ] {
        let expected = answer(&setup, ours);
        assert_ne!(expected, plain, "{ours}");
        assert_eq!(answer(&setup, theirs), expected, "{theirs}");
    }
    setup.call(&format!("run {GREEDY} -p x -no-cnv -sys y"), &[]).fails(2, &["--system-prompt"]);
}

#[test]
fn a_flag_that_cannot_be_followed_gets_a_warning() {
    let setup = Setup::new();
    let plain = answer(&setup, "");
    for (flags, warning) in [
        ("-ngl 0 -fa --jinja -st -np 1 -t -1 -c 0 --repeat_penalty 1", None),
        ("-fa auto -np -1", None),
        ("-ngl 99", Some("GPU")),
        ("-ngl -1", Some("GPU")),
        ("--n-gpu-layers all", Some("GPU")),
        ("-fa off", Some("-fa")),
        ("-np 4", Some("-np")),
    ] {
        let ending = setup.call(&format!("run {GREEDY} {flags} -p Once"), &[]);
        assert_eq!(ending.stdout(), plain, "{flags}");
        assert_eq!(ending.stderr().lines().count(), warning.iter().len(), "{flags}");
        assert!(ending.stderr().contains(warning.unwrap_or_default()), "{flags}");
    }
    setup.call("run -m tiny.gguf -p x -ngl many", &[]).fails(2, &["--n-gpu-layers"]);
    setup.call("run -m tiny.gguf -p x -fa perhaps", &[]).fails(2, &["--flash-attn"]);
    setup.call("run -m tiny.gguf -p x -mg 0", &[]).fails(2, &["'-mg'"]);
}

#[test]
fn bench_shows_the_threads_and_the_batch_that_they_choose() {
    let setup = Setup::new();
    let row = |flags| {
        let line = format!("bench -m tiny.gguf -p 4 -n 0 -r 1 -o json {flags}");
        setup.call(&line, &[]).json()[0].take()
    };
    assert_eq!(row("-t -1 -fa 1")["n_threads"], row("")["n_threads"]);
    for flags in ["-ub 3", "-b 2048 -ub 3", "-b 3 -ub 512"] {
        assert_eq!(row(flags)["n_ubatch"], 3);
    }
}

#[test]
fn a_line_with_no_command_answers_or_converses() {
    let setup = Setup::new();
    let ending = setup.call(GREEDY, &["-p", "Once"]);
    assert_eq!(ending.stdout(), answer(&setup, ""));
    assert!(ending.stderr().contains("`llm-cli run`"));

    let typed = setup.pipe("Once\nTwice\n", &format!("chat {GREEDY}"));
    assert_eq!(typed.stdout().lines().count(), 2);
    assert_eq!(setup.pipe("Twice\n", &format!("{GREEDY} -cnv -p Once")).stdout(), typed.stdout());
}

#[cfg(feature = "hub")]
#[test]
fn hf_names_a_model_on_the_hub() {
    let setup = Setup::new();
    let call = |flags| {
        let mut command = setup.command(&format!("run -p x {flags}"), &[]);
        command.env("HF_HUB_OFFLINE", "1").env("HF_HOME", setup.path("hub"));
        crate::program::Ending(command.env_remove("HF_HUB_CACHE").output().unwrap())
    };
    for (flags, name) in [
        ("-hf a/b", "hf:a/b: "),
        ("-hf hf:a/b:Q8_0", "hf:a/b:Q8_0: "),
        ("--hf-repo a/b:Q8_0 --hf-file c.gguf", "hf:a/b:c.gguf: "),
        ("--hf-repo a/b --model c.gguf", "hf:a/b:c.gguf: "),
        ("-m tiny.gguf -hfd a/d", "hf:a/d: "),
    ] {
        call(flags).fails(1, &[name, "offline"]);
    }
    call("-hf a/b -hff folder/c.gguf").fails(1, &["hf:a/b:folder"]);
    call("-hf a/b -m tiny.gguf").fails(2, &["-m", "-hf"]);
    call("-hff c.gguf").fails(2, &["--hf-repo"]);
    call("").fails(2, &["--model"]);
}
