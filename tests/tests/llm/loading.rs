//! Opening a model, and what it says of itself.

use std::io::Write;

use siskin_llm::*;
use siskin_tests::{TinyModel, VOCABULARY_SIZE, byte_tokens};

use crate::support::*;

#[test]
fn owned_types_cross_threads() {
    fn check<T: Send + Sync + 'static>() {}
    check::<(Model, ModelBuilder, ModelInfo, Session, Batch, Job, Error)>();
    check::<(GenerateOptions, Piece, Finish, Usage, Perplexity, PerplexityOptions)>();
    check::<(Tokenizer, EncodeOptions, Chat, Message, ChatTemplate, Prompt, Sampling, Cancel)>();
    check::<(Generation<'static>, Logits<'static>)>();
    check::<(Scheduler, SchedulerOptions, Ticket, Draft, JsonSchema, Logprob)>();
    check::<(ToolChoice, ToolCallPart, files::Cache, files::CachedModel, files::FileOptions)>();
}

#[test]
fn a_model_may_lie_inside_another_file() {
    let (bytes, offset) = (tiny("gemma4").to_bytes(), 1004);
    let mut package = tempfile::tempfile().unwrap();
    package.write_all(&[vec![7; offset], bytes.clone(), vec![7; 99]].concat()).unwrap();
    let inside = builder().open_file(package, offset as u64, bytes.len() as u64).unwrap();
    let tokens = byte_tokens("asset");
    assert_eq!(last_logits(&inside, &tokens), last_logits(&load("gemma4"), &tokens));
}

#[test]
fn a_packed_cache_changes_no_logit() {
    let tokens = byte_tokens("cached");
    for recipe in ["llama", "gemma4", "qwen35"] {
        let (file, folder) = (tiny(recipe).save(), tempfile::tempdir().unwrap());
        let expected = last_logits(&builder().open(&file).unwrap(), &tokens);
        for _ in ["written", "read"] {
            let model = builder().packed_cache(folder.path().join("new")).open(&file).unwrap();
            assert_eq!(last_logits(&model, &tokens), expected, "{recipe}");
            assert_eq!(folder.path().join("new").read_dir().unwrap().count(), 1);
        }
    }
}

#[test]
fn expanded_codebooks_take_more_room_and_change_no_logit() {
    let (file, folder) = (TinyModel::with_codebooks().save(), tempfile::tempdir().unwrap());
    // Each load finds the cache of the one before, which it must not take for its own.
    let [compact, expanded, again] = [false, true, false].map(|expand| {
        let model = builder().expand_codebooks(expand).packed_cache(folder.path()).open(&file);
        let cache = folder.path().read_dir().unwrap().next().unwrap().unwrap();
        let logits = ["a", "a longer text"]
            .map(|text| last_logits(model.as_ref().unwrap(), &byte_tokens(text)));
        (cache.metadata().unwrap().len(), logits)
    });
    assert!(expanded.0 > compact.0);
    assert_eq!(expanded.1, compact.1);
    assert_eq!(again, compact);
}

#[test]
fn an_observer_may_cancel_a_load() {
    let cancel = Cancel::new();
    let watched = builder().cancel(&cancel).on_progress(move |progress| {
        assert_eq!(progress.stage(), files::Stage::Loading);
        if progress.done() > progress.total() / 2 {
            cancel.cancel();
        }
    });
    assert_eq!(watched.open(tiny("llama").save()).unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn the_context_size_defaults_to_the_trained_one_and_learned_positions_cap_it() {
    let open = |recipe, size| builder().context_size(size).open(tiny(recipe).save()).unwrap();
    assert_eq!(load("llama").context_size(), 512);
    assert_eq!(open("llama", usize::MAX).context_size(), usize::MAX);
    assert_eq!(open("gpt2", 4096).context_size(), 512);
}

#[test]
fn the_context_size_chooses_between_longropes_factors() {
    let tokens = byte_tokens("some words");
    let short = builder().context_size(16).open(tiny("phi3").save()).unwrap();
    assert_eq!(last_logits(&short, &tokens), last_logits(&load("phi3-short"), &tokens));
    assert_ne!(last_logits(&short, &tokens), last_logits(&load("phi3"), &tokens));
}

#[test]
fn a_chat_template_may_be_supplied() {
    let (file, mut chat) = (tiny("llama").without("tokenizer.chat_template").save(), Chat::new());
    chat.push(Message::user("Hi"));
    let error = builder().open(&file).unwrap().chat_prompt(&chat).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Template);

    let model = builder().chat_template("[{{ messages[0].content }}]").open(&file).unwrap();
    let (mut session, prompt) = (model.session(), model.chat_prompt(&chat).unwrap());
    answer(&mut session, &prompt, &greedy(0));
    assert_eq!(session.tokens(), byte_tokens("[Hi]"));
    assert_eq!(model.count_tokens(&prompt).unwrap(), 5);
}

#[test]
fn info_needs_no_weights() {
    let read = |recipe| ModelInfo::read(&Gguf::open(tiny(recipe).save()).unwrap()).unwrap();
    let llama = read("llama");
    assert_eq!(llama.architecture(), "llama");
    assert_eq!((llama.layers(), llama.width(), llama.trained_context()), (2, 64, 512));

    let embedding = VOCABULARY_SIZE as u64 * 64;
    let rest = 2 * (64 * (64 + 32 + 32 + 64) + 3 * 64 * 96 + 2 * 64) + 64;
    assert_eq!(llama.parameters(), 2 * embedding + rest);
    assert_eq!(llama.weight_bytes(), 4 * (embedding + rest), "the embedding stays in the file");
    assert_eq!(read("granite").parameters(), embedding + rest, "tied embeddings count once");

    // Two layers, with a key and a value for two heads of 16, in 16 bits.
    assert_eq!(llama.state_bytes(100), 100 * 2 * 2 * 2 * 16 * 2);
    let sliding = read("lfm2-sliding");
    assert_eq!(sliding.state_bytes(10_000), sliding.state_bytes(1_000_000));
}

#[test]
fn recurrent_state_counts_three_times() {
    let file = Gguf::open(tiny("lfm2").save()).unwrap();
    let kernels = file.tensors().iter().filter(|it| it.name().ends_with("shortconv.conv.weight"));
    // A convolution remembers one input fewer than it has taps, in 32 bits.
    let one_copy: usize = kernels.map(|it| it.shape()[0] * (it.shape()[1] - 1) * 4).sum();
    assert!(one_copy > 0);
    assert_eq!(ModelInfo::read(&file).unwrap().state_bytes(0), 3 * one_copy as u64);
}

#[test]
fn a_profile_counts_the_passes_since_it_began() {
    let model = load("llama");
    model.set_profiling(true);
    answer(&mut model.session(), &Prompt::text("Hi"), &greedy(3));
    assert_eq!(model.profile().iter().map(StepTime::runs).max(), Some(3));
}
