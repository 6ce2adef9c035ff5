//! `siskin-llm`, through its public API, on tiny models.

mod batches;
mod cancels;
mod drafts;
mod families;
mod files;
mod fitting;
mod generation;
mod loading;
mod random_schemas;
mod refusals;
mod requests;
mod scheduling;
mod schemas;
mod sessions;
mod support;
mod tools;
