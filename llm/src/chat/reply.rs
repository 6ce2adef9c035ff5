//! Reads a model's tokens as they come, and tells its thoughts and its tool calls from its text.

use std::mem;

use super::Prompt;
use crate::Tokenizer;
use crate::tokenizer::Decoder;
use crate::tools::{CallReader, Delta, partial_start};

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
enum Stage {
    /// Nothing but white space, or the start of a marker, has come yet.
    Opening,
    Thinking(&'static Markers),
    /// From here on a marker is only text, as when an answer explains one.
    Answering,
}

pub(crate) struct Reply {
    decoder: Decoder,
    stage: Stage,
    /// Text that may yet turn out to be part of a marker.
    held: String,
    /// The white space after a marker belongs to the marker.
    follows_marker: bool,
    shows_control: bool,
    is_constrained: bool,
    calls: Option<CallReader>,
}

impl Reply {
    pub fn new(prompt: &Prompt, split_reasoning: bool, control_tokens: bool) -> Self {
        let stage = match Markers::left_open(prompt.markup_text()) {
            _ if !split_reasoning => Stage::Answering,
            Some(markers) => Stage::Thinking(markers),
            None => Stage::Opening,
        };
        Self {
            decoder: Decoder::new(),
            stage,
            held: String::new(),
            follows_marker: matches!(stage, Stage::Thinking(_)),
            shows_control: control_tokens,
            is_constrained: false,
            calls: None,
        }
    }

    /// For an answer whose text is held to a grammar, and so must be nothing else.
    pub fn constrained(prompt: &Prompt) -> Self {
        Self { follows_marker: true, is_constrained: true, ..Self::new(prompt, true, false) }
    }

    pub fn with_calls(self, calls: CallReader) -> Self {
        Self { calls: Some(calls), ..self }
    }

    pub fn is_thinking(&self) -> bool {
        matches!(self.stage, Stage::Thinking(_))
    }

    pub fn has_called(&self) -> bool {
        self.calls.as_ref().is_some_and(CallReader::has_called)
    }

    /// Whether nothing more is wanted of the model.
    pub fn is_done(&self) -> bool {
        self.calls.as_ref().is_some_and(CallReader::is_done)
    }

    pub fn push(&mut self, tokenizer: &Tokenizer, token: u32) -> Delta {
        match tokenizer.spelling(token).filter(|_| tokenizer.is_control(token)) {
            Some(spelling) if self.shows_control || self.awaits(spelling) => {
                self.decoder.finish(&mut self.held);
                self.held.push_str(spelling);
            }
            _ => self.decoder.push(tokenizer, token, &mut self.held),
        }
        let delta = self.release();
        self.split_calls(delta, false)
    }

    /// Gives up whatever was held back.
    pub fn finish(&mut self) -> Delta {
        self.decoder.finish(&mut self.held);
        let mut delta = self.release();
        let part = if self.is_thinking() { &mut delta.reasoning } else { &mut delta.text };
        part.push_str(&mem::take(&mut self.held));
        self.split_calls(delta, true)
    }

    fn split_calls(&mut self, mut delta: Delta, is_last: bool) -> Delta {
        if let Some(calls) = &mut self.calls {
            calls.read(&mut delta, is_last);
        }
        delta
    }

    /// Whether a control token is, or begins, a marker that matters now.
    fn awaits(&self, spelling: &str) -> bool {
        match self.stage {
            Stage::Thinking(markers) => markers.close == spelling,
            Stage::Opening if MARKERS.iter().any(|it| it.open.starts_with(spelling)) => true,
            _ => self.calls.as_ref().is_some_and(|calls| calls.awaits(spelling)),
        }
    }

    fn release(&mut self) -> Delta {
        let mut delta = Delta::default();
        loop {
            if self.follows_marker {
                self.held = self.held.trim_start().to_owned();
                self.follows_marker = self.held.is_empty();
            }
            match self.stage {
                Stage::Opening => {
                    let text = self.held.trim_start();
                    if let Some(markers) = MARKERS.iter().find(|m| text.starts_with(m.open)) {
                        let end = self.held.len() - text.len() + markers.open.len();
                        self.pass_marker(end, Stage::Thinking(markers));
                    } else if MARKERS.iter().any(|markers| markers.open.starts_with(text)) {
                        return delta;
                    } else {
                        self.stage = Stage::Answering;
                    }
                }
                Stage::Thinking(Markers { close, .. }) => {
                    let Some(start) = self.held.find(close) else {
                        let certain = self.held[..partial_start(&self.held, close)].trim_end();
                        delta.reasoning.extend(self.held.drain(..certain.len()));
                        return delta;
                    };
                    delta.reasoning.push_str(self.held[..start].trim_end());
                    self.pass_marker(start + close.len(), Stage::Answering);
                    if self.is_constrained {
                        // What shares a token with the marker was never shown to the grammar.
                        (self.held, self.decoder) = (String::new(), Decoder::new());
                    }
                }
                Stage::Answering => return Delta { text: mem::take(&mut self.held), ..delta },
            }
        }
    }

    fn pass_marker(&mut self, end: usize, next: Stage) {
        self.held.drain(..end);
        (self.stage, self.follows_marker) = (next, true);
    }
}
