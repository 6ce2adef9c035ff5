//! Which type each tensor gets. The choices are llama.cpp's, so that a name such as `Q4_K_M` means
//! the same size and quality whichever tool wrote the file.

use siskin_ggml::TensorType as T;

use super::FileType;

/// Parts of the names of matrices that are small and sensitive, or that runners need as floats.
const NEVER_QUANTIZED: &[&str] = &[
    "_norm.",
    "ffn_gate_inp",
    "position_embd",
    "token_types",
    "cls.",
    "per_layer_model_proj",
    "conv1d",
    "shortconv.conv",
    "altup",
    "laurel",
    "attn_rel_b",
];

/// What the choices depend on, besides the tensors' names and shapes.
#[derive(Clone, Copy, Default)]
pub(super) struct ModelShape {
    pub layers: usize,
    pub heads_per_kv_head: usize,
    pub experts: usize,
}

/// Where a tensor lies among those of its kind.
#[derive(Clone, Copy)]
struct Depth {
    index: usize,
    count: usize,
}

impl Depth {
    fn in_first(self, fraction: usize) -> bool {
        self.index < self.count / fraction
    }

    /// The first eighth, the last, and every third between: about half in all.
    fn is_favoured(self) -> bool {
        let eighth = self.count / 8;
        self.index < eighth
            || self.index >= self.count.saturating_mul(7) / 8
            || (self.index - eighth) % 3 == 2
    }
}

/// The type of each tensor, given its name and shape, or none where it is not a matrix to be
/// quantised.
pub(super) fn choose(
    file_type: FileType,
    model_shape: ModelShape,
    has_importance: bool,
    tensors: &[(&str, &[usize])],
) -> Vec<Option<T>> {
    let has_output = tensors.iter().any(|&(name, _)| name == "output.weight");
    let parts = || tensors.iter().map(|(name, _)| split(name));
    let mut value_layers: Vec<_> =
        parts().filter(|(_, role)| makes_values(role)).map(|(layer, _)| layer).collect();
    value_layers.sort_unstable();

    let wanted = |name| {
        let (layer, role) = split(name);
        match role {
            _ if file_type.base().is_float() => None,
            "output.weight" => output(file_type),
            "token_embd.weight" | "per_layer_token_embd.weight" if !has_output => output(file_type),
            "attn_k.weight" if model_shape.experts == 8 => Some(T::Q8_0),
            "attn_output.weight" => attention_output(file_type, model_shape),
            _ if makes_values(role) => {
                let index = value_layers.partition_point(|&earlier| earlier < layer);
                values(file_type, model_shape, Depth { index, count: value_layers.len() })
            }
            _ if role.starts_with("ffn_down") => {
                down(file_type, Depth { index: layer, count: model_shape.layers }, has_importance)
            }
            _ => None,
        }
        .unwrap_or(file_type.base())
    };
    tensors
        .iter()
        .map(|&(name, shape)| {
            let (&columns, outer) = shape.split_last()?;
            let is_matrix = name.ends_with(".weight") && outer.iter().any(|&axis| axis > 1);
            let is_exempt = NEVER_QUANTIZED.iter().any(|part| name.contains(part));
            (is_matrix && !is_exempt).then(|| fit_to_row(wanted(name), columns))
        })
        .collect()
}

/// The layer, and the rest of the name.
fn split(name: &str) -> (usize, &str) {
    let parts = name.strip_prefix("blk.").and_then(|rest| rest.split_once('.'));
    parts.and_then(|(layer, role)| Some((layer.parse().ok()?, role))).unwrap_or((0, name))
}

fn makes_values(role: &str) -> bool {
    matches!(role, "attn_v.weight" | "attn_qkv.weight" | "attn_kv_b.weight")
}

fn output(file_type: FileType) -> Option<T> {
    (file_type != FileType::Q8_0).then_some(T::Q6_K)
}

fn values(file_type: FileType, model_shape: ModelShape, depth: Depth) -> Option<T> {
    use FileType::*;
    // With GQA, the values' matrix is small and extra bits cost little.
    let is_small = model_shape.heads_per_kv_head >= 4;
    let is_tiny = model_shape.heads_per_kv_head > 1 && model_shape.layers == 80;
    Some(match file_type {
        _ if model_shape.experts == 8 => T::Q8_0,
        Q4_K_M | Q5_K_M if depth.is_favoured() => T::Q6_K,
        Q2_K | Q3_K_S | Q3_K_M | Q4_K_S | Q4_K_M if is_tiny => T::Q5_K,
        Q2_K if is_small => T::Q4_K,
        Q2_K => T::Q3_K,
        Q3_K_M if depth.index < 2 => T::Q5_K,
        Q3_K_M => T::Q4_K,
        Q3_K_L => T::Q5_K,
        IQ4_NL | IQ4_XS if is_small => T::Q5_K,
        Q4_K_S if depth.index < 4 => T::Q5_K,
        _ => return None,
    })
}

fn attention_output(file_type: FileType, model_shape: ModelShape) -> Option<T> {
    use FileType::*;
    Some(match (file_type, model_shape.experts) {
        (Q2_K | Q3_K_S | Q3_K_M | IQ4_NL | IQ4_XS | Q4_K_S | Q4_K_M, 8) => T::Q5_K,
        (_, 8) => return None,
        (Q2_K, _) => T::Q3_K,
        (Q3_K_M, _) => T::Q4_K,
        (Q3_K_L, _) => T::Q5_K,
        _ => return None,
    })
}

fn down(file_type: FileType, depth: Depth, has_importance: bool) -> Option<T> {
    use FileType::*;
    Some(match file_type {
        Q2_K => T::Q3_K,
        Q3_K_M if depth.in_first(16) => T::Q5_K,
        Q3_K_M => T::Q4_K,
        Q3_K_L => T::Q5_K,
        Q4_K_S if depth.in_first(8) => T::Q5_K,
        IQ4_NL | IQ4_XS if depth.in_first(8) && !has_importance => T::Q5_K,
        Q4_0 if depth.in_first(8) && has_importance => T::Q4_1,
        Q5_0 if depth.in_first(8) && has_importance => T::Q5_1,
        Q4_K_M | Q5_K_M if depth.is_favoured() => T::Q6_K,
        _ => return None,
    })
}

/// A row that is not whole blocks of 256 gets blocks of 32 that are no less precise, or floats.
fn fit_to_row(wanted: T, columns: usize) -> T {
    let smaller_blocks = match wanted {
        T::Q2_K | T::Q3_K => T::Q4_0,
        T::IQ4_XS => T::IQ4_NL,
        T::Q4_K => T::Q5_0,
        T::Q5_K => T::Q5_1,
        _ => T::Q8_0,
    };
    let fits = |candidate: &T| columns.is_multiple_of(candidate.block_len());
    [wanted, smaller_blocks].into_iter().find(fits).unwrap_or(T::F16)
}
