//! `serve`: the HTTP APIs of OpenAI, Anthropic and llama-server. docs/server.md is its manual.

mod access;
mod answer;
mod anthropic;
mod blocks;
mod body;
mod catalogue;
mod choices;
mod connections;
mod error;
mod fields;
mod incoming;
mod intake;
mod llama;
mod metrics;
mod offload;
mod openai;
mod page;
mod reply;
mod responses;
mod routes;
mod served;
mod signals;
mod socket;
mod spelling;
mod turns;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tokio::sync::Semaphore;
use tokio::{runtime, select, task};

use self::access::{Access, AccessOptions};
use self::catalogue::Catalogue;
use self::metrics::Metrics;
use self::offload::Offload;
use self::signals::Signals;
use crate::gpus;
use crate::options::{AnswerOptions, Hardware, OrNone, compatibility, size};
use crate::terminal;

/// How many requests are parsed and tokenised at once.
const PREPARERS: usize = 4;

/// A request to embed or rerank keeps its thread until it is answered, so these leave one free.
const ENCODERS: usize = PREPARERS - 1;

/// Preparing a request can take forty times its size, so those larger than this go one at a time.
const LARGE_BODY: usize = 1 << 20;

/// The connections that may be open beside those of the requests in hand.
const SPARE_CONNECTIONS: usize = 512;

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  llm-cli serve -m hf:HuggingFaceTB/SmolLM2-135M-Instruct --port 8080"
)]
pub struct Args {
    /// The address to listen on; 0.0.0.0 lets other machines in
    #[arg(long, default_value = "127.0.0.1")]
    host: String,

    /// The port to listen on; 0 takes a free one
    #[arg(long, default_value = "8080")]
    port: u16,

    /// The model's name in the API [default: the file's stem]. With several models, give one for each
    #[arg(short, long, value_name = "NAME")]
    alias: Vec<String>,

    /// Of several models, the most weights that are loaded at once [default: half of the memory]
    #[arg(long, value_name = "SIZE", value_parser = size::bytes)]
    models_memory: Option<u64>,

    /// Of several models, the most that are loaded at once [default: as many as fit]
    #[arg(long, value_name = "N")]
    models_max: Option<usize>,

    /// The memory for the latest responses, which previous_response_id goes on from
    #[arg(long, value_name = "SIZE", value_parser = size::bytes, default_value = "64M")]
    responses_memory: u64,

    /// Keep what has been read in this folder, so that it outlives a restart
    #[arg(long, value_name = "DIR")]
    session_dir: Option<PathBuf>,

    /// The most that the folder may hold [default: 4G]
    #[arg(long, value_name = "SIZE", value_parser = size::bytes, requires = "session_dir")]
    session_dir_size: Option<u64>,

    /// Print a line for each answer
    #[arg(short, long)]
    verbose: bool,

    #[command(flatten)]
    access: AccessOptions,

    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    answer: AnswerOptions,

    /// Insist on an embedding model. The model's file says what it is
    #[arg(long, alias = "embedding", help_heading = compatibility::HEADING)]
    embeddings: bool,

    /// Insist on a reranker
    #[arg(long, alias = "rerank", help_heading = compatibility::HEADING)]
    reranking: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// Requests answered at once
    #[arg(long, value_name = "N", default_value = "4")]
    parallel: NonZeroUsize,

    /// Further requests that may wait; the next gets 503
    #[arg(long, value_name = "N", default_value = "64")]
    queue: usize,

    /// The most tokens in any answer [default: until the model or the context ends]
    #[arg(short = 'n', long, aliases = ["n-predict", "max-tokens"], value_name = "N")]
    predict: Option<OrNone<usize>>,

    /// The largest request; a larger one gets 413 [default: 4194304, and 71303168 with its pictures
    /// for a model that reads those]
    #[arg(long, value_name = "BYTES")]
    max_body_size: Option<usize>,

    /// How long a client may take over its headers, over its body, or to read on
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    timeout: NonZeroU32,
}

impl Limits {
    fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.get().into())
    }

    fn answer_tokens(&self) -> usize {
        self.predict.and_then(|OrNone(tokens)| tokens).unwrap_or(usize::MAX)
    }

    /// The most requests that may be running or waiting.
    fn requests(&self) -> usize {
        self.parallel.get().saturating_add(self.queue).min(Semaphore::MAX_PERMITS)
    }

    fn connections(&self) -> usize {
        self.requests().saturating_add(SPARE_CONNECTIONS)
    }
}

/// What every request shares.
struct App {
    args: Args,
    access: Access,
    /// In seconds since 1970.
    started: u64,
    models: Catalogue,
    responses: responses::Store,
    /// A permit for each request to embed or rerank that may be in hand.
    encodings: Semaphore,
    body_budget: body::Budget,
    offload: Offload,
    preparers: Arc<Semaphore>,
    large_preparers: Arc<Semaphore>,
    encoders: Arc<Semaphore>,
    loader: Arc<Semaphore>,
    metrics: Metrics,
}

impl App {
    fn load(args: Args, hardware: Hardware) -> Result<Self> {
        let access = Access::new(&args.access, &args.host)?;
        let models = Catalogue::new(&args, hardware)?;
        let only = models.only();
        let reads_pictures = only
            .as_ref()
            .map_or(models.listings.iter().any(served::Listing::has_projector), |it| {
                it.reads_pictures()
            });
        Ok(Self {
            access,
            started: unix_time(),
            encodings: Semaphore::new(args.limits.requests()),
            body_budget: body::Budget::new(&args.limits, reads_pictures),
            // With one to spare, an answer never waits for requests to be prepared, or models loaded.
            offload: Offload::new(PREPARERS + 1 + usize::from(only.is_none()))?,
            loader: Arc::new(Semaphore::new(1)),
            preparers: Arc::new(Semaphore::new(PREPARERS)),
            large_preparers: Arc::new(Semaphore::new(1)),
            encoders: Arc::new(Semaphore::new(ENCODERS)),
            metrics: Metrics::new(),
            responses: responses::Store::new(args.responses_memory),
            models,
            args,
        })
    }
}

pub fn run(args: Args, hardware: &Hardware) -> Result<()> {
    // One thread does all the HTTP, and leaves the other cores to the model.
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(serve(args, hardware.clone()));
    // A load that a signal interrupted is not waited for.
    runtime.shutdown_background();
    outcome
}

async fn serve(args: Args, hardware: Hardware) -> Result<()> {
    let mut signals = Signals::new()?;
    // The port is claimed at once, but refuses connections until there is a model to answer them.
    let socket = connections::bind(&args.host, args.port)?;
    let app = select! {
        app = task::spawn_blocking(move || App::load(args, hardware)) => Arc::new(app??),
        () = signals.next() => return Ok(()),
    };
    let listener = connections::listen(socket)?;

    let address = listener.local_addr()?;
    if !address.ip().is_loopback() && !app.access.needs_key() {
        terminal::warning(format_args!(
            "anyone who can reach {address} can use the model; set SISKIN_API_KEY or --api-key"
        ));
    }
    if app.access.admits_null_origin() && !app.access.needs_key() {
        terminal::warning(
            "any site can pose as a local page, and use the model; set SISKIN_API_KEY or --api-key",
        );
    }
    let only = app.models.only();
    let engine = only.as_ref().and_then(|it| it.generator().ok()).map(|it| &it.engine);
    if engine.is_some_and(|engine| !engine.can_chat()) {
        terminal::warning("the model has no chat template, so only /v1/completions will answer");
    }
    if let Some(gpu) = engine.and_then(|engine| gpus::placement(&engine.model)) {
        terminal::aside(format_args!("GPU: {gpu}\n"));
    }
    terminal::aside(format_args!("serving {} at http://{address}\n", app.models.names()));
    connections::serve(listener, routes::router(&app), &app.args.limits, &mut signals).await
}

fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
