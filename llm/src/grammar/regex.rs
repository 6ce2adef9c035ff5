//! Short ways to write the regular expressions of terminals.

use llguidance::derivre::RegexAst::{self, And, Concat, Literal, Not, Or, Regex};

/// As the end of a range of counts, it means that there is none.
pub const UNBOUNDED: u32 = u32::MAX;

pub fn regex(source: &str) -> RegexAst {
    Regex(source.into())
}

/// It also matches bytes that are not UTF-8, so it is only for use in an intersection.
pub fn not(other: RegexAst) -> RegexAst {
    Not(other.into())
}

pub fn any_text() -> RegexAst {
    regex("(?s:.*)")
}

pub fn one_of(texts: &[&str]) -> RegexAst {
    Or(texts.iter().map(|&text| Literal(text.into())).collect())
}

/// Any text that holds none of the markers.
pub fn without(markers: &[&str]) -> RegexAst {
    And(vec![any_text(), not(Concat(vec![any_text(), one_of(markers), any_text()]))])
}

/// Text up to the first `end`, and that too. The lexer never goes back, so it has to be one terminal.
pub fn through(end: &str) -> RegexAst {
    Concat(vec![without(&[end]), Literal(end.into())])
}
