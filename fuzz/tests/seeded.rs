//! A short, repeatable run of each target, with no libFuzzer.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use fastrand::Rng;

/// What sizes and counts go wrong at, in binary and as text.
const AWKWARD: [&[u8]; 10] = [
    b"\0\0\0\0",
    b"\x01\0\0\0",
    b"\xff\xff\xff\x7f",
    b"\xff\xff\xff\xff",
    b"\0\0\0\x40",
    b"0",
    b"-1",
    b"4294967296",
    b"1e99",
    b"null",
];

fn change(input: &mut Vec<u8>, random: &mut Rng) {
    let (at, from) = (random.usize(..input.len()), random.usize(..input.len()));
    let awkward = random.choice(AWKWARD).unwrap();
    let digit = input[at..].iter().position(u8::is_ascii_digit).map_or(at, |ahead| at + ahead);
    let (end, stretch) = match random.u8(..5) {
        0 => (at + 1, vec![input[at] ^ 1 << random.u8(..8)]),
        1 => (at + awkward.len(), awkward.into()),
        2 => (at + random.usize(..8), input[from..].iter().copied().take(8).collect()),
        3 => return drop(input.splice(digit..=digit, awkward.iter().copied())),
        _ => (at + 1, vec![input[at].wrapping_add(1)]),
    };
    input.splice(at..end.min(input.len()), stretch);
}

/// Runs the seeds, all that fuzzing once found, and `rounds` changes of each seed.
fn check(name: &str, rounds: usize) {
    let (target, mut random) = (siskin_fuzz::target(name), Rng::with_seed(1));
    let findings = Path::new(env!("CARGO_MANIFEST_DIR")).join("findings").join(name);
    for finding in fs::read_dir(findings).into_iter().flatten() {
        target.run(&fs::read(finding.unwrap().path()).unwrap());
    }
    for (number, seed) in target.seeds().into_iter().enumerate() {
        assert!(target.run(&seed), "seed {number} is refused");
        for _ in 0..rounds {
            let mut input = seed.clone();
            (0..random.usize(1..3)).for_each(|_| change(&mut input, &mut random));
            let outcome = catch_unwind(AssertUnwindSafe(|| target.run(&input)));
            assert!(outcome.is_ok(), "{}", input.escape_ascii());
        }
    }
}

#[test]
fn hub_folders() {
    check("hub_folder", 100);
}

#[test]
fn models() {
    check("model", 30);
}

#[test]
fn packed_caches() {
    check("packed_cache", 6);
}

#[test]
fn packed_models() {
    check("packed_model", 40);
}

#[test]
fn pictures() {
    check("picture", 20);
}

#[test]
fn requests() {
    check("request", 30);
}

#[test]
fn saved_sessions() {
    check("saved_session", 40);
}

#[test]
fn templates() {
    check("template", 60);
}

#[test]
fn tokenizers() {
    check("tokenizer", 60);
}
