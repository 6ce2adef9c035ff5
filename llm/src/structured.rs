//! Structured output: which tokens an answer's schema and tools allow, and whether it fits at the end.

use std::collections::HashMap;
use std::sync::Arc;

use siskin_ggml::Cancel;

use crate::chat::Reply;
use crate::grammar::{Compiler, Constraint, Grammar};
use crate::schema::{CompiledSchema, Validator};
use crate::tools::{CallGrammar, CallReader, HARMONY_CALL, ToolCallPart, Toolbox, Trigger};
use crate::{Error, ErrorKind, Result, Tokenizer};

#[derive(Default)]
pub(crate) struct StructuredOutput {
    /// The grammar that applies now, outside a thought.
    constraint: Option<Constraint>,
    /// If text is free, the grammar that applies from each call's opening marker.
    lazy_grammar: Option<Grammar>,
    /// The fixed text of a call.
    markup: String,
    /// The schema of the text, and the text so far.
    schema: Option<(Arc<CompiledSchema>, String)>,
    /// The schemas that arguments have to fit, by their tool's name.
    parameters: HashMap<String, Validator>,
    /// The latest call's name, and its arguments so far.
    call: Option<(String, String)>,
}

/// The tokens that may come next.
pub(crate) enum Allowed<'a> {
    Any,
    AnyButEnd,
    /// A bit for each token.
    Only(&'a [u32]),
}

impl StructuredOutput {
    /// With both a schema and tools, the answer is either JSON or calls, unless a call is required.
    /// `thought` is the marker with which the model may begin one.
    pub fn new(
        compiler: &Arc<Compiler>,
        schema: Option<&Arc<CompiledSchema>>,
        tools: Option<&Toolbox>,
        thought: Option<&str>,
        cancel: Option<&Cancel>,
    ) -> Result<Self> {
        let (mut output, mut grammars) = (Self::default(), Vec::new());
        let is_required = tools.is_some_and(Toolbox::is_required);
        if let Some(schema) = schema.filter(|_| !is_required) {
            grammars.push(schema.grammar.clone());
            output.schema = Some((Arc::clone(schema), String::new()));
        }
        if let Some(tools) = tools {
            let is_lazy = !is_required && grammars.is_empty();
            let trigger = if is_lazy { Trigger::Marker } else { Trigger::Start };
            let CallGrammar { grammar, validators } = tools.compile(compiler, trigger, cancel)?;
            (output.parameters, output.markup) = (validators, tools.format().markup());
            match is_lazy {
                true => output.lazy_grammar = Some(grammar),
                false => grammars.push(grammar),
            }
        }
        if !grammars.is_empty() {
            output.constraint =
                Some(Constraint::new(compiler, &grammars, thought, &output.markup)?);
        }
        Ok(output)
    }

    /// For an answer that has only to fit a caller's grammar.
    pub fn of(compiler: &Arc<Compiler>, grammar: &Grammar) -> Result<Self> {
        let constraint = Constraint::new(compiler, std::slice::from_ref(grammar), None, "")?;
        Ok(Self { constraint: Some(constraint), ..Self::default() })
    }

    /// Whether one grammar holds the whole answer, apart from its thoughts.
    pub fn is_eager(&self) -> bool {
        self.constraint.is_some() && self.lazy_grammar.is_none()
    }

    /// Whether the answer is whole, and nothing could be added to it.
    pub fn is_complete(&self) -> bool {
        self.is_eager() && self.constraint.as_ref().is_some_and(Constraint::is_complete)
    }

    pub fn allowed(
        &mut self,
        reply: &Reply,
        end_tokens: &[u32],
        ignore_eos: bool,
    ) -> Result<Allowed<'_>> {
        let is_eager = self.is_eager();
        let ends_with_calls = || reply.calls_after(None).is_some_and(|calls| calls.has_called());
        Ok(match &mut self.constraint {
            // A thought is free, but has to lead to an answer.
            Some(_) if reply.is_thinking() && ends_with_calls() => Allowed::Any,
            Some(_) if reply.is_thinking() => Allowed::AnyButEnd,
            // A model may leave out the markup after its last arguments.
            Some(it) => Allowed::Only(it.allowed(end_tokens, !is_eager && ends_with_calls())?),
            None if ignore_eos => Allowed::AnyButEnd,
            None => Allowed::Any,
        })
    }

    /// Free text needs no mask. But one token can both open a call and go on to break its grammar.
    pub fn admits(&self, reply: &Reply, tokenizer: &Tokenizer, token: u32) -> Result<bool> {
        let Some(grammar) = &self.lazy_grammar else { return Ok(true) };
        let calls = reply.calls_after(Some((tokenizer, token)));
        for text in calls.iter().flat_map(CallReader::opened) {
            if Constraint::after(grammar, text, &self.markup)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes in a token that is no end token, once `reply` has. It was part of a thought if `is_thought`.
    pub fn push(&mut self, reply: &Reply, token: u32, is_thought: bool) -> Result<()> {
        match (&self.lazy_grammar, reply.calls()) {
            (Some(_), Some(calls)) if !calls.is_in_call() => self.constraint = None,
            (Some(grammar), Some(calls)) if let Some(text) = calls.opened().last() => {
                self.constraint = Constraint::after(grammar, text, &self.markup)?;
            }
            // gpt-oss begins a call in a header, which no grammar has seen.
            (None, Some(calls)) if is_thought && calls.is_in_call() => {
                self.constraint.iter_mut().try_for_each(|it| it.push_markup(HARMONY_CALL))?;
            }
            _ => {
                if let Some(constraint) = self.constraint.as_mut().filter(|_| !is_thought) {
                    constraint.push(token)?;
                }
            }
        }
        Ok(())
    }

    /// Takes in more of the answer. A call is validated when the next one begins.
    pub fn read(&mut self, text: &str, calls: &[ToolCallPart]) -> Result<()> {
        for part in calls {
            if let Some(name) = part.name() {
                self.check_call()?;
                self.call = Some((name.into(), String::new()));
            }
            self.call.iter_mut().for_each(|(_, arguments)| arguments.push_str(part.arguments()));
        }
        self.schema.iter_mut().for_each(|(_, so_far)| so_far.push_str(text));
        Ok(())
    }

    /// Validates an answer that was not cut short.
    pub fn check_whole(&self, reply: &Reply) -> Result<()> {
        if reply.calls().is_some_and(CallReader::is_unfinished) {
            return Err(Error::new(ErrorKind::InvalidAnswer, "the answer ends within a tool call"));
        }
        match self.schema.as_ref().filter(|_| self.call.is_none()) {
            Some((schema, text)) => schema
                .validator
                .check(text)
                .map_err(|it| it.about("the answer does not fit its schema")),
            None => self.check_call(),
        }
    }

    fn check_call(&self) -> Result<()> {
        let Some((name, arguments)) = &self.call else { return Ok(()) };
        let Some(validator) = self.parameters.get(name) else { return Ok(()) };
        let subject = format_args!("the call of {name:?} does not fit its parameters");
        validator.check(arguments).map_err(|error| error.about(subject))
    }
}
