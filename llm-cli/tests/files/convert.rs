//! The weights and settings of converted folders.

use std::fs;

use safetensors::{Dtype, tensor::TensorView};
use serde_json::json;
use siskin_ggml::{Gguf, TensorType};

use crate::{
    Scratch, assert_has, assert_refused,
    folder::{Folder, TOKENS, WIDTH, counting},
    printed,
};

fn values(file: &Gguf, name: &str) -> Vec<f32> {
    file.tensor(name).unwrap().to_f32().unwrap()
}

#[test]
fn every_family_converts_to_a_model_that_runs() {
    let scratch = Scratch::new();
    for family in ["llama", "qwen2", "qwen3", "gemma3_text", "gpt2"] {
        Folder::new(family).save(&scratch.path(family));
        printed(scratch.run(&["convert", family, "out.gguf", "--type", "q8_0"]));
        let file = Gguf::open(scratch.path("out.gguf")).unwrap();
        assert!(family.starts_with(file.get::<&str>("general.architecture").unwrap()));
        let stored = |name| file.tensor(name).unwrap().tensor_type().unwrap();
        assert_eq!(stored("blk.0.ffn_up.weight"), TensorType::Q8_0);
        assert_eq!(stored("blk.0.attn_norm.weight"), TensorType::F32);

        let model = siskin_llm::Model::open(scratch.path("out.gguf")).unwrap();
        assert_eq!(model.session().eval(&[3, 4], 1).unwrap().row(0).len(), TOKENS);
    }
}

#[test]
fn only_llama_interleaves_the_halves_of_each_head() {
    let with_bias =
        |family| Folder::new(family).tensor("model.layers.0.self_attn.q_proj.bias", &[32]);
    let llama = with_bias("llama").convert();
    let first = [0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15].map(|row| row as f32);
    assert_eq!(values(&llama, "blk.0.attn_q.bias"), [first, first.map(|row| row + 16.0)].concat());
    let keys = values(&llama, "blk.0.attn_k.weight");
    assert!(keys.chunks(WIDTH).map(|row| row[0] / WIDTH as f32).eq(first));
    assert_eq!(values(&llama, "blk.0.attn_v.weight"), counting(&[16, WIDTH]));
    assert_eq!(values(&with_bias("qwen2").convert(), "blk.0.attn_q.bias"), counting(&[32]));
}

#[test]
fn gpt2_transposes_the_matrices_of_its_layers() {
    let file = Folder::new("gpt2").tensor("h.0.attn.bias", &[1, 1, 4, 4]).convert();
    assert_eq!(file.tensor("blk.0.attn_qkv.weight").unwrap().shape(), [96, WIDTH]);
    assert_eq!(values(&file, "blk.0.attn_qkv.weight")[WIDTH..][..3], [1.0, 97.0, 193.0]);
    assert_eq!(values(&file, "position_embd.weight"), counting(&[4, WIDTH]));
}

#[test]
fn gemma_is_found_inside_a_model_that_sees_images() {
    let kinds = ["sliding_attention", "full_attention", "sliding_attention"];
    let text = Folder::new("gemma3_text").set("query_pre_attn_scalar", 4).set("layer_types", kinds);
    let mut folder = text.clone();
    folder.config = json!({"model_type": "gemma3", "text_config": text.config});
    let wrapped = |(name, shape)| (format!("language_model.{name}"), shape);
    folder.shapes = text.shapes.into_iter().map(wrapped).collect();
    let file = folder.tensor("vision_tower.patches", &[3]).convert();

    assert_eq!(values(&file, "blk.0.ffn_norm.weight")[..2], [1.0, 2.0]);
    // A scale of 1/sqrt(4) is twice the 1/sqrt(16) that a reader will apply.
    assert_eq!(values(&file, "blk.0.attn_q_norm.weight")[..2], [2.0, 4.0]);
    assert_eq!(file.get::<u32>("gemma3.attention.sliding_window_pattern").unwrap(), 2);
}

#[test]
fn the_output_matrix_is_written_unless_it_is_tied() {
    let folder = Folder::new("llama").tensor("lm_head.weight", &[TOKENS, WIDTH]);
    assert!(folder.convert().tensor_opt("output.weight").is_some());
    let mut tied = folder.set("tie_word_embeddings", true);
    assert!(tied.convert().tensor_opt("output.weight").is_none());
    tied.shapes.remove("model.embed_tokens.weight");
    assert_eq!(values(&tied.convert(), "token_embd.weight"), counting(&[TOKENS, WIDTH]));
    Folder::new("llama").set("tie_word_embeddings", false).assert_refused(&["lm_head", "missing"]);
}

#[test]
fn a_trained_head_is_kept_whatever_the_configuration_says() {
    // More values than are compared at a time, of which only the last differs.
    let shape = [2100, WIDTH];
    let mut trained = counting(&shape);
    *trained.last_mut().unwrap() = -1.0;
    let head = TensorView::new(Dtype::F32, shape.into(), bytemuck::cast_slice(&trained)).unwrap();
    let head = safetensors::serialize([("lm_head.weight", head)], None).unwrap();
    let index = json!({"weight_map": {"lm_head": "head.safetensors", "rest": "rest.safetensors"}});

    for family in ["llama", "qwen3", "gemma3_text", "gpt2"] {
        let embedding = if family == "gpt2" { "wte.weight" } else { "model.embed_tokens.weight" };
        let folder = Folder::new(family).set("tie_word_embeddings", true).tensor(embedding, &shape);
        let rest = folder.contents().remove("model.safetensors").unwrap();
        let folder = Folder { shards: 0, ..folder }
            .file("rest.safetensors", rest)
            .file("head.safetensors", head.clone())
            .json("model.safetensors.index.json", index.clone());
        assert!(values(&folder.convert(), "output.weight") == trained, "{family}");
    }
}

#[test]
fn rope_scaling_is_read_in_both_of_its_spellings() {
    let llama3 = json!({
        "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
        "original_max_position_embeddings": 64,
    });
    let divisors =
        values(&Folder::new("llama").set("rope_scaling", llama3).convert(), "rope_freqs.weight");
    let from_transformers = [1.0, 1.0, 2.7652, 8.0, 8.0, 8.0, 8.0, 8.0];
    assert_eq!(divisors.len(), from_transformers.len());
    assert!(
        divisors.iter().zip(from_transformers).all(|(a, b)| (a - b).abs() < 1e-3),
        "{divisors:?}"
    );

    let old = Folder::new("qwen2").set("rope_scaling", json!({"type": "yarn", "factor": 4}));
    let new = json!({"rope_type": "yarn", "factor": 4, "rope_theta": 1000});
    for folder in [old, Folder::new("qwen2").set("rope_theta", ()).set("rope_parameters", new)] {
        let file = folder.convert();
        assert_eq!(file.get::<&str>("qwen2.rope.scaling.type").unwrap(), "yarn");
        let number = |key| file.get::<f32>(&format!("qwen2.rope.{key}")).unwrap();
        let keys = ["freq_base", "scaling.factor", "scaling.original_context_length"];
        assert_eq!(keys.map(number), [1000.0, 4.0, 256.0]);
    }
}

#[test]
fn shards_and_text_saved_on_windows_give_the_same_file() {
    let plain = Folder::new("qwen3").file("chat_template.jinja", "a\nb");
    let config = format!("\u{feff}{:#}", plain.config).replace('\n', "\r\n");
    let utf16 = config.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let odd =
        plain.clone().file("config.json", utf16).file("chat_template.jinja", "\u{feff}a\r\nb");
    let [plain, odd] = [plain, Folder { shards: 3, ..odd }].map(|folder| {
        let scratch = Scratch::new();
        folder.save(&scratch.path("tiny"));
        printed(scratch.run(&["convert", "tiny", "out.gguf"]));
        fs::read(scratch.path("out.gguf")).unwrap()
    });
    assert!(plain == odd);
}

#[test]
fn what_cannot_be_converted_is_named() {
    let llama = || Folder::new("llama");
    let weights = llama().contents().remove("model.safetensors").unwrap();
    let index = |shard| json!({"weight_map": {"x": shard}});
    let sharded = || Folder { shards: 2, ..llama() };
    let cases: [(Folder, &[&str]); 17] = [
        (Folder::new("wombat"), &["config.json", "wombat", "qwen3"]),
        (llama().file("config.json", "{"), &["config.json", "line 1"]),
        (llama().set("hidden_size", ()), &["hidden_size is missing"]),
        (llama().set("hidden_size", "wide"), &["hidden_size", "wide"]),
        (llama().set("num_attention_heads", 0), &["num_attention_heads", "above 0"]),
        (llama().set("num_hidden_layers", 2), &["blk.1.", "config.json"]),
        (llama().set("head_dim", 1 << 10), &["q_proj", "[32, 32]"]),
        (llama().set("hidden_act", "relu"), &["hidden_act", "relu"]),
        (llama().set("rope_scaling", json!({"type": "longrope"})), &["longrope"]),
        (llama().set("quantization_config", json!({})), &["already quantised"]),
        (llama().tensor("model.extra.weight", &[1]), &["extra.weight", "no place"]),
        (llama().tensor("model.embed_tokens.weight", &[2, WIDTH]), &["6 tokens", "weights 2"]),
        (llama().file("model.safetensors", &weights[..weights.len() - 1]), &["incomplete"]),
        (llama().file("model.safetensors", [0xff; 64]), &["model.safetensors", "damaged"]),
        (llama().file("model.safetensors", "version https://git-lfs.github.com"), &["LFS"]),
        (
            sharded().json("model.safetensors.index.json", index("b.safetensors")),
            &["b.saf", "missing"],
        ),
        (
            sharded().json("model.safetensors.index.json", index("../a.safetensors")),
            &["not the name"],
        ),
    ];
    for (folder, words) in cases {
        folder.assert_refused(words);
    }
}

#[test]
fn a_setting_that_is_not_understood_is_not_dropped() {
    let known = Folder::new("ernie4_5").set("rms_norm_eps", 1e-5).set("attention_dropout", 0.1);
    let known = ["n_embd", "n_head", "n_layer", "n_positions"]
        .iter()
        .fold(known, |it, key| it.set(key, ()));
    known.clone().set("use_wombats", false).convert();
    known.clone().set("wombats", 3).assert_refused(&["wombats = 3", "remove it"]);
    known.set("rope_scaling", json!({"burrow": 2})).assert_refused(&["rope_scaling.burrow"]);

    let scratch = Scratch::new();
    Folder::new("llama").set("wombats", 3).save(&scratch.path("tiny"));
    let output = scratch.run(&["convert", "tiny", "out.gguf"]);
    assert_has(&String::from_utf8_lossy(&output.stderr), &["warning", "wombats = 3"]);
    printed(output);
}

#[test]
fn fp8_is_multiplied_by_the_scale_of_its_block() {
    const NAME: &str = "model.layers.0.mlp.up_proj.weight";
    // 1 and -3, by turns.
    let codes = [0x38, 0xc4].repeat(32 * WIDTH);
    let blocks: [(_, &[usize], [usize; 2]); 4] = [
        ([24, 20], &[3, 2], [24, 20]),
        ([24, 20], &[64, 1], [1, 32]),
        ([24, 20], &[], [64, 32]),
        // There are as many blocks as rows.
        ([8, 4], &[8, 8], [8, 4]),
    ];
    for (stated, shape, [high, wide]) in blocks {
        let packing = json!({"quant_method": "fp8", "weight_block_size": stated});
        let mut folder = Folder::new("llama").set("quantization_config", packing);
        folder = folder.tensor(&format!("{NAME}_scale_inv"), shape);
        let scales = Vec::from_iter(counting(shape).iter().map(|scale| scale + 2.0));
        folder.stored.insert(
            format!("{NAME}_scale_inv"),
            (Dtype::F32, bytemuck::cast_slice(&scales).into()),
        );
        folder.stored.insert(NAME.into(), (Dtype::F8_E4M3, codes.clone()));
        let scale =
            |at: usize| scales[at / WIDTH / high * WIDTH.div_ceil(wide) + at % WIDTH / wide];
        let expected = Vec::from_iter((0..codes.len()).map(|at| [1.0, -3.0][at % 2] * scale(at)));
        assert_eq!(values(&folder.convert(), "blk.0.ffn_up.weight"), expected);
    }
}

#[test]
fn a_folder_with_random_damage_is_refused_or_converted() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut converted = 0;
    for family in ["llama", "gemma3_text", "gpt2"].repeat(40) {
        let folder = Folder::new(family);
        let (name, mut bytes) = random.choice(folder.contents()).unwrap();
        // Digits, in the part of a file that is JSON, do the most harm that still parses.
        let digits = (0..bytes.len().min(1000)).filter(|&at| bytes[at].is_ascii_digit());
        let at = random.choice(Vec::from_iter(digits)).unwrap();
        bytes[at] = random.u8(b'0'..=b'9');
        converted += usize::from(folder.file(&name, bytes).try_convert().is_ok());
    }
    assert!((10..110).contains(&converted), "{converted} converted");
}

#[test]
fn no_file_of_the_folder_is_replaced() {
    let scratch = Scratch::new();
    let folder = Folder::new("llama");
    folder.save(&scratch.path("tiny"));
    for (name, bytes) in folder.contents() {
        assert_refused(
            scratch.run(&["convert", "tiny", &format!("./tiny/{name}")]),
            &["same file"],
        );
        assert_eq!(fs::read(scratch.path("tiny").join(name)).unwrap(), bytes);
    }
}

#[test]
fn a_folder_given_as_the_model_is_converted_once_for_each_change() {
    let scratch = Scratch::new();
    let tokenize = || scratch.run(&["tokenize", "-m", "tiny", "-p", "ab ab", "--ids"]);
    let cached = || {
        let listed: serde_json::Value = printed(scratch.run(&["list", "--json"])).parse().unwrap();
        let [model] = &listed.as_array().unwrap()[..] else { panic!("{listed}") };
        let path = model["path"].as_str().unwrap();
        (path.to_owned(), fs::metadata(path).unwrap().modified().unwrap())
    };
    fs::create_dir(scratch.path("tiny")).unwrap();
    assert_refused(tokenize(), &["tiny", "no model"]);

    let mut folder = Folder::new("llama");
    folder.save(&scratch.path("tiny"));
    assert_eq!(printed(tokenize()), "[3, 4]");
    let first = cached();
    assert_eq!((printed(tokenize()), cached()), ("[3, 4]".into(), first));
    folder.tokenizer["model"]["merges"] = json!(["a b"]);
    folder.save(&scratch.path("tiny"));
    assert_eq!(printed(tokenize()), "[3, 2, 3]");
    assert_has(&cached().0, &["tiny-Q8_0.gguf"]);

    let before = cached().0;
    folder.file("additional_chat_templates/rag.jinja", "new").save(&scratch.path("tiny"));
    printed(tokenize());
    let (path, _) = cached();
    assert_ne!(path, before);
    fs::write(&path, &fs::read(&path).unwrap()[..200]).unwrap();
    assert_eq!(printed(tokenize()), "[3, 2, 3]");

    printed(scratch.run(&["rm", "tiny"]));
    assert_eq!(printed(scratch.run(&["list"])), "");
    assert!(scratch.path("tiny/model.safetensors").exists());

    fs::create_dir(scratch.path("ggufs")).unwrap();
    let tokenize = || scratch.run(&["tokenize", "-m", "ggufs", "-p", "ab", "--ids"]);
    printed(scratch.run(&["convert", "tiny", "ggufs/one.gguf"]));
    for companion in ["mtp-one.gguf", "one-mmproj.gguf", "one.imatrix.gguf"] {
        fs::write(scratch.path("ggufs").join(companion), "").unwrap();
    }
    assert_eq!(printed(tokenize()), "[3]");
    printed(scratch.run(&["convert", "tiny", "ggufs/two.gguf"]));
    assert_refused(tokenize(), &["one.gguf, two.gguf"]);
}
