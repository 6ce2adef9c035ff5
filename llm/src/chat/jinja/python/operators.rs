//! `~`, `*` and slices. minijinja's own print lists another way, overflow, or never end.

use minijinja::Value;
use minijinja::value::ValueKind;

use super::{Result, error, text};

pub fn concatenate(left: &Value, right: &Value) -> Result<String> {
    Ok(text(left)? + &text(right)?)
}

pub fn multiply(left: &Value, right: &Value) -> Result<Value> {
    let is_number = |value: &Value| matches!(value.kind(), ValueKind::Number | ValueKind::Bool);
    let is_whole = |value: &Value| value.is_integer() || value.kind() == ValueKind::Bool;
    let (repeated, times) = match (is_number(left), is_number(right)) {
        _ if is_whole(left) && is_whole(right) => {
            let product = i128::try_from(left.clone())?.checked_mul(right.clone().try_into()?);
            let product = product.ok_or_else(|| error("a product is too large"))?;
            return Ok(i64::try_from(product).map_or(product.into(), Value::from));
        }
        (true, true) => {
            return Ok((f64::try_from(left.clone())? * f64::try_from(right.clone())?).into());
        }
        (true, false) => (right, left),
        (false, _) => (left, right),
    };
    let times = times.as_usize().or((i64::try_from(times.clone())? < 0).then_some(0));
    let times = times.ok_or_else(|| error("a value is repeated too many times"))?;
    if let Some(text) = repeated.as_str() {
        return Ok(text.repeat(times).into());
    }
    let items = list(repeated, "repeated")?;
    Ok(items.iter().cycle().take(items.len().saturating_mul(times)).cloned().collect())
}

pub fn slice(
    value: &Value,
    start: Option<i64>,
    stop: Option<i64>,
    step: Option<i64>,
) -> Result<Value> {
    let step = step.unwrap_or(1);
    if step == 0 {
        return Err(error("a slice's step cannot be 0"));
    }
    if let Some(text) = value.as_str() {
        let characters: Vec<char> = text.chars().collect();
        return Ok(String::from_iter(part(&characters, start, stop, step)).into());
    }
    let is_absent = value.is_undefined() || value.is_none();
    let items = if is_absent { Vec::new() } else { list(value, "sliced")? };
    Ok(part(&items, start, stop, step).cloned().collect())
}

fn list(value: &Value, done: &str) -> Result<Vec<Value>> {
    match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => Ok(value.try_iter()?.collect()),
        kind => Err(error(format!("a value that is {kind} cannot be {done}"))),
    }
}

fn part<T>(
    items: &[T],
    start: Option<i64>,
    stop: Option<i64>,
    step: i64,
) -> impl Iterator<Item = &T> {
    let len = items.len() as i64;
    let (first, past) = if step > 0 { (0, len) } else { (len - 1, -1) };
    let place =
        |at: i64| if at < 0 { at + len } else { at }.clamp(first.min(past), first.max(past));
    let (start, stop) = (start.map_or(first, place), stop.map_or(past, place));
    std::iter::successors(Some(start), move |at| at.checked_add(step))
        .take_while(move |&at| if step > 0 { at < stop } else { at > stop })
        .map(|at| &items[at as usize])
}
