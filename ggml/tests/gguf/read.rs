use std::{
    fs::File,
    io::{Seek, SeekFrom, Write},
    time::SystemTime,
};

use siskin_ggml::{ErrorKind, Gguf, GgufWriter, TensorInfo, TensorType, Value};

use crate::{Bytes, Folder, VALUES, assert_says, sample, written};

#[test]
fn reads_both_versions() {
    for version in [2, 3] {
        let file = Folder::new().open(&sample(version).0).unwrap();
        assert_eq!(file.version(), version);
        assert_eq!(file.get::<usize>("width").unwrap(), 3);
        assert_eq!(file.get::<Vec<&str>>("words").unwrap(), ["one", "", "três"]);
        let matrix = file.tensor("matrix").unwrap();
        assert_eq!((matrix.shape(), matrix.byte_len()), (&[2, 3][..], Some(24)));
        assert_eq!(matrix.to_f32().unwrap(), VALUES);
        assert_eq!(file.tensor("vector").unwrap().to_f32().unwrap(), [7.0]);
    }
}

#[test]
fn integers_of_any_width_are_read_if_they_fit() {
    let mut writer = GgufWriter::new();
    writer.set("a", 7u8).set("b", 7i16).set("c", 7i32).set("d", 7u64).set("list", vec![7i64, 8]);
    writer.set("negative", -1i8).set("huge", u64::MAX).set("half", 0.5f64).set("text", "7");
    let file = Folder::new().open(&written(&writer, &[])).unwrap();
    for key in ["a", "b", "c", "d"] {
        assert_eq!(file.get::<usize>(key).unwrap(), 7);
        assert_eq!(file.get::<f32>(key).unwrap(), 7.0);
    }
    for key in ["negative", "huge", "half", "text", "list"] {
        assert_says(file.get_opt::<u32>(key), &["model.gguf", key, "whole number"]);
    }
    assert_eq!(file.get_opt::<u32>("absent").unwrap(), None);
    assert_says(file.get::<u32>("absent"), &["model.gguf", "absent", "missing"]);
}

#[test]
fn a_string_that_is_not_utf8_troubles_only_those_who_ask_for_text() {
    let file = Folder::new().open(&Bytes::header(3, 0, 1).text("name").u32(8).text(b"caf\xe9").0);
    let file = file.unwrap();
    assert_eq!(file.get::<&[u8]>("name").unwrap(), b"caf\xe9");
    assert_eq!(file.get::<std::borrow::Cow<str>>("name").unwrap(), "caf\u{fffd}");
    assert_says(file.get::<&str>("name"), &["UTF-8"]);
}

#[test]
fn a_key_need_not_be_utf8() {
    let file = Folder::new().open(&Bytes::header(3, 0, 1).text(b"caf\xe9").u32(4).u32(7).0);
    assert_eq!(file.unwrap().get::<u32>("caf\u{fffd}").unwrap(), 7);
}

#[test]
fn a_vocabulary_larger_than_the_read_buffer_is_whole() {
    let tokens: Vec<_> = (0..20_000).map(|id| format!("token {id}")).collect();
    let long = "x".repeat(100_000);
    let mut writer = GgufWriter::new();
    writer.set("tokens", tokens.clone()).set("long", long.as_str());
    let file = Folder::new().open(&written(&writer, &[])).unwrap();
    assert_eq!(file.get::<Vec<&str>>("tokens").unwrap(), tokens);
    assert_eq!(file.get::<&str>("long").unwrap(), long);
    assert!(file.metadata().all(|(_, value)| value.to_string().len() < 100));
}

#[test]
fn a_tensor_of_an_unknown_type_fails_only_when_used() {
    let bytes = Bytes::header(3, 2, 0).tensor("old", &[32], 31, 0).tensor("new", &[32], 99, 32);
    let file = Folder::new().open(&bytes.pad(32).raw(&[0; 64]).0).unwrap();
    let [old, new] = file.tensors() else { panic!("two tensors") };
    assert_eq!((old.type_name(), new.type_name()), ("Q4_0_4_4".into(), "type 99".into()));
    assert_says(old.to_f32(), &["model.gguf", "old", "31", "removed"]);
    assert_eq!(new.tensor_type().unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_model_inside_another_file_counts_padding_from_its_own_start() {
    let model = sample(3).0;
    let folder = Folder::new();
    let path = folder.save("app.apk", &[&[9; 12], &model[..], &[9; 40]].concat());
    let open = |length| Gguf::from_file(File::open(&path).unwrap(), 12, length);
    let length = model.len() as u64;
    assert_eq!(open(length).unwrap().tensor("matrix").unwrap().to_f32().unwrap(), VALUES);
    assert_says(open(length - 1), &["incomplete"]);
    assert_says(open(u64::MAX), &["do not fit"]);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs sparse files")]
fn reads_past_four_gibibytes() {
    const FAR: u64 = 5 << 30;
    let header = Bytes::header(3, 1, 0).tensor("far", &[6], 0, FAR).pad(32).0;
    let folder = Folder::new();
    let path = folder.save("sparse.gguf", &header);
    let mut file = File::options().write(true).open(&path).unwrap();
    file.seek(SeekFrom::Start(header.len() as u64 + FAR)).unwrap();
    file.write_all(&Bytes::default().floats(&VALUES).0).unwrap();
    assert_eq!(Gguf::open(path).unwrap().tensor("far").unwrap().to_f32().unwrap(), VALUES);
}

#[test]
fn a_file_that_changes_while_in_use_gives_an_error() {
    let folder = Folder::new();
    let path = folder.save("model.gguf", &sample(3).0);
    let matrix = Gguf::open(&path).unwrap().tensor("matrix").unwrap().clone();
    assert_says(matrix.read_at(20, &mut [0; 8]), &["cannot read 8 bytes"]);
    let file = File::options().write(true).open(&path).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_says(matrix.to_f32(), &["model.gguf", "changed while in use"]);
    file.set_len(40).unwrap();
    assert_says(matrix.to_f32(), &["model.gguf", "cut while in use"]);
}

fn shard(index: u16) -> Vec<u8> {
    let mut writer = GgufWriter::new();
    if index == 0 {
        writer.set("name", "split");
    }
    writer.set("split.no", index).set("split.count", 3u16).set("split.tensors.count", 3i32);
    writer.add_tensor(&format!("t{index}"), &[1], TensorType::F32).unwrap();
    written(&writer, &[index.into()])
}

#[test]
fn any_shard_opens_the_whole_model() {
    let folder = Folder::new();
    let name = |index| format!("m-{:05}-of-00003.gguf", index + 1);
    let paths = [0, 1, 2].map(|index| folder.save(&name(index), &shard(index)));
    for path in &paths {
        let file = Gguf::open(path).unwrap();
        assert_eq!(file.get::<&str>("name").unwrap(), "split");
        assert_eq!(file.paths(), paths);
        let values: Vec<_> = file.tensors().iter().flat_map(|it| it.to_f32().unwrap()).collect();
        assert_eq!(values, [0.0, 1.0, 2.0]);
    }

    assert_says(folder.open(&shard(1)), &["shard 2 of 3", "-00002-of-00003.gguf"]);
    let length = shard(0).len() as u64;
    assert_says(Gguf::from_file(File::open(&paths[0]).unwrap(), 0, length), &["shard 1 of 3"]);
    folder.save(&name(1), &shard(2));
    assert_says(Gguf::open(&paths[0]), &[&name(1), "not shard 2"]);
    std::fs::remove_file(&paths[1]).unwrap();
    assert_says(Gguf::open(&paths[2]), &[&name(1), "missing"]);
}

#[test]
fn owned_types_can_be_shared_by_threads() {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(Gguf, GgufWriter, TensorInfo, TensorType, Value)>();
}
