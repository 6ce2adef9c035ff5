//! Conversations with tools.

use serde_json::{Value, json};
use siskin_llm::{Chat, Finish, GenerateOptions, JsonSchema, Model, Piece, Prompt, Sampling};
use siskin_tests::{CHAT_TEMPLATE, byte_token};

use crate::support::*;

fn with_tools() -> Model {
    let hint = r#"{% if tools %}<tool_call>{"arguments": ...}{% endif %}"#;
    builder().chat_template(format!("{hint}{CHAT_TEMPLATE}")).open(tiny("llama").save()).unwrap()
}

fn prompt(model: &Model, mut request: Value) -> siskin_llm::Result<Prompt> {
    let on = json!({"on": {"type": "boolean"}});
    let lamp = json!({"properties": on, "required": ["on"], "additionalProperties": false});
    let functions = [json!({"name": "lamp", "parameters": lamp}), json!({"name": "now"})];
    if request["tools"].is_null() {
        request["tools"] = functions.map(|it| json!({"type": "function", "function": it})).into();
    }
    request["messages"] = json!([{"role": "user", "content": "Hi"}]);
    model.chat_prompt(&Chat::from_json(&request.to_string())?)
}

#[test]
fn a_forced_call_comes_in_parts_and_not_as_text() {
    let model = with_tools();
    let lamp = json!({"type": "function", "function": {"name": "lamp"}});
    let options = |seed| {
        let sampling = Sampling::new().seed(seed).logit_bias(byte_token(b'l'), 100.0);
        GenerateOptions::new().sampling(sampling).stop("on")
    };
    let requests = [
        json!({"tool_choice": lamp}),
        json!({"tool_choice": "required", "parallel_tool_calls": false}),
    ];
    for (seed, request) in (0..).zip(requests) {
        let pieces =
            pieces(&mut model.session(), &prompt(&model, request).unwrap(), &options(seed));
        let Answer { text, finish, .. } = Answer::of(&pieces);
        let parts = Vec::from_iter(pieces.iter().flat_map(Piece::tool_calls));
        let names = Vec::from_iter(parts.iter().filter_map(|part| part.name()));
        assert_eq!((&*text, finish, names), ("", Finish::ToolCalls, vec!["lamp"]));
        let arguments = String::from_iter(parts.iter().map(|part| part.arguments()));
        assert!(parts.len() > 2 && [r#"{"on":true}"#, r#"{"on":false}"#].contains(&&*arguments));
    }
}

#[test]
fn with_a_schema_too_the_answer_is_either() {
    let model = with_tools();
    let prompt = prompt(&model, json!({"parallel_tool_calls": false})).unwrap();
    let options =
        GenerateOptions::new().json_schema(&JsonSchema::new(&model, r#"{"const": 7}"#).unwrap());
    for (first, expected) in [(b'7', ("7", Finish::EndToken)), (b'<', ("", Finish::ToolCalls))] {
        let sampling = Sampling::new().seed(1).logit_bias(byte_token(first), 100.0);
        let found = answer(&mut model.session(), &prompt, &options.clone().sampling(sampling));
        assert_eq!((&*found.text, found.finish), expected);
    }
}

#[test]
fn a_choice_of_none_hides_the_tools() {
    for model in [with_tools(), load("llama")] {
        let hidden = prompt(&model, json!({"tool_choice": "none"})).unwrap();
        assert_eq!(hidden, prompt(&model, json!({"tools": []})).unwrap());
    }
}

#[test]
fn tools_that_cannot_be_used_are_refused() {
    let refusal = prompt(&load("llama"), json!({})).unwrap_err().to_string();
    assert!(refusal.contains("unknown format"), "{refusal}");
    let model = with_tools();
    for (request, cause) in [
        (json!({"tool_choice": {"function": {"name": "fan"}}}), "\"fan\""),
        (json!({"tool_choice": "any"}), "tool_choice"),
        (json!({"tool_choice": "required", "tools": []}), "no tools"),
        (json!({"tools": [{"type": "web_search"}]}), "web_search"),
        (json!({"tools": [{"name": "a"}, {"name": "a b"}]}), "tool 2"),
        (json!({"tools": [{"name": "a"}, {"name": "a"}]}), "two tools"),
        (json!({"tools": [{"name": "a", "parameters": {"type": "array"}}]}), "parameters"),
    ] {
        let refusal = prompt(&model, request).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

/// A model that has gpt-oss's markers, and always follows one token with the same next one.
fn reciting(script: &[&str]) -> Model {
    let template =
        "{# <|channel|>commentary <|call|> #}{{ messages[0].content }}<|start|>assistant";
    builder().chat_template(template).open(siskin_tests::reciting(b't', script).save()).unwrap()
}

#[test]
fn channels_become_thoughts_text_and_calls() {
    let thought = ["<|channel|>", "analysis<|message|>", "Hm.", "<|end|>", "<|start|>"];
    let whole = |rest: &[&str], request: Value, schema: Option<&str>| -> Piece {
        let model = reciting(&[&thought, rest, &["<|return|>"]].concat());
        let schema = schema.map(|it| JsonSchema::new(&model, it).unwrap());
        let options =
            schema.iter().fold(greedy(60).split_reasoning(true), GenerateOptions::json_schema);
        let prompt = prompt(&model, request).unwrap();
        model.session().generate(&prompt, &options).collect::<Result<_, _>>().unwrap()
    };
    for schema in [None, Some(r#"{"const": 7}"#)] {
        let piece = whole(&["assistant<|channel|>final", "<|message|>", "7"], json!({}), schema);
        assert_eq!(
            (piece.reasoning(), piece.text(), piece.finish()),
            ("Hm.", "7", Some(Finish::EndToken))
        );
    }
    let call =
        ["assistant to=", "functions.", "lamp", "<|constrain|>", "<|message|>", "{\"on\":true}"];
    for choice in ["auto", "required"] {
        let piece = whole(&call, json!({"tool_choice": choice}), None);
        let [call] = piece.tool_calls() else { panic!("{piece:?}") };
        assert_eq!((piece.reasoning(), piece.text(), call.name()), ("Hm.", "", Some("lamp")));
        assert_eq!(
            serde_json::from_str::<Value>(call.arguments()).unwrap().as_object().unwrap().len(),
            1
        );
    }
}
