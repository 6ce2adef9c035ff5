//! Passing optional settings on to the libraries' builders.

/// Calls a builder's setter if there is a value for it.
pub fn set<B, T>(builder: B, setter: impl FnOnce(B, T) -> B, value: Option<T>) -> B {
    match value {
        Some(value) => setter(builder, value),
        None => builder,
    }
}
