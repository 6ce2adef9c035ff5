//! Random forks, cancels, evictions, saves and restores, in a small budget. Every result must be a
//! new session's, and every page must come back.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use fastrand::Rng;
use siskin_llm::{Batch, Cancel, ErrorKind, Job, Model, Piece, Prompt, SavedSession, Session};
use siskin_tests::{BOS, byte_token};
use tempfile::TempDir;

use crate::support::*;

const STEPS: usize = 120;
const LONGEST: usize = 230;

struct World {
    random: Rng,
    model: Model,
    /// The same weights, with nothing shared.
    fresh: Model,
    idle: Vec<Session>,
    batch: Batch,
    /// Each with its tokens so far.
    jobs: BTreeMap<Job, (Vec<u32>, Cancel)>,
    /// The sequences that new prompts start from.
    seen: Vec<Vec<u32>>,
    file: PathBuf,
    checked_tokens: usize,
    restored_tokens: usize,
}

impl World {
    fn act(&mut self) {
        let mut session = match self.random.usize(..self.idle.len() + 1) {
            index if index < self.idle.len() => self.idle.swap_remove(index),
            _ => self.model.session(),
        };
        match self.random.u8(..12) {
            0 => self.idle.push(session.fork()),
            1 => session.rewind(self.random.usize(..=session.tokens().len())),
            2 => session.checkpoint().unwrap(),
            3 => {
                if self.random.bool() || session.tokens().is_empty() {
                    self.eval(&mut session);
                }
                session.save(&self.file).unwrap();
            }
            4 if self.file.exists() => {
                let saved = SavedSession::open(&self.file).unwrap();
                self.restored_tokens += session.restore(saved).unwrap();
                self.eval(&mut session);
            }
            5 => self.jobs.values().take(1).for_each(|(_, cancel)| cancel.cancel()),
            6 if self.random.u8(..4) == 0 => _ = self.model.release_memory(),
            7 => self.eval(&mut session),
            _ if self.jobs.len() < 4 => return self.start(session),
            _ => {}
        }
        self.keep(session);
    }

    fn keep(&mut self, session: Session) {
        self.idle.push(session);
        self.idle.drain(..self.idle.len().saturating_sub(2));
    }

    fn some_tokens(&mut self, most: usize) -> Vec<u32> {
        let count = self.random.usize(1..=most);
        Vec::from_iter((0..count).map(|_| byte_token(self.random.u8(b'a'..=b'c'))))
    }

    fn eval(&mut self, session: &mut Session) {
        session.rewind(LONGEST);
        let tokens = self.some_tokens(20);
        match session.eval(&tokens, 1).map(|logits| logits.row(0).to_vec()) {
            Ok(logits) => {
                assert_close(&logits, &last_logits(&self.fresh, session.tokens()), "eval")
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory),
        }
    }

    fn start(&mut self, session: Session) {
        let mut tokens = self.random.choice(&self.seen).unwrap().clone();
        tokens.truncate(self.random.usize(1..2 * tokens.len()));
        tokens.extend(self.some_tokens(90));
        tokens.truncate(LONGEST);
        let cancel = Cancel::new();
        let options = greedy(self.random.usize(1..5)).logprobs(0).cancel(&cancel);
        let job = self.batch.add(session, &Prompt::tokens(&tokens[..]), &options);
        self.seen.push(tokens.clone());
        self.jobs.insert(job, (tokens, cancel));
    }

    fn step(&mut self) {
        for (job, piece) in self.batch.step() {
            match &piece {
                Ok(piece) => self.check(job, piece),
                // The idle sessions may hold the whole budget.
                Err(error) => assert_eq!(error.kind(), ErrorKind::OutOfMemory),
            }
            if !piece.is_ok_and(|piece| piece.finish().is_none()) {
                let (session, (tokens, _)) =
                    self.batch.remove(job).zip(self.jobs.remove(&job)).unwrap();
                assert_eq!(session.tokens(), tokens);
                self.seen.push(tokens);
                self.keep(session);
            }
        }
        let stats = self.model.cache_stats();
        assert!(stats.used_bytes() <= stats.budget_bytes());
    }

    /// Rounding may break a tie either way, so a token need only be as good as the best.
    fn check(&mut self, job: Job, piece: &Piece) {
        let (tokens, _) = self.jobs.get_mut(&job).unwrap();
        for (&token, logprob) in piece.tokens().iter().zip(piece.logprobs()) {
            let logits = last_logits(&self.fresh, tokens);
            let best = logits.iter().copied().fold(f32::MIN, f32::max);
            let spread = logits.iter().map(|logit| (logit - best).exp()).sum::<f32>().ln();
            assert_close(&[logits[token as usize], logprob.value()], &[best, -spread], "generate");
            tokens.push(token);
            self.checked_tokens += 1;
        }
    }
}

fn run(recipe: &str, seed: u64) {
    let model = with_room_for(512, builder().share_prefixes(true).batch_size(100), recipe);
    let folder = TempDir::new().unwrap();
    let mut world = World {
        random: Rng::with_seed(seed),
        model: model.clone(),
        fresh: load(recipe),
        idle: Vec::new(),
        batch: Batch::new(&model),
        jobs: BTreeMap::new(),
        seen: vec![vec![BOS]],
        file: folder.path().join("saved"),
        checked_tokens: 0,
        restored_tokens: 0,
    };
    let steps = env::var("SISKIN_SESSION_STEPS").map_or(STEPS, |count| count.parse().unwrap());
    for _ in 0..steps {
        world.act();
        world.step();
    }
    let stats = model.cache_stats();
    assert!(stats.hits() > 0 && stats.evictions() > 0, "{stats:?}");
    let (checked, restored) = (world.checked_tokens, world.restored_tokens);
    assert!(checked > 20 && restored > 0, "{checked} tokens checked, and {restored} restored");

    drop(world);
    model.release_memory();
    assert_eq!(model.cache_stats().used_bytes(), 0);
}

#[test]
fn a_full_cache() {
    run("llama", 1);
}

#[test]
fn a_sliding_cache() {
    run("gemma3-capped", 2);
}

#[test]
fn a_recurrent_state() {
    run("qwen35", 3);
}

#[test]
fn sliding_and_recurrent_layers_together() {
    run("lfm2-sliding", 4);
}
