//! Which path does what, and the checks on the way there.

use std::sync::Arc;

use axum::extract::{FromRequest, MatchedPath, Path, Query, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Access;
use super::error::{ApiError, Result};
use super::fields::Fields;
use super::intake::{Arrival, Intake};
use super::openai::{self, Endpoint, embeddings};
use super::served::Served;
use super::{App, ENCODERS, anthropic, body, llama, metrics, page, responses};

type Shared = State<Arc<App>>;

pub fn router(app: &Arc<App>) -> Router {
    let completes = |endpoint| post(move |intake| openai::complete(intake, endpoint));
    let encodes = |work: embeddings::Work| post(move |intake| embeddings::answer(intake, work));
    // A layer covers the routes above it, and runs before the layers above it.
    Router::new()
        .route("/v1/chat/completions", completes(Endpoint::Chat))
        .route("/v1/completions", completes(Endpoint::Text))
        .route("/v1/responses", post(responses::answer))
        .route("/v1/responses/input_tokens", computes(responses::count_tokens))
        .route("/v1/responses/{id}", get(stored_response).delete(forget_response))
        .route("/v1/messages", post(anthropic::answer))
        .route("/v1/messages/count_tokens", computes(anthropic::count_tokens))
        .route("/infill", post(llama::infill::answer))
        .route("/tokenize", computes(llama::tokenize))
        .route("/detokenize", computes(llama::detokenize))
        .route("/apply-template", computes(llama::apply_template))
        .route("/props", get(properties))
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
        .layer(middleware::from_fn(reword_errors))
        .layer(middleware::from_fn_with_state(app.clone(), count))
        .with_state(app.clone())
}

impl FromRequest<Arc<App>> for Intake {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        let incoming = request.extensions().get().cloned();
        let incoming =
            incoming.ok_or_else(|| ApiError::internal("the request has no connection"))?;
        let is_of = |api| request.uri().path().starts_with(api);
        let takes_pictures =
            ["/v1/chat", "/v1/responses", "/v1/messages", "/apply-template"].into_iter().any(is_of);
        Ok(Self { app: app.clone(), incoming, body: request.into_body(), takes_pictures })
    }
}

/// A route that runs no model.
fn computes(work: fn(&Arrival, Fields) -> Result<Value>) -> MethodRouter<Arc<App>> {
    post(move |intake: Intake| async move {
        let write = move |arrival, fields| Ok(Json(work(&arrival, fields)?).into_response());
        intake.take(write).await.map(|(response, _)| response)
    })
}

/// The model that a GET asks about.
#[derive(Deserialize)]
struct About {
    model: Option<String>,
}

async fn models(State(app): Shared) -> Json<Value> {
    Json(json!({"object": "list", "data": openai::models::all(&app)}))
}

async fn model(State(app): Shared, Path(name): Path<String>) -> Result<Json<Value>> {
    Ok(Json(openai::models::all(&app).swap_remove(app.models.find(Some(&name))?)))
}

async fn adapters(State(app): Shared, Query(about): Query<About>) -> Result<Json<Value>> {
    let served = app.model(about.model.as_deref()).await?;
    Ok(Json(openai::adapters::list(&served.generator()?.engine.model)))
}

async fn properties(State(app): Shared, Query(about): Query<About>) -> Result<Json<Value>> {
    let served = app.model(about.model.as_deref()).await?;
    Ok(Json(llama::properties(&app, &served)))
}

async fn stored_response(State(app): Shared, Path(id): Path<String>) -> Result<Response> {
    Ok(([(CONTENT_TYPE, "application/json")], app.responses.get(&id)?.response.clone())
        .into_response())
}

async fn forget_response(State(app): Shared, Path(id): Path<String>) -> Result<Json<Value>> {
    app.responses.remove(&id)?;
    Ok(Json(json!({"id": id, "object": "response", "deleted": true})))
}

async fn report_metrics(State(app): Shared) -> Result<Response> {
    let encodings = app.args.limits.requests() - app.encodings.available_permits();
    let at_work = encodings.min(ENCODERS - app.encoders.available_permits());
    let queues = app.models.survey(|served| {
        served.generator().map_or((0, 0), |it| (it.scheduler.running(), it.scheduler.waiting()))
    });
    let (running, waiting) = queues
        .into_iter()
        .flatten()
        .fold((at_work, encodings - at_work), |all, own| (all.0 + own.0, all.1 + own.1));
    app.metrics.set_requests(running, waiting);
    let caches = app.models.survey(Served::cache_stats).into_iter().flatten().flatten();
    app.metrics.set_caches(&Vec::from_iter(caches));
    let report = app.metrics.report().map_err(ApiError::internal)?;
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], report).into_response())
}

async fn unknown_path(State(app): Shared, request: Request) -> ApiError {
    let message = format!(
        "{} is not served; there are /v1/chat/completions, /v1/completions, /v1/responses, \
         /v1/messages, /v1/embeddings, /v1/rerank and /v1/models",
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

async fn reword_errors(request: Request, next: Next) -> Response {
    let is_anthropic = request.uri().path().starts_with("/v1/messages");
    let response = next.run(request).await;
    if is_anthropic { anthropic::reword(response) } else { response }
}

async fn count(State(app): Shared, request: Request, next: Next) -> Response {
    // The label is the route, since a client's paths would make labels without limit.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let response = next.run(request).await;
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    app.metrics.count_response(route, response.status());
    response
}
