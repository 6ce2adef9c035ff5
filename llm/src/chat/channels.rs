//! Tells gpt-oss's thoughts, calls and answer apart, as they arrive.
//!
//! Its format, harmony, makes a reply of several messages. Each has a header that names its channel,
//! and perhaps the tool that it is for:
//!
//! ```text
//! <|channel|>analysis<|message|>A thought.<|end|><|start|>assistant
//! <|channel|>commentary to=functions.weather <|constrain|>json<|message|>{"city": "Oslo"}<|call|>
//! ```

use std::mem;

use crate::tools::{Delta, HARMONY_CALL, partial_start};

/// How a prompt ends that invites such a reply.
const INVITATION: &str = "<|start|>assistant";
const THOUGHT: &str = "<|channel|>analysis<|message|>";
const MESSAGE: &str = "<|message|>";
const END: &str = "<|end|>";
const RECIPIENT: &str = "to=";
const MARKERS: [&str; 5] = ["<|start|>", "<|channel|>", "<|constrain|>", MESSAGE, END];

/// A header that grows longer is none, but text that the model has written in its place.
const LONGEST_HEADER: usize = 120;

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Header,
    Thought,
    Text,
    Call,
}

#[derive(Clone)]
pub(super) struct Channels {
    part: Part,
    /// A header so far, or text that may yet turn out to be part of a marker.
    held: String,
    has_text: bool,
    pub has_tools: bool,
    /// Whether thoughts keep their markers, since they are to stay in the text.
    pub marks_thoughts: bool,
    /// Whether a grammar takes over where a header ends, and so must see all that follows.
    pub is_constrained: bool,
}

impl Channels {
    pub fn after(prompt: &str) -> Option<Self> {
        prompt.ends_with(INVITATION).then(|| Self {
            part: Part::Header,
            held: String::new(),
            has_text: false,
            has_tools: false,
            marks_thoughts: false,
            is_constrained: false,
        })
    }

    /// Gives a prompt an empty thought, so that the model goes straight on.
    pub fn skip_thought(prompt: &mut String) {
        if prompt.ends_with(INVITATION) {
            prompt.extend([THOUGHT, END, INVITATION]);
        }
    }

    /// Headers count too, since they are as free of any grammar as a thought is.
    pub fn is_thinking(&self) -> bool {
        matches!(self.part, Part::Header | Part::Thought)
    }

    /// Whether a control token is a marker that matters now.
    pub fn awaits(&self, spelling: &str) -> bool {
        if self.part == Part::Header { MARKERS.contains(&spelling) } else { spelling == END }
    }

    /// The last text gets whatever was held back. A call comes out as text, in its usual form.
    pub fn read(&mut self, text: &str, is_last: bool) -> Delta {
        self.held.push_str(text);
        let mut delta = Delta::default();
        while match self.part {
            Part::Header => self.read_header(&mut delta, is_last),
            _ => self.read_body(&mut delta, is_last),
        } {}
        delta
    }

    /// It says whether the header is over.
    fn read_header(&mut self, delta: &mut Delta, is_last: bool) -> bool {
        let (header, has_ended) =
            self.held.split_once(MESSAGE).map_or((&*self.held, false), |it| (it.0, true));
        let is_text = !self.is_constrained
            && !header.contains("<|")
            && (is_last || header.len() > LONGEST_HEADER);
        let (part, end) = match header.find(RECIPIENT).filter(|_| self.has_tools) {
            Some(start) => (Part::Call, start + RECIPIENT.len()),
            None if has_ended && header.contains("analysis") => {
                (Part::Thought, header.len() + MESSAGE.len())
            }
            None if has_ended => (Part::Text, header.len() + MESSAGE.len()),
            None if is_text => (Part::Text, 0),
            None => return false,
        };
        match part {
            Part::Call => delta.text.push_str(HARMONY_CALL),
            Part::Thought if self.marks_thoughts => delta.reasoning.push_str(THOUGHT),
            Part::Text if mem::take(&mut self.has_text) => delta.text.push_str("\n\n"),
            _ => {}
        }
        // What shares a token with the end of a header was never shown to the grammar.
        let is_unseen = self.is_constrained && part != Part::Thought;
        self.held.drain(..if is_unseen { self.held.len() } else { end });
        self.part = part;
        true
    }

    /// It says whether the message is over.
    fn read_body(&mut self, delta: &mut Delta, is_last: bool) -> bool {
        let is_thought = self.part == Part::Thought;
        // To a grammar, the marker is only text within a string.
        let is_verbatim = self.part == Part::Call || self.is_constrained && !is_thought;
        let end = self.held.find(END).filter(|_| !is_verbatim);
        let certain =
            if is_last || is_verbatim { self.held.len() } else { partial_start(&self.held, END) };
        let out = if is_thought { &mut delta.reasoning } else { &mut delta.text };
        self.has_text |= !is_thought && end.unwrap_or(certain) > 0;
        out.extend(self.held.drain(..end.unwrap_or(certain)));
        if end.is_some() {
            out.extend(self.held.drain(..END.len()).filter(|_| is_thought && self.marks_thoughts));
            self.part = Part::Header;
        }
        end.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The thoughts and the text of a reply, which must not depend on how it is cut up.
    fn read(reply: &str) -> [String; 2] {
        let [whole, piecemeal] = [reply.len(), 1].map(|length| {
            let mut channels = Channels { has_tools: true, ..Channels::after(INVITATION).unwrap() };
            let parts =
                reply.as_bytes().chunks(length).map(|it| (str::from_utf8(it).unwrap(), false));
            let deltas =
                parts.chain([("", true)]).map(|(part, is_last)| channels.read(part, is_last));
            <(String, String)>::from_iter(deltas.map(|delta| (delta.reasoning, delta.text)))
        });
        assert_eq!(whole, piecemeal);
        whole.into()
    }

    #[test]
    fn each_channel_goes_to_its_own_part() {
        let thought = "<|channel|>analysis<|message|>Go to=Oslo <|end|><|start|>assistant";
        let read = |rest: &str| read(&format!("{thought}{rest}"));
        assert_eq!(read("<|channel|>final<|message|>a < b"), ["Go to=Oslo ", "a < b"]);
        let two = "<|channel|>commentary<|message|>Wait.<|end|><|start|>assistant<|channel|>final<|message|>So.";
        assert_eq!(read(two)[1], "Wait.\n\nSo.");
        for (call, rest) in [
            ("<|channel|>commentary to=", "functions.f <|constrain|>json<|message|>{}"),
            (" to=", "functions.f<|channel|>commentary json<|message|>{}"),
        ] {
            assert_eq!(read(&format!("{call}{rest}"))[1], format!("{HARMONY_CALL}{rest}"));
        }
    }

    #[test]
    fn a_reply_with_no_header_is_text_and_half_a_header_is_nothing() {
        assert_eq!(read("Hello."), ["", "Hello."]);
        assert_eq!(read("<|channel|>fin"), ["", ""]);
    }
}
