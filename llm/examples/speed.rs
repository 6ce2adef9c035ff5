//! Measures what drafting gains and what a JSON schema costs.
//!
//! `cargo run --release -p siskin-llm --example speed -- draft|batch|schema MODEL [DRAFT_MODEL]`

use std::error::Error;
use std::time::Instant;

use siskin_llm::{
    Batch, Chat, Draft, GenerateOptions, JsonSchema, Message, Model, Prompt, Sampling, Session,
    Usage,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: speed draft|batch|schema MODEL [DRAFT_MODEL]";
const ROUNDS: usize = 5;

const CODE: &str = r#"Here is some Python code:

```python
def summarise(orders, tax_rate):
    """Returns the totals of the orders that have been paid."""
    total = 0
    largest = None
    customers = set()
    for order in orders:
        if order.status != "paid":
            continue
        amount = order.price * order.quantity * (1 + tax_rate)
        total += amount
        customers.add(order.customer)
        if largest is None or amount > largest:
            largest = amount
    average = total / len(customers) if customers else 0
    return {"total": total, "largest": largest, "average": average}
```

Rewrite the code with the function renamed to `report`. Change nothing else."#;

const NOTICE: &str = "Repeat the following text exactly, but change \"Tuesday\" to \"Friday\".

The harbour office opens at eight on Tuesday and closes at five. Skippers who arrive later \
should moor at the visitors' pontoon, leave their papers in the box by the gate, and call the \
night watch on channel twelve. Fuel is sold only in daylight, and the crane must be booked two \
days ahead. Fresh water is free, but please do not use it to wash your decks. The showers take \
tokens, which are on sale at the chandlery and at the cafe across the road. Rubbish is collected \
every Tuesday morning, and old oil belongs in the green tank behind the workshop. Dogs are \
welcome on a lead. Children must wear life jackets on the pontoons at all times.";

const PROSE: &str = "Write a long story about a lighthouse keeper.";

const PEOPLE: &str = "Invent some people, and describe them in JSON.";

const SCHEMA: &str = r#"{"type": "array", "minItems": 20, "items": {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "job": {"enum": ["baker", "pilot", "teacher"]},
        "story": {"type": "string", "maxLength": 120}
    },
    "required": ["name", "age", "job", "story"],
    "additionalProperties": false
}}"#;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [part, path, small @ ..] = arguments.as_slice() else { return Err(USAGE.into()) };
    let model = Model::open(path)?;
    let draft = match small.first() {
        Some(path) => {
            Draft::model(&model, &Model::builder().context(model.context().clone()).open(path)?)?
        }
        None => Draft::ngrams(),
    };
    let greedy = GenerateOptions::new().max_tokens(200).sampling(Sampling::new().temperature(0.0));
    let sampled = GenerateOptions::new().max_tokens(160).sampling(Sampling::new().seed(1));
    let sampled = sampled.ignore_eos(true);
    let drafting = |options: &GenerateOptions| [options.clone(), options.clone().draft(&draft)];

    let cases = match part.as_str() {
        "draft" => vec![
            ("edit a notice", NOTICE, 1, drafting(&greedy)),
            ("edit a function", CODE, 1, drafting(&greedy)),
            ("write a story", PROSE, 1, drafting(&sampled)),
        ],
        "batch" => vec![
            ("8 notices at once", NOTICE, 8, drafting(&greedy)),
            ("8 stories at once", PROSE, 8, drafting(&sampled.max_tokens(80))),
        ],
        "schema" => {
            let started = Instant::now();
            let schema = JsonSchema::new(&model, SCHEMA)?;
            let first = started.elapsed();
            JsonSchema::new(&model, SCHEMA)?;
            println!("first schema: {first:.2?}; next: {:.2?}", started.elapsed() - first);
            let greedy = greedy.max_tokens(160).ignore_eos(true);
            vec![
                ("schema", PEOPLE, 1, [sampled.clone(), sampled.clone().json_schema(&schema)]),
                ("sampling", PROSE, 1, [greedy, sampled]),
            ]
        }
        _ => return Err(USAGE.into()),
    };
    println!("{:<20} {:>9} {:>9} {:>6}  guesses", "tokens a second", "without", "with", "ratio");
    for (name, text, jobs, settings) in cases {
        let mut chat = Chat::new();
        chat.push(Message::user(text));
        let prompt = match model.chat_template() {
            Some(_) => model.chat_prompt(&chat)?,
            None => Prompt::text(text),
        };
        compare(name, &mut Vec::from_iter((0..jobs).map(|_| model.session())), &prompt, &settings)?;
    }
    Ok(())
}

/// The two settings take turns, and the round with the median ratio is shown.
fn compare(
    name: &str,
    sessions: &mut Vec<Session>,
    prompt: &Prompt,
    [without, with]: &[GenerateOptions; 2],
) -> Result<()> {
    // With the prompts read beforehand, all the answers start in the same pass.
    for session in sessions.iter_mut() {
        session.generate(prompt, &GenerateOptions::new().max_tokens(0)).next().transpose()?;
    }
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let (before, _) = measure(sessions, prompt, without)?;
        let (after, usage) = measure(sessions, prompt, with)?;
        rounds.push((after / before, before, after, usage));
    }
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (ratio, before, after, usage) = rounds[ROUNDS / 2];
    let (right, made) = (usage.accepted_tokens(), usage.drafted_tokens());
    println!("{name:<20} {before:>9.1} {after:>9.1} {ratio:>6.2}  {right} of {made} right");
    Ok(())
}

/// The tokens a second of all the sessions together, and the usage of the last to finish.
fn measure(
    sessions: &mut Vec<Session>,
    prompt: &Prompt,
    options: &GenerateOptions,
) -> Result<(f64, Usage)> {
    let mut batch = Batch::new(sessions[0].model());
    let jobs = Vec::from_iter(sessions.drain(..).map(|it| batch.add(it, prompt, options)));
    let (mut usage, mut tokens) = (Usage::default(), 0);
    while batch.is_running() {
        for (_, piece) in batch.step() {
            let piece = piece?;
            (usage, tokens) = (piece.usage(), tokens + piece.tokens().len());
        }
    }
    sessions.extend(jobs.iter().filter_map(|&job| batch.remove(job)));
    // The first token of each comes with its prompt.
    Ok(((tokens - jobs.len()) as f64 / usage.generation_time().as_secs_f64(), usage))
}
