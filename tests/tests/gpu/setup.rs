use std::cell::RefCell;
use std::{env, fs};

use siskin_llm::{GenerateOptions, Model, ModelBuilder, Piece, Prompt, Sampling, Session};
use siskin_tests::answers::SEED;
use siskin_tests::device::device;
use siskin_tests::{SavedModel, TinyModel};
use tempfile::TempDir;

/// A model's file, and a device cache of its own.
pub struct Setup {
    pub file: SavedModel,
    cache: TempDir,
}

impl Setup {
    pub fn new(recipe: &str) -> Self {
        Self::of(TinyModel::new(recipe, SEED))
    }

    pub fn of(model: TinyModel) -> Self {
        if log::set_logger(&Warnings).is_ok() {
            log::set_max_level(log::LevelFilter::Warn);
        }
        Self { file: model.save(), cache: TempDir::new().unwrap() }
    }

    pub fn on_cpu(&self) -> Model {
        Model::builder().threads(1).open(&self.file).unwrap()
    }

    /// Settings for the GPU, with these options added to the environment's.
    pub fn builder(&self, options: &str) -> ModelBuilder {
        let given = env::var("SISKIN_VULKAN").unwrap_or_default();
        let options = format!("{given},{options}");
        let builder = Model::builder().threads(1).device(device()).device_cache(self.cache.path());
        builder.vulkan_options(options.trim_matches(','))
    }

    /// A model that is on the GPU, and has run no pass there yet.
    pub fn untried(&self, options: &str) -> Model {
        let model = self.builder(options).skip_gpu_trial().open(&self.file).unwrap();
        assert_eq!(model.device(), device(), "{:?}", warnings());
        model
    }

    /// All that the cache's verdicts say.
    pub fn verdicts(&self) -> String {
        let paths = fs::read_dir(self.cache.path()).unwrap().map(|entry| entry.unwrap().path());
        paths.filter_map(|path| fs::read_to_string(path).ok()).collect()
    }
}

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = RefCell::default();
}

struct Warnings;

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        WARNINGS.with_borrow_mut(|warnings| warnings.push(record.args().to_string()));
    }

    fn flush(&self) {}
}

/// Those that this thread has logged since the last call.
pub fn warnings() -> Vec<String> {
    WARNINGS.take()
}

#[track_caller]
pub fn assert_one_warning(words: &[&str]) {
    let all = warnings();
    assert!(all.len() == 1 && words.iter().all(|word| all[0].contains(word)), "{all:?}");
}

#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], case: &str) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 0.04);
    assert!(is_close && found.len() == expected.len(), "{case}");
}

pub fn greedy(tokens: usize) -> GenerateOptions {
    GenerateOptions::new().max_tokens(tokens).sampling(Sampling::new().temperature(0.0))
}

pub fn answer(session: &mut Session, text: &str, options: &GenerateOptions) -> Piece {
    session.generate(&Prompt::text(text), options).collect::<Result<_, _>>().unwrap()
}
