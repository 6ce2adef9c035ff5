//! Sharing a network with the CPU: by layers, and by passes.

use siskin_ggml::{
    Context, ErrorKind, Gguf, GgufWriter, Graph, LoadOptions, State, TensorType, Window, vulkan,
};

use crate::network::{LAYERS, Network};
use crate::{assert_close, builder, gpu, noise};

/// Each side rounds its own keys to f16.
pub const SHARE: f32 = 1e-3;

#[test]
fn any_number_of_layers_may_stay_with_the_cpu() {
    for switches in ["", "discrete"] {
        let Some(context) = gpu(switches) else { return };
        let expected = Network::new(&context.cpu(), 0).unwrap().converse();
        for cpu_layers in 0..=LAYERS {
            let actual = Network::new(&context, cpu_layers).unwrap().converse();
            assert_close(&actual, &expected, SHARE, &format!("{switches}, {cpu_layers} layers"));
            // The same bits would mean that the GPU did nothing.
            assert_eq!(actual == expected, cpu_layers == LAYERS);
        }
    }
}

#[test]
fn a_convolution_stays_with_the_cpu_if_its_weights_do() {
    let Some(context) = gpu("") else { return };
    let (mut writer, mut saved) = (GgufWriter::new(), tempfile::NamedTempFile::new().unwrap());
    writer.add_tensor("kernel", &[20, 90, 3], TensorType::F32).unwrap();
    let mut data = writer.start(&mut saved).unwrap();
    data.write(&TensorType::F32.quantize(&noise(1, 20 * 90 * 3)).unwrap()).unwrap();
    data.finish().unwrap();

    let file = Gguf::open(saved.path()).unwrap();
    let convolve = |context: &Context, options: LoadOptions| {
        let weights = context.load_with(&file, &["kernel"], &options).unwrap().remove(0);
        let graph = Graph::new(context);
        graph.output("y", graph.input::<f32>("x", (5, 90)).conv(&weights, &Window::new([3])));
        let mut plan = graph.plan().unwrap();
        plan.set("x", &noise(2, 5 * 90)).unwrap();
        plan.run().unwrap();
        plan.get::<f32>("y").unwrap().to_vec()
    };
    // The GPU adds in another order, so the last bits tell which side ran it.
    let expected = convolve(&context.cpu(), LoadOptions::new());
    assert_ne!(convolve(&context, LoadOptions::new()), expected);
    assert_eq!(convolve(&context, LoadOptions::new().on_cpu()), expected);
}

#[test]
fn a_state_fits_only_plans_that_are_split_alike() {
    let Some(context) = gpu("") else { return };
    let [mut first, mut alike, mut other] =
        [1, 1, 2].map(|layers| Network::new(&context, layers).unwrap());
    let mut state = State::new(&first.plan);
    first.read(&mut state, 2).unwrap();
    alike.read(&mut state, 2).unwrap();
    assert_eq!(other.read(&mut state, 2).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn the_cpu_takes_short_passes_over_the_gpus_own_memory() {
    // The GPU would fail at a third pass, and only the two prompts are its to run.
    let Some(builder) = builder("lose=3") else { return };
    let context = builder.clone().min_gpu_tokens(8).build();
    if !vulkan::devices()[0].shares_memory() {
        return assert_eq!(context.unwrap_err().kind(), ErrorKind::Unsupported);
    }
    let context = context.unwrap();
    let mut network = Network::new(&context, 1).unwrap();
    assert_close(
        &network.converse(),
        &Network::new(&context.cpu(), 0).unwrap().converse(),
        SHARE,
        "in turn",
    );
    let error = network.read(&mut State::new(&network.plan), 8).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);

    let apart = builder.vulkan_options("discrete").min_gpu_tokens(8).build();
    assert_eq!(apart.unwrap_err().kind(), ErrorKind::Unsupported);
}
