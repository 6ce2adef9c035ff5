//! What a model's file says about sampling.

use siskin_ggml::Gguf;

use super::{SamplerOrder, Sampling};
use crate::Result;

const SUPPRESSED: &str = "tokenizer.ggml.suppress_tokens";

impl Sampling {
    /// What a file recommends. Advice that cannot be followed does not keep a model from running.
    pub(crate) fn from_gguf(file: &Gguf) -> Self {
        let defaults = recommended(file).unwrap_or_else(|error| {
            log::warn!("ignoring the file's sampling defaults: {error}");
            Self::new()
        });
        let suppressed = file.get_opt::<Vec<i64>>(SUPPRESSED).unwrap_or_else(|error| {
            log::warn!("ignoring the file's suppressed tokens: {error}");
            None
        });
        let ids = suppressed.into_iter().flatten().filter_map(|id| u32::try_from(id).ok());
        Self { suppressed: ids.collect(), ..defaults }
    }

    /// Fills in what is unset from a file's settings, and rules out the tokens that it suppresses.
    pub(super) fn or_file(mut self, file: &Self) -> Self {
        self.biases.extend(file.suppressed.iter().map(|&token| (token, f32::NEG_INFINITY)));
        Self {
            samplers: self.samplers.or_else(|| file.samplers.clone()),
            temperature: self.temperature.or(file.temperature),
            top_k: self.top_k.or(file.top_k),
            top_p: self.top_p.or(file.top_p),
            min_p: self.min_p.or(file.min_p),
            repeat_last_n: self.repeat_last_n.or(file.repeat_last_n),
            repeat_penalty: self.repeat_penalty.or(file.repeat_penalty),
            xtc_probability: self.xtc_probability.or(file.xtc_probability),
            xtc_threshold: self.xtc_threshold.or(file.xtc_threshold),
            mirostat: self.mirostat.or(file.mirostat),
            mirostat_tau: self.mirostat_tau.or(file.mirostat_tau),
            mirostat_eta: self.mirostat_eta.or(file.mirostat_eta),
            ..self
        }
    }
}

fn recommended(file: &Gguf) -> Result<Sampling> {
    let key = |name| format!("general.sampling.{name}");
    let number = |name| file.get_opt::<f32>(&key(name));
    // A negative count means no limit.
    let count = |name| -> Result<Option<usize>> {
        let count = file.get_opt::<i64>(&key(name))?;
        Ok(count.map(|count| usize::try_from(count).unwrap_or(usize::MAX)))
    };
    let sequence = file.get_opt::<&str>(&key("sequence"))?.filter(|names| !names.is_empty());
    let sampling = Sampling {
        samplers: sequence.map(|names| SamplerOrder::from_names(names.split(';'))).transpose()?,
        temperature: number("temp")?,
        top_k: count("top_k")?,
        top_p: number("top_p")?,
        min_p: number("min_p")?,
        repeat_last_n: count("penalty_last_n")?,
        repeat_penalty: number("penalty_repeat")?,
        xtc_probability: number("xtc_probability")?,
        xtc_threshold: number("xtc_threshold")?,
        mirostat: file.get_opt(&key("mirostat"))?,
        mirostat_tau: number("mirostat_tau")?,
        mirostat_eta: number("mirostat_eta")?,
        ..Sampling::new()
    };
    sampling.check()?;
    Ok(sampling)
}
