//! Reading `LoadOptions` and `GenerateOptions`.

use siskin_llm::{
    CacheType, Cancel, DeviceChoice, Draft, GenerateOptions, Grammar, JsonSchema, Model,
    ModelBuilder, SamplerOrder, Sampling,
};

use crate::boundary::Result;
use crate::fields::{Fields, Setter};

const LOAD_COUNTS: &[Setter<ModelBuilder, usize>] = &[
    ("threads", ModelBuilder::threads),
    ("contextSize", ModelBuilder::context_size),
    ("batchSize", ModelBuilder::batch_size),
    ("gpuLayers", ModelBuilder::gpu_layers),
    ("pictureTokens", ModelBuilder::picture_tokens),
];
const LOAD_SIZES: &[Setter<ModelBuilder, u64>] =
    &[("cacheMemory", ModelBuilder::cache_memory), ("expertMemory", ModelBuilder::expert_memory)];
const LOAD_FLAGS: &[Setter<ModelBuilder, bool>] = &[
    ("draftHead", ModelBuilder::draft_head),
    ("expandCodebooks", ModelBuilder::expand_codebooks),
    ("sharePrefixes", ModelBuilder::share_prefixes),
];
const LOAD_TEXTS: &[Setter<ModelBuilder, String>] = &[
    ("kernels", ModelBuilder::kernels),
    ("deviceCache", ModelBuilder::device_cache),
    ("chatTemplate", ModelBuilder::chat_template),
    ("packedCache", ModelBuilder::packed_cache),
    ("projector", ModelBuilder::projector),
];

const GENERATE_COUNTS: &[Setter<GenerateOptions, usize>] = &[
    ("maxTokens", GenerateOptions::max_tokens),
    ("logprobs", GenerateOptions::logprobs),
    ("promptLogprobs", GenerateOptions::prompt_logprobs),
];
const GENERATE_FLAGS: &[Setter<GenerateOptions, bool>] = &[
    ("splitReasoning", GenerateOptions::split_reasoning),
    ("ignoreEos", GenerateOptions::ignore_eos),
    ("controlTokens", GenerateOptions::control_tokens),
];

const SAMPLING_COUNTS: &[Setter<Sampling, usize>] = &[
    ("topK", Sampling::top_k),
    ("minKeep", Sampling::min_keep),
    ("repeatLastN", Sampling::repeat_last_n),
    ("dryAllowedLength", Sampling::dry_allowed_length),
    ("dryPenaltyLastN", Sampling::dry_penalty_last_n),
    ("mirostat", |sampling, version| sampling.mirostat(version.try_into().unwrap_or(u8::MAX))),
];
const SAMPLING_FLOATS: &[Setter<Sampling, f32>] = &[
    ("temperature", Sampling::temperature),
    ("topP", Sampling::top_p),
    ("minP", Sampling::min_p),
    ("repeatPenalty", Sampling::repeat_penalty),
    ("presencePenalty", Sampling::presence_penalty),
    ("frequencyPenalty", Sampling::frequency_penalty),
    ("topNsigma", Sampling::top_n_sigma),
    ("typicalP", Sampling::typical_p),
    ("xtcProbability", Sampling::xtc_probability),
    ("xtcThreshold", Sampling::xtc_threshold),
    ("dynatempRange", Sampling::dynatemp_range),
    ("dynatempExponent", Sampling::dynatemp_exponent),
    ("dryMultiplier", Sampling::dry_multiplier),
    ("dryBase", Sampling::dry_base),
    ("mirostatTau", Sampling::mirostat_tau),
    ("mirostatEta", Sampling::mirostat_eta),
];

/// Reads a `LoadOptions`, but for its listener.
pub fn model_builder(mut fields: Fields) -> Result<ModelBuilder> {
    let mut builder = fields.apply(Model::builder(), Fields::count, LOAD_COUNTS)?;
    builder = fields.apply(builder, Fields::long, LOAD_SIZES)?;
    builder = fields.apply(builder, Fields::flag, LOAD_FLAGS)?;
    builder = fields.apply(builder, Fields::text, LOAD_TEXTS)?;
    if let Some(name) = fields.text("device")? {
        builder = builder.device(name.parse::<DeviceChoice>()?);
    }
    if let Some(other) = fields.model("sharesThreadsWith")? {
        builder = builder.context(other.context().clone());
    }
    if let Some(names) = fields.texts("cacheTypes")? {
        builder = builder.cache_types(cache_type(&names[0])?, cache_type(&names[1])?);
    }
    let scales = fields.floats("adapterScales")?.unwrap_or_default();
    for (path, scale) in fields.texts("adapters")?.unwrap_or_default().into_iter().zip(scales) {
        builder = builder.adapter(path, scale);
    }
    Ok(builder)
}

fn cache_type(name: &str) -> siskin_llm::Result<CacheType> {
    Ok(name.parse()?)
}

/// Reads a `GenerateOptions`. The flag stops the compiling of a schema, too.
pub fn generate_options(
    mut fields: Fields,
    model: &Model,
    cancel: &Cancel,
) -> Result<GenerateOptions> {
    let mut options = GenerateOptions::new().sampling(sampling(&mut fields)?);
    options = fields.apply(options, Fields::count, GENERATE_COUNTS)?;
    options = fields.apply(options, Fields::flag, GENERATE_FLAGS)?;
    for stop in fields.texts("stops")?.unwrap_or_default() {
        options = options.stop(stop);
    }
    if let Some(json) = fields.text("jsonSchema")? {
        options = options.json_schema(&JsonSchema::with_cancel(model, &json, cancel)?);
    }
    if let Some(gbnf) = fields.text("grammar")? {
        options = options.grammar(&Grammar::from_gbnf(model, &gbnf)?);
    }
    if let Some(scales) = fields.floats("adapterScales")? {
        options = options.adapter_scales(&scales);
    }
    if fields.flag("drafts")?.is_some() {
        options = options.draft(&draft(&mut fields, model)?);
    }
    Ok(options)
}

fn draft(fields: &mut Fields, target: &Model) -> Result<Draft> {
    let mut draft = match fields.model("draftModel")? {
        Some(small) => Draft::model(target, &small)?,
        None => Draft::ngrams(),
    };
    if let Some(tokens) = fields.count("draftMaxTokens")? {
        draft = draft.max_tokens(tokens);
    }
    if let Some(chance) = fields.float("draftMinChance")? {
        draft = draft.min_chance(chance);
    }
    Ok(draft)
}

fn sampling(fields: &mut Fields) -> Result<Sampling> {
    let mut sampling = fields.apply(Sampling::new(), Fields::count, SAMPLING_COUNTS)?;
    sampling = fields.apply(sampling, Fields::float, SAMPLING_FLOATS)?;
    if let Some(seed) = fields.long("seed")? {
        sampling = sampling.seed(seed);
    }
    if let Some(texts) = fields.texts("drySequenceBreakers")? {
        sampling = sampling.dry_sequence_breakers(texts);
    }
    if let Some(names) = fields.texts("samplers")? {
        sampling = sampling.samplers(SamplerOrder::from_names(names)?);
    }
    let biases = fields.floats("biases")?.unwrap_or_default();
    for (token, bias) in fields.tokens("biasedTokens")?.unwrap_or_default().into_iter().zip(biases)
    {
        sampling = sampling.logit_bias(token, bias);
    }
    sampling.check()?;
    Ok(sampling)
}
