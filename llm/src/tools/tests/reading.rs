use serde_json::json;

use super::calls;
use super::samples::{Joined, WRITTEN, assert_cuts_change_nothing, read_in, toolbox, tools};
use crate::ToolChoice;
use crate::tools::{CallReader, Format, Toolbox};

fn reader(format: &str) -> CallReader {
    CallReader::new(toolbox(format, &tools(), ToolChoice::Auto), false)
}

fn read(format: &str, text: &str) -> Joined {
    read_in(reader(format), text, || 1).0
}

#[test]
fn each_format_gives_the_same_calls() {
    for (format, written) in WRITTEN {
        let text = if super::is_unmarked(format) { "" } else { "Is 1 < [2]?" };
        let (joined, is_whole) = read_in(reader(format), &format!("{text}\n\n{written}\n"), || 3);
        assert_eq!((&*joined.text, joined.parsed(), is_whole), (text, calls(format), true));
    }
}

#[test]
fn arguments_are_streamed_and_an_unfinished_call_is_not_whole() {
    for (format, written) in WRITTEN {
        let start = &written[..written.find("rich").unwrap()];
        let (joined, is_whole) = read_in(reader(format), start, || 1);
        assert_eq!(
            (joined.calls, is_whole),
            (vec![("plan".into(), "{\"city\":\"Zü".into())], false)
        );
    }
}

#[test]
fn what_models_write_besides_is_read_too() {
    let city = || json!({"city": "it's"});
    for (format, written, arguments) in [
        ("Hermes", r#"<tool_call>{"arguments":{"city":"it's"},"name":"plan"}</tool_call>"#, city()),
        ("Hermes", r#"<tool_call>{"name":"plan","arguments":"{\"city\":\"it's\"}"}"#, city()),
        ("Hermes", r#"<tool_call>{"name":"plan"}</tool_call>"#, json!({})),
        ("Llama 3", r#"{"type":"function","name":"plan","parameters":{"city":"it's"}}"#, city()),
        ("Mistral", r#"[TOOL_CALLS]plan[CALL_ID]a1B2c3D4e[ARGS]{"city":"it's"}"#, city()),
        ("Mistral Nemo", r#"[TOOL_CALLS] [{"name":"plan","arguments":{},"id":"a1"}]"#, json!({})),
        (
            "LFM2",
            r"<|tool_call_start|>[plan(a='it\'s \d\xe9', b=(-1.5e3, None,), c={'d': False})]",
            json!({"a": "it's \\dé", "b": [-1500.0, null], "c": {"d": false}}),
        ),
        ("Gemma 4", r#"<|tool_call>call:plan{a b:<|"|>C:\n<|"|>}"#, json!({"a b": "C:\\n"})),
        (
            "Qwen3.5",
            "<tool_call><function=plan><parameter=zip>None</parameter><parameter=code>12</parameter>\
             <parameter=days>a few</parameter><parameter=legs>[\"</parameter>\"]</parameter></function>",
            json!({"zip": null, "code": "12", "days": "a few", "legs": ["</parameter>"]}),
        ),
    ] {
        let joined = read(format, written);
        assert_eq!((&*joined.text, joined.parsed()), ("", vec![("plan".into(), arguments)]));
    }
}

#[test]
fn a_call_that_is_cut_short_before_its_arguments_is_not_text() {
    let (joined, is_whole) = read_in(reader("Hermes"), "So:\n<tool_call>\n{\"name\": \"pl", || 1);
    assert_eq!((joined, is_whole), (Joined { text: "So:".into(), ..Joined::default() }, false));
}

#[test]
fn a_value_in_tags_is_typed_by_its_schema() {
    let [text, none] = ["string", "null"].map(|kind| json!({"type": kind}));
    let version = json!({"type": "string", "pattern": "^[0-9.]+$"});
    for (schema, written, expected) in [
        (json!({"anyOf": [version, none]}), "3.10", json!("3.10")),
        (json!({"anyOf": [version, none]}), "None", json!(null)),
        (json!({"type": ["string", "null"], "maxLength": 9}), "true", json!("true")),
        (json!({"type": "string", "format": "path"}), "[1]", json!("[1]")),
        (json!({"allOf": [{"$ref": "#/$defs/text"}]}), "{}", json!("{}")),
        (json!({"oneOf": [text, none]}), "\"7\"", json!("\"7\"")),
        (json!({"enum": ["1", 2, "null", null]}), "1", json!("1")),
        (json!({"enum": ["1", 2, "null", null]}), "2", json!(2)),
        (json!({"const": "false"}), "false", json!("false")),
        (json!({"type": ["string", "integer"]}), "7", json!(7)),
        (json!({"type": ["string", "integer"]}), "7.5", json!("7.5")),
        (json!({"type": ["string", "array"]}), "[draft]", json!("[draft]")),
        (json!({"type": ["string", "array"]}), "['a']", json!(["a"])),
        (json!({"type": "integer"}), "9007199254740993", json!(9_007_199_254_740_993u64)),
        (json!({"type": "object", "$ref": "other.json"}), "{'a': None}", json!({"a": null})),
        (json!({}), "(1)", json!("(1)")),
        (json!({}), "1.5", json!(1.5)),
    ] {
        let parameters = json!({"properties": {"a": schema}, "$defs": {"text": text}});
        let tools = [json!({"name": "f", "parameters": parameters})];
        for (format, call) in [
            ("Qwen3.5", format!("<function=f><parameter=a>\n{written}\n</parameter></function>")),
            (
                "MiniCPM5",
                format!(r#"<function name="f"><param name="a">{written}</param></function>"#),
            ),
        ] {
            let reader = CallReader::new(toolbox(format, &tools, ToolChoice::Auto), false);
            let calls = read_in(reader, &call, || 2).0.parsed();
            assert_eq!(calls, [("f".into(), json!({"a": expected}))], "{schema}");
        }
    }
}

#[test]
fn what_is_no_call_stays_text() {
    for (format, text) in [
        ("Hermes", "Write <tool_call> and then {\"name\": ...}. <tool_ca"),
        ("Hermes", "So:\n{\"name\": \"now\", \"arguments\": {}}\nis a call."),
        ("Hermes", r#"{"name": "Ada", "arguments": {}}"#),
        ("Qwen3.5", "#include <functional>\n<function=other>"),
        ("Mistral", "now\nplan[1] and now[ARGS]{}"),
        ("Llama 3", r#"{"name": "Ada", "parameters": {}}"#),
        ("Llama 3", r#"Like this: {"name": "now", "parameters": {}}"#),
        ("LFM2", "Write\n[now()] "),
    ] {
        assert_eq!(read(format, text), Joined { text: text.into(), ..Joined::default() });
    }
    let json = "[\"<|tool_call>call:now{}\"]";
    let reader = CallReader::new(toolbox("Gemma 4", &tools(), ToolChoice::Auto), true);
    assert_eq!(read_in(reader, json, || 2).0.text, json);
}

#[test]
fn a_second_call_is_dropped_unless_it_is_allowed() {
    for (format, written) in WRITTEN {
        let mut toolbox = Toolbox::clone(&toolbox(format, &tools(), ToolChoice::Auto));
        toolbox.allows_several = false;
        let (joined, _) = read_in(CallReader::new(toolbox.into(), false), written, || 5);
        assert_eq!((&*joined.text, &*joined.parsed()), ("", &calls(format)[..1]));
    }
}

/// The texts are good ones, with stretches cut out or replaced by stretches from elsewhere.
#[test]
fn however_a_text_is_cut_up_it_gives_the_same() {
    let mut random = fastrand::Rng::with_seed(1);
    for (format, written) in WRITTEN {
        for _ in 0..150 {
            let mut text = Vec::from_iter(written.chars());
            for _ in 0..random.usize(..5) {
                let source = random.choice([written, written, " é\\'(,\t)🐦 \n"]).unwrap();
                let stretch = source.chars().skip(random.usize(..source.len()));
                let start = random.usize(..=text.len());
                let end = text.len().min(start + random.usize(..6));
                text.splice(start..end, stretch.take(random.usize(..20)));
            }
            assert_cuts_change_nothing(format, &String::from_iter(text), random.u64(..));
        }
    }
}

#[test]
fn a_template_shows_its_format() {
    for (template, format) in [
        (r#"{{ "<tool_call>\n{\"name\": ..., \"arguments\": ...}" }}"#, Some("Hermes")),
        ("<tool_call>\n<function={{ name }}>\n<parameter={{ key }}>", Some("Qwen3.5")),
        ("[TOOL_CALLS]{{ name }}[ARGS]", Some("Mistral")),
        ("[TOOL_CALLS][{{ call | tojson }}]", Some("Mistral Nemo")),
        ("<|start_of_role|>respond only with <|tool_call|> followed by", Some("Granite 3")),
        (r#"'<function name="' ~ name ~ '">' ~ '<param name="'"#, Some("MiniCPM5")),
        ("<tool_call>{{ name }}<arg_key>", None),
    ] {
        assert_eq!(Format::of(template).map(|format| format.name), format);
    }
}
