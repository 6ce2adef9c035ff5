//! The patterns that cut text into words, which merges never cross.
//!
//! Each function stands for the regular expression above it: it matches at the start of a text and
//! returns the rest. Compiling those expressions would take longer than loading a vocabulary, and
//! their look-ahead needs a backtracking engine, which gives up on long runs of spaces.

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

pub(super) type Pattern = fn(&str) -> Option<&str>;

/// `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
pub(super) fn gpt2(text: &str) -> Option<&str> {
    let after_space = text.strip_prefix(' ').unwrap_or(text);
    contraction(text, |given, ending| given == ending)
        .or_else(|| one_or_more(after_space, is_letter))
        .or_else(|| one_or_more(after_space, is_number))
        .or_else(|| one_or_more(after_space, is_symbol))
        .or_else(|| spaces(text))
}

/// `<C>|<P>\p{L}+|\p{N}{1,DIGITS}| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>`
pub(super) fn llama3<const DIGITS: usize>(text: &str) -> Option<&str> {
    contraction(text, str::eq_ignore_ascii_case)
        .or_else(|| prefixed(text, |text| one_or_more(text, is_letter)))
        .or_else(|| numbers::<DIGITS>(text))
        .or_else(|| symbols(text, is_symbol, &['\r', '\n']))
        .or_else(|| lines_or_spaces(text))
}

/// `<C>|<P>[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|<W>`
pub(super) fn qwen35(text: &str) -> Option<&str> {
    contraction(text, str::eq_ignore_ascii_case)
        .or_else(|| prefixed(text, |text| one_or_more(text, |c| is_letter(c) || is_mark(c))))
        .or_else(|| numbers::<1>(text))
        .or_else(|| symbols(text, |c| is_symbol(c) && !is_mark(c), &['\r', '\n']))
        .or_else(|| lines_or_spaces(text))
}

/// `<P><U>*<L>+|<P><U>+<L>*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|<W>`
pub(super) fn tekken(text: &str) -> Option<&str> {
    cased_word(text)
        .or_else(|| numbers::<1>(text))
        .or_else(|| symbols(text, is_symbol, &['\r', '\n', '/']))
        .or_else(|| lines_or_spaces(text))
}

/// `<P><U>*<L>+<C>?|<P><U>+<L>*<C>?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|<W>`
pub(super) fn gpt4o(text: &str) -> Option<&str> {
    cased_word(text)
        .map(|rest| contraction(rest, str::eq_ignore_ascii_case).unwrap_or(rest))
        .or_else(|| numbers::<3>(text))
        .or_else(|| symbols(text, is_symbol, &['\r', '\n', '/']))
        .or_else(|| lines_or_spaces(text))
}

/// `\p{N}{1,MOST}`
pub(super) fn numbers<const MOST: usize>(text: &str) -> Option<&str> {
    let run = text.chars().take(MOST).take_while(|&c| is_number(c));
    let length: usize = run.map(char::len_utf8).sum();
    (length > 0).then(|| &text[length..])
}

/// `[0-9][0-9][0-9]`
pub(super) fn three_digits(text: &str) -> Option<&str> {
    let (digits, rest) = text.split_at_checked(3)?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(rest)
}

/// `[\p{P}$+<=>^~|]+`
pub(super) fn punctuation(text: &str) -> Option<&str> {
    one_or_more(text, |c| {
        "$+<=>^~|".contains(c) || c.general_category_group() == GeneralCategoryGroup::Punctuation
    })
}

/// `\n+`
pub(super) fn newlines(text: &str) -> Option<&str> {
    one_or_more(text, |c| c == '\n')
}

/// `<C>` is `(?i:'s|'t|'re|'ve|'m|'ll|'d)`.
fn contraction(text: &str, is_same: fn(&str, &str) -> bool) -> Option<&str> {
    let text = text.strip_prefix('\'')?;
    ["s", "t", "re", "ve", "m", "ll", "d"].into_iter().find_map(|ending| {
        let (given, rest) = text.split_at_checked(ending.len())?;
        is_same(given, ending).then_some(rest)
    })
}

/// `<P>` is `[^\r\n\p{L}\p{N}]?`.
fn prefixed(text: &str, word: Pattern) -> Option<&str> {
    let is_prefix = |c| !matches!(c, '\r' | '\n') && !is_letter(c) && !is_number(c);
    text.strip_prefix(is_prefix).and_then(word).or_else(|| word(text))
}

/// `<P><U>*<L>+|<P><U>+<L>*`
fn cased_word(text: &str) -> Option<&str> {
    let ending_in_lower: Pattern = |text| {
        let rest = text.trim_start_matches(may_be_upper);
        one_or_more(rest, may_be_lower).or_else(|| {
            let upper = &text[..text.len() - rest.len()];
            let length = upper.trim_end_matches(|c| !may_be_lower(c)).len();
            (length > 0).then(|| &text[length..])
        })
    };
    prefixed(text, ending_in_lower)
        .or_else(|| prefixed(text, |text| one_or_more(text, may_be_upper)))
}

/// ` ?[SYMBOL]+[ENDINGS]*`
fn symbols<'t>(text: &'t str, is_symbol: fn(char) -> bool, endings: &[char]) -> Option<&'t str> {
    let rest = one_or_more(text.strip_prefix(' ').unwrap_or(text), is_symbol)?;
    Some(rest.trim_start_matches(endings))
}

/// `<W>` is `\s*[\r\n]+|\s+(?!\S)|\s+`.
fn lines_or_spaces(text: &str) -> Option<&str> {
    let run = &text[..text.len() - text.trim_start().len()];
    run.rfind(['\r', '\n']).map(|last| &text[last + 1..]).or_else(|| spaces(text))
}

/// `\s+(?!\S)|\s+`: a run leaves its last space to the word that follows.
fn spaces(text: &str) -> Option<&str> {
    let rest = text.trim_start();
    let (last, _) = text[..text.len() - rest.len()].char_indices().next_back()?;
    Some(if rest.is_empty() || last == 0 { rest } else { &text[last..] })
}

fn one_or_more(text: &str, class: impl Fn(char) -> bool) -> Option<&str> {
    let rest = text.trim_start_matches(class);
    (rest.len() < text.len()).then_some(rest)
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic()
        || !c.is_ascii() && c.general_category_group() == GeneralCategoryGroup::Letter
}

fn is_mark(c: char) -> bool {
    !c.is_ascii() && c.general_category_group() == GeneralCategoryGroup::Mark
}

fn is_number(c: char) -> bool {
    c.is_numeric()
}

fn is_symbol(c: char) -> bool {
    !c.is_whitespace() && !is_letter(c) && !is_number(c)
}

/// `<U>` is `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`.
fn may_be_upper(c: char) -> bool {
    is_mark(c) || is_letter(c) && c.general_category() != GeneralCategory::LowercaseLetter
}

/// `<L>` is `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`.
fn may_be_lower(c: char) -> bool {
    use GeneralCategory::{TitlecaseLetter, UppercaseLetter};
    is_mark(c) || is_letter(c) && !matches!(c.general_category(), UppercaseLetter | TitlecaseLetter)
}
