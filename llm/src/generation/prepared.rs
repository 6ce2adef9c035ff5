//! A request that has been checked and tokenised, and is ready to start in any session.

use super::GenerateOptions;
use crate::chat::{EncodedPrompt, Reply};
use crate::draft::Drafter;
use crate::network::AdapterScales;
use crate::sampling::Sampler;
use crate::structured::StructuredOutput;
use crate::{Cancel, Error, ErrorKind, Model, Prompt, Result};

/// Making one tokenises the prompt, compiles the grammar and checks the options. It does not need
/// the model's lock, so any thread may do it while passes run.
pub(crate) struct PreparedRequest {
    pub(super) model: Model,
    pub(super) prompt: EncodedPrompt,
    pub(super) options: GenerateOptions,
    pub(super) sampler: Sampler,
    pub(super) structured: StructuredOutput,
    pub(super) reply: Reply,
    pub(super) drafter: Option<Drafter>,
    pub scales: Option<AdapterScales>,
}

impl PreparedRequest {
    pub fn new(model: &Model, prompt: &Prompt, options: &GenerateOptions) -> Result<Self> {
        let sampler = model.sampler(&options.sampling.for_choice(options.choice))?;
        let biased = options.sampling.biased_tokens();
        model.check_tokens(&biased).map_err(|error| error.about("the logit bias"))?;
        let scales = options.adapter_scales.as_ref().map(|it| model.scales(it)).transpose()?;
        let encoded = model.encode(prompt, options.cancel.as_ref())?;
        if options.prompt_logprobs.is_some() && !encoded.pictures.is_empty() {
            return Err(Error::invalid_input("a prompt with pictures cannot be scored"));
        }

        let mut options = options.clone();
        let structured = match structured_output(model, prompt, &options) {
            // The answer ends as cancelled, even if the caller's flag is lowered before it starts.
            Err(error) if error.kind() == ErrorKind::Cancelled => {
                options.cancel.insert(Cancel::new()).cancel();
                StructuredOutput::default()
            }
            structured => structured?,
        };
        let has_schema = options.schema.is_some();
        let mut reply = match structured.is_eager() {
            true if options.grammar.is_some() => Reply::verbatim(prompt),
            true => Reply::constrained(prompt),
            false => Reply::new(prompt, options.split_reasoning, options.control_tokens),
        };
        if let Some(toolbox) = prompt.toolbox() {
            reply = reply.with_calls(toolbox, has_schema);
        }
        if has_schema {
            options.stops.clear();
        }
        let drafter = options.draft.as_ref().map(|it| Drafter::new(it, model, &encoded.tokens));
        let model = model.clone();
        Ok(Self { model, prompt: encoded, options, sampler, structured, reply, drafter, scales })
    }

    pub fn tokens(&self) -> &[u32] {
        &self.prompt.tokens
    }

    pub fn is_cancelled(&self) -> bool {
        self.options.cancel.as_ref().is_some_and(Cancel::is_cancelled)
    }
}

fn structured_output(
    model: &Model,
    prompt: &Prompt,
    options: &GenerateOptions,
) -> Result<StructuredOutput> {
    let schema = options.schema.as_ref().map(|schema| &schema.0);
    let (tools, cancel) = (prompt.toolbox().map(AsRef::as_ref), options.cancel.as_ref());
    let thought = prompt.possible_thought();
    match (&options.grammar, schema.is_some() || tools.is_some()) {
        (None, false) => Ok(StructuredOutput::default()),
        (None, true) => {
            StructuredOutput::new(&model.grammar_compiler()?, schema, tools, thought, cancel)
        }
        (Some(grammar), false) => StructuredOutput::of(&model.grammar_compiler()?, &grammar.0),
        (Some(_), true) => Err(Error::invalid_input("a grammar cannot go with a schema or tools")),
    }
}
