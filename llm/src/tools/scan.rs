//! Matching text that has not all arrived yet.

/// Why text does not match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Miss {
    /// It may, once there is more of it.
    Unfinished,
    Different,
}

pub(super) type Scan<T> = Result<T, Miss>;

/// What follows `pattern` at the start of `text`, whatever the white space in either. A 0 in the
/// pattern stands for any number.
pub(super) fn skip<'a>(text: &'a str, pattern: &str) -> Scan<&'a str> {
    pattern.chars().filter(|c| !c.is_whitespace()).try_fold(text, |rest, wanted| {
        match rest.trim_start() {
            "" => Err(Miss::Unfinished),
            rest if wanted == '0' => match rest.find(|c: char| !c.is_ascii_digit()) {
                None => Err(Miss::Unfinished),
                Some(0) => Err(Miss::Different),
                Some(end) => Ok(&rest[end..]),
            },
            rest => rest.strip_prefix(wanted).ok_or(Miss::Different),
        }
    })
}

/// What follows exactly `marker` at the start of `text`.
pub(super) fn prefix<'a>(text: &'a str, marker: &str) -> Scan<&'a str> {
    let miss = if marker.starts_with(text) { Miss::Unfinished } else { Miss::Different };
    text.strip_prefix(marker).ok_or(miss)
}

/// The first that matches. If neither does yet, one still may.
pub(super) fn either<T>(first: Scan<T>, second: Scan<T>) -> Scan<T> {
    match (first, second) {
        (Ok(found), _) | (_, Ok(found)) => Ok(found),
        (Err(Miss::Different), other) => other,
        (unfinished, _) => unfinished,
    }
}

/// The name at the start of `text`, and what follows it.
pub(super) fn name(text: &str) -> Scan<(&str, &str)> {
    let text = text.trim_start();
    match text.find(|c| !is_of_name(c)) {
        None => Err(Miss::Unfinished),
        Some(0) => Err(Miss::Different),
        Some(end) => Ok(text.split_at(end)),
    }
}

pub(super) fn is_of_name(c: char) -> bool {
    c.is_alphanumeric() || "_-.:/".contains(c)
}

/// Where the ending of `text` starts that could grow into `marker`, which is ASCII. That is the
/// length of `text` if there is none.
pub(crate) fn partial_start(text: &str, marker: &str) -> usize {
    text.len() - (0..marker.len()).rfind(|&n| text.ends_with(&marker[..n])).unwrap_or(0)
}

/// Adds text to a JSON string that has been opened.
pub(super) fn escape(text: &str, json: &mut String) {
    let quoted = serde_json::Value::from(text).to_string();
    json.push_str(&quoted[1..quoted.len() - 1]);
}
