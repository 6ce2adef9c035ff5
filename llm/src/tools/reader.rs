//! Tells tool calls from text, as an answer arrives. How it is cut up makes no difference.

use std::mem;
use std::sync::Arc;

use super::formats::{Several, Syntax};
use super::head::Head;
use super::literal::Literal;
use super::scan::{Miss, Scan, either, skip};
use super::tagged::Tagged;
use super::{Delta, ToolCallPart, Toolbox};
use crate::schema::Schema;

#[derive(Clone)]
pub(crate) struct CallReader {
    toolbox: Arc<Toolbox>,
    state: CallState,
    /// What cannot be placed until more has come.
    held: String,
    /// Whether a call may follow text.
    may_follow_text: bool,
    /// Whether there has been text since the start, or since the last call.
    has_text: bool,
    calls: usize,
    /// For each call that the latest [`read`](Self::read) opened, what came after its marker.
    opened: Vec<String>,
}

#[derive(Clone)]
enum CallState {
    /// In text, which a call may follow.
    Text,
    /// In text, which no call can follow.
    OnlyText,
    /// After an opening marker, before the arguments.
    Opening,
    Literal(Literal),
    Tagged(Tagged),
    /// After a call's arguments.
    Closing,
    /// After the only call that is allowed.
    Done,
}

impl CallReader {
    /// With `is_json`, an answer that does not start with a call is JSON, and is left alone.
    pub fn new(toolbox: Arc<Toolbox>, is_json: bool) -> Self {
        Self {
            may_follow_text: !is_json && !toolbox.format.open.is_empty(),
            toolbox,
            state: CallState::Text,
            held: String::new(),
            has_text: false,
            calls: 0,
            opened: Vec::new(),
        }
    }

    pub(super) fn after_text(toolbox: Arc<Toolbox>) -> Self {
        Self { has_text: true, ..Self::new(toolbox, false) }
    }

    /// Whether a control token's spelling has to be passed to [`read`](Self::read).
    pub fn awaits(&self, spelling: &str) -> bool {
        spelling.starts_with(['<', '[']) && self.toolbox.format.markup().contains(spelling)
    }

    /// Whether there has been a call, and none is unfinished.
    pub fn has_called(&self) -> bool {
        self.calls > 0 && !self.is_unfinished()
    }

    /// Whether a call has been opened, and its arguments are not yet whole.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.state, CallState::Opening | CallState::Literal(_) | CallState::Tagged(_))
    }

    /// Whether it is between an opening marker and its closing one.
    pub fn is_in_call(&self) -> bool {
        self.is_unfinished() || matches!(self.state, CallState::Closing)
    }

    /// Whether the answer has made the only call that it may.
    pub fn is_done(&self) -> bool {
        matches!(self.state, CallState::Done)
    }

    pub fn opened(&self) -> &[String] {
        &self.opened
    }

    /// Moves the calls in `delta` out of its text. The last one gets whatever was held back.
    pub fn read(&mut self, delta: &mut Delta, is_last: bool) {
        self.opened.clear();
        let held = mem::take(&mut self.held) + &mem::take(&mut delta.text);
        let mut text = held.as_str();
        loop {
            let (before, state) = (text.len(), mem::discriminant(&self.state));
            let mut json = String::new();
            text = match &mut self.state {
                CallState::Text => self.read_text(text, delta, is_last),
                CallState::OnlyText => {
                    delta.text.push_str(text);
                    ""
                }
                CallState::Opening => self.read_opening(text, delta),
                CallState::Literal(literal) => literal.read(text, &mut json),
                CallState::Tagged(tagged) => tagged.read(text, &mut json, is_last),
                CallState::Closing => self.read_closing(text, delta),
                CallState::Done => "",
            };
            self.add_arguments(json, delta);
            if (text.len(), mem::discriminant(&self.state)) == (before, state) {
                break;
            }
        }
        self.held = text.into();
    }

    /// White space before a call belongs to the call.
    fn read_text<'a>(&mut self, text: &'a str, delta: &mut Delta, is_last: bool) -> &'a str {
        let (open, trimmed) = (self.toolbox.format.open, text.trim_start());
        if let Some(call) = trimmed.strip_prefix(open).filter(|_| !open.is_empty()) {
            self.opened.push(call.into());
            self.state = CallState::Opening;
            return text;
        }
        match self.next_head(text) {
            Ok(head) => {
                self.opened.push(trimmed.into());
                self.begin(head, delta)
            }
            Err(Miss::Unfinished) if !is_last => text,
            Err(_) if self.calls > 0 && trimmed.is_empty() => "",
            Err(_) => self.pass_as_text(text, delta),
        }
    }

    /// A call that is cut short before its arguments is dropped. Only where there is no grammar can
    /// a marker be followed by no call, and then it is text.
    fn read_opening<'a>(&mut self, text: &'a str, delta: &mut Delta) -> &'a str {
        match self.toolbox.marked_head(text) {
            Ok(head) => self.begin(head, delta),
            Err(Miss::Unfinished) => text,
            Err(Miss::Different) => self.pass_as_text(text, delta),
        }
    }

    /// Gives up white space and one character.
    fn pass_as_text<'a>(&mut self, text: &'a str, delta: &mut Delta) -> &'a str {
        self.state = if self.may_follow_text { CallState::Text } else { CallState::OnlyText };
        self.has_text = true;
        let passed = text.ceil_char_boundary(text.len() - text.trim_start().len() + 1);
        delta.text.push_str(&text[..passed]);
        &text[passed..]
    }

    /// Passes over whatever comes before the closing marker or the next call, such as an id.
    fn read_closing<'a>(&mut self, text: &'a str, delta: &mut Delta) -> &'a str {
        let (toolbox, format) = (&self.toolbox, self.toolbox.format);
        let next = match format.several {
            Several::Listed(separator) => skip(text, separator).and_then(|it| toolbox.head(it)),
            Several::Repeated(_) if !format.close.is_empty() => self.next_head(text),
            Several::Repeated(_) | Several::Never => Err(Miss::Different),
        };
        match (skip(text, format.close), next) {
            (Ok(_), _) | (_, Ok(_)) if !toolbox.allows_several => {
                self.state = CallState::Done;
                ""
            }
            (Ok(rest), _) => {
                self.state = CallState::Text;
                rest
            }
            (_, Ok(head)) => self.begin(head, delta),
            (Err(Miss::Different), Err(Miss::Different)) => &text[text.ceil_char_boundary(1)..],
            _ => text,
        }
    }

    fn next_head<'a>(&self, text: &'a str) -> Scan<Head<'a>> {
        let marked = self.toolbox.marked_head(text);
        match self.may_follow_text {
            true => either(marked, self.toolbox.unmarked_head(text, !self.has_text)),
            false => marked,
        }
    }

    fn begin<'a>(&mut self, head: Head<'a>, delta: &mut Delta) -> &'a str {
        let (Head { name, arguments, rest }, format) = (head, self.toolbox.format);
        self.state = match format.arguments {
            _ if arguments.is_some() => CallState::Closing,
            Syntax::Tagged(tags) => {
                let tool = self.toolbox.find(&name);
                let outline = tool.and_then(|tool| Schema::outline(&tool.parameters).ok());
                CallState::Tagged(Tagged::new(tags, format.close, outline))
            }
            _ => CallState::Literal(Literal::default()),
        };
        let arguments = arguments.unwrap_or_default();
        delta.calls.push(ToolCallPart { index: self.calls, name: Some(name), arguments });
        (self.calls, self.has_text) = (self.calls + 1, false);
        rest
    }

    fn add_arguments(&mut self, arguments: String, delta: &mut Delta) {
        match &self.state {
            CallState::Literal(literal) if literal.is_closed() => self.state = CallState::Closing,
            CallState::Tagged(tagged) if tagged.is_closed() => self.state = CallState::Closing,
            _ => {}
        }
        match delta.calls.last_mut() {
            _ if arguments.is_empty() => {}
            Some(part) => part.arguments += &arguments,
            None => delta.calls.push(ToolCallPart { index: self.calls - 1, name: None, arguments }),
        }
    }
}
