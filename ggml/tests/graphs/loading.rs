//! Watching and cancelling a load, and the packed cache.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::{Duration, SystemTime};

use siskin_ggml::{
    Cancel, Context, ErrorKind, Gguf, GgufWriter, LoadOptions, Result, Tensor, TensorType, cpu,
};
use tempfile::{NamedTempFile, TempDir};

use crate::tensors::save;
use crate::{bits, context, fastest};

const TENSORS: &[(&[usize], TensorType)] = &[
    (&[33, 64], TensorType::Q4_0),
    (&[40], TensorType::F16),
    (&[3, 5, 256], TensorType::Q6_K),
    (&[2, 1001, 37], TensorType::F32),
];

/// A GGUF file, its values, and a folder for its cache.
struct Setting {
    file: NamedTempFile,
    values: Vec<Vec<f32>>,
    folder: TempDir,
}

impl Setting {
    fn new() -> Self {
        let (file, values) = save(TENSORS);
        Self { file, values, folder: TempDir::new().unwrap() }
    }

    fn options(&self) -> LoadOptions {
        LoadOptions::new().packed_cache(self.folder.path())
    }

    fn try_load(&self, context: &Context, options: &LoadOptions) -> Result<Vec<Tensor>> {
        load_all(context, &Gguf::open(self.file.path())?, options)
    }

    #[track_caller]
    fn load(&self) -> Vec<Tensor> {
        self.check(self.try_load(&fastest().cpu(), &self.options()).unwrap())
    }

    #[track_caller]
    fn check(&self, tensors: Vec<Tensor>) -> Vec<Tensor> {
        assert!(tensors.iter().map(|tensor| tensor.to_f32().unwrap()).eq(self.values.clone()));
        tensors
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.folder.path()).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    #[track_caller]
    fn cache(&self) -> PathBuf {
        let [cache] = self.files().try_into().unwrap();
        cache
    }

    /// Whether `load` leaves a new cache in the place of the old.
    #[track_caller]
    fn is_rebuilt_by<T>(&self, load: impl FnOnce() -> T) -> bool {
        set_modified(&self.cache(), SystemTime::UNIX_EPOCH);
        load();
        modified(&self.cache()) != SystemTime::UNIX_EPOCH
    }
}

fn load_all(context: &Context, file: &Gguf, options: &LoadOptions) -> Result<Vec<Tensor>> {
    let names: Vec<_> = file.tensors().iter().map(|info| info.name()).collect();
    context.load_with(file, &names, options)
}

fn modified(path: &Path) -> SystemTime {
    fs::metadata(path).unwrap().modified().unwrap()
}

fn set_modified(path: &Path, time: SystemTime) {
    File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
}

/// With more threads, the others may do all the work while the caller, who reports, is descheduled.
fn one_thread() -> Context {
    Context::builder().threads(1).build().unwrap()
}

#[test]
fn progress_rises_to_the_total_on_the_calling_thread() {
    for (context, least_reports) in [(one_thread(), 3), (fastest(), 2)] {
        let setting = Setting::new();
        for options in [LoadOptions::new(), setting.options(), setting.options()] {
            let (reports, caller) = (Arc::new(Mutex::new(Vec::new())), thread::current().id());
            let heard = Arc::clone(&reports);
            let options = options.on_progress(move |done, total| {
                assert_eq!(thread::current().id(), caller);
                heard.lock().unwrap().push((done, total));
            });
            setting.try_load(&context, &options).unwrap();
            let reports = reports.lock().unwrap();
            let total = reports[0].1;
            assert_eq!((reports[0], reports[reports.len() - 1]), ((0, total), (total, total)));
            assert!(
                reports.len() >= least_reports && reports.is_sorted_by(|a, b| a < b),
                "{reports:?}"
            );
        }
    }
}

#[test]
fn a_cancelled_load_leaves_nothing() {
    let setting = Setting::new();
    for options in [LoadOptions::new(), setting.options()] {
        let cancel = Cancel::new();
        let options = options.cancel(&cancel).on_progress(move |done, total| {
            assert!(done < total);
            if done > 0 {
                cancel.cancel();
            }
        });
        let error = setting.try_load(&one_thread(), &options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
        assert!(setting.files().is_empty());
    }
}

/// The caller may hear of no progress until the end, and the cache is then whole.
#[test]
fn a_load_on_several_threads_stops_and_leaves_no_draft() {
    let (file, values) = save(&[(&[1200, 1024], TensorType::F32)]);
    let setting = Setting { file, values, folder: TempDir::new().unwrap() };
    let context = Context::builder().threads(4).build().unwrap();
    for options in [LoadOptions::new(), setting.options()] {
        let cancel = Cancel::new();
        let stopping = options.clone().cancel(&cancel).on_progress(move |done, _| {
            if done > 0 {
                cancel.cancel();
            }
        });
        assert_eq!(setting.try_load(&context, &stopping).unwrap_err().kind(), ErrorKind::Cancelled);
        assert!(setting.files().iter().all(|file| file.extension().unwrap() == "siskin-packed"));
        setting.check(setting.try_load(&context, &options).unwrap());
    }
}

#[test]
fn a_cache_is_written_once_and_mapped_from_the_first_load() {
    let setting = Setting::new();
    let tensors = setting.load();
    if cfg!(target_os = "linux") {
        let mappings = fs::read_to_string("/proc/self/maps").unwrap();
        assert!(mappings.contains(setting.cache().to_str().unwrap()));
    }
    drop(tensors);
    assert!(!setting.is_rebuilt_by(|| setting.load()));
}

#[test]
fn every_type_comes_back_from_a_cache() {
    let (mut writer, mut file) = (GgufWriter::new(), NamedTempFile::new().unwrap());
    for tensor_type in TensorType::all() {
        writer.add_tensor(tensor_type.name(), &[17, 256], tensor_type).unwrap();
    }
    let (mut data, mut random) = (writer.start(&mut file).unwrap(), fastrand::Rng::with_seed(1));
    for tensor_type in TensorType::all() {
        // Bytes below 64 never make a scale that is NaN.
        let bytes = (0..17 * tensor_type.row_bytes(256).unwrap()).map(|_| random.u8(..64));
        data.write(&bytes.collect::<Vec<_>>()).unwrap();
    }
    data.finish().unwrap();

    let (setting, file) = (Setting::new(), Gguf::open(file.path()).unwrap());
    let values = |options| {
        let tensors = load_all(&fastest().cpu(), &file, &options).unwrap();
        tensors.iter().map(|tensor| bits(&tensor.to_f32().unwrap())).collect::<Vec<_>>()
    };
    let expected = values(LoadOptions::new());
    assert!(values(setting.options()) == expected);
    assert!(!setting.is_rebuilt_by(|| assert!(values(setting.options()) == expected)));
}

#[test]
fn a_damaged_cache_is_made_again() {
    let setting = Setting::new();
    setting.load();
    let (cache, whole) = (setting.cache(), fs::read(setting.cache()).unwrap());
    let len = whole.len();
    let cut = [0, len / 2, len - 1].map(|len| whole[..len].to_vec());
    // In the panels, the key and the checksum.
    let flipped = [0, len / 2, len - 16, len - 1].map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        bytes
    });
    for bytes in cut.into_iter().chain(flipped).chain([whole.repeat(2)]) {
        fs::write(&cache, bytes).unwrap();
        setting.load();
        assert!(fs::read(setting.cache()).unwrap() == whole);
    }
}

#[test]
fn a_changed_model_replaces_its_cache_under_those_who_use_it() {
    let mut setting = Setting::new();
    let (before, path) = (setting.load(), setting.file.path().to_owned());
    let (mut bytes, time) = (fs::read(&path).unwrap(), modified(&path));
    let last = setting.values[3].last().unwrap().to_le_bytes();
    let at = bytes.windows(4).rposition(|four| four == last).unwrap();
    bytes[at..at + 4].copy_from_slice(&7f32.to_le_bytes());
    // Some file systems read a clock that ticks only every few milliseconds.
    thread::sleep(Duration::from_millis(20));
    fs::write(&path, bytes).unwrap();
    // As a copy that keeps dates would. Windows then has nothing to go by.
    set_modified(&path, if cfg!(unix) { time } else { SystemTime::UNIX_EPOCH });

    let after = setting.try_load(&fastest().cpu(), &setting.options()).unwrap();
    setting.check(before);
    *setting.values[3].last_mut().unwrap() = 7.0;
    setting.check(after);
    assert_eq!(setting.files().len(), 1);
}

#[test]
fn another_tier_or_choice_of_tensors_makes_the_cache_again() {
    let setting = Setting::new();
    let load = |tier| setting.try_load(&context(tier, 1), &setting.options()).unwrap();
    load("portable");
    for tier in cpu::tiers().into_iter().filter(|&tier| tier != "portable") {
        assert!(setting.is_rebuilt_by(|| setting.check(load(tier))), "{tier}");
    }
    setting.load();
    let file = Gguf::open(setting.file.path()).unwrap();
    assert!(setting.is_rebuilt_by(|| fastest().cpu().load_with(&file, &["2"], &setting.options())));
}

#[test]
fn models_without_a_path_have_a_cache_each() {
    let (setting, (other, _)) = (Setting::new(), save(&TENSORS[..1]));
    let load = |file: &NamedTempFile| {
        let len = file.as_file().metadata().unwrap().len();
        let file = Gguf::from_file(file.reopen().unwrap(), 0, len).unwrap();
        load_all(&fastest().cpu(), &file, &setting.options()).unwrap()
    };
    load(&setting.file);
    assert!(!setting.is_rebuilt_by(|| setting.check(load(&setting.file))));
    load(&other);
    assert_eq!(setting.files().len(), 2);
}

#[test]
fn two_writers_at_once_leave_one_cache() {
    let (setting, both) = (Setting::new(), Arc::new(Barrier::new(2)));
    let load = || {
        let (both, met) = (Arc::clone(&both), std::sync::Once::new());
        let options = setting.options().on_progress(move |done, _| {
            if done > 0 {
                met.call_once(|| _ = both.wait());
            }
        });
        setting.check(setting.try_load(&context("portable", 1), &options).unwrap());
    };
    thread::scope(|scope| {
        scope.spawn(load);
        load();
    });
    assert!(
        !setting.is_rebuilt_by(|| setting.try_load(&context("portable", 1), &setting.options()))
    );
}

#[test]
fn only_abandoned_drafts_are_deleted() {
    let setting = Setting::new();
    let create = |name| File::create(setting.folder.path().join(name)).unwrap();
    let kept = ["notes.partial", "a.siskin-packed", "a.siskin-packed.mine.partial"];
    for name in kept {
        create(name);
    }
    create("dead.siskin-packed.0123456789abcdef.partial");
    let live = create("live.siskin-packed.0123456789abcdef.partial");
    fs4::FileExt::lock(&live).unwrap();
    setting.load();
    assert_eq!(setting.files().len(), kept.len() + 2);
    assert!(setting.files().iter().all(|path| !path.to_str().unwrap().contains("dead.")));
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let setting = Setting::new();
    let under_a_file = LoadOptions::new().packed_cache(setting.file.path().join("cache"));
    setting.check(setting.try_load(&fastest().cpu(), &under_a_file).unwrap());

    setting.load();
    let cache = setting.cache();
    fs::remove_file(&cache).unwrap();
    fs::create_dir(&cache).unwrap();
    setting.load();
    assert!(setting.cache().is_dir());
}
