//! Each function stands for the regular expression above it: it matches at the start of a text and
//! returns the rest. `<C>` and the like are short forms, which [`super::expressions`] spells out.

use std::iter::successors;

use super::classes::*;

pub type Pattern = fn(&str) -> Option<&str>;

/// `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
pub fn gpt2(text: &str) -> Option<&str> {
    let after_space = text.strip_prefix(' ').unwrap_or(text);
    ending(text, |given, ending| given == ending)
        .or_else(|| one_or_more(after_space, is_letter))
        .or_else(|| one_or_more(after_space, is_number))
        .or_else(|| one_or_more(after_space, is_other))
        .or_else(|| spaces(text))
}

/// `<C>|<P>\p{L}+|\p{N}{1,DIGITS}| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>`
pub fn llama3<const DIGITS: usize>(text: &str) -> Option<&str> {
    contraction(text).or_else(|| without_contractions::<DIGITS>(text))
}

/// `<P>\p{L}+|\p{N}{1,DIGITS}| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>`
pub fn without_contractions<const DIGITS: usize>(text: &str) -> Option<&str> {
    prefixed(text, |text| one_or_more(text, is_letter))
        .or_else(|| numbers::<DIGITS>(text))
        .or_else(|| symbols(text, is_other, &['\r', '\n']))
        .or_else(|| lines_or_spaces(text))
}

/// `<C>|<P>\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|<W>`
pub fn seed_coder(text: &str) -> Option<&str> {
    contraction(text)
        .or_else(|| prefixed(text, |text| one_or_more(text, is_letter)))
        .or_else(|| numbers::<1>(text))
        .or_else(|| symbols(text, is_other, &[]))
        .or_else(|| lines_or_spaces(text))
}

/// `<C>|<P>[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|<W>`
pub fn qwen35(text: &str) -> Option<&str> {
    contraction(text)
        .or_else(|| prefixed(text, letters_and_marks))
        .or_else(|| numbers::<1>(text))
        .or_else(|| symbols(text, |c| is_other(c) && !is_mark(c), &['\r', '\n']))
        .or_else(|| lines_or_spaces(text))
}

/// `<C>|<P>(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]?|<W>`
pub fn exaone_moe(text: &str) -> Option<&str> {
    let word: Pattern = |text| letters_and_marks(text).filter(|_| text.starts_with(is_letter));
    contraction(text)
        .or_else(|| successors(prefixed(text, word), |&rest| word(rest.strip_prefix(' ')?)).last())
        .or_else(|| numbers::<1>(text))
        .or_else(|| {
            let rest = symbols(text, is_other, &[])?;
            Some(rest.strip_prefix(['\r', '\n', '/']).unwrap_or(rest))
        })
        .or_else(|| lines_or_spaces(text))
}

/// `<P><U>*<L>+|<P><U>+<L>*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|<W>`
pub fn tekken(text: &str) -> Option<&str> {
    cased_word(text, |_| true)
        .or_else(|| numbers::<1>(text))
        .or_else(|| symbols(text, is_other, &['\r', '\n', '/']))
        .or_else(|| lines_or_spaces(text))
}

/// `<P><U>*<L>+<C>?|<P><U>+<L>*<C>?|\p{N}{1,DIGITS}| ?[^\s\p{L}\p{N}]+[\r\n/]*|<W>`
pub fn gpt4o<const DIGITS: usize>(text: &str) -> Option<&str> {
    cased_word(text, |_| true)
        .map(|rest| contraction(rest).unwrap_or(rest))
        .or_else(|| numbers::<DIGITS>(text))
        .or_else(|| symbols(text, is_other, &['\r', '\n', '/']))
        .or_else(|| lines_or_spaces(text))
}

/// `\p{Han}+|<P><U>*<L>+<C>?|<P><U>+<L>*<C>?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>`, where
/// `<U>` and `<L>` hold no Han.
pub fn kimi(text: &str) -> Option<&str> {
    one_or_more(text, is_han)
        .or_else(|| cased_word(text, |c| !is_han(c)).map(|rest| contraction(rest).unwrap_or(rest)))
        .or_else(|| numbers::<3>(text))
        .or_else(|| symbols(text, is_other, &['\r', '\n']))
        .or_else(|| lines_or_spaces(text))
}

/// `<D>| ?[\p{P}\p{S}]+[\r\n]*|<W>`
pub fn deepseek3(text: &str) -> Option<&str> {
    deepseek3_word(text)
        .or_else(|| symbols(text, is_punctuation_or_symbol, &['\r', '\n']))
        .or_else(|| lines_or_spaces(text))
}

/// `<D>| ?[\p{P}\p{S}]+|[\r\n]|\s+(?!\S)|\s+`
pub fn spark(text: &str) -> Option<&str> {
    deepseek3_word(text)
        .or_else(|| symbols(text, is_punctuation_or_symbol, &[]))
        .or_else(|| line_end(text))
        .or_else(|| spaces(text))
}

/// ` ?[^(\s|.,!?…。，、।۔،)]+`
pub fn bloom(text: &str) -> Option<&str> {
    symbols(text, |c| !c.is_whitespace() && !"(|.,!?…。，、।۔،)".contains(c), &[])
}

/// `\s?\p{L}+`
pub fn spaced_letters(text: &str) -> Option<&str> {
    spaced(text, is_letter)
}

/// `\s?\p{P}+`
pub fn spaced_punctuation(text: &str) -> Option<&str> {
    spaced(text, is_punctuation)
}

/// `\s?[DEEPSEEK_LETTERS]+`
pub fn deepseek_letters(text: &str) -> Option<&str> {
    spaced(text, |c| is_in(DEEPSEEK_LETTERS, c))
}

/// `\s?[DEEPSEEK_PUNCTUATION]+`
pub fn deepseek_punctuation(text: &str) -> Option<&str> {
    spaced(text, |c| is_in(DEEPSEEK_PUNCTUATION, c))
}

/// `[DEEPSEEK_CJK]+`
pub fn deepseek_cjk(text: &str) -> Option<&str> {
    run_in(text, DEEPSEEK_CJK)
}

/// `[KANA_AND_HAN]+`
pub fn kana_and_han(text: &str) -> Option<&str> {
    run_in(text, KANA_AND_HAN)
}

/// `[AFMOE_SCRIPTS]+`
pub fn afmoe_scripts(text: &str) -> Option<&str> {
    run_in(text, AFMOE_SCRIPTS)
}

/// `[HANGUL]+|[CJK_PUNCTUATION]+|[BOPOMOFO]+|[KANA_AND_HAN]+`
pub fn youtu_scripts(text: &str) -> Option<&str> {
    [HANGUL, CJK_PUNCTUATION, BOPOMOFO, KANA_AND_HAN].iter().find_map(|class| run_in(text, class))
}

/// `<sentinel:[0-9]+>|IMGIMG[A-I]{1,4}Z`
pub fn chameleon_markers(text: &str) -> Option<&str> {
    if let Some(number) = text.strip_prefix("<sentinel:") {
        return one_or_more(number, |c| c.is_ascii_digit())?.strip_prefix('>');
    }
    up_to(4, text.strip_prefix("IMGIMG")?, |c| matches!(c, 'A'..='I'))?.strip_prefix('Z')
}

/// `[\t\n]| {4}| {2}`
pub fn indentation(text: &str) -> Option<&str> {
    ["\t", "\n", "    ", "  "].iter().find_map(|unit| text.strip_prefix(unit))
}

/// `\p{N}{1,MOST}`
pub fn numbers<const MOST: usize>(text: &str) -> Option<&str> {
    up_to(MOST, text, is_number)
}

/// `\p{N}+`
pub fn whole_number(text: &str) -> Option<&str> {
    one_or_more(text, is_number)
}

/// `[0-9][0-9][0-9]`
pub fn three_digits(text: &str) -> Option<&str> {
    let (digits, rest) = text.split_at_checked(3)?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(rest)
}

/// ``[\p{P}$+<=>^~|`]``
pub fn punctuation_mark(text: &str) -> Option<&str> {
    text.strip_prefix(is_any_punctuation)
}

/// ``[\p{P}$+<=>^~|`]+``
pub fn punctuation(text: &str) -> Option<&str> {
    one_or_more(text, is_any_punctuation)
}

/// `[\p{P}$+<=>^~|]+`
pub fn punctuation_but_backticks(text: &str) -> Option<&str> {
    one_or_more(text, |c| c != '`' && is_any_punctuation(c))
}

/// `[\r\n]`
pub fn line_end(text: &str) -> Option<&str> {
    text.strip_prefix(is_line_end)
}

/// `\n+`
pub fn newlines(text: &str) -> Option<&str> {
    one_or_more(text, |c| c == '\n')
}

/// `\S+`
pub fn non_spaces(text: &str) -> Option<&str> {
    one_or_more(text, |c| !c.is_whitespace())
}

/// `<C>` is `(?i:'s|'t|'re|'ve|'m|'ll|'d)`.
fn contraction(text: &str) -> Option<&str> {
    ending(text, str::eq_ignore_ascii_case)
}

fn ending(text: &str, is_same: fn(&str, &str) -> bool) -> Option<&str> {
    let text = text.strip_prefix('\'')?;
    ["s", "t", "re", "ve", "m", "ll", "d"].into_iter().find_map(|ending| {
        let (given, rest) = text.split_at_checked(ending.len())?;
        is_same(given, ending).then_some(rest)
    })
}

/// `<P>` is `[^\r\n\p{L}\p{N}]?`.
fn prefixed<'t>(text: &'t str, word: impl Fn(&'t str) -> Option<&'t str>) -> Option<&'t str> {
    let is_prefix = |c| !is_line_end(c) && !is_letter(c) && !is_number(c);
    text.strip_prefix(is_prefix).and_then(&word).or_else(|| word(text))
}

/// `<P><U>*<L>+|<P><U>+<L>*`, of the characters that `counts`.
fn cased_word<'t>(text: &'t str, counts: impl Fn(char) -> bool) -> Option<&'t str> {
    let (is_upper, is_lower) = (|c| may_be_upper(c) && counts(c), |c| may_be_lower(c) && counts(c));
    let ending_in_lower = |text: &'t str| {
        let rest = text.trim_start_matches(is_upper);
        one_or_more(rest, is_lower).or_else(|| {
            let upper = &text[..text.len() - rest.len()];
            let length = upper.trim_end_matches(|c| !is_lower(c)).len();
            (length > 0).then(|| &text[length..])
        })
    };
    prefixed(text, ending_in_lower).or_else(|| prefixed(text, |text| one_or_more(text, is_upper)))
}

/// `<D>` is `[[:punct:]][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+`.
fn deepseek3_word(text: &str) -> Option<&str> {
    let is_prefix = |c| !is_line_end(c) && !is_letter(c) && !is_punctuation_or_symbol(c);
    text.strip_prefix(|c: char| c.is_ascii_punctuation())
        .and_then(|rest| one_or_more(rest, |c| c.is_ascii_alphabetic()))
        .or_else(|| letters_and_marks(text.strip_prefix(is_prefix)?))
        .or_else(|| letters_and_marks(text))
}

/// `[\p{L}\p{M}]+`
fn letters_and_marks(text: &str) -> Option<&str> {
    one_or_more(text, |c| is_letter(c) || is_mark(c))
}

/// ` ?[SYMBOL]+[ENDINGS]*`
fn symbols<'t>(text: &'t str, is_symbol: fn(char) -> bool, endings: &[char]) -> Option<&'t str> {
    let rest = one_or_more(text.strip_prefix(' ').unwrap_or(text), is_symbol)?;
    Some(rest.trim_start_matches(endings))
}

/// `\s?[CLASS]+`
fn spaced(text: &str, class: fn(char) -> bool) -> Option<&str> {
    let after_space = text.strip_prefix(char::is_whitespace);
    after_space.and_then(|rest| one_or_more(rest, class)).or_else(|| one_or_more(text, class))
}

/// `<W>` is `\s*[\r\n]+|\s+(?!\S)|\s+`.
fn lines_or_spaces(text: &str) -> Option<&str> {
    let run = &text[..text.len() - text.trim_start().len()];
    run.rfind(is_line_end).map(|last| &text[last + 1..]).or_else(|| spaces(text))
}

/// `\s+(?!\S)|\s+`: a run leaves its last space to the word that follows.
fn spaces(text: &str) -> Option<&str> {
    let rest = text.trim_start();
    let (last, _) = text[..text.len() - rest.len()].char_indices().next_back()?;
    Some(if rest.is_empty() || last == 0 { rest } else { &text[last..] })
}

fn run_in<'t>(text: &'t str, class: &Ranges) -> Option<&'t str> {
    one_or_more(text, |c| is_in(class, c))
}

fn up_to(most: usize, text: &str, class: impl Fn(char) -> bool) -> Option<&str> {
    let length: usize = text.chars().take(most).take_while(|&c| class(c)).map(char::len_utf8).sum();
    (length > 0).then(|| &text[length..])
}

fn one_or_more(text: &str, class: impl Fn(char) -> bool) -> Option<&str> {
    let rest = text.trim_start_matches(class);
    (rest.len() < text.len()).then_some(rest)
}
