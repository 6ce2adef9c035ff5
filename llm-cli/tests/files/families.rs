//! Folders of each family, and their adapters, against what `record_families.py` had from transformers.

use std::collections::BTreeMap;

use safetensors::Dtype;
use serde::Deserialize;
use serde_json::{Value, json};
use siskin_llm::{Model, ModelBuilder};
use siskin_tests::noise;

use crate::folder::Folder;
use crate::{Scratch, assert_has};

const TOKENS: [u32; 12] = [3, 1, 4, 1, 5, 0, 2, 6, 5, 3, 5, 7];

#[derive(Deserialize)]
struct Recorded {
    config: Value,
    shapes: BTreeMap<String, Vec<usize>>,
    logits: Vec<f32>,
}

fn recorded() -> Vec<Recorded> {
    serde_json::from_str(include_str!("../../../tests/transformers/families.json")).unwrap()
}

fn family(model_type: &str) -> Recorded {
    recorded().into_iter().find(|it| it.config["model_type"] == model_type).unwrap()
}

impl Folder {
    fn with(mut self, name: &str, shape: &[usize], values: &[f32]) -> Self {
        self.stored.insert(name.into(), (Dtype::F32, bytemuck::cast_slice(values).into()));
        self.tensor(name, shape)
    }

    fn of(config: &Value, shapes: &BTreeMap<String, Vec<usize>>) -> Self {
        let empty = Self { config: config.clone(), shapes: BTreeMap::new(), ..Self::new("") };
        shapes.iter().fold(empty, |it, (name, shape)| it.with(name, shape, &noise(name, shape)))
    }

    fn logits(&self, builder: ModelBuilder) -> Vec<f32> {
        let model = builder.threads(1).load(&self.convert()).unwrap();
        model.session().eval(&TOKENS, 3).unwrap().as_slice().into()
    }
}

fn gap(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

#[test]
fn each_family_gives_the_logits_of_transformers() {
    for Recorded { config, shapes, logits } in recorded() {
        let gap = gap(&Folder::of(&config, &shapes).logits(Model::builder()), &logits);
        assert!(gap < 0.01, "{}: {gap}", config["model_type"]);
    }
}

#[test]
fn mxfp4_keeps_its_values_and_its_size() {
    const NUMBERS: [f32; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
    let Recorded { config, shapes, .. } = family("gpt_oss");
    let mut folder =
        Folder::of(&config, &shapes).set("quantization_config", json!({"quant_method": "mxfp4"}));
    let (name, mut random) =
        ("model.layers.1.mlp.experts.gate_up_proj", fastrand::Rng::with_seed(1));
    let codes = Vec::from_iter((0..3 * 64 * 16).map(|_| random.u8(..)));
    let scales = Vec::from_iter((0..3 * 64).map(|_| random.u8(120..130)));
    folder.shapes.remove(name);
    for (part, shape, bytes) in
        [("blocks", &[3, 64, 1, 16][..], &codes), ("scales", &[3, 64, 1], &scales)]
    {
        folder = folder.tensor(&format!("{name}_{part}"), shape);
        folder.stored.insert(format!("{name}_{part}"), (Dtype::U8, bytes.clone()));
    }
    let value = |at: usize| {
        let code = usize::from(codes[at / 2] >> (at % 2 * 4) & 15);
        NUMBERS[code % 8] * [1.0, -1.0][code / 8] * 2f32.powi(i32::from(scales[at / 32]) - 127)
    };
    let file = folder.convert();
    for (first, half) in ["gate", "up"].into_iter().enumerate() {
        let tensor = file.tensor(&format!("blk.1.ffn_{half}_exps.weight")).unwrap();
        let expected = (0..3 * 32 * 32).map(|at| value((at / 32 * 2 + first) * 32 + at % 32));
        assert_eq!((&*tensor.type_name(), tensor.to_f32().unwrap()), ("MXFP4", expected.collect()));
    }
}

/// A PEFT folder of rank 2 and α 1, with these tensors.
fn save_adapter(shapes: &BTreeMap<String, Vec<usize>>, more: Value) -> Scratch {
    let (scratch, mut config) =
        (Scratch::new(), json!({"peft_type": "LORA", "r": 2, "lora_alpha": 1}));
    config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let weights = Folder::of(&config, shapes).contents().remove("model.safetensors").unwrap();
    std::fs::write(scratch.path("adapter_model.safetensors"), weights).unwrap();
    std::fs::write(scratch.path("adapter_config.json"), config.to_string()).unwrap();
    scratch
}

#[test]
fn a_peft_folder_gives_the_logits_of_merged_weights() {
    for (model_type, modules) in [
        ("smollm3", &["0.self_attn.q_proj", "1.self_attn.k_proj", "2.mlp.down_proj"][..]),
        ("granitemoehybrid", &["0.mamba.in_proj", "1.shared_mlp.input_linear"]),
        ("qwen3_5_moe_text", &["0.linear_attn.in_proj_qkv", "0.linear_attn.out_proj"]),
    ] {
        let Recorded { config, shapes, logits } = family(model_type);
        let (plain, mut halves) = (Folder::of(&config, &shapes), BTreeMap::new());
        let mut merged = plain.clone();
        for module in modules {
            let (name, shape) =
                shapes.iter().find(|it| it.0.ends_with(&format!(".{module}.weight"))).unwrap();
            let [down, up] = [("A", [2, shape[1]]), ("B", [shape[0], 2])].map(|(half, shape)| {
                let name = format!(
                    "base_model.model.{}",
                    name.replace("weight", &format!("lora_{half}.weight"))
                );
                halves.insert(name.clone(), shape.to_vec());
                noise(&name, &shape)
            });
            let mut values = noise(name, shape);
            for (at, value) in values.iter_mut().enumerate() {
                *value += (0..2)
                    .map(|k| up[at / shape[1] * 2 + k] * down[k * shape[1] + at % shape[1]])
                    .sum::<f32>();
            }
            merged = merged.with(name, shape, &values);
        }
        let adapter = save_adapter(&halves, json!({}));
        let found = plain.logits(Model::builder().adapter(adapter.path(""), 2.0));
        assert!(gap(&found, &merged.logits(Model::builder())) < 0.01, "{model_type}");
        assert!(gap(&found, &logits) > 0.03, "{model_type}");
    }
}

#[test]
fn a_peft_folder_that_cannot_be_applied_is_refused() {
    const DRAFT: &str = "mtp.layers.0.self_attn.v_proj.lora_A.weight";
    let file = Folder::new("llama").convert();
    let halves = |module: &str, columns| {
        let halves = [("A", vec![2, columns]), ("B", vec![16, 2])];
        halves
            .map(|(half, shape)| (format!("model.layers.0.{module}.lora_{half}.weight"), shape))
            .into()
    };
    for (shapes, more, cause) in [
        (halves("self_attn.v_proj", 33), json!({}), "blk.0.attn_v.weight.lora_a"),
        (BTreeMap::from([(DRAFT.into(), vec![2, 32])]), json!({}), DRAFT),
        (halves("wombat", 32), json!({}), "wombat"),
        (halves("self_attn.v_proj", 32), json!({"use_dora": true}), "use_dora"),
    ] {
        let adapter = save_adapter(&shapes, more);
        let error = Model::builder().adapter(adapter.path(""), 1.0).load(&file).unwrap_err();
        assert_has(&error.to_string(), &[cause, adapter.0.path().to_str().unwrap()]);
    }
}
