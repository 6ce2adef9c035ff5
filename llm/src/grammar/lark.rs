//! Writes a grammar in llguidance's dialect of Lark.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::RangeInclusive;
use std::sync::Arc;

use llguidance::derivre::RegexAst;
use serde_json::Value;

use super::{Compiler, Grammar};
use crate::{Error, Result};

/// In bytes. A grammar may repeat parts of a schema, and so be far longer.
const LONGEST: usize = 4 << 20;
const MOST_RULES: usize = 20_000;

/// A grammar under construction. Methods take and give Lark expressions.
pub(crate) struct Lark<'a> {
    compiler: &'a Arc<Compiler>,
    source: String,
    rules: usize,
    /// The name of each terminal, by its definition.
    terminals: HashMap<String, String>,
}

impl<'a> Lark<'a> {
    pub fn new(compiler: &'a Arc<Compiler>) -> Self {
        Self { compiler, source: String::new(), rules: 0, terminals: HashMap::new() }
    }

    /// The grammar of a whole answer. Models expect to put a little white space before one.
    pub fn compile_answer(self, answer: &str) -> Result<Grammar> {
        self.compile(&format!(r"/[ \n]{{1,2}}/? ({answer})"))
    }

    pub fn compile(mut self, start: &str) -> Result<Grammar> {
        if self.is_too_large() {
            return Err(Error::invalid_input(format!(
                "too large, with a grammar of over {MOST_RULES} rules or {} MiB",
                LONGEST >> 20
            )));
        }
        self.define("start", start);
        let compiler = Arc::clone(self.compiler);
        Ok(Grammar { matcher: Arc::new(compiler.compile(self.source, self.rules)?), compiler })
    }

    /// Whether it is certain to be refused, so that there is no use in adding to it.
    pub fn is_too_large(&self) -> bool {
        self.source.len() > LONGEST || self.rules > MOST_RULES
    }

    /// Gives an expression a name, so that it can be used many times.
    pub fn rule(&mut self, expression: &str) -> String {
        let name = self.declare();
        self.define(&name, expression);
        name
    }

    /// The name of a rule that is to be [defined](Self::define) later.
    pub fn declare(&mut self) -> String {
        self.rules += 1;
        format!("r{}", self.rules)
    }

    pub fn define(&mut self, name: &str, expression: &str) {
        _ = writeln!(self.source, "{name}: {expression}");
    }

    /// Names a regular expression. It counts as a rule, since those that it names may nest as deeply.
    pub fn nested_terminal(&mut self, expression: &str) -> String {
        let name = self.declare().to_uppercase();
        self.define(&name, expression);
        name
    }

    /// Each part gets a name, since Lark limits nesting, and the same parts come up many times.
    pub fn terminal(&mut self, regex: &RegexAst) -> String {
        let mut parts = Vec::from_iter(regex.get_args().iter().map(|part| self.terminal(part)));
        let definition = match regex {
            RegexAst::Literal(text) => return quote(text),
            RegexAst::EmptyString => return quote(""),
            RegexAst::Regex(source) => format!("/{}/", source.replace('/', r"\x2F")),
            RegexAst::Not(_) => format!("~{}", parts[0]),
            RegexAst::Repeat(_, least, most) => repeat(&parts[0], *least..=*most),
            _ if parts.len() == 1 => return parts.remove(0),
            RegexAst::And(_) => parts.join(" & "),
            RegexAst::Concat(_) => parts.join(" "),
            RegexAst::Or(_) if !parts.is_empty() => parts.join(" | "),
            _ => "/[a&&b]/".into(),
        };
        let number = self.terminals.len();
        let name = self.terminals.entry(definition).or_insert_with_key(|definition| {
            _ = writeln!(self.source, "T{number}: {definition}");
            format!("T{number}")
        });
        name.clone()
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
}

/// Exactly this text.
pub(crate) fn quote(text: &str) -> String {
    Value::from(text).to_string().replace('\x7F', r"\u007F")
}

/// A name or a group, so many times. Lark counts in an `i32`, and a larger count is no limit.
pub(crate) fn repeat(atom: &str, times: RangeInclusive<u32>) -> String {
    let (least, most) = times.into_inner();
    let least = least.min(i32::MAX as u32);
    match i32::try_from(most) {
        Ok(0) => quote(""),
        Ok(most) => format!("{atom}{{{least},{most}}}"),
        Err(_) => format!("{atom}{{{least},}}"),
    }
}
