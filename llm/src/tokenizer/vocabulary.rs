//! The tokens of a file: their spellings, their kinds, and which of them end a generation.

use siskin_ggml::{FromValue, Gguf};

use super::table::StringTable;
use crate::{Error, ErrorKind, Result};

/// How a token is found in text, and what it gives when it is decoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Built by merging.
    Normal,
    /// Marks the structure of a prompt. Only trusted text spells it, and it decodes to nothing.
    Control,
    /// The same, but decoded as it is spelled, since it marks the parts of an answer.
    Separator,
    /// Split out of any text before merging, and decoded as it is spelled.
    UserDefined,
    /// Padding, which decodes to nothing.
    Unused,
    /// One byte, spelled like `<0x0A>`.
    Byte,
}

impl Kind {
    fn from_id(id: i32) -> Self {
        match id {
            1 => Self::Normal,
            2 | 3 => Self::Control, // 2 is the unknown token
            4 => Self::UserDefined,
            6 => Self::Byte,
            _ => Self::Unused,
        }
    }

    /// Whether only trusted text spells it.
    pub fn needs_trust(self) -> bool {
        matches!(self, Self::Control | Self::Separator)
    }

    /// Whether it is found before anything is merged.
    pub fn is_special(self) -> bool {
        self.needs_trust() || self == Self::UserDefined
    }
}

/// Published files name only some of their end tokens, and often type them as ordinary ones. As
/// llama.cpp does, we know them by their spellings.
const ENDS: &[&str] = &[
    "<EOT>",
    "<end_of_turn>",
    "<end_of_utterance>",
    "<eos>",
    "<turn|>",
    "<|calls|>",
    "<|call|>",
    "<|end_of_text|>",
    "<|endoftext|>",
    "<|end|>",
    "<|eom_id|>",
    "<|eot_id|>",
    "<|eot|>",
    "<|flush|>",
    "<|im_end|>",
    "<|return|>",
    "<|tool_response>",
    "<｜end▁of▁sentence｜>",
    "[EOS]",
    "[EOT]",
    "[e~[",
    "_<EOT>",
    // Code models write these when a file is over.
    "<fim-pad>",
    "<fim-repo>",
    "<fim_pad>",
    "<reponame>",
    "<|file_sep|>",
    "<|fim_pad|>",
    "<|fim_repo|>",
    "<|repo_name|>",
];

/// The marks before a prefix, a suffix, the middle, a project's name and a file's name: two names for
/// their keys, and their spellings where there is no key. These are often mistyped too.
const INFILL: [([&str; 2], &[&str]); 5] = [
    (
        ["fim_pre", "prefix"],
        &[
            "<fim-prefix>",
            "<fim_prefix>",
            "<|code_prefix|>",
            "<|fim_prefix|>",
            "<｜fim▁begin｜>",
            "▁<PRE>",
        ],
    ),
    (
        ["fim_suf", "suffix"],
        &[
            "<fim-suffix>",
            "<fim_suffix>",
            "<|code_suffix|>",
            "<|fim_suffix|>",
            "<｜fim▁hole｜>",
            "▁<SUF>",
        ],
    ),
    (
        ["fim_mid", "middle"],
        &[
            "<fim-middle>",
            "<fim_middle>",
            "<|code_middle|>",
            "<|fim_middle|>",
            "<｜fim▁end｜>",
            "▁<MID>",
        ],
    ),
    (["fim_rep"; 2], &["<fim-repo>", "<reponame>", "<|fim_repo|>", "<|repo_name|>"]),
    (["fim_sep"; 2], &["<|file_sep|>"]),
];

/// A vocabulary that has the first token uses the second for something other than an end: gpt-oss
/// and Solar close each part of an answer with `<|end|>`, and to Gemma 4 `</s>` is HTML.
const NOT_ENDS: [(&str, &str, Kind); 3] = [
    ("<|return|>", "<|end|>", Kind::Separator),
    ("<|flush|>", "<|end|>", Kind::Separator),
    ("<|tool_response>", "</s>", Kind::Normal),
];

/// The ids that a kind of tokenizer has when its file names none.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Roles {
    pub unknown: Option<u32>,
    pub bos: Option<u32>,
    pub eos: Option<u32>,
}

pub(super) struct Vocabulary {
    spellings: StringTable,
    kinds: Vec<Kind>,
    pub roles: Roles,
    /// In ascending order.
    pub ends: Vec<u32>,
    /// In the order of [`INFILL`].
    pub infill: [Option<u32>; 5],
}

impl Vocabulary {
    pub fn from_gguf(file: &Gguf, defaults: Roles) -> Result<Self> {
        let spellings = StringTable::from_gguf(file, "tokenizer.ggml.tokens")?;
        let size = spellings.len();
        let kinds = one_per_token(file, "tokenizer.ggml.token_type", size, 1)?;
        let kinds = kinds.into_iter().map(Kind::from_id).collect();

        let exists = |id: &u32| (*id as usize) < size;
        let named = |role: &str, default: Option<u32>| -> Result<Option<u32>> {
            let key = format!("tokenizer.ggml.{role}_token_id");
            let given = file.get_opt::<i64>(&key)?;
            let id = given.and_then(|id| u32::try_from(id).ok()).filter(exists);
            if let (Some(given), None) = (given, id) {
                log::warn!("ignoring {key}: {given} is outside the vocabulary of {size} tokens");
            }
            Ok(id.or(default.filter(exists)))
        };
        let roles = Roles {
            unknown: named("unknown", defaults.unknown)?,
            bos: named("bos", defaults.bos)?,
            eos: named("eos", defaults.eos)?,
        };
        let mut ends = Vec::from_iter(roles.eos);
        for role in ["eot", "eom", "fim_pad", "fim_rep", "fim_sep"] {
            ends.extend(named(role, None)?);
        }

        let mut infill = [None; 5];
        for (mark, ([newer, older], known)) in infill.iter_mut().zip(INFILL) {
            let spelled = known.iter().find_map(|it| spellings.find(it));
            *mark = named(newer, named(older, spelled)?)?;
        }

        let mut vocabulary = Self { spellings, kinds, roles, ends, infill };
        vocabulary.repair();
        Ok(vocabulary)
    }

    fn repair(&mut self) {
        let find = |spelling: &&str| self.spellings.find(spelling);
        self.ends.extend(ENDS.iter().filter_map(find));
        for id in ENDS.iter().chain(INFILL.iter().flat_map(|it| it.1)).filter_map(find) {
            self.kinds[id as usize] = Kind::Control;
        }
        // To Gemma and Qwen `</s>` is HTML, so its spelling alone does not make it an end.
        if let Some(id) = find(&"</s>")
            && (self.ends.contains(&id) || self.kinds[id as usize] == Kind::Control)
        {
            self.ends.push(id);
            self.kinds[id as usize] = Kind::Control;
        }
        for (sign, spelling, kind) in NOT_ENDS {
            if let (Some(_), Some(id)) = (find(&sign), find(&spelling)) {
                self.ends.retain(|&end| end != id);
                self.kinds[id as usize] = kind;
            }
        }
        self.ends.sort_unstable();
        self.ends.dedup();
    }

    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn longest_spelling(&self) -> usize {
        self.spellings.longest()
    }

    /// `None` for an id outside the vocabulary.
    pub fn kind(&self, id: u32) -> Option<Kind> {
        self.kinds.get(id as usize).copied()
    }

    /// Whether only trusted text spells the token.
    pub fn needs_trust(&self, id: u32) -> bool {
        self.kind(id).is_some_and(Kind::needs_trust)
    }

    /// Panics for an id outside the vocabulary.
    pub fn spelling(&self, id: u32) -> &[u8] {
        self.spellings.get(id)
    }

    pub fn find(&self, spelling: &str) -> Option<u32> {
        self.spellings.find(spelling)
    }

    /// The token that merging may make of `text`, which is never one that needs trust.
    pub fn find_ordinary(&self, text: &str) -> Option<u32> {
        self.find(text).filter(|&id| !self.needs_trust(id))
    }
}

/// Refuses ids outside a vocabulary of `size` tokens.
pub(crate) fn check_ids(tokens: &[u32], size: usize) -> Result<()> {
    tokens.iter().find(|&&token| token as usize >= size).map_or(Ok(()), |token| {
        let message = format!("token {token} is outside the vocabulary of {size} tokens");
        Err(Error::invalid_input(message))
    })
}

/// The number of tokens with which two sequences both start.
pub(crate) fn common_prefix(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The array under `key`, which must have a value for each token, or else `default` for all.
pub(super) fn one_per_token<T: Clone>(
    file: &Gguf,
    key: &str,
    tokens: usize,
    default: T,
) -> Result<Vec<T>>
where
    Vec<T>: for<'a> FromValue<'a>,
{
    let mut values = file.get_opt(key)?.unwrap_or_else(|| vec![default; tokens]);
    if values.len() < tokens {
        let message = format!("{key} has {} values for {tokens} tokens", values.len());
        return Err(Error::new(ErrorKind::InvalidFile, message).about(file.name()));
    }
    values.truncate(tokens);
    Ok(values)
}
