//! Measures any server that speaks OpenAI's chat API.

use std::{
    io::{BufRead, BufReader},
    iter,
    num::NonZeroUsize,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use ureq::Agent;

const WORDS: &str = "river stone light house garden winter market letter bridge forest window \
    music paper island summer engine doctor village mountain kitchen silver horse morning story \
    ocean teacher flower machine evening castle journey friend";

#[derive(clap::Args)]
pub struct Args {
    /// The server, such as `http://127.0.0.1:8080`
    url: String,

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

    /// The server's key
    #[arg(long, value_name = "KEY", env = "SISKIN_API_KEY", hide_env_values = true)]
    api_key: Option<String>,
}

struct Sample {
    first_token: Duration,
    tokens: usize,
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
        samples.sort_by_key(|sample| sample.first_token);
        let rate = samples.iter().map(|sample| sample.tokens).sum::<usize>() as f64 / elapsed;
        let [median, slowest] =
            [samples.len() / 2, samples.len() - 1].map(|at| samples[at].first_token.as_millis());
        println!("| {clients} | {rate:.1} | {median} | {slowest} |");
    }
    Ok(())
}

fn client(args: &Args, mut random: fastrand::Rng, requests: usize) -> Result<Vec<Sample>> {
    let agent = Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let words = Vec::from_iter(WORDS.split(' '));
    let sample = |_| {
        // Lengths vary, or the clients would stay in step and no request would join a running batch.
        let [length, tokens] =
            [args.words, args.tokens].map(|mean| random.usize(mean / 2..=mean * 3 / 2).max(1));
        let topic = Vec::from_iter((0..length).map(|_| words[random.usize(..words.len())]));
        let prompt = format!("{}\n\nWrite a story with these words.", topic.join(" "));
        ask(args, &agent, &prompt, tokens).with_context(|| args.url.clone())
    };
    (0..requests).map(sample).collect()
}

fn ask(args: &Args, agent: &Agent, prompt: &str, tokens: usize) -> Result<Sample> {
    let body = json!({
        "model": "any",
        "messages": [{"role": "user", "content": prompt}],
        "temperature": 0,
        "max_tokens": tokens,
        "ignore_eos": true,
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    let server = args.url.trim_end_matches('/').trim_end_matches("/v1");
    // llama-server closes a connection after a stream, without saying that it will.
    let mut request =
        agent.post(format!("{server}/v1/chat/completions")).header("Connection", "close");
    if let Some(key) = &args.api_key {
        request = request.header("Authorization", format!("Bearer {key}"));
    }
    let started = Instant::now();
    let (head, mut body) =
        request.content_type("application/json").send(body.to_string())?.into_parts();
    ensure!(head.status.is_success(), "{}: {}", head.status, body.read_to_string()?);

    let (mut first_token, mut generated) = (None, None);
    for line in BufReader::new(body.into_reader()).lines() {
        let line = line?;
        let Some(data) = line.strip_prefix("data: ").filter(|&data| data != "[DONE]") else {
            continue;
        };
        let chunk: Value = serde_json::from_str(data)?;
        ensure!(chunk["error"].is_null(), "{}", chunk["error"]);
        let has =
            |key| chunk["choices"][0]["delta"][key].as_str().is_some_and(|text| !text.is_empty());
        if has("content") || has("reasoning_content") {
            first_token.get_or_insert(started.elapsed());
        }
        generated = chunk["usage"]["completion_tokens"].as_u64().or(generated);
    }
    ensure!(generated == Some(tokens as u64), "asked for {tokens} tokens, and got {generated:?}");
    Ok(Sample { first_token: first_token.context("the answer has no text")?, tokens })
}
