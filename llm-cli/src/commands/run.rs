//! `run`: one streamed answer.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use siskin_llm::{
    Chat, Finish, GenerateOptions, Generation, Message, Model, Picture, Piece, Prompt, Request,
    Usage,
};

use crate::builder::set;
use crate::engine::{Engine, expect_pictures, limiting_flag};
use crate::gpus;
use crate::options::compatibility::{self, OneSequence};
use crate::options::{
    AnswerOptions, Format, GrammarOptions, Hardware, OrNone, PromptCacheOptions, PromptOptions,
    SchemaOptions, SystemPrompt,
};
use crate::{terminal, timings};

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  llm-cli run -m hf:HuggingFaceTB/SmolLM2-135M-Instruct -p \"Why is the sky blue?\""
)]
pub struct Args {
    #[command(flatten)]
    prompt: PromptOptions,

    #[command(flatten)]
    system_prompt: SystemPrompt,

    /// A picture to show the model before the text: PNG, JPEG, WebP, GIF or BMP. May be repeated
    #[arg(long, value_name = "FILE", conflicts_with_all = ["raw", "no_conversation"])]
    image: Vec<PathBuf>,

    /// Continue the text with no chat template; spellings of control tokens count as those tokens
    #[arg(long, conflicts_with_all = ["SystemPrompt", "TemplateOptions"])]
    raw: bool,

    /// The most tokens to generate [default: until the model or the context ends]
    #[arg(short = 'n', long, aliases = ["n-predict", "max-tokens"], value_name = "N")]
    predict: Option<OrNone<usize>>,

    /// Stop before this text; may be given several times
    #[arg(alias = "reverse-prompt", short_alias = 'r')]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true,
        value_parser = clap::builder::NonEmptyStringValueParser::new())]
    stop: Vec<String>,

    /// Never choose an end token
    #[arg(long)]
    ignore_eos: bool,

    #[command(flatten)]
    schema: SchemaOptions,

    #[command(flatten)]
    grammar: GrammarOptions,

    #[command(flatten)]
    prompt_cache: PromptCacheOptions,

    /// Stream the answer, or print one object when it is whole
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Show neither the model's thoughts nor its speed
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    answer: AnswerOptions,

    /// Also -no-cnv. The same as --raw
    #[arg(long, conflicts_with_all = ["SystemPrompt", "TemplateOptions"])]
    #[arg(help_heading = compatibility::HEADING)]
    no_conversation: bool,

    /// Also -st. There is always one turn
    #[arg(long = "single-turn", help_heading = compatibility::HEADING)]
    _single_turn: bool,

    #[command(flatten)]
    sequences: OneSequence,
}

pub fn run(args: &Args, hardware: &Hardware) -> Result<()> {
    args.sequences.warn();
    let (schema, system_prompt) = (args.schema.read()?, args.system_prompt.read()?);
    let (grammar, text) = (args.grammar.read()?, args.prompt.text()?);
    let pictures = args.image.iter().map(Picture::open).collect::<Result<Vec<_>, _>>()?;
    let mut cache = args.prompt_cache.open()?;
    let (engine, origin) = args.answer.load(hardware, cache.is_used(), !pictures.is_empty())?;
    // Only now, since the template may have come from standard input.
    args.prompt.warn_of_unread_input();
    let (model, load_time) = (&engine.model, origin.load_time);
    let schema = schema.map(|schema| schema.compile(model)).transpose()?;
    let grammar = grammar.map(|compile| compile(model)).transpose()?;
    if !pictures.is_empty() {
        expect_pictures(model)?;
    }
    let prompt =
        args.prompt_for(&engine, system_prompt, text, pictures).context(origin.template_file)?;

    let is_chat = engine.can_chat() && !args.is_raw();
    let mut options = engine.options().ignore_eos(args.ignore_eos).split_reasoning(is_chat);
    options = set(options, GenerateOptions::max_tokens, args.predict.and_then(|OrNone(n)| n));
    options = set(options, GenerateOptions::json_schema, schema.as_ref());
    options = set(options, GenerateOptions::grammar, grammar.as_ref());
    options = args.stop.iter().fold(options, GenerateOptions::stop);
    let mut generation = Generation::from(cache.session(model));
    generation.start(&Request::new(prompt, options));

    // A program that reads JSON gets all of it or none.
    let is_held = schema.is_some() && !io::stdout().is_terminal();
    let (mut stdout, mut held) = (io::stdout(), Vec::new());
    let out: &mut dyn Write = if is_held { &mut held } else { &mut stdout };
    let finish = match args.output {
        Format::Text => stream(&mut generation, args.quiet, out),
        Format::Json => print_json(&mut generation, model, load_time, out),
    }?;
    cache.save(generation.session())?;
    if schema.is_some() && finish != Some(Finish::EndToken) {
        let flag = if finish == Some(Finish::ContextFull) { limiting_flag(model) } else { "-n" };
        bail!(
            "the JSON is unfinished after {} tokens; raise {flag}, or bound the schema's strings \
             and arrays with maxLength and maxItems",
            generation.usage().generated_tokens()
        );
    }
    stdout.write_all(&held)?;

    if finish == Some(Finish::ContextFull) {
        let (size, flag) = (model.token_limit(), limiting_flag(model));
        terminal::warning(format_args!(
            "stopped because the context of {size} tokens is full (see {flag})"
        ));
    }
    if !args.quiet {
        terminal::aside(summary(model, generation.usage(), load_time));
    }
    Ok(())
}

impl Args {
    fn is_raw(&self) -> bool {
        self.raw || self.no_conversation
    }

    fn prompt_for(
        &self,
        engine: &Engine,
        system_prompt: Option<String>,
        text: String,
        pictures: Vec<Picture>,
    ) -> Result<Prompt> {
        if self.is_raw() {
            return Ok(Prompt::raw(text));
        }
        if !engine.can_chat() {
            ensure!(
                system_prompt.is_none() && engine.chat_defaults.is_none() && pictures.is_empty(),
                "has no chat template, which --system-prompt, --image, --reasoning, --reasoning-effort \
                 and --chat-template-kwargs need; give one with --chat-template-file"
            );
            return Ok(Prompt::text(text));
        }
        let mut chat = Chat::new();
        system_prompt.iter().for_each(|text| chat.push(Message::system(text)));
        chat.push(pictures.into_iter().fold(Message::user(text), Message::with_picture));
        Ok(engine.model.chat_prompt(&engine.with_defaults(chat))?)
    }
}

fn stream(generation: &mut Generation, quiet: bool, out: &mut dyn Write) -> Result<Option<Finish>> {
    let (mut finish, mut is_thinking, mut has_written) = (None, false, false);
    for piece in generation {
        let piece = piece.inspect_err(|_| {
            if has_written {
                terminal::aside('\n');
            }
        })?;
        finish = piece.finish();
        if !quiet && !piece.reasoning().is_empty() {
            terminal::aside(piece.reasoning());
            (is_thinking, has_written) = (true, true);
        }
        if is_thinking && (!piece.text().is_empty() || finish.is_some()) {
            terminal::aside("\n\n");
            is_thinking = false;
        }
        has_written |= !piece.text().is_empty();
        out.write_all(terminal::for_output(piece.text()).as_bytes())?;
        out.flush()?;
    }
    writeln!(out)?;
    Ok(finish)
}

fn print_json(
    generation: &mut Generation,
    model: &Model,
    load: Duration,
    out: &mut dyn Write,
) -> Result<Option<Finish>> {
    let whole = generation.by_ref().collect::<siskin_llm::Result<Piece>>()?;
    let usage = generation.usage();
    let mut timings = timings::to_json(usage);
    timings["load_ms"] = timings::milliseconds(load).into();
    let report = json!({
        "text": whole.text(),
        "reasoning_content": Some(whole.reasoning()).filter(|thoughts| !thoughts.is_empty()),
        "finish_reason": whole.finish().map(Finish::reason),
        "usage": {
            "prompt_tokens": usage.prompt_tokens(),
            "completion_tokens": usage.generated_tokens(),
            "total_tokens": usage.prompt_tokens() + usage.generated_tokens(),
        },
        "seed": generation.seed(),
        "timings": timings,
        "kernels": model.kernels(),
        "threads": model.threads(),
        "device": model.device().to_string(),
        "n_gpu_layers": model.gpu_layers(),
    });
    writeln!(out, "{report:#}")?;
    Ok(whole.finish())
}

fn summary(model: &Model, usage: Usage, load: Duration) -> String {
    format!(
        "load: {:.2} s | prompt tokens: {}{} | new tokens: {}{} | kernels: {} | threads: {}{}\n",
        load.as_secs_f64(),
        usage.prompt_tokens(),
        timings::at(timings::prompt_rate(usage)),
        usage.generated_tokens(),
        timings::at(timings::generation_rate(usage)),
        model.kernels(),
        model.threads(),
        gpus::placement(model).map(|gpu| format!(" | GPU: {gpu}")).unwrap_or_default(),
    )
}
