//! Jinja2's filters on numbers.

use minijinja::Value;
use minijinja::value::Rest;

use super::arguments::bind;
use super::operators::is_whole;
use super::{Result, error};

pub fn install(environment: &mut minijinja::Environment<'static>) {
    environment.add_filter("float", float);
    environment.add_filter("int", int);
    environment.add_filter("round", round);
}

/// Python's `float(value)`.
pub(super) fn to_float(value: &Value) -> Option<f64> {
    match value.as_str() {
        Some(text) => digits(text).parse().ok(),
        None if is_whole(value) => i128::try_from(value.clone()).ok().map(|whole| whole as f64),
        None => value.clone().try_into().ok(),
    }
}

fn digits(text: &str) -> String {
    text.trim().replace('_', "").to_lowercase()
}

fn float(value: &Value, arguments: Rest<Value>) -> Result<Value> {
    let [default] = bind(&arguments, ["default"])?;
    Ok(to_float(value).map(Value::from).or(default.0).unwrap_or(0.0.into()))
}

fn int(value: &Value, arguments: Rest<Value>) -> Result<Value> {
    let [default, base] = bind(&arguments, ["default", "base"])?;
    let (base, prefix) = match base.whole_or(10)? {
        2 => (2, "0b"),
        8 => (8, "0o"),
        16 => (16, "0x"),
        base @ 3..=36 => (base as u32, ""),
        base => return Err(error(format!("{base} is not a base from 2 to 36"))),
    };
    let exact = match value.as_str() {
        Some(text) => i128::from_str_radix(&digits(text).replacen(prefix, "", 1), base).ok(),
        None => value.clone().try_into().ok(),
    };
    let truncated = || to_float(value).filter(|float| float.is_finite()).map(|it| it as i128);
    Ok(exact.or_else(truncated).map(super::whole).or(default.0).unwrap_or(0.into()))
}

/// A tie goes to the even digit.
fn round(value: &Value, arguments: Rest<Value>) -> Result<Value> {
    let [precision, method] = bind(&arguments, ["precision", "method"])?;
    let number = to_float(value).filter(|_| value.as_str().is_none());
    let number = number.ok_or_else(|| error("only a number can be rounded"))?;
    let precision = precision.whole_or(0)?.clamp(-300, 300) as i32;
    let scale = 10f64.powi(precision.abs());
    let scaled = |round: fn(f64) -> f64| match precision {
        0.. => round(number * scale) / scale,
        _ => round(number / scale) * scale,
    };
    Ok(match (method.as_str().unwrap_or("common"), usize::try_from(precision)) {
        ("ceil", _) => (scaled(f64::ceil) + 0.0).into(),
        ("floor", _) => (scaled(f64::floor) + 0.0).into(),
        ("common", Ok(_)) if is_whole(value) => value.clone(),
        ("common", Err(_)) if is_whole(value) => super::whole(scaled(f64::round_ties_even) as i128),
        // Scaling would round once more, and writing the digits does not.
        ("common", Ok(places)) => format!("{number:.places$}").parse().unwrap_or(number).into(),
        ("common", Err(_)) => scaled(f64::round_ties_even).into(),
        _ => return Err(error("the method must be common, ceil or floor")),
    })
}
