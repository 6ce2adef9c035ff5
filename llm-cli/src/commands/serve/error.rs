//! Failures, in the form that OpenAI's clients expect.

use std::fmt::Display;

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::{Value, json};
use siskin_llm::ErrorKind;

pub type Result<T> = std::result::Result<T, ApiError>;

#[derive(Clone, Debug)]
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
    /// Whether the queue was full, so that the same request may be tried again.
    pub is_busy: bool,
    /// The field of the request that is to blame.
    param: Option<&'static str>,
    code: Option<&'static str>,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string(), is_busy: false, param: None, code: None }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn in_field(name: &'static str, fault: impl Display) -> Self {
        Self { param: Some(name), ..Self::invalid(format_args!("{name}: {fault}")) }
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }

    pub fn busy() -> Self {
        let message = "the server's queue is full; try again shortly";
        Self { is_busy: true, ..Self::new(StatusCode::SERVICE_UNAVAILABLE, message) }
    }

    pub fn with_code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub fn to_json(&self) -> Value {
        let kind = match self.status {
            StatusCode::UNAUTHORIZED => "authentication_error",
            StatusCode::FORBIDDEN => "permission_error",
            status if status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        };
        let Self { message, param, code, .. } = self;
        json!({"error": {"message": message, "type": kind, "param": param, "code": code}})
    }
}

impl From<siskin_llm::Error> for ApiError {
    fn from(error: siskin_llm::Error) -> Self {
        match error.kind() {
            ErrorKind::Busy => Self::busy(),
            ErrorKind::OutOfMemory => Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
            ErrorKind::PromptTooLong => Self::invalid(error).with_code("context_length_exceeded"),
            ErrorKind::InvalidAnswer => Self::invalid(error).with_code("invalid_answer"),
            ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::Template => {
                Self::invalid(error)
            }
            _ => Self::internal(error),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            _ => None,
        };
        let header = advice.map(|(name, value)| [(name, HeaderValue::from_static(value))]);
        // The error goes along, for an API that words it otherwise.
        let json = Json(self.to_json());
        (self.status, header, Extension(self), json).into_response()
    }
}
