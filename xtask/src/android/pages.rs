//! Android's rules for a file that is loaded on 16 KB pages.
//!
//! They come from developer.android.com/guide/practices/page-sizes, from Bionic's `linker_phdr.cpp`
//! and `linker_phdr_16kib_compat.cpp`, and from the platform's `elfpolicy`. Where those differ, the
//! strictest is taken. They bind only 64-bit files, but the others lose nothing by them.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use elf::{
    ElfBytes,
    abi::{PT_GNU_RELRO, PT_LOAD},
    endian::LittleEndian,
    segment::ProgramHeader,
};

pub const PAGE_BYTES: u64 = 16 << 10;

pub fn check(file: &Path) -> Result<()> {
    segments(file)
        .and_then(|segments| check_segments(&segments))
        .with_context(|| format!("{} is unfit for 16 KB pages; is RUSTFLAGS set?", file.display()))
}

fn segments(file: &Path) -> Result<Vec<ProgramHeader>> {
    let bytes = fs::read(file)?;
    let elf = ElfBytes::<LittleEndian>::minimal_parse(&bytes)?;
    Ok(elf.segments().into_iter().flatten().collect())
}

fn check_segments(segments: &[ProgramHeader]) -> Result<()> {
    let of_type = |wanted| segments.iter().filter(move |segment| segment.p_type == wanted);
    let end = |segment: &ProgramHeader| segment.p_vaddr + segment.p_memsz;
    let is_aligned = |address: u64| address.is_multiple_of(PAGE_BYTES);

    let mut first_free_page = 0;
    for load in of_type(PT_LOAD) {
        let (start, alignment) = (load.p_vaddr, load.p_align);
        ensure!(alignment >= PAGE_BYTES, "the segment at {start:#x} is aligned to {alignment}");
        let is_congruent = is_aligned(start.wrapping_sub(load.p_offset));
        ensure!(is_congruent, "the segment at {start:#x} lies elsewhere in the file's page");
        ensure!(start >= first_free_page, "the segment at {start:#x} shares a page with the last");
        first_free_page = end(load).next_multiple_of(PAGE_BYTES);
    }

    // The loader protects whole pages, so a write to anything else in RELRO's would crash.
    ensure!(of_type(PT_GNU_RELRO).next().is_some(), "it has no RELRO");
    for relro in of_type(PT_GNU_RELRO) {
        let (start, end) = (relro.p_vaddr, end(relro));
        let is_prefix = of_type(PT_LOAD).any(|load| load.p_vaddr == start);
        ensure!(is_prefix || is_aligned(start), "RELRO starts within a page, at {start:#x}");
        ensure!(is_aligned(end), "RELRO ends within a page, at {end:#x}");
    }
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::shell::{Checked, command};

    const FIT: &str = "-Wl,-z,relro,-z,max-page-size=16384,-z,common-page-size=16384";

    fn link(flags: &[&str]) -> Vec<ProgramHeader> {
        let folder = tempfile::tempdir().unwrap();
        let (source, library) = (folder.path().join("a.c"), folder.path().join("a.so"));
        fs::write(&source, "int written = 1; int *const relocated = &written;").unwrap();
        let mut compiler = command(["cc", "-shared", "-fPIC", FIT]);
        compiler.args(flags).arg(source).arg("-o").arg(&library).run().unwrap();
        segments(&library).unwrap()
    }

    #[track_caller]
    fn assert_unfit(segments: &[ProgramHeader], words: &str) {
        let message = check_segments(segments).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }

    #[test]
    fn a_badly_linked_library_fails() {
        check_segments(&link(&[])).unwrap();
        let small_pages = "-Wl,-z,max-page-size=4096,-z,common-page-size=4096";
        assert_unfit(&link(&[small_pages]), "aligned to 4096");
        assert_unfit(&link(&["-Wl,-z,norelro"]), "no RELRO");
    }

    /// Which flags give these layouts depends on the linker and its version.
    #[test]
    fn segments_that_only_claim_to_be_aligned_fail() {
        let fit = link(&[]);
        let changed = |wanted, change: fn(&mut ProgramHeader)| {
            let mut segments = fit.clone();
            change(segments.iter_mut().find(|segment| segment.p_type == wanted).unwrap());
            segments
        };
        assert_unfit(&changed(PT_GNU_RELRO, |relro| relro.p_memsz += 4096), "RELRO ends");
        assert_unfit(&changed(PT_GNU_RELRO, |relro| relro.p_vaddr += 8), "RELRO starts");
        assert_unfit(&changed(PT_LOAD, |load| load.p_offset += 4096), "the file's page");
        assert_unfit(&changed(PT_LOAD, |load| load.p_memsz += 2 * PAGE_BYTES), "shares a page");
    }
}
