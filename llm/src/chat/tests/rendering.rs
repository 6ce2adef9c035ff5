use serde_json::Value;

use super::{chat, tokenizer};
use crate::tokenizer::tests::fixtures::{file, keys};
use crate::{Chat, ChatTemplate, ErrorKind, Message, Result};

fn render(source: &str, chat: &Chat) -> Result<String> {
    ChatTemplate::new(source)?.render(chat, &tokenizer())
}

fn greeting() -> Chat {
    chat([Message::user("Hi")])
}

/// The answers were recorded from Jinja2 3.1, set up as transformers does it.
#[test]
fn templates_render_as_in_python() {
    let recorded: Value = serde_json::from_str(include_str!("recorded.json")).unwrap();
    let mut chat = greeting();
    chat.set_variables(&recorded["variables"].to_string()).unwrap();
    for answer in recorded["answers"].as_array().unwrap() {
        let (source, expected) = (answer[0].as_str().unwrap(), answer[1].as_str().unwrap());
        assert_eq!(render(source, &chat).unwrap(), expected, "{source}");
    }
}

#[test]
fn templates_may_ask_the_date() {
    let year = render("{{ strftime_now('%Y') }}", &greeting()).unwrap();
    assert!(year.parse::<u32>().unwrap() >= 2025);
}

#[test]
fn faults_are_named() {
    let nested = "{% macro no() %}{{ raise_exception('No foxes!') }}{% endmacro %}{{ no() }}";
    for (source, cause) in [
        (nested, "refused the conversation: No foxes!"),
        ("\n{% for m in messages %}", "line 2: syntax error"),
        ("\n", "empty"),
        ("{{ messages|wombat }}", "wombat"),
        ("{% include 'secret' %}", "not found"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
    ] {
        let error = render(source, &greeting()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Template);
        assert!(error.to_string().contains(cause), "{source}: {error}");
    }
}

#[test]
fn a_file_may_have_a_template_for_tools() {
    let mut keys = keys("llama", "", &[]);
    assert!(ChatTemplate::from_gguf(&file(&keys)).unwrap().is_none());
    keys.set("tokenizer.chat_template", "{% faulty");
    keys.set("tokenizer.chat_template.tool_use", "{{ tools[0].name }}");
    let template = ChatTemplate::from_gguf(&file(&keys)).unwrap().unwrap();
    let mut chat = greeting();
    assert_eq!(template.render(&chat, &tokenizer()).unwrap_err().kind(), ErrorKind::Template);
    chat.set_tools(r#"[{"name": "add"}]"#).unwrap();
    assert_eq!(template.render(&chat, &tokenizer()).unwrap(), "add");
}

#[test]
fn reasoning_is_left_to_the_template_until_it_is_set() {
    let source = "{{ enable_thinking }}<think>";
    let mut chat = greeting();
    assert_eq!(render(source, &chat).unwrap(), "<think>");
    chat.set_reasoning(true);
    assert_eq!(render(source, &chat).unwrap(), "True<think>");
    chat.set_reasoning(false);
    assert_eq!(render(source, &chat).unwrap(), "False<think></think>");
}

#[test]
fn conversations_are_read_from_json() {
    let list = r#"[{"role": "user", "content": "Hi"}]"#;
    assert_eq!(Chat::from_json(list).unwrap(), greeting());
    let request = format!(r#"{{"model": "any", "tools": null, "messages": {list}}}"#);
    assert_eq!(Chat::from_json(&request).unwrap(), greeting());
    for (json, cause) in [
        (r#"{"messages": [}"#, "line 1 column 15"),
        (r#"{"turns": []}"#, "messages"),
        (r#"[{"role": "user", "content": ""}, {"content": ""}]"#, "message 2: needs a \"role\""),
        (r#"[{"role": "User", "content": ""}]"#, "must be written \"user\""),
        (r#"[{"role": "user", "text": "Hi"}]"#, "content"),
        (r#"[{"role": "user", "content": [{"type": "image_url"}]}]"#, "image_url"),
        (r#"{"messages": [], "tools": {}}"#, "tools"),
        (r#"{"messages": [], "chat_template_kwargs": {"messages": 1}}"#, "cannot be replaced"),
    ] {
        let error = Chat::from_json(json).unwrap_err().to_string();
        assert!(error.contains(cause), "{json}: {error}");
    }
    assert_eq!(render("x", &Chat::new()).unwrap_err().kind(), ErrorKind::InvalidInput);
}
