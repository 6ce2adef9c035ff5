//! Writes a grammar in llguidance's dialect of Lark.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Compiler, Grammar};
use crate::{Error, Result};

/// In bytes. A grammar may repeat parts of a schema, and so be far longer.
const LONGEST: usize = 8 << 20;

/// A grammar under construction. Methods take and give Lark expressions.
pub(crate) struct Lark<'a> {
    compiler: &'a Arc<Compiler>,
    source: String,
    names: usize,
}

impl<'a> Lark<'a> {
    pub fn new(compiler: &'a Arc<Compiler>) -> Self {
        Self { compiler, source: "ANY: /(?s:.*)/\n".into(), names: 0 }
    }

    /// The grammar of a whole answer. Models expect to put a little white space before one.
    pub fn compile(mut self, answer: &str) -> Result<Grammar> {
        if self.is_too_long() {
            let message = format!("too large, with a grammar of over {} MiB", LONGEST >> 20);
            return Err(Error::invalid_input(message));
        }
        self.define("start", &format!(r"/[ \n]{{1,2}}/? ({answer})"));
        let compiler = Arc::clone(self.compiler);
        Ok(Grammar { matcher: Arc::new(compiler.compile(self.source)?), compiler })
    }

    /// Whether it is certain to be refused, so that there is no use in adding to it.
    pub fn is_too_long(&self) -> bool {
        self.source.len() > LONGEST
    }

    /// Gives an expression a name, so that it can be used many times.
    pub fn rule(&mut self, expression: &str) -> String {
        self.named("rule", expression)
    }

    /// A name to be [defined](Self::define) later. It is a terminal's if `kind` is in capitals.
    pub fn declare(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}_{}", self.names)
    }

    pub fn define(&mut self, name: &str, expression: &str) {
        _ = writeln!(self.source, "{name}: {expression}");
    }

    /// The JSON that a schema allows, on one line: indentation would cost tokens and say nothing.
    pub fn json(&mut self, mut schema: Map<String, Value>) -> String {
        let layout =
            json!({"whitespace_flexible": false, "item_separator": ", ?", "key_separator": ": ?"});
        // This also replaces any options in the schema itself, which could switch checks off.
        schema.insert("x-guidance".into(), layout);
        self.rule(&format!("%json {}", Value::Object(schema)))
    }

    /// Fixed text, in which a marker that the vocabulary has as a token must be that token.
    pub fn markup(&self, text: &str) -> String {
        let (mut parts, mut done) = (Vec::new(), 0);
        for (start, _) in text.match_indices(['<', '[']) {
            let marker =
                self.compiler.tokenizer().special_at(text, start).filter(|_| start >= done);
            if let Some((token, end)) = marker {
                parts.extend([quote(&text[done..start]), format!("<[{token}]>")]);
                done = end;
            }
        }
        parts.push(quote(&text[done..]));
        parts.join(" ")
    }

    /// One character or more, among which `marker` is not.
    pub fn text_without(&mut self, marker: &str) -> String {
        self.named("TEXT", &without(marker, 1..=u32::MAX))
    }

    /// A number of characters, and then `end`, which they do not hold.
    pub fn text_until(&mut self, end: &str, length: RangeInclusive<u32>) -> String {
        if let Some(token) = self.compiler.tokenizer().control_at(end, 0) {
            let (least, most) = length.into_inner();
            let text = self.named("TEXT", &without(end, least.max(1)..=most));
            return format!("{text}{} <[{token}]>", if least == 0 { "?" } else { "" });
        }
        // The lexer never goes back, so the end has to be part of the same terminal.
        self.named("TEXT", &format!("({}) {}", without(end.trim_start(), length), quote(end)))
    }

    fn named(&mut self, kind: &str, expression: &str) -> String {
        let name = self.declare(kind);
        self.define(&name, expression);
        name
    }
}

/// Exactly this text.
pub(crate) fn quote(text: &str) -> String {
    Value::from(text).to_string().replace('\x7F', r"\u007F")
}

fn without(marker: &str, length: RangeInclusive<u32>) -> String {
    let (least, most) = length.into_inner();
    let most = if most == u32::MAX { String::new() } else { most.to_string() };
    format!("/(?s:.{{{least},{most}}})/ & ~(ANY {} ANY)", quote(marker))
}
