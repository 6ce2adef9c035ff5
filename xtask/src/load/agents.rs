//! Replays conversations that share a long list of tools, and take turns.

use std::num::NonZeroUsize;

use anyhow::Result;
use fastrand::Rng;
use serde_json::json;

use super::client::Client;
use super::{median_and_slowest, words};

/// About 2,000 tokens. They are in the system prompt, so that any chat template will do.
const TOOLS: usize = 25;
const ANSWER_TOKENS: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    client: Client,

    /// How many conversations take turns
    #[arg(long, value_name = "N", default_value = "8")]
    agents: NonZeroUsize,

    /// The requests in each conversation
    #[arg(long, value_name = "N", default_value = "6")]
    turns: NonZeroUsize,

    /// Chooses the text; change it, or a server that has seen it will have it cached
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
}

pub fn run(args: &Args) -> Result<()> {
    let mut random = Rng::with_seed(args.seed);
    let tools = Vec::from_iter((0..TOOLS).map(|number| {
        let [purpose, query] = [30, 16].map(|count| words(count, &mut random));
        let parameters = json!({"type": "object", "properties": {"query": {"type": "string", "description": query}}});
        json!({"name": format!("tool_{number}"), "description": purpose, "parameters": parameters})
    }));
    let system = json!({"role": "system", "content": format!("Your tools: {}", json!(tools))});

    let (mut chats, mut samples) = (vec![vec![system]; args.agents.get()], Vec::new());
    for _ in 0..args.turns.get() {
        for messages in &mut chats {
            let result = words(random.usize(40..=120), &mut random);
            messages.push(json!({"role": "user", "content": result}));
            samples.push(args.client.ask(messages, ANSWER_TOKENS)?);
            // The answers are scripted, so that every server gets the same prompts.
            messages
                .push(json!({"role": "assistant", "content": words(ANSWER_TOKENS, &mut random)}));
        }
    }
    let [median, slowest] = median_and_slowest(&mut samples);
    println!(
        "First token, of {} requests: median {median} ms, slowest {slowest} ms",
        samples.len()
    );
    Ok(())
}
