//! A template's text, measured and made ready for minijinja's parser.

use minijinja::machinery::{Token, WhitespaceConfig, tokenize};

use super::Verdict;
use super::budget::PAY;
use super::python::Result;

// The longest published templates have some 20 KB and 5,000 symbols.
const MOST_BYTES: usize = 1 << 20;
const MOST_SYMBOLS: usize = 50_000;
const MOST_SYMBOLS_IN_TAG: usize = 2_000;

/// minijinja recurses for each operator of a chain and each `elif`, and to a bounded depth for
/// calls. These leave room for an unoptimised build.
const STACK_PER_SYMBOL: usize = 2 << 10;
const STACK_FOR_CALLS: usize = 12 << 20;

pub(super) const WHITESPACE: WhitespaceConfig =
    WhitespaceConfig { keep_trailing_newline: false, lstrip_blocks: true, trim_blocks: true };

#[derive(Debug)]
pub(super) struct Source {
    pub text: String,
    symbols: usize,
}

impl Source {
    pub fn read(text: &str) -> Result<Self> {
        if text.len() > MOST_BYTES {
            return Err(Verdict::error(format!("is longer than {} MiB", MOST_BYTES >> 20)));
        }
        // Jinja2 reads every kind of line end as a newline, even inside quotes.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (mut ready, mut copied) = (String::new(), 0);
        let (mut symbols, mut tag_start, mut previous) = (0, 0, Token::BlockEnd);
        // The parser meets a faulty symbol too, and says more about it.
        for (token, span) in
            tokenize(&text, false, Default::default(), WHITESPACE).map_while(Result::ok)
        {
            symbols += 1;
            if matches!(token, Token::BlockStart | Token::VariableStart) {
                tag_start = symbols;
            }
            if symbols > MOST_SYMBOLS || symbols - tag_start > MOST_SYMBOLS_IN_TAG {
                return Err(Verdict::error(format!(
                    "has more than {MOST_SYMBOLS} symbols, or {MOST_SYMBOLS_IN_TAG} in one tag"
                )));
            }
            if let Some(replacement) = replacement(&previous, &token) {
                ready.extend([&text[copied..span.start_offset as usize], &replacement]);
                copied = span.end_offset as usize;
            }
            previous = token;
        }
        Ok(Self { text: ready + &text[copied..], symbols })
    }

    /// Enough to compile it and run it.
    pub fn stack_bytes(&self) -> usize {
        STACK_FOR_CALLS + self.symbols * STACK_PER_SYMBOL
    }
}

fn replacement(previous: &Token<'_>, token: &Token<'_>) -> Option<String> {
    match (previous, token) {
        // This tag marks the model's words for training, and is otherwise a plain scope.
        (Token::BlockStart, Token::Ident("generation")) => Some("with".into()),
        (Token::BlockStart, Token::Ident("endgeneration")) => Some("endwith".into()),
        (Token::ParenOpen | Token::Comma, Token::Mul) => None,
        // Constants would be multiplied at compile time, which no budget covers.
        (_, Token::Mul) => Some(format!("|{PAY} *")),
        // And they would not be joined as Python prints them, or divided as it rounds.
        (_, Token::Mod) => Some(format!("|{PAY} %")),
        (_, Token::FloorDiv) => Some(format!("|{PAY} //")),
        (_, Token::Tilde) => Some(format!("|{PAY} ~")),
        _ => None,
    }
}
