//! `imatrix`, `quantize --imatrix` and `perplexity --base`.

use std::fs;

use siskin_ggml::Gguf;
use siskin_llm::files::{Cache, FileOptions, FileType, ImportanceMatrix};
use siskin_tests::TinyModel;
use siskin_tests::answers::perplexity_text;

use crate::folder::Folder;
use crate::{Scratch, assert_refused, printed};

fn run(scratch: &Scratch, line: &str) -> std::process::Output {
    scratch.run(&Vec::from_iter(line.split(' ')))
}

fn measured(model: &TinyModel) -> Scratch {
    let scratch = Scratch::new();
    fs::write(scratch.path("model.gguf"), model.to_bytes()).unwrap();
    fs::write(scratch.path("text"), perplexity_text()).unwrap();
    printed(run(&scratch, "imatrix -m model.gguf -f text -c 32 -b 20 --chunks 2 -t 1"));
    scratch
}

#[test]
fn it_holds_the_squares_of_the_inputs_of_each_matrix_and_each_expert() {
    let model = TinyModel::new("deepseek2", 1).fill("blk.0.attn_norm.weight", &[64], 3.0);
    let scratch = measured(&model);
    let file = Gguf::open(scratch.path("imatrix.gguf")).unwrap();
    let values = |name: &str| file.tensor(name).unwrap().to_f32().unwrap();
    let total = |name: &str| values(name).iter().sum::<f32>();
    // After an RMS norm, the mean square of a row is that of the gain.
    assert_eq!(values("blk.0.attn_q_a.weight.counts"), [64.0]);
    assert!((total("blk.0.attn_q_a.weight.in_sum2") / (64.0 * 64.0 * 9.0) - 1.0).abs() < 0.01);
    assert_eq!(values("blk.1.attn_k_b.weight.counts"), [64.0; 4]);
    assert_eq!(total("blk.1.ffn_down_exps.weight.counts"), 3.0 * 64.0);
    let routed =
        total("blk.1.ffn_up_exps.weight.in_sum2") / total("blk.1.ffn_up_shexp.weight.in_sum2");
    assert!((routed - 3.0).abs() < 1e-3);
}

#[test]
fn it_makes_a_file_diverge_less() {
    let uneven = |at: usize| if at.is_multiple_of(16) { 3.0 } else { 0.1 };
    let norms = (0..2)
        .flat_map(|layer| ["attn", "ffn"].map(|half| format!("blk.{layer}.{half}_norm.weight")));
    let scratch = measured(
        &norms.fold(TinyModel::new("llama", 1), |it, norm| it.tensor(&norm, &[64], uneven)),
    );
    let [plain, weighted] = ["", " --imatrix imatrix.gguf"].map(|flag| {
        printed(run(&scratch, &format!("quantize model.gguf small.gguf IQ4_XS{flag}")));
        let report =
            run(&scratch, "perplexity -m small.gguf --base model.gguf -f text -c 32 -t 1 -o json");
        printed(report).parse::<serde_json::Value>().unwrap()["kl_divergence"].as_f64().unwrap()
    });
    assert!(weighted > 0.0 && weighted < 0.7 * plain, "{weighted} against {plain}");
    let itself =
        printed(run(&scratch, "perplexity -m model.gguf --base model.gguf -f text -c 32 -t 1"));
    assert!(itself.ends_with("divergence = 0.000000\nSame top token = 100.00%"), "{itself}");
}

#[test]
fn a_wrong_file_is_refused_and_left_alone() {
    let scratch = measured(&TinyModel::new("llama", 1));
    fs::write(scratch.path("other.gguf"), TinyModel::new("qwen3", 1).to_bytes()).unwrap();
    let quantize =
        |matrix| run(&scratch, &format!("quantize other.gguf out.gguf Q4_0 --imatrix {matrix}"));
    assert_refused(quantize("imatrix.gguf"), &["another model's", "blk.0.attn_output.weight"]);
    assert_refused(quantize("model.gguf"), &["model.gguf", "not an importance matrix"]);
    assert_refused(run(&scratch, "imatrix -m model.gguf -f text -o other.gguf"), &["not replaced"]);
}

/// Both are of the tiny llama: one from llama.cpp, and one from Siskin, which has the inputs' sums too.
#[test]
fn stored_matrices_still_open() {
    let scratch = Scratch::new();
    fs::write(scratch.path("model.gguf"), TinyModel::new("llama", 1).to_bytes()).unwrap();
    let quantized = |flag: &str| {
        printed(run(&scratch, &format!("quantize model.gguf small.gguf Q4_0{flag}")));
        fs::read(scratch.path("small.gguf")).unwrap()
    };
    for sample in [&include_bytes!("llama_cpp.imatrix")[..], include_bytes!("siskin.imatrix")] {
        fs::write(scratch.path("sample"), sample).unwrap();
        assert!(quantized(" --imatrix sample") != quantized(""));
    }
}

#[test]
fn it_does_not_change_what_is_cached() {
    let scratch = Scratch::new();
    Folder::new("llama").save(&scratch.path("tiny"));
    fs::write(scratch.path("sample"), include_bytes!("siskin.imatrix")).unwrap();
    let matrix = ImportanceMatrix::open(scratch.path("sample")).unwrap();
    let cached = |root, options: FileOptions| {
        let cache = Cache::new(scratch.path(root));
        fs::read(cache.resolve_folder(scratch.path("tiny"), FileType::Q4_0, &options).unwrap())
    };
    let plain = cached("plain", FileOptions::new()).unwrap();
    assert!(cached("weighted", FileOptions::new().importance(&matrix)).unwrap() == plain);
}
