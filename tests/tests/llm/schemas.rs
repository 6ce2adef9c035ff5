//! Answers that are held to a JSON schema.

use serde_json::{Value, json};
use siskin_llm::{
    Chat, ErrorKind, Finish, GenerateOptions, JsonSchema, Message, Model, Piece, Prompt, Sampling,
};
use siskin_tests::{CHAT_TEMPLATE, byte_token};

use crate::support::*;

fn schema(model: &Model, schema: &Value) -> JsonSchema {
    JsonSchema::new(model, &schema.to_string()).unwrap()
}

fn trip() -> Value {
    json!({
        "type": "object",
        "properties": {"city": {"enum": ["鎌倉", "Oslo"]}, "note": {"type": "string", "maxLength": 5}},
        "required": ["city", "note"],
        "additionalProperties": false,
    })
}

#[track_caller]
fn assert_is_trip(answer: &Answer) {
    assert_eq!(answer.finish, Finish::EndToken, "{answer:?}");
    let trip: Value = serde_json::from_str(&answer.text).unwrap();
    assert!(answer.text.starts_with('{') && answer.text.ends_with('}'), "{answer:?}");
    assert!(trip["city"] == "鎌倉" || trip["city"] == "Oslo", "{trip}");
    assert!(trip["note"].as_str().unwrap().chars().count() <= 5, "{trip}");
}

#[test]
fn an_answer_fits_or_says_that_it_was_cut_short() {
    let (model, prompt) = (load("llama"), Prompt::text("A trip:"));
    let options = GenerateOptions::new().json_schema(&schema(&model, &trip()));
    let options = options.stop("\"").ignore_eos(true);
    for seed in 0..4 {
        let hot = options.clone().sampling(Sampling::new().temperature(5.0).seed(seed));
        assert_is_trip(&answer(&mut model.session(), &prompt, &hot));
    }
    let cut = answer(&mut model.session(), &prompt, &options.max_tokens(9));
    assert_eq!(cut.finish, Finish::TokenLimit);
}

#[test]
fn the_model_says_where_a_number_ends() {
    let model = load("llama");
    let number = schema(&model, &json!({"type": "integer", "minimum": 100}));
    let eager = Sampling::new().logit_bias(siskin_tests::EOS, 100.0);
    let options = GenerateOptions::new().json_schema(&number).sampling(eager);
    let Answer { text, finish, .. } = answer(&mut model.session(), &Prompt::text("n"), &options);
    assert_eq!((text.len(), finish), (3, Finish::EndToken));
}

#[test]
fn a_model_may_think_first_unless_told_not_to() {
    let (open, close) = (byte_token(b' ') + 3, byte_token(b' ') + 4);
    for (ending, reasoning, thinks) in
        [("<think>\n", true, true), ("{# <think> #}", true, true), ("{# <think> #}", false, false)]
    {
        let template = format!("{CHAT_TEMPLATE}{ending}");
        let model = builder().chat_template(template).open(tiny("llama").save()).unwrap();
        let mut chat = Chat::new();
        chat.push(Message::user("A trip"));
        chat.set_reasoning(reasoning);
        // The penalty takes each favourite out of the running once it has been chosen.
        let mut sampling = Sampling::new().temperature(0.0).presence_penalty(1e4).repeat_last_n(3);
        let favourites = [close, byte_token(b'?'), open, siskin_tests::EOS];
        for (token, bias) in favourites.into_iter().zip([100.0, 200.0, 300.0, 400.0]) {
            sampling = sampling.logit_bias(token, bias);
        }
        let options = GenerateOptions::new().json_schema(&schema(&model, &trip()));
        let prompt = model.chat_prompt(&chat).unwrap();
        let pieces = pieces(&mut model.session(), &prompt, &options.sampling(sampling));
        assert_is_trip(&Answer::of(&pieces));
        let thoughts = String::from_iter(pieces.iter().map(Piece::reasoning));
        assert_eq!(thoughts, if thinks { "?" } else { "" }, "{ending}");
    }
}

#[test]
fn what_cannot_be_used_is_refused_by_name() {
    let model = load("llama");
    for (json, kind, cause) in [
        (r##"{"$ref": "other.json"}"##, ErrorKind::Unsupported, "other.json"),
        (r##"{"$ref": "#/$defs/absent"}"##, ErrorKind::InvalidInput, "absent"),
        (r#"{"pattern": "(a"}"#, ErrorKind::InvalidInput, "(a"),
        (r#"{"type": "text"}"#, ErrorKind::InvalidInput, "text"),
        (r#"{"type": "integer", "minimum": 2, "maximum": 1}"#, ErrorKind::InvalidInput, "minimum"),
        (r#"{"name": "a", "schema": {}}"#, ErrorKind::InvalidInput, "under \"schema\""),
        ("{type: 1}", ErrorKind::InvalidInput, "not valid JSON"),
    ] {
        let error = JsonSchema::new(&model, json).unwrap_err();
        let message = error.to_string();
        assert!(error.kind() == kind && message.contains(cause), "{error:?}");
        assert_eq!(message.lines().count(), 1, "{message}");
    }

    let foreign = greedy(5).json_schema(&schema(&load("llama"), &trip()));
    let refusal = model.session().generate(&Prompt::text("a"), &foreign).next().unwrap();
    assert!(refusal.unwrap_err().to_string().contains("another model's"));
}

#[test]
fn a_whole_answer_that_does_not_fit_is_an_error() {
    let model = load("llama");
    let twins = json!({"type": "array", "items": {"const": 1}, "minItems": 2, "maxItems": 2, "uniqueItems": true});
    let (options, mut session) = (greedy(20).json_schema(&schema(&model, &twins)), model.session());
    let error = session.generate(&Prompt::text("a"), &options).last().unwrap().unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidAnswer && error.to_string().contains("uniqueItems"));
    assert_eq!(answer(&mut session, &Prompt::text("a"), &greedy(2)).finish, Finish::TokenLimit);
}

#[test]
fn a_deep_schema_needs_no_deep_stack() {
    let link =
        |n| json!({"type": "array", "items": {"$ref": format!("#/$defs/{}", (n + 1) % 500)}});
    let links = Value::from_iter((0..500).map(|n| (n.to_string(), link(n))));
    let model = load("llama");
    schema(&model, &json!({"$ref": "#/$defs/0", "$defs": links}));
    let vast = json!({"prefixItems": vec![json!({}); 20_000]}).to_string();
    assert!(JsonSchema::new(&model, &vast).unwrap_err().to_string().contains("too large"));
}
