//! Plans: their inputs, runs, outputs and reports.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use siskin_ggml::{Element, Plan, StepTime};

use super::scope::siskin_graph;
use crate::arguments::{read_array, read_name};
use crate::error::{c_string, create, free, guard, or_default, required, siskin_error};
use crate::results::{copy_out, copy_text, start_of};

/// A graph that is ready to run, with any sizes for its dims.
pub struct siskin_plan(pub(super) Plan);

/// The steps of a plan in the order in which they run, each with its time.
pub struct siskin_profile(Vec<(CString, StepTime)>);

/// # Safety
///
/// `name` is NULL or ends in NUL, and `values` is NULL or has `count` values.
unsafe fn set<T: Element>(
    plan: Option<&mut siskin_plan>,
    name: *const c_char,
    values: *const T,
    count: usize,
) -> Option<Box<siskin_error>> {
    guard(|| {
        // SAFETY: the caller's promise.
        let (name, values) =
            unsafe { (read_name(name, "name")?, read_array(values, count, "values")?) };
        Ok(required(plan, "plan")?.0.set(name, values)?)
    })
}

/// # Safety
///
/// `name` is NULL, or ends in NUL.
unsafe fn get<T: Element>(
    plan: Option<&siskin_plan>,
    name: *const c_char,
    values: Option<&mut MaybeUninit<*const T>>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let values = required(values, "values")?.write(ptr::null());
        let count = required(count, "count")?.write(0);
        // SAFETY: the caller's promise.
        let output = required(plan, "plan")?.0.get(unsafe { read_name(name, "name") }?)?;
        (*values, *count) = (start_of(Some(output)), output.len());
        Ok(())
    })
}

fn step(profile: Option<&siskin_profile>, index: usize) -> Option<&(CString, StepTime)> {
    profile?.0.get(index)
}

/// Decides how to compute a graph's outputs, or returns its first mistake.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_graph_plan(
    graph: Option<&siskin_graph>,
    out: Option<&mut MaybeUninit<*mut siskin_plan>>,
) -> Option<Box<siskin_error>> {
    create(out, || Ok(siskin_plan(required(graph, "graph")?.checked()?.plan()?)))
}

/// Copies in the values of an input, which keeps them until it is set again. Their number decides
/// the size of its dim.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_plan_set_f32(
    plan: Option<&mut siskin_plan>,
    name: *const c_char,
    values: *const f32,
    count: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: a name ends in NUL, and there are that many values.
    unsafe { set(plan, name, values, count) }
}

/// The same for indices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_plan_set_u32(
    plan: Option<&mut siskin_plan>,
    name: *const c_char,
    values: *const u32,
    count: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: a name ends in NUL, and there are that many values.
    unsafe { set(plan, name, values, count) }
}

/// Gives the size of a dim that the inputs cannot decide, as when one has two.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_plan_set_dim(
    plan: Option<&mut siskin_plan>,
    name: *const c_char,
    size: usize,
) -> Option<Box<siskin_error>> {
    // SAFETY: a name ends in NUL.
    guard(|| Ok(required(plan, "plan")?.0.set_dim(unsafe { read_name(name, "name") }?, size)?))
}

/// Computes the outputs. If the graph has a token axis, all of it is one new sequence.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_plan_run(plan: Option<&mut siskin_plan>) -> Option<Box<siskin_error>> {
    guard(|| Ok(required(plan, "plan")?.0.run()?))
}

/// Gives an output of the last run, its last axis contiguous, and the number of its values. They
/// last until the plan runs again, gives its memory back or is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_plan_get_f32(
    plan: Option<&siskin_plan>,
    name: *const c_char,
    values: Option<&mut MaybeUninit<*const f32>>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    // SAFETY: a name ends in NUL.
    unsafe { get(plan, name, values, count) }
}

/// The same for indices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_plan_get_u32(
    plan: Option<&siskin_plan>,
    name: *const c_char,
    values: Option<&mut MaybeUninit<*const u32>>,
    count: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    // SAFETY: a name ends in NUL.
    unsafe { get(plan, name, values, count) }
}

/// Writes the shape of an output in the last run, and the number of its axes, which is at most six.
/// If `shape` is NULL, they are only counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_plan_shape(
    plan: Option<&siskin_plan>,
    name: *const c_char,
    shape: *mut usize,
    capacity: usize,
    rank: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let rank = required(rank, "rank")?.write(0);
        // SAFETY: a name ends in NUL.
        let sizes = required(plan, "plan")?.0.shape(unsafe { read_name(name, "name") }?)?;
        *rank = sizes.len();
        // SAFETY: the buffer has that capacity.
        unsafe { copy_out(&sizes, shape, capacity) }
    })
}

/// The size of the arena that holds the intermediates and the outputs. It grows with the largest
/// run.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_plan_arena_bytes(plan: Option<&siskin_plan>) -> usize {
    plan.map_or(0, |plan| plan.0.arena_bytes())
}

/// Frees the arena, and any experts that were read from a file, and says how many bytes they were.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_plan_release_memory(plan: Option<&mut siskin_plan>) -> usize {
    or_default(plan, |plan| plan.0.release_memory())
}

/// Writes the steps and what flows between them in Graphviz's DOT language, as
/// siskin_model_detokenize writes its text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn siskin_plan_to_graphviz(
    plan: Option<&siskin_plan>,
    text: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<siskin_error>> {
    guard(|| {
        let length = required(length, "length")?.write(0);
        let dot = required(plan, "plan")?.0.to_graphviz();
        // SAFETY: the buffer has that capacity.
        unsafe { copy_text(dot.as_bytes(), text, capacity, length) }
    })
}

/// Starts or stops timing each step, and clears the times so far.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_plan_set_profiling(
    plan: Option<&mut siskin_plan>,
    is_on: bool,
) -> Option<Box<siskin_error>> {
    guard(|| required(plan, "plan").map(|plan| plan.0.set_profiling(is_on)))
}

/// Takes the times so far.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_plan_profile(
    plan: Option<&siskin_plan>,
    out: Option<&mut MaybeUninit<*mut siskin_profile>>,
) -> Option<Box<siskin_error>> {
    create(out, || {
        let steps = required(plan, "plan")?.0.profile().into_iter();
        Ok(siskin_profile(steps.map(|step| (c_string(step.name()), step)).collect()))
    })
}

/// Frees a plan.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_plan_free(plan: Option<Box<siskin_plan>>) {
    free(plan);
}

/// The number of steps.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_profile_count(profile: Option<&siskin_profile>) -> usize {
    profile.map_or(0, |profile| profile.0.len())
}

/// The operations that a step runs, in words that may change. They last as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_profile_name(
    profile: Option<&siskin_profile>,
    index: usize,
) -> *const c_char {
    step(profile, index).map_or(c"", |(name, _)| name).as_ptr()
}

/// The number of times that it ran.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_profile_runs(profile: Option<&siskin_profile>, index: usize) -> u64 {
    step(profile, index).map_or(0, |(_, step)| step.runs())
}

/// The seconds that those runs took together.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_profile_seconds(profile: Option<&siskin_profile>, index: usize) -> f64 {
    step(profile, index).map_or(0.0, |(_, step)| step.time().as_secs_f64())
}

/// Frees a profile.
#[unsafe(no_mangle)]
pub extern "C" fn siskin_profile_free(profile: Option<Box<siskin_profile>>) {
    free(profile);
}
