//! The steps that count from the end of a run. As patterns, they would take quadratic time.

use std::ops::Range;

use super::classes::{is_digit, is_line_end, is_word};

/// `\d{1,3}(?=(?:\d{3})*(?!\d))`: each number in groups of three digits, counted from its end.
pub fn thousands(text: &str) -> Vec<usize> {
    numbers(text).flat_map(|number| isolated_groups(text, number)).collect()
}

/// `\d{1,3}(?=(?:\d{3})*\b)`: the same, for the numbers that end a word.
pub fn final_thousands(text: &str) -> Vec<usize> {
    let finals = numbers(text).filter(|number| !text[number.end..].starts_with(is_word));
    finals.flat_map(|number| isolated_groups(text, number)).collect()
}

/// `(?=(\d{3})+(?!\d))`: before each whole group, and nowhere else.
pub fn before_thousands(text: &str) -> Vec<usize> {
    numbers(text).flat_map(|number| group_starts(text, number)).collect()
}

/// `\s+$`
pub fn trailing_spaces(text: &str) -> Vec<usize> {
    vec![text.trim_end().len()]
}

/// Cuts a word that is only spaces into lengths that are powers of two, from 512 down.
pub fn powers_of_two(word: &str) -> Vec<usize> {
    if word.contains(|c: char| !c.is_whitespace() || is_line_end(c)) {
        return Vec::new();
    }
    let (mut cuts, mut rest) = (Vec::new(), word);
    while let Some(power) = rest.chars().take(512).count().checked_ilog2() {
        let length: usize = rest.chars().take(1 << power).map(char::len_utf8).sum();
        rest = &rest[length..];
        cuts.push(word.len() - rest.len());
    }
    cuts
}

/// Where each run of digits lies.
fn numbers(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_digit)?;
        end = text.len() - text[start..].trim_start_matches(is_digit).len();
        Some(start..end)
    })
}

fn isolated_groups(text: &str, number: Range<usize>) -> impl Iterator<Item = usize> {
    [number.start].into_iter().chain(group_starts(text, number.clone())).chain([number.end])
}

fn group_starts(text: &str, number: Range<usize>) -> impl Iterator<Item = usize> {
    let digits = &text[number.clone()];
    let starts = digits.char_indices().skip(digits.chars().count() % 3).step_by(3);
    starts.map(move |(at, _)| number.start + at)
}
