//! Recognises the start of a call, up to its arguments.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Toolbox;
use super::formats::Syntax;
use super::literal::Literal;
use super::scan::{self, Miss, Scan, either, prefix, skip};

pub(super) struct Head<'a> {
    pub name: String,
    /// Its arguments, if they have been read with the name.
    pub arguments: Option<String>,
    pub rest: &'a str,
}

/// A call in JSON whose keys are not the usual ones in the usual order.
#[derive(Deserialize)]
struct WholeCall {
    name: String,
    #[serde(alias = "parameters")]
    arguments: Option<Box<RawValue>>,
}

/// An object with nothing but a name may be a call too.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnlyName {
    #[serde(rename = "name")]
    _name: IgnoredAny,
}

impl Toolbox {
    /// A call that begins with its opening marker.
    pub(super) fn marked_head<'a>(&self, text: &'a str) -> Scan<Head<'a>> {
        self.head(skip(prefix(text.trim_start(), self.format.open)?, self.format.after_open)?)
    }

    /// A call whose opening marker was left out. It has to name a tool. Where text could look the
    /// same, it also has to be first in the answer, or begin a line and have its closing marker.
    pub(super) fn unmarked_head<'a>(&self, text: &'a str, is_first: bool) -> Scan<Head<'a>> {
        let format = self.format;
        let is_certain = is_first || format.has_tagged_head();
        let begins_line = text[..text.len() - text.trim_start().len()].contains('\n');
        if !(is_certain || begins_line && format.close.contains('<')) {
            return Err(Miss::Different);
        }
        let text = skip(text, format.after_open)?;
        let named = skip(text, format.before_name)?.trim_start();
        let names = self.tools.iter().map(|tool| prefix(named, &tool.name));
        names.fold(Err(Miss::Different), either)?;
        let head = self.usual_head(text)?;
        self.find(&head.name).ok_or(Miss::Different)?;
        if !is_certain {
            let (_, rest) = whole_value(head.rest)?;
            skip(skip(rest, format.after_arguments)?, format.close)?;
        }
        Ok(head)
    }

    /// A call, after whatever opens it or comes between two.
    pub(super) fn head<'a>(&self, text: &'a str) -> Scan<Head<'a>> {
        let head = match self.usual_head(text) {
            Err(Miss::Different) if self.format.is_json() => whole_object(text),
            usual => usual,
        }?;
        // With no marker, only the name tells a call from an answer in JSON.
        let is_call = !self.format.open.is_empty() || self.find(&head.name).is_some();
        is_call.then_some(head).ok_or(Miss::Different)
    }

    fn usual_head<'a>(&self, text: &'a str) -> Scan<Head<'a>> {
        let format = self.format;
        let (name, mut rest) = scan::name(skip(text, format.before_name)?)?;
        match format.before_id.map_or(Err(Miss::Different), |marker| skip(rest, marker)) {
            Err(Miss::Different) => {}
            id => rest = scan::name(id?)?.1,
        }
        for extra in format.extras {
            match skip(rest, extra) {
                Err(Miss::Different) => {}
                found => rest = found?,
            }
        }
        let rest = skip(rest, format.after_name)?;
        match format.arguments {
            Syntax::Json | Syntax::Gemma => skip(rest, "{")?,
            Syntax::Python => skip(rest, "(")?,
            Syntax::Tagged(_) => rest,
        };
        Ok(Head { name: name.into(), arguments: None, rest })
    }
}

fn whole_object(text: &str) -> Scan<Head<'_>> {
    skip(text, "{\"")?;
    let (json, rest) = whole_value(text)?;
    let WholeCall { name, arguments } = serde_json::from_str(&json).map_err(|_| Miss::Different)?;
    let arguments = match arguments.as_ref().map(|raw| raw.get()) {
        Some(object) if object.starts_with('{') => Ok(object.into()),
        Some(string) => serde_json::from_str(string),
        None => serde_json::from_str::<OnlyName>(&json).map(|_| "{}".into()),
    };
    let arguments = Some(arguments.map_err(|_| Miss::Different)?);
    // The last brace is left, as it is after the usual arguments.
    Ok(Head { name, arguments, rest: &text[text.len() - rest.len() - 1..] })
}

/// The JSON for the brackets that `text` starts with, and what follows them.
fn whole_value(text: &str) -> Scan<(String, &str)> {
    let (mut literal, mut json) = (Literal::default(), String::new());
    let rest = literal.read(text, &mut json);
    literal.is_closed().then_some((json, rest)).ok_or(Miss::Unfinished)
}
