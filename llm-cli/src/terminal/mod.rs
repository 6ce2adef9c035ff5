//! Standard error, where everything goes that is not a command's result.

pub mod progress;

use std::fmt::Display;
use std::io::{IsTerminal, Write, stdout};

use anstream::stderr;
use clap::builder::styling::{AnsiColor, Style};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ASIDE: Style = Style::new().dimmed();

pub fn error(message: impl Display) {
    print(format_args!("{ERROR}error:{ERROR:#} {}\n", printable(message)));
}

pub fn warning(message: impl Display) {
    print(format_args!("{WARNING}warning:{WARNING:#} {}\n", printable(message)));
}

/// Prints what matters less than the result, with no newline.
pub fn aside(text: impl Display) {
    print(format_args!("{ASIDE}{}{ASIDE:#}", printable(text)));
}

/// A model's text as standard output should have it: exact, unless that is a terminal.
pub fn for_output(text: &str) -> String {
    if stdout().is_terminal() { printable(text) } else { text.into() }
}

/// Models and their templates can write anything, and a terminal would obey its control codes.
fn printable(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && !"\n\t".contains(c), "")
}

/// Keeps colour only for a terminal that wants it. There is nowhere to report a failure.
fn print(text: impl Display) {
    let _ = stderr().write_all(text.to_string().as_bytes());
}

/// Passes on the warnings that Siskin's libraries log.
pub fn show_warnings() {
    struct Warnings;

    impl log::Log for Warnings {
        fn enabled(&self, about: &log::Metadata) -> bool {
            about.target().starts_with("siskin")
        }

        fn log(&self, record: &log::Record) {
            if self.enabled(record.metadata()) {
                warning(record.args());
            }
        }

        fn flush(&self) {}
    }

    if log::set_logger(&Warnings).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}
