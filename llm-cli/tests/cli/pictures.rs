//! `--image` and `/image`.

use std::io::Cursor;

use image::{ImageFormat, RgbImage};
use siskin_llm::{Chat, GenerateOptions, Message, Model, Picture, Sampling, SavedSession};
use siskin_tests::transformers::{Recorded, ramps};

use crate::program::Setup;

const FLAGS: &str = "-m tiny.gguf --mmproj mmproj.gguf -t 1 -n 4 --temp 0";

pub fn saved(picture: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// With `mmproj.gguf` and `ramps.png`.
pub fn seeing(family: &Recorded) -> Setup {
    let setup = Setup::converted(family);
    setup.call("convert folder mmproj.gguf --mmproj --type f32", &[]).stdout();
    setup.write("ramps.png", saved(&ramps(0), ImageFormat::Png));
    setup
}

#[test]
fn pixels_and_each_lossless_format_give_the_same_state() {
    let setup = seeing(&Recorded::named("qwen3_vl"));
    let builder = Model::builder().threads(1).projector(setup.path("mmproj.gguf"));
    let model = builder.open(setup.path("tiny.gguf")).unwrap();
    let logits = |picture: siskin_llm::Result<Picture>| {
        let (mut chat, mut session) = (Chat::new(), model.session());
        chat.push(Message::user("ab").with_picture(picture.unwrap()));
        let prompt = model.chat_prompt(&chat);
        let options =
            GenerateOptions::new().sampling(Sampling::new().temperature(0.0)).max_tokens(1);
        session.generate(&prompt.unwrap(), &options).for_each(|event| drop(event.unwrap()));
        session.eval(&[0], 1).unwrap().as_slice().to_vec()
    };
    let expected = logits(Picture::from_rgb(70, 45, &ramps(0)));
    for format in [ImageFormat::Png, ImageFormat::Bmp, ImageFormat::WebP] {
        assert_eq!(logits(Picture::from_bytes(saved(&ramps(0), format))), expected);
    }
    assert_ne!(logits(Picture::from_rgb(70, 45, &ramps(40))), expected);

    let clear = logits(Picture::from_rgba(9, 9, &[0; 9 * 9 * 4]));
    assert_eq!(clear, logits(Picture::from_rgb(9, 9, &[255; 9 * 9 * 3])));
    assert!(Picture::from_rgb(9, 9, &[0; 5]).unwrap_err().to_string().contains("243 bytes"));
}

#[test]
fn a_bad_picture_is_refused_with_its_cause() {
    let setup = seeing(&Recorded::named("idefics3"));
    let mut huge = saved(&ramps(0), ImageFormat::Bmp);
    huge[18..26].copy_from_slice(&[20_000u32.to_le_bytes(); 2].concat());
    for (bytes, cause) in [
        (b"a text".to_vec(), "picture"),
        (Vec::new(), "picture"),
        (saved(&ramps(0), ImageFormat::Png)[..200].to_vec(), "picture"),
        (huge, "20000 x 20000"),
    ] {
        setup.write("bad", bytes);
        setup.call(&format!("run {FLAGS} -p ab --image bad"), &[]).fails(1, &[cause]);
    }
    setup.call("run -m tiny.gguf -p ab --image ramps.png", &[]).fails(1, &["only text"]);
}

#[test]
fn no_damage_to_a_picture_ends_in_a_panic() {
    let setup = seeing(&Recorded::named("gemma3"));
    let builder = Model::builder().threads(1).projector(setup.path("mmproj.gguf"));
    let (model, mut random) =
        (builder.open(setup.path("tiny.gguf")).unwrap(), fastrand::Rng::with_seed(1));
    let (small, mut refused) = (image::imageops::thumbnail(&ramps(0), 9, 7), 0);
    use ImageFormat::{Bmp, Gif, Jpeg, Png, WebP};
    for whole in [Bmp, Gif, Jpeg, Png, WebP].map(|format| saved(&small, format)) {
        for _ in 0..20 {
            let mut bytes = whole.clone();
            bytes[random.usize(..whole.len())] = random.u8(..);
            let answer = Picture::from_bytes(bytes).and_then(|picture| {
                let (mut chat, options) = (Chat::new(), GenerateOptions::new().max_tokens(1));
                chat.push(Message::user("ab").with_picture(picture));
                let prompt = model.chat_prompt(&chat)?;
                model.session().generate(&prompt, &options).try_for_each(|event| event.map(drop))
            });
            refused += usize::from(answer.is_err());
        }
    }
    assert!((10..90).contains(&refused), "{refused}");
}

#[test]
fn a_saved_conversation_keeps_its_pictures() {
    let (setup, chat) = (seeing(&Recorded::named("qwen3_vl")), format!("chat {FLAGS}"));
    let notes = |name| SavedSession::open(setup.path(name)).unwrap().notes().to_owned();
    setup.pipe("/image ramps.png\nab\n/save first\nba\n/save whole\n", &chat).stdout();
    setup.pipe("/load first\nba\n/save resumed\n", &chat).stdout();
    assert!(notes("whole").contains("data:image/png;base64,"));
    assert_eq!(notes("resumed"), notes("whole"));

    // The second version of the notes, as it was first written.
    let sample = include_str!("chat-2.json").trim_end();
    let model = Model::builder().threads(1).open(setup.path("tiny.gguf")).unwrap();
    model.session().save_with_notes(setup.path("sample"), sample).unwrap();
    setup.pipe("/load sample\n/save again\n", &chat).stdout();
    assert_eq!(notes("again"), sample);
}

#[test]
fn an_answer_about_a_picture_goes_on_when_the_context_fills() {
    let setup = seeing(&Recorded::named("gemma3"));
    // The first turn and the second's prompt fit, but not with all of its answer.
    let chat = "chat -m tiny.gguf --mmproj mmproj.gguf -t 1 -n 60 -c 120 --temp 0 -l 0+99";
    let ending = setup.pipe("ab\n/image ramps.png\nab\n", chat);
    assert_eq!(ending.stdout(), format!("{}\n", "a".repeat(60)).repeat(2));
    assert!(ending.stderr().contains("oldest 2 messages were dropped"), "{}", ending.stderr());
}
