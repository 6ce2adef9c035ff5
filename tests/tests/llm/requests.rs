//! One request type, and one stream of pieces, however the answer is run.

use std::thread;

use siskin_llm::{
    Chat, ErrorKind, Finish, Generation, Message, Piece, Prompt, Request, Result, Scheduler,
    SchedulerOptions,
};

use crate::support::*;

fn whole(pieces: impl Iterator<Item = Result<Piece>>) -> Piece {
    pieces.collect::<Result<_>>().unwrap()
}

#[test]
fn a_request_gives_the_same_answer_wherever_it_runs() {
    let (model, prompt, options) = (load("llama"), Prompt::text("Hi"), greedy(6).logprobs(1));
    let expected = answer(&mut model.session(), &prompt, &options);
    let request = Request::new(prompt, options);

    let mut generation = Generation::from(model.session());
    generation.start(&request);
    let owned = thread::spawn(move || whole(generation)).join().unwrap();
    let scheduler = Scheduler::new(&model, &SchedulerOptions::new()).unwrap();
    for piece in [owned, whole(scheduler.submit_request(&request).unwrap())] {
        assert_eq!(piece.text(), expected.text);
        assert_eq!(piece.finish().map(Finish::reason), Some("length"));
        let generated = piece.usage().generated_tokens();
        assert_eq!([piece.tokens().len(), piece.logprobs().len(), generated], [6; 3]);
    }
}

#[test]
fn a_generation_keeps_its_session_from_one_answer_to_the_next() {
    let model = load("llama");
    let request = |length| Request::new(Prompt::text(letters(length, 1)), greedy(4));
    let mut generation = Generation::from(model.session());
    assert!(generation.next().is_none());

    generation.start(&request(10));
    generation.next().unwrap().unwrap();
    generation.start(&request(600));
    assert_eq!(generation.next().unwrap().unwrap_err().kind(), ErrorKind::PromptTooLong);
    assert!(generation.next().is_none(), "the unfinished answer was dropped");

    // A refusal that was never read does not reach the next answer.
    generation.start(&request(600));
    generation.start(&request(10));
    assert_eq!(whole(generation.by_ref()).usage().cached_tokens(), 10);
    assert!(generation.next().is_none());
    assert_eq!(generation.session().tokens().len(), 11 + 4);
}

#[test]
fn a_conversations_own_settings_win_over_its_defaults() {
    let template = "{{ enable_thinking }} {{ reasoning_effort }} {{ a }} {{ b }}";
    let model = builder().chat_template(template).open(tiny("llama").save()).unwrap();
    let mut defaults = Chat::new();
    defaults.set_reasoning_effort("low");
    defaults.set_variables(r#"{"a": 1, "b": 2}"#).unwrap();

    for (variables, expected) in [
        ("{}", "True low 1 2"),
        (r#"{"enable_thinking": false, "b": 3}"#, "False low 1 3"),
        (r#"{"reasoning_effort": "high"}"#, "True high 1 2"),
    ] {
        let mut chat = Chat::new();
        chat.push(Message::user("Hi"));
        chat.set_variables(variables).unwrap();
        chat.set_defaults(&defaults);
        let text = model.chat_template().unwrap().render(&chat, model.tokenizer()).unwrap();
        assert_eq!(text, expected);
    }
}

#[test]
fn a_chat_is_read_ahead_of_its_question() {
    let model = load("llama");
    let (mut generation, mut chat) = (Generation::from(model.session()), Chat::new());
    chat.push(Message::system(letters(80, 1)));
    generation.start(&Request::new(model.chat_prefix(&chat).unwrap(), greedy(0)));
    assert_eq!(whole(&mut generation).text(), "");
    let ahead = generation.session().tokens().to_vec();

    chat.push(Message::user("why"));
    generation.start(&Request::new(model.chat_prompt(&chat).unwrap(), greedy(50)));
    let usage = generation.next().unwrap().unwrap().usage();
    assert!(
        generation.session().tokens().starts_with(&ahead) && usage.cached_tokens() == ahead.len()
    );

    generation.session_mut().rewind(0);
    assert!(generation.next().is_none() && generation.session().tokens().is_empty());
}
