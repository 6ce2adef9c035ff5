//! The grammar of arguments that fit a schema, in each format's own notation.

use llguidance::derivre::RegexAst::{And, Concat, Literal, Or};

use crate::grammar::regex::{one_of, regex, without};
use crate::grammar::{Lark, quote};
use crate::schema::{Entry, Graph, Key, Node, Notation, Quoting, Record, Rules};
use crate::tools::formats::{CDATA_CLOSE, CDATA_OPEN, Format, GEMMA_QUOTE, Syntax, Tags};

const PYTHON: Notation = Notation {
    quotings: &[Quoting::JSON, Quoting::Escaped("'"), Quoting::Escaped("\"\"\"")],
    has_python_words: true,
    has_bare_keys: false,
};

const GEMMA: Notation = Notation {
    quotings: &[Quoting::Raw(GEMMA_QUOTE)],
    has_python_words: false,
    has_bare_keys: true,
};

pub(super) fn arguments(lark: &mut Lark<'_>, format: &Format, graph: &Graph) -> String {
    let notation = match format.arguments {
        Syntax::Json => Notation::JSON,
        Syntax::Gemma => GEMMA,
        Syntax::Python | Syntax::Tagged(_) => PYTHON,
    };
    Rules::write(lark, graph, notation, |rules| {
        let choices = graph.records().map(|record| match format.arguments {
            Syntax::Json | Syntax::Gemma => rules.object(record),
            Syntax::Python => format!(r#""(" {} ")""#, rules.pairs(record, true, r#""=""#)),
            Syntax::Tagged(tags) => tagged(rules, tags, record),
        });
        let choices = Vec::from_iter(choices).join(" | ");
        rules.lark.rule(&choices)
    })
}

fn tagged(rules: &mut Rules<'_, '_>, tags: &Tags, record: &Record) -> String {
    let members = rules.members(record, |rules, key, value| parameter(rules, tags, key, value));
    let members = members.map(|members| format!("{} {members}", quote(tags.open)));
    let none = record.may_be_empty().then(|| quote(tags.end));
    Vec::from_iter(members.into_iter().chain(none)).join(" | ")
}

/// A bare string ends only at a tag, and the lexer never goes back. So a parameter runs from its
/// key through the start of the next tag, which also lets a model leave its closing tag out.
fn parameter(rules: &mut Rules<'_, '_>, tags: &Tags, key: &Key, value: Node) -> Entry {
    let scalars = rules.scalars(value, |text| {
        let text = text.regex(Quoting::NONE);
        let mut markers = vec![tags.open, tags.close, tags.end];
        markers.extend(tags.has_cdata.then_some(CDATA_OPEN));
        let mut choices = vec![And(vec![text.clone(), without(&markers)])];
        if tags.has_cdata {
            let content = And(vec![text, without(&[CDATA_CLOSE])]);
            choices.push(Concat(vec![
                Literal(CDATA_OPEN.into()),
                content,
                Literal(CDATA_CLOSE.into()),
            ]));
        }
        Or(choices)
    });
    let compounds = rules.compounds(value);
    let compounds = (!compounds.is_empty()).then(|| rules.lark.rule(&compounds.join(" | ")));

    let Tags { line_break, close, .. } = tags;
    let closing = one_of(&[&format!("{line_break}{close}{line_break}"), line_break]);
    let [if_more, if_last] = [tags.open, tags.end].map(|next| {
        let end = Concat(vec![closing.clone(), Literal(next.into())]);
        let scalar = scalars.clone().map(|it| rules.lark.terminal(&Concat(vec![it, end.clone()])));
        let compound = compounds.as_ref().map(|it| format!("{it} {}", rules.lark.terminal(&end)));
        format!("({})", Vec::from_iter(scalar.into_iter().chain(compound)).join(" | "))
    });
    let key = match key.constant() {
        Some(name) => Literal(name.into()),
        None => And(vec![key.regex(Quoting::NONE), regex(Tags::KEY)]),
    };
    let start = Concat(vec![key, Literal([tags.after_key, line_break].concat())]);
    Entry { start: rules.lark.terminal(&start), if_more, if_last }
}
