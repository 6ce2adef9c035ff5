//! Classifies a picture with `microsoft/resnet-50`.
//!
//! ```sh
//! curl -L --create-dirs -o 'resnet-50/#1' 'https://huggingface.co/microsoft/resnet-50/resolve/main/{model.safetensors,config.json}'
//! cargo run --release -p siskin-ggml --example resnet -- resnet-50 photo.jpg
//! ```
//!
//! It prints the five likeliest classes. With a number after the picture, it runs the network so many
//! times, and reports the fastest.

use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use safetensors::{Dtype, SafeTensors};
use siskin_ggml::{Context, Graph, Interpolation, Node, Plan, Tensor, Window};

/// The number of blocks in each stage.
const DEPTHS: [usize; 4] = [3, 4, 6, 3];
/// The shorter side is resized to the first, and the middle square of the second is kept.
const RESIZED: usize = 256;
const SIDE: usize = 224;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const EPSILON: f32 = 1e-5;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Weights<'a> {
    context: &'a Context,
    file: SafeTensors<'a>,
}

impl Weights<'_> {
    fn read(&self, name: &str) -> Result<(Vec<usize>, Vec<f32>)> {
        let view = self.file.tensor(name)?;
        if view.dtype() != Dtype::F32 {
            return Err(format!("{name} holds {}, not F32", view.dtype()).into());
        }
        Ok((view.shape().into(), bytemuck::pod_collect_to_vec(view.data())))
    }

    fn tensor(&self, name: &str) -> Result<Tensor> {
        let (shape, values) = self.read(name)?;
        Ok(self.context.tensor(shape, &values)?)
    }

    /// A convolution and its batch norm, which is folded into the weights.
    fn conv<'g>(&self, x: Node<'g>, name: &str, stride: usize) -> Result<Node<'g>> {
        let (shape, mut kernel) = self.read(&format!("{name}.convolution.weight"))?;
        let norm = |part| self.read(&format!("{name}.normalization.{part}")).map(|it| it.1);
        let (gains, means, variances) =
            (norm("weight")?, norm("running_mean")?, norm("running_var")?);
        let mut biases = norm("bias")?;
        for (output, weights) in kernel.chunks_mut(shape[1..].iter().product()).enumerate() {
            let gain = gains[output] / (variances[output] + EPSILON).sqrt();
            weights.iter_mut().for_each(|weight| *weight *= gain);
            biases[output] -= means[output] * gain;
        }
        let window = Window::new(&shape[2..]).stride([stride; 2]).padding([shape[2] / 2; 2]);
        Ok(x.conv(&self.context.tensor(&shape, &kernel)?, &window)
            + &self.context.tensor([shape[0]], &biases)?)
    }

    fn network(&self) -> Result<Plan> {
        let graph = Graph::new(self.context);
        let pixels = graph.input::<f32>("pixels", (SIDE, SIDE, 3));
        let mut x = self.conv(pixels, "resnet.embedder.embedder", 2)?.relu();
        x = x.max_pool(&Window::new([3, 3]).stride([2, 2]).padding([1, 1]));
        for (stage, depth) in DEPTHS.into_iter().enumerate() {
            for block in 0..depth {
                let name = |part| format!("resnet.encoder.stages.{stage}.layers.{block}.{part}");
                let stride = if stage > 0 && block == 0 { 2 } else { 1 };
                let shortcut =
                    if block == 0 { self.conv(x, &name("shortcut"), stride)? } else { x };
                x = self.conv(x, &name("layer.0"), 1)?.relu();
                x = self.conv(x, &name("layer.1"), stride)?.relu();
                x = (self.conv(x, &name("layer.2"), 1)? + shortcut).relu();
            }
        }
        let logits = x.mean(0).mean(0).linear(&self.tensor("classifier.1.weight")?)
            + &self.tensor("classifier.1.bias")?;
        let (chances, classes) = logits.softmax(-1).top_k(5);
        graph.output("chances", chances);
        graph.output("classes", classes);
        Ok(graph.plan()?)
    }
}

/// Resizes, crops and normalises a picture, with a graph of its own.
fn prepare(context: &Context, picture: &image::Rgb32FImage) -> Result<Vec<f32>> {
    let (graph, size) =
        (Graph::new(context), [picture.height(), picture.width()].map(|side| side as usize));
    let mut x = graph.input::<f32>("picture", (size[0], size[1], 3));
    for axis in [1, 0] {
        let len = size[axis] * RESIZED / size[0].min(size[1]);
        let start = (len - SIDE) / 2;
        x = x
            .resize(axis as isize, len, Interpolation::CubicAntialiased)
            .slice(axis as isize, start..start + SIDE);
    }
    graph.output(
        "pixels",
        (x.clamp(0.0, 1.0) - &context.tensor([3], &MEAN)?) / &context.tensor([3], &DEVIATION)?,
    );
    let mut plan = graph.plan()?;
    plan.set("picture", picture)?;
    plan.run()?;
    Ok(plan.get("pixels")?.into())
}

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let (folder, picture) =
        arguments.next().zip(arguments.next()).ok_or("usage: resnet FOLDER PICTURE [RUNS]")?;
    let runs: usize = arguments.next().map_or(Ok(1), |runs| runs.to_string_lossy().parse())?;
    let read = |name| fs::read(folder.join(name)).map_err(|error| format!("{name}: {error}"));

    let (context, bytes) = (Context::new()?, read("model.safetensors")?);
    let mut plan =
        Weights { context: &context, file: SafeTensors::deserialize(&bytes)? }.network()?;
    plan.set("pixels", &prepare(&context, &image::open(picture)?.into_rgb32f())?)?;
    let mut best = Duration::MAX;
    for _ in 0..runs.max(1) {
        let started = Instant::now();
        plan.run()?;
        best = best.min(started.elapsed());
    }

    let config: serde_json::Value = serde_json::from_slice(&read("config.json")?)?;
    for (chance, class) in plan.get::<f32>("chances")?.iter().zip(plan.get::<u32>("classes")?) {
        println!("{chance:.4}  {}", config["id2label"][class.to_string()].as_str().unwrap_or("?"));
    }
    eprintln!("{:.2} ms", best.as_secs_f64() * 1e3);
    Ok(())
}
