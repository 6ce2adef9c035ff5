//! Which samplers run, and in what order.

use crate::{Error, ErrorKind, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Penalties,
    Dry,
    TopNSigma,
    TopK,
    Typical,
    TopP,
    MinP,
    Xtc,
    Temperature,
}

/// Each sampler in the usual order, with its letter, its name, and its other names.
const SAMPLERS: [(Kind, char, &str, &[&str]); 9] = [
    (Kind::Penalties, 'e', "penalties", &[]),
    (Kind::Dry, 'd', "dry", &[]),
    (Kind::TopNSigma, 's', "top_n_sigma", &[]),
    (Kind::TopK, 'k', "top_k", &[]),
    (Kind::Typical, 'y', "typ_p", &["typ", "typical", "typical_p"]),
    (Kind::TopP, 'p', "top_p", &["nucleus"]),
    (Kind::MinP, 'm', "min_p", &[]),
    (Kind::Xtc, 'x', "xtc", &[]),
    (Kind::Temperature, 't', "temperature", &["temp"]),
];

/// Clients list these among the rest. They do nothing without a setting, and Siskin takes none.
const ALWAYS_OFF: [(char, &str); 2] = [('a', "adaptive_p"), ('f', "tfs_z")];

/// The samplers that run before the draw, for [`Sampling::samplers`](super::Sampling::samplers).
///
/// The default is `penalties`, `dry`, `top_n_sigma`, `top_k`, `typ_p`, `top_p`, `min_p`, `xtc` and
/// `temperature`, whose letters are `edskypmxt`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SamplerOrder(pub(super) Vec<Kind>);

impl SamplerOrder {
    /// Reads llama.cpp's names, such as `top_k`, in any case and with `-` or nothing for `_`.
    pub fn from_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let plain = |name: &str| name.trim().replace(['_', '-'], "").to_lowercase();
        let mut order = Self(Vec::new());
        for written in names {
            let wanted = plain(written.as_ref());
            let is_wanted = |name: &&str| plain(name) == wanted;
            if !wanted.is_empty() && !ALWAYS_OFF.iter().any(|(_, name)| is_wanted(name)) {
                let mut known = SAMPLERS.iter();
                let found =
                    known.find(|(.., name, more)| is_wanted(name) || more.iter().any(is_wanted));
                order.push(found.map(|(kind, ..)| *kind), written.as_ref())?;
            }
        }
        Ok(order)
    }

    /// Reads llama.cpp's letters, such as `kpt`.
    pub fn from_letters(letters: &str) -> Result<Self> {
        let mut order = Self(Vec::new());
        for wanted in letters.chars().filter(|c| ALWAYS_OFF.iter().all(|(off, _)| off != c)) {
            let found = SAMPLERS.iter().find(|(_, letter, ..)| *letter == wanted);
            order.push(found.map(|(kind, ..)| *kind), &wanted.to_string())?;
        }
        Ok(order)
    }

    fn push(&mut self, kind: Option<Kind>, written: &str) -> Result<()> {
        let Some(kind) = kind else {
            let known =
                SAMPLERS.map(|(_, letter, name, _)| format!("{name} ({letter})")).join(", ");
            let message = format!("the sampler {written:?} is not supported; there are {known}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        if self.0.contains(&kind) {
            return Err(Error::invalid_input(format!("the sampler {written:?} is listed twice")));
        }
        self.0.push(kind);
        Ok(())
    }
}

impl Default for SamplerOrder {
    fn default() -> Self {
        Self(SAMPLERS.map(|(kind, ..)| kind).into())
    }
}
