//! Jinja2's filters on text.

use minijinja::Value;
use minijinja::value::Rest;

use super::arguments::bind;
use super::strings::{capitalize, centered, is_space, lines, stripped};
use super::{Result, error, text};

pub fn install(environment: &mut minijinja::Environment<'static>) {
    type Change = fn(&str) -> String;
    let changes: [(&str, Change); _] = [
        ("capitalize", capitalize),
        ("forceescape", escape),
        ("lower", str::to_lowercase),
        ("title", title),
        ("upper", str::to_uppercase),
    ];
    for (name, change) in changes {
        environment.add_filter(name, move |value: &Value| text(value).map(|text| change(&text)));
    }
    for name in ["e", "escape"] {
        environment.add_filter(name, |value: &Value| {
            let escaped = |text: String| if value.is_safe() { text } else { escape(&text) };
            text(value).map(escaped).map(Value::from_safe_string)
        });
    }
    environment.add_filter("safe", |value: &Value| text(value).map(Value::from_safe_string));
    environment.add_filter("trim", trim);
    environment.add_filter("truncate", truncate);
    environment.add_filter("wordcount", wordcount);
}

/// Unlike `str.title`, it starts a word only after white space, a hyphen or an opening bracket.
fn title(text: &str) -> String {
    text.split_inclusive(|c| is_space(c) || "-({[<".contains(c)).map(capitalize).collect()
}

fn escape(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    entities.iter().fold(text.to_owned(), |text, (c, entity)| text.replace(*c, entity))
}

fn trim(value: &Value, arguments: Rest<Value>) -> Result<String> {
    let [characters] = bind(&arguments, ["chars"])?;
    Ok(text(value)?.trim_matches(stripped(characters.as_str())).to_owned())
}

fn truncate(value: &Value, arguments: Rest<Value>) -> Result<String> {
    let [length, cuts_words, end, leeway] =
        bind(&arguments, ["length", "killwords", "end", "leeway"])?;
    let (text, length, end) = (text(value)?, length.size_or(255)?, end.as_str().unwrap_or("..."));
    let room = length.checked_sub(end.chars().count());
    let room = room.ok_or_else(|| error("the length is less than that of the ending"))?;
    if text.chars().count() <= length.saturating_add(leeway.size_or(5)?) {
        return Ok(text);
    }
    let head = String::from_iter(text.chars().take(room));
    let words = head.rsplit_once(' ').filter(|_| !cuts_words.is_true());
    Ok(words.map_or(&*head, |(whole, _)| whole).to_owned() + end)
}

fn wordcount(value: &Value) -> Result<usize> {
    let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
    Ok(text(value)?.split(is_gap).filter(|word| !word.is_empty()).count())
}

pub fn center(value: &Value, arguments: Rest<Value>) -> Result<String> {
    let [width] = bind(&arguments, ["width"])?;
    Ok(centered(&text(value)?, width.size_or(80)?, ' '))
}

/// Every kind of line end becomes a newline, and one at the end of the text stays.
pub fn indent(value: &Value, arguments: Rest<Value>) -> Result<String> {
    let [width, first, blank] = bind(&arguments, ["width", "first", "blank"])?;
    let margin = match width.as_str() {
        Some(margin) => margin.to_owned(),
        None => " ".repeat(width.size_or(4)?),
    };
    let (text, mut indented) = (text(value)? + "\n", String::new());
    for (number, (line, _)) in lines(&text).enumerate() {
        let has_margin =
            if number == 0 { first.is_true() } else { blank.is_true() || !line.is_empty() };
        indented.extend([if has_margin { &margin } else { "" }, line, "\n"]);
    }
    indented.pop();
    Ok(indented)
}

pub fn replace(value: &Value, arguments: Rest<Value>) -> Result<String> {
    let [old, new, count] = bind(&arguments, ["old", "new", "count"])?;
    Ok(text(value)?.replacen(&old.text()?, &new.text()?, count.limit()?))
}
