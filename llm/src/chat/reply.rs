//! Reads a model's tokens as they come, and tells its thoughts and its tool calls from its text.

use std::mem;
use std::sync::Arc;

use super::Prompt;
use super::channels::Channels;
use super::thoughts::Thoughts;
use crate::Tokenizer;
use crate::tokenizer::Decoder;
use crate::tools::{CallReader, Delta, ThoughtReader, Toolbox};

pub(crate) struct Reply {
    decoder: Decoder,
    parser: Parser,
}

/// All that follows decoding. A copy can try out what the next token would do.
#[derive(Clone)]
struct Parser {
    thoughts: Thoughts,
    /// They take the place of `thoughts`, if the model has them.
    channels: Option<Channels>,
    calls: Option<(ThoughtReader, CallReader)>,
    splits_reasoning: bool,
    shows_control: bool,
    is_constrained: bool,
}

impl Reply {
    pub fn new(prompt: &Prompt, splits_reasoning: bool, shows_control: bool) -> Self {
        let thoughts = Thoughts::new(prompt.markup_text(), false);
        let is_verbatim = shows_control && !splits_reasoning && prompt.toolbox().is_none();
        let mut channels = Channels::after(prompt.markup_text()).filter(|_| !is_verbatim);
        channels.iter_mut().for_each(|it| it.marks_thoughts = !splits_reasoning);
        let parser = Parser {
            thoughts,
            channels,
            calls: None,
            splits_reasoning,
            shows_control,
            is_constrained: false,
        };
        Self { decoder: Decoder::new(), parser }
    }

    /// For an answer whose text is held to a grammar, and so must be nothing else.
    pub fn constrained(prompt: &Prompt) -> Self {
        let mut reply = Self::new(prompt, true, false);
        reply.parser.thoughts = Thoughts::new(prompt.markup_text(), true);
        reply.parser.is_constrained = true;
        reply.parser.channels.iter_mut().for_each(|it| it.is_constrained = true);
        reply
    }

    /// For an answer that a caller's grammar holds from its first token, thoughts and all.
    pub fn verbatim(prompt: &Prompt) -> Self {
        let mut reply = Self::new(prompt, true, false);
        (reply.parser.thoughts, reply.parser.channels) = (Thoughts::none(), None);
        reply
    }

    /// With `is_json`, an answer that does not start with a call is JSON, and is left alone.
    pub fn with_calls(mut self, toolbox: &Arc<Toolbox>, is_json: bool) -> Self {
        let in_thought = ThoughtReader::new(Arc::clone(toolbox));
        self.parser.calls = Some((in_thought, CallReader::new(Arc::clone(toolbox), is_json)));
        self.parser.channels.iter_mut().for_each(|it| it.has_tools = true);
        self
    }

    pub fn is_thinking(&self) -> bool {
        self.parser.is_thinking()
    }

    /// The reader of the answer's calls, if there are tools.
    pub fn calls(&self) -> Option<&CallReader> {
        self.parser.calls.as_ref().map(|(_, calls)| calls)
    }

    /// That reader as it would be after a token or, with `None`, if the answer ended here.
    pub fn calls_after(&self, next: Option<(&Tokenizer, u32)>) -> Option<CallReader> {
        let mut parser = self.parser.calls.is_some().then(|| self.parser.clone())?;
        match next.map(|(tokenizer, token)| {
            (parser.marker(tokenizer, token), tokenizer.token_bytes(token))
        }) {
            Some((Some(marker), _)) => parser.read("", marker, false),
            Some((None, bytes)) => parser.read(&String::from_utf8_lossy(&bytes), "", false),
            None => parser.read("", "", true),
        };
        parser.calls.map(|(_, calls)| calls)
    }

    pub fn push(&mut self, tokenizer: &Tokenizer, token: u32) -> Delta {
        let (mut text, marker) = (String::new(), self.parser.marker(tokenizer, token));
        match marker {
            Some(_) => self.decoder.finish(&mut text),
            None => self.decoder.push(tokenizer, token, &mut text),
        }
        let was_thinking = self.is_thinking();
        let delta = self.parser.read(&text, marker.unwrap_or(""), false);
        if self.parser.is_constrained && was_thinking && !self.is_thinking() {
            self.decoder = Decoder::new();
        }
        delta
    }

    /// Gives up whatever was held back.
    pub fn finish(&mut self) -> Delta {
        let mut text = String::new();
        self.decoder.finish(&mut text);
        self.parser.read(&text, "", true)
    }
}

impl Parser {
    /// The spelling of a control token, unless it is to give no text at all.
    fn marker<'a>(&self, tokenizer: &'a Tokenizer, token: u32) -> Option<&'a str> {
        let spelling = tokenizer.spelling(token).filter(|_| tokenizer.is_control(token))?;
        let is_shown = match &self.channels {
            Some(channels) => {
                channels.awaits(spelling) || self.is_in_call() && self.shows(spelling)
            }
            None => self.thoughts.awaits(spelling) || self.shows(spelling),
        };
        (is_shown || self.is_constrained && self.shows(spelling)).then_some(spelling)
    }

    fn is_thinking(&self) -> bool {
        self.channels.as_ref().map_or(self.thoughts.is_thinking(), Channels::is_thinking)
    }

    fn is_in_call(&self) -> bool {
        self.calls.as_ref().is_some_and(|(_, calls)| calls.is_in_call())
    }

    fn shows(&self, marker: &str) -> bool {
        self.shows_control || self.calls.as_ref().is_some_and(|(_, calls)| calls.awaits(marker))
    }

    /// Reads text, and then the spelling of a control token.
    fn read(&mut self, text: &str, marker: &str, is_last: bool) -> Delta {
        let mut delta = match &mut self.channels {
            Some(channels) => channels.read(&[text, marker].concat(), is_last),
            None => self.read_thoughts(text, marker, is_last),
        };
        let is_thinking = self.is_thinking();
        if let Some((in_thought, calls)) = &mut self.calls {
            in_thought.read(&mut delta, is_thinking, is_last);
            calls.read(&mut delta, is_last);
        }
        if !self.splits_reasoning {
            delta.text.insert_str(0, &mem::take(&mut delta.reasoning));
        }
        delta
    }

    fn read_thoughts(&mut self, text: &str, marker: &str, is_last: bool) -> Delta {
        let was_thinking = self.thoughts.is_thinking();
        let mut delta = self.thoughts.read(&[text, marker].concat(), is_last);
        if !self.splits_reasoning {
            // The text stays as it was written, but a thought's calls are still only drafts.
            delta = Delta::default();
            let part = if was_thinking { &mut delta.reasoning } else { &mut delta.text };
            *part = [text, if self.shows(marker) { marker } else { "" }].concat();
        } else if self.is_constrained && was_thinking {
            // What shares a token with the end of a thought was never shown to the grammar.
            delta.text.clear();
        }
        delta
    }
}
