//! Calls under their grammars, read as a generation reads them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::calls;
use super::samples::{Joined, WRITTEN, toolbox, tools};
use crate::chat::Reply;
use crate::grammar::Compiler;
use crate::structured::{Allowed, StructuredOutput};
use crate::tokenizer::tests::fixtures::{self, EOS};
use crate::tools::{Delta, Toolbox};
use crate::{EncodeOptions, ErrorKind, Prompt, Result, ToolChoice};

const MARKERS: [&str; 14] = [
    "<tool_call>",
    "</tool_call>",
    "[TOOL_CALLS]",
    "[ARGS]",
    "<|tool_call_start|>",
    "<|tool_call_end|>",
    "<|tool_call>",
    "<tool_call|>",
    "<|\"|>",
    "<|tool_call|>",
    "<function",
    "</function>",
    "<param",
    "</param>",
];

/// It opens a call of no tool.
const BAD_OPENING: &str = "<tool_call>{\"name\": \"plot";

/// Vocabularies to which the markers are plain text, control tokens and user-defined tokens.
fn compilers() -> [Arc<Compiler>; 3] {
    [&[(BAD_OPENING, 4)][..], &MARKERS.map(|it| (it, 3)), &MARKERS.map(|it| (it, 4))]
        .map(|markers| fixtures::load(&fixtures::keys("gpt2", "llama-bpe", markers)))
        .map(|tokenizer| Arc::new(Compiler::new(Arc::new(tokenizer)).unwrap()))
}

/// Answers with the tokens that `choose` takes from those allowed. `None` if it takes another.
fn answer(
    compiler: &Arc<Compiler>,
    toolbox: &Arc<Toolbox>,
    mut choose: impl FnMut(&[u32]) -> u32,
) -> Result<Option<Joined>> {
    let (tokenizer, prompt) = (compiler.tokenizer(), Prompt::raw(""));
    let mut output = StructuredOutput::new(compiler, None, Some(toolbox), Some("<think>"), None)?;
    let reply = match output.is_eager() {
        true => Reply::constrained(&prompt),
        false => Reply::new(&prompt, true, false),
    };
    let (mut reply, mut joined) = (reply.with_calls(toolbox, false), Joined::default());
    let mut add = |output: &mut StructuredOutput, delta: Delta| {
        output.read(&delta.text, &delta.calls).map(|()| joined.add(delta))
    };
    while !output.is_complete() {
        let mask = output.allowed(&reply, &[EOS], false)?;
        let allowed =
            Vec::from_iter((0..tokenizer.vocabulary_size() as u32).filter(|&id| match mask {
                Allowed::Any => true,
                Allowed::AnyButEnd => id != EOS,
                Allowed::Only(bits) => bits[id as usize / 32] >> (id % 32) & 1 == 1,
            }));
        let token = choose(&allowed);
        if !allowed.contains(&token) || !output.admits(&reply, tokenizer, token)? {
            return Ok(None);
        } else if token == EOS {
            break;
        }
        let is_thought = reply.is_thinking();
        let delta = reply.push(tokenizer, token);
        output.push(&reply, token, is_thought)?;
        add(&mut output, delta)?;
    }
    add(&mut output, reply.finish())?;
    output.check_whole(&reply).map(|()| Some(joined))
}

fn tokens(compiler: &Compiler, text: &str) -> impl Iterator<Item = u32> + use<> {
    let options = EncodeOptions::new().add_bos(false).parse_special(true);
    compiler.tokenizer().encode(text, &options).unwrap().into_iter()
}

fn spell(compiler: &Arc<Compiler>, toolbox: &Arc<Toolbox>, text: &str) -> Result<Option<Joined>> {
    let mut tokens = tokens(compiler, text);
    answer(compiler, toolbox, |_| tokens.next().unwrap_or(EOS))
}

#[track_caller]
fn spelled(compiler: &Arc<Compiler>, toolbox: &Arc<Toolbox>, text: &str) -> Joined {
    spell(compiler, toolbox, text).expect(text).expect(text)
}

fn strict(mut tools: Vec<Value>) -> Vec<Value> {
    tools[0]["function"]["strict"] = true.into();
    tools
}

fn fits_plan(arguments: &Value) -> bool {
    let length = |text: &Value| text.as_str().map(|text| text.chars().count());
    let is_leg = |leg: &Value| *leg == json!({"by": "rail"}) || *leg == json!({"by": "air"});
    let fits = |(key, value): (&String, &Value)| match key.as_str() {
        "city" => matches!(length(value), Some(1..=12)),
        "code" => length(value) == Some(2) && value.as_str().unwrap().parse::<u8>().is_ok(),
        "legs" => value.as_array().is_some_and(|legs| legs.iter().all(is_leg)),
        "zip" => value.is_null() || matches!(length(value), Some(..=4)),
        other => ["days", "fast"].contains(&other),
    };
    matches!(arguments["days"].as_u64(), Some(1..=9))
        && arguments["fast"].is_boolean()
        && arguments.as_object().unwrap().iter().all(fits)
}

#[test]
fn a_required_call_may_be_as_trained_and_fits_whatever_the_model_wants() {
    let mut random = fastrand::Rng::with_seed(1);
    for compiler in &compilers() {
        let thought = tokens(compiler, "<think>").next().unwrap();
        for (format, written) in WRITTEN {
            let toolbox = &toolbox(format, &tools(), ToolChoice::Required);
            assert_eq!(spelled(compiler, toolbox, written).parsed(), calls(format));

            for _ in 0..2 {
                let joined = answer(compiler, toolbox, |allowed| {
                    random
                        .choice(Vec::from_iter(allowed.iter().filter(|&&it| it != thought)))
                        .copied()
                        .unwrap()
                });
                let joined = joined.expect(format).expect(format);
                assert!(joined.text.is_empty() && !joined.calls.is_empty(), "{joined:?}");
                for (name, arguments) in joined.parsed() {
                    let fits =
                        if name == "now" { arguments == json!({}) } else { fits_plan(&arguments) };
                    assert!(fits, "{format}: {joined:?}");
                }
            }
        }
    }
}

#[test]
fn text_is_free_but_a_call_is_not() {
    for compiler in &compilers() {
        for ((format, written), tools) in
            WRITTEN.into_iter().flat_map(|it| [(it, tools()), (it, strict(tools()))])
        {
            let toolbox = &toolbox(format, &tools, ToolChoice::Auto);
            assert_eq!(spelled(compiler, toolbox, "<[No]>").text, "<[No]>");
            let text = if super::is_unmarked(format) { "" } else { "So <" };
            let joined = spelled(compiler, toolbox, &format!("{text}{written}"));
            assert_eq!((&*joined.text, joined.parsed()), (text, calls(format)));

            let is_refused = |text: String| spell(compiler, toolbox, &text).unwrap().is_none();
            assert!(
                super::is_unmarked(format) || is_refused(written.replace("plan", "plot")),
                "{format}"
            );
            assert_eq!(
                is_refused(written.replace('2', "22")),
                toolbox.tools[0].is_strict,
                "{format}"
            );
        }
    }
}

/// The model opens a call, and then writes whatever it can, with a taste for what ends things.
#[test]
fn whatever_follows_an_opening_marker_is_a_call_with_json_arguments() {
    let (mut random, mut finished) = (fastrand::Rng::with_seed(1), 0);
    for compiler in &compilers() {
        for (format, written) in WRITTEN.into_iter().flat_map(|it| [it; 3]) {
            let toolbox = &toolbox(format, &tools(), ToolChoice::Auto);
            let opening =
                written.find("\"city").filter(|_| super::is_unmarked(format)).map(|at| at + 1);
            let mut script = Vec::from_iter(tokens(
                compiler,
                &written[..opening.unwrap_or(toolbox.format.open.len())],
            ));
            let ends = [
                "}",
                "]",
                ")",
                "\"",
                "'",
                "\\",
                ":",
                ",",
                "<|\"|>",
                "</param>",
                "</parameter>",
                "]]>",
                ">",
            ];
            script.reverse();
            let mut steps = 0..400;
            let joined = answer(compiler, toolbox, |allowed| {
                script.pop_if(|token| !allowed.contains(token)).inspect(|_| script.clear());
                if allowed.contains(&EOS) && script.is_empty() || steps.next().is_none() {
                    return EOS;
                }
                let token = script.pop().unwrap_or_else(|| *random.choice(allowed).unwrap());
                if script.is_empty() && random.bool() {
                    script.extend(
                        Vec::from_iter(tokens(compiler, random.choice(ends).unwrap())).iter().rev(),
                    );
                }
                token
            });
            if let Some(joined) = joined.expect(format) {
                assert!(joined.parsed().iter().all(|(_, arguments)| arguments.is_object()));
                assert!(!joined.calls.is_empty() && joined.text.chars().count() < 20, "{joined:?}");
                finished += 1;
            }
        }
    }
    assert!(finished > 40, "{finished}");
}

#[test]
fn one_token_cannot_open_a_call_and_break_it() {
    let [compiler, ..] = &compilers();
    let toolbox = &toolbox("Hermes", &tools(), ToolChoice::Auto);
    let mut tokens = tokens(compiler, BAD_OPENING);
    assert_eq!(answer(compiler, toolbox, |_| tokens.next().unwrap()).unwrap(), None);
}

#[test]
fn the_slips_of_models_get_through() {
    let hermes = r#"{"name": "plan", "arguments": {"city": "Rome"}}"#;
    let qwen = "<function=plan>\n<parameter=city>\nRome\n";
    let slips = [
        ("Hermes", format!("<tool_call>{hermes}")),
        ("Hermes", hermes.into()),
        ("Hermes", format!("So:\n{hermes}\n</tool_call>")),
        ("Hermes", format!("<think>Well.\n<tool_call>\n{hermes}\n</tool_call>")),
        (
            "Hermes",
            "<tool_call>{\n  \"name\": \"plan\",\n  \"parameters\": {city: 'Rome',}\n}".into(),
        ),
        ("Hermes", r#"<tool_call>{"arguments":{"city":"Rome"},"name":"plan"}</tool_call>"#.into()),
        ("Hermes", r#"<tool_call>{"name":"plan","arguments":"{\"city\": \"Rome\"}"}"#.into()),
        ("Llama 3", r#"{"type":"function","name":"plan","parameters":{"city":"Rome"}}"#.into()),
        ("Mistral", r#"[TOOL_CALLS]plan[CALL_ID]a1B2c3D4e[ARGS]{"city":"Rome"}"#.into()),
        ("Mistral", r#"plan[ARGS]{"city":"Rome"}"#.into()),
        (
            "Mistral Nemo",
            r#"[TOOL_CALLS] [{"name":"plan","arguments":{"city":"Rome"},"id":"a1"}]"#.into(),
        ),
        ("Granite 3", format!("[{hermes}]")),
        ("LFM2", "<|tool_call_start|>[plan(city='''R\\x6Fme''')]<|tool_call_end|>".into()),
        ("LFM2", "[plan(city=\"\"\"Rome\"\"\")]".into()),
        ("Gemma 4", "call:plan{city:\"Rome\"}<tool_call|>".into()),
        ("Qwen3.5", format!("<tool_call>\n{qwen}</function>\n</tool_call>")),
        ("Qwen3.5", format!("<tool_call>\n{qwen}</function>")),
        ("Qwen3.5", format!("<tool_call>\n{qwen}</parameter>\n</tool_call>")),
        ("Qwen3.5", format!("So: {qwen}</parameter>\n</function>")),
        ("Qwen3.5", format!("<think>Not <tool_call>. {qwen}</function>\n</tool_call>\n")),
        ("MiniCPM5", r#"<function name="plan"><param name="city">Rome</function>"#.into()),
    ];
    for compiler in &compilers() {
        for (format, written) in &slips {
            let joined = spelled(compiler, &toolbox(format, &tools(), ToolChoice::Auto), written);
            assert_eq!(joined.parsed(), [("plan".into(), json!({"city": "Rome"}))], "{written}");
            assert!(["", "So:"].contains(&&*joined.text), "{joined:?}");
        }
        let unclosed = "<tool_call>\n<function=plan>\n<parameter=city>\nRome\n<parameter=days>\n2\n\
                        <parameter=fast>\ntrue\n</function>\n</tool_call>";
        for choice in [ToolChoice::Auto, ToolChoice::Required] {
            let joined = spelled(compiler, &toolbox("Qwen3.5", &tools(), choice), unclosed);
            assert_eq!(joined.parsed()[0].1, json!({"city": "Rome", "days": 2, "fast": true}));
        }
    }
}

#[test]
fn a_value_may_spell_tags() {
    let [compiler, ..] = &compilers();
    let value = "a\n</function>\n<parameter=b>\n</tool_call> </param> & ]]";
    let qwen = format!("<function=plan>\n<parameter=city>\n{value}\n</parameter>\n</function>");
    let cpm = format!(
        r#"<function name="plan"><param name="city"><![CDATA[{value}]]></param></function>"#
    );
    for (format, written) in [("Qwen3.5", qwen), ("MiniCPM5", cpm)] {
        let joined = spelled(compiler, &toolbox(format, &tools(), ToolChoice::Auto), &written);
        assert_eq!(joined.parsed()[0].1, json!({"city": value}));
    }
}

#[test]
fn a_call_in_a_thought_that_is_closed_is_only_a_draft() {
    let draft = r#"Use <tool_call>{"name": "now", "arguments": {}}</tool_call>"#;
    for compiler in &compilers() {
        let toolbox = &toolbox("Hermes", &tools(), ToolChoice::Auto);
        let joined = spelled(compiler, toolbox, &format!("<think>{draft}</think>No."));
        assert_eq!(joined, Joined { reasoning: draft.into(), text: "No.".into(), calls: vec![] });
    }
}

#[test]
fn one_tools_schema_does_not_affect_another() {
    let [compiler, ..] = &compilers();
    let choices =
        |n| json!({"anyOf": [{"required": [format!("a{n}")]}, {"required": [format!("b{n}")]}]});
    for schema in [
        json!({"properties": {"a": {"type": "text"}}}),
        json!({"properties": {"a": {"$ref": "https://example.com/a.json"}}}),
        json!({"properties": {"a": {"pattern": "((a{999}){999}){999}"}}}),
        json!({"propertyNames": {"pattern": "^(?!-)"}, "not": {"required": ["a"]}}),
        json!({"required": ["a"], "properties": {"a": false}}),
        json!({"allOf": Vec::from_iter((0..12).map(choices))}),
    ] {
        let mut tools = strict(tools());
        tools.push(json!({"name": "other", "parameters": schema}));
        for (format, written) in [WRITTEN[0], WRITTEN[1]] {
            for choice in [ToolChoice::Auto, ToolChoice::Required] {
                let joined = spelled(compiler, &toolbox(format, &tools, choice), written);
                assert_eq!(joined.parsed(), calls(format));
            }
        }
    }
}

#[test]
fn a_strict_tool_is_checked_in_full_or_refused_by_name() {
    let [compiler, ..] = &compilers();
    let tag = |tags| {
        [json!({"name": "tag", "strict": true, "parameters": {"properties": {"tags": tags}}})]
    };
    let unique = &toolbox("Mistral", &tag(json!({"uniqueItems": true})), ToolChoice::Auto);
    let [good, bad] =
        ["2", "1"].map(|last| format!(r#"[TOOL_CALLS]tag[ARGS]{{"tags": [1, {last}]}}"#));
    spelled(compiler, unique, &good);
    for written in [bad.clone(), bad + &good] {
        let error = spell(compiler, unique, &written).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidAnswer);
        assert!(
            ["\"tag\"", "/tags", "uniqueItems"].iter().all(|it| error.to_string().contains(it)),
            "{error}"
        );
    }
    let faulty = &toolbox("Mistral", &tag(json!({"type": "text"})), ToolChoice::Auto);
    let error = spell(compiler, faulty, "").unwrap_err().to_string();
    assert!(error.starts_with("the parameters of \"tag\": at /properties/tags/type"), "{error}");
}

#[test]
fn a_schema_may_refer_to_itself_and_have_other_keys() {
    let [compiler, ..] = &compilers();
    let properties = json!({"left": {"$ref": "#"}, "right": {"$ref": "#"}});
    let parameters = json!({"properties": properties, "additionalProperties": {"type": "integer"}});
    let tools = [json!({"name": "tree", "parameters": parameters})];
    for (format, written) in [
        ("Gemma 4", "<|tool_call>call:tree{left:{left:{}},n:1}<tool_call|>"),
        ("LFM2", "<|tool_call_start|>[tree(left={'left': {}}, n=1)]<|tool_call_end|>"),
        (
            "MiniCPM5",
            r#"<function name="tree"><param name="left">{"left": {}}</param><param name="n">1</param></function>"#,
        ),
    ] {
        let joined = spelled(compiler, &toolbox(format, &tools, ToolChoice::Required), written);
        assert_eq!(joined.calls[0].1, r#"{"left":{"left":{}},"n":1}"#);
    }
}
