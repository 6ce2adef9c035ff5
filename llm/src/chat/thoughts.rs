//! Tells a model's thoughts from its answer, as they arrive.

use std::mem;

use crate::tools::{Delta, partial_start};

/// What a family of models writes around its thoughts.
#[derive(Debug)]
pub(super) struct Markers {
    pub open: &'static str,
    pub close: &'static str,
}

const MARKERS: &[Markers] = &[
    Markers { open: "<think>", close: "</think>" },
    Markers { open: "[THINK]", close: "[/THINK]" },
    Markers { open: "<|channel>thought", close: "<channel|>" },
    Markers { open: "<|START_THINKING|>", close: "<|END_THINKING|>" },
];

impl Markers {
    /// The thought that a prompt has begun on the model's behalf.
    pub fn left_open(prompt: &str) -> Option<&'static Self> {
        MARKERS.iter().find(|markers| prompt.trim_end().ends_with(markers.open))
    }

    /// The thought that a template knows of, unless its prompt has just opened or closed one.
    pub fn left_to_model(template: &str, prompt: &str) -> Option<&'static Self> {
        MARKERS.iter().find(|Self { open, close }| {
            let is_settled = [open, close].iter().any(|&&it| prompt.trim_end().ends_with(it));
            (template.contains(open) || template.contains(close)) && !is_settled
        })
    }
}

#[derive(Debug, Clone, Copy)]
enum ThoughtState {
    /// Nothing but white space, or the start of a marker, has come yet.
    Opening,
    Thinking(&'static Markers),
    /// From here on a marker is only text, as when an answer explains one.
    Answering,
}

#[derive(Clone)]
pub(super) struct Thoughts {
    state: ThoughtState,
    /// Text that may yet turn out to be part of a marker.
    held: String,
    /// The white space after a marker belongs to the marker.
    follows_marker: bool,
}

impl Thoughts {
    /// With `trims_start`, white space at the start of an answer is dropped too.
    pub fn new(prompt: &str, trims_start: bool) -> Self {
        let open = Markers::left_open(prompt);
        let state = open.map_or(ThoughtState::Opening, ThoughtState::Thinking);
        Self { state, held: String::new(), follows_marker: trims_start || open.is_some() }
    }

    /// For an answer in which a marker is only text.
    pub fn none() -> Self {
        Self { state: ThoughtState::Answering, held: String::new(), follows_marker: false }
    }

    pub fn is_thinking(&self) -> bool {
        matches!(self.state, ThoughtState::Thinking(_))
    }

    /// Whether a control token is, or begins, a marker that matters now.
    pub fn awaits(&self, spelling: &str) -> bool {
        match self.state {
            ThoughtState::Opening => MARKERS.iter().any(|it| it.open.starts_with(spelling)),
            ThoughtState::Thinking(markers) => markers.close == spelling,
            ThoughtState::Answering => false,
        }
    }

    /// The last text gets whatever was held back.
    pub fn read(&mut self, text: &str, is_last: bool) -> Delta {
        self.held.push_str(text);
        let mut delta = self.release();
        if is_last {
            let part = if self.is_thinking() { &mut delta.reasoning } else { &mut delta.text };
            part.push_str(&mem::take(&mut self.held));
        }
        delta
    }

    fn release(&mut self) -> Delta {
        let mut delta = Delta::default();
        loop {
            if self.follows_marker {
                self.held = self.held.trim_start().to_owned();
                self.follows_marker = self.held.is_empty();
            }
            match self.state {
                ThoughtState::Opening => {
                    let text = self.held.trim_start();
                    if let Some(markers) = MARKERS.iter().find(|m| text.starts_with(m.open)) {
                        let end = self.held.len() - text.len() + markers.open.len();
                        self.pass_marker(end, ThoughtState::Thinking(markers));
                    } else if MARKERS.iter().any(|markers| markers.open.starts_with(text)) {
                        return delta;
                    } else {
                        self.state = ThoughtState::Answering;
                    }
                }
                ThoughtState::Thinking(Markers { close, .. }) => {
                    let Some(start) = self.held.find(close) else {
                        let certain = self.held[..partial_start(&self.held, close)].trim_end();
                        delta.reasoning.extend(self.held.drain(..certain.len()));
                        return delta;
                    };
                    delta.reasoning.push_str(self.held[..start].trim_end());
                    self.pass_marker(start + close.len(), ThoughtState::Answering);
                }
                ThoughtState::Answering => {
                    return Delta { text: mem::take(&mut self.held), ..delta };
                }
            }
        }
    }

    fn pass_marker(&mut self, end: usize, next: ThoughtState) {
        self.held.drain(..end);
        (self.state, self.follows_marker) = (next, true);
    }
}
