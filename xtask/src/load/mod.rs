//! Measures any server that speaks OpenAI's chat API.

pub mod agents;
mod client;

use std::num::NonZeroUsize;
use std::time::Instant;
use std::{iter, thread};

use anyhow::Result;
use serde_json::json;

use client::{Client, Sample};

const WORDS: &str = "river stone light house garden winter market letter bridge forest window \
    music paper island summer engine doctor village mountain kitchen silver horse morning story \
    ocean teacher flower machine evening castle journey friend";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    client: Client,

    /// How many clients ask at once, in each test
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1,4,16")]
    clients: Vec<NonZeroUsize>,

    /// Requests that each client makes, one after another
    #[arg(long, value_name = "N", default_value = "3")]
    requests: NonZeroUsize,

    /// The mean number of words in a prompt; each has from half to one and a half times as many
    #[arg(long, value_name = "N", default_value = "64")]
    words: usize,

    /// The mean number of tokens in an answer, which varies likewise
    #[arg(long, value_name = "N", default_value = "64")]
    tokens: usize,

    /// Chooses the prompts; change it, or a server that has seen them will have them cached
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
}

pub fn run(args: &Args) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(args.seed);
    // The first request pays for what a server sets up lazily.
    client(args, random.fork(), 1)?;

    println!(
        "| Clients | Tokens a second | First token, median ms | Slowest ms |\n|---|---|---|---|"
    );
    for &clients in &args.clients {
        let started = Instant::now();
        let samples = thread::scope(|scope| {
            let randoms = iter::repeat_with(|| random.fork()).take(clients.get());
            let start = |random| scope.spawn(|| client(args, random, args.requests.get()));
            let threads = Vec::from_iter(randoms.map(start));
            let results =
                threads.into_iter().map(|thread| thread.join().expect("a client panicked"));
            results.collect::<Result<Vec<_>>>()
        })?;
        let elapsed = started.elapsed().as_secs_f64();

        let mut samples = Vec::from_iter(samples.into_iter().flatten());
        let rate = samples.iter().map(|sample| sample.tokens).sum::<usize>() as f64 / elapsed;
        let [median, slowest] = median_and_slowest(&mut samples);
        println!("| {clients} | {rate:.1} | {median} | {slowest} |");
    }
    Ok(())
}

fn client(args: &Args, mut random: fastrand::Rng, requests: usize) -> Result<Vec<Sample>> {
    let sample = |_| {
        // Lengths vary, or the clients would stay in step and no request would join a running batch.
        let [length, tokens] =
            [args.words, args.tokens].map(|mean| random.usize(mean / 2..=mean * 3 / 2).max(1));
        let prompt = format!("{}\n\nWrite a story with these words.", words(length, &mut random));
        args.client.ask(&[json!({"role": "user", "content": prompt})], tokens)
    };
    (0..requests).map(sample).collect()
}

fn words(count: usize, random: &mut fastrand::Rng) -> String {
    let words = Vec::from_iter(WORDS.split(' '));
    Vec::from_iter((0..count).map(|_| words[random.usize(..words.len())])).join(" ")
}

/// Of the times to the first token, in milliseconds.
fn median_and_slowest(samples: &mut [Sample]) -> [u128; 2] {
    samples.sort_by_key(|sample| sample.first_token);
    [samples.len() / 2, samples.len() - 1].map(|at| samples[at].first_token.as_millis())
}
