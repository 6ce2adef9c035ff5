//! The command line.

mod doctor;
mod files;

fn main() {}
