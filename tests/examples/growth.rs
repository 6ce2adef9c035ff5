//! Times each job at a usual size and at ten times that, each in a process of its own, on Linux.

use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use siskin_ggml::{GgufWriter, TensorType};
use siskin_llm::files::{self, FileOptions};
use siskin_llm::{
    Chat, EmbedOptions, Embedder, GenerateOptions, Gguf, Grammar, Message, Model, Picture, Prompt,
    SavedSession,
};
use siskin_tests::transformers::Recorded;
use siskin_tests::{TinyModel, byte_tokens};
use tempfile::TempDir;

type Job = fn(usize) -> Box<dyn FnOnce()>;

const JOBS: [(&str, usize, Job); 12] = [
    ("prompt, bytes", 200_000, prompt),
    ("conversation, messages", 2000, conversation),
    ("context, tokens", 2000, context),
    ("sliding context, tokens", 2000, sliding_context),
    ("vocabulary, tokens", 128_000, vocabulary),
    ("model, layers", 40, layers),
    ("file, tensors", 1000, tensors),
    ("saved session, tokens", 2000, saved_session),
    ("texts to embed", 2000, texts),
    ("picture, pixels", 1_200_000, picture),
    ("grammar, rules", 500, grammar),
    ("packed model, rows", 20_000, packed_model),
];

fn main() {
    if let [index, size] =
        *Vec::from_iter(env::args().skip(1).map(|it| it.parse::<usize>().unwrap()))
    {
        return measure(JOBS[index].2(size));
    }
    println!("| Job | Sizes | Milliseconds | Megabytes |\n|---|---|---|---|");
    for (index, (name, size, _)) in JOBS.into_iter().enumerate() {
        let [small, large] = [size, 10 * size].map(|size| {
            let mut child = Command::new(env::current_exe().unwrap());
            let printed = child.args([index, size].map(|it| it.to_string())).output().unwrap();
            Vec::from_iter(String::from_utf8(printed.stdout).unwrap().lines().map(String::from))
        });
        let [time, memory] = [0, 1].map(|at| format!("{}; {}", small[at], large[at]));
        println!("| {name} | {size}; {} | {time} | {memory} |", 10 * size);
    }
}

/// Prints the time that a job takes, and how far it raises the process's memory.
fn measure(job: impl FnOnce()) {
    let kilobytes = |key| {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap()
    };
    fs::write("/proc/self/clear_refs", "5").unwrap();
    let (before, started) = (kilobytes("VmRSS:"), Instant::now());
    job();
    let milliseconds = started.elapsed().as_secs_f64() * 1e3;
    println!("{milliseconds:.1}\n{:.1}", (kilobytes("VmHWM:") - before) / 1e3);
}

fn open(model: TinyModel) -> Model {
    Model::builder().context_size(1 << 20).open(model.save()).unwrap()
}

fn prompt(bytes: usize) -> Box<dyn FnOnce()> {
    let (model, text) = (open(TinyModel::new("llama", 1)), Prompt::text("word ".repeat(bytes / 5)));
    Box::new(move || _ = model.count_tokens(&text).unwrap())
}

fn conversation(messages: usize) -> Box<dyn FnOnce()> {
    let (model, mut chat) = (open(TinyModel::new("llama", 1)), Chat::new());
    (0..messages).for_each(|_| chat.push(Message::user("Why is the <sky> blue?")));
    Box::new(move || _ = model.count_tokens(&model.chat_prompt(&chat).unwrap()).unwrap())
}

fn read(model: TinyModel, tokens: usize) -> Box<dyn FnOnce()> {
    let (model, tokens) = (open(model), byte_tokens(&"a".repeat(tokens)));
    Box::new(move || _ = model.session().eval(&tokens, 1).unwrap())
}

fn context(tokens: usize) -> Box<dyn FnOnce()> {
    read(TinyModel::new("llama", 1), tokens)
}

fn sliding_context(tokens: usize) -> Box<dyn FnOnce()> {
    read(TinyModel::new("lfm2-sliding", 1), tokens)
}

fn first_token(model: TinyModel) -> Box<dyn FnOnce()> {
    let file = model.save();
    Box::new(move || {
        Model::open(&file).unwrap().session().eval(&[1], 1).unwrap();
        drop(model);
    })
}

fn vocabulary(size: usize) -> Box<dyn FnOnce()> {
    let model = TinyModel::new("llama", 1)
        .set("tokenizer.ggml.tokens", Vec::from_iter((0..size).map(|id| format!("token{id}"))))
        .set("tokenizer.ggml.token_type", vec![1; size])
        .set("tokenizer.ggml.scores", vec![0f32; size]);
    first_token(model.without("output.weight").fill("token_embd.weight", &[size, 64], 0.1))
}

fn layers(count: usize) -> Box<dyn FnOnce()> {
    let mut model = TinyModel::new("llama", 1).set("llama.block_count", count as u32);
    let file = Gguf::open(model.save()).unwrap();
    for tensor in file.tensors() {
        let Some(name) = tensor.name().strip_prefix("blk.0.") else { continue };
        for layer in 0..count {
            model = model.fill(&format!("blk.{layer}.{name}"), tensor.shape(), 0.01);
        }
    }
    first_token(model)
}

fn tensors(count: usize) -> Box<dyn FnOnce()> {
    let (mut header, file) = (GgufWriter::new(), tempfile::NamedTempFile::new().unwrap());
    for number in 0..count {
        header.add_tensor(&format!("t{number}"), &[16, 32], TensorType::F32).unwrap();
    }
    let mut out = file.as_file();
    let mut data = header.start(&mut out).unwrap();
    data.write(&vec![0; count * 16 * 32 * 4]).and_then(|()| data.finish()).unwrap();
    Box::new(move || {
        let file = Gguf::open(file).unwrap();
        let names = Vec::from_iter(file.tensors().iter().map(|tensor| tensor.name()));
        siskin_llm::Context::new().unwrap().load_all(&file, &names).unwrap();
    })
}

fn saved_session(tokens: usize) -> Box<dyn FnOnce()> {
    let (model, folder) = (open(TinyModel::new("llama", 1)), TempDir::new().unwrap());
    let mut session = model.session();
    session.eval(&byte_tokens(&"a".repeat(tokens)), 1).unwrap();
    Box::new(move || {
        let path = folder.path().join("saved");
        session.save(&path).unwrap();
        model.session().restore(SavedSession::open(path).unwrap()).unwrap();
    })
}

fn texts(count: usize) -> Box<dyn FnOnce()> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("model.gguf");
    Recorded::named("bert").convert(&path, None);
    let embedder = Embedder::open(path).unwrap();
    let texts = vec!["a bad cab"; count];
    Box::new(move || _ = embedder.embed(&texts, &EmbedOptions::new()).unwrap())
}

fn picture(pixels: usize) -> Box<dyn FnOnce()> {
    let (folder, side) = (TempDir::new().unwrap(), pixels.isqrt());
    let [model, projector] = ["model.gguf", "mmproj.gguf"].map(|name| folder.path().join(name));
    Recorded::named("qwen3_vl").convert(&model, Some(&projector));
    let model = Model::builder().projector(projector).open(model).unwrap();
    let rgb = vec![99; 3 * side * side];
    Box::new(move || {
        let mut chat = Chat::new();
        chat.push(Message::user("a").with_picture(Picture::from_rgb(side, side, &rgb).unwrap()));
        answer(&model, &model.chat_prompt(&chat).unwrap(), GenerateOptions::new());
    })
}

fn grammar(rules: usize) -> Box<dyn FnOnce()> {
    let names = Vec::from_iter((0..rules).map(|number| format!("r{number}")));
    let definitions =
        String::from_iter(names.iter().map(|name| format!("{name} ::= \"{name}.\"\n")));
    let source = format!("root ::= {}\n{definitions}", names.join(" | "));
    let model = open(TinyModel::new("llama", 1));
    Box::new(move || {
        let grammar = Grammar::from_gbnf(&model, &source).unwrap();
        answer(&model, &Prompt::text("a"), GenerateOptions::new().grammar(&grammar));
    })
}

fn answer(model: &Model, prompt: &Prompt, options: GenerateOptions) {
    model.session().generate(prompt, &options.max_tokens(2)).for_each(|it| _ = it.unwrap());
}

fn packed_model(rows: usize) -> Box<dyn FnOnce()> {
    let model = TinyModel::new("llama", 1).fill("spare.weight", &[rows, 256], 0.5);
    let file = model.quantized(TensorType::Q4_K).save();
    Box::new(move || {
        let output = file.path().with_extension("siskin");
        files::pack(&Gguf::open(&file).unwrap(), output, &FileOptions::new()).unwrap();
    })
}
