mod forcing;
mod reading;

use std::sync::Arc;

use serde_json::{Value, json};

use super::formats::FORMATS;
use super::{ToolChoice, Toolbox};
use crate::Delta;

/// For each format, [`calls`] as its models' chat template lays them out.
const WRITTEN: [(&str, &str); 7] = [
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
];

fn tools() -> Vec<Value> {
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

fn calls(format: &str) -> Vec<(String, Value)> {
    let plan = json!({
        "city": "Zürich \"7\"\n}", "days": 2, "fast": true, "legs": [{"by": "rail"}], "zip": "8001",
    });
    let both = [("plan".into(), plan), ("now".into(), json!({}))];
    both[..if format == "Llama 3" { 1 } else { 2 }].into()
}

fn toolbox(format: &str, tools: &[Value], choice: ToolChoice) -> Arc<Toolbox> {
    let format = FORMATS.iter().find(|known| known.name == format);
    Arc::new(Toolbox::new(format, tools, &choice, true).unwrap().unwrap())
}

/// What a client makes of a stream.
#[derive(Debug, Default, PartialEq)]
struct Joined {
    text: String,
    reasoning: String,
    calls: Vec<(String, String)>,
}

impl Joined {
    fn add(&mut self, delta: Delta) {
        self.text += &delta.text;
        self.reasoning += &delta.reasoning;
        for part in delta.calls {
            self.calls.extend(part.name().map(|name| (name.into(), String::new())));
            assert_eq!(part.index() + 1, self.calls.len());
            self.calls[part.index()].1 += part.arguments();
        }
    }

    #[track_caller]
    fn parsed(&self) -> Vec<(String, Value)> {
        let parse = |json| serde_json::from_str(json).unwrap_or_else(|_| panic!("{self:?}"));
        self.calls.iter().map(|(name, json)| (name.clone(), parse(json))).collect()
    }
}
