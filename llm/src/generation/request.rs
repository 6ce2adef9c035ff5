//! An answer that is ready to start, in whichever session.

use std::sync::Arc;

use super::GenerateOptions;
use crate::chat::{EncodedPrompt, Reply};
use crate::draft::Drafter;
use crate::grammar::Constraint;
use crate::sampling::Sampler;
use crate::tools::{CallReader, Toolbox};
use crate::{Model, Prompt, Result};

/// Making one is all the slow work that needs no pass, and finds all that can be wrong with a prompt
/// and its options. Any thread may do it.
pub(crate) struct Request {
    pub(super) model: Model,
    pub(super) prompt: EncodedPrompt,
    pub(super) options: GenerateOptions,
    pub(super) sampler: Sampler,
    pub(super) constraint: Option<Constraint>,
    pub(super) reply: Reply,
    pub(super) drafter: Option<Drafter>,
}

impl Request {
    pub fn new(model: &Model, prompt: &Prompt, options: &GenerateOptions) -> Result<Self> {
        let sampler = model.sampler(&options.sampling)?;
        let biased = options.sampling.biased_tokens();
        model.check_tokens(&biased).map_err(|error| error.about("the logit bias"))?;
        let encoded = model.encode(prompt)?;

        let constraint = constraint(model, prompt, options)?;
        let has_schema = options.schema.is_some();
        let mut reply = match constraint {
            Some(_) => Reply::constrained(prompt),
            None => Reply::new(prompt, options.split_reasoning, options.control_tokens),
        };
        if let Some(toolbox) = prompt.toolbox() {
            reply = reply.with_calls(CallReader::new(Arc::clone(toolbox), has_schema));
        }
        let mut options = options.clone();
        if has_schema {
            options.stops.clear();
        }
        let drafter = options.draft.as_ref().map(|it| Drafter::new(it, model, &encoded.tokens));
        let model = model.clone();
        Ok(Self { model, prompt: encoded, options, sampler, constraint, reply, drafter })
    }

    pub fn tokens(&self) -> &[u32] {
        &self.prompt.tokens
    }
}

/// With both a schema and tools, the answer is either JSON or calls, unless a call is required.
fn constraint(
    model: &Model,
    prompt: &Prompt,
    options: &GenerateOptions,
) -> Result<Option<Constraint>> {
    let calls =
        |tools: &Toolbox, allows_text| tools.grammar(&model.grammar_compiler()?, allows_text);
    let grammars = match (prompt.toolbox(), options.schema.clone()) {
        (Some(tools), _) if tools.is_required() => vec![calls(tools, false)?],
        (Some(tools), Some(schema)) => vec![calls(tools, false)?, schema.0],
        (Some(tools), None) if tools.is_strict() => vec![calls(tools, true)?],
        (None, Some(schema)) => vec![schema.0],
        (_, None) => return Ok(None),
    };
    Constraint::new(&model.grammar_compiler()?, &grammars, prompt.possible_thought()).map(Some)
}
