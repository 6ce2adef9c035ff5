//! Tool calls in each format, and a check of their reader, for the tests and the fuzzer.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Delta;
use super::formats::FORMATS;
use super::{CallReader, ToolChoice, Toolbox};

/// For each format, the same two calls as its models' chat template lays them out.
pub const WRITTEN: [(&str, &str); 17] = [
    (
        "Hermes",
        "<tool_call>\n{\"name\": \"plan\", \"arguments\": {\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}}\n\
         </tool_call>\n<tool_call>\n{\"name\": \"now\", \"arguments\": {}}\n</tool_call>",
    ),
    (
        "Qwen3.5",
        "<tool_call>\n<function=plan>\n<parameter=city>\nZürich \"7\"\n}\n</parameter>\n\
         <parameter=days>\n2\n</parameter>\n<parameter=fast>\nTrue\n</parameter>\n\
         <parameter=legs>\n[{\"by\": \"rail\"}]\n</parameter>\n<parameter=zip>\n8001\n</parameter>\n\
         </function>\n</tool_call>\n<tool_call>\n<function=now>\n</function>\n</tool_call>",
    ),
    (
        "Llama 3",
        "{\"name\": \"plan\", \"parameters\": {\"city\": \"Zürich \\\"7\\\"\\n}\", \"days\": 2, \
         \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}}",
    ),
    (
        "Mistral",
        "[TOOL_CALLS]plan[ARGS]{\"city\": \"Zürich \\\"7\\\"\\n}\", \"days\": 2, \"fast\": true, \
         \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}[TOOL_CALLS]now[ARGS]{}",
    ),
    (
        "Mistral Nemo",
        "[TOOL_CALLS][{\"name\": \"plan\", \"arguments\": {\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}}, \
         {\"name\": \"now\", \"arguments\": {}}]",
    ),
    (
        "LFM2",
        "<|tool_call_start|>[plan(city=\"Zürich \\\"7\\\"\\n}\", days=2, fast=True, \
         legs=[{\"by\": \"rail\"}], zip=\"8001\"), now()]<|tool_call_end|>",
    ),
    (
        "Gemma 4",
        "<|tool_call>call:plan{city:<|\"|>Zürich \"7\"\n}<|\"|>,days:2,fast:true,\
         legs:[{by:<|\"|>rail<|\"|>}],zip:<|\"|>8001<|\"|>}<tool_call|>\
         <|tool_call>call:now{}<tool_call|>",
    ),
    (
        "Granite 3",
        "<|tool_call|>[{\"name\": \"plan\", \"arguments\": {\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}}, \
         {\"name\": \"now\", \"arguments\": {}}]",
    ),
    (
        "MiniCPM5",
        "<function name=\"plan\"><param name=\"city\"><![CDATA[Zürich \"7\"\n}]]></param>\
         <param name=\"days\">2</param><param name=\"fast\">True</param>\
         <param name=\"legs\">[{'by': 'rail'}]</param><param name=\"zip\">8001</param></function>\n\
         <function name=\"now\"></function>",
    ),
    (
        "Hunyuan",
        "<tool_calls><tool_call>plan\n```json\n{\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}\
         \n```</tool_call>\n<tool_call>now\n```json\n{}\n```</tool_call></tool_calls>",
    ),
    (
        "gpt-oss",
        "<|channel|>commentary to=functions.plan<|message|>{\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}",
    ),
    (
        "Nemotron Nano 2",
        "<TOOLCALL>[{\"name\": \"plan\", \"arguments\": {\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}\
         }, {\"name\": \"now\", \"arguments\": {}}]</TOOLCALL>",
    ),
    (
        "DeepSeek V3",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>plan\n```json\n\
         {\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}\
         \n```<｜tool▁call▁end｜>\n<｜tool▁call▁begin｜>function<｜tool▁sep｜>now\n```json\n{}\n```\
         <｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    ),
    (
        "DeepSeek V3.1",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>plan<｜tool▁sep｜>\
         {\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}\
         <｜tool▁call▁end｜><｜tool▁call▁begin｜>now<｜tool▁sep｜>{}\
         <｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    ),
    (
        "Cohere",
        "<|START_ACTION|>[\n    {\"tool_call_id\": \"0\", \"tool_name\": \"plan\", \"parameters\": \
         {\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}\
         },\n    {\"tool_call_id\": \"0\", \"tool_name\": \"now\", \"parameters\": {}}\n]<|END_ACTION|>",
    ),
    (
        "OLMo 3",
        "<function_calls>plan(city=\"Zürich \\\"7\\\"\\n}\", days=2, fast=True, \
         legs=[{\"by\": \"rail\"}], zip=\"8001\")\nnow()</function_calls>",
    ),
    (
        "GLM-4",
        "plan\n{\"city\": \"Zürich \\\"7\\\"\\n}\", \
         \"days\": 2, \"fast\": true, \"legs\": [{\"by\": \"rail\"}], \"zip\": \"8001\"}",
    ),
];

pub(super) fn tools() -> Vec<Value> {
    let by = json!({"type": "string", "enum": ["rail", "air"]});
    let parameters = json!({
        "type": "object",
        "properties": {
            "city": {"type": "string", "minLength": 1, "maxLength": 12, "description": "Where"},
            "code": {"type": "string", "pattern": "^[0-9]{2}$"},
            "days": {"type": "integer", "minimum": 1, "maximum": 9},
            "fast": {"type": "boolean"},
            "legs": {"type": "array", "items": {"$ref": "#/$defs/leg"}},
            "zip": {"anyOf": [{"type": "string", "maxLength": 4}, {"type": "null"}]},
        },
        "required": ["days", "fast"],
        "additionalProperties": false,
        "$defs": {"leg": {
            "type": "object",
            "properties": {"by": by},
            "required": ["by"],
            "additionalProperties": false,
        }},
    });
    let functions = [json!({"name": "plan", "parameters": parameters}), json!({"name": "now"})];
    functions.map(|function| json!({"type": "function", "function": function})).into()
}

pub(super) fn toolbox(format: &str, tools: &[Value], choice: ToolChoice) -> Arc<Toolbox> {
    let format = FORMATS.iter().find(|known| known.name == format);
    Arc::new(Toolbox::new(format, tools, &choice, true).unwrap().unwrap())
}

/// What a client makes of a stream.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Joined {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<(String, String)>,
}

impl Joined {
    pub fn add(&mut self, delta: Delta) {
        self.text += &delta.text;
        self.reasoning += &delta.reasoning;
        for part in delta.calls {
            self.calls.extend(part.name().map(|name| (name.into(), String::new())));
            assert_eq!(part.index() + 1, self.calls.len());
            self.calls[part.index()].1 += part.arguments();
        }
    }
}

/// Reads a text in parts of the lengths given, and says whether its calls were all whole.
pub(super) fn read_in(
    mut reader: CallReader,
    text: &str,
    mut length: impl FnMut() -> usize,
) -> (Joined, bool) {
    let (mut joined, mut rest) = (Joined::default(), text);
    loop {
        let (part, later) = rest.split_at(rest.ceil_char_boundary(length()));
        let mut delta = Delta { text: part.into(), ..Delta::default() };
        reader.read(&mut delta, rest.is_empty());
        joined.add(delta);
        if std::mem::replace(&mut rest, later).is_empty() {
            return (joined, reader.has_called());
        }
    }
}

/// Panics unless a text gives the same whether it comes whole, by character or in random parts.
pub fn assert_cuts_change_nothing(format: &str, text: &str, seed: u64) {
    let toolbox = toolbox(format, &tools(), ToolChoice::Auto);
    let (reader, mut random) =
        (|| CallReader::new(toolbox.clone(), false), fastrand::Rng::with_seed(seed));
    let whole = read_in(reader(), text, || usize::MAX);
    assert_eq!(read_in(reader(), text, || 1), whole, "{text:?}");
    assert_eq!(read_in(reader(), text, || random.usize(..12)), whole, "{text:?}");
}
