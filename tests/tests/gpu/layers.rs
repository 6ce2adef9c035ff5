//! Choosing a device, and sharing a model's layers between it and the CPU.

use std::sync::{Arc, Mutex};

use siskin_llm::{Device, DeviceChoice, ErrorKind, Model};
use siskin_tests::byte_tokens;
use siskin_tests::device::{device, has_gpu};

use crate::setup::*;

fn logits(model: &Model) -> Vec<f32> {
    let (mut session, tokens) = (model.session(), byte_tokens("Once upon a time"));
    let parts = [&tokens[..14], &tokens[14..15], &tokens[15..]];
    parts.iter().flat_map(|part| session.eval(part, 1).unwrap().as_slice().to_vec()).collect()
}

#[test]
fn any_split_gives_the_cpus_logits() {
    if !has_gpu() {
        return;
    }
    // Gemma 4's last layers read the KV caches of earlier ones, which may be the CPU's.
    for recipe in ["llama", "gemma4", "qwen35"] {
        let setup = Setup::new(recipe);
        let (expected, layers) = (logits(&setup.on_cpu()), setup.on_cpu().info().layers());
        for wanted in [0, 1, layers - 1, layers, 99] {
            let builder = setup.builder("").skip_gpu_trial().gpu_layers(wanted);
            let model = builder.open(&setup.file).unwrap();
            assert_close(&logits(&model), &expected, &format!("{recipe} with {wanted}"));
            assert_eq!(warnings(), [""; 0], "{recipe} with {wanted}");
            assert_eq!(model.gpu_layers(), wanted.min(layers));
            assert_eq!(model.device(), if wanted > 0 { device() } else { Device::Cpu });
        }
    }
}

#[test]
fn a_split_load_has_one_progress() {
    if !has_gpu() {
        return;
    }
    let (setup, reports) = (Setup::new("llama"), Arc::new(Mutex::new(Vec::new())));
    let heard = Arc::clone(&reports);
    let builder = setup.builder("").skip_gpu_trial().gpu_layers(1);
    let builder =
        builder.on_progress(move |it| heard.lock().unwrap().push((it.done(), it.total())));
    let total = builder.open(&setup.file).unwrap().info().weight_bytes();
    let reports = reports.lock().unwrap();
    assert!(reports.is_sorted() && reports.iter().all(|report| report.1 == total), "{reports:?}");
    assert_eq!((reports[0].0, reports[reports.len() - 1].0), (0, total));
}

#[test]
fn a_model_that_is_too_large_is_split() {
    if !has_gpu() {
        return;
    }
    let setup = Setup::new("smollm3");
    let (expected, bytes) = (logits(&setup.on_cpu()), setup.on_cpu().info().weight_bytes());
    let builder = setup.builder(&format!("memory={bytes}")).context_size(20).batch_size(4);
    // The estimate leaves layers out, and a number that is insisted on runs out of memory.
    for builder in [builder.clone(), builder.gpu_layers(4)] {
        let model = builder.skip_gpu_trial().open(&setup.file).unwrap();
        assert_close(&logits(&model), &expected, "split");
        assert!((1..4).contains(&model.gpu_layers()), "{:?}", warnings());
        assert!(warnings().iter().any(|warning| warning.contains("layers")));
    }
}

#[test]
fn a_kv_cache_that_outgrows_the_gpu_moves_layers_to_the_cpu() {
    if !has_gpu() {
        return;
    }
    let (setup, tokens) = (Setup::new("llama"), byte_tokens(&"Once upon a time".repeat(30)));
    let memory = format!("memory={}", 2 * setup.on_cpu().info().weight_bytes());
    let builder = setup.builder(&memory).skip_gpu_trial().gpu_layers(2).batch_size(16);
    let model = builder.open(&setup.file).unwrap();
    let expected = setup.on_cpu().session().eval(&tokens, 1).unwrap().row(0).to_vec();
    let mut sessions = Vec::new();
    while model.gpu_layers() == 2 {
        assert!(sessions.len() < 50, "memory never ran out");
        let mut session = model.session();
        assert_close(session.eval(&tokens, 1).unwrap().row(0), &expected, "growing");
        sessions.push(session);
    }
    assert!(warnings()[0].contains("ran out of memory"));
}

#[test]
fn a_second_model_shares_the_first_ones_device() {
    if !has_gpu() {
        return;
    }
    let setup = Setup::new("llama");
    let context = setup.untried("").context().clone();
    let builder = setup.builder("").device(Device::Cpu).skip_gpu_trial().context(context);
    let model = builder.open(&setup.file).unwrap();
    assert_close(&logits(&model), &logits(&setup.on_cpu()), "shared");
    assert_eq!(model.device(), device());
}

#[test]
fn auto_takes_no_software_driver_and_a_missing_device_is_an_error() {
    if !has_gpu() {
        return;
    }
    let setup = Setup::new("llama");
    let (builder, gpus) = (setup.builder(""), setup.builder("").gpus().unwrap());
    assert!(gpus.iter().any(|gpu| gpu.device() == device() && gpu.memory_bytes() > 0));
    let model = builder.clone().device(DeviceChoice::Auto).open(&setup.file).unwrap();
    assert!(model.gpu().is_none_or(|gpu| !gpu.is_software()));

    let error = builder.device(Device::Vulkan(gpus.len())).open(&setup.file).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains(gpus[0].name()), "{error}");
}
