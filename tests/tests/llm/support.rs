use std::collections::BTreeMap;

use siskin_llm::{
    Batch, Device, Finish, GenerateOptions, Model, ModelBuilder, Piece, Prompt, Sampling, Session,
    Usage,
};
use siskin_tests::TinyModel;
use siskin_tests::answers::SEED;
use siskin_tests::device::{self, device};

/// A recipe for each way of remembering: a full cache, windows, shared caches, convolutions, the
/// delta rule, and a scan beside a cache.
pub const KINDS_OF_MEMORY: [&str; 6] =
    ["llama", "gemma3-capped", "gemma4", "lfm2-sliding", "qwen35", "falcon-h1"];

/// How far another order of sums, or a cache of 16-bit floats, may move a logit. Logits spread by
/// about 4, and a wrong option moves them by tenths or more.
pub const ROUNDING: f32 = 0.04;

pub fn tiny(recipe: &str) -> TinyModel {
    TinyModel::new(recipe, SEED)
}

/// One thread, since tests already run side by side.
pub fn builder() -> ModelBuilder {
    device::builder(env!("CARGO_TARGET_TMPDIR")).threads(1)
}

pub fn load(recipe: &str) -> Model {
    builder().open(tiny(recipe).save()).unwrap()
}

/// Text that does not repeat itself.
pub fn letters(count: usize, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.lowercase()).collect()
}

pub fn all_logits(model: &Model, tokens: &[u32]) -> Vec<f32> {
    logits(model, tokens, tokens.len())
}

pub fn last_logits(model: &Model, tokens: &[u32]) -> Vec<f32> {
    logits(model, tokens, 1)
}

fn logits(model: &Model, tokens: &[u32], keep: usize) -> Vec<f32> {
    let logits = model.session().eval(tokens, keep).unwrap().as_slice().to_vec();
    assert_on_device(model);
    logits
}

/// A GPU that fails gives way to the CPU, whose answers would pass.
#[track_caller]
pub fn assert_on_device(model: &Model) {
    assert_eq!(model.device(), device());
}

#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], case: &str) {
    assert_eq!(found.len(), expected.len(), "{case}");
    // Unlike `f32::max`, this order keeps a NaN.
    let gaps = found.iter().zip(expected).map(|(a, b)| (a - b).abs());
    let gap = gaps.max_by(f32::total_cmp).unwrap_or(0.0);
    assert!(gap <= ROUNDING, "{case}: logits differ by {gap}");
}

pub fn greedy(tokens: usize) -> GenerateOptions {
    GenerateOptions::new().max_tokens(tokens).sampling(Sampling::new().temperature(0.0))
}

#[derive(Debug)]
pub struct Answer {
    pub text: String,
    pub finish: Finish,
    pub usage: Usage,
}

impl Answer {
    #[track_caller]
    pub fn of(pieces: &[Piece]) -> Self {
        let (last, earlier) = pieces.split_last().unwrap();
        assert!(earlier.iter().all(|piece| piece.finish().is_none()));
        let text = pieces.iter().map(Piece::text).collect();
        Self { text, finish: last.finish().unwrap(), usage: last.usage() }
    }
}

#[track_caller]
pub fn answer(session: &mut Session, prompt: &Prompt, options: &GenerateOptions) -> Answer {
    Answer::of(&pieces(session, prompt, options))
}

#[track_caller]
pub fn pieces(session: &mut Session, prompt: &Prompt, options: &GenerateOptions) -> Vec<Piece> {
    let pieces = session.generate(prompt, options).collect::<Result<_, _>>().unwrap();
    assert_on_device(session.model());
    pieces
}

/// The answers of one batch, in the order of their prompts.
pub fn answer_together(
    model: &Model,
    prompts: &[Prompt],
    options: &GenerateOptions,
) -> Vec<Answer> {
    let (mut batch, mut pieces) = (Batch::new(model), BTreeMap::<_, Vec<_>>::new());
    prompts.iter().for_each(|prompt| _ = batch.add(model.session(), prompt, options));
    while batch.is_running() {
        for (job, piece) in batch.step() {
            pieces.entry(job).or_default().push(piece.unwrap());
        }
    }
    pieces.values().map(|pieces| Answer::of(pieces)).collect()
}

/// A model whose budget is the least that holds one session of so many tokens.
pub fn with_room_for(tokens: usize, builder: ModelBuilder, recipe: &str) -> Model {
    let file = tiny(recipe).save();
    let limit = |bytes| {
        let model = builder.clone().device(Device::Cpu).cache_memory(bytes).open(&file);
        model.map_or(0, |model| model.token_limit())
    };
    let kilobytes = Vec::from_iter(1..4096).partition_point(|size| limit(size << 10) < tokens);
    builder.cache_memory((kilobytes as u64 + 1) << 10).open(&file).unwrap()
}
