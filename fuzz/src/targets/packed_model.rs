//! A packed model: its tensors are mapped and multiplied, and its GGUF file is restored.

use std::fs;

use siskin_ggml::{FileContents, GgufWriter, Graph, TensorType};
use siskin_llm::files::{self, FileOptions};
use siskin_llm::{Context, Error, Result};

use super::{is_accepted, one_thread, open};
use crate::Target;

pub struct PackedModel(Context);

impl PackedModel {
    pub fn new() -> Self {
        Self(one_thread())
    }

    fn read(&self, input: &[u8]) -> Result<()> {
        let file = open(input, 0)?;
        for info in file.tensors() {
            info.to_f32()?;
            let (tensor, graph) = (self.0.load(&file, info.name())?, Graph::new(&self.0));
            let (&[_, columns], 1..) = (tensor.shape(), info.value_count()) else { continue };
            graph.output("y", graph.input::<f32>("x", (graph.dim("n"), columns)).linear(&tensor));
            let mut plan = graph.plan()?;
            plan.set("x", &vec![1f32; 3 * columns])?;
            plan.run()?;
        }
        FileContents::of(&file).write_gguf::<Error>(&mut |_, _| Ok(()))
    }
}

impl Target for PackedModel {
    fn seeds(&self) -> Vec<Vec<u8>> {
        let seed = |name: &str| {
            let (stored, mut writer): (TensorType, _) = (name.parse().unwrap(), GgufWriter::new());
            writer.add_tensor("matrix", &[17, stored.block_len()], stored).unwrap();
            writer.add_tensor("vector", &[2], TensorType::F32).unwrap();
            let mut bytes = Vec::new();
            let mut data = writer.start(&mut bytes).unwrap();
            data.write(&vec![0x30; 17 * stored.block_bytes() + 8]).unwrap();
            data.finish().unwrap();

            let packed = tempfile::NamedTempFile::new().unwrap().into_temp_path();
            files::pack(&open(&bytes, 0).unwrap(), &packed, &FileOptions::new()).unwrap();
            fs::read(packed).unwrap()
        };
        ["F16", "Q4_0", "Q3_K", "Q4_K", "IQ1_M", "IQ3_S", "MXFP4"].map(seed).into()
    }

    fn run(&self, input: &[u8]) -> bool {
        is_accepted(self.read(input))
    }
}
