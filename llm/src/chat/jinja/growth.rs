//! The operations whose result can be far larger than their operands. These pay before they run.

use std::sync::Arc;

use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, State, Value, filters, tests};

use super::budget::Budget;
use super::python::{self, ITEM_BYTES, Result, Size, bind, list_filters, text_filters};

/// The filters that stand for `*` and `%`.
pub(super) const MULTIPLY: &str = "_multiply";
pub(super) const REMAINDER: &str = "_remainder";

pub(super) fn install(environment: &mut Environment<'static>, budget: &Arc<Budget>) {
    let growing = [
        (MULTIPLY, Value::from_function(python::multiply)),
        (REMAINDER, Value::from_function(python::remainder)),
        ("batch", Value::from_function(list_filters::batch)),
        ("center", Value::from_function(text_filters::center)),
        ("format", Value::from_function(filters::format)),
        ("indent", Value::from_function(text_filters::indent)),
        ("join", Value::from_function(list_filters::join)),
        ("replace", Value::from_function(text_filters::replace)),
        ("slice", Value::from_function(list_filters::slice)),
        ("tojson", Value::from_function(python::tojson)),
    ];
    for (name, filter) in growing {
        let budget = Arc::clone(budget);
        environment.add_filter(name, move |state: &State, operands: Rest<Value>| {
            if let [subject, arguments @ ..] = &operands[..] {
                budget.foresee(growth(&budget, name, subject, arguments)?)?;
            }
            filter.call(state, &operands)
        });
    }

    let for_methods = Arc::clone(budget);
    environment.set_unknown_method_callback(move |state, subject, name, arguments| {
        for_methods.foresee(match (name, arguments) {
            ("join", [items]) => growth(&for_methods, name, items, std::slice::from_ref(subject))?,
            _ => growth(&for_methods, name, subject, arguments)?,
        })?;
        python::call_method(state, subject, name, arguments)
    });

    // `select` runs a test on every item in one step, and this one searches all of its operand.
    let for_search = Arc::clone(budget);
    environment.add_test("in", move |state: &State, item: &Value, among: &Value| {
        for_search.foresee(0)?;
        tests::is_in(state, item, among)
    });

    // Jinja2 lacks these, or they are only for debugging.
    ["chain", "pprint", "zip"].into_iter().for_each(|name| environment.remove_filter(name));
    environment.remove_global("debug");
}

/// At most how many bytes an operation adds to those of its operands.
fn growth(budget: &Budget, name: &str, subject: &Value, arguments: &[Value]) -> Result<usize> {
    let text = || python::text(subject);
    let size = |value: &Value| budget.keep(value.clone()).map(|kept| Size::of(&kept).bytes);
    let given = || size(&Value::from(arguments.to_vec()));
    let count = || largest_count(arguments);
    let (places, each) = match (name, arguments) {
        (MULTIPLY, [other]) if subject.kind() == ValueKind::Number => {
            (subject.as_usize().unwrap_or(0), size(other)?)
        }
        (MULTIPLY, _) => (count(), size(subject)?),
        ("batch" | "slice", _) => (count(), ITEM_BYTES),
        ("center" | "ljust" | "rjust" | "zfill", _) => (count(), char::MAX_LEN_UTF8),
        ("indent", _) => {
            let [margin, ..] = bind(arguments, ["width", "first", "blank"])?;
            let width = margin.as_str().map_or_else(|| margin.size_or(4), |it| Ok(it.len()))?;
            (python::lines(&text()?).count() + 1, width)
        }
        ("join", _) => {
            let [separator, _] = bind(arguments, ["d", "attribute"])?;
            (subject.len().unwrap_or(0), separator.text().map_or(0, |it| it.len()))
        }
        ("replace", _) => {
            let [old, new, _] = bind(arguments, ["old", "new", "count"])?;
            (text()?.matches(&old.text()?).count(), new.text()?.len())
        }
        (REMAINDER, _) if subject.as_str().is_none() => (0, 0),
        ("format" | REMAINDER, _) => {
            let text = text()?;
            python::check_format(&text)?;
            let numbers = text.split(|c: char| !c.is_ascii_digit());
            let width = numbers.filter_map(|digits| digits.parse().ok()).max().unwrap_or(0);
            (text.matches(['%', '{']).count(), given()?.saturating_add(width))
        }
        ("tojson", [_, ..]) => {
            let Size { bytes, depth } = Size::of(&budget.keep(subject.clone())?);
            let texts = arguments.iter().flat_map(python::pairs).map(|(_, option)| option);
            let texts = texts.filter(|option| option.kind() != ValueKind::Bool);
            let longest = texts.map(|it| it.as_usize().unwrap_or(it.to_string().len())).max();
            (bytes / ITEM_BYTES, longest.unwrap_or(0).saturating_mul(depth))
        }
        _ => (0, 0),
    };
    Ok(places.saturating_mul(each))
}

/// Among arguments, whether or not they are given by name.
fn largest_count(arguments: &[Value]) -> usize {
    let named = arguments.iter().flat_map(python::pairs).map(|(_, value)| value);
    arguments.iter().cloned().chain(named).filter_map(|value| value.as_usize()).max().unwrap_or(0)
}
