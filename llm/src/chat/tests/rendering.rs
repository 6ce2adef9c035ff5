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
        (r#"[{"role": "user", "content": [{"type": "file", "file": {}}]}]"#, "\"file\""),
        (r#"[{"role": "assistant", "content": [{"type": "refusal"}]}]"#, "\"refusal\""),
        (r#"[{"role": "user", "content": [{"type": "text", "text": 1}]}]"#, "needs a string"),
        (r#"[{"role": "user", "content": ["Hi"]}]"#, "needs a \"type\""),
        (r#"{"messages": [], "continue_final_message": "reasoning_content"}"#, "continue_final"),
        (r#"{"messages": [], "reasoning_effort": 1}"#, "reasoning_effort"),
        (r#"{"messages": [], "tools": {}}"#, "tools"),
        (r#"{"messages": [], "chat_template_kwargs": {"messages": 1}}"#, "cannot be replaced"),
    ] {
        let error = Chat::from_json(json).unwrap_err().to_string();
        assert!(error.contains(cause), "{json}: {error}");
    }
    assert_eq!(render("x", &Chat::new()).unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn the_effort_reaches_the_template() {
    for (fields, expected) in [
        (r#""reasoning_effort": "low""#, "low True"),
        (r#""reasoning_effort": """#, " "),
        (
            r#""reasoning_effort": "none", "chat_template_kwargs": {"reasoning_effort": "a"}"#,
            " False",
        ),
        (
            r#""reasoning_effort": "max", "chat_template_kwargs": {"enable_thinking": false}"#,
            "max False",
        ),
    ] {
        let request = format!(r#"{{"messages": [{{"role": "user", "content": ""}}], {fields}}}"#);
        let chat = Chat::from_json(&request).unwrap();
        assert_eq!(
            render("{{ reasoning_effort }} {{ enable_thinking }}", &chat).unwrap(),
            expected
        );
    }
}

#[test]
fn a_thought_in_parts_needs_a_template_that_reads_it() {
    let message = r#"{"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}]}"#;
    let chat = chat([Message::from_json(message).unwrap()]);
    let reader =
        "{% for p in messages[0].content if p.type == 'thinking' %}{{ p.thinking }}{% endfor %}";
    assert_eq!(render(reader, &chat).unwrap(), "Hm");
    let refusal = render("{{ messages[0].content }}", &chat).unwrap_err();
    assert!(refusal.to_string().contains("\"thinking\""));
}

#[test]
fn a_template_may_be_only_a_name() {
    let chat = chat([Message::user("a "), Message::assistant("b")]);
    for (name, expected) in [
        (
            "chatml\n",
            "<|im_start|>user\na <|im_end|>\n<|im_start|>assistant\nb<|im_end|>\n<|im_start|>assistant\n",
        ),
        ("falcon3", "<|user|>\na \n<|assistant|>\nb\n<|assistant|>\n"),
        (
            "gemma",
            "<start_of_turn>user\na<end_of_turn>\n<start_of_turn>model\nb<end_of_turn>\n<start_of_turn>model\n",
        ),
        (
            "llama3",
            "<|start_header_id|>user<|end_header_id|>\n\na<|eot_id|>\
            <|start_header_id|>assistant<|end_header_id|>\n\nb<|eot_id|>\
            <|start_header_id|>assistant<|end_header_id|>\n\n",
        ),
        ("mistral-v7", "[INST] a [/INST] b</s>"),
        ("mistral-v7-tekken", "[INST]a [/INST]b</s>"),
        ("phi3", "<|user|>\na <|end|>\n<|assistant|>\nb<|end|>\n<|assistant|>\n"),
        (
            "phi4",
            "<|im_start|>user<|im_sep|>a <|im_end|><|im_start|>assistant<|im_sep|>b<|im_end|>\
            <|im_start|>assistant<|im_sep|>",
        ),
        ("zephyr", "<|user|>\na <|endoftext|>\n<|assistant|>\nb<|endoftext|>\n<|assistant|>\n"),
    ] {
        assert_eq!(render(name, &chat).unwrap(), expected);
    }
    assert!(render("vicuna", &chat).unwrap_err().to_string().contains("only the name \"vicuna\""));
}
