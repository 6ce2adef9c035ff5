//! A GGUF file, through to its first tokens. The input is its header, and may go on into its weights.

use siskin_llm::{Chat, Context, Message, Model, Prompt, Result};
use siskin_tests::{TinyModel, recipes};

use super::{generate, is_accepted, one_thread, open};
use crate::Target;

/// Room for the weights of any seed, and for some larger ones.
const FILE_BYTES: usize = 2 << 20;

pub struct ModelFile(Context);

impl ModelFile {
    pub fn new() -> Self {
        Self(one_thread())
    }

    fn answer(&self, input: &[u8]) -> Result<()> {
        let model = Model::builder().context(self.0.clone()).load(&open(input, FILE_BYTES)?)?;
        model.info().state_bytes(usize::MAX);
        generate(&model, &Prompt::tokens([0, 1, 0]))?;
        let mut chat = Chat::new();
        chat.push(Message::user("a"));
        model.chat_template().map_or(Ok(()), |_| generate(&model, &model.chat_prompt(&chat)?))
    }
}

impl Target for ModelFile {
    fn seeds(&self) -> Vec<Vec<u8>> {
        let seed = |(index, recipe): (usize, &str)| {
            // A short vocabulary leaves more of the changes to the keys and tensors.
            let model = TinyModel::new(recipe, 1)
                .set("tokenizer.ggml.tokens", vec!["<unk>", "<s>", "</s>", "a"])
                .without("tokenizer.ggml.token_type")
                .without("tokenizer.ggml.scores")
                .without("tokenizer.chat_template");
            let stored = ["F32", "Q4_0", "F16", "Q8_0"][index % 4].parse().unwrap();
            let mut bytes =
                if recipe == "gpt2" { model } else { model.quantized(stored) }.to_bytes();
            let file = open(&bytes, 0).unwrap();
            let data = file.tensors().iter().map(|it| it.byte_len().unwrap().next_multiple_of(32));
            bytes.truncate(bytes.len() - data.sum::<u64>() as usize + 256);
            bytes
        };
        recipes().enumerate().map(seed).collect()
    }

    fn run(&self, input: &[u8]) -> bool {
        is_accepted(self.answer(input))
    }
}
