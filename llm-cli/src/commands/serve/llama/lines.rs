//! Where an editor wants a completion to end: at a line that is indented too little, or that comes late.

pub struct LineLimits {
    indent: usize,
    /// The white space at the start of a line after the first, until it is known to be enough.
    held: Option<String>,
}

impl LineLimits {
    pub fn new(indent: usize) -> Self {
        Self { indent, held: None }
    }

    /// The part of more text that is within the limits, and whether the completion ends there.
    pub fn push(&mut self, text: &str, is_late: bool) -> (String, bool) {
        let mut kept = String::new();
        for next in text.chars() {
            match (next, &mut self.held) {
                (' ' | '\t' | '\r', Some(held)) => held.push(next),
                (_, Some(held)) if next != '\n' && held.len() < self.indent => return (kept, true),
                _ => {
                    kept.extend(self.held.take());
                    kept.push(next);
                    self.held = (next == '\n').then(String::new);
                    if next == '\n' && is_late {
                        return (kept, true);
                    }
                }
            }
        }
        (kept, false)
    }

    pub fn flush(&mut self) -> String {
        self.held.take().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_with_too_little_indentation_ends_it() {
        let mut limits = LineLimits::new(2);
        assert_eq!(limits.push("a\n  b\n\n ", false), ("a\n  b\n\n".into(), false));
        assert_eq!(limits.push("c", false), (String::new(), true));
    }

    #[test]
    fn a_late_line_is_finished() {
        let mut limits = LineLimits::new(0);
        assert_eq!(limits.push("a", true), ("a".into(), false));
        assert_eq!(limits.push("b\nc", true), ("b\n".into(), true));
    }
}
