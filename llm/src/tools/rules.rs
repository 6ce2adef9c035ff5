//! The grammar of calls that fit their tools' schemas.
//!
//! llguidance knows only JSON. In another syntax, the simple [`Shape`]s are written its own way, and
//! any other value as JSON, which the readers take in every syntax.

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::formats::{GEMMA_QUOTE, Syntax};
use super::shape::{Member, Shape};
use super::{Tool, Toolbox, tagged};
use crate::grammar::{Compiler, Grammar, Lark, quote};
use crate::{Error, ErrorKind, Result};

/// After this many of a tool's values any that nest are JSON, which bounds the depth of recursion.
const MOST_VALUES: usize = 256;

impl Toolbox {
    /// The grammar of an answer that is all calls or, with `allows_text`, text and then any calls.
    pub fn grammar(&self, compiler: &Arc<Compiler>, allows_text: bool) -> Result<Grammar> {
        self.compile(&self.tools, compiler, allows_text).map_err(|error| {
            let blame = |tool: &Tool| {
                let error = self.compile(slice::from_ref(tool), compiler, false).err()?;
                Some(error.about(format_args!("the parameters of {:?}", tool.name)))
            };
            self.tools.iter().find_map(blame).unwrap_or_else(|| error.about("the tools"))
        })
    }

    fn compile(
        &self,
        tools: &[Tool],
        compiler: &Arc<Compiler>,
        allows_text: bool,
    ) -> Result<Grammar> {
        let (format, mut lark) = (self.format, Lark::new(compiler));
        let mut choices = Vec::new();
        for Tool { name, parameters, .. } in tools {
            let arguments = Rules::new(&mut lark, format.arguments, parameters).all()?;
            let head = [format.before_name, name, format.after_name].concat();
            choices.push(format!("{} {arguments}", lark.markup(&head)));
        }
        let call =
            lark.rule(&format!("({}) {}", choices.join(" | "), quote(format.after_arguments)));
        let more = match self.allows_several {
            true => format!("({} {call})*", lark.markup(&format.between_calls())),
            false => String::new(),
        };
        let rest =
            format!("{} {call} {more} {}", quote(format.after_open), lark.markup(format.close));
        let answer = match format.open {
            open if !allows_text => format!("{} {rest}", lark.markup(open)),
            "" => format!(r"/[^{{\s](?s:.*)/ | {rest}"),
            open => {
                let text = lark.text_without(open);
                format!("{text} | {} {rest}", lark.text_until(open, 0..=u32::MAX))
            }
        };
        lark.compile(&answer)
    }
}

/// Writes the rules for one tool's arguments.
struct Rules<'a, 'b> {
    lark: &'a mut Lark<'b>,
    syntax: Syntax,
    root: &'a Value,
    values: usize,
    /// The rule of each reference that has been met.
    references: HashMap<String, String>,
}

impl<'a, 'b> Rules<'a, 'b> {
    fn new(lark: &'a mut Lark<'b>, syntax: Syntax, root: &'a Value) -> Self {
        Self { lark, syntax, root, values: 0, references: HashMap::new() }
    }

    fn all(&mut self) -> Result<String> {
        match (self.syntax, Shape::of(self.root, self.root)) {
            (Syntax::Python, Shape::Record(members)) => {
                Ok(format!("\"(\" {} \")\"", self.members(&members, "", "=", ", ")))
            }
            (Syntax::Tagged, Shape::Record(members)) => {
                let members = self.members(&members, tagged::OPEN, ">\n", "");
                Ok(format!("{members} {}", quote(tagged::END)))
            }
            (Syntax::Gemma, Shape::Record(_)) => Ok(self.value(self.root)),
            (Syntax::Json | Syntax::Gemma, _) => {
                Ok(self.lark.json(self.root.as_object().cloned().unwrap_or_default()))
            }
            (Syntax::Python | Syntax::Tagged, _) => {
                let cause = match Shape::obstacle(self.root) {
                    Some(keyword) => format!("the keyword {keyword:?} at the top level"),
                    None => "this list of \"properties\" and \"required\"".into(),
                };
                let message = format!("{cause} is not supported in this model's format");
                Err(Error::new(ErrorKind::Unsupported, message))
            }
        }
    }

    /// The members in order, with any that are not required left out at will.
    fn members(
        &mut self,
        members: &[Member<'_>],
        before_key: &str,
        after_key: &str,
        separator: &str,
    ) -> String {
        // The members from here on: when one has come before them, and when none has.
        let (mut later, mut first) = (quote(""), quote(""));
        let line_break = quote(if self.syntax == Syntax::Tagged { "\n" } else { "" });
        for Member { key, schema, is_required } in members.iter().rev() {
            let (key, value) = (quote(&[before_key, key, after_key].concat()), self.value(schema));
            let member = self.lark.rule(&format!("{key} ({value}) {line_break}"));
            let (or_next, optional) =
                if *is_required { (String::new(), "") } else { (format!("| {first}"), "?") };
            first = self.lark.rule(&format!("{member} {later} {or_next}"));
            later = self.lark.rule(&format!("({} {member}){optional} {later}", quote(separator)));
        }
        first
    }

    /// A value, with its closing tag if it has one.
    fn value(&mut self, schema: &Value) -> String {
        let Some(path) = Shape::reference(schema) else { return self.spell_out(schema) };
        if !self.references.contains_key(path) {
            let name = self.lark.declare("rule");
            self.references.insert(path.into(), name.clone());
            let value = self.spell_out(schema);
            self.lark.define(&name, &value);
        }
        self.references[path].clone()
    }

    fn spell_out(&mut self, schema: &Value) -> String {
        let close = if self.syntax == Syntax::Tagged { tagged::CLOSE } else { "" };
        let any_of = |words: &[&str]| {
            Vec::from_iter(words.iter().map(|word| quote(&[word, close].concat()))).join(" | ")
        };
        let shape = Shape::of(schema, self.root);
        self.values += 1;
        let may_nest = self.values <= MOST_VALUES;
        match (self.syntax, shape) {
            _ if self.lark.is_too_long() => quote(""),
            (Syntax::Tagged, Shape::Text(length)) => self.lark.text_until(close, length),
            (Syntax::Tagged, Shape::Choice(choices)) => any_of(&choices),
            (Syntax::Tagged, Shape::Boolean) => any_of(&["True", "False", "true", "false"]),
            (Syntax::Python, Shape::Boolean) => any_of(&["True", "False"]),
            (Syntax::Gemma, Shape::Text(length)) => {
                let text = self.lark.text_until(GEMMA_QUOTE, length);
                format!("{} {text}", self.lark.markup(GEMMA_QUOTE))
            }
            (Syntax::Gemma, Shape::Choice(choices)) => {
                format!("{0} ({1}) {0}", self.lark.markup(GEMMA_QUOTE), any_of(&choices))
            }
            (Syntax::Gemma, Shape::List(items)) if may_nest => {
                let item = self.value(items);
                format!("\"[\" ({0} (\",\" {0})*)? \"]\"", self.lark.rule(&item))
            }
            (Syntax::Gemma, Shape::Record(mut members)) if may_nest && !members.is_empty() => {
                members.sort_by_key(|member| member.key.to_lowercase());
                format!("\"{{\" {} \"}}\"", self.members(&members, "", ":", ","))
            }
            (syntax, Shape::Nullable(other)) if !self.is_nullable(&other) => {
                let null = if syntax == Syntax::Gemma { &["null"][..] } else { &["None", "null"] };
                format!("{} | {}", self.value(&other), any_of(null))
            }
            _ => format!("{} {}", self.lark.json(standalone(schema, self.root)), quote(close)),
        }
    }

    fn is_nullable(&self, schema: &Value) -> bool {
        matches!(Shape::of(schema, self.root), Shape::Nullable(_))
    }
}

/// A part of the schema `root` as a schema of its own, whose references still lead where they did.
fn standalone(part: &Value, root: &Value) -> Map<String, Value> {
    let mut schema = Map::from_iter([("allOf".into(), json!([part]))]);
    if redirect(&mut schema["allOf"]) {
        let mut root = root.clone();
        redirect(&mut root);
        schema.insert("$defs".into(), json!({"root": root}));
    }
    schema
}

/// Points references into a copy of their root, and says whether there were any.
fn redirect(schema: &mut Value) -> bool {
    let path = schema["$ref"].as_str().and_then(|path| path.strip_prefix('#'));
    let moved = path.map(|path| format!("#/$defs/root{path}"));
    let mut is_found = moved.map(|path| schema["$ref"] = path.into()).is_some();
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| is_found |= redirect(item)),
        Value::Object(fields) => fields.values_mut().for_each(|item| is_found |= redirect(item)),
        _ => {}
    }
    is_found
}
