//! Conversations that outgrow the context.

use siskin_llm::*;

use crate::support::*;

/// A token for each byte of each message, after BOS.
fn model(context_size: usize) -> Model {
    let template = "{% for message in messages %}{{ message.content }}{% endfor %}";
    builder().context_size(context_size).chat_template(template).open(tiny("llama").save()).unwrap()
}

/// Messages of ten bytes, whose roles are given by their first letters.
fn chat(roles: &str) -> Chat {
    let messages = roles.char_indices().map(|(index, letter)| {
        let names = ["system", "user", "assistant", "tool"];
        let role = names.into_iter().find(|role| role.starts_with(letter)).unwrap();
        format!(r#"{{"role": "{role}", "content": "{index:010}"}}"#)
    });
    Chat::from_json(&format!("[{}]", messages.collect::<Vec<_>>().join(","))).unwrap()
}

/// The numbers of the messages that are left.
fn fit(roles: &str, context_size: usize, room: usize) -> Vec<usize> {
    let mut chat = chat(roles);
    let dropped = model(context_size).fit_chat(&mut chat, room).unwrap();
    assert_eq!(dropped + chat.messages().len(), roles.len());
    chat.messages().iter().map(|message| message.text().parse().unwrap()).collect()
}

#[test]
fn nothing_goes_while_there_is_room() {
    assert_eq!(fit("suau", 51, 10), [0, 1, 2, 3]);
    assert_eq!(fit("suau", 51, 11), [0, 3]);
}

#[test]
fn the_oldest_turns_go_until_half_their_space_is_free() {
    assert_eq!(fit("suauauauauau", 111, 10), [0, 7, 8, 9, 10, 11]);
}

#[test]
fn a_turn_goes_with_its_tool_calls_and_instructions_stay() {
    assert_eq!(fit("auatasuauat", 101, 0), [5, 6, 7, 8, 9, 10]);
}

#[test]
fn the_last_turn_stays_even_without_room_or_is_an_error() {
    assert_eq!(fit("suau", 21, usize::MAX), [0, 3]);
    for roles in ["suau", "sa"] {
        let mut long = chat(roles);
        assert_eq!(model(20).fit_chat(&mut long, 0).unwrap_err().kind(), ErrorKind::PromptTooLong);
        assert_eq!(long, chat(roles));
    }
}
