//! Tells tool calls from text, as an answer arrives. How it is cut up makes no difference.

use std::mem;
use std::sync::Arc;

use serde_json::{Deserializer, Value};

use super::Delta;
use super::formats::{Several, Syntax};
use super::literal::Literal;
use super::scan::{self, Miss, Scan, partial_start, skip};
use super::tagged::Tagged;
use super::{ToolCallPart, Toolbox};

pub(crate) struct CallReader {
    toolbox: Arc<Toolbox>,
    stage: Stage,
    /// What cannot be placed until more has come.
    held: String,
    /// Whether a call may follow text.
    follows_text: bool,
    calls: usize,
}

enum Stage {
    /// In text, which a call may follow.
    Text,
    /// In text, which no call can follow.
    OnlyText,
    Literal(Literal),
    Tagged(Tagged),
    /// After a call's arguments.
    Closing,
    /// After the only call that is allowed.
    Done,
}

/// The start of a call.
struct Head<'a> {
    name: String,
    /// Its arguments, if they have been read with the name.
    arguments: Option<String>,
    rest: &'a str,
}

impl CallReader {
    /// With `is_json`, an answer that does not start with a call is JSON, and is left alone.
    pub fn new(toolbox: Arc<Toolbox>, is_json: bool) -> Self {
        let follows_text = !is_json && !toolbox.format.open.is_empty();
        Self { toolbox, stage: Stage::Text, held: String::new(), follows_text, calls: 0 }
    }

    /// Whether a control token's spelling has to be passed to [`read`](Self::read).
    pub fn awaits(&self, spelling: &str) -> bool {
        self.toolbox.format.has_marker(spelling)
    }

    /// Whether there has been a call, and none is unfinished.
    pub fn has_called(&self) -> bool {
        self.calls > 0 && !matches!(self.stage, Stage::Literal(_) | Stage::Tagged(_))
    }

    /// Whether the answer has made the only call that it may.
    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done)
    }

    /// Moves the calls in `delta` out of its text. The last one gets whatever was held back.
    pub fn read(&mut self, delta: &mut Delta, is_last: bool) {
        let held = mem::take(&mut self.held) + &mem::take(&mut delta.text);
        let mut text = held.as_str();
        loop {
            let (before, stage) = (text.len(), mem::discriminant(&self.stage));
            let mut json = String::new();
            text = match &mut self.stage {
                Stage::Text => self.read_text(text, delta, is_last),
                Stage::OnlyText => {
                    delta.text.push_str(text);
                    ""
                }
                Stage::Literal(literal) => literal.read(text, &mut json),
                Stage::Tagged(tagged) => tagged.read(text, &mut json),
                Stage::Closing => self.read_closing(text, delta),
                Stage::Done => "",
            };
            self.add_arguments(json, delta);
            if (text.len(), mem::discriminant(&self.stage)) == (before, stage) {
                break;
            }
        }
        self.held = text.into();
    }

    fn read_text<'a>(&mut self, mut text: &'a str, delta: &mut Delta, is_last: bool) -> &'a str {
        let format = self.toolbox.format;
        if self.follows_text {
            // White space before a call belongs to the call.
            let start = text.find(format.open).unwrap_or_else(|| partial_start(text, format.open));
            let certain = text[..start].trim_end();
            delta.text.push_str(certain);
            text = &text[certain.len()..];
        }
        match self.opening(text) {
            Ok(head) => self.begin(head, delta),
            Err(Miss::Unfinished) if !is_last => text,
            Err(_) if self.calls > 0 && text.trim_start().is_empty() => "",
            Err(_) if self.follows_text => {
                let passed = text.ceil_char_boundary(text.len() - text.trim_start().len() + 1);
                delta.text.push_str(&text[..passed]);
                &text[passed..]
            }
            Err(_) => {
                self.stage = Stage::OnlyText;
                text
            }
        }
    }

    /// Passes over whatever comes before the closing marker or the next call, such as an id.
    fn read_closing<'a>(&mut self, text: &'a str, delta: &mut Delta) -> &'a str {
        let format = self.toolbox.format;
        let next = match format.several {
            Several::Listed(separator) => skip(text, separator).and_then(|rest| self.head(rest)),
            Several::Repeated(_) => self.opening(text),
            Several::Never => Err(Miss::Different),
        };
        match (skip(text, format.close), next) {
            (Ok(_), _) | (_, Ok(_)) if !self.toolbox.allows_several => {
                self.stage = Stage::Done;
                ""
            }
            (Ok(rest), _) => {
                self.stage = Stage::Text;
                rest
            }
            (_, Ok(head)) => self.begin(head, delta),
            (Err(Miss::Different), Err(Miss::Different)) => &text[text.ceil_char_boundary(1)..],
            _ => text,
        }
    }

    fn opening<'a>(&self, text: &'a str) -> Scan<Head<'a>> {
        let (format, text) = (self.toolbox.format, text.trim_start());
        let miss = if format.open.starts_with(text) { Miss::Unfinished } else { Miss::Different };
        self.head(skip(text.strip_prefix(format.open).ok_or(miss)?, format.after_open)?)
    }

    fn head<'a>(&self, text: &'a str) -> Scan<Head<'a>> {
        let format = self.toolbox.format;
        let head = match self.usual_head(text) {
            Err(Miss::Different) if format.before_name.starts_with('{') => whole_object(text),
            usual => usual,
        }?;
        // With no marker, only the name tells a call from an answer in JSON.
        let is_call = !format.open.is_empty() || self.toolbox.find(&head.name).is_some();
        is_call.then_some(head).ok_or(Miss::Different)
    }

    fn usual_head<'a>(&self, text: &'a str) -> Scan<Head<'a>> {
        let format = self.toolbox.format;
        let (name, mut rest) = scan::name(skip(text, format.before_name)?)?;
        match format.before_id.map_or(Err(Miss::Different), |marker| skip(rest, marker)) {
            Err(Miss::Different) => {}
            id => rest = scan::name(id?)?.1,
        }
        let rest = skip(rest, format.after_name)?;
        match format.arguments {
            Syntax::Json | Syntax::Gemma => skip(rest, "{")?,
            Syntax::Python => skip(rest, "(")?,
            Syntax::Tagged => rest,
        };
        Ok(Head { name: name.into(), arguments: None, rest })
    }

    fn begin<'a>(
        &mut self,
        Head { name, arguments, rest }: Head<'a>,
        delta: &mut Delta,
    ) -> &'a str {
        self.stage = match self.toolbox.format.arguments {
            _ if arguments.is_some() => Stage::Closing,
            Syntax::Tagged => {
                let parameters = self.toolbox.find(&name).map(|tool| tool.parameters.clone());
                Stage::Tagged(Tagged::new(parameters.unwrap_or_default()))
            }
            _ => Stage::Literal(Literal::default()),
        };
        let arguments = arguments.unwrap_or_default();
        delta.calls.push(ToolCallPart { index: self.calls, name: Some(name), arguments });
        self.calls += 1;
        rest
    }

    fn add_arguments(&mut self, arguments: String, delta: &mut Delta) {
        match &self.stage {
            Stage::Literal(literal) if literal.is_closed() => self.stage = Stage::Closing,
            Stage::Tagged(tagged) if tagged.is_closed() => self.stage = Stage::Closing,
            _ => {}
        }
        match delta.calls.last_mut() {
            _ if arguments.is_empty() => {}
            Some(part) => part.arguments += &arguments,
            None => delta.calls.push(ToolCallPart { index: self.calls - 1, name: None, arguments }),
        }
    }
}

/// A call in JSON whose keys are not the usual ones in the usual order.
fn whole_object(text: &str) -> Scan<Head<'_>> {
    skip(text, "{")?;
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let parsed = values.next().ok_or(Miss::Unfinished)?;
    let call = parsed.map_err(|e| if e.is_eof() { Miss::Unfinished } else { Miss::Different })?;
    let arguments = match call.get("arguments").or(call.get("parameters")) {
        Some(Value::String(json)) => json.clone(),
        Some(object @ Value::Object(_)) => object.to_string(),
        None if call.as_object().is_some_and(|fields| fields.len() == 1) => "{}".into(),
        _ => return Err(Miss::Different),
    };
    let name = call["name"].as_str().ok_or(Miss::Different)?.into();
    // The last brace is left, as it is after the usual arguments.
    Ok(Head { name, arguments: Some(arguments), rest: &text[values.byte_offset() - 1..] })
}
