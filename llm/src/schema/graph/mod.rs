//! The values that a schema allows, as a graph in which every path leads to a value.

mod build;

use std::ops::RangeInclusive;

use super::Budget;
use super::document::References;
use super::number::Number;
use super::text::Text;
use crate::grammar::regex::UNBOUNDED;
use crate::{Error, Result};

/// The index of a set of values in a [`Graph`].
pub(crate) type Node = usize;

#[derive(Debug)]
pub(crate) struct Graph {
    nodes: Vec<Vec<Shape>>,
}

#[derive(Debug)]
pub(crate) enum Shape {
    Null,
    Boolean(bool),
    Number(Number),
    Text(Text),
    List(List),
    Record(Record),
}

#[derive(Debug)]
pub(crate) struct List {
    pub prefix: Vec<Node>,
    pub rest: Node,
    pub count: RangeInclusive<u32>,
}

#[derive(Debug)]
pub(crate) struct Record {
    pub members: Vec<Member>,
    /// The keys that may follow the members, and their values.
    pub others: Vec<(Text, Node)>,
    pub count: RangeInclusive<u32>,
}

#[derive(Debug)]
pub(crate) struct Member {
    pub key: String,
    pub value: Node,
    pub is_required: bool,
}

impl Graph {
    pub const ROOT: Node = 0;

    pub(super) fn new(references: &References<'_>, budget: &mut Budget) -> Result<Self> {
        let mut graph = Self { nodes: build::nodes(references, budget, false)? };
        graph.prune(budget)?;
        if graph.shapes(Self::ROOT).is_empty() {
            return Err(Error::invalid_input(
                "no value can fit it; look for keywords that contradict each other, \
                 such as a minimum above a maximum",
            ));
        }
        Ok(graph)
    }

    /// Goes no deeper than the root's own items and members.
    pub(super) fn outline(references: &References<'_>, budget: &mut Budget) -> Result<Self> {
        Ok(Self { nodes: build::nodes(references, budget, true)? })
    }

    pub fn shapes(&self, node: Node) -> &[Shape] {
        &self.nodes[node]
    }

    /// The objects that the root allows.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.shapes(Self::ROOT).iter().filter_map(|shape| match shape {
            Shape::Record(record) => Some(record),
            _ => None,
        })
    }

    /// Removes whatever has no finite value, since a model that began it could not go on.
    fn prune(&mut self, budget: &mut Budget) -> Result<()> {
        let mut has_value = vec![false; self.nodes.len()];
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            for (node, shapes) in self.nodes.iter().enumerate().rev() {
                if !has_value[node] {
                    budget.spend(shapes.iter().map(Shape::size).sum())?;
                    has_value[node] = shapes.iter().any(|shape| shape.has_value(&has_value));
                    is_growing |= has_value[node];
                }
            }
        }
        for shapes in &mut self.nodes {
            shapes.retain(|shape| shape.has_value(&has_value));
            for shape in shapes {
                match shape {
                    Shape::List(list) => list.count = list.possible_count(&has_value),
                    Shape::Record(record) => {
                        record.members.retain(|member| has_value[member.value]);
                        record.others.retain(|&(_, value)| has_value[value]);
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl Shape {
    fn size(&self) -> usize {
        match self {
            Self::List(list) => 1 + list.prefix.len(),
            Self::Record(record) => 1 + record.members.len() + record.others.len(),
            _ => 1,
        }
    }

    fn has_value(&self, has_value: &[bool]) -> bool {
        match self {
            Self::List(list) => !list.possible_count(has_value).is_empty(),
            Self::Record(Record { members, others, count }) => {
                let mut required = members.iter().filter(|member| member.is_required);
                let least = required.clone().count() as u32;
                let most = match others.iter().any(|&(_, value)| has_value[value]) {
                    true => UNBOUNDED,
                    false => members.iter().filter(|it| has_value[it.value]).count() as u32,
                };
                required.all(|member| has_value[member.value])
                    && least.max(*count.start()) <= most.min(*count.end())
            }
            _ => true,
        }
    }
}

impl List {
    fn possible_count(&self, has_value: &[bool]) -> RangeInclusive<u32> {
        let dead_end = self.prefix.iter().chain([&self.rest]).position(|&item| !has_value[item]);
        *self.count.start()..=dead_end.map_or(UNBOUNDED, |at| at as u32).min(*self.count.end())
    }
}
