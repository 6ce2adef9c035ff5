//! Makes a node for each distinct set of alternatives, which ends the recursion of references.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::{List, Member, Node, Record, Shape};
use crate::Result;
use crate::schema::Budget;
use crate::schema::document::References;
use crate::schema::expand::{
    self, ARRAY, Alternative, Alternatives, BOOLEAN, Expander, FRACTION, INTEGER, NULL, OBJECT,
    STRING, Term,
};
use crate::schema::keywords::keys;
use crate::schema::number::Number;
use crate::schema::text::Text;

/// About the words of memory in a shape or a member.
const STEPS_PER_PART: usize = 8;

struct Builder<'a, 'b> {
    expander: Expander<'a>,
    budget: &'b mut Budget,
    /// What each node stands for.
    sets: Vec<Alternatives<'a>>,
    nodes: HashMap<Alternatives<'a>, Node>,
    /// Whether items and members are now taken to be anything.
    is_at_bottom: bool,
    // Finding out whether these have a value is slow, and schemas repeat them.
    texts: HashMap<Text, Option<Text>>,
    numbers: HashMap<Number, Option<Number>>,
}

pub(super) fn nodes<'a>(
    references: &'a References<'a>,
    budget: &mut Budget,
    is_outline: bool,
) -> Result<Vec<Vec<Shape>>> {
    let (sets, nodes, texts, numbers) = Default::default();
    let expander = Expander::new(references);
    let mut builder =
        Builder { expander, budget, sets, nodes, is_at_bottom: false, texts, numbers };
    builder.node(&[Term::Schema(references.root)])?;

    let mut nodes = Vec::new();
    while let Some(alternatives) = builder.sets.get(nodes.len()).cloned() {
        let mut shapes = Vec::new();
        for alternative in alternatives.iter() {
            builder.add_shapes(alternative, &mut shapes)?;
        }
        nodes.push(shapes);
        builder.is_at_bottom = is_outline;
    }
    Ok(nodes)
}

impl<'a> Builder<'a, '_> {
    fn node(&mut self, terms: &[Term<'a>]) -> Result<Node> {
        self.budget.spend(STEPS_PER_PART + terms.len())?;
        let set = self.expander.all_of(if self.is_at_bottom { &[] } else { terms }, self.budget)?;
        self.budget.spend(expand::size(&set))?;
        Ok(*self.nodes.entry(Rc::clone(&set)).or_insert_with(|| {
            self.sets.push(set);
            self.sets.len() - 1
        }))
    }

    fn add_shapes(&mut self, of: &Alternative<'a>, shapes: &mut Vec<Shape>) -> Result<()> {
        self.budget.spend(STEPS_PER_PART * of.types.count_ones() as usize + of.terms.len())?;
        let allows = |types| of.types & types != 0;
        shapes.extend(allows(NULL).then_some(Shape::Null));
        for value in [true, false] {
            let fits = allows(BOOLEAN) && of.constants().all(|constant| constant == value);
            shapes.extend(fits.then_some(Shape::Boolean(value)));
        }
        if allows(INTEGER | FRACTION) {
            shapes.extend(self.number(of.number())?.map(Shape::Number));
        }
        if let Some(text) = allows(STRING).then(|| of.text()).flatten() {
            shapes.extend(self.text(text)?.map(Shape::Text));
        }
        if allows(ARRAY) {
            shapes.push(Shape::List(self.list(of)?));
        }
        if allows(OBJECT) {
            shapes.push(Shape::Record(self.record(of)?));
        }
        Ok(())
    }

    fn number(&mut self, number: Number) -> Result<Option<Number>> {
        if !self.numbers.contains_key(&number) {
            self.numbers.insert(number.clone(), number.clone().settle(self.budget)?);
        }
        Ok(self.numbers[&number].clone())
    }

    fn text(&mut self, text: Text) -> Result<Option<Text>> {
        self.budget.spend(text.size())?;
        if !self.texts.contains_key(&text) {
            self.texts.insert(text.clone(), text.clone().settle(self.budget)?);
        }
        Ok(self.texts[&text].clone())
    }

    fn list(&mut self, of: &Alternative<'a>) -> Result<List> {
        let prefix = (0..of.prefix_length()).map(|index| self.node(&of.item(index)));
        let prefix = prefix.collect::<Result<Vec<_>>>()?;
        Ok(List { rest: self.node(&of.item(prefix.len()))?, prefix, count: of.item_count() })
    }

    fn record(&mut self, of: &Alternative<'a>) -> Result<Record> {
        let required = HashSet::<&str>::from_iter(of.required_keys());
        let (mut members, mut seen) = (Vec::new(), HashSet::new());
        for key in of.values("properties").flat_map(keys).chain(of.required_keys()) {
            self.budget.spend(of.terms.len() + key.len() / 8)?;
            if seen.insert(key) {
                let terms = self.member(of, key)?;
                let (value, is_required) = (self.node(&terms)?, required.contains(key));
                members.push(Member { key: key.into(), value, is_required });
            }
        }
        let count = of.member_count();
        let is_open = of.invites_other_keys() || members.len() < *count.start() as usize;
        let others = match of.constants().next() {
            Some(_) => Vec::new(),
            None => self.others(of, &members, is_open)?,
        };
        Ok(Record { members, others, count })
    }

    /// What the value of a listed key has to meet.
    fn member(&mut self, of: &Alternative<'a>, key: &str) -> Result<Vec<Term<'a>>> {
        if of.forbids_key(key) {
            return Ok(vec![Term::Schema(&Value::Bool(false))]);
        }
        let mut terms = Vec::from_iter(of.constants().map(|value| Term::Equals(&value[key])));
        for schema in of.schemas() {
            let mut own = Vec::from_iter(schema["properties"].get(key));
            for (pattern, value) in schema["patternProperties"].as_object().into_iter().flatten() {
                let patterns = vec![pattern.clone()];
                let matching = Text { constant: Some(key.into()), patterns, ..Text::default() };
                own.extend(self.text(matching)?.map(|_| value));
            }
            if own.is_empty() {
                own.push(&schema["additionalProperties"]);
            }
            terms.extend(own.into_iter().map(Term::Schema));
        }
        Ok(terms)
    }

    /// The keys that are not listed: those of each pattern and, if `is_open`, the rest.
    fn others(
        &mut self,
        of: &Alternative<'a>,
        members: &[Member],
        is_open: bool,
    ) -> Result<Vec<(Text, Node)>> {
        let patterns = Vec::from_iter(of.values("patternProperties").flat_map(keys));
        let mut excluded = Vec::from_iter(members.iter().map(|member| member.key.clone()));
        excluded.extend(of.terms.iter().filter_map(|term| match *term {
            Term::Lacks(key) => Some(key.to_owned()),
            _ => None,
        }));
        let names = Vec::from_iter(of.values("propertyNames").map(Term::Schema));
        let names = self.expander.all_of(&names, self.budget)?;

        let mut others = Vec::new();
        for pattern in patterns.iter().copied().map(Some).chain(is_open.then_some(None)) {
            let terms = of.schemas().filter_map(|schema| {
                match (pattern, schema.get("patternProperties")) {
                    // Whether another schema's patterns match too is left to the validator.
                    (Some(pattern), Some(values)) => values.get(pattern),
                    _ => schema.get("additionalProperties"),
                }
            });
            let terms = Vec::from_iter(terms);
            if terms.iter().any(|&schema| schema == false) {
                continue;
            }
            let value = self.node(&Vec::from_iter(terms.into_iter().map(Term::Schema)))?;
            let allowed = names.iter().filter(|name| name.types & STRING != 0);
            for mut key in allowed.filter_map(Alternative::text) {
                key.excluded.clone_from(&excluded);
                match pattern {
                    Some(pattern) => key.patterns.push(pattern.into()),
                    None => key.excluded_patterns.extend(patterns.iter().map(|&it| it.into())),
                }
                others.extend(self.text(key)?.map(|key| (key, value)));
            }
        }
        Ok(others)
    }
}
