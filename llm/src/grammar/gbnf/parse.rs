//! Reads the text of a GBNF grammar.

use std::fmt::{Display, Write};

use crate::{Error, Result};

const DEEPEST: usize = 64;
/// llama.cpp's limit.
const MOST_REPEATS: u32 = 2000;

pub(super) enum Expression<'a> {
    Text(String),
    /// One character, as a regular expression.
    Class(String),
    Rule(&'a str),
    Sequence(Vec<Self>),
    Choice(Vec<Self>),
    Repeat(Box<Self>, u32, u32),
}

/// Each rule, with its name.
pub(super) fn rules(source: &str) -> Result<Vec<(&str, Expression<'_>)>> {
    let (mut parser, mut rules) = (Parser { source, rest: source }, Vec::new());
    loop {
        parser.skip_space(true);
        if parser.rest.is_empty() {
            return Ok(rules);
        }
        let name = parser.name().ok_or_else(|| parser.fault("expected a rule's name"))?;
        parser.skip_space(false);
        parser.expect("::=")?;
        rules.push((name, parser.choice(0)?));
        if !parser.rest.is_empty() && !parser.rest.starts_with(['\r', '\n']) {
            return Err(parser.fault("expected the end of the rule"));
        }
    }
}

struct Parser<'a> {
    source: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn fault(&self, what: impl Display) -> Error {
        let line = 1 + self.source[..self.source.len() - self.rest.len()].matches('\n').count();
        Error::invalid_input(format!("line {line}: {what}"))
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.fault(format_args!("expected {text}"))) }
    }

    fn take_while(&mut self, is_part: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|it| !is_part(it)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }

    /// Comments count as space. A line's end closes a rule, unless something is still open.
    fn skip_space(&mut self, is_open: bool) {
        loop {
            self.take_while(|it| " \t".contains(it) || is_open && "\r\n".contains(it));
            if !self.rest.starts_with('#') {
                return;
            }
            self.take_while(|it| !"\r\n".contains(it));
        }
    }

    fn name(&mut self) -> Option<&'a str> {
        let name = self.take_while(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        Some(name).filter(|name| !name.is_empty())
    }

    fn choice(&mut self, depth: usize) -> Result<Expression<'a>> {
        let mut options = Vec::new();
        while options.is_empty() || self.eat("|") {
            self.skip_space(true);
            let mut parts = Vec::new();
            while let Some(part) = self.repeated(depth)? {
                parts.push(part);
            }
            options.push(Expression::Sequence(parts));
        }
        Ok(Expression::Choice(options))
    }

    fn repeated(&mut self, depth: usize) -> Result<Option<Expression<'a>>> {
        let Some(mut item) = self.item(depth)? else { return Ok(None) };
        for _ in depth..DEEPEST {
            self.skip_space(depth > 0);
            let (least, most) = match () {
                () if self.eat("*") => (0, u32::MAX),
                () if self.eat("+") => (1, u32::MAX),
                () if self.eat("?") => (0, 1),
                () if self.eat("{") => self.bounds()?,
                () => return Ok(Some(item)),
            };
            item = Expression::Repeat(Box::new(item), least, most);
        }
        Err(self.fault("it is nested too deeply"))
    }

    fn bounds(&mut self) -> Result<(u32, u32)> {
        let least = self.count()?.ok_or_else(|| self.fault("expected a number"))?;
        let most = if self.eat(",") { self.count()?.unwrap_or(u32::MAX) } else { least };
        self.expect("}")?;
        if least <= most { Ok((least, most)) } else { Err(self.fault("the bounds are reversed")) }
    }

    fn count(&mut self) -> Result<Option<u32>> {
        self.skip_space(true);
        let digits = self.take_while(|it| it.is_ascii_digit());
        self.skip_space(true);
        match digits.parse() {
            _ if digits.is_empty() => Ok(None),
            Ok(count @ ..=MOST_REPEATS) => Ok(Some(count)),
            _ => Err(self.fault(format_args!("a count may be at most {MOST_REPEATS}"))),
        }
    }

    fn item(&mut self, depth: usize) -> Result<Option<Expression<'a>>> {
        Ok(Some(match () {
            () if self.eat("\"") => {
                let mut text = String::new();
                while !self.eat("\"") {
                    text.push(self.character()?);
                }
                Expression::Text(text)
            }
            () if self.eat("[") => self.class()?,
            () if self.eat(".") => Expression::Class("(?s:.)".into()),
            () if depth < DEEPEST && self.eat("(") => {
                let inner = self.choice(depth + 1)?;
                self.expect(")")?;
                inner
            }
            () if self.rest.starts_with('(') => return Err(self.fault("it is nested too deeply")),
            () if self.rest.starts_with(['<', '!']) => {
                return Err(
                    self.fault("tokens, such as <think>, are not supported; quote the text")
                );
            }
            () => return Ok(self.name().map(Expression::Rule)),
        }))
    }

    fn class(&mut self) -> Result<Expression<'a>> {
        let (is_negated, mut ranges) = (self.eat("^"), String::new());
        while !self.eat("]") {
            let first = self.character()?;
            let is_range = !self.rest.starts_with("-]") && self.eat("-");
            let last = if is_range { self.character()? } else { first };
            if first > last {
                return Err(self.fault(format_args!("the range {first:?} to {last:?} is reversed")));
            }
            _ = write!(ranges, r"\x{{{:x}}}-\x{{{:x}}}", first as u32, last as u32);
        }
        match (ranges.is_empty(), is_negated) {
            (true, _) => Err(self.fault("a class is empty")),
            (_, true) => Ok(Expression::Class(format!("[^{ranges}]"))),
            (_, false) => Ok(Expression::Class(format!("[{ranges}]"))),
        }
    }

    fn character(&mut self) -> Result<char> {
        let (is_escaped, mut rest) = (self.eat("\\"), self.rest.chars());
        let next = rest.next().ok_or_else(|| self.fault("a quote or a bracket is never closed"))?;
        self.rest = rest.as_str();
        let digits = match next {
            _ if !is_escaped => return Ok(next),
            '\\' | '"' | '[' | ']' | '-' => return Ok(next),
            'n' => return Ok('\n'),
            'r' => return Ok('\r'),
            't' => return Ok('\t'),
            'x' => 2,
            'u' => 4,
            'U' => 8,
            _ => return Err(self.fault(format_args!("unknown escape \\{next}"))),
        };
        let code = self.rest.get(..digits).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let found = code.and_then(char::from_u32);
        found.inspect(|_| self.rest = &self.rest[digits..]).ok_or_else(|| {
            self.fault(format_args!("\\{next} needs a character's code, in {digits} hex digits"))
        })
    }
}
