//! A driver that refuses kernels, runs out of memory, loses the device or answers wrongly.

use std::fs;

use siskin_ggml::{Cancel, ErrorKind, Graph, State, TensorType};

use crate::network::Network;
use crate::splits::SHARE;
use crate::{assert_close, builder, gpu, noise};

#[test]
fn a_refused_kernel_gives_way_to_its_plain_twin() {
    let results = ["as-hardware,refuse=tuned", "as-hardware,plain"].map(|switches| {
        let context = gpu(switches)?;
        let exact = context.tensor([32, 64], &noise(1, 32 * 64)).unwrap();
        let weights = context.quantize(&exact, TensorType::Q4_0).unwrap();
        let graph = Graph::new(&context);
        graph.output("y", graph.input::<f32>("x", (graph.dim("rows"), 64)).linear(&weights));
        let mut plan = graph.plan().unwrap();
        Some([1, 40].map(|rows| {
            plan.set("x", &noise(2, rows * 64)).unwrap();
            plan.run().unwrap();
            plan.get::<f32>("y").unwrap().to_vec()
        }))
    });
    assert_eq!(results[0], results[1]);
}

#[test]
fn the_cpu_runs_what_has_no_twin() {
    for switches in ["refuse=attention", "refuse=all", "refuse=all,discrete"] {
        let Some(context) = gpu(switches) else { return };
        let [actual, expected] =
            [&context, &context.cpu()].map(|own| Network::new(own, 0).unwrap().converse());
        assert_close(&actual, &expected, SHARE, switches);
        assert_eq!(actual == expected, switches.contains("all"));
    }
}

#[test]
fn a_lost_device_fails_every_later_pass_and_leaves_the_cpu_usable() {
    let Some(context) = gpu("lose=2") else { return };
    let mut network = Network::new(&context, 0).unwrap();
    let mut state = State::new(&network.plan);
    network.read(&mut state, 3).unwrap();
    for _ in 0..2 {
        assert_eq!(network.read(&mut state, 1).unwrap_err().kind(), ErrorKind::Device);
        assert_eq!(state.len(), 3);
    }
    assert_eq!(Network::new(&context, 0).err().unwrap().kind(), ErrorKind::Device);
    assert!(Network::new(&context.cpu(), 0).unwrap().converse().iter().all(|x| x.is_finite()));
}

#[test]
fn nan_can_be_injected() {
    let Some(context) = gpu("nan=2") else { return };
    let mut network = Network::new(&context, 0).unwrap();
    let mut state = State::new(&network.plan);
    assert!(network.read(&mut state, 3).unwrap().iter().all(|x| x.is_finite()));
    assert!(network.read(&mut state, 1).unwrap().iter().all(|x| x.is_nan()));
}

#[test]
fn running_out_of_memory_or_a_cancel_harms_only_that_pass() {
    let Some(context) = gpu("memory=2000000") else { return };
    let mut network = Network::new(&context, 0).unwrap();
    let expected = network.read(&mut State::new(&network.plan), 5).unwrap();
    let mut state = State::new(&network.plan);
    assert_eq!(network.read(&mut state, 5000).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!(network.read(&mut State::new(&network.plan), 5).unwrap(), expected);

    let (cancel, mut state) = (Cancel::new(), State::new(&network.plan));
    cancel.cancel();
    let error = network.plan.pass().sequence(&mut state, 5).cancel(&cancel).run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    assert_eq!(network.read(&mut state, 5).unwrap(), expected);
}

#[test]
fn a_damaged_pipeline_cache_is_made_again() {
    let Some(builder) = builder("") else { return };
    let folder = tempfile::tempdir().unwrap();
    let plan = || {
        let graph =
            Graph::new(&builder.clone().pipeline_cache(folder.path().join("new")).build().unwrap());
        graph.output("y", graph.input::<f32>("x", 4).exp());
        graph.plan().unwrap();
        let [file] =
            Vec::from_iter(fs::read_dir(folder.path().join("new")).unwrap()).try_into().unwrap();
        file.unwrap().path()
    };
    let file = plan();
    let bytes = fs::read(&file).unwrap();
    fs::write(&file, &bytes[..bytes.len() - 1]).unwrap();
    assert_eq!(fs::read(plan()).unwrap().len(), bytes.len());
}
