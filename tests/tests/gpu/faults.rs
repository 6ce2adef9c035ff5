//! A GPU that fails gives way to the CPU, with the conversation intact and one warning.

use std::collections::BTreeMap;
use std::fs;

use siskin_llm::{Batch, Device, Draft, ErrorKind, Prompt};
use siskin_tests::device::{device, has_gpu};
use siskin_tests::{TinyModel, byte_tokens};

use crate::setup::*;

#[test]
fn an_answer_goes_on_with_the_cpu() {
    if !has_gpu() {
        return;
    }
    // In the prompt, and later with a full cache, with windows and with recurrent state.
    for (recipe, fault) in
        [("llama", "lose=1"), ("llama", "nan=4"), ("gemma4", "lose=5"), ("qwen35", "nan=5")]
    {
        let setup = Setup::new(recipe);
        let (mut session, mut on_cpu) = (setup.untried(fault).session(), setup.on_cpu().session());
        // The file is still open, so it need not be on the disk.
        fs::remove_file(&setup.file).unwrap();
        for text in ["Once upon a time", "Once upon a time, again"] {
            let [found, expected] =
                [&mut session, &mut on_cpu].map(|session| answer(session, text, &greedy(8)));
            assert_eq!(found.text(), expected.text(), "{recipe}, {fault}");
            assert_eq!(found.usage().cached_tokens(), expected.usage().cached_tokens());
        }
        let model = session.model();
        assert_eq!((model.device(), model.gpu_layers()), (Device::Cpu, 0));
        assert_one_warning(&["going on with the CPU", "delete"]);
    }
}

#[test]
fn a_batch_with_drafts_and_an_idle_session_go_on_too() {
    if !has_gpu() {
        return;
    }
    for fault in ["lose=4", "nan=4"] {
        let setup = Setup::new("llama");
        let (model, on_cpu) = (setup.untried(fault), setup.on_cpu());
        let (mut idle, tokens) = (model.session(), byte_tokens("left alone"));
        idle.eval(&tokens[..6], 0).unwrap();

        let (texts, options) = (["abcabcabc", "Twice", "x"], greedy(10).draft(&Draft::ngrams()));
        let (mut batch, mut answers) = (Batch::new(&model), BTreeMap::<_, String>::new());
        texts
            .iter()
            .for_each(|text| _ = batch.add(model.session(), &Prompt::text(*text), &options));
        while batch.is_running() {
            for (job, piece) in batch.step() {
                *answers.entry(job).or_default() += piece.unwrap().text();
            }
        }
        let expected =
            texts.map(|it| answer(&mut on_cpu.session(), it, &options).text().to_owned());
        assert_eq!(Vec::from_iter(answers.into_values()), expected, "{fault}");

        let found = idle.eval(&tokens[6..], 1).unwrap();
        assert_close(found.row(0), on_cpu.session().eval(&tokens, 1).unwrap().row(0), fault);
        assert_one_warning(&["going on with the CPU"]);
    }
}

#[test]
fn a_fault_is_remembered_for_models_with_the_same_kernels() {
    if !has_gpu() {
        return;
    }
    for fault in ["lose=2", "nan=2"] {
        let setup = Setup::new("llama");
        answer(&mut setup.untried(fault).session(), "Once", &greedy(3));
        assert_one_warning(&["going on with the CPU"]);

        let builder = setup.builder(fault).skip_gpu_trial();
        assert_eq!(builder.open(&setup.file).unwrap().device(), Device::Cpu);
        assert_one_warning(&["the CPU runs the model", "delete"]);
        assert_eq!(builder.open(TinyModel::new("qwen3", 1).save()).unwrap().device(), device());
    }
}

#[test]
fn the_trial_finds_a_fault_before_any_answer() {
    if !has_gpu() {
        return;
    }
    let setup = Setup::new("llama");
    assert_eq!(setup.builder("").open(&setup.file).unwrap().device(), device());
    assert_eq!(warnings(), [""; 0]);
    assert_eq!(setup.builder("nan=2").open(&setup.file).unwrap().device(), Device::Cpu);
    assert_one_warning(&["the CPU runs the model", "NaN"]);
}

#[test]
fn damaged_weights_are_not_held_against_the_gpu() {
    if !has_gpu() {
        return;
    }
    let setup = Setup::of(TinyModel::new("llama", 1).fill("output_norm.weight", &[64], f32::NAN));
    let error = setup.untried("").session().eval(&[5], 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidFile);
    assert!(!setup.verdicts().contains("NaN"));
}

#[test]
fn refused_pipelines_change_no_answer() {
    if !has_gpu() {
        return;
    }
    let setup = Setup::new("llama");
    let expected = answer(&mut setup.on_cpu().session(), "Once", &greedy(4));
    for fault in ["refuse=tuned", "refuse=all"] {
        let model = setup.builder(fault).skip_gpu_trial().open(&setup.file).unwrap();
        assert_eq!(answer(&mut model.session(), "Once", &greedy(4)).text(), expected.text());
        assert!(warnings().len() <= 1, "{fault}");
    }
}
