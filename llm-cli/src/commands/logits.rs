//! `logits`: what a model computes after each token, as a NumPy file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use siskin_ggml::Gguf;
use siskin_llm::Model;

use crate::options::{Hardware, ModelOptions};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  llm-cli logits -m model.gguf --tokens 1,2,3 -o logits.npy")]
pub struct Args {
    /// Token ids, as 1,2,3 or as `tokenize --ids` prints them. None is added
    #[arg(long, value_name = "IDS", value_parser = parse_ids)]
    tokens: Box<[u32]>,

    /// Where to write the float32 array of shape (tokens, vocabulary)
    #[arg(short, long, value_name = "OUT.npy")]
    output: PathBuf,

    #[command(flatten)]
    model: ModelOptions,
}

fn parse_ids(text: &str) -> Result<Box<[u32]>> {
    let ids = text.trim().trim_matches(['[', ']']).split(',').map(str::trim);
    ids.map(|id| id.parse().ok().with_context(|| format!("{id:?} is not a token id"))).collect()
}

pub fn run(args: &Args, hardware: &Hardware) -> Result<()> {
    let (source, output) = (Gguf::open(args.model.file.path()?)?, args.output.as_path());
    let existing = fs::canonicalize(output).ok();
    let is_input = existing.is_some()
        && source.paths().iter().any(|shard| fs::canonicalize(shard).ok() == existing);
    ensure!(
        !is_input,
        "{}: the output would overwrite the model; name another file",
        output.display()
    );

    let model = args.model.builder(hardware).load(&source)?;
    let name = || output.display().to_string();
    if fs::metadata(output).is_ok_and(|existing| !existing.is_file()) {
        // A pipe or a device must be written to, not replaced.
        return write_logits(
            &model,
            &args.tokens,
            &mut File::create(output).with_context(name)?,
            output,
        );
    }
    let folder = output.parent().unwrap_or(Path::new("."));
    let partial = tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
    let mut partial = partial.with_context(name)?;
    write_logits(&model, &args.tokens, partial.as_file_mut(), output)?;
    partial.persist(output).map_err(io::Error::from).with_context(name)?;
    Ok(())
}

fn write_logits(model: &Model, tokens: &[u32], file: &mut File, path: &Path) -> Result<()> {
    let mut write =
        |bytes: &[u8]| file.write_all(bytes).with_context(|| path.display().to_string());
    write(&npy_header(tokens.len(), model.vocabulary_size()))?;
    let mut session = model.session();
    for batch in tokens.chunks(model.batch_size()) {
        write(bytemuck::cast_slice(session.eval(batch, batch.len())?.as_slice()))?;
    }
    Ok(())
}

/// Version 1.0 of NumPy's format, padded so that the data starts at byte 128.
fn npy_header(rows: usize, columns: usize) -> Vec<u8> {
    let fields =
        format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
    let padded = format!("{fields:117}\n");
    [b"\x93NUMPY\x01\x00".as_slice(), &(padded.len() as u16).to_le_bytes(), padded.as_bytes()]
        .concat()
}
