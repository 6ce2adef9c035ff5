//! Which path does what, and the checks on the way there.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde_json::{Value, json};

use super::access::Access;
use super::error::{ApiError, Result};
use super::openai::{self, Endpoint, embeddings};
use super::served::Generator;
use super::{App, PREPARERS, body, metrics, page};

type Shared = State<Arc<App>>;

pub fn router(app: &Arc<App>) -> Router {
    let completes = |endpoint| {
        post(move |State(app): Shared, Extension(incoming), request: Request| {
            openai::complete(app, endpoint, incoming, request.into_body())
        })
    };
    let encodes = |work: embeddings::Work| {
        post(move |State(app): Shared, Extension(incoming), request: Request| {
            embeddings::answer(app, work, incoming, request.into_body())
        })
    };
    // A layer covers the routes above it, and runs before the layers above it.
    Router::new()
        .route("/v1/chat/completions", completes(Endpoint::Chat))
        .route("/v1/completions", completes(Endpoint::Text))
        .route("/v1/embeddings", encodes(embeddings::embed))
        .route("/v1/rerank", encodes(embeddings::rerank))
        .route("/rerank", encodes(embeddings::rerank))
        .route("/v1/models", get(models))
        .route("/v1/models/{*name}", get(model))
        .route("/lora-adapters", get(adapters))
        .route("/metrics", get(report_metrics))
        .route_layer(middleware::from_fn_with_state(app.clone(), check_key))
        .route("/health", get(|| async { Json(json!({"status": "ok"})) }))
        .merge(page::router())
        .fallback(unknown_path)
        .method_not_allowed_fallback(wrong_method)
        .layer(Access::cors())
        .layer(middleware::from_fn_with_state(app.clone(), check_site))
        .layer(middleware::from_fn_with_state(app.clone(), count))
        .with_state(app.clone())
}

async fn models(app: Shared) -> Json<Value> {
    Json(json!({"object": "list", "data": [model(app).await.0]}))
}

/// As in a request, any name means the one model.
async fn model(State(app): Shared) -> Json<Value> {
    Json(json!({
        "id": app.name,
        "object": "model",
        "created": app.started,
        "owned_by": "siskin",
        "max_model_len": app.served.token_limit(),
    }))
}

async fn adapters(State(app): Shared) -> Result<Json<Value>> {
    Ok(Json(openai::adapters::list(&app.served.generator()?.engine.model)))
}

async fn report_metrics(State(app): Shared) -> Result<Response> {
    if let Ok(Generator { engine, scheduler }) = app.served.generator() {
        app.metrics.set_requests(scheduler.running(), scheduler.waiting());
        app.metrics.set_cache(engine.model.cache_stats());
    } else {
        let running = PREPARERS - app.preparers.available_permits();
        let all = app.args.limits.requests() - app.encodings.available_permits();
        app.metrics.set_requests(running, all.saturating_sub(running));
    }
    let report = app.metrics.report().map_err(ApiError::internal)?;
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], report).into_response())
}

async fn unknown_path(State(app): Shared, request: Request) -> ApiError {
    let message = format!(
        "{} is not served; there are /v1/chat/completions, /v1/completions, /v1/embeddings, \
         /v1/rerank and /v1/models",
        request.uri().path()
    );
    let error = ApiError::new(StatusCode::NOT_FOUND, message);
    body::refuse(request.into_body(), &app.args.limits, error)
}

async fn wrong_method(request: Request) -> ApiError {
    let message = format!("{} does not take {}", request.uri().path(), request.method());
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, message)
}

async fn check_key(State(app): Shared, request: Request, next: Next) -> Result<Response> {
    guard(Access::check_key, &app, request, next).await
}

async fn check_site(State(app): Shared, request: Request, next: Next) -> Result<Response> {
    guard(Access::check_site, &app, request, next).await
}

async fn guard(
    check: fn(&Access, &HeaderMap) -> Result<()>,
    app: &App,
    request: Request,
    next: Next,
) -> Result<Response> {
    match check(&app.access, request.headers()) {
        Ok(()) => Ok(next.run(request).await),
        Err(error) => Err(body::refuse(request.into_body(), &app.args.limits, error)),
    }
}

async fn count(State(app): Shared, request: Request, next: Next) -> Response {
    // The label is the route, since a client's paths would make labels without limit.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let response = next.run(request).await;
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    app.metrics.count_response(route, response.status());
    response
}
