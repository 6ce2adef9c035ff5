//! A chat template, through to its prompt.

use siskin_llm::{Chat, ChatTemplate, Gguf, Tokenizer};
use siskin_tests::{CHAT_TEMPLATE, TinyModel};

use super::is_accepted;
use crate::Target;

const CONVERSATION: &str = r#"{"messages": [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "é <s>", "extra": [1, 2.5, null, {"k": true}]}
]}"#;

const SEEDS: &[&str] = &[
    CHAT_TEMPLATE,
    "{% set ns = namespace(a=[], s='') %}{% for m in messages[::-1] if m.role != 'x' %}\
     {% set ns.a = ns.a + [m] %}{% set ns.s = ns.s ~ m.content[1:-1] * 2 %}{% endfor %}{{ ns }}",
    "{% macro walk(v, n=1) %}{% if v is mapping %}{% for k, x in v|dictsort %}{{ walk(x) }}\
     {% endfor %}{% else %}{{ v|tojson(indent=n)|indent(2) }}{% endif %}{% endmacro %}{{ walk(messages[1]) }}",
    "{{ messages|selectattr('role', 'in', ['user'])|map(attribute='content')|join(', ')|replace('é', 'e') }}\
     {{ '%5s %.2f'|format(1, 2) }}{{ '{0:>4}'.format(7) }}{{ range(1, 9, 2)|batch(2, 0)|list|slice(3)|list }}",
    "{% for x in [[1], [2 ** 3 // 2 % 3]] recursive %}{{ loop(x) if x is iterable else loop.cycle(x, -x) }}\
     {% break %}{% endfor %}{% filter upper %}{% set t %}{{ strftime_now('%d') }}{% endset %}{{ t }}{% endfilter %}",
    "{{ '{:é^+9,.3e} {:012_x}'.format(1.5, 99) }}{{ '{0[0]:08,.2g} {a.b:c}'.format([1.5], a={'b': 65}) }}\
     {{ '%(k)-+#08.3G %(k)5c'|format({'k': 66}) }}",
    "{% generation %}{{ messages[0].content.split(' ', 1)[0].strip('B').rsplit('e', 1)|sort|unique|first }}\
     {{ 'a b'|truncate(length=9)|title|striptags }}{{ 1.25|round(1)|int|abs }}{{ {'a': 1}.items()|list|reverse|last }}{% endgeneration %}",
];

pub struct Templates {
    tokenizer: Tokenizer,
    chat: Chat,
}

impl Templates {
    pub fn new() -> Self {
        let file = Gguf::open(TinyModel::new("llama", 1).save()).unwrap();
        let tokenizer = Tokenizer::from_gguf(&file).unwrap();
        Self { tokenizer, chat: Chat::from_json(CONVERSATION).unwrap() }
    }
}

impl Target for Templates {
    fn seeds(&self) -> Vec<Vec<u8>> {
        SEEDS.iter().map(|&seed| seed.into()).collect()
    }

    fn run(&self, input: &[u8]) -> bool {
        let template = ChatTemplate::new(&String::from_utf8_lossy(input));
        is_accepted(template.and_then(|template| template.prompt(&self.chat, &self.tokenizer)))
    }
}
