//! Tells someone who gave a model's web address what its name is.

use percent_encoding::percent_decode_str;

use crate::{Error, Result, files::names};

/// Refuses `hf.co/OWNER/REPO`, a link to a page or a file on the hub, and `hf://OWNER/REPO`.
pub(super) fn refuse(text: &str) -> Result<()> {
    let Some(path) = path_on_hub(text) else { return Ok(()) };
    let path =
        percent_decode_str(path.split(['?', '#']).next().unwrap_or(path)).decode_utf8_lossy();
    let advice = match path.trim_end_matches('/').splitn(5, '/').collect::<Vec<_>>()[..] {
        [owner, repository, "blob" | "resolve" | "tree", branch, ..] if branch != "main" => {
            format!("hf:{owner}/{repository}, which is always the main branch")
        }
        [owner, repository, "blob" | "resolve", _, file] if names::model_stem(file).is_some() => {
            format!("hf:{owner}/{repository}:{file}")
        }
        [owner, repository, ..] => format!("hf:{owner}/{repository}"),
        _ => "hf:OWNER/REPO".into(),
    };
    Err(Error::invalid_input(format!("{text:?} is a web address; write {advice}")))
}

fn path_on_hub(text: &str) -> Option<&str> {
    let without = |text, start| str::strip_prefix(text, start).unwrap_or(text);
    let rest = ["hf:", "https://", "http://", "www."].into_iter().fold(text, without);
    ["hf.co/", "huggingface.co/", "//"].iter().find_map(|host| rest.strip_prefix(host))
}
