//! Templates that are only a name, as in some files and in llama.cpp's `--chat-template`.

use crate::{Error, ErrorKind, Result};

/// A layout in which all turns are alike: a head, the role, a neck, the text and a tail.
macro_rules! turns {
    ($head:literal, $neck:literal, $text:literal, $tail:literal) => {
        concat!(
            "{% for m in messages %}",
            concat!("{{ '", $head, "' + m.role + '", $neck, "' + ", $text, " + '", $tail, "' }}"),
            "{% endfor %}",
            concat!("{{ '", $head, "assistant", $neck, "' if add_generation_prompt }}"),
        )
    };
}

/// Mistral's seventh layout, with or without a space after each marker.
macro_rules! mistral {
    ($space:literal) => {
        concat!(
            "{% set marks = {'system': ['[SYSTEM_PROMPT]', '[/SYSTEM_PROMPT]'], \
             'user': ['[INST]', '[/INST]'], 'assistant': ['', '</s>']} %}",
            "{% for m in messages %}",
            "{{ raise_exception('it has no role ' + m.role) if m.role not in marks }}",
            concat!("{{ marks[m.role][0] + '", $space, "' + m.content + marks[m.role][1] }}"),
            "{% endfor %}",
        )
    };
}

/// Gemma has no system turn, so such a message is folded into the next.
const GEMMA: &str = "{% for m in messages %}\
    {{ raise_exception('it has no role system') if m.role == 'system' }}\
    {{ '<start_of_turn>' + ('model' if m.role == 'assistant' else m.role) + '\n' }}\
    {{ m.content|trim + '<end_of_turn>\n' }}\
    {% endfor %}{{ '<start_of_turn>model\n' if add_generation_prompt }}";

const SUPPORTED: [(&str, &str); 9] = [
    ("chatml", turns!("<|im_start|>", "\n", "m.content", "<|im_end|>\n")),
    ("falcon3", turns!("<|", "|>\n", "m.content", "\n")),
    ("gemma", GEMMA),
    (
        "llama3",
        turns!("<|start_header_id|>", "<|end_header_id|>\n\n", "m.content|trim", "<|eot_id|>"),
    ),
    ("mistral-v7", mistral!(" ")),
    ("mistral-v7-tekken", mistral!("")),
    ("phi3", turns!("<|", "|>\n", "m.content", "<|end|>\n")),
    ("phi4", turns!("<|im_start|>", "<|im_sep|>", "m.content", "<|im_end|>")),
    ("zephyr", turns!("<|", "|>\n", "m.content", "<|endoftext|>\n")),
];

/// llama.cpp's other names. As Jinja, each would make a prompt of that one word.
const UNSUPPORTED: &str = "bailing bailing-think bailing2 chatglm3 chatglm4 command-r deepseek \
    deepseek-ocr deepseek2 deepseek3 exaone-moe exaone3 exaone4 gigachat glmedge gpt-oss granite \
    granite-4.0 granite-4.1 grok-2 hunyuan-dense hunyuan-moe hunyuan-vl kimi-k2 llama2 llama2-sys \
    llama2-sys-bos llama2-sys-strip llama4 megrez minicpm mistral-v1 mistral-v3 mistral-v3-tekken \
    monarch openchat orion pangu-embedded rwkv-world seed_oss smolvlm solar-open vicuna \
    vicuna-orca yandex";

/// The Jinja that `source` stands for, which is `source` itself unless that is a name.
pub(super) fn resolve(source: &str) -> Result<&str> {
    let name = source.trim();
    if UNSUPPORTED.split(' ').any(|known| known == name) {
        let known = SUPPORTED.map(|(name, _)| name).join(", ");
        let message = format!(
            "the chat template is only the name {name:?}; supply its Jinja, or one of {known}"
        );
        return Err(Error::new(ErrorKind::Template, message));
    }
    Ok(SUPPORTED.iter().find(|(known, _)| *known == name).map_or(source, |(_, jinja)| jinja))
}
