//! Lists the public interfaces in `api/`, so that no change to one goes unseen.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell::{Checked, command, root, summarize, target_folder, work_folder};
use crate::{build, c, java, python};

pub fn run(write: bool) -> Result<()> {
    // A flag that differs from the plain documentation's makes Cargo run rustdoc again.
    rustdoc_json("--cfg=api_listing").run()?;
    let listings = [
        ("siskin-ggml", rust("siskin_ggml")?),
        ("siskin-llm", rust("siskin_llm")?),
        ("c", c::declarations()?),
        ("java", java()?),
        ("python", python::declarations()?),
        ("llm-cli", command_line(&build::host_cli()?)?),
    ];
    summarize(listings.map(|(name, lines)| {
        let (path, found) = (root().join(format!("api/{name}.txt")), lines.join("\n") + "\n");
        if write {
            return Ok(fs::write(path, found)?);
        }
        let listed = fs::read_to_string(path)?;
        let [old, new] = [&listed, &found].map(|text| BTreeSet::from_iter(text.lines()));
        old.difference(&new).for_each(|line| println!("- {line}"));
        new.difference(&old).for_each(|line| println!("+ {line}"));
        ensure!(
            listed == found,
            "{name} has changed; if you mean it, run `cargo xtask api --write`"
        );
        Ok(())
    }))
}

/// The command that documents the libraries as JSON, with these flags for rustdoc.
pub fn rustdoc_json(flags: &str) -> Command {
    let mut cargo = command(["cargo", "doc", "--no-deps", "--lib"]);
    cargo.args(build::AS_FOR_TESTS);
    cargo.env("RUSTDOC", root().join("xtask/src/rustdoc_json.sh")).env("RUSTDOCFLAGS", flags);
    cargo
}

/// `tests/` asserts which types are `Send` and `Sync`.
fn rust(name: &str) -> Result<Vec<String>> {
    let json = target_folder().join(format!("doc/{name}.json"));
    let builder = public_api::Builder::from_rustdoc_json(json);
    let items = builder.omit_blanket_impls(true).omit_auto_trait_impls(true).build()?;
    Ok(items.items().map(|item| item.to_string().replace(&format!("{name}::"), "")).collect())
}

fn java() -> Result<Vec<String>> {
    let archive = work_folder("api")?.join("classes.jar");
    java::build_library(&archive)?;
    let entries = command(["jar", "--list", "--file"]).arg(&archive).read()?;
    let classes = BTreeSet::from_iter(entries.lines().filter_map(|it| it.strip_suffix(".class")));
    let mut javap = command(["javap", "-protected", "-constants", "-classpath"]);
    let printed = javap.arg(archive).args(classes).read()?;
    let public = printed.split("Compiled from").filter(|class| class.contains("\npublic "));
    Ok(public.flat_map(|class| class.lines().skip(1)).map(String::from).collect())
}

/// Each command's flags, as its help spells them.
fn command_line(program: &Path) -> Result<Vec<String>> {
    let help = |words: &[&str]| command([program]).args(words).arg("-h").read();
    let heads = |text: &str| -> Vec<String> {
        let indent = |line: &&str| line.len() - line.trim_start().len();
        let entries = text.lines().filter(|line| [2, 6].contains(&indent(line)));
        entries.filter_map(|line| line.trim_start().split("  ").next()).map(String::from).collect()
    };
    let is_command =
        |head: &String| head.bytes().all(|byte| byte.is_ascii_lowercase()) && head != "help";
    let mut lines = Vec::new();
    for name in heads(&help(&[])?).into_iter().filter(is_command) {
        let flags =
            heads(&help(&[&name])?).into_iter().filter(|it| it.starts_with(['-', '<', '[']));
        lines.extend(flags.map(|flag| format!("{name} {flag}")));
    }
    Ok(lines)
}
