//! What a stranger's template cannot do.

use super::{chat, tokenizer};
use crate::{ChatTemplate, ErrorKind, Message, Result};

const TOO_LARGE: &str = "more than 4 MiB at once";

fn render(source: &str) -> Result<String> {
    ChatTemplate::new(source)?.render(&chat([Message::user("Hi")]), &tokenizer())
}

#[track_caller]
fn assert_stopped(source: &str, cause: &str) {
    let error = render(source).map(|text| text.len()).expect_err(source);
    assert_eq!(error.kind(), ErrorKind::Template);
    assert!(error.to_string().contains(cause), "{source:.200}: {error}");
}

/// A template that replaces `n.v` with an expression, many times over.
fn repeating(start: &str, expression: &str) -> String {
    format!(
        "{{% set n = namespace(v={start}) %}}{{% for _ in range(999) %}}\
         {{% set n.v = {expression} %}}{{% endfor %}}{{{{ n.v }}}}"
    )
}

#[test]
fn it_cannot_run_for_ever() {
    let endless =
        "{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}";
    assert_stopped(endless, "too many steps");
    assert_eq!(render("{{ [] * 999999999 }}").unwrap(), "[]");
}

#[test]
fn it_cannot_double_a_value() {
    for (start, doubled) in [
        ("'x'", "n.v ~ n.v"),
        ("'x'", "n.v + n.v"),
        ("'x'", "n.v.replace('x', 'xx')"),
        ("'\\\\'", "n.v|tojson"),
        ("['x' * 999]", "n.v + n.v"),
        ("1", "[n.v, n.v]"),
        ("1", "namespace(a=n.v, b=n.v)"),
    ] {
        assert_stopped(&repeating(start, doubled), TOO_LARGE);
    }
    assert_stopped(&repeating("'x' * 999999", "n.v ~ ''"), "built too much");
}

#[test]
fn it_cannot_ask_for_much_in_one_step() {
    for expression in [
        "'x' * 99999999",
        "999999999 * [1]",
        "('x' * 99999)|replace('x', 'y' * 99999)",
        "range(9999)|join('x' * 999999)",
        "('x' * 999999).join('y' * 9999)",
        "'a\\nb'|indent(width=999999999)",
        "('a\\r' * 9999)|indent('x' * 9999)",
        "('x' * 99999)|replace(old='x', new='y' * 99999)",
        "range(9999)|join(d='x' * 999999)",
        "'a'|center(999999999)",
        "'a'.zfill(999999999)",
        "'%999999999s' % 1",
        "[1]|batch(999999999, 0)",
        "[1]|slice(999999999)",
        "'%999999999s'|format(1)",
        "('{0}' * 9999).format('x' * 999999)",
        "[[range(9999)]]|tojson(indent='x' * 999999)",
    ] {
        assert_stopped(&format!("{{{{ {expression} }}}}"), TOO_LARGE);
    }
    let captured = format!(
        "{{% set t %}}{{% for _ in range(9999) %}}{:9999}x{{% endfor %}}{{% endset %}}",
        ""
    );
    assert_stopped(&captured, TOO_LARGE);
}

#[test]
fn it_cannot_overflow_the_stack() {
    assert_stopped(&repeating("1", "[n.v]"), "nested too deeply");
    assert_stopped(&repeating("1", "n"), "nested too deeply");
    assert_eq!(render(&repeating("[1, 2]", "n.v|reverse")).unwrap(), "[2, 1]");

    assert_eq!(render(&format!("{{{{ a{} }}}}", " ~ a".repeat(990))).unwrap(), "");
    assert_eq!(render(&format!("{{{{ {}1 }}}}", "-".repeat(1990))).unwrap(), "1");
    let branches =
        format!("{{% if a %}}{}{{% else %}}x{{% endif %}}", "{% elif a %}".repeat(12_000));
    assert_eq!(render(&branches).unwrap(), "x");

    assert_stopped(&format!("{{{{ a{} }}}}", ".a".repeat(1001)), "2000 in one tag");
    assert_stopped(&"{{ a }}".repeat(20_000), "50000 symbols");
    assert_stopped(&"x".repeat(2 << 20), "longer than 1 MiB");
}

#[test]
fn it_cannot_panic_in_a_format() {
    assert_stopped("{{ '{a[é]}'.format(7) }}", "must be ASCII");
    assert_stopped("{{ '%(é)s'|format(7) }}", "must be ASCII");
    assert_stopped("{{ '%.70000f'|format(0.5) }}", "precision");
    assert_eq!(render("{{ '[é] {:.2f} {}'.format(0.5, 'ü') }}").unwrap(), "[é] 0.50 ü");
}

#[test]
fn a_long_conversation_may_cost_its_square() {
    let source = "{% set n = namespace(all='') %}{% for m in messages %}\
        {% set n.all = n.all + m.content %}{% set later = messages[loop.index:] %}\
        {% endfor %}{{ n.all|length }}";
    let long = chat([(); 500].map(|()| Message::user("x".repeat(1000))));
    assert_eq!(ChatTemplate::new(source).unwrap().render(&long, &tokenizer()).unwrap(), "500000");
}
