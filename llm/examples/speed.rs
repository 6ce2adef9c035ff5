//! Measures what drafting gains and what a JSON schema costs.
//!
//! `cargo run --release -p siskin-llm --example speed -- MODEL.gguf [DRAFT.gguf]`

use std::error::Error;
use std::time::Instant;

use siskin_llm::{
    Batch, Chat, Draft, GenerateOptions, JsonSchema, Message, Model, Prompt, Sampling, Usage,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 5;

const EDIT: &str = r#"Here is some Python code:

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
    let mut paths = std::env::args_os().skip(1);
    let model = Model::open(paths.next().ok_or("usage: speed MODEL.gguf [DRAFT.gguf]")?)?;
    let draft = match paths.next() {
        Some(path) => {
            Draft::model(&model, &Model::builder().context(model.context().clone()).open(path)?)?
        }
        None => Draft::ngrams(),
    };
    let started = Instant::now();
    let schema = JsonSchema::new(&model, SCHEMA)?;
    let first = started.elapsed();
    JsonSchema::new(&model, SCHEMA)?;
    println!("the first schema takes {first:.0?}, and the next {:.0?}", started.elapsed() - first);

    let limited = GenerateOptions::new().max_tokens(160).ignore_eos(true);
    let greedy = limited.clone().sampling(Sampling::new().temperature(0.0));
    let sampled = limited.sampling(Sampling::new().seed(1));
    let drafting = |options: &GenerateOptions| options.clone().draft(&draft);
    println!("{:<28} {:>9} {:>9} {:>6}  guesses", "tokens a second", "without", "with", "ratio");
    for (name, text, jobs, without, with) in [
        ("draft: copy and edit", EDIT, 1, &greedy, drafting(&greedy)),
        ("draft: prose", PROSE, 1, &sampled, drafting(&sampled)),
        ("draft: 8 edits at once", EDIT, 8, &greedy, drafting(&greedy)),
        ("schema", PEOPLE, 1, &sampled, sampled.clone().json_schema(&schema)),
        ("sampling, against greedy", PROSE, 1, &greedy, sampled.clone()),
    ] {
        let mut chat = Chat::new();
        chat.push(Message::user(text));
        compare(name, &model, &model.chat_prompt(&chat)?, jobs, [without, &with])?;
    }
    Ok(())
}

/// The two settings take turns, and the round with the median ratio is shown.
fn compare(
    name: &str,
    model: &Model,
    prompt: &Prompt,
    jobs: usize,
    [without, with]: [&GenerateOptions; 2],
) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let (before, _) = measure(model, prompt, jobs, without)?;
        let (after, usage) = measure(model, prompt, jobs, with)?;
        rounds.push((after / before, before, after, usage));
    }
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (ratio, before, after, usage) = rounds[ROUNDS / 2];
    let (right, made) = (usage.accepted_tokens(), usage.drafted_tokens());
    println!("{name:<28} {before:>9.1} {after:>9.1} {ratio:>6.2}  {right} of {made} right");
    Ok(())
}

/// The tokens a second of all the jobs together, and the usage of the last to finish.
fn measure(
    model: &Model,
    prompt: &Prompt,
    jobs: usize,
    options: &GenerateOptions,
) -> Result<(f64, Usage)> {
    let mut batch = Batch::new(model);
    for _ in 0..jobs {
        // With the prompts read beforehand, all the answers start in the same pass.
        let mut session = model.session();
        session.generate(prompt, &GenerateOptions::new().max_tokens(0)).next().transpose()?;
        batch.add(session, prompt, options);
    }
    let mut usage = Usage::default();
    while batch.is_running() {
        for (_, piece) in batch.step() {
            usage = piece?.usage();
        }
    }
    let tokens = jobs * (usage.generated_tokens() - 1);
    Ok((tokens as f64 / usage.generation_time().as_secs_f64(), usage))
}
