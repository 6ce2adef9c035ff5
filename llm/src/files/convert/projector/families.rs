//! How the hub describes and stores each family's tower.

use serde_json::json;

use super::Projector;
use crate::Result;
use crate::files::convert::json::Json;
use crate::files::convert::tensors::Tensors;
use crate::files::unsupported;
use crate::network::ProjectorType;

const SCALE: &str = "projector.scale_factor";
const PATCHES: &str = "v.patch_embd.weight";
const SIGLIP: [&str; 4] =
    ["num_hidden_layers", "num_attention_heads", "layer_norm_eps", "hidden_act"];

pub(super) struct Family {
    model_types: &'static [&'static str],
    pub projector: ProjectorType,
    pub settings: fn(&mut Projector) -> Result<()>,
    pub rearrange: fn(&mut Tensors) -> Result<()>,
    /// Whether its processor shifts and scales the pixels, unless it says.
    pub normalises: bool,
}

const IDEFICS3: Family = Family {
    model_types: &["idefics3", "smolvlm"],
    projector: ProjectorType::Idefics3,
    settings: idefics3,
    rearrange: |_| Ok(()),
    normalises: true,
};

const FAMILIES: &[Family] = &[
    IDEFICS3,
    Family {
        model_types: &["gemma3"],
        projector: ProjectorType::Gemma3,
        settings: gemma3,
        rearrange: |tensors| tensors.add_one_to_norms(),
        normalises: true,
    },
    Family {
        model_types: &["gemma4"],
        projector: ProjectorType::Gemma4,
        settings: gemma4,
        rearrange: colours_first,
        normalises: false,
    },
    Family {
        model_types: &["qwen3_vl", "qwen3_vl_moe", "qwen3_5", "qwen3_5_moe"],
        projector: ProjectorType::Qwen3Vl,
        settings: qwen3_vl,
        rearrange: frames_apart,
        normalises: true,
    },
    Family {
        model_types: &["lfm2_vl"],
        projector: ProjectorType::Lfm2,
        settings: lfm2,
        rearrange: colours_first,
        normalises: true,
    },
];

pub(super) fn of(config: &Json) -> Result<&'static Family> {
    let model_type = config.get::<&str>("model_type")?.unwrap_or_default();
    let family = FAMILIES.iter().find(|family| family.model_types.contains(&model_type));
    family.ok_or_else(|| {
        config.blame(unsupported(format!("the vision tower of {model_type:?} cannot be converted")))
    })
}

/// One of the sizes in an object such as `size`.
fn edge(processor: &Json, object: &str, key: &str, usual: u32) -> Result<u32> {
    processor.child(object)?.map_or(Ok(usual), |sizes| sizes.positive(key, Some(usual)))
}

fn idefics3(it: &mut Projector) -> Result<()> {
    it.tower = it.tower.clone().or_defaults(json!({
        "hidden_size": 1152, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 16,
        "image_size": 224, "patch_size": 32,
    }));
    it.tower.ignore(&["size", "max_image_size", "use_base_siglip"]);
    it.transformer(SIGLIP)?;
    let tile = it.size("image_size", "image_size")?;
    if edge(&it.processor, "max_image_size", "longest_edge", tile)? != tile {
        return Err(it.processor.inexpressible("a max_image_size that is not the tower's"));
    }
    let is_split = it.processor.get("do_image_splitting")? != Some(false);
    let longest = edge(&it.processor, "size", "longest_edge", tile.saturating_mul(4))?;
    let scale = it.model.positive("scale_factor", Some(2u32))?;
    it.set("preproc_image_size", if is_split { longest } else { tile }).set(SCALE, scale);
    Ok(())
}

fn gemma3(it: &mut Projector) -> Result<()> {
    it.processor.expect("do_pan_and_scan", &[false])?;
    let patches = it.size("image_size", "image_size")? / it.transformer(SIGLIP)?;
    let tokens = it.model.positive("mm_tokens_per_image", Some(256u32))?;
    it.set(SCALE, patches / tokens.isqrt());
    Ok(())
}

fn gemma4(it: &mut Projector) -> Result<()> {
    let patch = it.transformer([
        "num_hidden_layers",
        "num_attention_heads",
        "rms_norm_eps",
        "hidden_activation",
    ])?;
    it.size("attention.head_count_kv", "num_key_value_heads")?;
    it.size("attention.key_length", "head_dim")?;
    it.tower.ignore(&[
        "max_position_embeddings",
        "position_embedding_size",
        "standardize",
        "use_clipped_linears",
    ]);
    it.tower.ignore(&["default_output_length", "global_head_dim"]);
    expect_rope(&it.tower, 100.0)?;
    let block = patch.saturating_mul(it.size(SCALE, "pooling_kernel_size")?);
    let tokens = it.processor.positive("max_soft_tokens", Some(280u32))?;
    it.set("image_size", 224u32)
        .set("image_max_pixels", tokens.saturating_mul(block.saturating_pow(2)));
    Ok(())
}

fn qwen3_vl(it: &mut Projector) -> Result<()> {
    it.tower.expect("in_channels", &[3])?;
    it.tower.expect("temporal_patch_size", &[2])?;
    it.tower.ignore(&["out_hidden_size"]);
    expect_rope(&it.tower, 1e4)?;
    let patch = it.transformer(["depth", "num_heads", "layer_norm_eps", "hidden_act"])?;
    it.size("spatial_merge_size", "spatial_merge_size")?;
    it.deepstack = it.tower.get("deepstack_visual_indexes")?.unwrap_or_default();
    let layers = it.tower.positive::<usize>("depth", None)?.min(1 << 16);
    let is_read = Vec::from_iter((0..layers).map(|layer| it.deepstack.contains(&layer)));
    let side = it.tower.positive::<u32>("num_position_embeddings", None)?.isqrt();
    it.set("is_deepstack_layers", is_read).set("image_size", side.saturating_mul(patch));
    for (ours, older, newer, usual) in [
        ("image_min_pixels", "min_pixels", "shortest_edge", 1 << 16),
        ("image_max_pixels", "max_pixels", "longest_edge", 1 << 24),
    ] {
        let pixels =
            it.processor.positive(older, Some(edge(&it.processor, "size", newer, usual)?))?;
        it.set(ours, pixels);
    }
    Ok(())
}

fn lfm2(it: &mut Projector) -> Result<()> {
    it.model.expect("projector_hidden_act", &["gelu"])?;
    it.processor.expect("use_thumbnail", &[true])?;
    it.processor.expect("max_pixels_tolerance", &[2.0])?;
    it.tower.ignore(&["num_patches"]);
    let scale = it.model.positive("downsample_factor", Some(2u32))?;
    let area = it.transformer(SIGLIP)?.saturating_mul(scale).saturating_pow(2);
    it.set(SCALE, scale).set("image_size", 256u32);
    for (ours, theirs, usual, unit) in [
        ("image_min_pixels", "min_image_tokens", 64, area),
        ("image_max_pixels", "max_image_tokens", 256, area),
        ("preproc_image_size", "tile_size", 512, 1),
        ("preproc_min_tiles", "min_tiles", 2, 1),
        ("preproc_max_tiles", "max_tiles", 10, 1),
    ] {
        let value = it.processor.positive::<u32>(theirs, Some(usual))?;
        it.set(ours, value.saturating_mul(unit));
    }
    if it.processor.get("do_image_splitting")? == Some(false) {
        it.set("preproc_min_tiles", 1u32).set("preproc_max_tiles", 1u32);
    }
    Ok(())
}

/// GGUF has no key for a tower's RoPE.
fn expect_rope(tower: &Json, base: f32) -> Result<()> {
    let Some(rope) = tower.child("rope_parameters")? else { return Ok(()) };
    rope.expect("rope_type", &["default", "axial"])?;
    rope.expect("rope_theta", &[base])
}

/// These towers take a patch a pixel at a time, and GGUF's weights are a convolution's.
fn colours_first(tensors: &mut Tensors) -> Result<()> {
    let (width, patch) = (tensors.size("embedding_length"), tensors.size("patch_size"));
    tensors.edit(PATCHES, |weights| {
        weights
            .reshape(vec![width, patch.saturating_mul(patch), 3])?
            .transposed()?
            .reshape(vec![width, 3, patch, patch])
    })
}

/// Qwen's patches span two frames, and GGUF has a tensor for each.
fn frames_apart(tensors: &mut Tensors) -> Result<()> {
    let (width, patch) = (tensors.size("embedding_length"), tensors.size("patch_size"));
    tensors.replace(
        |role| role == PATCHES,
        |role, weights| {
            let frame = |(frame, ending): (usize, &str)| {
                let own = weights.clone().select(2, |frames| (frames == 2).then(|| vec![frame]))?;
                Ok((format!("{role}{ending}"), own.reshape(vec![width, 3, patch, patch])?))
            };
            ["", ".1"].into_iter().enumerate().map(frame).collect()
        },
    )
}
