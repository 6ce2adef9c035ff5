use serde_json::{Value, json};

use crate::tools::{Format, adapt_calls};

fn adapted(template: &str, messages: Value) -> Value {
    json!(adapt_calls(serde_json::from_value(messages).unwrap(), Format::of(template)))
}

fn calling(ids: &[Value]) -> Value {
    let call = |id| json!({"id": id, "function": {"name": "f", "arguments": {}}});
    json!({"role": "assistant", "content": "", "tool_calls": Vec::from_iter(ids.iter().map(call))})
}

fn result(id: &Value) -> Value {
    json!({"role": "tool", "tool_call_id": id})
}

#[test]
fn arguments_become_an_object_whatever_they_were() {
    for (given, expected) in [
        (json!(r#"{"a": 1}"#), json!({"a": 1})),
        (json!(r#""{\"a\": 1}""#), json!({"a": 1})),
        (json!(r#"{"a": [1, {"b": "mi"#), json!({"a": [1, {"b": "mi"}]})),
        (json!(r#"{"a": "é\u00"#), json!({"a": "é"})),
        (json!(r#"{"a": 1, "text":"#), json!({"a": 1})),
        (json!("{"), json!({})),
        (json!(""), json!({})),
        (json!(null), json!({})),
        (json!("ls -l"), json!({"arguments": "ls -l"})),
        (json!("[1]"), json!({"arguments": [1]})),
    ] {
        let call = json!({"function": {"arguments": given}});
        let messages = adapted("", json!([{"role": "assistant", "tool_calls": [call]}]));
        assert_eq!(messages[0]["tool_calls"][0]["function"]["arguments"], expected, "{given}");
    }
}

#[test]
fn ids_are_shortened_only_for_mistral_and_still_pair_up() {
    let ids = [json!("call_Xq81LmZp04TbWk"), json!("a1b2c3d4e"), json!(7), json!(null)];
    let mut messages = vec![calling(&ids)];
    messages.extend([1, 0, 2, 3].map(|index| result(&ids[index])));
    assert_eq!(adapted("", json!(messages)), json!(messages));

    let short = adapted("[TOOL_CALLS]", json!(messages));
    assert_eq!(short, adapted("[TOOL_CALLS]", json!(messages)));
    let ids = [1, 0, 2, 3].map(|index| short[0]["tool_calls"][index]["id"].as_str().unwrap());
    assert_eq!(ids, [1, 2, 3, 4].map(|index| short[index]["tool_call_id"].as_str().unwrap()));
    assert!(ids[0] == "a1b2c3d4e" && ids.iter().all(|id| id.len() == 9));
    assert_eq!(std::collections::HashSet::from(ids).len(), 4);
}

#[test]
fn parallel_calls_are_taken_apart_for_a_template_that_shows_one() {
    let llama = r#"<|start_header_id|>{"name": "parameters": "#;
    let [a, b] = [json!("a"), json!("b")];
    let together = json!([calling(&[a.clone(), b.clone()]), result(&b), result(&a)]);
    let (first, second) = (result(&a), result(&b));
    assert_eq!(adapted(llama, together), json!([calling(&[a]), first, calling(&[b]), second]));
}

#[test]
fn arguments_are_decoded_only_a_few_times() {
    let encoded = |times| (0..times).fold(json!({"a": 1}), |it, _| json!(it.to_string()));
    for (times, expected) in [(4, encoded(0)), (6, json!({"arguments": encoded(2)}))] {
        let call = json!({"function": {"arguments": encoded(times)}});
        let messages = adapted("", json!([{"role": "assistant", "tool_calls": [call]}]));
        assert_eq!(messages[0]["tool_calls"][0]["function"]["arguments"], expected);
    }
}

#[test]
fn an_id_may_be_used_again() {
    let (a, b, none) = (json!("aaaaaaaaa"), json!("bbbbbbbbb"), json!(null));
    let turn = |results: [&Value; 2]| {
        [calling(&[a.clone(), b.clone()]), result(results[0]), result(results[1])]
    };
    let given = [turn([&b, &none]), turn([&none, &none])].concat();
    let expected = [turn([&b, &a]), turn([&a, &b])].concat();
    assert_eq!(adapted("[TOOL_CALLS]", json!(given)), json!(expected));
}

/// A search for each result would take minutes.
#[test]
fn many_calls_are_paired_with_their_results() {
    let ids = Vec::from_iter((0..50_000).map(Value::from));
    let messages =
        Value::from_iter([calling(&ids)].into_iter().chain(ids.iter().rev().map(result)));
    let split = adapted(r#"<|start_header_id|>{"name": "parameters": "#, messages.clone());
    assert_eq!((&split[2], &split[3]), (&calling(&ids[1..2]), &result(&ids[1])));
    let short = adapted("[TOOL_CALLS]", messages);
    assert_eq!(short[0]["tool_calls"][0]["id"], short[ids.len()]["tool_call_id"]);
}
