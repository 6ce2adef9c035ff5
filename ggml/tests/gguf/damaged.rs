use siskin_ggml::Gguf;

use crate::{Bytes, Folder, assert_says, sample};

#[test]
fn other_kinds_of_file_are_named() {
    let safetensors = Bytes::default().text(format!("{{{}}}", " ".repeat(58))).0;
    let cases: [(&[u8], &str); 10] = [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (&safetensors, "safetensors"),
        (b"tjgg\x03\0\0\0", "old GGML"),
        (b"PK\x03\x04", "zip"),
        (&[0; 100], "zeros"),
        (b"GGUF\0\0\0\x03", "big-endian"),
        (b"GGUF\x01\0\0\0", "version 1"),
        (b"GGUF\x04\0\0\0", "version 4"),
    ];
    let folder = Folder::new();
    for (bytes, cause) in cases {
        assert_says(folder.open(bytes), &["model.gguf", cause]);
    }
    assert_says(Gguf::open(folder.0.path()), &["folder"]);
    assert_says(Gguf::open(folder.0.path().join("absent")), &["absent", "no such file"]);
}

#[test]
fn a_file_cut_anywhere_is_incomplete() {
    let (folder, whole) = (Folder::new(), sample(3).0);
    for length in 1..whole.len() {
        assert_says(folder.open(&whole[..length]), &["model.gguf", "incomplete", "download"]);
    }
}

#[test]
fn impossible_headers_are_refused() {
    let key = || Bytes::header(3, 0, 1).text("key");
    let one = || Bytes::header(3, 1, 0);
    let two = || Bytes::header(3, 2, 0).tensor("a", &[16], 0, 0);
    let cases = [
        (Bytes::header(3, 1 << 40, 0), "number of tensors"),
        (Bytes::header(3, 0, 1 << 40), "number of keys"),
        (Bytes::header(3, 0, 1).u64(u64::MAX), "length of a name"),
        (Bytes::header(3, 0, 1).text("\x1b[2J").u32(4), "not text"),
        (key().u32(8).u64(u64::MAX), "incomplete or damaged"),
        (key().u32(9).u32(8).u64(1 << 29), "incomplete or damaged"),
        (key().u32(9).u32(10).u64(1 << 61), "incomplete or damaged"),
        (key().u32(9).u32(9).u64(1), "arrays of arrays"),
        (key().u32(13), "13 is no type"),
        (Bytes::header(3, 0, 2).text("k").u32(4).u32(1).text("k").u32(4).u32(2), "k appears twice"),
        (Bytes::header(3, 0, 1).text("general.alignment").u32(4).u32(0), "power of two"),
        (one().tensor("a", &[1; 5], 0, 0), "5 axes"),
        (one().tensor("a", &[1 << 31, 1 << 31, 1 << 31, 0], 0, 0), "too large"),
        (one().tensor("a", &[1 << 31, 1 << 31], 0, 0), "too large"),
        (one().tensor("a", &[33], 2, 0), "whole Q4_0 blocks"),
        (one().tensor("a", &[1], 0, 4), "aligned"),
        (one().tensor("a", &[1], 0, u64::MAX - 31), "incomplete"),
        (two().tensor("b", &[1], 0, 32), "overlaps"),
        (two().tensor("a", &[1], 0, 64), "a appears twice"),
    ];
    let folder = Folder::new();
    for (bytes, cause) in cases {
        assert_says(folder.open(&bytes.raw(&[0; 128]).0), &["model.gguf", cause]);
    }
}

#[test]
fn a_file_with_random_damage_is_refused_or_can_be_read() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    let mut opened = 0;
    for _ in 0..400 {
        let mut bytes = sample(3).0;
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = [0, 1, 9, 0x80, 0xff, random.u8(..)][random.usize(..6)];
        }
        let Ok(file) = folder.open(&bytes) else { continue };
        opened += 1;
        assert!(file.metadata().all(|(_, value)| !value.to_string().is_empty()));
        for tensor in file.tensors().iter().filter(|tensor| tensor.tensor_type().is_ok()) {
            assert_eq!(tensor.to_f32().unwrap().len() as u64, tensor.value_count());
        }
    }
    assert!((40..360).contains(&opened), "{opened} opened");
}
