//! `run`: one streamed answer.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::json;
use siskin_llm::{
    Chat, ChatTemplate, Finish, GenerateOptions, Generation, Message, Model, Prompt, Usage,
};

use crate::options::{
    DraftOptions, Format, ModelOptions, OrNone, PromptOptions, SamplingOptions, SchemaOptions,
    TemplateOptions, set,
};
use crate::terminal;

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  llm-cli run -m hf:HuggingFaceTB/SmolLM2-135M-Instruct -p \"Why is the sky blue?\""
)]
pub struct Args {
    #[command(flatten)]
    prompt: PromptOptions,

    /// Instructions that come before the prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system_prompt: Option<String>,

    /// Continue the text with no chat template; spellings of control tokens count as those tokens
    #[arg(long, conflicts_with_all = ["system_prompt", "TemplateOptions"])]
    raw: bool,

    /// The most tokens to generate [default: until the model or the context ends]
    #[arg(short = 'n', long, aliases = ["n-predict", "max-tokens"], value_name = "N")]
    predict: Option<OrNone<usize>>,

    /// Stop before this text; may be given several times
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true,
        value_parser = clap::builder::NonEmptyStringValueParser::new())]
    stop: Vec<String>,

    /// Never choose an end token
    #[arg(long)]
    ignore_eos: bool,

    #[command(flatten)]
    schema: SchemaOptions,

    /// Stream the answer, or print one object when it is whole
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Show neither the model's thoughts nor its speed
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    model: ModelOptions,

    #[command(flatten)]
    template: TemplateOptions,

    #[command(flatten)]
    sampling: SamplingOptions,

    #[command(flatten)]
    draft: DraftOptions,
}

pub fn run(args: &Args, kernels: Option<&str>) -> Result<()> {
    // Whatever can be wrong with the arguments is found before a download or a long load.
    let mut options = GenerateOptions::new().sampling(args.sampling.sampling()?);
    options = set(options, GenerateOptions::max_tokens, args.predict.and_then(|OrNone(n)| n));
    options = args.stop.iter().fold(options, GenerateOptions::stop).ignore_eos(args.ignore_eos);
    let replacement = args.template.replacement()?;
    let schema = args.schema.read()?;
    let text = args.prompt.read()?;
    let chat = args.chat(&text)?;

    let path = args.model.file.path()?;
    let started = Instant::now();
    let model = args.model.builder(kernels).open(&path)?;
    let schema = schema.map(|schema| schema.compile(&model)).transpose()?;
    options = set(options, GenerateOptions::json_schema, schema.as_ref());
    options = set(options, GenerateOptions::draft, args.draft.load(&model)?.as_ref());
    let load_time = started.elapsed();

    let template = replacement.as_ref().or(model.chat_template()).filter(|_| !args.raw);
    let prompt = args
        .prompt_for(&model, template, &chat, text)
        .with_context(|| args.template.file_name().unwrap_or_else(|| path.display().to_string()))?;
    let mut session = model.session();
    let mut generation = session.generate(&prompt, &options.split_reasoning(template.is_some()));
    // A program that reads JSON gets all of it or none.
    let is_held = schema.is_some() && !io::stdout().is_terminal();
    let (mut stdout, mut held) = (io::stdout(), Vec::new());
    let out: &mut dyn Write = if is_held { &mut held } else { &mut stdout };
    let finish = match args.output {
        Format::Text => stream(&mut generation, args.quiet, out),
        Format::Json => print_json(&mut generation, &model, load_time, out),
    }?;
    if schema.is_some() && finish != Some(Finish::EndToken) {
        let flag = if finish == Some(Finish::ContextFull) { "-c" } else { "-n" };
        bail!(
            "the JSON is unfinished after {} tokens; raise {flag}, or bound the schema's strings \
             and arrays with maxLength and maxItems",
            generation.usage().generated_tokens()
        );
    }
    stdout.write_all(&held)?;

    if finish == Some(Finish::ContextFull) {
        let size = model.context_size();
        terminal::warning(format_args!(
            "stopped because the context of {size} tokens is full (see -c)"
        ));
    }
    if !args.quiet {
        terminal::aside(summary(&model, generation.usage(), load_time));
    }
    Ok(())
}

impl Args {
    fn chat(&self, text: &str) -> Result<Chat> {
        let mut chat = Chat::new();
        if let Some(instructions) = &self.system_prompt {
            chat.push(Message::system(instructions));
        }
        chat.push(Message::user(text));
        self.template.apply(&mut chat)?;
        Ok(chat)
    }

    fn prompt_for(
        &self,
        model: &Model,
        template: Option<&ChatTemplate>,
        chat: &Chat,
        text: String,
    ) -> Result<Prompt> {
        match template {
            Some(template) => Ok(template.prompt(chat, model.tokenizer())?),
            None if self.raw => Ok(Prompt::raw(text)),
            None if self.system_prompt.is_some() || self.template.need_template() => bail!(
                "has no chat template, which --system-prompt, --reasoning and \
                 --chat-template-kwargs need; give one with --chat-template-file"
            ),
            None => Ok(Prompt::text(text)),
        }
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
        out.write_all(piece.text().as_bytes())?;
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
    let (mut text, mut reasoning, mut finish) = (String::new(), String::new(), None);
    for piece in generation.by_ref() {
        let piece = piece?;
        text += piece.text();
        reasoning += piece.reasoning();
        finish = piece.finish();
    }
    let usage = generation.usage();
    let (prompt_rate, generation_rate) = rates(usage);
    let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
    let is_cut = matches!(finish, Some(Finish::TokenLimit | Finish::ContextFull));
    let report = json!({
        "text": text,
        "reasoning_content": Some(reasoning).filter(|thoughts| !thoughts.is_empty()),
        "finish_reason": if is_cut { "length" } else { "stop" },
        "usage": {
            "prompt_tokens": usage.prompt_tokens(),
            "completion_tokens": usage.generated_tokens(),
            "total_tokens": usage.prompt_tokens() + usage.generated_tokens(),
        },
        "seed": generation.seed(),
        "timings": {
            "load_ms": milliseconds(load),
            "prompt_ms": milliseconds(usage.prompt_time()),
            "prompt_per_second": prompt_rate,
            "predicted_ms": milliseconds(usage.generation_time()),
            "predicted_per_second": generation_rate,
            "draft_n": usage.drafted_tokens(),
            "draft_n_accepted": usage.accepted_tokens(),
        },
        "kernels": model.kernels(),
        "threads": model.threads(),
    });
    writeln!(out, "{report:#}")?;
    Ok(finish)
}

/// Tokens a second for the prompt and the answer. The answer's first token comes with the prompt.
fn rates(usage: Usage) -> (Option<f64>, Option<f64>) {
    let rate = |tokens: usize, time: Duration| {
        (tokens > 0 && !time.is_zero()).then(|| tokens as f64 / time.as_secs_f64())
    };
    (
        rate(usage.prompt_tokens(), usage.prompt_time()),
        rate(usage.generated_tokens().saturating_sub(1), usage.generation_time()),
    )
}

fn summary(model: &Model, usage: Usage, load: Duration) -> String {
    let at = |rate: Option<f64>| rate.map(|rate| format!(" at {rate:.1}/s")).unwrap_or_default();
    let (prompt_rate, generation_rate) = rates(usage);
    format!(
        "load: {:.2} s | prompt tokens: {}{} | new tokens: {}{} | kernels: {} | threads: {}\n",
        load.as_secs_f64(),
        usage.prompt_tokens(),
        at(prompt_rate),
        usage.generated_tokens(),
        at(generation_rate),
        model.kernels(),
        model.threads(),
    )
}
