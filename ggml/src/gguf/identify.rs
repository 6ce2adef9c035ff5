//! Says what a file is when it is not GGUF.

/// Explains a file that starts with `start`, and what to do about it.
pub(super) fn explain(start: &[u8]) -> &'static str {
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    let opens = |marks: &[&[u8]]| marks.iter().any(|mark| text.starts_with(mark));
    // Safetensors opens with the 64-bit length of a JSON object, which can look like anything.
    if start.get(4..9) == Some(b"\0\0\0\0{") {
        "this is a safetensors file, not GGUF; convert the folder that holds it and its config.json"
    } else if start.is_empty() {
        "the file is empty; download it again"
    } else if super::format::MAGIC.starts_with(start) {
        "the file is incomplete: it ends before its header; download it again"
    } else if opens(&[b"version https://git-lfs"]) {
        "this is a Git LFS pointer, not the model; run `git lfs pull`, or download the file itself"
    } else if opens(&[b"<"]) {
        "this is a web page (HTML), not a model; use the link to the file itself, and sign in if \
         the site asks you to"
    } else if opens(&[b"lmgg", b"fmgg", b"tjgg", b"algg", b"nsgg"]) {
        "this is the old GGML format, which GGUF replaced in 2023; download a GGUF version"
    } else if opens(&[b"PK\x03\x04", b"\x80\x02"]) {
        "this is a zip archive or a PyTorch checkpoint, not GGUF; unpack it, or download the model \
         as GGUF or safetensors"
    } else if opens(&[b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"7z\xbc\xaf"]) {
        "this is a compressed file; unpack it first"
    } else if opens(&[b"{"]) {
        "this is JSON text, not a model; name a GGUF file"
    } else if start.iter().all(|&byte| byte == 0) {
        "the file starts with zeros, as an unfinished download does; download it again"
    } else {
        "this is not a GGUF file: it does not start with \"GGUF\""
    }
}
