//! Importance matrices, in llama.cpp's GGUF form.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use siskin_ggml::{Gguf, GgufWriter, TensorType};

use super::weighted::Inputs;
use super::{AtPath, invalid, unfinished};
use crate::network::Activations;
use crate::{Error, Result};

const SQUARES: &str = ".in_sum2";
/// Siskin's addition, which llama.cpp passes over.
const SUMS: &str = ".in_sum";
const COUNTS: &str = ".counts";

/// How large the inputs of each column of a model's matrices were on some text. With one, quantising
/// spends its precision on the columns that matter most.
///
/// [`ModelBuilder::importance_matrix`](crate::ModelBuilder::importance_matrix) makes one, and
/// [`FileOptions::importance`](super::FileOptions::importance) uses it. A clone is cheap.
#[derive(Clone)]
#[doc(alias = "imatrix")]
pub struct ImportanceMatrix {
    /// By the name of the weight.
    entries: Arc<BTreeMap<String, Activations>>,
    chunks: u32,
    chunk_size: u32,
}

impl ImportanceMatrix {
    pub(crate) fn new(
        entries: BTreeMap<String, Activations>,
        chunks: usize,
        chunk_size: usize,
    ) -> Self {
        Self { entries: Arc::new(entries), chunks: chunks as u32, chunk_size: chunk_size as u32 }
    }

    /// Reads a file that Siskin or llama.cpp has written as GGUF.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut entries) = (path.as_ref(), BTreeMap::new());
        let file = Gguf::open(path)?;
        for name in file.tensors().iter().filter_map(|it| it.name().strip_suffix(SQUARES)) {
            let read = |suffix| file.tensor(&format!("{name}{suffix}"))?.to_f32();
            let sums =
                file.tensor_opt(&format!("{name}{SUMS}")).map(|it| it.to_f32()).transpose()?;
            let (squares, sums, counts) = (read(SQUARES)?, sums.unwrap_or_default(), read(COUNTS)?);
            let is_usable = squares.iter().chain(&counts).all(|it| it.is_finite() && *it >= 0.0)
                && sums.iter().all(|it| it.is_finite())
                && [0, squares.len()].contains(&sums.len());
            if !is_usable || squares.is_empty() || !squares.len().is_multiple_of(counts.len()) {
                return Err(invalid(format!("its entry for {name} is damaged; make it again")))
                    .at(path);
            }
            entries.insert(name.into(), Activations { squares, sums, counts });
        }
        if entries.is_empty() {
            return Err(Error::invalid_input("this is not an importance matrix")).at(path);
        }
        let number = |key| file.get_opt(key).map(Option::unwrap_or_default);
        Ok(Self::new(entries, number("imatrix.chunk_count")?, number("imatrix.chunk_size")?))
    }

    /// Writes it, with a name for the text that it was made from. It may replace an earlier importance
    /// matrix, but no other kind of file.
    pub fn save(&self, path: impl AsRef<Path>, dataset: &str) -> Result<()> {
        let path = path.as_ref();
        Self::check_destination(path)?;
        let mut header = GgufWriter::new();
        header.set("general.type", "imatrix").set("imatrix.datasets", vec![dataset.to_owned()]);
        header.set("imatrix.chunk_count", self.chunks).set("imatrix.chunk_size", self.chunk_size);
        let mut all = Vec::new();
        for (name, Activations { squares, sums, counts }) in self.entries.iter() {
            let parts = [(SQUARES, squares), (SUMS, sums), (COUNTS, counts)];
            for (suffix, values) in parts.into_iter().filter(|(_, values)| !values.is_empty()) {
                let shape = [counts.len(), values.len() / counts.len()];
                header.add_tensor(&format!("{name}{suffix}"), &shape, TensorType::F32)?;
                all.push(values);
            }
        }
        let mut file = unfinished::create_beside(path, &[]).at(path)?;
        let mut out = header.start(file.as_file_mut()).at(path)?;
        for values in all {
            out.write(bytemuck::cast_slice(values)).at(path)?;
        }
        out.finish().at(path)?;
        unfinished::finish(file, path, || Ok(())).map(drop)
    }

    /// Fails as [`save`](Self::save) would at that path, so that a caller can know before the work.
    #[doc(hidden)]
    pub fn check_destination(path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let is_one = |file: Gguf| file.get::<&str>("general.type").is_ok_and(|it| it == "imatrix");
        if path.is_file() && !Gguf::open(path).is_ok_and(is_one) {
            return Err(Error::invalid_input(
                "this file is not an importance matrix, so it is not replaced",
            ))
            .at(path);
        }
        unfinished::create_beside(path, &[]).map(drop).at(path)
    }

    /// Refuses tensors of another model, and warns of the layers' matrices that it has not seen.
    pub(super) fn check(
        &self,
        shapes: &[(&str, &[usize])],
        types: &[Option<TensorType>],
    ) -> Result<()> {
        let (mut found, mut lacking) = (0, Vec::new());
        for (&(name, shape), chosen) in shapes.iter().zip(types) {
            match self.inputs(name, shape)? {
                Some(_) => found += 1,
                None if chosen.is_some() && name.starts_with("blk.") => lacking.push(name),
                None => {}
            }
        }
        if found == 0 {
            return Err(Error::invalid_input(
                "the importance matrix is another model's: no name fits",
            ));
        }
        if let Some(first) = lacking.first() {
            log::warn!(
                "the importance matrix lacks {} of the matrices, such as {first}",
                lacking.len()
            );
        }
        if !types.iter().flatten().any(|&it| Inputs::matter_to(it)) {
            log::warn!("an importance matrix makes no difference to this type");
        }
        Ok(())
    }

    /// The inputs of each matrix of a tensor, if it has been seen.
    pub(super) fn inputs(&self, name: &str, shape: &[usize]) -> Result<Option<Vec<Inputs>>> {
        let Some(Activations { squares, sums, counts }) = self.entries.get(name) else {
            return Ok(None);
        };
        let found = [counts.len(), squares.len() / counts.len()];
        let wanted = shape
            .split_last_chunk()
            .map(|(outer, &[_, columns])| [outer.iter().product(), columns]);
        if wanted != Some(found) {
            return Err(Error::invalid_input(format!(
                "the importance matrix is another model's: it has {found:?} for {name}, of shape {shape:?}"
            )));
        }
        let inputs = |(matrix, count): (usize, &f32)| {
            let columns = matrix * found[1]..(matrix + 1) * found[1];
            let mean = |all: &[f32], at: usize| all.get(at).map_or(0.0, |sum| sum / count.max(1.0));
            Inputs::new(
                columns.clone().map(|at| mean(squares, at)),
                columns.map(|at| mean(sums, at)),
            )
        };
        Ok(Some(counts.iter().enumerate().map(inputs).collect()))
    }
}

impl fmt::Debug for ImportanceMatrix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("ImportanceMatrix");
        fields
            .field("entries", &self.entries.len())
            .field("chunks", &self.chunks)
            .finish_non_exhaustive()
    }
}
