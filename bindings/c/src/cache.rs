//! The KV cache: its settings, and what it holds.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use siskin_llm::{CacheGroup, CacheType};

use crate::arguments::read_name;
use crate::error::{Result, create, free, required, siskin_error};
use crate::model::siskin_model;
use crate::model_options::{set, siskin_model_options};

/// Models whose KV caches share one budget.
pub struct siskin_cache_group(CacheGroup);

/// # Safety
///
/// As for [`read_name`].
pub(crate) unsafe fn read_cache_type(start: *const c_char, name: &str) -> Result<CacheType> {
    // SAFETY: the caller's promise.
    Ok(unsafe { read_name(start, name) }?.parse()?)
}

/// How the KV cache stores keys, and how it stores values: "f16", which is the default, "q8_0" or
/// "q4_0".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_model_options_set_cache_types(
    options: Option<&mut siskin_model_options>,
    keys: *const c_char,
    values: *const c_char,
) -> Option<Box<siskin_error>> {
    set(options, |builder| {
        // SAFETY: names end in NUL.
        let (keys, values) =
            unsafe { (read_cache_type(keys, "keys")?, read_cache_type(values, "values")?) };
        Ok(builder.cache_types(keys, values))
    })
}

/// The most bytes that the KV caches of all the model's sessions may take together. The default is
/// three quarters of the memory that the weights leave.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_cache_memory(
    options: Option<&mut siskin_model_options>,
    bytes: u64,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.cache_memory(bytes)))
}

/// Lets every session go on from the longest prefix that any other has read, even one that has been
/// freed. It is off by default.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_share_prefixes(
    options: Option<&mut siskin_model_options>,
    share: bool,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.share_prefixes(share)))
}

/// Counts the KV caches of all the models in a group against this one's budget.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_options_set_cache_group(
    options: Option<&mut siskin_model_options>,
    group: Option<&siskin_cache_group>,
) -> Option<Box<siskin_error>> {
    set(options, |builder| Ok(builder.cache_group(&required(group, "group")?.0)))
}

/// Makes a group with no model yet.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_cache_group_new(
    out: Option<&mut MaybeUninit<*mut siskin_cache_group>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_cache_group(CacheGroup::new())))
}

/// Frees the handle. Its models stay a group.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_cache_group_free(group: Option<Box<siskin_cache_group>>) {
    free(group);
}

/// The bytes that sessions and shared prefixes hold now. What they share counts once.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_cache_used_bytes(model: Option<&siskin_model>) -> u64 {
    model.map_or(0, |handle| handle.model.cache_stats().used_bytes())
}

/// The most bytes that they may hold.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_cache_budget_bytes(model: Option<&siskin_model>) -> u64 {
    model.map_or(0, |handle| handle.model.cache_stats().budget_bytes())
}

/// How many prompts had at least 16 tokens that did not have to be read.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_cache_hits(model: Option<&siskin_model>) -> u64 {
    model.map_or(0, |handle| handle.model.cache_stats().hits())
}

/// How many other prompts there were.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_cache_misses(model: Option<&siskin_model>) -> u64 {
    model.map_or(0, |handle| handle.model.cache_stats().misses())
}

/// How many shared prefixes are kept now.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_cache_prefixes(model: Option<&siskin_model>) -> usize {
    model.map_or(0, |handle| handle.model.cache_stats().prefixes())
}

/// How many shared prefixes were dropped to free memory.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_model_cache_evictions(model: Option<&siskin_model>) -> u64 {
    model.map_or(0, |handle| handle.model.cache_stats().evictions())
}
