//! `quantize`: its choices, and its care for files.

use std::{fs, path::Path};

use siskin_ggml::{Cancel, Gguf, GgufWriter, TensorType};
use siskin_llm::{
    ErrorKind,
    files::{self, FileOptions},
};

use crate::{Scratch, assert_refused, printed};

const LAYERS: usize = 16;
const MODULES: [(&str, usize); 5] =
    [("attn_k", 96), ("attn_v", 256), ("attn_output", 256), ("ffn_up", 40), ("ffn_down", 256)];

/// Writes matrices of two rows that are all `value`, with four heads to each key.
fn save(path: &Path, value: f32, edit: impl FnOnce(&mut GgufWriter)) {
    let mut writer = GgufWriter::new();
    writer.set("general.architecture", "llama").set("llama.block_count", LAYERS as u32);
    writer.set("llama.attention.head_count", 8u32).set("llama.attention.head_count_kv", 2u32);
    let mut tensors = vec![("token_embd".to_owned(), 256), ("output".to_owned(), 256)];
    for layer in 0..LAYERS {
        tensors.extend(MODULES.map(|(name, columns)| (format!("blk.{layer}.{name}"), columns)));
    }
    for (name, columns) in &tensors {
        writer.add_tensor(&format!("{name}.weight"), &[2, *columns], TensorType::F32).unwrap();
    }
    edit(&mut writer);
    let values = vec![value; tensors.iter().map(|(_, columns)| 2 * columns).sum()];
    let mut file = fs::File::create(path).unwrap();
    let mut data = writer.start(&mut file).unwrap();
    data.write(bytemuck::cast_slice(&values)).unwrap();
    data.finish().unwrap();
}

#[test]
fn each_tensor_gets_the_type_that_llama_cpp_gives_it() {
    let scratch = Scratch::new();
    save(&scratch.path("in.gguf"), 0.5, |_| {});
    let (input, output) = (Gguf::open(scratch.path("in.gguf")).unwrap(), scratch.path("out.gguf"));
    for line in include_str!("mixes.txt").lines().filter(|line| !line.starts_with('#')) {
        let (mix, expected) = line.split_once(": ").unwrap();
        files::quantize(&input, &output, mix.parse().unwrap(), &FileOptions::new()).unwrap();
        let file = Gguf::open(&output).unwrap();
        let type_of = |name: &str| file.tensor(&format!("{name}.weight")).unwrap().type_name();
        let mut found = vec![file.get::<u32>("general.file_type").unwrap().to_string()];
        found.extend(["token_embd", "output"].map(type_of));
        for (module, _) in MODULES {
            let types: Vec<_> =
                (0..LAYERS).map(|at| type_of(&format!("blk.{at}.{module}"))).collect();
            let runs = types.chunk_by(String::eq).map(|run| format!("{}*{}", run[0], run.len()));
            found.push(runs.collect::<Vec<_>>().join(","));
        }
        assert_eq!(found.join(" "), expected, "{mix}");
        let values = file.tensors().iter().flat_map(|tensor| tensor.to_f32().unwrap());
        assert!(values.into_iter().all(|value| (value - 0.5).abs() < 0.01), "{mix}");
    }
}

#[test]
fn metadata_is_kept_and_threads_change_nothing() {
    let scratch = Scratch::new();
    save(&scratch.path("in.gguf"), 0.3, |writer| {
        writer.set("note", vec![1i16, 2]).set("general.alignment", 4096u32);
    });
    let [one, two] = ["1", "2"].map(|threads| {
        printed(scratch.run(&["quantize", "in.gguf", "out.gguf", "q4_k", "-t", threads]));
        fs::read(scratch.path("out.gguf")).unwrap()
    });
    assert!(one == two);
    let file = Gguf::open(scratch.path("out.gguf")).unwrap();
    assert_eq!(file.get::<Vec<i16>>("note").unwrap(), [1, 2]);
    assert!(!file.contains("general.alignment"));
    let again = scratch.run(&["quantize", "out.gguf", "again.gguf", "Q4_0"]);
    assert!(String::from_utf8_lossy(&again.stderr).contains("already quantised"), "{again:?}");
}

#[test]
fn the_input_is_never_the_output() {
    let scratch = Scratch::new();
    save(&scratch.path("in.gguf"), 0.5, |_| {});
    let before = fs::read(scratch.path("in.gguf")).unwrap();
    let mut pairs = vec![("in.gguf", "in.gguf"), ("in.gguf", "./in.gguf")];
    #[cfg(unix)]
    std::os::unix::fs::symlink("in.gguf", scratch.path("link.gguf")).unwrap();
    pairs.extend(
        cfg!(unix)
            .then_some([("in.gguf", "link.gguf"), ("link.gguf", "in.gguf")])
            .into_iter()
            .flatten(),
    );
    for (input, output) in pairs {
        assert_refused(scratch.run(&["quantize", input, output, "Q8_0"]), &[output, "same file"]);
    }
    assert!(fs::read(scratch.path("in.gguf")).unwrap() == before);
    assert_refused(scratch.run(&["quantize", "in.gguf", ".", "Q8_0"]), &["folder"]);
    assert_refused(scratch.run(&["quantize", "in.gguf", "no/out.gguf", "Q8_0"]), &["not exist"]);
    assert_eq!(scratch.run(&["quantize", "in.gguf", "out.gguf", "IQ1_S"]).status.code(), Some(2));
}

#[test]
fn a_failure_or_a_cancel_leaves_the_old_output_and_nothing_else() {
    let scratch = Scratch::new();
    fs::write(scratch.path("out.gguf"), "old").unwrap();
    for (value, words) in [(f32::NAN, ["token_embd", "NaN"]), (1e6, ["too large", "BF16"])] {
        save(&scratch.path("in.gguf"), value, |_| {});
        assert_refused(scratch.run(&["quantize", "in.gguf", "out.gguf", "F16"]), &words);
    }

    let cancel = Cancel::new();
    let options = FileOptions::new().cancel(&cancel).on_progress(move |progress| {
        if progress.done() > progress.total() / 2 {
            cancel.cancel();
        }
    });
    let input = Gguf::open(scratch.path("in.gguf")).unwrap();
    let outcome =
        files::quantize(&input, scratch.path("out.gguf"), files::FileType::BF16, &options);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(scratch.files(), ["in.gguf", "out.gguf"]);
    assert_eq!(fs::read(scratch.path("out.gguf")).unwrap(), b"old");
}
