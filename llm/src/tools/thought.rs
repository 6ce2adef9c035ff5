//! Finds the calls at the end of a thought that the model never closes.
//!
//! Models also mention markers in their thoughts, and draft whole calls there. So what may be a call
//! is only held back, and is one if the answer ends with it.

use std::mem;
use std::sync::Arc;

use super::literal::is_json;
use super::{CallReader, Delta, Toolbox};

#[derive(Clone)]
pub(crate) struct ThoughtReader {
    toolbox: Arc<Toolbox>,
    held: String,
}

impl ThoughtReader {
    pub fn new(toolbox: Arc<Toolbox>) -> Self {
        Self { toolbox, held: String::new() }
    }

    /// `is_open` says whether the thought goes on after `delta`. The calls of a last one become its text.
    pub fn read(&mut self, delta: &mut Delta, is_open: bool, is_last: bool) {
        let mut text = mem::take(&mut self.held) + &mem::take(&mut delta.reasoning);
        let mut starts = text.match_indices(['<', '[']).map(|(start, _)| start);
        if let Some(start) = starts.find(|&at| is_open && self.may_be_calls(&text[at..], is_last)) {
            let calls = text.split_off(text[..start].trim_end().len());
            *if is_last { &mut delta.text } else { &mut self.held } = calls;
        }
        delta.reasoning = text;
    }

    fn may_be_calls(&self, text: &str, is_last: bool) -> bool {
        let mut reader = CallReader::after_text(Arc::clone(&self.toolbox));
        let mut read = Delta { text: text.into(), ..Delta::default() };
        reader.read(&mut read, is_last);
        let is_sound = |call: &super::ToolCallPart| {
            call.name().is_some_and(|name| self.toolbox.find(name).is_some())
                && is_json(call.arguments())
        };
        read.text.is_empty() && (!is_last || reader.has_called() && read.calls.iter().all(is_sound))
    }
}
