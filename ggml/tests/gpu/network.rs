//! A small network with every kind of state, for tests of whole passes.

use siskin_ggml::*;
use tempfile::NamedTempFile;

use crate::noise;

pub const LAYERS: usize = 3;
const WIDTH: usize = 64;
const VOCABULARY: usize = 50;

pub struct Network {
    pub plan: Plan,
}

impl Network {
    /// The first `cpu_layers` stay with the CPU. Its weights are floats, so both sides agree closely.
    pub fn new(context: &Context, cpu_layers: usize) -> Result<Self> {
        let file = save();
        let file = Gguf::open(file.path())?;
        let graph = Graph::new(context);
        let tokens = graph.dim("tokens");
        let table = graph.constant(&context.load_table(&file, "table")?);
        let (embedded, at) =
            (table.rows(graph.input::<u32>("ids", tokens)), graph.positions(tokens));
        let mut x = embedded;
        for layer in 0..LAYERS {
            let options =
                if layer < cpu_layers { LoadOptions::new().on_cpu() } else { LoadOptions::new() };
            let names = ["q", "k", "gate", "up", "taps"].map(|name| format!("{name}{layer}"));
            let [q, k, gate, up, taps] =
                context.load_with(&file, &names, &options)?.try_into().unwrap();
            let h = x.rms_norm(1e-5);
            let [q, k] = [&q, &k].map(|weights| {
                h.linear(weights).reshape((tokens, 4, 16)).rope(at, &Rope::halves(16))
            });
            let window =
                if layer == 1 { CacheOptions::new().window(9) } else { CacheOptions::new() };
            let mixed = q.attention(graph.cache(k, q, &window), &Attention::new());
            let share = mixed.sum(2).sigmoid();
            let mixed = mixed + (q * 0.2).delta_rule(k * 0.2, mixed, share, share);
            let h = mixed.reshape((tokens, WIDTH)).causal_conv(&taps).silu();
            x = x + h.linear(&gate).silu() * h.linear(&up) + embedded;
        }
        graph.output("y", x);
        Ok(Self { plan: graph.plan()? })
    }

    /// Continues a sequence by some tokens, each of which depends only on its position.
    pub fn read(&mut self, state: &mut State, tokens: usize) -> Result<Vec<f32>> {
        let ids = (state.len()..).take(tokens).map(|at| (at * at % VOCABULARY) as u32);
        self.plan.set("ids", &ids.collect::<Vec<_>>())?;
        self.plan.pass().sequence(state, tokens).run()?;
        Ok(self.plan.get("y")?.to_vec())
    }

    /// The results of prompts and single tokens in turn, with a return to a checkpoint.
    pub fn converse(&mut self) -> Vec<f32> {
        let (mut state, mut results) = (State::new(&self.plan), Vec::new());
        for (turn, tokens) in [60, 1, 1, 1, 1, 1, 20, 1, 3].into_iter().enumerate() {
            results.extend(self.read(&mut state, tokens).unwrap());
            match turn {
                1 => state.checkpoint().unwrap(),
                6 => assert_eq!(state.rewind(70), 61),
                _ => {}
            }
        }
        results
    }
}

fn save() -> NamedTempFile {
    let mut shapes = vec![("table".to_owned(), [VOCABULARY, WIDTH])];
    for layer in 0..LAYERS {
        shapes.extend(
            ["q", "k", "gate", "up"].map(|name| (format!("{name}{layer}"), [WIDTH, WIDTH])),
        );
        shapes.push((format!("taps{layer}"), [WIDTH, 3]));
    }
    let (mut writer, mut file) = (GgufWriter::new(), NamedTempFile::new().unwrap());
    shapes
        .iter()
        .for_each(|(name, shape)| _ = writer.add_tensor(name, shape, TensorType::F16).unwrap());
    let mut data = writer.start(&mut file).unwrap();
    for (seed, (_, [rows, columns])) in (0..).zip(&shapes) {
        let values: Vec<_> = noise(seed, rows * columns)
            .iter()
            .map(|x| x * 2.0 / (*columns as f32).sqrt())
            .collect();
        data.write(&TensorType::F16.quantize(&values).unwrap()).unwrap();
    }
    data.finish().unwrap();
    file
}
