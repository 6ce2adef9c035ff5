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
