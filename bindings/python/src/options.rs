//! From keyword arguments to the options of an answer.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use siskin_llm::{Draft, GenerateOptions, Grammar, JsonSchema, Model, SamplerOrder, Sampling};

use crate::call;
use crate::convert::Argument;
use crate::error::{Result, invalid_input};
use crate::handle::Handle;
use crate::loaded::Loaded;

pub fn generate_options(model: &Model, given: &[Argument<'_>]) -> Result<GenerateOptions> {
    let (mut options, mut sampling) = (GenerateOptions::new(), Sampling::new());
    for option in given {
        let (py, model) = (option.value.py(), model.clone());
        options = match &*option.name {
            "adapter_scales" => options.adapter_scales(&option.get::<Vec<f32>>()?),
            "control_tokens" => options.control_tokens(option.get()?),
            "draft" => options.draft(&*option.get::<Handle<Draft>>()?.get(py)?),
            "grammar" => {
                let source: String = option.get()?;
                options.grammar(&call::run(py, move |_| Ok(Grammar::from_gbnf(&model, &source)?))?)
            }
            "ignore_eos" => options.ignore_eos(option.get()?),
            "json_schema" => {
                let source: String = option.get()?;
                options.json_schema(&call::run(py, move |worker| {
                    Ok(JsonSchema::with_cancel(&model, &source, &worker.cancel)?)
                })?)
            }
            "logprobs" => options.logprobs(option.get()?),
            "max_tokens" => options.max_tokens(option.get()?),
            "prompt_logprobs" => options.prompt_logprobs(option.get()?),
            "split_reasoning" => options.split_reasoning(option.get()?),
            "stop" => option.get::<Vec<String>>()?.into_iter().fold(options, GenerateOptions::stop),
            _ => {
                sampling = set_sampling(sampling, option)?;
                options
            }
        };
    }
    sampling.check()?;
    Ok(options.sampling(sampling))
}

fn set_sampling(sampling: Sampling, option: &Argument<'_>) -> Result<Sampling> {
    macro_rules! numbers {
        ($($name:ident)*) => {
            match &*option.name {
                $(stringify!($name) => sampling.$name(option.get()?),)*
                _ => return Err(option.unknown()),
            }
        };
    }
    Ok(match &*option.name {
        "dry_sequence_breakers" => sampling.dry_sequence_breakers(option.get::<Vec<String>>()?),
        "logit_bias" => {
            let biases = option.get::<BTreeMap<u32, f32>>()?.into_iter();
            biases.fold(sampling, |sampling, (token, bias)| sampling.logit_bias(token, bias))
        }
        "samplers" => sampling.samplers(SamplerOrder::from_names(option.get::<Vec<String>>()?)?),
        _ => numbers! {
            seed temperature top_k top_p min_p typical_p top_n_sigma min_keep
            repeat_last_n repeat_penalty presence_penalty frequency_penalty
            dry_multiplier dry_base dry_allowed_length dry_penalty_last_n
            xtc_probability xtc_threshold dynatemp_range dynatemp_exponent
            mirostat mirostat_tau mirostat_eta
        },
    })
}

/// `models` are the target and the small one.
pub fn new_draft(
    py: Python<'_>,
    models: Option<(Handle<Loaded>, Handle<Loaded>)>,
    max_tokens: Option<usize>,
    min_chance: Option<f32>,
) -> Result<Handle<Draft>> {
    if let Some(chance) = min_chance.filter(|chance| !(0.0..=1.0).contains(chance)) {
        return Err(invalid_input(format!("min_chance must be from 0 to 1, not {chance}")));
    }
    let draft = match &models {
        Some((target, small)) => Draft::model(&target.model(py)?, &small.model(py)?)?,
        None => Draft::ngrams(),
    };
    let draft = max_tokens.into_iter().fold(draft, Draft::max_tokens);
    let draft = min_chance.into_iter().fold(draft, Draft::min_chance);
    Ok(if models.is_some() { Handle::new("draft", draft) } else { Handle::plain("draft", draft) })
}
