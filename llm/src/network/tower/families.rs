//! The families of towers. Each function says how one differs from SigLIP, and what projects it.

use siskin_ggml::{Gguf, Node};

use super::patches::PositionTable;
use super::{Description, Projection};
use crate::network::attention::AttentionSpec;
use crate::network::feed_forward::{Activation, FeedForward};
use crate::network::layers::{Layer, Layers};
use crate::network::parts::{Linear, Norm, normed, product};
use crate::network::reader::FamilyReader;
use crate::network::rope::{RopePairs, RopeSpec};
use crate::{Error, ErrorKind, Result};

const SCALE: &str = "projector.scale_factor";
const POSITIONS: &str = "v.position_embd.weight";

const NAMES: &[(&str, &str)] = &[
    ("attn_output", "attn_out"),
    ("attn_norm", "ln1"),
    ("ffn_norm", "ln2"),
    ("post_attention_norm", "attn_post_norm"),
    ("post_ffw_norm", "ffn_post_norm"),
    // Early files have these two the wrong way round, and only they use the last two entries.
    ("ffn_up", "ffn_down"),
    ("ffn_down", "ffn_up"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ProjectorType {
    Idefics3,
    Gemma3,
    Gemma4,
    Qwen3Vl,
    Lfm2,
}

impl ProjectorType {
    const ALL: [Self; 5] = [Self::Idefics3, Self::Gemma3, Self::Gemma4, Self::Qwen3Vl, Self::Lfm2];

    /// What GGUF calls it.
    pub fn name(self) -> &'static str {
        ["idefics3", "gemma3", "gemma4v", "qwen3vl_merger", "lfm2"][self as usize]
    }

    pub(super) fn of(file: &Gguf) -> Result<Self> {
        let refuse = |kind, message: &str| Error::new(kind, message).about(file.name());
        let name = file
            .get_opt::<&str>("clip.vision.projector_type")?
            .or(file.get_opt("clip.projector_type")?);
        let name = name.ok_or_else(|| {
            refuse(ErrorKind::InvalidInput, "this is not an mmproj file for pictures")
        })?;
        Self::ALL.into_iter().find(|known| known.name() == name).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            refuse(
                ErrorKind::Unsupported,
                &format!("cannot run the projector {name:?}; Siskin runs {known}"),
            )
        })
    }

    pub(super) fn describe(self, model: FamilyReader) -> Result<Description> {
        let is_swapped =
            model.layer(0).rows("ffn_up.weight")? != model.count("feed_forward_length")?;
        let model = model.with_aliases(&NAMES[..NAMES.len() - if is_swapped { 0 } else { 2 }]);
        let outputs = model.count("projection_dim")?;
        match self {
            Self::Idefics3 => idefics3(model.with_centred_norms(), outputs),
            Self::Gemma3 => gemma3(model.with_centred_norms(), outputs),
            Self::Gemma4 => gemma4(model, outputs),
            Self::Qwen3Vl => qwen3_vl(model.with_centred_norms(), outputs),
            Self::Lfm2 => lfm2(model.with_centred_norms(), outputs),
        }
    }
}

/// SigLIP, with a last norm. `project` takes its blocks, of shape (blocks, patches, width).
fn siglip(
    model: FamilyReader,
    merge: usize,
    project: impl for<'g> Fn(Node<'g>) -> Node<'g> + 'static,
) -> Result<Description> {
    let norm = Norm::read(model, "v.post_ln")?;
    Ok(Description {
        layers: plain_layers(model, &AttentionSpec::without_rope(model)?)?,
        merge,
        axial_rope: None,
        positions: PositionTable::Antialiased(model.rows(POSITIONS)?.isqrt()),
        projection: Box::new(move |hidden, blocks| project(blocks(norm.apply(last(hidden))))),
        levels: 1,
    })
}

fn plain_layers(model: FamilyReader, attention: &AttentionSpec) -> Result<Layers> {
    Layers::read(model, |layer| {
        Layer::read(
            layer,
            attention.read(layer)?,
            FeedForward::read_ungated(layer, Activation::Gelu)?,
        )
    })
}

fn idefics3(model: FamilyReader, outputs: usize) -> Result<Description> {
    let merge = model.count(SCALE)?;
    let output = Linear::read(model, "mm.model.fc", outputs, block_len(model, merge))?;
    siglip(model, merge, move |blocks| output.apply(joined(blocks)))
}

fn gemma3(model: FamilyReader, outputs: usize) -> Result<Description> {
    let mut projector = model;
    projector.centred = false;
    let norm = Norm::read(projector, "mm.soft_emb_norm")?;
    let output = model.matrix("mm.input_projection.weight", &[model.width, outputs])?;
    siglip(model, model.count_opt(SCALE)?.unwrap_or(4), move |blocks| {
        norm.apply(blocks.mean(1)).matmul(output.tensor())
    })
}

fn lfm2(model: FamilyReader, outputs: usize) -> Result<Description> {
    let merge = model.count(SCALE)?;
    let inputs = block_len(model, merge);
    let norm =
        model.has("mm.input_norm.weight").then(|| Norm::read_sized(model, "mm.input_norm", inputs));
    let norm = norm.transpose()?.map(|norm| norm.with_epsilon(1e-5));
    let mlp = Mlp::read(model, ["mm.1", "mm.2"], [inputs, outputs])?;
    siglip(model, merge, move |blocks| mlp.apply(normed(joined(blocks), &norm)))
}

/// RoPE by row and column as well as learned positions, and features from some middle layers too.
fn qwen3_vl(model: FamilyReader, outputs: usize) -> Result<Description> {
    let merge = model.count_opt("spatial_merge_size")?.unwrap_or(2);
    let (sizes, plain) = ([block_len(model, merge), outputs], AttentionSpec::without_rope(model)?);
    let (rope, pairs) = RopeSpec::axial(model, RopePairs::Halves, plain.head_size, 1e4)?;
    let mut deepstack = Vec::new();
    for layer in 0..model.layers {
        let name = |part| format!("v.deepstack.{layer}.{part}");
        if model.has(&name("norm.weight")) {
            let norm = Norm::read_sized(model, &name("norm"), sizes[0])?;
            deepstack.push((layer, norm, Mlp::read(model, [&name("fc1"), &name("fc2")], sizes)?));
        }
    }
    let (norm, mlp) = (Norm::read(model, "v.post_ln")?, Mlp::read(model, ["mm.0", "mm.2"], sizes)?);
    let levels = 1 + deepstack.len();
    let projection: Projection = Box::new(move |hidden, blocks| {
        let mut levels = vec![mlp.apply(joined(blocks(norm.apply(last(hidden)))))];
        levels.extend(
            deepstack
                .iter()
                .map(|(layer, norm, mlp)| mlp.apply(norm.apply(joined(blocks(hidden[*layer]))))),
        );
        levels[0].graph().concat(&levels, 1)
    });
    Ok(Description {
        layers: plain_layers(model, &AttentionSpec { rope: Some(rope), ..plain })?,
        merge,
        axial_rope: Some((0, pairs)),
        positions: PositionTable::Aligned(model.rows(POSITIONS)?.isqrt()),
        projection,
        levels,
    })
}

/// The layers of Gemma's text model, with RoPE by column and row.
fn gemma4(model: FamilyReader, outputs: usize) -> Result<Description> {
    let plain = AttentionSpec::without_rope(model)?;
    let (rope, pairs) = RopeSpec::axial(model, RopePairs::Quarters, plain.head_size, 100.0)?;
    let attention = AttentionSpec {
        rope: Some(rope),
        scale: Some(1.0),
        needs_head_norms: true,
        unit_values: true,
        ..plain
    };
    let layers = Layers::read(model, |layer| {
        Layer::read(
            layer,
            attention.read(layer)?,
            FeedForward::read_gated(layer, Activation::Gelu)?,
        )?
        .with_post_norms(layer)
    })?;
    let (width, epsilon) = (model.width, model.epsilon()?);
    let standard =
        model.floats_opt("v.std_bias", &[width])?.zip(model.floats_opt("v.std_scale", &[width])?);
    let output = Linear::read(model, "mm.input_projection", outputs, width)?;
    let projection: Projection = Box::new(move |hidden, blocks| {
        let pooled = blocks(last(hidden)).mean(1) * (width as f32).sqrt();
        let pooled = standard
            .as_ref()
            .map_or(pooled, |(bias, scale)| (pooled - bias.tensor()) * scale.tensor());
        output.apply(pooled.rms_norm(epsilon))
    });
    let len = model.shape(POSITIONS)?.get(1).copied().unwrap_or(0).max(1);
    let merge = model.count_opt(SCALE)?.unwrap_or(3);
    Ok(Description {
        layers,
        merge,
        axial_rope: Some((1, pairs)),
        positions: PositionTable::ByAxis(len),
        projection,
        levels: 1,
    })
}

/// Two matrices, with GELU between them.
struct Mlp([Linear; 2]);

impl Mlp {
    fn read(
        model: FamilyReader,
        [first, second]: [&str; 2],
        [inputs, outputs]: [usize; 2],
    ) -> Result<Self> {
        let hidden = model.rows(&format!("{first}.weight"))?;
        Ok(Self([
            Linear::read(model, first, hidden, inputs)?,
            Linear::read(model, second, outputs, hidden)?,
        ]))
    }

    fn apply<'g>(&self, x: Node<'g>) -> Node<'g> {
        self.0[1].apply(self.0[0].apply(x).gelu_erf())
    }
}

fn block_len(model: FamilyReader, merge: usize) -> usize {
    product(product(merge, merge), model.width)
}

fn last<'g>(hidden: &[Node<'g>]) -> Node<'g> {
    *hidden.last().expect("a tower has a layer")
}

/// The patches of each block side by side: pixel shuffle.
fn joined(blocks: Node<'_>) -> Node<'_> {
    let [patches, width] = [1, 2].map(|axis| blocks.size(axis).fixed().unwrap_or(1));
    blocks.reshape((blocks.size(0), patches * width))
}
