//! The models that the server was given. Of several, each is loaded when it is first asked for, and
//! unloaded when another needs its memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::ensure;
use axum::http::StatusCode;
use siskin_llm::{CacheGroup, Context, ErrorKind};

use super::Args;
use super::error::{ApiError, Result};
use super::served::{Listing, Served};
use crate::options::{Hardware, WrongUsage};
use crate::terminal;

pub struct Catalogue {
    pub listings: Vec<Listing>,
    hardware: Hardware,
    /// The most bytes of weights, and the most models, that are loaded at once.
    most: (u64, usize),
    loaded: Mutex<Vec<Slot>>,
    shared: Mutex<Shared>,
}

/// A listing's model if it is loaded, and when that was last asked for.
type Slot = Option<(Arc<Served>, Instant)>;

/// What all the models use.
#[derive(Default)]
pub struct Shared {
    /// The threads and the device of the first to be loaded.
    pub context: Option<Context>,
    pub caches: CacheGroup,
}

impl Catalogue {
    /// Downloads and checks them all, so that no request ever causes a download.
    pub fn new(args: &Args, hardware: Hardware) -> anyhow::Result<Self> {
        let located = args.answer.locate_all(true)?;
        let has_aliases = args.alias.is_empty() || args.alias.len() == located.len();
        ensure!(has_aliases, WrongUsage("give one --alias for each model, or none"));
        let mut listings = Vec::<Listing>::new();
        for (index, located) in located.into_iter().enumerate() {
            let listing = Listing::new(args, located, args.alias.get(index))?;
            let is_new = listings.iter().all(|other| other.name != listing.name);
            ensure!(is_new, "two models are named {}; give each an --alias", listing.name);
            listings.push(listing);
        }
        let usual = || siskin_llm::memory_limit().map_or(u64::MAX, |bytes| bytes / 2);
        let count = args.models_max.filter(|&count| count > 0).unwrap_or(usize::MAX);
        let catalogue = Self {
            loaded: Mutex::new(vec![None; listings.len()]),
            listings,
            hardware,
            most: (args.models_memory.unwrap_or_else(usual), count),
            shared: Mutex::default(),
        };
        if let [_] = catalogue.listings[..] {
            catalogue.open(args, 0)?;
        }
        Ok(catalogue)
    }

    /// The model of a server that has just one.
    pub fn only(&self) -> Option<Arc<Served>> {
        if self.listings.len() == 1 { self.get(0) } else { None }
    }

    /// Any name means the only model, and no name the first.
    pub fn find(&self, name: Option<&str>) -> Result<usize> {
        let Some(name) = name.filter(|_| self.listings.len() > 1) else { return Ok(0) };
        self.listings.iter().position(|listing| listing.name == name).ok_or_else(|| {
            let message = format!("there is no model {name:.100}; there are {}", self.names());
            ApiError::new(StatusCode::NOT_FOUND, message).with_code("model_not_found")
        })
    }

    pub fn names(&self) -> String {
        Vec::from_iter(self.listings.iter().map(|listing| listing.name.as_str())).join(", ")
    }

    /// A model that is loaded, which counts as a use of it. It stays while the handle is held.
    pub fn get(&self, index: usize) -> Option<Arc<Served>> {
        let mut loaded = lock(&self.loaded);
        let (served, used) = loaded[index].as_mut()?;
        *used = Instant::now();
        Some(served.clone())
    }

    /// Looks at each listing's model, if it is loaded, without using it.
    pub fn survey<T>(&self, look: impl Fn(&Served) -> T) -> Vec<Option<T>> {
        lock(&self.loaded).iter().map(|it| it.as_ref().map(|(served, _)| look(served))).collect()
    }

    /// Loads a model. Only one thread may be in here. `retire` sees each that goes to make room.
    pub fn load(&self, args: &Args, index: usize, retire: &dyn Fn(&Served)) -> Result<Arc<Served>> {
        if let Some(served) = self.get(index) {
            return Ok(served);
        }
        while !self.has_room_for(index) {
            if !self.unload_one(retire) {
                let message = "other models are using the memory; try again shortly";
                return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, message));
            }
        }
        loop {
            let error = match self.open(args, index) {
                Ok(served) => return Ok(served),
                Err(error) => error,
            };
            let is_short =
                error.downcast_ref().map(siskin_llm::Error::kind) == Some(ErrorKind::OutOfMemory);
            if !(is_short && self.unload_one(retire)) {
                terminal::warning(format_args!("{error:#}"));
                let status = if is_short {
                    StatusCode::SERVICE_UNAVAILABLE
                } else {
                    StatusCode::INTERNAL_SERVER_ERROR
                };
                let name = &self.listings[index].name;
                return Err(ApiError::new(
                    status,
                    format_args!("{name} cannot be loaded: {error:#}"),
                ));
            }
        }
    }

    fn open(&self, args: &Args, index: usize) -> anyhow::Result<Arc<Served>> {
        let (mut shared, count) = (lock(&self.shared), self.listings.len());
        let served =
            Arc::new(Served::load(args, &self.hardware, &self.listings[index], &shared, count)?);
        shared.context.get_or_insert_with(|| served.context().clone());
        lock(&self.loaded)[index] = Some((served.clone(), Instant::now()));
        Ok(served)
    }

    /// There is always room for one alone.
    fn has_room_for(&self, index: usize) -> bool {
        let loaded = self.listings.iter().zip(self.survey(|_| ())).filter(|it| it.1.is_some());
        let sizes = Vec::from_iter(loaded.map(|(listing, _)| listing.bytes));
        let total = sizes.iter().sum::<u64>() + self.listings[index].bytes;
        sizes.is_empty() || total <= self.most.0 && sizes.len() < self.most.1
    }

    /// Drops the model that has gone longest unused, unless every one has a request in hand.
    fn unload_one(&self, retire: &dyn Fn(&Served)) -> bool {
        let mut loaded = lock(&self.loaded);
        let is_idle =
            |it: &&mut Slot| it.as_ref().is_some_and(|(served, _)| Arc::strong_count(served) == 1);
        let oldest = loaded.iter_mut().filter(is_idle).min_by_key(|it| it.as_ref().map(|it| it.1));
        let oldest = oldest.and_then(Option::take);
        // Dropping it may save its prefixes, which takes a while.
        drop(loaded);
        oldest.map(|(served, _)| retire(&served)).is_some()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
