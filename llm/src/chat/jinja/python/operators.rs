//! `~`, `*`, `//`, `%` and slices. minijinja's own give other results, overflow, or never end.

use minijinja::value::ValueKind;
use minijinja::{FormatStyle, Value, format_filter};

use super::number_filters::to_float;
use super::{Result, error, text, whole};

pub fn concatenate(left: &Value, right: &Value) -> Result<String> {
    Ok(text(left)? + &text(right)?)
}

pub fn is_number(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Number | ValueKind::Bool)
}

pub fn is_whole(value: &Value) -> bool {
    value.is_integer() || value.kind() == ValueKind::Bool
}

pub fn multiply(left: &Value, right: &Value) -> Result<Value> {
    let (repeated, times) = match (is_number(left), is_number(right)) {
        _ if is_whole(left) && is_whole(right) => {
            let product = i128::try_from(left.clone())?.checked_mul(right.clone().try_into()?);
            return product.map(whole).ok_or_else(|| error("a product is too large"));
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

pub fn floor_divide(left: &Value, right: &Value) -> Result<Value> {
    Ok(divide(left, right)?.0)
}

/// After a text, `%` fills in a format. minijinja has no tuples, so a list stands for one.
pub fn remainder(left: &Value, right: &Value) -> Result<Value> {
    let Some(format) = left.as_str() else { return Ok(divide(left, right)?.1) };
    let values = list(right, "listed").unwrap_or_else(|_| vec![right.clone()]);
    format_filter(FormatStyle::Printf, format, &values).map(Value::from)
}

/// The quotient, rounded down, and the remainder, which has the sign of the divisor.
fn divide(left: &Value, right: &Value) -> Result<(Value, Value)> {
    let undefined = || error(format!("{} cannot be divided by {right}", left.kind()));
    if is_whole(left) && is_whole(right) {
        let (a, b) = (i128::try_from(left.clone())?, i128::try_from(right.clone())?);
        let (quotient, rest) = a.checked_div(b).zip(a.checked_rem(b)).ok_or_else(undefined)?;
        let borrow = i128::from(rest != 0 && (rest < 0) != (b < 0));
        return Ok((whole(quotient - borrow), whole(rest + borrow * b)));
    }
    let float = |value| to_float(value).filter(|_| is_number(value));
    let (a, b) = float(left).zip(float(right).filter(|&b| b != 0.0)).ok_or_else(undefined)?;
    let rest = if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { a % b };
    Ok((((a - rest) / b).round().into(), rest.copysign(b).into()))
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
