//! Making and loading tensors.

use half::{bf16, f16};
use siskin_ggml::{ErrorKind, Gguf, GgufWriter, Graph, TensorType};
use tempfile::NamedTempFile;

use crate::{fastest, noise};

/// A file with a tensor of each shape and type, named by its number, and each one's values.
pub fn save(tensors: &[(&[usize], TensorType)]) -> (NamedTempFile, Vec<Vec<f32>>) {
    let (mut writer, mut file) = (GgufWriter::new(), NamedTempFile::new().unwrap());
    for (index, (shape, tensor_type)) in tensors.iter().enumerate() {
        writer.add_tensor(&index.to_string(), shape, *tensor_type).unwrap();
    }
    let mut data = writer.start(&mut file).unwrap();
    let values = tensors.iter().map(|(shape, tensor_type)| {
        let bytes = tensor_type.quantize(&noise(1, shape.iter().product())).unwrap();
        data.write(&bytes).unwrap();
        tensor_type.dequantize(&bytes).unwrap()
    });
    let values = values.collect();
    data.finish().unwrap();
    (file, values)
}

#[test]
fn loaded_tensors_hold_the_files_values_and_outlive_it() {
    let tensors: &[(&[usize], _)] = &[
        (&[33, 64], TensorType::Q4_0),
        (&[40_000], TensorType::F16),
        (&[3, 5, 256], TensorType::Q6_K),
        (&[96], TensorType::Q8_0),
        (&[2, 7], TensorType::BF16),
        (&[2, 1001, 37], TensorType::F32),
    ];
    let (file, values) = save(tensors);
    let names: Vec<_> = (0..tensors.len()).map(|index| index.to_string()).collect();
    let loaded = fastest().load_all(&Gguf::open(file.path()).unwrap(), &names).unwrap();
    drop(file);
    for ((tensor, &(shape, tensor_type)), values) in loaded.iter().zip(tensors).zip(values) {
        assert_eq!((tensor.shape(), tensor.tensor_type()), (shape, tensor_type));
        assert!(tensor.to_f32().unwrap() == values, "{tensor:?}");
    }
}

#[test]
fn rows_are_looked_up_in_packed_tensors_and_in_files() {
    let (context, (file, values)) = (fastest(), save(&[(&[37, 64], TensorType::Q5_0)]));
    let gguf = Gguf::open(file.path()).unwrap();
    let tables = [context.load(&gguf, "0").unwrap(), context.load_table(&gguf, "0").unwrap()];
    drop(gguf);
    assert_eq!(tables[1].memory_bytes(), 0);
    let mut plans = tables.map(|table| {
        let graph = Graph::new(&context);
        graph.output("y", graph.constant(&table).rows(graph.input::<u32>("ids", (2, 2))) * 2.0);
        graph.plan().unwrap()
    });
    let ids = [36u32, 0, 17, 36];
    let rows = ids.iter().flat_map(|&id| &values[0][id as usize * 64..][..64]);
    let expected: Vec<_> = rows.map(|x| x * 2.0).collect();
    for plan in &mut plans {
        plan.set("ids", &[0u32, 37, 0, 0]).unwrap();
        assert_eq!(plan.run().unwrap_err().kind(), ErrorKind::InvalidInput);
        plan.set("ids", &ids).unwrap();
        plan.run().unwrap();
        assert_eq!(plan.get::<f32>("y").unwrap(), expected);
    }
}

#[test]
fn a_file_that_shrinks_is_an_error() {
    let (context, (file, _)) = (fastest(), save(&[(&[64, 64], TensorType::F16)]));
    let gguf = Gguf::open(file.path()).unwrap();
    let graph = Graph::new(&context);
    let table = graph.constant(&context.load_table(&gguf, "0").unwrap());
    graph.output("y", table.rows(graph.input::<u32>("id", ())));
    let mut plan = graph.plan().unwrap();
    plan.set("id", &[63u32]).unwrap();

    file.as_file().set_len(1000).unwrap();
    for error in [context.load(&gguf, "0").unwrap_err(), plan.run().unwrap_err()] {
        assert!(error.to_string().contains(gguf.name()), "{error}");
    }
}

#[test]
fn tensors_are_made_from_any_float_and_quantised_in_memory() {
    let context = fastest();
    assert_eq!(
        context.tensor([2], &[f16::ONE, f16::MAX]).unwrap().to_f32().unwrap(),
        [1.0, 65504.0]
    );
    assert_eq!(context.tensor([], &[bf16::NEG_ONE]).unwrap().to_f32().unwrap(), [-1.0]);

    let values = noise(1, 3 * 256);
    let exact = context.tensor([3, 256], &values).unwrap();
    for tensor_type in TensorType::all().filter(|tensor_type| tensor_type.can_quantize()) {
        let expected = tensor_type.dequantize(&tensor_type.quantize(&values).unwrap()).unwrap();
        let quantised = context.quantize(&exact, tensor_type).unwrap();
        let restored = context.quantize(&quantised, TensorType::F32).unwrap();
        assert!(restored.to_f32().unwrap() == expected, "{tensor_type}");
    }
}

#[test]
fn shapes_must_fit_their_values() {
    let context = fastest();
    let message = |outcome: siskin_ggml::Result<_>| outcome.unwrap_err().to_string();
    let ragged = context.tensor([2, 48], &[0.0f32; 96]).unwrap();
    assert!(message(context.tensor([2, 3], &[0.0f32; 5])).contains("takes 6 values, not 5"));
    assert!(message(context.tensor([usize::MAX, 2], &[0.0f32])).contains("overflows"));
    assert!(
        message(context.tensor_from_bytes([32], TensorType::Q4_0, &[0; 17])).contains("18 bytes")
    );
    assert!(message(context.quantize(&ragged, TensorType::Q4_0)).contains("multiple of 32"));
}
