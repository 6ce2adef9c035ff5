//! Reading parts of a packed model's tensors.

use fastrand::Rng;
use siskin_ggml::{Error, FileContents, GgufWriter, TensorType};

use crate::Folder;

#[test]
fn any_part_of_a_packed_tensor_reads_as_it_was_written() {
    let mut rng = Rng::with_seed(1);
    for tensor_type in TensorType::all() {
        let (shape, folders) =
            ([2, 19, 3 * tensor_type.block_len()], [Folder::new(), Folder::new()]);
        let mut blocks = vec![0; 2 * 19 * 3 * tensor_type.block_bytes()];
        rng.fill(&mut blocks);
        let (mut writer, mut gguf, mut packed) = (GgufWriter::new(), Vec::new(), Vec::new());
        writer.add_tensor("stack", &shape, tensor_type).unwrap();
        let mut data = writer.start(&mut gguf).unwrap();
        data.write(&blocks).unwrap();
        data.finish().unwrap();
        FileContents::write_packed::<Error>(&folders[0].open(&gguf).unwrap(), &mut |bytes, _| {
            packed.extend_from_slice(bytes);
            Ok(())
        })
        .unwrap();

        let file = folders[1].open(&packed).unwrap();
        assert!(file.is_packed());
        // Parts within a block, within a row, and across panels and matrices.
        let lengths = [2, 2 * tensor_type.block_bytes(), blocks.len()];
        for most in lengths.into_iter().cycle().take(60) {
            let start = rng.usize(..blocks.len());
            let mut part = vec![0; rng.usize(..=most.min(blocks.len() - start))];
            file.tensor("stack").unwrap().read_at(start as u64, &mut part).unwrap();
            assert!(part == blocks[start..][..part.len()], "{tensor_type}, from {start}");
        }
    }
}
