//! The chat page.

use super::server::Server;

#[test]
fn the_page_is_served_under_a_strict_policy() {
    let server = Server::start("");
    for (path, kind) in [("/", "text/html"), ("/chat.js", "text/javascript")] {
        let reply = server.get(path);
        assert_eq!(reply.header("content-type"), format!("{kind}; charset=utf-8"));
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    }
}

#[cfg(feature = "vision")]
#[test]
#[ignore = "needs Node.js and Chromium: cargo xtask test-page"]
fn the_page_works_in_a_browser() {
    use std::{path::Path, process::Command};

    use super::server::ENDLESS;
    use siskin_tests::transformers::Recorded;

    use crate::pictures::seeing;

    let (open, locked) = (Server::start(ENDLESS), Server::start("--api-key sesame -n 4"));
    let files = crate::program::Setup::new();
    let small =
        Server::spawn(&mut Server::command(&files, "-m tiny.gguf -a first -a second -c 200"));
    let setup = seeing(&Recorded::named("idefics3"));
    let seeing = Server::spawn(&mut Server::command(&setup, "--mmproj mmproj.gguf -n 4"));
    let status = Command::new("node")
        .args([
            "--test",
            "--test-reporter=spec",
            "--test-timeout=600000",
            "page.test.js",
            "vendor.test.js",
        ])
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("page"))
        .env("OPEN_SERVER", format!("http://{}", open.address))
        .env("LOCKED_SERVER", format!("http://{}", locked.address))
        .env("SMALL_SERVER", format!("http://{}", small.address))
        .env("SEEING_SERVER", format!("http://{}", seeing.address))
        .env("KEY", "sesame")
        .status();
    assert!(status.unwrap().success());
}
