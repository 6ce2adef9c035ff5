//! The tests of `llm-cli serve` that need other programs, or some time.

use anyhow::Result;

use crate::{
    build::ignored_tests,
    setup,
    shell::{Checked, command, root, work_folder},
};

/// Puts two replicas behind HAProxy, sends one server 2,000 requests, and has a trained model call
/// tools.
pub fn server() -> Result<()> {
    let haproxy = setup::locate("haproxy", &["haproxy"])?;
    let mut tests = ignored_tests(&["serve::replicas", "serve::soak", "serve::agent"]);
    // glibc's pool for each thread fills at its own pace, by more than a small leak would.
    tests.env("HAPROXY", haproxy).env("MALLOC_ARENA_MAX", "1").run()
}

/// Lints the chat page, checks its types, and drives it in Chromium.
pub fn page() -> Result<()> {
    let chromium = setup::locate("chromium", &["chromium", "fonts-dejavu-core"])?;
    setup::locate("npm", &["nodejs", "npm"])?;
    for arguments in [&["ci", "--no-audit", "--no-fund", "--ignore-scripts"][..], &["run", "check"]]
    {
        command(["npm"]).args(arguments).current_dir(root().join("llm-cli/page")).run()?;
    }
    let screenshots = work_folder("page")?;
    ignored_tests(&["serve::page"])
        .env("CHROMIUM", chromium)
        .env("SCREENSHOTS", &screenshots)
        .run()?;
    println!("The screenshots are in {}", screenshots.display());
    Ok(())
}
