//! Forks, and the prefixes that sessions share.

use siskin_llm::{Batch, Chat, Message, Model, Prompt};
use siskin_tests::{byte_token, byte_tokens};

use crate::support::*;

fn sharing(recipe: &str) -> Model {
    builder().share_prefixes(true).batch_size(64).open(tiny(recipe).save()).unwrap()
}

fn question(model: &Model, document: &str, seed: u64) -> Prompt {
    let mut chat = Chat::new();
    chat.push(Message::system(document));
    chat.push(Message::user(format!("{seed} {}", letters(30, seed))));
    model.chat_prompt(&chat).unwrap()
}

#[test]
fn a_fork_takes_no_memory_and_goes_its_own_way() {
    let tokens = byte_tokens(&letters(150, 1));
    for recipe in KINDS_OF_MEMORY {
        let model = load(recipe);
        let mut original = model.session();
        original.eval(&tokens, 0).unwrap();
        let used = model.cache_stats().used_bytes();
        let mut fork = original.fork();
        assert_eq!((fork.tokens(), model.cache_stats().used_bytes()), (&tokens[..], used));

        // They take turns to write where they had one page.
        for _ in 0..2 {
            for (session, letter) in [(&mut fork, b'x'), (&mut original, b'y')] {
                let logits = session.eval(&[byte_token(letter)], 1).unwrap().row(0).to_vec();
                assert_close(&logits, &last_logits(&model, session.tokens()), recipe);
            }
        }
        drop((original, fork));
        assert_eq!(model.cache_stats().used_bytes(), 0, "{recipe}");
        assert!(model.release_memory() > 0 && model.release_memory() == 0, "{recipe}");
    }
}

#[test]
fn a_document_is_read_once_for_all_its_questions() {
    let document = letters(200, 0);
    for recipe in KINDS_OF_MEMORY {
        let (model, fresh) = (sharing(recipe), load(recipe));
        for seed in 1..4 {
            let prompt = question(&model, &document, seed);
            let reply = answer(&mut model.session(), &prompt, &greedy(3));
            assert_eq!(reply.text, answer(&mut fresh.session(), &prompt, &greedy(3)).text);
            assert_eq!(reply.usage.cached_tokens() > 200, seed > 1, "{recipe}: {reply:?}");
            answer(&mut model.session(), &Prompt::text(letters(20, seed)), &greedy(1));
        }
        let stats = model.cache_stats();
        assert_eq!((stats.hits(), stats.misses(), stats.evictions()), (2, 4, 0), "{recipe}");
        assert!(model.release_memory() >= stats.used_bytes());
        assert_eq!((model.cache_stats().used_bytes(), model.cache_stats().prefixes()), (0, 0));
    }
}

#[test]
fn jobs_that_start_together_read_their_common_prefix_once() {
    let prompts = [1, 2, 3].map(|seed| Prompt::text(format!("{}{seed}-end", letters(200, 0))));
    for recipe in KINDS_OF_MEMORY {
        let (model, fresh) = (sharing(recipe), load(recipe));
        let replies = answer_together(&model, &prompts, &greedy(3));
        for (reply, prompt) in replies.iter().zip(&prompts) {
            assert_eq!(reply.text, answer(&mut fresh.session(), prompt, &greedy(3)).text);
        }
        let cached = replies.iter().map(|reply| reply.usage.cached_tokens()).sum::<usize>();
        assert!(cached >= 2 * 190, "{recipe}: {replies:?}");
    }
}

#[test]
fn a_job_goes_on_from_what_a_running_one_has_generated() {
    for recipe in ["llama", "qwen35"] {
        let (model, options) = (sharing(recipe), greedy(100).ignore_eos(true));
        let (mut batch, mut tokens) = (Batch::new(&model), byte_tokens("Once"));
        batch.add(model.session(), &Prompt::tokens(&tokens[..]), &options);
        while tokens.len() < 40 {
            tokens.extend(batch.step().into_iter().flat_map(|it| it.1.unwrap().tokens().to_vec()));
        }
        batch.add(model.session(), &Prompt::tokens(tokens), &options);
        assert_eq!(batch.step().pop().unwrap().1.unwrap().usage().cached_tokens(), 39, "{recipe}");
    }
}

#[test]
fn a_shared_prefix_is_stored_once() {
    let model = sharing("llama");
    let used = [1, 2, 3].map(|seed| {
        let prompt = Prompt::text(letters(255, 0) + &letters(20, seed));
        answer(&mut model.session(), &prompt, &greedy(1));
        model.cache_stats().used_bytes()
    });
    // Four pages in common, and one for each.
    assert_eq!(used, [5, 6, 7].map(|pages| pages * used[0] / 5));
}
