//! No line of the release's `api/` may be gone. `cargo xtask api` ties today's listings to the code.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::shell::root;

pub fn check(release: &Path) -> Result<()> {
    let mut gone = Vec::new();
    for entry in fs::read_dir(release.join("api"))? {
        let name = Path::new("api").join(entry?.file_name());
        let released = fs::read_to_string(release.join(&name))?;
        let current = fs::read_to_string(root().join(&name));
        let current = current.with_context(|| format!("cannot read {}", name.display()))?;
        let lines = missing(&released, &current).into_iter();
        gone.extend(lines.map(|line| format!("{}: {line}", name.display())));
    }
    ensure!(gone.is_empty(), "these lines are gone:\n{}", gone.join("\n"));
    Ok(())
}

fn missing(released: &str, current: &str) -> Vec<String> {
    entries(released).difference(&entries(current)).cloned().collect()
}

/// The lines of a listing. An indented one is a Java member, and is prefixed with its class.
fn entries(listing: &str) -> BTreeSet<String> {
    let (mut entries, mut class) = (BTreeSet::new(), "");
    for line in listing.lines() {
        if line.starts_with(' ') {
            entries.insert(format!("{class}{line}"));
        } else {
            class = line;
            entries.insert(without_private_modules(line));
        }
    }
    entries
}

/// Rustdoc names another crate's type, or a sealed trait, by the module that defines it. No program
/// can use that path, so the module is free to move.
fn without_private_modules(line: &str) -> String {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let shorten = |word: &str| match word.rsplit_once("::") {
        Some((_, name)) if word.starts_with("siskin_") => {
            format!("{}::{name}", word.split("::").next().unwrap_or_default())
        }
        Some((modules, name)) if modules.ends_with("::sealed") => format!("sealed::{name}"),
        _ => word.to_owned(),
    };
    line.split_inclusive(|c| !is_in_path(c)).map(shorten).collect()
}

#[cfg(test)]
mod tests {
    use super::missing;

    #[test]
    fn lines_may_be_added_but_not_changed() {
        assert!(missing("run --raw\n", "run --new\nrun --raw\n").is_empty());
        assert_eq!(missing("pub fn cpu::tiers()\n", "pub fn tiers()\n"), ["pub fn cpu::tiers()"]);
    }

    #[test]
    fn a_java_member_must_stay_in_its_class() {
        let released = "class A {\n  void close();\n}\nclass B {\n  void close();\n}\n";
        let current = "class A {\n  void close();\n}\nclass B {\n}\n";
        assert_eq!(missing(released, current), ["class B {  void close();"]);
    }

    #[test]
    fn private_modules_may_move() {
        let line = |path: &str| format!("pub fn load(&{path}) -> Result<Model>");
        let released = line("siskin_ggml::gguf::reader::Gguf");
        assert!(missing(&released, &line("siskin_ggml::file::Gguf")).is_empty());
        assert_eq!(missing(&released, &line("siskin_ggml::gguf::reader::Other")).len(), 1);
        assert!(missing("trait A: a::sealed::B", "trait A: c::d::sealed::B").is_empty());
    }
}
