use siskin_ggml::{ErrorKind, GgufWriter, TensorType};

use crate::{Folder, VALUES, assert_says, sample, written};

fn sample_writer() -> GgufWriter {
    let mut writer = GgufWriter::new();
    writer.set("width", "replaced").set("removed", true).set("words", vec!["one", "", "três"]);
    writer.set("width", 3u32).remove("removed");
    writer.add_tensor("matrix", &[2, 3], TensorType::F32).unwrap();
    writer.add_tensor("vector", &[1], TensorType::F32).unwrap();
    writer
}

#[test]
fn writes_the_format_byte_for_byte_however_the_data_is_cut() {
    let data = TensorType::F32.quantize(&[&VALUES[..], &[7.0]].concat()).unwrap();
    for piece in [1, 5, 24, 28] {
        let (writer, mut bytes) = (sample_writer(), Vec::new());
        let mut stream = writer.start(&mut bytes).unwrap();
        data.chunks(piece).for_each(|piece| stream.write(piece).unwrap());
        stream.finish().unwrap();
        assert_eq!(bytes, sample(3).pad(32).0);
    }
}

#[test]
fn honours_its_alignment_and_empty_tensors() {
    let mut writer = sample_writer();
    writer.set("general.alignment", 256u32).add_tensor("empty", &[0, 4], TensorType::F32).unwrap();
    let bytes = written(&writer, &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 7.0]);
    // The header takes two lots of 256, and each tensor that has values takes one.
    assert_eq!((bytes.len(), &bytes[768..772]), (1024, &7f32.to_le_bytes()[..]));
    let file = Folder::new().open(&bytes).unwrap();
    assert_eq!(file.tensor("vector").unwrap().to_f32().unwrap(), [7.0]);
    assert_eq!(file.tensor("empty").unwrap().value_count(), 0);
}

#[test]
fn mistakes_are_errors() {
    let mut writer = sample_writer();
    assert_says(writer.add_tensor("matrix", &[1], TensorType::F32), &["taken"]);
    assert_says(writer.add_tensor("odd", &[2, 48], TensorType::Q4_0), &["odd", "48", "Q4_0"]);
    assert_says(writer.add_tensor("deep", &[1; 5], TensorType::F32), &["axes"]);
    assert_says(writer.start(&mut Vec::new()).unwrap().finish(), &["matrix has 0 of its 24"]);
    assert_says(writer.start(&mut Vec::new()).unwrap().write(&[0; 30]), &["2 bytes"]);

    let mut full_disk = &mut [0; 10][..];
    let outcome = writer.start(&mut full_disk).and_then(|mut stream| {
        stream.write(&[0; 28])?;
        stream.finish()
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Io);
}

#[test]
fn a_name_that_could_not_be_read_back_is_refused() {
    for name in ["a\nb".into(), "a".repeat(1025)] {
        let mut writer = GgufWriter::new();
        assert_says(writer.set(&name, 1u32).start(&mut Vec::new()), &["a name may have"]);
    }
}
