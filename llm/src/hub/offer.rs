//! What a repository offers, and which of it a name asks for.

use crate::{
    Error, Result,
    files::{
        FileType,
        companions::{self, Companion},
        convert, invalid,
        names::{self, DYNAMIC, base_name, type_in, usual_spelling},
        unsupported,
    },
};

/// The types taken when none is asked for, best first: small enough for a phone, with little lost.
#[rustfmt::skip]
const PREFERRED: &[&str] = &[
    "Q4_K_M", "Q4_K_S", "Q4_0", "IQ4_NL", "IQ4_XS", "Q4_1", "Q4_K_L", "Q4_K_XL",
    "MXFP4", "MXFP4_MOE",
    "Q5_K_M", "Q5_K_S", "Q5_0", "Q5_1", "Q5_K_L", "Q5_K_XL",
    "Q6_K", "Q6_K_L", "Q6_K_XL",
    "Q8_0", "Q8_K_XL",
    "F16", "BF16", "F32",
];

pub(super) enum Source<'a> {
    /// The path of one file, or of all its shards.
    Gguf(Vec<&'a str>),
    Safetensors(FileType),
}

pub(super) struct Offer<'a> {
    paths: Vec<&'a str>,
    models: Vec<Entry<'a>>,
    /// Draft heads and the like, which are taken only by the name of their file.
    extras: Vec<Entry<'a>>,
}

struct Entry<'a> {
    /// Its type, or its whole name where that does not tell it from the others.
    tag: String,
    stem: &'a str,
    first_path: &'a str,
}

impl<'a> Offer<'a> {
    pub fn new(paths: impl Iterator<Item = &'a str>) -> Self {
        let paths = Vec::from_iter(paths);
        let mut found = names::models(paths.iter().copied());
        found.retain(|stem, _| companions::by_name(stem).is_none_or(|it| it == Companion::Head));
        let stems = Vec::from_iter(found.keys().copied());
        let entries = found.into_iter().map(|(stem, shards)| Entry {
            tag: names::flatten(stem),
            stem,
            first_path: shards[0],
        });
        let (mut models, mut extras): (Vec<_>, Vec<_>) =
            entries.partition(|entry| companions::is_model(entry.stem, &stems));

        let types = Vec::from_iter(models.iter().map(|model| type_in(model.stem)));
        for (model, own) in models.iter_mut().zip(&types) {
            if let Some(own) = own
                && types.iter().flatten().filter(|other| *other == own).count() == 1
            {
                model.tag.clone_from(own);
            }
        }
        models.retain(|model| names::is_plain(&model.tag));
        extras.retain(|extra| names::is_plain(&extra.tag));
        Self { paths, models, extras }
    }

    /// The tag under which the model is cached, and where it comes from.
    pub fn choose(&self, asked: Option<&str>) -> Result<(String, Source<'a>)> {
        let asked = asked.map(usual_spelling);
        let published = match (&asked, &self.models[..]) {
            (Some(asked), _) => self.named(asked)?,
            (None, [only]) => Some(only),
            (None, _) => PREFERRED.iter().find_map(|tag| self.named(tag).ok().flatten()),
        };
        if let Some(model) = published {
            return Ok((model.tag.clone(), Source::Gguf(self.shards(model)?)));
        }

        let has = |path| self.paths.contains(&path);
        let convertible =
            has(convert::CONFIG) && (has(convert::WEIGHTS) || has(convert::WEIGHTS_INDEX));
        match asked.as_deref().map_or(Ok(FileType::Q8_0), str::parse) {
            Ok(file_type) if convertible => {
                Ok((file_type.to_string(), Source::Safetensors(file_type)))
            }
            Err(unknown) if convertible && self.models.is_empty() => Err(unknown),
            _ if self.models.is_empty() && !self.extras.is_empty() => {
                Err(name_one("draft heads but no model", &self.extras))
            }
            _ if self.models.is_empty() => Err(unsupported(
                "the repository has neither a GGUF model nor config.json with model.safetensors; \
                 look for a GGUF version of it",
            )),
            _ => {
                let what =
                    asked.map_or("several models".into(), |asked| format!("no {asked} file"));
                Err(name_one(&what, &self.models))
            }
        }
    }

    /// The one file that `asked` means, in the first of the senses in which it means any.
    fn named(&self, asked: &str) -> Result<Option<&Entry<'a>>> {
        let (stem, dynamic) = (names::stem(asked), format!("{DYNAMIC}{asked}"));
        let of_type = |wanted: &str| {
            let is_wanted = |own: String| own.eq_ignore_ascii_case(wanted);
            self.models.iter().filter(|model| type_in(model.stem).is_some_and(is_wanted)).collect()
        };
        let all = || self.models.iter().chain(&self.extras);
        let has_path = |entry: &&Entry| names::flatten(entry.stem).eq_ignore_ascii_case(stem);
        let has_name = |entry: &&Entry| base_name(entry.stem).eq_ignore_ascii_case(stem);
        let is_file_name = stem != asked;
        let senses: [Vec<_>; 5] = [
            all().filter(has_path).collect(),
            of_type(asked),
            of_type(&dynamic),
            self.models.iter().filter(has_name).collect(),
            self.extras.iter().filter(has_name).filter(|_| is_file_name).collect(),
        ];
        match senses.into_iter().find(|found| !found.is_empty()) {
            Some(found) if found.len() > 1 => {
                Err(name_one(&format!("several {asked} files"), found))
            }
            found => Ok(found.map(|found| found[0])),
        }
    }

    fn shards(&self, model: &Entry<'a>) -> Result<Vec<&'a str>> {
        let Some((stem, Some(count @ 1..))) = names::model_stem(model.first_path) else {
            return Ok(vec![model.first_path]);
        };
        let shard = |number| {
            let wanted = format!("{stem}-{number:05}-of-{count:05}.gguf");
            let found = self.paths.iter().copied().find(|path| *path == wanted);
            found.ok_or_else(|| missing_shard(&wanted))
        };
        (1..=count).map(shard).collect()
    }
}

fn name_one<'e>(what: &str, entries: impl IntoIterator<Item = &'e Entry<'e>>) -> Error {
    let tags = Vec::from_iter(entries.into_iter().map(|entry| entry.tag.as_str())).join(", ");
    Error::invalid_input(format!("the repository has {what}; after a colon, name one of {tags}"))
}

pub(super) fn missing_shard(path: &str) -> Error {
    invalid(format!("the shard {path} is missing from the repository; tell its owner"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The files are separated by spaces, and have no endings.
    fn choose(files: &str, asked: &str) -> Result<String> {
        let paths = Vec::from_iter(files.split(' ').map(|stem| format!("{stem}.gguf")));
        let offer = Offer::new(paths.iter().map(String::as_str));
        let (_, source) = offer.choose(Some(asked).filter(|asked| !asked.is_empty()))?;
        let Source::Gguf(shards) = source else { panic!("there are no safetensors") };
        Ok(names::stem(shards[0]).into())
    }

    #[test]
    fn a_companion_is_never_taken_for_the_model() {
        let companions = [
            "mmproj-m-TYPE",
            "m-mmproj-TYPE",
            "m.mmproj-TYPE",
            "mmproj/m-TYPE",
            "m-projector-TYPE",
            "mtp-m-TYPE",
            "m-MTP-TYPE",
            "m-TYPE-mtp",
            "MTP/m-TYPE",
            "MTP/TYPE",
            "eagle3-m-TYPE",
            "dflash-m-TYPE",
            "dspark-m-TYPE",
            "m-draft-TYPE",
            "imatrix",
            "imatrix_TYPE",
            "m-imatrix",
            "m.imatrix",
            "m-BF16-imatrix",
        ];
        for companion in companions {
            let files = |model| format!("{model} {}", companion.replace("TYPE", "Q4_K_M"));
            for (model, asked) in [("m-Q2_K", ""), ("m-Q8_0", ""), ("m-Q4_K_M", "Q4_K_M")] {
                assert_eq!(choose(&files(model), asked).unwrap(), model, "{companion}");
            }
            assert!(choose(&files("m-Q8_0"), "Q4_K_M").is_err(), "{companion}");
        }
        for alone in ["mtp-m-Q8_0", "mmproj-F16", "m-imatrix"] {
            assert!(choose(alone, "").is_err(), "{alone}");
        }
    }

    #[test]
    fn a_name_means_one_file() {
        let cases = [
            ("m-MTP-Q4_0 m-MTP-Q8_0 mtp-m-Q4_K_M", "", "m-MTP-Q4_0"),
            ("m-Q8_0 mtp-m-Q8_0", "mtp-m-Q8_0.gguf", "mtp-m-Q8_0"),
            ("m-F16 m-IQ4_XS-imatrix", "", "m-IQ4_XS-imatrix"),
            ("m-Q8_0 m-Q8_0.imatrix", "Q8_0", "m-Q8_0"),
            ("smtp-Q4_0 smtp-F16", "", "smtp-Q4_0"),
            ("m-BF16 m-UD-Q2_K_XL m-UD-Q4_K_XL m-UD-Q8_K_XL", "", "m-UD-Q4_K_XL"),
            ("m-Q8_0 m-UD-Q5_K_XL", "", "m-UD-Q5_K_XL"),
            ("m-Q4_K_M m-UD-Q4_K_M", "", "m-Q4_K_M"),
            ("m-Q4_K_M m-UD-Q4_K_M", "ud-q4_k", "m-UD-Q4_K_M"),
            ("m-Q4_K_M m.UD-Q4_K_XL", "q4_k_xl", "m.UD-Q4_K_XL"),
            ("m-F16 m-MXFP4_MOE", "", "m-MXFP4_MOE"),
            ("BF16/m Q4_K_M/m Q8_0/m", "", "Q4_K_M/m"),
            ("Q4_K_M/m UD-Q4_K_M/m", "UD-Q4_K_M", "UD-Q4_K_M/m"),
            ("m-Q4_0/m-00001-of-00001 m-Q8_0/m-00001-of-00001", "q8_0", "m-Q8_0/m"),
            ("Q4_K_M/m Q8_0/m", "Q8_0-m.gguf", "Q8_0/m"),
            ("m-Q8_0 old/m-Q8_0", "m-Q8_0.gguf", "m-Q8_0"),
        ];
        for (files, asked, expected) in cases {
            assert_eq!(choose(files, asked).unwrap(), expected, "{asked:?} of {files}");
        }
        for (files, asked) in [("a-Q8_0 b-Q8_0", "Q8_0"), ("Q4_0/m Q8_0/m", "m.gguf")] {
            assert!(choose(files, asked).unwrap_err().to_string().contains("several"));
        }
    }
}
