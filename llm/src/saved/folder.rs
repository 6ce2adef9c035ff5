//! A folder in which a model's shared prefixes outlive the process.

use std::fs::{self, DirBuilder, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{SavedSession, SessionWriter};
use crate::cache::{Key, LEAST_SHARED};
use crate::files::unfinished;
use crate::network::AdapterScales;
use crate::tokenizer::common_prefix;
use crate::{Error, ErrorKind, Model, Result};

/// Only files whose names start and end so are read, counted or removed.
const NAME: (&str, &str) = ("prefix-", ".siskin-session");

/// Loading a token is at least this many times as fast as reading it.
const LOADING_SPEEDUP: usize = 50;

pub(crate) struct SessionDir {
    model: Model,
    path: PathBuf,
    most_bytes: u64,
    /// The files that this model can use.
    index: Vec<Indexed>,
}

struct Indexed {
    path: PathBuf,
    scales: AdapterScales,
    tokens: Vec<u32>,
    lengths: Vec<usize>,
    bytes: u64,
}

impl SessionDir {
    /// Makes the folder if it is missing, and checks that it can be written.
    pub fn open(model: &Model, path: &Path, most_bytes: u64) -> Result<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(path).map_err(Error::from);
        made.and_then(|()| unfinished::create_private_beside(&path.join(NAME.0)))
            .map_err(|error| error.about(path.display()))?;

        let mut folder =
            Self { model: model.clone(), path: path.into(), most_bytes, index: vec![] };
        folder.prune(0);
        folder.index = folder.files().into_iter().filter_map(|it| folder.read_head(it)).collect();
        Ok(folder)
    }

    /// Publishes the saved prefix that holds most of a prompt, if that saves time.
    pub fn load_for(&mut self, (scales, prompt): Key) {
        let (cache, wanted) = (self.model.cache(), (scales, &prompt[..prompt.len() - 1]));
        let known = cache.find(wanted, 0).state.map_or(0, |(state, _)| state.len());
        let gains = self.index.iter().enumerate().filter_map(|(index, file)| {
            let gain = self.reach(file, wanted).saturating_sub(known);
            (gain >= LEAST_SHARED.max(file.tokens.len() / LOADING_SPEEDUP)).then_some((gain, index))
        });
        let Some((_, index)) = gains.max() else { return };
        let path = &self.index[index].path;
        match SavedSession::open(path).and_then(|mut it| it.read_states(&self.model, scales, true))
        {
            Ok(_) => touch(path, SystemTime::now()),
            // It may fit when fewer requests are running.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {}
            Err(error) => {
                log::warn!("a saved prefix is left unused: {error}");
                self.index.swap_remove(index);
            }
        }
    }

    /// Saves the most recently used prefixes that fit.
    pub fn save(&mut self, should_stop: &dyn Fn() -> bool) {
        let (model, mut room, mut used) = (self.model.clone(), self.most_bytes, SystemTime::now());
        for (scales, tokens) in
            model.cache().leaves().into_iter().filter_map(|it| model.cache().tokens_of(it))
        {
            match self.save_prefix((&scales, &tokens), room, should_stop) {
                Ok(Some(file)) => {
                    // The times keep the order of use, by which files are pruned.
                    touch(&file.path, used);
                    (room, used) =
                        (room.saturating_sub(file.bytes), used - Duration::from_micros(1));
                }
                _ if should_stop() => return,
                Ok(None) => {}
                Err(error) => return log::warn!("the prefixes are not all saved: {error}"),
            }
        }
    }

    /// Gives the file that holds the prefix, unless that is too short or does not fit.
    fn save_prefix(
        &mut self,
        key @ (scales, tokens): Key,
        room: u64,
        stop: &dyn Fn() -> bool,
    ) -> Result<Option<&Indexed>> {
        let holds_it = |file: &Indexed| self.reach(file, key) == tokens.len() && file.path.exists();
        if let Some(index) = self.index.iter().position(holds_it) {
            return Ok(self.index.get(index));
        }
        let model = self.model.clone();
        let mut writer = SessionWriter::new(&model, key, "");
        writer.add_shared_states();
        let lengths = writer.lengths();
        if writer.bytes() > self.most_bytes {
            log::warn!(
                "a prefix of {} tokens is too large for the folder of sessions",
                tokens.len()
            );
        }
        if tokens.len() < LEAST_SHARED || lengths.is_empty() || writer.bytes() > room {
            return Ok(None);
        }
        self.prune(writer.bytes());
        let path = self.path.join(format!("{}{:016x}{}", NAME.0, fastrand::u64(..), NAME.1));
        let bytes = writer.write(&path, stop)?;

        let is_earlier =
            |file: &mut Indexed| file.scales == *scales && tokens.starts_with(&file.tokens);
        for earlier in self.index.extract_if(.., is_earlier) {
            _ = fs::remove_file(earlier.path);
        }
        self.index.push(Indexed {
            path,
            scales: scales.clone(),
            tokens: tokens.into(),
            lengths,
            bytes,
        });
        Ok(self.index.last())
    }

    /// How many of the tokens a file can save reading.
    fn reach(&self, file: &Indexed, (scales, tokens): Key) -> usize {
        let common = if file.scales == *scales { common_prefix(&file.tokens, tokens) } else { 0 };
        match self.model.info().needs_checkpoints() {
            true => file.lengths.iter().copied().rfind(|&len| len <= common).unwrap_or(0),
            false => common.min(file.lengths.last().copied().unwrap_or(0)),
        }
    }

    /// Removes the least recently used files, of any model, until `bytes` more would fit.
    fn prune(&mut self, bytes: u64) {
        let files = self.files();
        let mut total = files.iter().map(|file| file.bytes).fold(bytes, u64::saturating_add);
        for file in files {
            if total > self.most_bytes && fs::remove_file(&file.path).is_ok() {
                total -= file.bytes;
                self.index.retain(|indexed| indexed.path != file.path);
            }
        }
    }

    /// Least recently used first. Other processes may be using the folder too.
    fn files(&self) -> Vec<Listed> {
        let list = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.strip_prefix(NAME.0)?.strip_suffix(NAME.1)?;
            let status = entry.metadata().ok()?;
            Some(Listed { used: status.modified().ok()?, path: entry.path(), bytes: status.len() })
        };
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(entries.filter_map(list));
        files.sort_by_key(|file| file.used);
        files
    }

    fn read_head(&self, Listed { path, bytes, .. }: Listed) -> Option<Indexed> {
        let saved = SavedSession::open(&path).ok()?;
        saved.check_origin(&self.model, &self.model.cache().pool()?.0).ok()?;
        let scales = saved.scales(&self.model).ok()?;
        Some(Indexed {
            path,
            scales,
            tokens: saved.head.tokens,
            lengths: saved.head.lengths,
            bytes,
        })
    }
}

struct Listed {
    used: SystemTime,
    path: PathBuf,
    bytes: u64,
}

/// If this fails, the file is only pruned sooner.
fn touch(path: &Path, used: SystemTime) {
    _ = File::options().write(true).open(path).and_then(|it| it.set_modified(used));
}
