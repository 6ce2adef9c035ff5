//! A schema's `pattern`, as a regular expression over a string as it is written.
//!
//! Look-arounds, word boundaries and back-references are relaxed, so more strings may match.

use fancy_regex::{Assertion, Expr};
use llguidance::derivre::RegexAst::{self, Concat, EmptyString, Or, Repeat};
use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Look};

use super::Quoting;
use crate::grammar::regex::UNBOUNDED;

/// Spelling out the escapes of one range of characters takes about this many words.
const STEPS_PER_RANGE: usize = 16;

/// `None` if it is not a pattern, which the validator reports.
pub(super) fn regex(source: &str, quoting: Quoting) -> Option<RegexAst> {
    let (mut tree, mut relaxed) = (parse(source)?, String::new());
    relax(&mut tree);
    tree.to_str(&mut relaxed, 0);
    Some(search(&regex_syntax::parse(&relaxed).ok()?, quoting, true, true))
}

/// The steps that [`regex`] takes.
pub(super) fn written_size(source: &str) -> usize {
    size(source, false).saturating_mul(STEPS_PER_RANGE)
}

/// The states of the validator's automaton, which copies whatever is repeated.
pub(super) fn compiled_size(source: &str) -> usize {
    size(source, true)
}

fn size(source: &str, counts_copies: bool) -> usize {
    fn ranges(tree: &Expr, counts_copies: bool) -> usize {
        let parts = tree.children_iter().map(|part| ranges(part, counts_copies));
        let parts = parts.fold(1, usize::saturating_add);
        match tree {
            Expr::Repeat { lo, hi, .. } if counts_copies => {
                parts.saturating_mul(if *hi == usize::MAX { *lo.max(&1) } else { *hi })
            }
            Expr::Delegate { inner, .. } => {
                let class = regex_syntax::parse(inner).ok().and_then(|hir| class(&hir));
                class.map_or(1, |class| class.ranges().len())
            }
            _ => parts,
        }
    }
    // Parsing is itself slow on a long pattern.
    const LONGEST: usize = 16 << 10;
    if source.len() > LONGEST {
        return usize::MAX;
    }
    parse(source).map_or(source.len(), |tree| ranges(&tree, counts_copies))
}

/// Reads ECMA-262's syntax just as the validator does.
fn parse(source: &str) -> Option<Expr> {
    Some(Expr::parse_tree(&jsonschema_regex::to_rust_regex(source).ok()?).ok()?.expr)
}

fn relax(tree: &mut Expr) {
    let replacement = match tree {
        Expr::Concat(_) | Expr::Alt(_) | Expr::Group(_) | Expr::Repeat { .. } => {
            return tree.children_iter_mut().for_each(relax);
        }
        Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => return,
        Expr::Assertion(Assertion::StartText | Assertion::EndText) => return,
        Expr::Empty | Expr::Assertion(_) | Expr::LookAround(..) => "(?:)",
        _ => "(?s:.*)",
    };
    *tree = Expr::Delegate { inner: replacement.into(), casei: false };
}

/// A pattern may match anywhere. So any text may come before the part that `is_first`, and after
/// the part that `is_last`, unless that part is an anchor.
fn search(hir: &Hir, quoting: Quoting, mut is_first: bool, mut is_last: bool) -> RegexAst {
    let own = match hir.kind() {
        HirKind::Capture(group) => return search(&group.sub, quoting, is_first, is_last),
        HirKind::Alternation(parts) => {
            return Or(parts.iter().map(|it| search(it, quoting, is_first, is_last)).collect());
        }
        HirKind::Concat(parts) => {
            let last = parts.len() - 1;
            let part = |(at, hir)| search(hir, quoting, is_first && at == 0, is_last && at == last);
            return Concat(parts.iter().enumerate().map(part).collect());
        }
        HirKind::Look(look) => {
            is_first &= *look != Look::Start;
            is_last &= *look != Look::End;
            EmptyString
        }
        HirKind::Empty => EmptyString,
        HirKind::Literal(bytes) => {
            let characters = String::from_utf8_lossy(&bytes.0);
            Concat(characters.chars().map(|character| quoting.character(character)).collect())
        }
        HirKind::Class(_) => quoting.class(&class(hir).unwrap_or_else(ClassUnicode::empty)),
        HirKind::Repetition(it) => Repeat(
            search(&it.sub, quoting, false, false).into(),
            it.min,
            it.max.unwrap_or(UNBOUNDED),
        ),
    };
    let any = |is_open: bool| is_open.then(|| Repeat(quoting.any_character().into(), 0, UNBOUNDED));
    Concat([any(is_first), Some(own), any(is_last)].into_iter().flatten().collect())
}

fn class(hir: &Hir) -> Option<ClassUnicode> {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class.clone()),
        HirKind::Class(Class::Bytes(class)) => class.to_unicode_class(),
        _ => None,
    }
}
