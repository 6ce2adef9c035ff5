//! `pull`, `list` and `rm`, against a mock of the hub.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Output, Stdio},
    thread,
    time::Duration,
};

use siskin_ggml::{Gguf, GgufWriter, TensorType};

use crate::{
    Scratch, assert_has, assert_refused,
    folder::Folder,
    mock::{Fault, Mock},
    printed,
};

pub const MODEL: &str = "m-Q4_0.gguf";

/// Bytes that differ from file to file and from place to place.
pub fn contents(name: &str) -> Vec<u8> {
    (0..500).flat_map(|line| format!("{name} {line}\n").into_bytes()).collect()
}

/// A real GGUF file, with one tensor of 4 KiB.
pub fn gguf(keys: &[(&str, &str)], tensor: &str) -> Vec<u8> {
    let (mut writer, mut bytes) = (GgufWriter::new(), Vec::new());
    for &(key, value) in keys {
        writer.set(key, value);
    }
    writer.add_tensor(tensor, &[1024], TensorType::F32).unwrap();
    let mut data = writer.start(&mut bytes).unwrap();
    data.write(&contents("weights")[..4096]).unwrap();
    data.finish().unwrap();
    bytes
}

pub fn mock(names: &[&str]) -> Mock {
    Mock::new(names.iter().map(|&name| (name, contents(name))))
}

impl Scratch {
    pub fn pull_command(&self, hub: &Mock, tag: &str) -> Command {
        let mut command = self.command(&["pull", &format!("hf:owner/repo{tag}")]);
        command.env("HF_ENDPOINT", &hub.url).env("HF_HUB_OFFLINE", "0");
        command
    }

    pub fn pull(&self, hub: &Mock, tag: &str) -> Output {
        self.pull_command(hub, tag).output().unwrap()
    }

    #[track_caller]
    pub fn assert_pulls(&self, hub: &Mock, tag: &str, name: &str) {
        assert!(fs::read(printed(self.pull(hub, tag))).unwrap() == contents(name), "not {name}");
    }

    #[track_caller]
    pub fn assert_has_no_model(&self) {
        assert!(!self.files().iter().any(|name| name.ends_with(".gguf")), "{:?}", self.files());
        assert_eq!(printed(self.run(&["list"])), "");
    }
}

pub fn offsets(hub: &Mock) -> Vec<usize> {
    hub.downloads().into_iter().map(|(_, offset)| offset).collect()
}

#[test]
fn picks_the_file_that_a_name_means_and_then_needs_no_network() {
    let cases = [
        ("", "Q3-1B-Q4_K_M.gguf"),
        (":q4_k", "Q3-1B-Q4_K_M.gguf"),
        (":UD-Q4_K_M", "Q3-1B-UD-Q4_K_M.gguf"),
        (":f16", "q3.fp16.gguf"),
        (":BF16", "Q3-1B-BF16.gguf"),
        (":iq2_xs", "q3_iq2_xs.gguf"),
        (":my model.gguf", "my model.gguf"),
    ];
    let mut names = Vec::from(cases.map(|(_, name)| name));
    names.extend(["mmproj-F16.gguf", "mmproj-Q8_0.gguf", "README.md"]);
    let (scratch, hub) = (Scratch::new(), mock(&names));
    assert_refused(scratch.pull(&hub, ":Q8_0"), &["no Q8_0", "IQ2_XS", "UD-Q4_K_M"]);
    for (tag, name) in cases {
        scratch.assert_pulls(&hub, tag, name);
    }
    let is_projector = |(name, _): &(String, _)| name.starts_with("mmproj");
    let (projectors, models): (Vec<_>, Vec<_>) =
        hub.downloads().into_iter().partition(is_projector);
    assert_eq!((models.len(), projectors.len()), (6, 6));
    for (tag, name) in cases {
        scratch.assert_pulls(&hub, tag, name);
    }
    assert!(hub.state().requests.is_empty());
    assert_refused(scratch.run(&["pull", "hf:owner/repo:Q2_K"]), &["offline", "cached: BF16, F16"]);
}

#[test]
fn fetches_every_shard() {
    let shards = ["Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"];
    let scratch = Scratch::new();
    assert_refused(scratch.pull(&mock(&shards[..1]), ""), &["00002-of-00002", "missing"]);
    let hub = mock(&shards);
    hub.spoil_downloads([Fault::None, Fault::Status(404, String::new())]);
    assert_refused(scratch.pull(&hub, ""), &["00002-of-00002", "404"]);
    assert_eq!(printed(scratch.run(&["list"])), "");
    hub.downloads();

    let first = printed(scratch.pull(&hub, ""));
    assert_eq!(hub.downloads(), [(shards[1].into(), 0)]);
    assert_eq!(fs::read(first.replace("00001-of", "00002-of")).unwrap(), contents(shards[1]));
}

#[test]
fn converts_safetensors_and_keeps_only_the_result() {
    let folder = Folder { shards: 2, ..Folder::new("llama") }.file("pytorch_model.bin", "unread");
    let (scratch, hub) = (Scratch::new(), Mock::new(folder.contents()));
    for (tag, name) in [(":f16", "F16"), ("", "Q8_0")] {
        let file = Gguf::open(printed(scratch.pull(&hub, tag))).unwrap();
        assert_eq!(file.tensor("blk.0.ffn_up.weight").unwrap().type_name(), name);
    }
    assert!(hub.downloads().iter().all(|(name, _)| name != "pytorch_model.bin"));
    assert_eq!(scratch.files(), [".default", "hf+owner+repo", "repo-F16.gguf", "repo-Q8_0.gguf"]);
    let offline = scratch.run(&["tokenize", "-m", "hf:owner/repo", "-p", "ab", "--ids"]);
    assert_eq!(printed(offline), "[3]");

    assert_has(&printed(scratch.run(&["list"])), &["hf:owner/repo:F16", "hf:owner/repo:Q8_0"]);
    printed(scratch.run(&["rm", "hf:owner/repo:f16"]));
    assert_eq!(printed(scratch.run(&["list"])).lines().count(), 1);
    assert_refused(scratch.run(&["rm", "hf:owner/repo:F16"]), &["not in the cache"]);
    assert_refused(scratch.run(&["rm", "hf:owner/.."]), &["not in the cache"]);
    printed(scratch.run(&["rm", "hf:owner/repo"]));
    scratch.assert_has_no_model();
}

#[test]
fn a_model_that_cannot_be_converted_costs_no_weights() {
    let (scratch, hub) = (Scratch::new(), Mock::new(Folder::new("wombat").contents()));
    assert_refused(scratch.pull(&hub, ""), &["hf:owner/repo", "wombat"]);
    assert!(hub.downloads().iter().all(|(name, _)| name.ends_with(".json")));
    assert_refused(scratch.pull(&mock(&["pytorch_model.bin"]), ""), &["neither a GGUF"]);
}

#[test]
fn refusals_say_what_to_do() {
    let status = |status, headers: &str| Fault::Status(status, headers.into());
    let cases: [(Vec<Fault>, &[&str]); 7] = [
        (vec![status(401, "")], &["401", "check the name", "HF_TOKEN"]),
        (
            vec![Fault::None, status(403, "X-Error-Code: GatedRepo\r\n")],
            &["gated", "accept its terms"],
        ),
        (vec![status(404, "")], &["404", "check the name"]),
        (vec![status(429, "Retry-After: 0\r\n"); 6], &["429", "wait"]),
        (vec![status(429, "Retry-After: 86400\r\n")], &["429", "wait"]),
        (vec![status(503, ""); 3], &["503", "later"]),
        (vec![Fault::WebPage], &["list of files", "sign in"]),
    ];
    let (scratch, hub) = (Scratch::new(), mock(&[MODEL]));
    for (faults, words) in cases {
        hub.state().faults = faults.into();
        assert_refused(scratch.pull(&hub, ""), words);
    }
    for tag in ["/more", ":", ":../x"] {
        assert_refused(scratch.pull(&hub, tag), &["hf:OWNER/REPO"]);
    }
    scratch.assert_has_no_model();
}

#[test]
fn a_broken_transfer_is_resumed() {
    let (scratch, hub) = (Scratch::new(), mock(&[MODEL]));
    hub.spoil_downloads([100, 200, 0, 0, 0].map(Fault::Cut));
    assert_refused(scratch.pull(&hub, ""), &[MODEL, "after 300 of", "resume"]);
    assert_eq!(offsets(&hub), [0, 100, 300, 300, 300]);
    scratch.assert_has_no_model();
    scratch.assert_pulls(&hub, "", MODEL);
    assert_eq!(offsets(&hub), [300]);

    hub.spoil_downloads([Fault::Cut(100), Fault::IgnoreRange]);
    Scratch::new().assert_pulls(&hub, "", MODEL);
    assert_eq!(offsets(&hub), [0, 100]);
}

#[test]
fn wrong_bytes_are_never_kept() {
    let scratch = Scratch::new();
    for hub in [mock(&[MODEL]), Mock::new(Folder::new("llama").contents())] {
        hub.spoil_downloads([Fault::FlipByte]);
        assert_refused(scratch.pull(&hub, ""), &["does not match its hash"]);
        assert_eq!(scratch.files(), ["hf+owner+repo"]);
    }

    // The file is replaced on the hub while a part of it lies in the cache.
    let hub = mock(&[MODEL]);
    hub.spoil_downloads([Fault::Cut(100), Fault::Status(404, String::new())]);
    assert_refused(scratch.pull(&hub, ""), &["404"]);
    hub.state().files.insert(MODEL.into(), contents("newer"));
    scratch.assert_pulls(&hub, "", "newer");
}

#[test]
fn a_second_pull_waits_and_takes_over_from_one_that_is_killed() {
    let (scratch, hub) = (Scratch::new(), mock(&[MODEL]));
    hub.spoil_downloads([Fault::Stall(100)]);
    let mut first = scratch.pull_command(&hub, "").spawn().unwrap();
    let part = scratch.path("home/siskin/hf/owner/repo/Q4_0.partial/m-Q4_0.gguf.part");
    while !fs::metadata(&part).is_ok_and(|part| part.len() == 100) {
        assert!(first.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    scratch.assert_has_no_model();
    assert_refused(scratch.run(&["rm", "hf:owner/repo"]), &["another process"]);

    let other = mock(&[MODEL]);
    let mut second = scratch.pull_command(&other, "");
    let mut second = second.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let notice = BufReader::new(second.stderr.as_mut().unwrap()).lines().next();
    first.kill().unwrap();
    first.wait().unwrap();
    assert_has(&notice.unwrap().unwrap(), &["Waiting"]);
    assert_eq!(fs::read(printed(second.wait_with_output().unwrap())).unwrap(), contents(MODEL));
    assert_eq!(offsets(&other), [100]);
}

#[test]
fn a_name_that_needed_the_listing_is_remembered() {
    let names = ["Q8_0/m.gguf", "UD-Q4_K_XL/m.gguf", "MTP/m-F16.gguf", "m-F16.gguf"];
    let cases = [
        (":Q8_0", names[0]),
        (":Q8_0/m.gguf", names[0]),
        (":Q4_K_XL", names[1]),
        ("", names[1]),
        (":MTP/m-F16.gguf", names[2]),
        (":m-F16.gguf", names[3]),
    ];
    let (scratch, hub) = (Scratch::new(), mock(&names));
    cases.iter().for_each(|(tag, name)| scratch.assert_pulls(&hub, tag, name));
    assert_eq!(hub.downloads().len(), 4);
    cases.iter().for_each(|(tag, name)| scratch.assert_pulls(&hub, tag, name));
    assert!(hub.state().requests.is_empty());
}

#[test]
fn a_companion_with_a_models_name_is_known_by_its_header() {
    let cases = [
        (gguf(&[("general.architecture", "clip")], "v.blk.0.ffn_up.weight"), "projector"),
        (gguf(&[("general.type", "imatrix")], "blk.0.ffn_up.weight.counts"), "importance matrix"),
        (gguf(&[("general.architecture", "eagle3")], "blk.0.ffn_up.weight"), "draft head"),
        (gguf(&[], "blk.40.nextn.eh_proj.weight"), "draft head"),
    ];
    for (bytes, what) in cases {
        let scratch = Scratch::new();
        assert_refused(scratch.pull(&Mock::new([(MODEL, bytes)]), ""), &[MODEL, what]);
        scratch.assert_has_no_model();
    }
}

#[test]
fn further_templates_are_fetched_for_a_conversion() {
    let folder = Folder::new("llama").file("additional_chat_templates/tool_use.jinja", "tools");
    let (scratch, hub) = (Scratch::new(), Mock::new(folder.contents()));
    let file = Gguf::open(printed(scratch.pull(&hub, ""))).unwrap();
    assert_eq!(file.get::<&str>("tokenizer.chat_template.tool_use").unwrap(), "tools");
}

#[test]
fn a_web_address_gets_the_name_to_write() {
    let cases = [
        ("hf.co/owner/repo", "write hf:owner/repo\n"),
        ("hf.co/owner/repo:Q4_0", "write hf:owner/repo:Q4_0"),
        ("hf:hf.co/owner/repo", "write hf:owner/repo\n"),
        ("hf://owner/repo", "write hf:owner/repo\n"),
        ("https://huggingface.co/owner/repo/tree/main", "write hf:owner/repo\n"),
        (
            "https://hf.co/owner/repo/resolve/main/a/m%2B.gguf?download=true",
            "hf:owner/repo:a/m+.gguf",
        ),
        ("www.huggingface.co/owner/repo/blob/old/m.gguf", "main branch"),
        ("hf.co/owner", "write hf:OWNER/REPO"),
    ];
    let scratch = Scratch::new();
    for (address, advice) in cases {
        assert_refused(scratch.run(&["pull", address]), &[advice]);
        assert_refused(scratch.run(&["inspect", address]), &[advice]);
    }
    Folder::new("llama").save(&scratch.path("hf.co/owner/repo"));
    printed(scratch.run(&["inspect", "hf.co/owner/repo"]));
}
