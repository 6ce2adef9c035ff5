//! What `pull` makes of the files that are already on the disk.

use std::{fs, path::PathBuf};

use crate::{
    Scratch, assert_refused,
    folder::Folder,
    mock::{Fault, Mock, sha256},
    printed,
    pull::{MODEL, contents, gguf, mock, offsets},
};

impl Scratch {
    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Lays a file out as the hub's own tools do where there are no links.
    fn share(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        self.write("home/hub/models--owner--repo/refs/main", "c0ffee");
        self.write(&format!("home/hub/models--owner--repo/snapshots/c0ffee/{name}"), bytes)
    }
}

#[test]
fn a_cached_model_that_was_cut_is_completed() {
    let whole = gguf(&[], "blk.0.ffn_up.weight");
    let (scratch, hub) = (Scratch::new(), Mock::new([(MODEL, whole.clone())]));
    let path = printed(scratch.pull(&hub, ""));
    for kept in [whole.len() - 1, 30, 2, 0] {
        hub.downloads();
        fs::write(&path, &whole[..kept]).unwrap();
        assert_eq!(printed(scratch.run(&["list"])), "");
        assert_refused(scratch.run(&["pull", "hf:owner/repo"]), &["not cached whole", "offline"]);
        assert_eq!(printed(scratch.pull(&hub, "")), path);
        assert!(fs::read(&path).unwrap() == whole);
        assert_eq!(offsets(&hub), [kept]);
    }
    fs::write(&path, &whole[..30]).unwrap();
    printed(scratch.run(&["rm", "hf:owner/repo:Q4_0"]));
    scratch.assert_has_no_model();
}

#[test]
fn a_draft_head_that_was_cached_as_the_model_is_replaced() {
    let (scratch, hub) = (Scratch::new(), mock(&["mtp-m-Q8_0.gguf", "wren-Q8_0.gguf"]));
    scratch.write("home/siskin/hf/owner/repo/Q8_0/mtp-m-Q8_0.gguf", contents("head"));
    scratch.write("home/siskin/hf/owner/repo/.default", "Q8_0");
    assert_refused(scratch.run(&["pull", "hf:owner/repo"]), &["offline"]);
    scratch.assert_pulls(&hub, "", "wren-Q8_0.gguf");
}

#[test]
fn a_cache_with_older_tags_opens_offline() {
    let scratch = Scratch::new();
    let path = scratch.write("home/siskin/hf/owner/repo/Q8_0-m/m.gguf", gguf(&[], "blk.0.a"));
    scratch.write("home/siskin/hf/owner/repo/.default", "Q8_0-m");
    for name in ["hf:owner/repo", "hf:owner/repo:Q8_0-m", "hf:owner/repo:m.gguf"] {
        assert_eq!(PathBuf::from(printed(scratch.run(&["pull", name]))), path);
    }
}

#[test]
fn a_file_in_the_cache_of_the_hubs_own_tools_is_not_fetched_or_harmed() {
    let (good, hub) = (contents(MODEL), mock(&[MODEL]));
    for (bytes, downloads) in [(good.clone(), 0), (vec![0; good.len()], 1)] {
        let scratch = Scratch::new();
        let blobs = scratch.path("home/hub/models--owner--repo/blobs");
        fs::create_dir_all(&blobs).unwrap();
        fs::write(blobs.join(sha256(&good)), &bytes).unwrap();
        scratch.assert_pulls(&hub, "", MODEL);
        assert_eq!(hub.downloads().len(), downloads);
        assert_eq!(fs::read(blobs.join(sha256(&good))).unwrap(), bytes);
    }
}

#[test]
fn a_file_in_their_snapshot_is_not_fetched() {
    let (scratch, hub) = (Scratch::new(), mock(&["Q4_0/m.gguf"]));
    scratch.share("Q4_0/m.gguf", contents("Q4_0/m.gguf"));
    scratch.assert_pulls(&hub, "", "Q4_0/m.gguf");
    assert_eq!(hub.downloads(), []);
}

#[test]
fn their_snapshot_serves_when_the_hub_does_not() {
    let (scratch, whole) = (Scratch::new(), gguf(&[], "blk.0.ffn_up.weight"));
    let path = scratch.share("Q8_0/m.gguf", &whole);
    scratch.share("mtp-m-Q4_0.gguf", &whole);
    scratch.share("m-F16.gguf", &whole[..100]);
    let offline = |tag| scratch.run(&["pull", &format!("hf:owner/repo{tag}")]);
    assert_eq!(PathBuf::from(printed(offline(""))), path);
    assert_refused(offline(":Q4_0"), &["offline"]);
    assert_refused(offline(":F16"), &["m-F16.gguf", "incomplete"]);

    let hub = mock(&[]);
    hub.state().faults = vec![Fault::Status(503, String::new()); 3].into();
    assert_eq!(PathBuf::from(printed(scratch.pull(&hub, ":q8_0"))), path);

    let scratch = Scratch::new();
    for (name, bytes) in Folder::new("llama").contents() {
        scratch.share(&name, bytes);
    }
    let ids = scratch.run(&["tokenize", "-m", "hf:owner/repo", "-p", "ab", "--ids"]);
    assert_eq!(printed(ids), "[3]");
}
