//! The regular expressions that our patterns stand for, as a hub's `tokenizer.json` spells them.

use super::classes::DEEPSEEK_LETTERS;
use crate::tokenizer::scheme::Scheme;

/// The split that a `ByteLevel` step makes by itself.
pub(crate) const GPT2: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)";

/// The split that a `Punctuation` step makes, if it keeps runs together.
pub(crate) const PUNCTUATION: &str = r"[\p{P}\$\+<=>\^~\|`]+";

const LLAMA3: &str = r"<C>|<P>\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>";
const QWEN2: &str = r"<C>|<P>\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>";
const GPT4O: &str = r"<P><U>*<L>+<C>?|<P><U>+<L>*<C>?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|<W>";
const DEEPSEEK3: &str = r"<D>| ?[\p{P}\p{S}]+[\r\n]*|<W>";
const BLOOM: &str = r" ?[^(\s|.,!?…。，、।۔،)]+";
const DEEPSEEK_CJK: &str = "[\u{4E00}-\u{9FA5}\u{800}-\u{4E00}\u{AC00}-\u{D7FF}]+";

/// Values of `tokenizer.ggml.pre`, each with its expressions in order.
#[rustfmt::skip]
const EXPRESSIONS: &[(&str, &[&str])] = &[
    ("gpt-2", &[GPT2]),
    ("smollm", &[r"\p{N}", GPT2]),
    ("default", &[r"[\p{P}\$\+<=>\^~\|]+", GPT2, r"\p{N}+", "[0-9][0-9][0-9]"]),
    ("falcon", &[PUNCTUATION, GPT2, "[0-9][0-9][0-9]"]),
    ("chameleon", &[
        "<sentinel:[0-9]+>", "(IMGIMG)((A|B|C|D|E|F|G|H|I){1,4})Z", r"([\t\n]|    |  )", r"\p{N}",
        r"[\p{P}!-/:-@\[-`{-~]", GPT2,
    ]),
    ("llama-bpe", &[LLAMA3]),
    ("dbrx", &[LLAMA3]),
    ("minicpm5", &[r"\p{N}{1,3}", r"<C>|<P>\p{L}+|\p{N}+| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>"]),
    ("jais-2", &[concat!(
        r"<C>|<P>\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s{512}(?!\S)|",
        r"\s{256}(?!\S)|\s{128}(?!\S)|\s{64}(?!\S)|\s{32}(?!\S)|\s{16}(?!\S)|\s{8}(?!\S)|",
        r"\s{4}(?!\S)|\s{1,2}(?!\S)|\s{1}",
    )]),
    ("qwen2", &[QWEN2]),
    ("laguna", &[r"[^\n]+|[\n]+", QWEN2]),
    ("bailingmoe", &[concat!(
        r"'(?i:[sdmt]|ll|ve|re)|<P>+\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]++[\r\n]*|",
        r"\s*[\r\n]|\s+(?!\S)|\s+",
    )]),
    ("seed-coder", &[r"<C>|<P>\p{L}+|\p{N}{1}| ?[^\s\p{L}\p{N}\r\n]+|<W>"]),
    ("ufakzeka", &[r"<P>\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>"]),
    ("qwen35", &[r"<C>|<P>[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|<W>"]),
    ("exaone-moe", &[concat!(
        r"<C>|<P>(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]?|",
        r"\s*[\r\n]|\s+(?!\S)|\s+",
    )]),
    ("tekken", &[r"<P><U>*<L>+|<P><U>+<L>*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|<W>"]),
    ("gpt-4o", &[GPT4O]),
    ("tiny_aya", &[r"\d{1,3}(?=(?:\d{3})*\b)", GPT4O]),
    ("youtu", &[
        "[\u{AC00}-\u{D7A3}\u{3131}-\u{318E}]+|[！…“”‘’—：；，\u{3001}-\u{303F}\u{FE30}-\u{FE4F}]+|\
         [\u{3105}-\u{312F}]+|<J>",
        r"<P><U>*<L>+<C>?|<P><U>+<L>*<C>?|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|<W>",
    ]),
    ("kimi-k2", &[concat!(
        r"[\p{Han}]+|<P><U-Han>*<L-Han>+<C>?|<P><U-Han>+<L-Han>*<C>?|\p{N}{1,3}|",
        r" ?[^\s\p{L}\p{N}]+[\r\n]*|<W>",
    )]),
    ("deepseek-llm", &[
        r"[\r\n]", r"\s?[<cased>]+", "\\s?[!-/:-~！-／：-～‘-‟\u{3000}-。]+", r"\s+$", DEEPSEEK_CJK,
        r"\p{N}+",
    ]),
    ("deepseek-coder", &[r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", DEEPSEEK_CJK, r"\p{N}"]),
    ("deepseek-v3", &[r"\p{N}{1,3}", "<J>", DEEPSEEK3]),
    ("spark2_5", &[r"\p{N}{1,3}", "<J>", r"<D>| ?[\p{P}\p{S}]+|[\r\n]|\s+(?!\S)|\s+", r"\p{N}"]),
    ("afmoe", &[
        r"\d{1,3}(?=(?:\d{3})*(?!\d))",
        "[\u{4E00}-\u{9FFF}\u{3400}-\u{4DBF}\u{8C48}-\u{FAFF}\u{3040}-\u{309F}\u{30A0}-\u{30FF}\
         \u{FF65}-\u{FF9F}\u{2F00}-\u{2FDF}\u{E40}-\u{E7F}\u{E80}-\u{EFF}\u{1780}-\u{17FF}\
         \u{1000}-\u{109F}\u{AA60}-\u{AA7F}\u{A9E0}-\u{A9FF}\u{AC00}-\u{D7AF}\u{1100}-\u{11FF}]+",
        DEEPSEEK3,
    ]),
    ("bloom", &[BLOOM]),
    ("viking", &[BLOOM, r"\p{N}"]),
    ("superbpe", &[r"\p{N}+", r"(?=(\d{3})+(?!\d))"]),
];

const CONTRACTION: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";

/// The parts that many expressions share.
const SHORT_FORMS: &[(&str, &str)] = &[
    ("<C>", CONTRACTION),
    ("<P>", r"[^\r\n\p{L}\p{N}]?"),
    ("<U>", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"),
    ("<L>", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"),
    ("<U-Han>", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"),
    ("<L-Han>", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"),
    ("<W>", r"\s*[\r\n]+|\s+(?!\S)|\s+"),
    ("<J>", "[\u{4E00}-\u{9FA5}\u{3040}-\u{309F}\u{30A0}-\u{30FF}]+"),
    (
        "<D>",
        r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"##,
    ),
];

/// Other ways to write the same thing, and the way that the table has.
const SYNONYMS: &[(&str, &str)] = &[
    ("\r", r"\r"),
    ("\n", r"\n"),
    ("\t", r"\t"),
    ("(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])", CONTRACTION),
];

fn replace_all(text: &str, pairs: &[(&str, &str)]) -> String {
    pairs.iter().fold(text.into(), |text, (from, to)| text.replace(from, to))
}

fn expand(expression: &str) -> String {
    let spell = |&(first, last): &(u32, u32)| match last - first {
        0 => vec![first],
        1 => vec![first, last],
        _ => vec![first, '-'.into(), last],
    };
    let cased: String =
        DEEPSEEK_LETTERS.iter().flat_map(spell).filter_map(char::from_u32).collect();
    replace_all(expression, SHORT_FORMS).replace("<cased>", &cased)
}

/// The value of `tokenizer.ggml.pre` for a tokenizer that splits by `expressions`, in order.
/// `whole_words` is its `ignore_merges`, which decides between names that split alike.
pub(crate) fn pattern_name(expressions: &[&str], whole_words: bool) -> Option<&'static str> {
    let given = Vec::from_iter(expressions.iter().map(|it| replace_all(it, SYNONYMS)));
    let splits_alike = |known: &[&str]| Vec::from_iter(known.iter().map(|it| expand(it))) == given;
    let names = EXPRESSIONS.iter().filter(|(_, known)| splits_alike(known)).map(|(name, _)| *name);
    names.min_by_key(|name| Scheme::named(name).is_ok_and(|it| it.whole_words != whole_words))
}

#[cfg(test)]
mod tests {
    use fancy_regex::Regex;

    use super::*;
    use crate::tokenizer::split::split;

    /// The matches in a text, and the gaps between them.
    fn isolate<'t>(engine: &Regex, text: &'t str) -> Vec<&'t str> {
        let matches = engine.find_iter(text).map(Result::unwrap);
        let cuts = matches.flat_map(|found| [found.start(), found.end()]);
        let cuts = Vec::from_iter([0].into_iter().chain(cuts).chain([text.len()]));
        cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]).filter(|it| !it.is_empty()).collect()
    }

    /// Checks every name on each of `texts`.
    fn assert_split_alike(texts: &[String]) {
        for (name, expressions) in EXPRESSIONS {
            let engines =
                Vec::from_iter(expressions.iter().map(|it| Regex::new(&expand(it)).unwrap()));
            for text in texts {
                let expected = engines.iter().fold(vec![text.as_str()], |pieces, engine| {
                    pieces.into_iter().flat_map(|piece| isolate(engine, piece)).collect()
                });
                let mut words = Vec::new();
                let mut keep = |word: &str| {
                    words.push(word.to_owned());
                    Ok(())
                };
                split(Scheme::named(name).unwrap().steps, text, &mut keep).unwrap();
                assert_eq!(words, expected, "{name} on {text:?}");
            }
        }
    }

    #[test]
    fn patterns_split_as_a_regex_engine_does() {
        // One of every class that some pattern tells apart.
        let atoms = "a|Z|é|É|ǅ|ʰ|中|々|〇|あ|한|ㄅ|ก|\u{301}|7|42|365|٤|½|Ⅻ| | |  |\t|\n|\r|\u{a0}|\
                     \u{3000}|'|'s|'LL|'re|/|.|(|_|$|`|。|！|—|€|😀|\0|<sentinel:1|>|IMGIMGAB";
        let atoms: Vec<&str> = atoms.split('|').collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || (0..12).map(|_| atoms[random.usize(..atoms.len())]).collect();
        let mut texts = Vec::from_iter((0..300).map(|_| text()));
        texts.extend([3, 8, 1100].map(|length| format!("a{0}b\n{0}", " ".repeat(length))));
        texts.push("1234567 x1234567y 1234½ ١٢٣٤ <sentinel:12> IMGIMGABZ IMGIMGABCDEZ".into());
        assert_split_alike(&texts);
    }

    #[test]
    fn ranges_end_where_the_expressions_say() {
        let spelled = EXPRESSIONS.iter().flat_map(|(_, all)| all.iter().map(|it| expand(it)));
        let mut ends = Vec::from_iter(spelled.collect::<String>().chars().map(u32::from));
        ends.sort_unstable();
        ends.dedup();
        let around = |&end: &u32| (end - 1..=end + 1).filter_map(char::from_u32).collect();
        assert_split_alike(&Vec::from_iter(ends.iter().map(around)));
    }

    #[test]
    fn expressions_lead_back_to_their_name() {
        for (name, expressions) in EXPRESSIONS {
            let spelled = Vec::from_iter(expressions.iter().map(|it| expand(it)));
            let spelled = Vec::from_iter(spelled.iter().map(String::as_str));
            let whole_words = Scheme::named(name).unwrap().whole_words;
            assert_eq!(pattern_name(&spelled, whole_words), Some(*name));
        }
        let with_line_ends = expand(QWEN2).replace(r"\r\n", "\r\n");
        assert_eq!(pattern_name(&[&with_line_ends], false), Some("qwen2"));
        assert_eq!(pattern_name(&[r"\w+"], false), None);
    }
}
