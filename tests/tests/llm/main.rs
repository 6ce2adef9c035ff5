//! `siskin-llm`, through its public API, on tiny models.

mod adapters;
mod batches;
mod budget;
mod cache_types;
mod cancels;
mod drafts;
mod encoders;
mod families;
mod files;
mod fitting;
mod generation;
mod grammars;
mod loading;
mod packed_models;
mod pictures;
mod random_schemas;
mod random_sessions;
mod refusals;
mod requests;
mod saving;
mod scheduling;
mod schemas;
mod sessions;
mod sharing;
mod support;
mod tools;
