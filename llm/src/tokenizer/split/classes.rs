//! The classes of characters that the patterns tell apart.

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};
use unicode_script::{Script, UnicodeScript};

/// `\p{L}`
pub(super) fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic()
        || !c.is_ascii() && c.general_category_group() == GeneralCategoryGroup::Letter
}

/// `\p{M}`
pub(super) fn is_mark(c: char) -> bool {
    !c.is_ascii() && c.general_category_group() == GeneralCategoryGroup::Mark
}

/// `\p{N}`
pub(super) fn is_number(c: char) -> bool {
    c.is_numeric()
}

/// `\d`
pub(super) fn is_digit(c: char) -> bool {
    is_number(c) && c.general_category() == GeneralCategory::DecimalNumber
}

/// `\w`
pub(super) fn is_word(c: char) -> bool {
    c.is_alphabetic()
        || is_mark(c)
        || is_digit(c)
        || c.general_category() == GeneralCategory::ConnectorPunctuation
}

/// `\p{P}`
pub(super) fn is_punctuation(c: char) -> bool {
    c.general_category_group() == GeneralCategoryGroup::Punctuation
}

/// `\p{P}`, and the symbols that ASCII counts as punctuation.
pub(super) fn is_any_punctuation(c: char) -> bool {
    c.is_ascii_punctuation() || !c.is_ascii() && is_punctuation(c)
}

/// `[\p{P}\p{S}]`
pub(super) fn is_punctuation_or_symbol(c: char) -> bool {
    use GeneralCategoryGroup::{Punctuation, Symbol};
    c.is_ascii_punctuation()
        || !c.is_ascii() && matches!(c.general_category_group(), Punctuation | Symbol)
}

/// `[^\s\p{L}\p{N}]`
pub(super) fn is_other(c: char) -> bool {
    !c.is_whitespace() && !is_letter(c) && !is_number(c)
}

/// `[\r\n]`
pub(super) fn is_line_end(c: char) -> bool {
    matches!(c, '\r' | '\n')
}

/// `<U>` is `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`.
pub(super) fn may_be_upper(c: char) -> bool {
    is_mark(c) || is_letter(c) && c.general_category() != GeneralCategory::LowercaseLetter
}

/// `<L>` is `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`.
pub(super) fn may_be_lower(c: char) -> bool {
    use GeneralCategory::{TitlecaseLetter, UppercaseLetter};
    is_mark(c) || is_letter(c) && !matches!(c.general_category(), UppercaseLetter | TitlecaseLetter)
}

/// `\p{Han}`
pub(super) fn is_han(c: char) -> bool {
    !c.is_ascii() && c.script() == Script::Han
}

/// The first and last code points of ranges, in ascending order.
pub(super) type Ranges = [(u32, u32)];

pub(super) fn is_in(ranges: &Ranges, c: char) -> bool {
    let next = ranges.partition_point(|&(_, last)| last < c.into());
    ranges.get(next).is_some_and(|&(first, _)| first <= c.into())
}

/// Kana, and the common Han characters.
pub(super) const KANA_AND_HAN: &Ranges = &[(0x3040, 0x30FF), (0x4E00, 0x9FA5)];

/// What DeepSeek's first tokenizers keep apart as CJK, which is most scripts from U+0800 on.
pub(super) const DEEPSEEK_CJK: &Ranges = &[(0x800, 0x9FA5), (0xAC00, 0xD7FF)];

/// What DeepSeek LLM takes for punctuation. It includes A to Z, which are split off first.
#[rustfmt::skip]
pub(super) const DEEPSEEK_PUNCTUATION: &Ranges = &[
    (0x21, 0x2F), (0x3A, 0x7E), (0x2018, 0x201F), (0x3000, 0x3002), (0xFF01, 0xFF0F),
    (0xFF1A, 0xFF5E),
];

/// What DeepSeek LLM takes for letters: those that had a case in the Unicode of its day.
#[rustfmt::skip]
pub(super) const DEEPSEEK_LETTERS: &Ranges = &[
    (0x41, 0x5A), (0x61, 0x7A), (0xB5, 0xB5), (0xC0, 0xD6), (0xD8, 0xF6), (0xF8, 0x1BA),
    (0x1BC, 0x1BF), (0x1C4, 0x293), (0x295, 0x2AF), (0x370, 0x373), (0x376, 0x377), (0x37B, 0x37D),
    (0x37F, 0x37F), (0x386, 0x386), (0x388, 0x38A), (0x38C, 0x38C), (0x38E, 0x3A1), (0x3A3, 0x3F5),
    (0x3F7, 0x481), (0x48A, 0x52F), (0x531, 0x556), (0x10A0, 0x10C5), (0x13A0, 0x13F5),
    (0x13F8, 0x13FD), (0x1C90, 0x1CBA), (0x1CBD, 0x1CBF), (0x1D00, 0x1D2B), (0x1D6B, 0x1D77),
    (0x1D79, 0x1D9A), (0x1E00, 0x1F15), (0x1F18, 0x1F1D), (0x1F20, 0x1F45), (0x1F48, 0x1F4D),
    (0x1F50, 0x1F57), (0x1F59, 0x1F59), (0x1F5B, 0x1F5B), (0x1F5D, 0x1F5D), (0x1F5F, 0x1F7D),
    (0x1F80, 0x1FB4), (0x1FB6, 0x1FBC), (0x1FBE, 0x1FBE), (0x1FC2, 0x1FC4), (0x1FC6, 0x1FCC),
    (0x1FD0, 0x1FD3), (0x1FD6, 0x1FDB), (0x1FE0, 0x1FEC), (0x1FF2, 0x1FF4), (0x1FF6, 0x1FFC),
    (0x2102, 0x2102), (0x2107, 0x2107), (0x210A, 0x2113), (0x2115, 0x2115), (0x2119, 0x211D),
    (0x2124, 0x2124), (0x2126, 0x2126), (0x2128, 0x2128), (0x212A, 0x212D), (0x212F, 0x2134),
    (0x2139, 0x2139), (0x213C, 0x213F), (0x2145, 0x2149), (0x214E, 0x214E), (0x2183, 0x2184),
    (0x2C00, 0x2C7B), (0x2C7E, 0x2CE4), (0x2CEB, 0x2CEE), (0x2CF2, 0x2CF3), (0xA640, 0xA66D),
    (0xA680, 0xA69B), (0xA722, 0xA76F), (0xA771, 0xA787), (0xA78B, 0xA78E), (0xAB70, 0xABBF),
    (0xFB00, 0xFB06), (0xFB13, 0xFB17), (0xFF21, 0xFF3A), (0xFF41, 0xFF5A), (0x10400, 0x1044F),
    (0x104B0, 0x104D3), (0x104D8, 0x104FB), (0x10C80, 0x10CB2), (0x10CC0, 0x10CF2),
    (0x118A0, 0x118DF), (0x1E900, 0x1E943),
];

/// The scripts of East and South-East Asia that AFMoE keeps apart.
#[rustfmt::skip]
pub(super) const AFMOE_SCRIPTS: &Ranges = &[
    (0xE40, 0xEFF), (0x1000, 0x109F), (0x1100, 0x11FF), (0x1780, 0x17FF), (0x2F00, 0x2FDF),
    (0x3040, 0x30FF), (0x3400, 0x4DBF), (0x4E00, 0xFAFF), (0xFF65, 0xFF9F),
];

pub(super) const HANGUL: &Ranges = &[(0x3131, 0x318E), (0xAC00, 0xD7A3)];

pub(super) const BOPOMOFO: &Ranges = &[(0x3105, 0x312F)];

#[rustfmt::skip]
pub(super) const CJK_PUNCTUATION: &Ranges = &[
    (0x2014, 0x2014), (0x2018, 0x2019), (0x201C, 0x201D), (0x2026, 0x2026), (0x3001, 0x303F),
    (0xFE30, 0xFE4F), (0xFF01, 0xFF01), (0xFF0C, 0xFF0C), (0xFF1A, 0xFF1B),
];
