//! The latest responses, for `previous_response_id`. They are kept as text, which has a known size.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;

use crate::commands::serve::error::{ApiError, Result};

pub struct Stored {
    pub id: String,
    /// The JSON of its input: the earlier responses' items, and then its request's.
    pub input: String,
    pub response: String,
}

pub struct Store {
    most_bytes: u64,
    /// The least recently used first.
    all: Mutex<VecDeque<Arc<Stored>>>,
}

impl Store {
    pub fn new(most_bytes: u64) -> Self {
        Self { most_bytes, all: Mutex::default() }
    }

    pub fn add(&self, stored: Stored) {
        let bytes = |it: &Stored| (it.input.len() + it.response.len()) as u64;
        let Some(room) = self.most_bytes.checked_sub(bytes(&stored)) else { return };
        let mut all = self.lock();
        let mut held: u64 = all.iter().map(|it| bytes(it)).sum();
        while held > room
            && let Some(oldest) = all.pop_front()
        {
            held -= bytes(&oldest);
        }
        all.push_back(Arc::new(stored));
    }

    pub fn get(&self, id: &str) -> Result<Arc<Stored>> {
        let mut all = self.lock();
        let found = take(&mut all, id)?;
        all.push_back(found.clone());
        Ok(found)
    }

    pub fn remove(&self, id: &str) -> Result<()> {
        take(&mut self.lock(), id).map(drop)
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Arc<Stored>>> {
        self.all.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn take(all: &mut VecDeque<Arc<Stored>>, id: &str) -> Result<Arc<Stored>> {
    all.iter().rposition(|it| it.id == id).and_then(|place| all.remove(place)).ok_or_else(|| {
        let message = format!(
            "the response {id:.100} is not kept: it was not stored, the server has restarted, or \
             newer ones have filled --responses-memory; send the whole conversation as input"
        );
        ApiError::new(StatusCode::NOT_FOUND, message).with_code("previous_response_not_found")
    })
}
