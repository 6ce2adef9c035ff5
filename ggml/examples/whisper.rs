//! Transcribes a WAV file with `openai/whisper-tiny`, or another size of Whisper in F32.
//!
//! ```sh
//! curl -L --create-dirs -o 'whisper-tiny/#1' 'https://huggingface.co/openai/whisper-tiny/resolve/main/{model.safetensors,tokenizer.json,generation_config.json}'
//! cargo run --release -p siskin-ggml --example whisper -- whisper-tiny speech.wav
//! ```
//!
//! It takes the sound 30 seconds at a time, finds its language, and decodes greedily. A type after
//! the file, such as `Q8_0`, says how the matrices are held; the default is `F16`.

use std::error::Error;
use std::f32::consts::PI;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use realfft::RealFftPlanner;
use safetensors::{Dtype, SafeTensors};
use siskin_ggml::{
    Attention, CacheOptions, Context, Graph, Node, Plan, State, Tensor, TensorType, Window,
};
use tokenizers::Tokenizer;

const RATE: usize = 16_000;
/// The samples in a frame, and from one frame to the next.
const FRAME: usize = 400;
const HOP: usize = 160;
const FRAMES: usize = 3000;
const FREQUENCIES: usize = FRAME / 2 + 1;
const HEAD: usize = 64;
const MOST_TOKENS: usize = 448;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// A file's channels, mixed and resampled to [`RATE`].
fn read_sound(path: &Path) -> Result<Vec<f32>> {
    let mut reader = hound::WavReader::open(path)?;
    let spec = reader.spec();
    let unit = 0.5f32.powi(i32::from(spec.bits_per_sample) - 1);
    let samples: hound::Result<Vec<f32>> = match spec.sample_format {
        hound::SampleFormat::Float => reader.samples().collect(),
        hound::SampleFormat::Int => {
            reader.samples::<i32>().map(|it| Ok(it? as f32 * unit)).collect()
        }
    };
    let mean = |frame: &[f32]| frame.iter().sum::<f32>() / frame.len() as f32;
    let mut mono = Vec::from_iter(samples?.chunks(spec.channels.into()).map(mean));
    let rate = spec.sample_rate as usize;
    if rate == RATE || mono.is_empty() {
        return Ok(mono);
    }
    // In whole seconds, the two rates have the same frequencies, and one only has more of them.
    let (len, seconds) = (mono.len(), mono.len().div_ceil(rate.max(1)));
    mono.resize(seconds * rate, 0.0);
    let mut planner = RealFftPlanner::new();
    let (forward, inverse) =
        (planner.plan_fft_forward(mono.len()), planner.plan_fft_inverse(seconds * RATE));
    let (mut spectrum, mut resampled) = (forward.make_output_vec(), inverse.make_output_vec());
    forward.process(&mut mono, &mut spectrum)?;
    spectrum.truncate(resampled.len() / 2);
    spectrum.resize(inverse.complex_len(), Default::default());
    inverse.process(&mut spectrum, &mut resampled)?;
    resampled.truncate((len as u64 * RATE as u64 / rate as u64) as usize);
    Ok(resampled.into_iter().map(|sample| sample / mono.len() as f32).collect())
}

/// The power at each frequency of each frame of 30 seconds.
fn spectrogram(sound: &[f32]) -> Result<Vec<f32>> {
    let fft = RealFftPlanner::new().plan_fft_forward(FRAME);
    let hann: [f32; FRAME] =
        std::array::from_fn(|at| (PI * at as f32 / FRAME as f32).sin().powi(2));
    let (mut spectrum, mut power) = (fft.make_output_vec(), Vec::new());
    for start in (0..FRAMES).map(|frame| frame * HOP) {
        let mut frame: [f32; FRAME] = std::array::from_fn(|at| {
            // Frames are centred, and the sound is mirrored at its ends.
            let place = (start + at).abs_diff(FRAME / 2);
            sound.get(place.min(2 * (FRAMES * HOP - 1) - place)).unwrap_or(&0.0) * hann[at]
        });
        fft.process(&mut frame, &mut spectrum)?;
        power.extend(spectrum.iter().map(|value| value.norm_sqr()));
    }
    Ok(power)
}

/// Slaney's triangles of equal area, on a scale that is linear up to 1 kHz.
fn mel_filters(bands: usize) -> Vec<f32> {
    let step = 6.4f32.ln() / 27.0;
    let top = 15.0 + 8f32.ln() / step;
    let edge = |index: usize| match top * index as f32 / (bands + 1) as f32 {
        mel if mel < 15.0 => mel * 200.0 / 3.0,
        mel => 1000.0 * ((mel - 15.0) * step).exp(),
    };
    let weight = |index: usize| {
        let [low, middle, high] = [0, 1, 2].map(|offset| edge(index / FREQUENCIES + offset));
        let hertz = (index % FREQUENCIES * RATE / FRAME) as f32;
        ((hertz - low) / (middle - low)).min((high - hertz) / (high - middle)).max(0.0) * 2.0
            / (high - low)
    };
    (0..bands * FREQUENCIES).map(weight).collect()
}

struct Whisper {
    context: Context,
    tensors: std::collections::HashMap<String, Tensor>,
    width: usize,
}

impl Whisper {
    fn load(bytes: &[u8], matrix_type: TensorType) -> Result<Self> {
        let (context, mut tensors) = (Context::new()?, std::collections::HashMap::new());
        for (name, view) in SafeTensors::deserialize(bytes)?.tensors() {
            if view.dtype() != Dtype::F32 {
                return Err(format!("{name} holds {}, not F32", view.dtype()).into());
            }
            let mut tensor =
                context.tensor_from_bytes(view.shape(), TensorType::F32, view.data())?;
            if view.shape().len() == 2 && !name.contains("positions") {
                tensor = context.quantize(&tensor, matrix_type)?;
            }
            tensors.insert(name.trim_start_matches("model.").to_owned(), tensor);
        }
        let width = tensors.get("encoder.conv1.bias").ok_or("this is not Whisper")?.shape()[0];
        Ok(Self { context, tensors, width })
    }

    fn get(&self, name: &str) -> Result<&Tensor> {
        Ok(self.tensors.get(name).ok_or_else(|| format!("{name} is missing"))?)
    }

    /// The prefixes of the layers of the encoder or the decoder.
    fn layers(&self, half: &'static str) -> impl Iterator<Item = String> {
        let names = (0..).map(move |layer| format!("{half}.layers.{layer}"));
        names.take_while(|name| self.tensors.contains_key(&format!("{name}.fc1.bias")))
    }

    fn linear<'g>(&self, x: Node<'g>, name: &str) -> Result<Node<'g>> {
        let product = x.linear(self.get(&format!("{name}.weight"))?);
        Ok(self.get(&format!("{name}.bias")).map_or(product, |bias| product + bias))
    }

    fn heads<'g>(&self, x: Node<'g>, name: &str) -> Result<Node<'g>> {
        Ok(self.linear(x, name)?.reshape((x.size(0), self.width / HEAD, HEAD)))
    }

    fn joined<'g>(&self, heads: Node<'g>, name: &str) -> Result<Node<'g>> {
        self.linear(heads.reshape((heads.size(0), self.width)), &format!("{name}.out_proj"))
    }

    fn norm<'g>(&self, x: Node<'g>, name: &str) -> Result<Node<'g>> {
        Ok(x.layer_norm(1e-5) * self.get(&format!("{name}.weight"))?
            + self.get(&format!("{name}.bias"))?)
    }

    fn self_attention<'g>(&self, x: Node<'g>, layer: &str, is_causal: bool) -> Result<Node<'g>> {
        let (h, name) =
            (self.norm(x, &format!("{layer}.self_attn_layer_norm"))?, format!("{layer}.self_attn"));
        let [queries, keys, values] =
            ["q", "k", "v"].map(|it| self.heads(h, &format!("{name}.{it}_proj")));
        let seen = match is_causal {
            true => queries?.attention(
                x.graph().cache(keys?, values?, &CacheOptions::new()),
                &Attention::new(),
            ),
            false => queries?.attend(keys?, values?, &Attention::new()),
        };
        self.joined(seen, &name)
    }

    fn feed_forward<'g>(&self, x: Node<'g>, layer: &str) -> Result<Node<'g>> {
        let h = self.norm(x, &format!("{layer}.final_layer_norm"))?;
        self.linear(self.linear(h, &format!("{layer}.fc1"))?.gelu_erf(), &format!("{layer}.fc2"))
    }

    /// From a spectrogram to the keys and values that each layer of the decoder attends to.
    fn encoder(&self) -> Result<Plan> {
        let (graph, bands) =
            (Graph::new(&self.context), self.get("encoder.conv1.weight")?.shape()[1]);
        let filters = self.context.tensor([bands, FREQUENCIES], &mel_filters(bands))?;
        let mel = graph.input::<f32>("power", (FRAMES, FREQUENCIES)).linear(&filters);
        let mel = mel.maximum(1e-10).log() / 10f32.ln();
        let mut x = mel.maximum(mel.max(0).max(0) - 8.0) / 4.0 + 1.0;
        for (name, stride) in [("encoder.conv1", 1), ("encoder.conv2", 2)] {
            let window = Window::new([3]).stride([stride]).padding([1]);
            x = (x.conv(self.get(&format!("{name}.weight"))?, &window)
                + self.get(&format!("{name}.bias"))?)
            .gelu_erf();
        }
        x += self.get("encoder.embed_positions.weight")?;
        for layer in self.layers("encoder") {
            x += self.self_attention(x, &layer, false)?;
            x += self.feed_forward(x, &layer)?;
        }
        x = self.norm(x, "encoder.layer_norm")?;
        for layer in self.layers("decoder") {
            let [keys, values] =
                ["k", "v"].map(|it| self.heads(x, &format!("{layer}.encoder_attn.{it}_proj")));
            graph.output(&format!("{layer}.keys"), keys?.permute(&[1, 0, 2]));
            graph.output(&format!("{layer}.values"), values?.permute(&[1, 2, 0]));
        }
        Ok(graph.plan()?)
    }

    /// From a token to the next one that `mask` allows. What the encoder has heard is the same for
    /// every token, so it is packed as weights are.
    fn decoder(&self, heard: &Plan) -> Result<Plan> {
        let (graph, embedding) =
            (Graph::new(&self.context), self.get("decoder.embed_tokens.weight")?);
        let positions =
            graph.constant(self.get("decoder.embed_positions.weight")?).rows(graph.positions(1));
        let mut x = graph.constant(embedding).rows(graph.input::<u32>("token", 1)) + positions;
        for layer in self.layers("decoder") {
            let [keys, values] = ["keys", "values"].map(|it| {
                let name = format!("{layer}.{it}");
                self.context.quantize(
                    &self.context.tensor(heard.shape(&name)?, heard.get::<f32>(&name)?)?,
                    TensorType::F16,
                )
            });
            x += self.self_attention(x, &layer, true)?;
            let (h, name) = (
                self.norm(x, &format!("{layer}.encoder_attn_layer_norm"))?,
                format!("{layer}.encoder_attn"),
            );
            let scores = self.heads(h, &format!("{name}.q_proj"))?.head_linear(&keys?)
                / (HEAD as f32).sqrt();
            x += self.joined(scores.softmax(-1).head_linear(&values?), &name)?;
            x += self.feed_forward(x, &layer)?;
        }
        let logits = self.norm(x, "decoder.layer_norm")?.linear(embedding);
        graph.output("next", (logits + graph.input::<f32>("mask", logits.size(1))).argmax(-1));
        Ok(graph.plan()?)
    }
}

/// The tokens of one stretch of sound. `settings` is `generation_config.json`.
fn transcribe(
    mut decoder: Plan,
    settings: &serde_json::Value,
    vocabulary: usize,
) -> Result<Vec<u32>> {
    let id = |value: &serde_json::Value| {
        value.as_u64().map(|id| id as u32).ok_or("a token's id is missing")
    };
    let listed = |key: &str| serde_json::from_value::<Vec<u32>>(settings[key].clone());
    let mask = |tokens: &[u32], listed: f32, others: f32| {
        let mut mask = vec![others; vocabulary];
        tokens.iter().for_each(|&token| mask[token as usize] = listed);
        mask
    };
    let mut state = State::new(&decoder);
    let mut step = |token: u32, mask: &[f32]| -> Result<u32> {
        decoder.set("token", &[token])?;
        decoder.set("mask", mask)?;
        decoder.pass().sequence(&mut state, 1).run()?;
        Ok(decoder.get("next")?[0])
    };

    let languages = settings["lang_to_id"].as_object().ok_or("the model must be multilingual")?;
    let languages = languages.values().map(id).collect::<std::result::Result<Vec<_>, _>>()?;
    let language =
        step(id(&settings["decoder_start_token_id"])?, &mask(&languages, 0.0, f32::NEG_INFINITY))?;
    let never = listed("suppress_tokens")?;
    let first =
        mask(&[never.clone(), listed("begin_suppress_tokens")?].concat(), f32::NEG_INFINITY, 0.0);
    let later = mask(&never, f32::NEG_INFINITY, 0.0);

    let opening = [
        language,
        id(&settings["task_to_id"]["transcribe"])?,
        id(&settings["no_timestamps_token_id"])?,
    ];
    let mut next = opening.into_iter().try_fold(0, |_, token| step(token, &first))?;
    let (end, mut tokens) = (id(&settings["eos_token_id"])?, Vec::new());
    while next != end && tokens.len() + opening.len() + 1 < MOST_TOKENS {
        tokens.push(next);
        next = step(next, &later)?;
    }
    Ok(tokens)
}

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let (folder, wav) =
        arguments.next().zip(arguments.next()).ok_or("usage: whisper FOLDER WAV [TYPE]")?;
    let matrix_type =
        arguments.next().map_or(Ok(TensorType::F16), |name| name.to_string_lossy().parse())?;
    let read = |name| fs::read(folder.join(name)).map_err(|error| format!("{name}: {error}"));

    let sound = read_sound(&wav).map_err(|error| format!("{}: {error}", wav.display()))?;
    let whisper = Whisper::load(&read("model.safetensors")?, matrix_type)?;
    let (tokenizer, settings) = (
        Tokenizer::from_bytes(read("tokenizer.json")?)?,
        serde_json::from_slice(&read("generation_config.json")?)?,
    );
    let (mut encoder, vocabulary) =
        (whisper.encoder()?, whisper.get("decoder.embed_tokens.weight")?.shape()[0]);

    let started = Instant::now();
    for stretch in sound.chunks(FRAMES * HOP) {
        encoder.set("power", &spectrogram(stretch)?)?;
        encoder.run()?;
        let tokens = transcribe(whisper.decoder(&encoder)?, &settings, vocabulary)?;
        println!("{}", tokenizer.decode(&tokens, true)?.trim());
    }
    eprintln!("{:.0} ms", started.elapsed().as_secs_f64() * 1e3);
    Ok(())
}
