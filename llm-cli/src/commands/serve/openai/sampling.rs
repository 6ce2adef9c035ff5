//! The fields that say how tokens are chosen.

use std::collections::BTreeMap;

use serde_json::Value;
use siskin_llm::{EncodeOptions, SamplerOrder, Sampling, Tokenizer};

use crate::builder::set;
use crate::commands::serve::error::{ApiError, Result};
use crate::commands::serve::fields::{Fields, MOST_TEXT_BYTES};

/// Biases cost time at every token, on the thread that all requests share.
const MOST_BIASES: usize = 1024;

/// Lays a request's settings over the server's.
pub fn read(fields: &Fields, tokenizer: &Tokenizer, mut sampling: Sampling) -> Result<Sampling> {
    type Setter<T> = fn(Sampling, T) -> Sampling;
    let numbers: [(&str, Setter<f32>); _] = [
        ("temperature", Sampling::temperature),
        ("dynatemp_range", Sampling::dynatemp_range),
        ("dynatemp_exponent", Sampling::dynatemp_exponent),
        ("top_p", Sampling::top_p),
        ("min_p", Sampling::min_p),
        ("typical_p", Sampling::typical_p),
        ("top_n_sigma", Sampling::top_n_sigma),
        ("xtc_probability", Sampling::xtc_probability),
        ("xtc_threshold", Sampling::xtc_threshold),
        // vLLM's name for the next.
        ("repetition_penalty", Sampling::repeat_penalty),
        ("repeat_penalty", Sampling::repeat_penalty),
        ("presence_penalty", Sampling::presence_penalty),
        ("frequency_penalty", Sampling::frequency_penalty),
        ("dry_multiplier", Sampling::dry_multiplier),
        ("dry_base", Sampling::dry_base),
        ("mirostat_tau", Sampling::mirostat_tau),
        ("mirostat_eta", Sampling::mirostat_eta),
    ];
    for (name, setter) in numbers {
        sampling = set(sampling, setter, fields.get(name)?);
    }
    sampling = set(sampling, Sampling::top_k, fields.count("top_k")?);
    sampling = set(sampling, Sampling::min_keep, fields.get("min_keep")?);
    sampling = set(sampling, Sampling::repeat_last_n, fields.count("repeat_last_n")?);
    sampling = set(sampling, Sampling::dry_allowed_length, fields.get("dry_allowed_length")?);
    sampling = set(sampling, Sampling::dry_penalty_last_n, fields.count("dry_penalty_last_n")?);
    let breakers = fields.texts("dry_sequence_breakers")?;
    sampling = set(sampling, Sampling::dry_sequence_breakers, breakers);
    sampling = set(sampling, Sampling::mirostat, fields.get("mirostat")?);
    sampling = set(sampling, Sampling::samplers, order(fields)?);
    // To llama.cpp's clients, -1 is no seed. Other negative seeds wrap round.
    let seed = fields.get::<i128>("seed")?.filter(|&seed| seed != -1);
    sampling = set(sampling, Sampling::seed, seed.map(|seed| seed as u64));

    let biases = fields.raw("logit_bias").map(|given| biases(given, tokenizer)).transpose();
    let biases = biases.map_err(|fault| ApiError::in_field("logit_bias", fault))?;
    let biases = biases.into_iter().flatten();
    Ok(biases.fold(sampling, |sampling, (token, bias)| sampling.logit_bias(token, bias)))
}

fn order(fields: &Fields) -> Result<Option<SamplerOrder>> {
    let order = match fields.raw("samplers").and_then(Value::as_str) {
        Some("") => None,
        Some(letters) => Some(SamplerOrder::from_letters(letters)),
        None => fields.texts("samplers")?.map(SamplerOrder::from_names),
    };
    order.transpose().map_err(|error| ApiError::in_field("samplers", error))
}

/// Reads OpenAI's object, or llama.cpp's list of pairs. There, a text stands for each of its tokens,
/// and `false` rules a token out.
fn biases(given: &Value, tokenizer: &Tokenizer) -> std::result::Result<BTreeMap<u32, f32>, String> {
    let (mut biases, mut count) = (BTreeMap::new(), 0);
    let mut add = |target: &Value, bias: &Value| {
        let bias = match bias {
            Value::Bool(false) => f32::NEG_INFINITY,
            _ => bias.as_f64().ok_or("a bias must be a number, or false")? as f32,
        };
        for token in tokens(target, tokenizer)? {
            *biases.entry(token).or_default() += bias;
            count += 1;
        }
        if count > MOST_BIASES { Err(format!("the limit is {MOST_BIASES} tokens")) } else { Ok(()) }
    };
    let wrong_form = || Err("expected {\"TOKEN\": BIAS} or [[TOKEN, BIAS]]".to_owned());
    match given {
        Value::Object(all) => all.iter().try_for_each(|(key, bias)| {
            add(&key.parse::<i64>().map_or_else(|_| key.as_str().into(), Value::from), bias)
        }),
        Value::Array(all) => {
            all.iter().try_for_each(|pair| match pair.as_array().map(|it| &it[..]) {
                Some([target, bias]) => add(target, bias),
                _ => wrong_form(),
            })
        }
        _ => wrong_form(),
    }?;
    Ok(biases)
}

fn tokens(target: &Value, tokenizer: &Tokenizer) -> std::result::Result<Vec<u32>, String> {
    match target.as_str() {
        Some(text) if text.len() > MOST_TEXT_BYTES => {
            Err(format!("the limit is {MOST_TEXT_BYTES} bytes in a text"))
        }
        Some(text) => {
            let options = EncodeOptions::new().add_bos(false);
            tokenizer.encode(text, &options).map_err(|error| error.to_string())
        }
        None => match target.as_u64().map(u32::try_from) {
            Some(Ok(token)) => Ok(vec![token]),
            _ => Err(format!("{target} is neither a token nor a text")),
        },
    }
}
