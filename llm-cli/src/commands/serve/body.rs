//! Reading a request's body, within limits of size, time and memory.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::time::timeout;

use super::Limits;
use super::error::{ApiError, Result};

/// A body this small needs no share of the budget, so that stalled uploads cannot shut it out. The
/// limit on connections bounds these.
const FREE_BYTES: usize = 32 << 10;

/// The budget holds this many of the largest bodies, and at least [`LEAST_BUDGET`].
const LARGEST_BODIES: usize = 4;
const LEAST_BUDGET: usize = 32 << 20;

/// The usual limit on a body, and what its pictures may add to that.
const TEXT_BYTES: usize = 4 << 20;
const PICTURE_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Budget {
    /// The bytes that are left for all bodies, from when they arrive until they have been parsed.
    left: Arc<AtomicUsize>,
    /// The largest body, and the most of that which is not pictures.
    most: usize,
    most_text: usize,
}

impl Budget {
    pub fn new(limits: &Limits, reads_pictures: bool) -> Self {
        let most_text = limits.max_body_size.unwrap_or(TEXT_BYTES);
        let most = limits
            .max_body_size
            .unwrap_or(TEXT_BYTES + usize::from(reads_pictures) * PICTURE_BYTES);
        Self {
            left: Arc::new(most.saturating_mul(LARGEST_BODIES).max(LEAST_BUDGET).into()),
            most,
            most_text,
        }
    }

    pub fn most_text(&self) -> usize {
        self.most_text
    }

    /// Other JSON takes far more memory to parse than a picture's one string does.
    pub fn check_text(&self, body: &[u8], takes_pictures: bool) -> Result<()> {
        // Anthropic's are not URLs, but a long word of base64.
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=\\".contains(byte);
        let is_picture = |string: &&[u8]| {
            string.get(..5).is_some_and(|it| it.eq_ignore_ascii_case(b"data:"))
                || string.len() > FREE_BYTES && string.iter().all(is_base64)
        };
        let pictures =
            || body.split(|&byte| byte == b'"').filter(is_picture).map(<[u8]>::len).sum::<usize>();
        match body.len() > self.most_text
            && (!takes_pictures || body.len() - pictures() > self.most_text)
        {
            true => Err(too_large(self.most_text)),
            false => Ok(()),
        }
    }
}

fn too_large(most: usize) -> ApiError {
    let message = format!("the request is over the server's limit of {most} bytes");
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}

/// A body's bytes. Dropping them gives their share of the budget back.
pub struct Received {
    bytes: Vec<u8>,
    budget: Budget,
    share: usize,
}

impl Received {
    /// Adds a chunk to a body of at most `most` bytes, if there is room. Room is taken as bytes
    /// come, because a length that is only declared costs its client nothing.
    fn push(&mut self, chunk: &[u8], most: usize) -> Option<()> {
        let needed = self.bytes.len() + chunk.len();
        if needed > self.bytes.capacity() {
            let capacity = self.bytes.capacity().saturating_mul(2).min(most).max(needed);
            let more = capacity.saturating_sub(FREE_BYTES) - self.share;
            self.budget.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(more)).ok()?;
            self.share += more;
            self.bytes.try_reserve_exact(capacity - self.bytes.len()).ok()?;
        }
        self.bytes.extend_from_slice(chunk);
        Some(())
    }
}

impl Deref for Received {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Received {
    fn drop(&mut self) {
        self.budget.left.fetch_add(self.share, Relaxed);
    }
}

pub async fn read(body: Body, limits: &Limits, budget: &Budget) -> Result<Received> {
    let (most, size) = (budget.most, body.size_hint());
    let no_room = || {
        let message = "the server is receiving too many large requests; try again shortly";
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, message)
    };
    if size.lower() > most as u64 {
        return Err(refuse(body, limits, too_large(most)));
    }
    let expected = size.exact().map_or(most, |bytes| bytes as usize);
    let read = async {
        let mut chunks = body.into_data_stream();
        let mut received = Received { bytes: Vec::new(), budget: budget.clone(), share: 0 };
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(ApiError::invalid)?;
            let pushed = if chunk.len() > most - received.len() {
                Err(too_large(most))
            } else {
                received.push(&chunk, expected).ok_or_else(no_room)
            };
            if let Err(error) = pushed {
                return Err(refuse(Body::from_stream(chunks), limits, error));
            }
        }
        Ok(received)
    };
    timeout(limits.timeout(), read).await.unwrap_or_else(|_| {
        let message = format!("the request did not arrive within {} s", limits.timeout);
        Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, message))
    })
}

/// Passes an error on, and throws away the rest of the body as it comes. If that were left unread,
/// a client that is still sending would see a broken connection, and not the error.
pub fn refuse(body: Body, limits: &Limits, error: ApiError) -> ApiError {
    let mut chunks = body.into_data_stream();
    let discard = async move { while let Some(Ok(_)) = chunks.next().await {} };
    tokio::spawn(timeout(limits.timeout(), discard));
    error
}
