//! Arguments as Python passes them: each by its place or by its name.

use minijinja::Value;
use minijinja::value::{Kwargs, from_args};

use super::{Result, error, text};

/// What was passed for one parameter, if anything.
pub struct Argument(pub Option<Value>);

pub fn bind<const N: usize>(passed: &[Value], names: [&str; N]) -> Result<[Argument; N]> {
    let (by_place, by_name): (&[Value], Kwargs) = from_args(passed)?;
    let Some(unfilled) = names.get(by_place.len()..) else {
        return Err(error(format!("there may be {N} arguments at most")));
    };
    if let Some(name) = by_name.args().find(|name| !unfilled.contains(name)) {
        return Err(error(format!("the argument {name:?} is unknown, or given twice")));
    }
    Ok(std::array::from_fn(|at| {
        let named = || by_name.has(names[at]).then(|| by_name.peek(names[at]).ok()).flatten();
        Argument(by_place.get(at).cloned().or_else(named))
    }))
}

impl Argument {
    /// The value, unless it is `None`, which is the default of most parameters.
    pub fn given(&self) -> Option<&Value> {
        self.0.as_ref().filter(|value| !value.is_none())
    }

    pub fn is_true(&self) -> bool {
        self.given().is_some_and(Value::is_true)
    }

    pub fn as_str(&self) -> Option<&str> {
        self.given()?.as_str()
    }

    /// For a parameter that has no default.
    pub fn text(&self) -> Result<String> {
        text(self.0.as_ref().ok_or_else(|| error("an argument is missing"))?)
    }

    pub fn whole_or(&self, default: i64) -> Result<i64> {
        self.given().map_or(Ok(default), |value| value.clone().try_into())
    }

    /// A size, of which a negative one is 0.
    pub fn size_or(&self, default: i64) -> Result<usize> {
        Ok(self.whole_or(default)?.max(0).try_into().unwrap_or(usize::MAX))
    }

    /// A number of times, of which a negative one is no limit.
    pub fn limit(&self) -> Result<usize> {
        Ok(self.whole_or(-1)?.try_into().unwrap_or(usize::MAX))
    }
}
