//! Packed models, against the GGUF files that they are made from.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use siskin_ggml::{Cancel, Context, Gguf, GgufWriter, LoadOptions, Tensor, TensorType};
use siskin_llm::files::{self, FileOptions};
use siskin_llm::{ErrorKind, SavedSession};
use siskin_tests::byte_tokens;
use tempfile::TempDir;

use crate::support::*;

/// Of a file with one panel of random bytes for each type.
const VERSION_1: &[u8] = include_bytes!("../../recordings/version-1.siskin");

fn pack(gguf: impl AsRef<Path>) -> PathBuf {
    let packed = gguf.as_ref().with_extension("siskin");
    files::pack(&Gguf::open(gguf).unwrap(), &packed, &FileOptions::new()).unwrap();
    packed
}

fn unpack(packed: &Path) -> siskin_llm::Result<PathBuf> {
    let gguf = packed.with_extension("again");
    files::unpack(&Gguf::open(packed)?, &gguf, &FileOptions::new()).map(|()| gguf)
}

fn save(folder: &TempDir, bytes: &[u8]) -> PathBuf {
    let path = folder.path().join("model");
    fs::write(&path, bytes).unwrap();
    path
}

/// A file with random bytes of each type, in a stack of matrices whose rows are so many blocks.
fn every_type(stack: &[usize], blocks: usize) -> Vec<u8> {
    let (mut writer, mut bytes, mut len) = (GgufWriter::new(), Vec::new(), 0);
    for stored in TensorType::all() {
        let shape = [stack, &[blocks * stored.block_len()]].concat();
        writer.add_tensor(stored.name(), &shape, stored).unwrap();
        len += stack.iter().product::<usize>() * blocks * stored.block_bytes();
    }
    let (mut data, mut random) = (writer.start(&mut bytes).unwrap(), fastrand::Rng::with_seed(1));
    data.write(&Vec::from_iter((0..len).map(|_| random.u8(..)))).unwrap();
    data.finish().unwrap();
    bytes
}

/// Random bytes make some NaNs, which would equal nothing.
fn values(tensor: &Tensor) -> impl Iterator<Item = Option<f32>> + use<> {
    tensor.to_f32().unwrap().into_iter().map(|value| (!value.is_nan()).then_some(value))
}

#[track_caller]
fn assert_same_tensors(packed: &Path, gguf: &Path) {
    let context =
        Context::builder().threads(1).device(siskin_tests::device::device()).build().unwrap();
    let [found, expected] = [packed, gguf].map(|path| {
        let file = Gguf::open(path).unwrap();
        let names = Vec::from_iter(file.tensors().iter().map(|tensor| tensor.name()));
        let tensors = context.load_all(&file, &names).unwrap();
        Vec::from_iter(tensors.iter().flat_map(values))
    });
    assert!(found == expected && !found.is_empty());
}

#[test]
fn every_type_is_mapped_and_comes_back_byte_for_byte() {
    let (folder, bytes) = (TempDir::new().unwrap(), every_type(&[2, 19], 3));
    let gguf = save(&folder, &bytes);
    let packed = pack(&gguf);
    assert!(fs::read(unpack(&packed).unwrap()).unwrap() == bytes);
    assert_same_tensors(&packed, &gguf);

    // A read may start and end within rows, and cross panels and matrices.
    let [packed, gguf] = [packed, gguf].map(|path| Gguf::open(path).unwrap());
    for tensors in packed.tensors().iter().zip(gguf.tensors()) {
        let [found, expected] = <[_; 2]>::from(tensors).map(|tensor| {
            let mut part = vec![0; tensor.byte_len().unwrap() as usize - 8];
            tensor.read_at(5, &mut part).map(|()| part).unwrap()
        });
        assert!(found == expected, "{}", tensors.0.name());
    }
}

#[test]
fn only_codebooks_grow_when_they_are_expanded() {
    let folder = TempDir::new().unwrap();
    let gguf = save(&folder, &every_type(&[2, 32], 3));
    let context = Context::builder().threads(1).build().unwrap();
    let names = Vec::from_iter(TensorType::all().map(TensorType::name));
    for file in [pack(&gguf), gguf].map(|path| Gguf::open(path).unwrap()) {
        let [compact, expanded] = [false, true].map(|expand| {
            context.load_with(&file, &names, &LoadOptions::new().expand_codebooks(expand)).unwrap()
        });
        for ((name, compact), expanded) in names.iter().zip(compact).zip(expanded) {
            let has_codebook = ["IQ1", "IQ2", "IQ3"].iter().any(|start| name.starts_with(start));
            assert_eq!(expanded.memory_bytes() > compact.memory_bytes(), has_codebook, "{name}");
            assert!(values(&expanded).eq(values(&compact)), "{name}");
        }
    }
}

#[test]
fn a_file_of_version_1_still_opens() {
    let folder = TempDir::new().unwrap();
    let packed = save(&folder, VERSION_1);
    // Unpacking checks the hash of the original.
    assert_same_tensors(&packed, &unpack(&packed).unwrap());
}

#[test]
fn it_gives_the_same_logits_and_takes_the_same_saved_sessions() {
    let tokens = byte_tokens("the quick brown fox");
    for (recipe, expert_memory) in [("llama", None), ("qwen3moe", None), ("qwen3moe", Some(20_000))]
    {
        let gguf = tiny(recipe).quantized(TensorType::Q4_0).save();
        let builder =
            expert_memory.into_iter().fold(builder(), |it, bytes| it.expert_memory(bytes));
        let (plain, packed) = (builder.open(&gguf).unwrap(), pack(&gguf));
        let (mut session, saved) = (plain.session(), packed.with_extension("session"));
        session.eval(&tokens, 1).unwrap();
        session.save(&saved).unwrap();

        let model = builder.open(&packed).unwrap();
        assert!(all_logits(&model, &tokens) == all_logits(&plain, &tokens), "{recipe}");
        let restored = model.session().restore(SavedSession::open(&saved).unwrap());
        assert_eq!(restored.unwrap(), tokens.len());
    }
}

#[test]
fn it_opens_at_any_offset_in_another_file() {
    let (gguf, tokens) =
        (tiny("llama").quantized(TensorType::Q8_0).save(), byte_tokens("abcdefghi"));
    let (expected, bytes) =
        (all_logits(&builder().open(&gguf).unwrap(), &tokens), fs::read(pack(&gguf)).unwrap());
    for offset in [3, 4, 4096] {
        let folder = TempDir::new().unwrap();
        let path = save(&folder, &[&vec![0; offset], &bytes[..], b"more"].concat());
        let model = builder()
            .open_file(File::open(&path).unwrap(), offset as u64, bytes.len() as u64)
            .unwrap();
        assert!(all_logits(&model, &tokens) == expected, "{offset}");
        if cfg!(target_os = "linux") && model.gpu().is_none() {
            let mappings = fs::read_to_string("/proc/self/maps").unwrap();
            assert_eq!(mappings.contains(path.to_str().unwrap()), offset % 4 == 0);
        }
    }
}

#[test]
fn damage_is_named_and_never_unpacked() {
    let changed = |at: usize| {
        let mut bytes = VERSION_1.to_vec();
        bytes[at] ^= 2;
        bytes
    };
    for (bytes, kind, cause) in [
        (changed(8), ErrorKind::Unsupported, "version 3; update"),
        (changed(16), ErrorKind::InvalidFile, "damaged"),
        (changed(VERSION_1.len() - 100), ErrorKind::InvalidFile, "does not give back"),
        (VERSION_1[..VERSION_1.len() / 2].into(), ErrorKind::InvalidFile, "incomplete"),
        (VERSION_1[..12].into(), ErrorKind::InvalidFile, "incomplete"),
        (every_type(&[1], 1), ErrorKind::InvalidInput, "not a packed model"),
    ] {
        let folder = TempDir::new().unwrap();
        let error = unpack(&save(&folder, &bytes)).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn packing_reports_its_progress_and_can_be_cancelled() {
    let (gguf, seen, cancel) =
        (tiny("llama").save(), Arc::new(Mutex::new(Vec::new())), Cancel::new());
    let (file, output) = (Gguf::open(&gguf).unwrap(), gguf.path().with_extension("siskin"));
    let record = Arc::clone(&seen);
    let options = FileOptions::new().cancel(&cancel);
    let options =
        options.on_progress(move |it| record.lock().unwrap().push((it.done(), it.total())));
    files::pack(&file, &output, &options).unwrap();
    let seen = seen.lock().unwrap().clone();
    assert!(seen.is_sorted() && seen[0].0 == 0 && seen.last() == Some(&(seen[0].1, seen[0].1)));

    let refusal =
        |file, output: &Path| files::pack(file, output, &options).unwrap_err().to_string();
    let packed = Gguf::open(&output).unwrap();
    assert!(refusal(&packed, gguf.path()).contains("a packed model already"));
    assert!(refusal(&file, gguf.path()).contains("the same file"));
    cancel.cancel();
    fs::write(&output, "old").unwrap();
    assert_eq!(refusal(&file, &output), "cancelled");
    assert_eq!(fs::read(&output).unwrap(), b"old");
    assert_eq!(output.parent().unwrap().read_dir().unwrap().count(), 2);
}
