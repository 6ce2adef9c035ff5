//! Reading a request's body, within limits of size and time.

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::time::timeout;

use super::Limits;
use super::error::{ApiError, Result};

pub async fn read(body: Body, limits: &Limits) -> Result<Vec<u8>> {
    let most = limits.max_body_size;
    let too_large = |rest| {
        let message = format!("the request is over the server's limit of {most} bytes");
        refuse(rest, limits, ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message))
    };
    if body.size_hint().lower() > most as u64 {
        return Err(too_large(body));
    }
    let read = async {
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(ApiError::invalid)?;
            if chunk.len() > most - bytes.len() {
                return Err(too_large(Body::from_stream(chunks)));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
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
