//! Finds stop strings in text that arrives a little at a time.

use std::mem;

/// Passes text on, but holds back an ending that may turn out to start a stop string.
pub(super) struct StopStrings {
    stops: Vec<String>,
    held: String,
    reached: Option<String>,
}

impl StopStrings {
    pub fn new(stops: Vec<String>) -> Self {
        Self { stops, held: String::new(), reached: None }
    }

    /// The text that is now known to come before any stop string.
    pub fn push(&mut self, text: &str) -> String {
        if self.is_reached() {
            return String::new();
        }
        let mut text = mem::take(&mut self.held) + text;
        if let Some((start, stop)) =
            self.stops.iter().filter_map(|it| Some((text.find(it)?, it))).min()
        {
            self.reached = Some(stop.clone());
            text.truncate(start);
            return text;
        }
        let mut starts = text.char_indices().map(|(start, _)| start);
        let doubtful = |&start: &usize| self.stops.iter().any(|it| it.starts_with(&text[start..]));
        if let Some(start) = starts.find(doubtful) {
            self.held = text.split_off(start);
        }
        text
    }

    /// What was held back for a stop string that never came.
    pub fn flush(&mut self) -> String {
        mem::take(&mut self.held)
    }

    pub fn is_reached(&self) -> bool {
        self.reached.is_some()
    }

    pub fn reached(&self) -> Option<String> {
        self.reached.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stream(stops: &[&str], parts: &[&str]) -> (Vec<String>, bool) {
        let mut filter = StopStrings::new(stops.iter().map(|&stop| stop.into()).collect());
        let mut given: Vec<_> = parts.iter().map(|part| filter.push(part)).collect();
        given.push(filter.flush());
        (given, filter.is_reached())
    }

    #[test]
    fn a_stop_string_may_span_pieces() {
        let (given, reached) = stream(&["END"], &["the E", "N", "D.", "more"]);
        assert_eq!(given, ["the ", "", "", "", ""]);
        assert!(reached);
    }

    #[test]
    fn a_false_start_is_given_back() {
        let (given, reached) = stream(&["été!"], &["un é", "tang, ét", "é"]);
        assert_eq!(given, ["un ", "étang, ", "", "été"]);
        assert!(!reached);
    }

    #[test]
    fn a_stop_string_may_begin_inside_a_false_start() {
        assert_eq!(stream(&["aab"], &["a", "a", "a", "b"]).0.concat(), "a");
    }

    #[test]
    fn the_earliest_of_several_wins() {
        assert_eq!(stream(&["three", "two"], &["one two three"]).0.concat(), "one ");
    }
}
