//! Sessions in files, and a scheduler's folder of them.

use std::fs;
use std::path::Path;

use siskin_llm::{ErrorKind, Model, Prompt, SavedSession, Scheduler, SchedulerOptions, Session};
use siskin_tests::{TinyModel, byte_tokens};
use tempfile::TempDir;

use crate::support::*;

const VERSION_1: &[u8] = include_bytes!("../../recordings/version-1.session");

fn saved(model: &Model, tokens: &[u32]) -> Vec<u8> {
    let (folder, mut session) = (TempDir::new().unwrap(), model.session());
    session.eval(tokens, 0).unwrap();
    session.save(folder.path().join("saved")).unwrap();
    fs::read(folder.path().join("saved")).unwrap()
}

fn open(bytes: &[u8]) -> siskin_llm::Result<SavedSession> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    SavedSession::open(&file)
}

/// How many tokens a file saves reading. The session must then be like one that has read them.
#[track_caller]
fn restored(model: &Model, bytes: &[u8]) -> usize {
    let mut session = model.session();
    let tokens = session.restore(open(bytes).unwrap()).unwrap();
    assert_like_new(&mut session);
    tokens
}

#[track_caller]
fn assert_like_new(session: &mut Session) {
    let logits = session.eval(&[100], 1).unwrap().row(0).to_vec();
    assert_close(&logits, &last_logits(session.model(), session.tokens()), "restored");
}

#[test]
fn a_restored_session_has_its_checkpoint_and_its_unread_tokens() {
    let (folder, prompt) = (TempDir::new().unwrap(), Prompt::text(letters(150, 1)));
    let path = folder.path().join("saved");
    for recipe in KINDS_OF_MEMORY {
        let mut session = load(recipe).session();
        let first = answer(&mut session, &prompt, &greedy(80).ignore_eos(true));
        session.save_with_notes(&path, "Kraków\0").unwrap();

        // The same weights, in another file.
        let (file, mut other) = (SavedSession::open(&path).unwrap(), load(recipe).session());
        assert_eq!((file.tokens(), file.notes()), (session.tokens(), "Kraków\0"));
        assert_eq!(other.restore(file).unwrap(), 230, "{recipe}");
        assert_like_new(&mut other);
        let again = answer(&mut other, &prompt, &greedy(4));
        assert!(
            first.text.starts_with(&again.text) && again.usage.cached_tokens() == 150,
            "{recipe}"
        );
    }
}

#[test]
fn a_file_of_version_1_still_opens() {
    let file = open(VERSION_1).unwrap();
    assert_eq!((file.tokens(), file.notes()), (&byte_tokens("Once upon a time")[..], "Some notes"));
    restored(&load("llama"), VERSION_1);
    // These kernels wrote it. Where its pages are used, they must still mean what they did.
    let portable = Model::builder().threads(1).kernels("portable");
    let mut session = portable.open(tiny("llama").save()).unwrap().session();
    let mut new = session.fork();
    new.eval(file.tokens(), 0).unwrap();
    session.restore(file).unwrap();
    assert_close(session.eval(&[9], 1).unwrap().row(0), new.eval(&[9], 1).unwrap().row(0), "pages");
}

#[test]
fn damage_costs_time_or_is_refused() {
    let model = load("qwen35");
    let whole = saved(&model, &byte_tokens("Once upon a time"));
    assert_eq!(restored(&model, &whole), 17);
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    let (middle, last) = (whole.len() / 2, whole.len() - 1);
    for bytes in
        [flipped(middle), flipped(last), whole[..middle].into(), [&whole[..], b"x"].concat()]
    {
        assert_eq!(restored(&model, &bytes), 0);
    }
    for bytes in
        [flipped(9), flipped(19), flipped(45), whole[..40].into(), whole[..3].into(), vec![]]
    {
        assert_eq!(open(&bytes).unwrap_err().kind(), ErrorKind::InvalidFile);
    }
}

#[test]
fn another_model_takes_only_the_tokens_and_only_of_its_vocabulary() {
    let bytes = saved(&load("llama"), &byte_tokens("Once upon a time"));
    for other in [TinyModel::new("llama", 99), tiny("qwen35")] {
        assert_eq!(restored(&builder().open(other.save()).unwrap(), &bytes), 0);
    }
    let few = tiny("llama").without("tokenizer.ggml.token_type").without("tokenizer.ggml.scores");
    let few = few.set("tokenizer.ggml.tokens", vec!["<unk>", "<s>", "</s>", "a"]);
    for (model, kind) in [
        (builder().open(few.save()), ErrorKind::InvalidInput),
        (builder().context_size(8).open(tiny("llama").save()), ErrorKind::PromptTooLong),
    ] {
        let mut session = model.unwrap().session();
        session.eval(&[1, 3], 0).unwrap();
        assert_eq!(session.restore(open(&bytes).unwrap()).unwrap_err().kind(), kind);
        assert_eq!(session.tokens(), [1, 3]);
    }
}

#[test]
fn a_longer_context_that_rotates_keys_differently_reads_again() {
    let file = tiny("phi3").save();
    let [short, long] = [16, 512].map(|size| builder().context_size(size).open(&file).unwrap());
    assert_eq!(restored(&long, &saved(&short, &byte_tokens("Once"))), 0);
}

#[test]
fn a_file_holds_nothing_of_other_conversations() {
    let (model, tokens) = (load("llama"), byte_tokens(&letters(40, 1)));
    let (folder, mut session) = (TempDir::new().unwrap(), model.session());
    let path = folder.path().join("saved");
    let [first, second] = [100, 101].map(|secret| {
        session.rewind(0);
        session.eval(&[&tokens[..], &[secret; 20]].concat(), 0).unwrap();
        session.rewind(tokens.len());
        session.save(&path).unwrap();
        fs::read(&path).unwrap()
    });
    assert!(first == second);
}

#[test]
fn saving_replaces_no_other_kind_of_file() {
    let file = tiny("llama").save();
    let (before, session) = (fs::read(&file).unwrap(), builder().open(&file).unwrap().session());
    for path in [file.path(), file.path().parent().unwrap()] {
        assert_eq!(session.save(path).unwrap_err().kind(), ErrorKind::InvalidInput);
        assert_eq!(SavedSession::open(path).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert!(fs::read(&file).unwrap() == before);
}

/// Starts a scheduler on a newly loaded model, and says how much of each prompt was cached.
fn serve(recipe: &str, options: &SchedulerOptions, prompts: &[String]) -> Vec<usize> {
    let scheduler = Scheduler::new(&load(recipe), options).unwrap();
    let cached = |text: &String| {
        let ticket = scheduler.submit(&Prompt::text(text), &greedy(2)).unwrap();
        let reply = Answer::of(&ticket.collect::<Result<Vec<_>, _>>().unwrap());
        let fresh = answer(&mut load(recipe).session(), &Prompt::text(text), &greedy(2));
        assert_eq!(reply.text, fresh.text, "{recipe}");
        reply.usage.cached_tokens()
    };
    prompts.iter().map(cached).collect()
}

fn sizes(folder: &Path) -> Vec<u64> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).collect()
}

#[test]
fn prefixes_outlive_their_scheduler() {
    for recipe in ["llama", "gemma3-capped", "qwen35"] {
        let parent = TempDir::new().unwrap();
        let folder = parent.path().join("new/sessions");
        let options = SchedulerOptions::new().session_dir(&folder);
        let prompts = [letters(100, 1), letters(150, 2)];
        serve(recipe, &options, &prompts);
        let cached = serve(recipe, &options, &prompts.map(|text| text + " and more"));
        assert!(cached[0] >= 100 && cached[1] >= 150, "{recipe}: {cached:?}");
        #[cfg(unix)]
        for path in folder.read_dir().unwrap().map(|it| it.unwrap().path()).chain([folder.clone()])
        {
            use std::os::unix::fs::MetadataExt;
            assert_eq!(path.metadata().unwrap().mode() & 0o077, 0);
        }
    }
}

#[test]
fn the_folder_keeps_the_latest_prefixes_that_fit() {
    let (folder, prompts) = (TempDir::new().unwrap(), [1, 2, 3].map(|seed| letters(100, seed)));
    let options = SchedulerOptions::new().session_dir(folder.path());
    serve("llama", &options, &prompts[..1]);
    let [one] = sizes(folder.path())[..] else { panic!("one prefix is one file") };
    fs::write(folder.path().join("notes.txt"), "").unwrap();

    let options = options.session_dir_size(one * 5 / 2);
    serve("llama", &options, &prompts[1..]);
    assert_eq!(sizes(folder.path()).len(), 3);
    let cached = serve("llama", &options, &prompts);
    assert_eq!(cached, [0, 100, 100]);
    assert!(sizes(folder.path()).iter().sum::<u64>() <= one * 5 / 2);
    // The last to be used is the last to go.
    serve("llama", &options, &[letters(100, 4)]);
    assert_eq!(serve("llama", &options, &prompts[2..]), [100]);
    assert!(folder.path().join("notes.txt").exists());
}
