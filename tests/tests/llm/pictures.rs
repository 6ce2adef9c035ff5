//! Prompts with pictures.

use siskin_llm::{Chat, ErrorKind, Message, Picture};
use siskin_tests::transformers::{Recorded, ramps};

use crate::support::*;

#[test]
fn pictures_are_counted_as_they_are_read_and_beyond_the_context_too() {
    let picture = Picture::from_rgb(70, 45, &ramps(0)).unwrap();
    for name in ["idefics3", "qwen3_vl"] {
        let folder = tempfile::tempdir().unwrap();
        let [file, projector] = ["model.gguf", "mmproj.gguf"].map(|it| folder.path().join(it));
        Recorded::named(name).convert(&file, Some(&projector));
        let model = builder().projector(projector).context_size(2000).open(file).unwrap();
        let prompt = |pictures: usize| {
            let add = |message: Message, _| message.with_picture(picture.clone());
            let mut chat = Chat::new();
            chat.push((0..pictures).fold(Message::user("ab"), add));
            model.chat_prompt(&chat).unwrap()
        };

        let [one, two, many] = [1, 2, 601].map(|it| model.count_tokens(&prompt(it)).unwrap());
        let mut session = model.session();
        assert_eq!(answer(&mut session, &prompt(2), &greedy(0)).usage.prompt_tokens(), two);
        assert_eq!(many, one + 600 * (two - one), "{name}");
        let refusal = session.generate(&prompt(601), &greedy(0)).next().unwrap().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::PromptTooLong, "{name}");

        // Text must not take the places of a picture's rows.
        let start = session.tokens().iter().position(|&token| token >= 1 << 31).unwrap();
        session.rewind(start + 1);
        assert!(session.eval(&[1], 1).unwrap_err().to_string().contains("inside a picture"));
        session.rewind(start);
        session.eval(&[1], 1).unwrap();
    }
}
