//! `siskin-llm`, through its public API, on tiny models.

mod batches;
mod families;
mod fitting;
mod generation;
mod loading;
mod refusals;
mod sessions;
mod support;
