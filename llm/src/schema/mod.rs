//! JSON Schema, for constrained decoding.
//!
//! A schema becomes a [`Graph`] of the values that it allows, from which [`Rules`] writes a grammar
//! in JSON or in a model's own notation. Some keywords are beyond any grammar, so the graph may
//! allow too much, and a [`Validator`] has the last word on a finished value.
//!
//! llguidance has a compiler for schemas too. It rounds numbers to `f64`, changes the escapes in a
//! string that has a pattern, knows only JSON's notation, and cannot be bounded or cancelled.

mod budget;
mod document;
mod expand;
mod formats;
mod graph;
mod keywords;
mod number;
mod pattern;
mod quoting;
mod rules;
#[cfg(test)]
mod tests;
mod text;
mod validator;

use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::budget::Budget;
use self::document::Document;
pub(crate) use self::graph::{Graph, Node, Record, Shape};
pub(crate) use self::quoting::Quoting;
pub(crate) use self::rules::{Entry, Key, Notation, Rules};
pub(crate) use self::validator::Validator;
use crate::grammar::{Compiler, Grammar, Lark};
use crate::{Result, resources};

pub(crate) struct Schema {
    pub graph: Graph,
    pub validator: Validator,
}

/// A schema for an answer that is one value, in JSON.
#[derive(Debug)]
pub(crate) struct CompiledSchema {
    pub grammar: Grammar,
    pub validator: Validator,
}

impl Schema {
    pub fn new(json: &Value, budget: &mut Budget) -> Result<Self> {
        let objects = document::count_objects(json)?;
        resources::with_stack(resources::stack_for(objects), || {
            let document = Document::new(json, budget)?;
            document.with_references(budget, |references, budget| {
                let validator = Validator::new(&document, references, objects, budget)?;
                Ok(Self { graph: Graph::new(references, budget)?, validator })
            })
        })?
    }

    pub fn compile(self, compiler: &Arc<Compiler>) -> Result<CompiledSchema> {
        let mut lark = Lark::new(compiler);
        let value =
            Rules::write(&mut lark, &self.graph, Notation::JSON, |it| it.value(Graph::ROOT));
        Ok(CompiledSchema { grammar: lark.compile_answer(&value)?, validator: self.validator })
    }

    /// The graph of an object and its own members, for a schema that need not be valid.
    pub fn outline(json: &Value) -> Result<Graph> {
        let budget = &mut Budget::new(None);
        resources::with_stack(resources::stack_for(document::count_objects(json)?), || {
            Document::new(json, budget)?.with_references(budget, Graph::outline)
        })?
    }
}
