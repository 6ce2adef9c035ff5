//! libFuzzer's entry, for the target that `FUZZ_TARGET` names. Its seeds go to `FUZZ_CORPUS` first.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use siskin_fuzz::{Target, target};

static TARGET: LazyLock<Box<dyn Target>> =
    LazyLock::new(|| target(&env::var("FUZZ_TARGET").expect("FUZZ_TARGET names a target")));

fn write_seeds() {
    let corpus = PathBuf::from(env::var_os("FUZZ_CORPUS").expect("FUZZ_CORPUS names a folder"));
    for (number, seed) in TARGET.seeds().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).expect("the corpus can be written");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    TARGET.run(input);
});
