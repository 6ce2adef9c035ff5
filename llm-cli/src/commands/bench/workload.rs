//! The work that is timed: prefill and decode of random tokens.

use anyhow::{Context, Result};
use siskin_llm::{Batch, GenerateOptions, Model, Prompt, Sampling, Session};

use super::Test;

pub(super) struct Workload<'a> {
    model: &'a Model,
    sessions: Vec<Session>,
    random: fastrand::Rng,
}

impl<'a> Workload<'a> {
    pub(super) fn new(model: &'a Model, test: Test) -> Result<Self> {
        let mut workload =
            Self { model, sessions: Vec::new(), random: fastrand::Rng::with_seed(0) };
        for index in 0..test.n_parallel {
            workload.sessions.push(model.session());
            workload.eval(index, test.n_depth, 0)?;
            workload.sessions[index].checkpoint()?;
        }
        Ok(workload)
    }

    pub(super) fn rewind(&mut self, len: usize) {
        self.sessions.iter_mut().for_each(|session| session.rewind(len));
    }

    pub(super) fn run(&mut self, test: Test) -> Result<()> {
        if test.n_parallel > 1 {
            return self.generate_together(test.n_gen);
        }
        self.eval(0, test.n_prompt, 1)?;
        (0..test.n_gen).try_for_each(|_| self.eval(0, 1, 1))
    }

    /// Evaluates `count` tokens in one session, and logits for the last `keep` of them.
    fn eval(&mut self, session: usize, count: usize, keep: usize) -> Result<()> {
        let mut tokens = Vec::new();
        tokens.try_reserve(count).with_context(|| format!("cannot hold {count} tokens"))?;
        tokens.resize_with(count, || self.token());
        if count > 0 {
            self.sessions[session].eval(&tokens, keep)?;
        }
        Ok(())
    }

    /// Each session goes on from a random token, with the likeliest ones.
    fn generate_together(&mut self, count: usize) -> Result<()> {
        let greedy = Sampling::new().temperature(0.0);
        let options = GenerateOptions::new().max_tokens(count).ignore_eos(true).sampling(greedy);
        let (mut batch, mut jobs) = (Batch::new(self.model), Vec::new());
        for session in std::mem::take(&mut self.sessions) {
            let prompt = Prompt::tokens([session.tokens(), &[self.token()]].concat());
            jobs.push(batch.add(session, &prompt, &options));
        }
        while batch.is_running() {
            batch.step().into_iter().try_for_each(|(_, piece)| piece.map(drop))?;
        }
        self.sessions.extend(jobs.into_iter().filter_map(|job| batch.remove(job)));
        Ok(())
    }

    fn token(&mut self) -> u32 {
        self.random.u32(..self.model.vocabulary_size() as u32)
    }
}
