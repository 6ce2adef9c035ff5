//! A picture's file, through a vision tower to a first token.

use std::io::Cursor;

use image::ImageFormat::{Bmp, Gif, Jpeg, Png, WebP};
use image::imageops::crop_imm;
use siskin_llm::{Chat, Message, Model, Picture, Result};
use siskin_tests::transformers::{Recorded, ramps};

use super::{generate, is_accepted, one_thread};
use crate::Target;

pub struct Pictures(Model);

impl Pictures {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [model, projector] = ["model", "projector"].map(|it| folder.path().join(it));
        Recorded::named("qwen3_vl").convert(&model, Some(&projector));
        let builder = Model::builder().context(one_thread()).projector(projector);
        Self(builder.open(model).unwrap())
    }

    fn answer(&self, input: &[u8]) -> Result<()> {
        let mut chat = Chat::new();
        chat.push(Message::user("a").with_picture(Picture::from_bytes(input)?));
        generate(&self.0, &self.0.chat_prompt(&chat)?)
    }
}

impl Target for Pictures {
    fn seeds(&self) -> Vec<Vec<u8>> {
        let picture = crop_imm(&ramps(0), 0, 0, 9, 7).to_image();
        let seed = |format| {
            let mut file = Cursor::new(Vec::new());
            picture.write_to(&mut file, format).unwrap();
            file.into_inner()
        };
        [Bmp, Gif, Jpeg, Png, WebP].map(seed).into()
    }

    fn run(&self, input: &[u8]) -> bool {
        is_accepted(self.answer(input))
    }
}
