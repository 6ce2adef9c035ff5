//! The limits on one rendering: its steps, its time, and the memory that it allocates.
//!
//! Each list and dictionary that a template builds becomes a [`Container`], which knows its size.
//! So no value is lazy, circular, or larger than it looks, and any operation on one is bounded.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use minijinja::value::ValueKind;
use minijinja::{Environment, Value, functions};

use super::fault::TemplateFault;
use super::python::{self, Container, ITEM_BYTES, Result, Size};

/// The filters that count a new value against the budget, and one that goes into a namespace.
pub(super) const PAY: &str = "_pay";
pub(super) const KEEP: &str = "_keep";

/// How deeply values may nest: twice as deep as the JSON parser allows.
const MOST_DEPTH: usize = 256;

/// Only slow operations on large values can last this long within their steps.
const MOST_TIME: Duration = Duration::from_secs(20);

pub(super) struct Budget {
    steps: u64,
    /// The size of any one value, and of all that is written.
    most_bytes: usize,
    /// The bytes that may still be built, whether or not they are freed again.
    unspent: AtomicUsize,
    written: AtomicUsize,
    started: Instant,
}

impl Budget {
    /// For a conversation of `size` bytes. Generous, because some templates look through every
    /// earlier message for each one, or append each to a copy of all the others.
    pub fn new(size: usize) -> Self {
        let in_proportion = |least: usize, times| least.saturating_add(size.saturating_mul(times));
        Self {
            steps: in_proportion(1_000_000, 1000).min(100_000_000) as u64,
            most_bytes: in_proportion(4 << 20, 16),
            unspent: in_proportion(64 << 20, 1000).into(),
            written: 0.into(),
            started: Instant::now(),
        }
    }

    pub fn install(self: &Arc<Self>, environment: &mut Environment<'static>) {
        environment.set_fuel(Some(self.steps));
        let [paying, keeping, opening, writing] = [(); 4].map(|()| Arc::clone(self));
        environment.add_filter(PAY, move |value: Value| paying.pay(value));
        environment.add_filter(KEEP, move |value: Value| keeping.keep(value));
        environment.add_function("namespace", move |fields: Option<Value>| {
            functions::namespace(fields.map(|fields| opening.keep(fields)).transpose()?)
        });
        environment.set_formatter(move |output, _, value| {
            let text = python::text(value)?;
            writing.check_size(writing.written.fetch_add(text.len(), Relaxed) + text.len())?;
            Ok(output.write_str(&text)?)
        });
    }

    /// Counts a value against the budget before it is built, or refuses it.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        self.check_size(bytes)?;
        self.spend(bytes)
    }

    /// Makes a value immutable data of a known size, and counts it against the budget.
    pub fn keep(&self, value: Value) -> Result<Value> {
        let settled = match value.kind() {
            ValueKind::Plain => return Err(python::error("only data can be kept in other data")),
            _ if value.downcast_object_ref::<Container>().is_some() => return Ok(value),
            ValueKind::Seq | ValueKind::Iterable => {
                let items = value.try_iter()?.enumerate().map(|(index, item)| {
                    self.check_size(index * ITEM_BYTES)?;
                    self.keep(item)
                });
                Container::seal(items.collect::<Result<_>>()?)
            }
            ValueKind::Map => {
                let pairs = python::pairs(&value).map(|(k, v)| Ok((self.keep(k)?, self.keep(v)?)));
                Container::seal(pairs.collect::<Result<_>>()?)
            }
            _ => return self.reserve(Size::of(&value).bytes).map(|()| value),
        };
        let Size { bytes, depth } = Size::of(&settled);
        if depth > MOST_DEPTH {
            return Err(TemplateFault::error("built a value that is nested too deeply".into()));
        }
        self.check_size(bytes)?;
        self.spend(ITEM_BYTES * settled.len().unwrap_or(0))?;
        Ok(settled)
    }

    fn pay(&self, value: Value) -> Result<Value> {
        match value.kind() {
            ValueKind::String | ValueKind::Seq | ValueKind::Iterable => self.keep(value),
            ValueKind::Map if !is_namespace(&value) => self.keep(value),
            _ => self.spend(0).map(|()| value),
        }
    }

    fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes > self.most_bytes {
            let most = self.most_bytes >> 20;
            return Err(TemplateFault::error(format!(
                "built or wrote more than {most} MiB at once"
            )));
        }
        Ok(())
    }

    fn spend(&self, bytes: usize) -> Result<()> {
        if self.unspent.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_err() {
            return Err(TemplateFault::error("built too much in its steps".into()));
        }
        if self.started.elapsed() > MOST_TIME {
            return Err(TemplateFault::error(format!("ran for more than {MOST_TIME:?}")));
        }
        Ok(())
    }
}

/// minijinja's type is private, so this goes by its name.
fn is_namespace(value: &Value) -> bool {
    value.as_object().is_some_and(|object| object.type_name().ends_with("::Namespace"))
}
