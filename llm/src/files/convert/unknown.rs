//! The settings that no family reads: those that cannot change an answer, and those that might.

use serde_json::Value;

use super::json::Json;
use crate::Result;
use crate::files::unsupported;

/// Settings for training, for transformers' own running, or for vision and audio encoders, and
/// those that the tensors show anyway. A star stands for any start or end.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "_*", "architectures", "auto_map", "model_type", "*dtype", "*_version", "unsloth*", "is_llama_config",
    "transformers.js_config", "task_specific_params", "vocab_size", "*token_id", "*token_ids",
    "*token_index", "suppress_tokens",
    "*dropout", "*dropout_prob", "*dropout_rate", "*pdrop", "init*", "*_loss_coef", "aux_loss_alpha",
    "seq_aux", "router_jitter_noise", "pretraining_tp", "ep_size", "gradient_checkpointing",
    "rescale_prenorm_residual", "time_step_min", "time_step_max", "time_step_floor", "summary_*",
    "use_cache", "cache_implementation", "num_logits_to_keep", "output_*", "return_dict",
    "*chunk_size", "use_mamba_kernels", "residual_in_fp32",
    "attention_bias", "mlp_bias", "use_bias", "*conv_bias",
    "vision_*", "audio_*", "image_*", "video_*", "mm_*", "multimodal_*", "projector_*",
    "spatial_merge_size", "scale_factor", "downsample_factor", "*_tiles", "tile_size", "use_thumbnail",
    "*_image_tokens", "max_num_patches", "max_pixels_tolerance", "encoder_patch_size",
    "do_image_splitting", "use_image_special_tokens",
    "id2label", "label2id", "num_labels", "problem_type", "classifier_*", "pooler_*",
];

/// What old versions of transformers saved with every model, whether or not it has a use for them.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "add_cross_attention", "chunk_size_feed_forward", "diversity_penalty", "do_sample", "early_stopping",
    "*no_repeat_ngram_size", "is_decoder", "is_encoder_decoder", "length_penalty", "max_length",
    "min_length", "num_beam*", "num_return_sequences", "pruned_heads", "remove_invalid_values",
    "repetition_penalty", "return_dict_in_generate", "temperature", "tf_legacy_loss", "tie_*",
    "tokenizer_class", "top_k", "top_p", "torchscript", "typical_p", "use_bfloat16",
];

/// Refuses the settings that nothing has asked for. One that is switched off gets a warning, and so
/// do all those of a family that has always been converted in spite of them.
pub(super) fn refuse(config: &Json, is_lenient: bool) -> Result<()> {
    for (name, value) in config.unasked().into_iter().filter(|(name, _)| !is_harmless(name)) {
        let cause = format!("the setting {name} = {value} is not one that Siskin knows");
        if is_lenient || is_off(&value) {
            log::warn!("{}", config.blame(unsupported(format!("{cause}, and is left out"))));
        } else {
            let advice = "if it does not change the model's answers, remove it";
            return Err(config.blame(unsupported(format!("{cause}; {advice}"))));
        }
    }
    Ok(())
}

fn is_harmless(name: &str) -> bool {
    let name = ["text_config.", "vision_config."]
        .iter()
        .find_map(|it| name.strip_prefix(it))
        .unwrap_or(name);
    HARMLESS.iter().chain(INHERITED).any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == *pattern,
    })
}

fn is_off(value: &Value) -> bool {
    *value == false || value.as_f64() == Some(0.0) || value.as_array().is_some_and(Vec::is_empty)
}
