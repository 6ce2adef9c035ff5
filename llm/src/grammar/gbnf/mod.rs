//! From llama.cpp's GBNF to a Lark grammar.
//!
//! A parser that takes a character at a time is too slow for a whole vocabulary. So whatever leads to
//! no recursion becomes one regular expression, and only the rest becomes rules.

mod parse;

use std::collections::HashMap;
use std::sync::Arc;

use self::parse::Expression;
use super::{Compiler, Grammar, Lark, quote, repeat};
use crate::{Error, Result};

const ROOT: &str = "root";
const LONGEST: usize = 1 << 20;

pub(crate) fn compile(compiler: &Arc<Compiler>, source: &str) -> Result<Grammar> {
    if source.len() > LONGEST {
        return Err(Error::invalid_input(format!("it is longer than {} MiB", LONGEST >> 20)));
    }
    let (rules, mut numbers) = (parse::rules(source)?, HashMap::new());
    for (number, (name, _)) in rules.iter().enumerate() {
        if numbers.insert(*name, number).is_some() {
            return Err(Error::invalid_input(format!("the rule {name} is defined twice")));
        }
    }
    let find = |name: &str| {
        let missing = || Error::invalid_input(format!("there is no rule named {name}"));
        numbers.get(name).copied().ok_or_else(missing)
    };
    // For each rule, those that use it, and how many of its own uses are not known to be regular.
    let (mut users, mut unknown) = (vec![Vec::new(); rules.len()], vec![0; rules.len()]);
    for (user, (_, expression)) in rules.iter().enumerate() {
        for name in expression.uses() {
            users[find(name)?].push(user);
            unknown[user] += 1;
        }
    }
    let root = find(ROOT)?;

    let mut writer = Writer { lark: Lark::new(compiler), names: HashMap::new() };
    let mut regular = Vec::from_iter((0..rules.len()).filter(|&rule| unknown[rule] == 0));
    while let Some(rule) = regular.pop() {
        let written = writer.write(&rules[rule].1);
        writer.names.insert(rules[rule].0, written);
        for &user in &users[rule] {
            unknown[user] -= 1;
            regular.extend((unknown[user] == 0).then_some(user));
        }
    }
    let recursive = || rules.iter().zip(&unknown).filter(|it| *it.1 > 0).map(|it| it.0);
    for (name, _) in recursive() {
        let declared = Written { name: writer.lark.declare(), is_regular: false };
        writer.names.insert(name, declared);
    }
    for (name, expression) in recursive() {
        let body = writer.write(expression).name;
        writer.lark.define(&writer.names[name].name, &body);
    }
    writer.lark.compile(&writer.names[rules[root].0].name)
}

/// What stands for an expression in Lark.
#[derive(Clone)]
struct Written {
    name: String,
    is_regular: bool,
}

struct Writer<'a> {
    lark: Lark<'a>,
    names: HashMap<&'a str, Written>,
}

impl Writer<'_> {
    fn write(&mut self, expression: &Expression<'_>) -> Written {
        let mut parts = Vec::from_iter(expression.parts().iter().map(|part| self.write(part)));
        match expression {
            Expression::Text(text) => self.name(quote(text), true),
            Expression::Class(regex) => self.name(format!("/{regex}/"), true),
            Expression::Rule(name) => self.names[name].clone(),
            Expression::Repeat(_, least, most) => {
                self.name(repeat(&parts[0].name, *least..=*most), parts[0].is_regular)
            }
            _ if parts.is_empty() => self.name(quote(""), true),
            _ if parts.len() == 1 => parts.remove(0),
            Expression::Choice(_) => self.join(&parts, " | "),
            Expression::Sequence(_) => {
                let runs = parts.chunk_by(|a, b| a.is_regular && b.is_regular);
                let runs = Vec::from_iter(runs.map(|run| self.join(run, " ")));
                self.join(&runs, " ")
            }
        }
    }

    fn join(&mut self, parts: &[Written], between: &str) -> Written {
        if let [only] = parts {
            return only.clone();
        }
        let names = Vec::from_iter(parts.iter().map(|part| part.name.as_str()));
        self.name(names.join(between), parts.iter().all(|part| part.is_regular))
    }

    fn name(&mut self, definition: String, is_regular: bool) -> Written {
        let name = match is_regular {
            true => self.lark.nested_terminal(&definition),
            false => self.lark.rule(&definition),
        };
        Written { name, is_regular }
    }
}

impl<'a> Expression<'a> {
    fn parts(&self) -> &[Self] {
        match self {
            Self::Sequence(parts) | Self::Choice(parts) => parts,
            Self::Repeat(part, ..) => std::slice::from_ref(part),
            _ => &[],
        }
    }

    fn uses(&self) -> Vec<&'a str> {
        match self {
            Self::Rule(name) => vec![name],
            _ => self.parts().iter().flat_map(Self::uses).collect(),
        }
    }
}
