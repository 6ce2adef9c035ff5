//! What a repository offers, and which of it a name asks for.

use super::client::RemoteFile;
use crate::{
    Error, Result,
    files::{
        FileType, convert, invalid,
        names::{self, base_name},
        unsupported,
    },
};

/// The types taken when none is asked for, best first: small enough for a phone, with little lost.
const PREFERRED: &[&str] = &[
    "Q4_K_M", "Q4_K_S", "Q4_0", "IQ4_NL", "IQ4_XS", "Q4_1", "Q5_K_M", "Q5_K_S", "Q5_0", "Q6_K",
    "Q8_0", "F16", "BF16", "F32",
];

pub(super) enum Source<'a> {
    /// One file, or all its shards.
    Gguf(Vec<&'a RemoteFile>),
    Safetensors(FileType),
}

pub(super) struct Offer<'a> {
    listing: &'a [RemoteFile],
    models: Vec<Model<'a>>,
}

struct Model<'a> {
    /// Its type, or its whole name where that does not tell it from the others.
    tag: String,
    stem: &'a str,
    paths: Vec<&'a str>,
}

impl<'a> Offer<'a> {
    pub fn new(listing: &'a [RemoteFile]) -> Self {
        let found = names::models(listing.iter().map(|file| file.path.as_str()));
        let types: Vec<_> = found.keys().map(|stem| type_in(base_name(stem))).collect();
        let models = found.into_iter().zip(&types).map(|((stem, paths), own)| {
            let is_unique = types.iter().filter(|other| *other == own).count() == 1;
            let tag = own.clone().filter(|_| is_unique).unwrap_or_else(|| stem.replace('/', "-"));
            Model { tag, stem: base_name(stem), paths }
        });
        Self { listing, models: models.filter(|model| names::is_plain(&model.tag)).collect() }
    }

    pub fn file(&self, path: &str) -> Option<&'a RemoteFile> {
        self.listing.iter().find(|file| file.path == path)
    }

    /// The tag under which the model is cached, and where it comes from.
    pub fn choose(&self, asked: Option<&str>) -> Result<(String, Source<'a>)> {
        let asked = asked.map(usual_spelling);
        let published = match (&asked, &self.models[..]) {
            (Some(asked), _) => self.named(asked),
            (None, [only]) => Some(only),
            (None, _) => PREFERRED.iter().find_map(|tag| self.named(tag)),
        };
        if let Some(model) = published {
            return Ok((model.tag.clone(), Source::Gguf(self.shards(model)?)));
        }

        let has = |path| self.file(path).is_some();
        let convertible =
            has(convert::CONFIG) && (has(convert::WEIGHTS) || has(convert::WEIGHTS_INDEX));
        match asked.as_deref().map_or(Ok(FileType::Q8_0), str::parse) {
            Ok(file_type) if convertible => {
                Ok((file_type.to_string(), Source::Safetensors(file_type)))
            }
            Err(unknown) if convertible && self.models.is_empty() => Err(unknown),
            _ if self.models.is_empty() => Err(unsupported(
                "the repository has neither a GGUF model nor config.json with model.safetensors; \
                 look for a GGUF version of it",
            )),
            _ => {
                let tags: Vec<_> = self.models.iter().map(|model| model.tag.as_str()).collect();
                let cause =
                    asked.map_or("several models".into(), |asked| format!("no {asked} file"));
                let tags = tags.join(", ");
                let message =
                    format!("the repository has {cause}; after a colon, name one of {tags}");
                Err(Error::invalid_input(message))
            }
        }
    }

    fn named(&self, asked: &str) -> Option<&Model<'a>> {
        let stem = names::model_stem(asked).map_or(asked, |(stem, _)| stem);
        let mut models = self.models.iter();
        models.find(|model| {
            model.tag.eq_ignore_ascii_case(asked) || model.stem.eq_ignore_ascii_case(stem)
        })
    }

    fn shards(&self, model: &Model) -> Result<Vec<&'a RemoteFile>> {
        let paths = match names::model_stem(model.paths[0]) {
            Some((stem, Some(count @ 1..))) => {
                (1..=count).map(|number| format!("{stem}-{number:05}-of-{count:05}.gguf")).collect()
            }
            _ => vec![model.paths[0].to_owned()],
        };
        paths.iter().map(|path| self.file(path).ok_or_else(|| missing_shard(path))).collect()
    }
}

pub(super) fn missing_shard(path: &str) -> Error {
    invalid(format!("the shard {path} is missing from the repository; tell its owner"))
}

/// One spelling for the types that have several, such as `q4_k` and `Q4_K_M`. Others stay as they are.
pub(super) fn usual_spelling(tag: &str) -> String {
    let known = tag.to_uppercase().replace("FP", "F").parse::<FileType>();
    known.map_or(tag.into(), |file_type| file_type.to_string())
}

/// The type in a name such as `Llama-3.2-1B-UD-Q4_K_XL` or `model.q8_0`.
fn type_in(stem: &str) -> Option<String> {
    let stem = stem.to_ascii_uppercase();
    let opens_type = |rest: &str| {
        let digits =
            ["Q", "IQ", "TQ", "F", "BF", "FP", "MXFP"].map(|start| rest.strip_prefix(start));
        digits.iter().flatten().any(|digits| digits.starts_with(|c: char| c.is_ascii_digit()))
    };
    let after_marks = stem.rmatch_indices(['-', '.', '_']).map(|(mark, _)| mark + 1);
    let start = after_marks.chain([0]).find(|&start| opens_type(&stem[start..]))?;
    let name = usual_spelling(stem[start..].split(['-', '.']).next()?);
    // Unsloth's "dynamic" mixes lie beside the plain ones of the same name.
    Some(if stem[..start].ends_with("-UD-") { format!("UD-{name}") } else { name })
}
