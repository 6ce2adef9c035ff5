//! The grammars of tool calls.

mod fitting;
mod lenient;

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;

use siskin_ggml::Cancel;

use self::lenient::Lenient;
use super::{Tool, Toolbox};
use crate::grammar::{Compiler, Grammar, Lark, quote};
use crate::schema::{Budget, Graph, Schema, Validator};
use crate::{ErrorKind, Result};

/// When the grammar of calls applies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trigger {
    /// From the start: the answer is all calls, as the model was trained to write them.
    Start,
    /// After each opening marker. Only a strict tool's arguments have to fit its schema.
    Marker,
}

pub(crate) struct CallGrammar {
    pub grammar: Grammar,
    /// For each tool whose arguments have to fit, by its name.
    pub validators: HashMap<String, Validator>,
}

/// A tool, and its arguments unless any will do.
type Callable<'a> = (&'a Tool, Option<&'a Graph>);

impl Toolbox {
    /// A tool that is not strict never makes this fail for the others.
    pub fn compile(
        &self,
        compiler: &Arc<Compiler>,
        trigger: Trigger,
        cancel: Option<&Cancel>,
    ) -> Result<CallGrammar> {
        let mut budget = Budget::new(cancel);
        let schemas = self.schemas(trigger, &mut budget)?;
        let graph = |tool: &Tool| schemas.get(&tool.name).map(|schema| &schema.graph);
        let mut tools = Vec::from_iter(self.tools.iter().map(|tool| (tool, graph(tool))));
        let grammar = |tools: &[Callable<'_>]| {
            budget.check_cancel()?;
            self.grammar(tools, compiler, trigger)
        };
        // Where the grammar has no room for a tool's schema, only its validator enforces it.
        let grammar = grammar(&tools).or_else(|_| {
            for tool in tools.iter_mut().filter(|(_, graph)| graph.is_some()) {
                match grammar(slice::from_ref(tool)) {
                    Err(error) if self.needs_schema(tool.0) => return Err(tool.0.blame(error)),
                    Err(_) => tool.1 = None,
                    Ok(_) => {}
                }
            }
            grammar(&tools).or_else(|_| {
                let lax = tools.iter_mut().filter(|(tool, _)| !self.needs_schema(tool));
                lax.for_each(|(_, graph)| *graph = None);
                grammar(&tools).map_err(|error| error.about("the tools"))
            })
        })?;
        let validators = schemas.into_iter().map(|(name, schema)| (name, schema.validator));
        Ok(CallGrammar { grammar, validators: validators.collect() })
    }

    /// The schemas that arguments have to fit, by their tool's name.
    fn schemas(&self, trigger: Trigger, budget: &mut Budget) -> Result<HashMap<String, Schema>> {
        let tools = self.tools.iter().filter(|tool| tool.is_strict || trigger == Trigger::Start);
        let (mut tools, mut schemas) = (Vec::from_iter(tools), HashMap::new());
        // Strict tools have the first claim on the budget.
        tools.sort_by_key(|tool| !tool.is_strict);
        for tool in tools {
            budget.renew();
            match Schema::new(&tool.parameters, budget).map_err(|error| tool.blame(error)) {
                Ok(schema) => drop(schemas.insert(tool.name.clone(), schema)),
                Err(error) => {
                    let is_unusable =
                        matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported);
                    if self.needs_schema(tool) || !is_unusable {
                        return Err(error);
                    }
                    log::warn!("{error}; any arguments are allowed");
                }
            }
        }
        Ok(schemas)
    }

    /// Whether a schema that cannot be used is an error, rather than a reason to allow any arguments.
    fn needs_schema(&self, tool: &Tool) -> bool {
        tool.is_strict || self.tools.len() == 1
    }

    fn grammar(
        &self,
        tools: &[Callable<'_>],
        compiler: &Arc<Compiler>,
        trigger: Trigger,
    ) -> Result<Grammar> {
        let (format, mut lark) = (self.format, Lark::new(compiler));
        let lenient = Lenient::new(&mut lark, format);
        let arguments = Vec::from_iter(tools.iter().map(|&(tool, graph)| {
            (tool.name.as_str(), graph.map(|graph| fitting::arguments(&mut lark, format, graph)))
        }));
        if trigger == Trigger::Marker {
            let calls = lenient.calls(&mut lark, &arguments);
            return lark.compile(&calls);
        }

        let choices = Vec::from_iter(arguments.iter().map(|(name, arguments)| {
            let head = lark.markup(&[format.before_name, name, format.after_name].concat());
            format!("{head} {}", arguments.as_ref().unwrap_or(&lenient.arguments))
        }));
        let call =
            lark.rule(&format!("({}) {}", choices.join(" | "), quote(format.after_arguments)));
        let more = match self.allows_several {
            true => format!("({} {call})*", lark.markup(&format.between_calls())),
            false => String::new(),
        };
        let [open, close] = [format.open, format.close].map(|markup| lark.markup(markup));
        lark.compile_answer(&format!("{open} {} {call} {more} {close}", quote(format.after_open)))
    }
}
