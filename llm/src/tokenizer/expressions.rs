//! The regular expressions that our patterns stand for, as a hub's `tokenizer.json` spells them.

use super::scheme::Scheme;

const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)";
const LLAMA3: &str = r"<C>|<P>\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>";

/// Values of `tokenizer.ggml.pre`, each with its expressions in order.
const EXPRESSIONS: &[(&str, &[&str])] = &[
    ("gpt-2", &[GPT2]),
    ("smollm", &[r"\p{N}", GPT2]),
    ("default", &[r"[\p{P}\$\+<=>\^~\|]+", GPT2, r"\p{N}+", "[0-9][0-9][0-9]"]),
    ("llama-bpe", &[LLAMA3]),
    ("dbrx", &[LLAMA3]),
    ("qwen2", &[r"<C>|<P>\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|<W>"]),
    ("qwen35", &[r"<C>|<P>[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|<W>"]),
    ("tekken", &[r"<P><U>*<L>+|<P><U>+<L>*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|<W>"]),
    ("gpt-4o", &[r"<P><U>*<L>+<C>?|<P><U>+<L>*<C>?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|<W>"]),
];

fn expand(expression: &str) -> String {
    expression
        .replace("<C>", "(?i:'s|'t|'re|'ve|'m|'ll|'d)")
        .replace("<P>", r"[^\r\n\p{L}\p{N}]?")
        .replace("<U>", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]")
        .replace("<L>", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]")
        .replace("<W>", r"\s*[\r\n]+|\s+(?!\S)|\s+")
}

/// The value of `tokenizer.ggml.pre` for a tokenizer that splits by `expressions`, in order.
/// `whole_words` is its `ignore_merges`, which decides between names that split alike.
pub(crate) fn pattern_name(expressions: &[&str], whole_words: bool) -> Option<&'static str> {
    let splits_alike =
        |known: &[&str]| known.iter().map(|short| expand(short)).eq(expressions.iter().copied());
    let names = EXPRESSIONS.iter().filter(|(_, known)| splits_alike(known)).map(|(name, _)| *name);
    names.min_by_key(|name| Scheme::named(name).is_ok_and(|it| it.whole_words != whole_words))
}

#[cfg(test)]
mod tests {
    use fancy_regex::Regex;

    use super::*;
    use crate::tokenizer::scheme::split;

    /// The matches in a text, and the gaps between them.
    fn isolate<'t>(engine: &Regex, text: &'t str) -> Vec<&'t str> {
        let matches = engine.find_iter(text).map(Result::unwrap);
        let cuts = matches.flat_map(|found| [found.start(), found.end()]);
        let cuts = Vec::from_iter([0].into_iter().chain(cuts).chain([text.len()]));
        cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]).filter(|it| !it.is_empty()).collect()
    }

    #[test]
    fn patterns_split_as_a_regex_engine_does() {
        // One of every class that some pattern tells apart.
        let atoms =
            "a|Z|é|É|ǅ|ʰ|中|\u{301}|7|42|½|Ⅻ| |  |\t|\n|\r|\u{a0}|'|'s|'LL|'re|/|.|$|`|😀|\0";
        let atoms: Vec<&str> = atoms.split('|').collect();
        let mut random = fastrand::Rng::with_seed(1);
        for (name, expressions) in EXPRESSIONS {
            let engines =
                Vec::from_iter(expressions.iter().map(|it| Regex::new(&expand(it)).unwrap()));
            for _ in 0..300 {
                let text: String = (0..12).map(|_| atoms[random.usize(..atoms.len())]).collect();
                let expected = engines.iter().fold(vec![text.as_str()], |pieces, engine| {
                    pieces.into_iter().flat_map(|piece| isolate(engine, piece)).collect()
                });
                let mut words = Vec::new();
                let mut keep = |word: &str| {
                    words.push(word.to_owned());
                    Ok(())
                };
                split(Scheme::named(name).unwrap().patterns, &text, &mut keep).unwrap();
                assert_eq!(words, expected, "{name} on {text:?}");
            }
        }
    }

    #[test]
    fn expressions_lead_back_to_their_name() {
        let llama3 = expand(LLAMA3);
        assert_eq!(pattern_name(&[&llama3], true), Some("llama-bpe"));
        assert_eq!(pattern_name(&[&llama3], false), Some("dbrx"));
        assert_eq!(pattern_name(&[r"\p{N}", GPT2], false), Some("smollm"));
        assert_eq!(pattern_name(&[r"\w+"], false), None);
    }
}
