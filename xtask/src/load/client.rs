//! One timed request.

use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use ureq::Agent;

#[derive(clap::Args)]
pub struct Client {
    /// The server, such as `http://127.0.0.1:8080`
    url: String,

    /// The server's key
    #[arg(long, value_name = "KEY", env = "SISKIN_API_KEY", hide_env_values = true)]
    api_key: Option<String>,
}

pub struct Sample {
    pub first_token: Duration,
    pub tokens: usize,
}

impl Client {
    /// Streams a greedy answer of exactly so many tokens.
    pub fn ask(&self, messages: &[Value], tokens: usize) -> Result<Sample> {
        self.stream(messages, tokens).with_context(|| self.url.clone())
    }

    fn stream(&self, messages: &[Value], tokens: usize) -> Result<Sample> {
        let body = json!({
            "model": "any",
            "messages": messages,
            "temperature": 0,
            "max_tokens": tokens,
            "ignore_eos": true,
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        let agent: Agent =
            Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let server = self.url.trim_end_matches('/').trim_end_matches("/v1");
        // llama-server closes a connection after a stream, without saying that it will.
        let mut request =
            agent.post(format!("{server}/v1/chat/completions")).header("Connection", "close");
        if let Some(key) = &self.api_key {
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
            let has = |key| {
                chunk["choices"][0]["delta"][key].as_str().is_some_and(|text| !text.is_empty())
            };
            if has("content") || has("reasoning_content") {
                first_token.get_or_insert(started.elapsed());
            }
            generated = chunk["usage"]["completion_tokens"].as_u64().or(generated);
        }
        ensure!(
            generated == Some(tokens as u64),
            "asked for {tokens} tokens, and got {generated:?}"
        );
        Ok(Sample { first_token: first_token.context("the answer has no text")?, tokens })
    }
}
