//! One list of cases, run on every tier that the CPU has.
