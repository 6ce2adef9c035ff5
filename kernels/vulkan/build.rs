//! Compresses the SPIR-V to a third of its size, since every app carries it whether or not it runs.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=spirv");
    let folder = env::var_os("OUT_DIR").expect("Cargo sets it");
    for entry in fs::read_dir("spirv")? {
        let entry = entry?;
        let deflated = miniz_oxide::deflate::compress_to_vec(&fs::read(entry.path())?, 7);
        fs::write(Path::new(&folder).join(entry.file_name()), deflated)?;
    }
    Ok(())
}
