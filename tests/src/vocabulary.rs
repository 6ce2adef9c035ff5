//! The vocabulary and the chat template of every tiny model.

use siskin_ggml::GgufWriter;

/// The number of tokens. It is no multiple of a tile, on purpose.
pub const VOCABULARY_SIZE: usize = 283;

/// The token that starts every prompt.
pub const BOS: u32 = 1;

/// The token that ends a text. `<|im_end|>` ends an answer too.
pub const EOS: u32 = 2;

/// ChatML.
pub const CHAT_TEMPLATE: &str = "{% for message in messages %}\
    {{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}\
    {% endfor %}\
    {% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}";

/// ChatML, with calls in the style of Hermes.
pub const TOOLS_TEMPLATE: &str = "{% for tool in tools or [] %}{{ tool.function.name }} {% endfor %}\
    {% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content or '' }}\
    {% for call in message.tool_calls or [] %}<tool_call>\n{\"name\": \"{{ call.function.name }}\", \
    \"arguments\": {{ call.function.arguments | tojson }}}\n</tool_call>{% endfor %}<|im_end|>\n\
    {% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

const FIRST_BYTE: u32 = 3;
const SPACE: u32 = FIRST_BYTE + 256;

// GGUF's kinds of token.
pub(crate) const NORMAL: i32 = 1;
const UNKNOWN: i32 = 2;
pub(crate) const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const BYTE: i32 = 6;

/// The token that a byte of text becomes.
pub fn byte_token(byte: u8) -> u32 {
    if byte == b' ' { SPACE } else { FIRST_BYTE + u32::from(byte) }
}

/// The tokens of a text, after BOS.
pub fn byte_tokens(text: &str) -> Vec<u32> {
    [BOS].into_iter().chain(text.bytes().map(byte_token)).collect()
}

pub(crate) fn is_letter(token: usize) -> bool {
    (byte_token(b'a')..=byte_token(b'z')).contains(&(token as u32))
}

/// The spellings and the kinds of a vocabulary of `size` tokens.
pub(crate) fn tokens(size: usize) -> (Vec<String>, Vec<i32>) {
    let named = |(text, kind): (&str, i32)| (text.to_owned(), kind);
    let first = [("<unk>", UNKNOWN), ("<s>", CONTROL), ("</s>", CONTROL)].map(named);
    let bytes = (0..=u8::MAX).map(|byte| (format!("<0x{byte:02X}>"), BYTE));
    let marks = [
        ("▁", NORMAL),
        ("<|im_start|>", CONTROL),
        ("<|im_end|>", CONTROL),
        ("<think>", USER_DEFINED),
        ("</think>", USER_DEFINED),
    ];
    let spares = (0..).map(|number| (format!("<spare{number}>"), NORMAL));
    let all = first.into_iter().chain(bytes).chain(marks.map(named)).chain(spares);
    all.take(size).unzip()
}

/// Sets the keys of a vocabulary of `size` tokens, and the chat template.
pub fn describe_vocabulary(metadata: &mut GgufWriter, size: usize) {
    let (tokens, kinds) = tokens(size);
    metadata
        .set("tokenizer.ggml.model", "llama")
        .set("tokenizer.ggml.tokens", tokens)
        .set("tokenizer.ggml.token_type", kinds)
        .set("tokenizer.ggml.scores", vec![0f32; size])
        .set("tokenizer.ggml.unknown_token_id", 0u32)
        .set("tokenizer.ggml.bos_token_id", BOS)
        .set("tokenizer.ggml.eos_token_id", EOS)
        .set("tokenizer.ggml.add_bos_token", true)
        .set("tokenizer.ggml.add_space_prefix", false)
        .set("tokenizer.chat_template", CHAT_TEMPLATE);
}
