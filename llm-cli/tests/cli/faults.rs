//! The system fails: memory, the disk, or the process itself.

use std::{fs, thread};

use image::{ImageFormat, RgbImage};
use siskin_tests::TinyModel;
use siskin_tests::transformers::Recorded;

use crate::pictures::{saved, seeing};
use crate::program::{Ending, Setup};

const RUN: &str = "run -m tiny.gguf -t 2 -q --temp 0 -n 4 -p Hi";
const QUANTIZE: &str = "quantize tiny.gguf out.gguf Q4_K_M -t 1";

/// The commands that replace a file, which is named after them. They need [`for_writers`].
const WRITERS: [&str; 4] = [
    "pack tiny.gguf",
    "unpack tiny.siskin",
    "imatrix -m tiny.gguf -f text -c 32 --chunks 1 -t 1 -o",
    "run -m tiny.gguf -t 1 -q -n 1 -f text --prompt-cache",
];

/// With `out`, as a writer has left it.
fn for_writers(writer: &str) -> (Setup, Vec<u8>) {
    let setup = Setup::new();
    setup.write("text", "the quick brown fox ".repeat(10));
    setup.call("pack tiny.gguf tiny.siskin", &[]).stdout();
    setup.call(writer, &["out"]).stdout();
    let old = fs::read(setup.path("out")).unwrap();
    (setup, old)
}

/// With a tensor of 32 MB, which `quantize` takes a while over.
fn large() -> Setup {
    Setup::with(|model| model.fill("v.spare.weight", &[8192, 1024], 0.5))
}

fn files(setup: &Setup) -> Vec<String> {
    let entries = setup.path("").read_dir().unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Raises a limit on the address space until the command succeeds. Each failure must be in words.
fn with_least_memory(setup: &Setup, line: &str) -> Ending {
    let call = |megabytes: u64, line| {
        setup.call_from(&format!(r#"ulimit -v {} && exec "$@""#, megabytes << 10), line)
    };
    let limits = || (16..1024).step_by(8);
    let starts =
        limits().find(|&megabytes| call(megabytes, "--version").0.status.success()).unwrap();
    for (refusals, megabytes) in limits().filter(|&megabytes| megabytes > starts).enumerate() {
        let ending = call(megabytes, line);
        if ending.0.status.success() {
            assert!(refusals > 0, "the limit had no effect");
            return ending;
        }
        assert_eq!(ending.0.status.code(), Some(1), "at {megabytes} MB: {}", ending.stderr());
        assert!(ending.stderr().contains("memory"), "at {megabytes} MB: {}", ending.stderr());
    }
    panic!("a gigabyte is not enough");
}

#[test]
#[cfg_attr(
    not(target_arch = "x86_64"),
    ignore = "QEMU cannot start under a limit; x86 runs it, and armv7 fills its address space"
)]
fn too_little_memory_is_an_error() {
    let tokens = Vec::from_iter((0..60_000).map(|number| format!("{number}")));
    let setup = Setup::with(|model| {
        let model = model.without("tokenizer.ggml.token_type").without("tokenizer.ggml.scores");
        let model = model.set("tokenizer.ggml.tokens", tokens).without("output.weight");
        model.fill("token_embd.weight", &[60_000, 64], 0.01)
    });
    assert_eq!(with_least_memory(&setup, RUN).stdout(), setup.call(RUN, &[]).stdout());
    with_least_memory(&setup, "quantize tiny.gguf out.gguf F16 -t 1");
    assert_eq!(files(&setup), ["out.gguf", "tiny.gguf"]);
}

#[test]
#[ignore = "takes half a minute; `cargo xtask test-faults` runs it"]
fn too_little_memory_is_an_error_in_every_kind_of_work() {
    let same_answer = |setup: &Setup, line: &str| {
        assert_eq!(with_least_memory(setup, line).stdout(), setup.call(line, &[]).stdout());
    };
    let setup = Setup::converted(&Recorded::named("bert"));
    setup.write("texts", "a bad cab\n".repeat(20_000));
    same_answer(&setup, "embed -m tiny.gguf -t 1 -f texts");
    let setup = Setup::converted(&Recorded::named("bert reranker"));
    setup.write("texts", "a bad cab\n".repeat(5000));
    same_answer(&setup, "rerank -m tiny.gguf -t 1 -f texts --query a");

    let setup = seeing(&Recorded::named("qwen3_vl"));
    setup.write("large.png", saved(&RgbImage::new(4000, 3000), ImageFormat::Png));
    same_answer(&setup, &format!("{RUN} --mmproj mmproj.gguf --image large.png"));

    let setup = Setup::with(|model| model.set("llama.context_length", 1u32 << 16));
    let adapter = TinyModel::adapter("llama", 1.0)
        .fill("blk.0.attn_output.weight.lora_a", &[16_000, 64], 0.01)
        .fill("blk.0.attn_output.weight.lora_b", &[64, 16_000], 0.01);
    setup.write("adapter.gguf", adapter.to_bytes());
    same_answer(&setup, &format!("{RUN} --lora adapter.gguf"));
    setup.write("text", "a".repeat(4000));
    let cached = "run -m tiny.gguf -t 1 -q --temp 0 -n 4 -f text --prompt-cache saved";
    setup.call(cached, &[]).stdout();
    same_answer(&setup, cached);
    with_least_memory(&setup, "imatrix -m tiny.gguf -f text -c 2000 -t 1");

    let setup = large();
    with_least_memory(&setup, "pack tiny.gguf packed");
    with_least_memory(&setup, "unpack packed again");
    same_answer(&setup, &RUN.replace("tiny.gguf", "packed"));
}

#[test]
fn each_writer_that_fails_leaves_its_old_file() {
    for writer in WRITERS {
        let (setup, old) = for_writers(writer);
        let (before, line) = (files(&setup), format!("{writer} out"));
        let ending = setup.call_from(r#"ulimit -f 4 && exec "$@""#, &line);
        assert_eq!(ending.0.status.code(), Some(1), "{writer}");
        assert!(ending.stderr().contains("too large"), "{}", ending.stderr());
        assert!(files(&setup) == before && fs::read(setup.path("out")).unwrap() == old, "{writer}");
    }
}

#[test]
#[ignore = "needs a C library; `cargo xtask test-faults` runs it"]
fn each_writer_that_is_killed_leaves_its_old_file_and_the_next_run_tidies_up() {
    for writer in WRITERS {
        let (setup, old) = for_writers(writer);
        let (before, line) = (files(&setup), format!("{writer} out"));
        let ending = setup.call_from(r#"LD_PRELOAD="$KILL_MID_WRITE" exec "$@""#, &line);
        assert_eq!(ending.0.status.code(), None, "{writer}");
        assert!(fs::read(setup.path("out")).unwrap() == old, "{writer}");
        assert_eq!(files(&setup).len(), before.len() + 1, "{writer}");

        let again = setup.call(&line, &[]);
        assert!(again.0.status.success() && !again.stderr().contains("warning"), "{writer}");
        assert_eq!(files(&setup), before, "{writer}");
    }
}

#[test]
#[ignore = "mounts a file system; `cargo xtask test-faults` runs it"]
fn each_writer_leaves_its_old_file_on_a_full_disk() {
    let script = r#"exec unshare --map-root-user --mount sh -c '
        mount -t tmpfs -o size=1m tmpfs disk && cp out disk || exit 9
        cat /dev/zero >disk/rest 2>/dev/null
        "$@"; code=$?
        cmp -s out disk/out && [ "$(ls disk | wc -l)" = 2 ] || exit 8
        exit $code' sh "$@""#;
    for writer in WRITERS {
        let (setup, _) = for_writers(writer);
        fs::create_dir(setup.path("disk")).unwrap();
        let ending = setup.call_from(script, &format!("{writer} disk/out"));
        assert_eq!(ending.0.status.code(), Some(1), "{writer}");
        assert!(ending.stderr().contains("No space left"), "{}", ending.stderr());
    }
}

#[test]
fn a_write_that_fails_leaves_the_old_output() {
    let setup = Setup::new();
    setup.write("out.gguf", "old");
    for line in [QUANTIZE, "logits -m tiny.gguf --tokens 1,2,3,4,5,6,7,8,9 -o out.gguf"] {
        setup.call_from(r#"ulimit -f 8 && exec "$@""#, line).fails(1, &["out.gguf", "too large"]);
        assert_eq!(files(&setup), ["out.gguf", "tiny.gguf"]);
        assert_eq!(fs::read(setup.path("out.gguf")).unwrap(), b"old");
    }
}

#[test]
fn a_kill_leaves_the_old_output_and_the_next_run_tidies_up() {
    let (setup, small) = (large(), Setup::new());
    setup.write("out.gguf", "old");
    setup.write("siskin-mine.partial", "someone else's");
    let mut child = setup.command(QUANTIZE, &[]).spawn().unwrap();
    let is_begun =
        |name: &String| name.len() > 20 && setup.path(name).metadata().unwrap().len() > 0;
    while !files(&setup).iter().any(is_begun) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be killed");
        thread::yield_now();
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(fs::read(setup.path("out.gguf")).unwrap(), b"old");
    assert_eq!(files(&setup).len(), 4);

    setup.call("quantize", &[small.0.path().to_str().unwrap(), "out.gguf", "F16"]).stdout();
    assert_eq!(files(&setup), ["out.gguf", "siskin-mine.partial", "tiny.gguf"]);
}

#[test]
#[ignore = "mounts a file system; `cargo xtask test-faults` runs it"]
fn a_full_disk_is_an_error_or_a_warning() {
    let setup = Setup::new();
    fs::create_dir(setup.path("disk")).unwrap();
    let script = r#"exec unshare --map-root-user --mount sh -c '
        mount -t tmpfs -o size=32k tmpfs disk && echo old >disk/out.gguf || exit 9
        "$@"; code=$?
        [ "$(find disk -type f)" = disk/out.gguf ] && [ "$(cat disk/out.gguf)" = old ] || exit 8
        exit $code' sh "$@""#;
    setup.call_from(script, "quantize tiny.gguf disk/out.gguf F16").fails(1, &["No space left"]);
    let cached = setup.call_from(script, &format!("{RUN} --packed-cache disk/cache"));
    assert_eq!(cached.stdout(), setup.call(RUN, &[]).stdout());
    assert!(cached.stderr().contains("cannot keep a packed cache"), "{}", cached.stderr());
}

#[test]
#[ignore = "needs a C library; `cargo xtask test-faults` runs it"]
fn a_file_system_that_cannot_map_costs_only_memory() {
    let (setup, script) = (Setup::new(), r#"LD_PRELOAD="$REFUSE_MMAP" exec "$@""#);
    let cached = setup.call_from(script, &format!("{RUN} --packed-cache cache"));
    assert_eq!(cached.stdout(), setup.call(RUN, &[]).stdout());
    assert!(cached.stderr().contains("No such device"), "{}", cached.stderr());
    assert_eq!(setup.path("cache").read_dir().unwrap().count(), 0);

    setup.call("pack tiny.gguf packed", &[]).stdout();
    let packed = setup.call_from(script, &RUN.replace("tiny.gguf", "packed"));
    assert_eq!(packed.stdout(), cached.stdout());
    assert!(packed.stderr().contains("cannot map this packed model"), "{}", packed.stderr());
}
