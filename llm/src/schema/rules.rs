//! Writes the grammar of a [`Graph`], on one line: indentation would cost tokens and say nothing.

use std::collections::HashMap;

use llguidance::derivre::RegexAst::{self, And, Literal, Or};

use super::graph::{List, Member};
use super::text::Text;
use super::{Graph, Node, Quoting, Record, Shape};
use crate::grammar::regex::{UNBOUNDED, regex};
use crate::grammar::{Lark, quote, repeat};

const COMMA: &str = "/, ?/";

/// How values are written.
#[derive(Clone, Copy)]
pub(crate) struct Notation {
    pub quotings: &'static [Quoting],
    /// Whether `True`, `False` and `None` are allowed too.
    pub has_python_words: bool,
    /// Whether keys have no quotes, and come in alphabetical order.
    pub has_bare_keys: bool,
}

impl Notation {
    pub const JSON: Self =
        Self { quotings: &[Quoting::JSON], has_python_words: false, has_bare_keys: false };
}

/// The key of a listed member, or the keys that may follow those.
pub(crate) type Key = Text;

/// One member of an object, as Lark expressions: its `start`, and then one of two endings.
#[derive(Clone)]
pub(crate) struct Entry {
    pub start: String,
    pub if_more: String,
    pub if_last: String,
}

pub(crate) struct Rules<'a, 'b> {
    pub lark: &'a mut Lark<'b>,
    graph: &'a Graph,
    notation: Notation,
    names: HashMap<Node, String>,
    /// The nodes that have a name, but no rule yet.
    pending: Vec<Node>,
}

impl<'a, 'b> Rules<'a, 'b> {
    /// Gives the expression that `write` makes, once every rule that it needs is defined.
    pub fn write(
        lark: &'a mut Lark<'b>,
        graph: &'a Graph,
        notation: Notation,
        write: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let mut rules = Self { lark, graph, notation, names: HashMap::new(), pending: Vec::new() };
        let expression = write(&mut rules);
        while let Some(node) = rules.pending.pop().filter(|_| !rules.lark.is_too_large()) {
            let mut choices = rules.compounds(node);
            let scalars = rules.scalars(node, |text| notation.string(text));
            choices.extend(scalars.map(|scalars| rules.lark.terminal(&scalars)));
            rules.lark.define(&rules.names[&node], &choices.join(" | "));
        }
        expression
    }

    pub fn value(&mut self, node: Node) -> String {
        let name = self.names.entry(node).or_insert_with(|| {
            self.pending.push(node);
            self.lark.declare()
        });
        name.clone()
    }

    /// The values that a regular expression can describe, if there are any.
    pub fn scalars(&self, node: Node, string: impl Fn(&Text) -> RegexAst) -> Option<RegexAst> {
        let word = |json: &str, python: &str| match self.notation.has_python_words {
            true => Or(vec![Literal(json.into()), Literal(python.into())]),
            false => Literal(json.into()),
        };
        let scalars =
            Vec::from_iter(self.graph.shapes(node).iter().filter_map(|shape| match shape {
                Shape::Null => Some(word("null", "None")),
                Shape::Boolean(true) => Some(word("true", "True")),
                Shape::Boolean(false) => Some(word("false", "False")),
                Shape::Number(number) => number.multiples().is_none().then(|| number.regex()),
                Shape::Text(text) => Some(string(text)),
                Shape::List(_) | Shape::Record(_) => None,
            }));
        (!scalars.is_empty()).then_some(Or(scalars))
    }

    /// The other values, as choices.
    pub fn compounds(&mut self, node: Node) -> Vec<String> {
        let shapes = self.graph.shapes(node);
        let choice = |shape: &Shape| match shape {
            Shape::Number(number) => {
                Some(self.lark.rule(&format!("%json {}", number.multiples()?)))
            }
            Shape::List(list) => Some(self.list(list)),
            Shape::Record(record) => Some(self.object(record)),
            _ => None,
        };
        shapes.iter().filter_map(choice).collect()
    }

    pub fn object(&mut self, record: &Record) -> String {
        format!(r#""{{" {} "}}""#, self.pairs(record, self.notation.has_bare_keys, "/: ?/"))
    }

    /// The members of an object, with commas between them.
    pub fn pairs(&mut self, record: &Record, has_bare_keys: bool, after_key: &str) -> String {
        let members = self.members(record, |rules, key, value| {
            let key = if has_bare_keys { bare(key) } else { rules.notation.string(key) };
            let start = format!("{} {after_key} {}", rules.lark.terminal(&key), rules.value(value));
            Entry { start, if_more: COMMA.into(), if_last: quote("") }
        });
        let choices = members.into_iter().chain(record.may_be_empty().then(|| quote("")));
        format!("({})", Vec::from_iter(choices).join(" | "))
    }

    /// One member or more, unless the object can have none. Listed members come first, in order.
    pub fn members(
        &mut self,
        record: &Record,
        mut entry: impl FnMut(&mut Self, &Key, Node) -> Entry,
    ) -> Option<String> {
        let mut members = Vec::from_iter(&record.members);
        if self.notation.has_bare_keys {
            members.sort_by_key(|member| member.key.to_lowercase());
        }
        let (least, most) = record.binding_count();
        // Each member has a rule for each number that may have come before it, while that matters.
        let counted = (if most == UNBOUNDED { least } else { most }).min(members.len() as u32);

        let others = Vec::from_iter(record.others.iter().map(|(key, it)| entry(self, key, *it)));
        let mut ending_with = |end: fn(&Entry) -> &String| {
            let choices =
                Vec::from_iter(others.iter().map(|it| format!("{} {}", it.start, end(it))));
            (!choices.is_empty()).then(|| self.lark.rule(&choices.join(" | ")))
        };
        let other = ending_with(|it| &it.if_more).zip(ending_with(|it| &it.if_last));
        let mut rest = Vec::from_iter((0..=counted).map(|before| {
            let (more, last) = other.as_ref().filter(|_| before < most)?;
            let times = least.saturating_sub(before + 1)..=less(most, before + 1);
            Some(format!("{} {last}", repeat(more, times)))
        }));

        let mut may_end = true;
        for (index, Member { key, value, is_required }) in members.into_iter().enumerate().rev() {
            if self.lark.is_too_large() {
                break;
            }
            let Entry { start, if_more, if_last } = entry(self, &Key::exactly(key), *value);
            let after = |before: u32| {
                let next = rest[(before + 1).min(counted) as usize].as_ref();
                let last = (may_end && before + 1 >= least).then(|| if_last.clone());
                let ends = Vec::from_iter(
                    next.map(|it| format!("{if_more} {it}")).into_iter().chain(last),
                );
                let present = (before < most && !ends.is_empty())
                    .then(|| format!("{start} ({})", ends.join(" | ")));
                let absent = rest[before as usize].clone().filter(|_| !is_required);
                let choices = Vec::from_iter(present.into_iter().chain(absent));
                (!choices.is_empty()).then(|| self.lark.rule(&choices.join(" | ")))
            };
            rest = (0..=counted.min(index as u32)).map(after).collect();
            may_end &= !is_required;
        }
        rest.swap_remove(0)
    }

    fn list(&mut self, List { prefix, rest, count }: &List) -> String {
        let (least, most) = count.clone().into_inner();
        let listed = (prefix.len() as u32).min(most);
        let optional = |index| if index < least { "" } else { "?" };
        let comma = |index| if index == 0 { "" } else { COMMA };
        let mut items = String::new();
        if listed < most {
            let item = self.value(*rest);
            let times = least.saturating_sub(listed + 1)..=less(most, listed + 1);
            let more = repeat(&format!("({COMMA} {item})"), times);
            items = format!("({} {item} {more}){}", comma(listed), optional(listed));
        }
        for index in (0..listed).rev() {
            let item = self.value(prefix[index as usize]);
            items =
                self.lark.rule(&format!("({} {item} {items}){}", comma(index), optional(index)));
        }
        format!(r#""[" {items} "]""#)
    }
}

impl Notation {
    fn string(self, text: &Text) -> RegexAst {
        Or(self.quotings.iter().map(|&quoting| text.regex(quoting)).collect())
    }
}

impl Record {
    pub fn may_be_empty(&self) -> bool {
        *self.count.start() == 0 && !self.members.iter().any(|member| member.is_required)
    }

    /// The least and the most members, where the list of members does not already see to it.
    fn binding_count(&self) -> (u32, u32) {
        let (least, most) = self.count.clone().into_inner();
        let required = self.members.iter().filter(|member| member.is_required).count();
        let is_roomy = self.others.is_empty() && self.members.len() <= most as usize;
        (if least as usize > required { least } else { 0 }, if is_roomy { UNBOUNDED } else { most })
    }
}

/// A key without quotes, or with them where it would otherwise be misread.
fn bare(key: &Key) -> RegexAst {
    let is_safe = |c: char| c.is_alphanumeric() || "_-.$@".contains(c);
    match key.constant() {
        Some(name) if !name.is_empty() && name.chars().all(is_safe) => Literal(name.into()),
        Some(_) => key.regex(Quoting::JSON),
        None => {
            let unquoted = And(vec![key.regex(Quoting::NONE), regex("[A-Za-z0-9_.$@-]+")]);
            Or(vec![unquoted, key.regex(Quoting::JSON)])
        }
    }
}

fn less(most: u32, by: u32) -> u32 {
    if most == UNBOUNDED { most } else { most - by }
}
