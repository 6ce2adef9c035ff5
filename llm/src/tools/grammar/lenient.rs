//! The grammar of all that the reader can make into a well-formed call, whatever its schema.
//!
//! It has to allow the slips that the reader mends. A model that is stopped in the middle of one
//! writes something else instead, which changes the value.

use llguidance::derivre::RegexAst::{Concat, Literal, Or, Repeat};

use crate::grammar::regex::{UNBOUNDED, regex, through, without};
use crate::grammar::{Lark, quote};
use crate::tools::formats::{CDATA_CLOSE, CDATA_OPEN, Format, GEMMA_QUOTE, Several, Syntax, Tags};

const NUMBER: &str = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?";
const WORD: &str = "[A-Za-z_][A-Za-z0-9_.-]*";
const KEY_CHARACTER: &str = r"[A-Za-z0-9_$@.\x{C0}-\x{1FFF}\x{3040}-\x{10FFFF}-]";
const ID: &str = "[A-Za-z0-9_-]{1,64}";

/// After `\u`: any code but half of a pair. `BACKSLASH` comes between the halves.
const CODE: &str = concat!(
    "([0-9a-ce-fA-CE-F][[:xdigit:]]{3}|[dD][0-7][[:xdigit:]]{2}",
    "|[dD][89abAB][[:xdigit:]]{2}BACKSLASHu[dD][c-fC-F][[:xdigit:]]{2})",
);

pub(super) struct Lenient {
    format: &'static Format,
    /// A little white space, or none. It is a terminal of its own, since the lexer never goes back.
    space: String,
    /// Any arguments.
    pub arguments: String,
}

impl Lenient {
    pub fn new(lark: &mut Lark<'_>, format: &'static Format) -> Self {
        let space = format!("{}?", lark.terminal(&regex(r"[ \t\r\n]{1,40}")));
        let mut lenient = Self { format, space, arguments: String::new() };
        lenient.arguments = match format.arguments {
            Syntax::Tagged(tags) => lenient.tagged(lark, tags),
            syntax => lenient.literal(lark, syntax),
        };
        lenient
    }

    /// From after the opening marker. Each tool has its name, and the rule for its arguments if
    /// they have to fit. Any text may follow, since a token need not end where the call does.
    pub fn calls(&self, lark: &mut Lark<'_>, tools: &[(&str, Option<String>)]) -> String {
        let (format, space) = (self.format, &self.space);
        let lax = tools.iter().filter(|(_, arguments)| arguments.is_none());
        let lax = Vec::from_iter(lax.map(|&(name, _)| name));
        let mut choices = Vec::new();
        for (name, arguments) in tools {
            choices.extend(arguments.as_ref().map(|it| self.call(lark, &[name], it)));
        }
        if !lax.is_empty() {
            choices.push(self.call(lark, &lax, &self.arguments));
            choices.extend(format.is_json().then(|| self.unusual_json(lark, &lax)));
        }
        let call = format!("({}) {}", choices.join(" | "), self.markup(format.after_arguments));
        let (call, calls) = (lark.rule(&call), lark.declare());

        let (after_open, open) = (self.markup(format.after_open), quote(format.open));
        let next = match format.several {
            Several::Listed(separator) => format!("| {} {calls}", self.markup(separator)),
            Several::Repeated(_) if !format.close.is_empty() => {
                let optional = if format.has_tagged_head() { "?" } else { "" };
                format!("| ({space} {open}){optional} {after_open} {calls}")
            }
            Several::Repeated(_) | Several::Never => String::new(),
        };
        lark.define(&calls, &format!("{call} ({} /(?s:.+)/? {next})", self.markup(format.close)));
        format!("{after_open} {calls}")
    }

    fn call(&self, lark: &mut Lark<'_>, names: &[&str], arguments: &str) -> String {
        let (format, space) = (self.format, &self.space);
        if format.is_json() {
            let (name, key) = (self.json_name(lark, names), self.json_key());
            let (kind, comma) = (self.markup(r#""type": "function","#), self.markup(","));
            let id = format!(r#"{} {space} /"{ID}"/"#, self.markup(r#", "id":"#));
            return format!(
                r#"{space} "{{" ({kind})? {name} {comma} {key} {space} {arguments} ({id})?"#
            );
        }
        let names = lark.terminal(&Or(names.iter().map(|&name| Literal(name.into())).collect()));
        let id = format.before_id.map(|marker| format!("({} /{ID}/)?", self.markup(marker)));
        let [before, after] = [format.before_name, format.after_name].map(|it| self.markup(it));
        let extras = format.extras.iter().map(|extra| format!("({})?", self.markup(extra)));
        let between = Vec::from_iter(id.into_iter().chain(extras)).join(" ");
        let space = if format.before_name.ends_with('"') { "" } else { space };
        format!("{before} {space} {names} {between} {after} {} {arguments}", self.space)
    }

    /// No arguments, arguments within a string, or arguments before the name.
    fn unusual_json(&self, lark: &mut Lark<'_>, names: &[&str]) -> String {
        let (name, key) = (self.json_name(lark, names), self.json_key());
        let (space, comma) = (&self.space, self.markup(","));
        let inner_code = CODE.replace("BACKSLASH", r"\\\\");
        let escape = format!(r#"\\\\([bfnrt/]|\\["\\]|u{inner_code})"#);
        let string = lark.terminal(&regex(&format!(r#"\\"([^"\\\x00-\x1F]|{escape})*\\""#)));
        let (value, gap) = (lark.declare(), r#"" "?"#);
        let separated = |item: &str| format!(r#"({item} ("," {gap} {item})*)?"#);
        let pairs = separated(&format!(r#"{string} ":" {gap} {value}"#));
        let object = lark.rule(&format!(r#""{{" {pairs} "}}""#));
        let scalar = format!("{string} | /{NUMBER}|true|false|null/");
        lark.define(&value, &format!(r#"{scalar} | {object} | "[" {} "]""#, separated(&value)));

        let within_string = format!(r#"{name} ({comma} {key} {space} "\"" {object} "\"")?"#);
        let before_name = format!("{key} {space} {} {comma} {name}", self.arguments);
        format!(r#"{space} "{{" ({within_string} | {before_name})"#)
    }

    fn json_name(&self, lark: &mut Lark<'_>, names: &[&str]) -> String {
        let names = lark.terminal(&Or(names.iter().map(|name| Literal(quote(name))).collect()));
        format!("{} {} {names}", self.markup(r#""name":"#), self.space)
    }

    fn json_key(&self) -> String {
        format!(r#"{} /"(arguments|parameters)"/ {}"#, self.space, self.markup(":"))
    }

    /// What [`Literal`](crate::tools::literal::Literal) reads.
    fn literal(&self, lark: &mut Lark<'_>, syntax: Syntax) -> String {
        let code = CODE.replace("BACKSLASH", r"\\");
        let escape =
            format!(r"\\([^uxU]|u{code}|x[[:xdigit:]]{{2}}|U000[1-9a-fA-F][[:xdigit:]]{{4}})");
        let mut strings = Vec::from(['"', '\''].map(|quote| {
            let other = format!(r"([^{quote}\\]|{escape})");
            regex(&format!(
                "{quote}{other}*{quote}|{quote}{{3}}({quote}{{0,2}}{other})*{quote}{{3}}"
            ))
        }));
        let mut key = format!("{KEY_CHARACTER}+");
        if syntax == Syntax::Gemma {
            strings.push(Concat(vec![Literal(GEMMA_QUOTE.into()), through(GEMMA_QUOTE)]));
            key = format!("{KEY_CHARACTER}({KEY_CHARACTER}| )*");
        }
        let (string, key) = (lark.terminal(&Or(strings)), lark.terminal(&regex(&key)));
        let (value, space) = (lark.declare(), &self.space);
        let pair = lark.rule(&format!("({string} | {key}) {space} /[:=]/ {space} {value}"));
        let [object, keywords, list, tuple] =
            [("{", &pair, "}"), ("(", &pair, ")"), ("[", &value, "]"), ("(", &value, ")")].map(
                |(open, item, close)| {
                    let items = format!(r#"({item} {space} "," {space})* ({item} {space})?"#);
                    lark.rule(&format!("{} {space} {items} {}", quote(open), quote(close)))
                },
            );
        lark.define(&value, &format!("{string} | /{NUMBER}|{WORD}/ | {object} | {list} | {tuple}"));
        if syntax == Syntax::Python { keywords } else { object }
    }

    /// A value that is never closed needs no rule: the reader ends the call, and with it the grammar.
    fn tagged(&self, lark: &mut Lark<'_>, tags: &Tags) -> String {
        let mut value = through(tags.close);
        if tags.has_cdata {
            let plain = without(&[tags.close, CDATA_OPEN]);
            let section =
                Concat(vec![plain.clone(), Literal(CDATA_OPEN.into()), through(CDATA_CLOSE)]);
            value = Concat(vec![
                Repeat(section.into(), 0, UNBOUNDED),
                plain,
                Literal(tags.close.into()),
            ]);
        }
        let key = Concat(vec![regex(Tags::KEY), Literal(tags.after_key.into())]);
        let [key, value] = [key, value].map(|part| lark.terminal(&part));
        let optional = if self.format.close.is_empty() { "" } else { "?" };
        let (open, end, space) = (quote(tags.open), quote(tags.end), &self.space);
        lark.rule(&format!("({open} {key} {value} {space})* {end}{optional}"))
    }

    /// Fixed text, with white space allowed before each word and each mark of JSON.
    fn markup(&self, text: &str) -> String {
        let spaced = "{}[]:,"
            .chars()
            .fold(text.to_owned(), |text, mark| text.replace(mark, &format!(" {mark} ")));
        let word = |part: &str| Vec::from_iter(part.split('0').map(quote)).join(" /[0-9]{1,9}/ ");
        let parts = spaced.split_whitespace().map(|part| format!("{} {}", self.space, word(part)));
        Vec::from_iter(parts.chain([quote("")])).join(" ")
    }
}
