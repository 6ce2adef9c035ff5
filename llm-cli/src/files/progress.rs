//! Shows on standard error how downloads and conversions are going.

use std::{
    io::{Write, stderr},
    sync::Mutex,
};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use siskin_llm::files::{FileOptions, Progress, Stage};

/// A log gets a line only for files large enough to wait for.
const LOGGED_BYTES: u64 = 16 << 20;

/// Runs `work` with a bar for each file in turn, which is gone when it returns.
pub fn with_progress<T>(options: FileOptions, work: impl FnOnce(&FileOptions) -> T) -> T {
    let shown = Mutex::new(None::<(Stage, String, ProgressBar)>);
    work(&options.on_progress(move |progress| {
        let Ok(mut shown) = shown.lock() else { return };
        let (stage, name) = (progress.stage(), progress.name());
        shown.take_if(|shown| (shown.0, shown.1.as_str()) != (stage, name));
        let (.., bar) = shown.get_or_insert_with(|| (stage, name.into(), start(progress)));
        bar.set_position(progress.done());
    }))
}

fn start(progress: &Progress) -> ProgressBar {
    const BAR: &str = "{msg}\n{wide_bar} {bytes}/{total_bytes}  {bytes_per_sec}  {eta} left";
    let (name, total) = (progress.name(), progress.total());
    let (message, template) = match progress.stage() {
        Stage::Waiting => ("Waiting for another process to prepare this model".into(), "{msg}"),
        Stage::Downloading => (format!("Downloading {name} ({})", HumanBytes(total)), BAR),
        _ => (format!("Writing {name} ({})", HumanBytes(total)), BAR),
    };
    let bar = ProgressBar::new(total).with_finish(ProgressFinish::AndClear);
    if bar.is_hidden() && (total >= LOGGED_BYTES || progress.stage() == Stage::Waiting) {
        let _ = writeln!(stderr(), "{message}");
    }
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_message(message)
}
