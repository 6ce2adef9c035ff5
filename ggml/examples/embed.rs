//! Sentence embeddings with `sentence-transformers/all-MiniLM-L6-v2`, a six-layer BERT.
//!
//! ```sh
//! curl -LO 'https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/main/{model.safetensors,tokenizer.json}'
//! cargo run --release -p siskin-ggml --example embed -- "A small finch." "Ein kleiner Fink."
//! ```
//!
//! It prints each argument's mean-pooled embedding as a line of JSON. The two files are read from
//! the folder that `MINILM` names, or else from the current one.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;

use safetensors::{Dtype, SafeTensors};
use siskin_ggml::{Attention, Context, Graph, Node, Plan, Tensor, TensorType};
use tokenizers::{Tokenizer, TruncationParams};

const LAYERS: usize = 6;
const HEADS: usize = 12;
const WIDTH: usize = 384;
const EPSILON: f32 = 1e-12;
/// The model's own limit, in sentence-transformers.
const MOST_TOKENS: usize = 256;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

struct Weights<'a> {
    context: &'a Context,
    file: SafeTensors<'a>,
}

impl Weights<'_> {
    fn tensor(&self, name: &str) -> Result<Tensor> {
        let view = self.file.tensor(name)?;
        if view.dtype() != Dtype::F32 {
            return Err(format!("{name} holds {}, not F32", view.dtype()).into());
        }
        Ok(self.context.tensor_from_bytes(view.shape(), TensorType::F32, view.data())?)
    }

    fn pair(&self, name: &str) -> Result<(Tensor, Tensor)> {
        Ok((self.tensor(&format!("{name}.weight"))?, self.tensor(&format!("{name}.bias"))?))
    }

    fn dense<'g>(&self, name: &str, x: Node<'g>) -> Result<Node<'g>> {
        let (weights, bias) = self.pair(name)?;
        Ok(x.linear(&weights) + &bias)
    }

    fn norm<'g>(&self, name: &str, x: Node<'g>) -> Result<Node<'g>> {
        let (gain, bias) = self.pair(&format!("{name}.LayerNorm"))?;
        Ok(x.layer_norm(EPSILON) * &gain + &bias)
    }

    fn layer<'g>(&self, layer: &str, x: Node<'g>) -> Result<Node<'g>> {
        let heads = |name| -> Result<_> {
            let joined = self.dense(&format!("{layer}.attention.self.{name}"), x)?;
            Ok(joined.reshape((x.size(0), HEADS, WIDTH / HEADS)))
        };
        let mixed = heads("query")?.attend(heads("key")?, heads("value")?, &Attention::new());
        let mixed =
            self.dense(&format!("{layer}.attention.output.dense"), mixed.reshape(x.shape()))?;
        let x = self.norm(&format!("{layer}.attention.output"), x + mixed)?;

        let inner = self.dense(&format!("{layer}.intermediate.dense"), x)?.gelu_erf();
        self.norm(
            &format!("{layer}.output"),
            x + self.dense(&format!("{layer}.output.dense"), inner)?,
        )
    }

    /// A plan from the input `ids` to the output `embedding`, for any number of tokens.
    fn plan(&self) -> Result<Plan> {
        let graph = Graph::new(self.context);
        let tokens = graph.dim("tokens");
        let table = |name| -> Result<_> {
            Ok(graph.constant(&self.tensor(&format!("embeddings.{name}_embeddings.weight"))?))
        };
        let words = table("word")?.rows(graph.input::<u32>("ids", tokens));
        let places = table("position")?.rows(graph.positions(tokens));
        let mut x = self.norm("embeddings", words + places + table("token_type")?.slice(0, ..1))?;
        for layer in 0..LAYERS {
            x = self.layer(&format!("encoder.layer.{layer}"), x)?;
        }
        graph.output("embedding", x.mean(0));
        Ok(graph.plan()?)
    }
}

fn read(name: &str) -> Result<Vec<u8>> {
    let path = PathBuf::from(std::env::var_os("MINILM").unwrap_or_default()).join(name);
    std::fs::read(&path).map_err(|error| format!("{}: {error}", path.display()).into())
}

fn main() -> Result<()> {
    let context = &Context::new()?;
    let mut plan =
        Weights { context, file: SafeTensors::deserialize(&read("model.safetensors")?)? }.plan()?;
    let mut tokenizer = Tokenizer::from_bytes(read("tokenizer.json")?)?;
    let truncation = TruncationParams { max_length: MOST_TOKENS, ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation))?;

    for sentence in std::env::args().skip(1) {
        plan.set("ids", tokenizer.encode(sentence, true)?.get_ids())?;
        plan.run()?;
        writeln!(std::io::stdout(), "{}", serde_json::to_string(plan.get::<f32>("embedding")?)?)?;
    }
    Ok(())
}
