//! What `/metrics` reports.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use siskin_llm::{CacheStats, Usage};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

const CACHE_COUNTS: [fn(&CacheStats) -> u64; 4] =
    [CacheStats::hits, CacheStats::misses, CacheStats::evictions, CacheStats::preemptions];

type Labelled<const N: usize> = Family<[(&'static str, String); N], Counter>;

pub struct Metrics {
    registry: Registry,
    responses: Labelled<2>,
    answers: Labelled<1>,
    prompt_tokens: Counter,
    cached_tokens: Counter,
    generated_tokens: Counter,
    running: Gauge,
    waiting: Gauge,
    cache_hits: Counter,
    cache_misses: Counter,
    cache_evictions: Counter,
    preemptions: Counter,
    cache_prefixes: Gauge,
    cache_used: Gauge,
    cache_budget: Gauge,
    /// What models that have been unloaded add to the cache's four counters.
    retired: [AtomicU64; 4],
    first_token: Histogram,
    duration: Histogram,
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone>(to: &mut Registry, name: &str, help: &str, metric: M) -> M {
            to.register(name, help, metric.clone());
            metric
        }
        fn zero<M: Metric + Clone + Default>(to: &mut Registry, name: &str, help: &str) -> M {
            add(to, name, help, M::default())
        }
        // From 10 ms to about 5 minutes.
        let times = || Histogram::new(exponential_buckets(0.01, 2.0, 16));
        let mut registry = Registry::with_prefix("siskin");
        let to = &mut registry;
        Self {
            responses: zero(to, "http_responses", "Responses, by route and status"),
            answers: zero(to, "answers", "Answers, by how they ended"),
            prompt_tokens: zero(to, "prompt_tokens", "Tokens in prompts, cached or not"),
            cached_tokens: zero(to, "cached_tokens", "Tokens in prompts that the cache held"),
            generated_tokens: zero(to, "generated_tokens", "Tokens in answers"),
            running: zero(to, "requests_running", "Requests in the batch"),
            waiting: zero(to, "requests_waiting", "Requests in the queue"),
            cache_hits: zero(to, "cache_hits", "Prompts with at least 16 cached tokens"),
            cache_misses: zero(to, "cache_misses", "The other prompts"),
            cache_evictions: zero(to, "cache_evictions", "Prefixes dropped to free memory"),
            preemptions: zero(to, "preemptions", "Times a request was set aside for memory"),
            cache_prefixes: zero(to, "cache_prefixes", "Prefixes that are kept"),
            cache_used: zero(to, "cache_used_bytes", "Memory that requests and prefixes hold"),
            cache_budget: zero(to, "cache_budget_bytes", "The most that they may hold"),
            retired: Default::default(),
            first_token: add(to, "first_token_seconds", "Time to the first token", times()),
            duration: add(to, "answer_seconds", "Time to the end of an answer", times()),
            registry,
        }
    }

    pub fn count_response(&self, route: &str, status: StatusCode) {
        let labels = [("route", route.into()), ("status", status.as_str().into())];
        self.responses.get_or_create(&labels).inc();
    }

    pub fn count_prompt(&self, usage: Usage, waited: Duration) {
        self.prompt_tokens.inc_by(usage.prompt_tokens() as u64);
        self.cached_tokens.inc_by(usage.cached_tokens() as u64);
        self.first_token.observe(waited.as_secs_f64());
    }

    pub fn count_generated(&self, tokens: usize) {
        self.generated_tokens.inc_by(tokens as u64);
    }

    pub fn count_answer(&self, outcome: &str, took: Duration) {
        self.answers.get_or_create(&[("outcome", outcome.into())]).inc();
        self.duration.observe(took.as_secs_f64());
    }

    /// A request to embed or to rerank, which has been answered.
    pub fn count_encoded(&self, tokens: usize, took: Duration) {
        self.prompt_tokens.inc_by(tokens as u64);
        self.count_answer("stop", took);
    }

    pub fn set_requests(&self, running: usize, waiting: usize) {
        self.running.set(running as i64);
        self.waiting.set(waiting as i64);
    }

    pub fn retire(&self, cache: CacheStats) {
        for (total, count) in self.retired.iter().zip(CACHE_COUNTS) {
            total.fetch_add(count(&cache), Relaxed);
        }
    }

    /// Of the models that are loaded, which share one budget.
    pub fn set_caches(&self, caches: &[CacheStats]) {
        let counters =
            [&self.cache_hits, &self.cache_misses, &self.cache_evictions, &self.preemptions];
        for ((counter, retired), count) in counters.iter().zip(&self.retired).zip(CACHE_COUNTS) {
            counter
                .inner()
                .fetch_max(retired.load(Relaxed) + caches.iter().map(count).sum::<u64>(), Relaxed);
        }
        self.cache_prefixes.set(caches.iter().map(|it| it.prefixes() as i64).sum());
        self.cache_used.set(caches.iter().map(|it| it.used_bytes() as i64).sum());
        let budget = caches.iter().map(CacheStats::budget_bytes).max().unwrap_or(0);
        self.cache_budget.set(budget.try_into().unwrap_or(i64::MAX));
    }

    pub fn report(&self) -> Result<String, fmt::Error> {
        let mut text = String::new();
        encode(&mut text, &self.registry).map(|()| text)
    }
}
