use std::sync::Arc;

use serde_json::{Value, json};

use super::calls;
use super::samples::{Joined, WRITTEN, toolbox, tools};
use crate::chat::Reply;
use crate::grammar::{Compiler, Constraint, Grammar};
use crate::tokenizer::tests::fixtures;
use crate::tools::{CallReader, Toolbox};
use crate::{EncodeOptions, ErrorKind, Prompt, ToolChoice};

const MARKERS: [&str; 9] = [
    "<tool_call>",
    "</tool_call>",
    "[TOOL_CALLS]",
    "[ARGS]",
    "<|tool_call_start|>",
    "<|tool_call_end|>",
    "<|tool_call>",
    "<tool_call|>",
    "<|\"|>",
];

/// Vocabularies to which the markers are plain text, control tokens and user-defined tokens.
fn compilers() -> [Arc<Compiler>; 3] {
    [&[][..], &MARKERS.map(|it| (it, 3)), &MARKERS.map(|it| (it, 4))]
        .map(|markers| fixtures::load(&fixtures::keys("gpt2", "llama-bpe", markers)))
        .map(|tokenizer| Arc::new(Compiler::new(Arc::new(tokenizer)).unwrap()))
}

/// Answers with the tokens that `choose` takes from those allowed. `None` if it gives up.
fn answer(
    compiler: &Arc<Compiler>,
    (toolbox, grammar): (&Arc<Toolbox>, &Grammar),
    mut choose: impl FnMut(&[u32]) -> Option<u32>,
) -> Option<Joined> {
    let tokenizer = compiler.tokenizer();
    let mut constraint = Constraint::new(compiler, std::slice::from_ref(grammar), None).unwrap();
    let calls = CallReader::new(toolbox.clone(), false);
    let mut reply = Reply::constrained(&Prompt::raw("")).with_calls(calls);
    let mut joined = Joined::default();
    while !constraint.is_complete() {
        let bits = constraint.allowed(&[fixtures::EOS]).unwrap();
        let tokens = 0..tokenizer.vocabulary_size() as u32;
        let allowed =
            Vec::from_iter(tokens.filter(|id| bits[*id as usize / 32] >> (id % 32) & 1 == 1));
        match choose(&allowed).filter(|token| allowed.contains(token))? {
            fixtures::EOS => break,
            token => {
                constraint.push(token).unwrap();
                joined.add(reply.push(tokenizer, token));
            }
        }
    }
    joined.add(reply.finish());
    Some(joined)
}

fn spell(compiler: &Arc<Compiler>, rules: (&Arc<Toolbox>, &Grammar), text: &str) -> Option<Joined> {
    let options = EncodeOptions::new().add_bos(false).parse_special(true);
    let mut tokens = compiler.tokenizer().encode(text, &options).unwrap().into_iter();
    answer(compiler, rules, |_| Some(tokens.next().unwrap_or(fixtures::EOS)))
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
        for (format, written) in WRITTEN {
            let toolbox = toolbox(format, &tools(), ToolChoice::Required);
            let rules = (&toolbox, &toolbox.grammar(compiler, false).unwrap());
            assert_eq!(spell(compiler, rules, written).expect(format).parsed(), calls(format));

            for _ in 0..2 {
                let joined = answer(compiler, rules, |allowed| random.choice(allowed).copied());
                let joined = joined.expect(format);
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
fn strict_tools_leave_text_free_but_not_calls() {
    for compiler in &compilers() {
        for (format, written) in WRITTEN {
            let toolbox = toolbox(format, &tools(), ToolChoice::Auto);
            let rules = (&toolbox, &toolbox.grammar(compiler, true).unwrap());
            assert_eq!(spell(compiler, rules, "<[No]>").expect(format).text, "<[No]>");
            let text = if format == "Llama 3" { "" } else { "So <" };
            let joined = spell(compiler, rules, &format!("{text}{written}")).expect(format);
            assert_eq!((&*joined.text, joined.parsed()), (text, calls(format)));
            assert_eq!(spell(compiler, rules, &written.replace("plan", "plot")), None, "{format}");
        }
    }
}

#[test]
fn what_cannot_be_enforced_is_refused_by_name() {
    let [compiler, ..] = &compilers();
    let tags = json!({"type": "array", "uniqueItems": true});
    let mut tools = tools();
    tools.push(json!({"name": "tag", "parameters": {"properties": {"tags": tags}}}));
    for (format, _) in WRITTEN {
        let grammar = |choice| toolbox(format, &tools, choice).grammar(compiler, false);
        let error = grammar(ToolChoice::Required).unwrap_err();
        let expected = r#"the parameters of "tag": the keyword "uniqueItems" is not supported"#;
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Unsupported, expected));
        assert!(grammar(ToolChoice::Named("now".into())).is_ok());
    }
}

#[test]
fn a_grammar_stays_in_proportion() {
    let [compiler, ..] = &compilers();
    let member = |n| (format!("p{n}"), json!({"items": {"$ref": "#"}}));
    let properties = Value::from_iter((0..50).map(member));
    let parameters = json!({"properties": properties, "title": "x".repeat(1 << 20)});
    let toolbox =
        toolbox("LFM2", &[json!({"name": "f", "parameters": parameters})], ToolChoice::Required);
    assert!(toolbox.grammar(compiler, false).unwrap_err().to_string().contains("too large"));
}

#[test]
fn a_schema_may_refer_to_itself() {
    let [compiler, ..] = &compilers();
    let properties = json!({"left": {"$ref": "#"}, "right": {"$ref": "#"}});
    let tools = [json!({"name": "tree", "parameters": {"properties": properties}})];
    for (format, written) in [
        ("Gemma 4", "<|tool_call>call:tree{left:{left:{}}}<tool_call|>"),
        ("LFM2", "<|tool_call_start|>[tree(left={\"left\": {}})]<|tool_call_end|>"),
    ] {
        let toolbox = toolbox(format, &tools, ToolChoice::Required);
        let rules = (&toolbox, &toolbox.grammar(compiler, false).unwrap());
        let joined = spell(compiler, rules, written).expect(format);
        assert_eq!(joined.calls[0].1, r#"{"left":{"left":{}}}"#);
    }
}
