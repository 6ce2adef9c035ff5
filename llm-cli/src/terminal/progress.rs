//! Bars that show how long work is going.

use std::io::{Write, stderr};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use siskin_llm::files::{FileOptions, Progress, Stage};

/// A log gets a line only for files large enough to wait for.
const LOGGED_BYTES: u64 = 16 << 20;

/// A bar that draws only on a terminal, and leaves nothing behind.
pub fn steps(count: usize) -> ProgressBar {
    ProgressBar::new(count as u64)
        .with_style(style("{bar:30} {pos}/{len}  {eta} left  {msg}"))
        .with_finish(ProgressFinish::AndClear)
}

/// A line for work of unknown length, which is gone when it is dropped.
pub fn notice(message: &'static str) -> ProgressBar {
    let bar = steps(0).with_style(style("{msg}")).with_message(message);
    bar.tick();
    bar
}

/// Shows a bar for a load that is slow enough to need one.
pub fn loading() -> impl Fn(&Progress<'_>) + Send + Sync {
    const PATIENCE: Duration = Duration::from_millis(500);
    let (started, bar) = (OnceLock::new(), OnceLock::new());
    move |load| {
        if started.get_or_init(Instant::now).elapsed() < PATIENCE {
            return;
        }
        let bar = bar
            .get_or_init(|| steps(0).with_style(style("Loading {bar:30} {bytes}/{total_bytes}")));
        bar.set_length(load.total());
        bar.set_position(load.done());
        if load.done() == load.total() {
            bar.finish_and_clear();
        }
    }
}

/// Runs `work` with a bar for each file in turn, which is gone when it returns.
pub fn with_files<T>(options: FileOptions, work: impl FnOnce(&FileOptions) -> T) -> T {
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
    bar.with_style(style(template)).with_message(message)
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
