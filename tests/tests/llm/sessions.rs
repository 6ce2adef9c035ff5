//! Appending, rewinding and reusing a prefix, for every kind of memory.

use std::thread;

use siskin_llm::{Chat, ErrorKind, Message, Prompt};
use siskin_tests::{CHAT_TEMPLATE, VOCABULARY_SIZE, byte_token, byte_tokens};

use crate::support::*;

#[test]
fn a_rewound_session_is_like_a_new_one() {
    // Long enough that sliding layers have given up their first pages.
    let tokens = byte_tokens(&letters(170, 1));
    let other = [byte_token(b'x'), byte_token(b'y')];
    for recipe in KINDS_OF_MEMORY {
        let model = builder().batch_size(32).open(tiny(recipe).save()).unwrap();
        let mut session = model.session();
        session.eval(&tokens[..20], 0).unwrap();
        session.checkpoint().unwrap();
        session.eval(&tokens[20..], 0).unwrap();
        // Just behind the end, past the checkpoint, on it, before it, and at the start.
        for len in [168, 25, 20, 9, 0] {
            session.rewind(len);
            assert_eq!(session.tokens(), &tokens[..len]);
            let expected = last_logits(&model, &[&tokens[..len], &other].concat());
            let logits = session.eval(&other, 1).unwrap();
            assert_close(logits.row(0), &expected, &format!("{recipe} rewound to {len}"));
        }
    }
}

#[test]
fn a_chat_never_reads_its_history_twice() {
    let invitation = "<assistant\n".len();
    for recipe in KINDS_OF_MEMORY {
        let model = load(recipe);
        let (mut session, mut chat, mut history) = (model.session(), Chat::new(), 0);
        for (turn, length) in [140, 4, 4].into_iter().enumerate() {
            chat.push(Message::user(letters(5, turn as u64)));
            let prompt = model.chat_prompt(&chat).unwrap();
            let reply = answer(&mut session, &prompt, &greedy(length));
            assert!(reply.usage.cached_tokens() >= history, "{recipe}, turn {turn}: {reply:?}");
            history = reply.usage.prompt_tokens() - invitation;

            let fresh = answer(&mut model.session(), &prompt, &greedy(4));
            assert!(reply.text.starts_with(&fresh.text), "{recipe}, turn {turn}");
            // As a template does when it drops the thoughts from earlier answers.
            chat.push(Message::assistant("Rewritten."));
        }
    }
}

#[test]
fn the_same_prompt_reads_only_its_last_token_again() {
    let prompt = Prompt::text(letters(30, 2));
    for recipe in KINDS_OF_MEMORY {
        let mut session = load(recipe).session();
        let [first, second, third] = [(); 3].map(|()| answer(&mut session, &prompt, &greedy(5)));
        assert_eq!((first.usage.prompt_tokens(), first.usage.cached_tokens()), (31, 0));
        for again in [second, third] {
            assert_eq!((&again.text, again.usage.cached_tokens()), (&first.text, 30), "{recipe}");
        }
    }
}

#[test]
fn a_prompt_that_parts_early_keeps_what_it_can() {
    let start = letters(12, 3);
    let [first, second] = ["-this way", "+that way"].map(|end| Prompt::text(start.clone() + end));
    for (recipe, kept) in [("llama", 13), ("qwen35", 0)] {
        let model = load(recipe);
        let mut session = model.session();
        answer(&mut session, &first, &greedy(3));

        let reused = answer(&mut session, &second, &greedy(6));
        assert_eq!(reused.usage.cached_tokens(), kept, "{recipe}");
        assert_eq!(reused.text, answer(&mut model.session(), &second, &greedy(6)).text);
    }
}

#[test]
fn a_refused_eval_changes_nothing() {
    let model = builder().context_size(8).open(tiny("lfm2").save()).unwrap();
    let (mut session, tokens) = (model.session(), byte_tokens("seven!!"));
    assert_eq!(session.eval(&tokens[..5], 0).unwrap().rows(), 0);
    assert_eq!(session.eval(&[], 0).unwrap().rows(), 0);

    let mut refusal = |tokens: &[u32], keep| session.eval(tokens, keep).unwrap_err().kind();
    assert_eq!(refusal(&[5, VOCABULARY_SIZE as u32], 1), ErrorKind::InvalidInput);
    assert_eq!(refusal(&[5], 2), ErrorKind::InvalidInput);
    assert_eq!(refusal(&[5; 4], 1), ErrorKind::PromptTooLong);

    let logits = session.eval(&tokens[5..], 1).unwrap();
    assert_close(logits.row(0), &last_logits(&model, &tokens), "after refusals");
}

#[test]
fn sessions_on_several_threads_keep_apart() {
    let model = builder().threads(2).open(tiny("lfm2").save()).unwrap();
    let write =
        |seed| answer(&mut model.session(), &Prompt::text(letters(6, seed)), &greedy(8)).text;
    let together = thread::scope(|scope| {
        [1, 2, 3].map(|seed| scope.spawn(move || write(seed))).map(|it| it.join().unwrap())
    });
    assert_eq!(together, [1, 2, 3].map(write));
}

/// Templates drop the thought that a turn began with, so the next prompt parts from the last.
#[test]
fn a_later_turn_reads_only_the_last_answer_and_what_is_new() {
    let template = format!("{CHAT_TEMPLATE}{{% if add_generation_prompt %}}<think>{{% endif %}}");
    for recipe in KINDS_OF_MEMORY {
        let model = builder().chat_template(&template).open(tiny(recipe).save()).unwrap();
        let (mut session, mut chat, mut history) = (model.session(), Chat::new(), 0);
        for turn in 0..3 {
            chat.push(Message::user(letters(20, turn)));
            // Longer than a sliding cache can take back.
            let options = greedy(if turn == 0 { 150 } else { 3 }).ignore_eos(true);
            let usage = answer(&mut session, &model.chat_prompt(&chat).unwrap(), &options).usage;
            assert!(usage.cached_tokens() >= history, "{recipe}, turn {turn}: {usage:?}");
            history = usage.prompt_tokens() - "assistant\n".len() - 2;
            chat.push(Message::assistant("Yes"));
        }
    }
}
