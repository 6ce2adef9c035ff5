//! `siskin-llm` on a GPU that is too small or that fails. These need `SISKIN_TEST_DEVICE`.

mod faults;
mod layers;
mod setup;
