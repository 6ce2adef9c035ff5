//! The links of the docs.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// What is within the round brackets of each link.
fn links(text: &str) -> impl Iterator<Item = &str> {
    text.split("```")
        .step_by(2)
        .flat_map(|prose| prose.split("](").skip(1))
        .map(|rest| rest.split_once(')').expect("a link is closed").0)
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&it| it.is_alphanumeric() || "-_".contains(it)).collect()
    };
    let text = fs::read_to_string(page).unwrap();
    text.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let pages = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain(["README.md", "CONTRIBUTING.md"].map(|name| root().join(name)));
    let mut broken = Vec::new();
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")) {
        for link in links(&fs::read_to_string(&page).unwrap()).filter(|it| !it.contains("://")) {
            let address = link.split(' ').next().unwrap();
            let (path, anchor) = address.split_once('#').unwrap_or((address, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            if !target.exists() || !anchor.is_empty() && !anchors(&target).contains(&anchor.into())
            {
                broken.push(format!("{}: {link}", page.file_name().unwrap().display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_cell_of_the_table_of_features_names_a_test() {
    let page = root().join("docs/features.md");
    let text = fs::read_to_string(&page).unwrap();
    let rows = text.lines().skip_while(|line| !line.starts_with("|---")).skip(1);
    let rows = Vec::from_iter(rows.take_while(|line| line.starts_with('|')));
    assert!(rows.len() > 10);
    for cell in rows.iter().flat_map(|row| row.trim_matches('|').split('|').skip(1)) {
        let (path, test) = links(cell).next().and_then(|link| link.split_once(' ')).expect(cell);
        let source = fs::read_to_string(page.with_file_name(path)).unwrap();
        assert!(source.contains(&format!(" {}(", test.trim_matches('"'))), "{cell}");
    }
}
