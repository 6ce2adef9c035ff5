//! The chat page, from `llm-cli/page`.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// The page may load its own files and call its own server. With Trusted Types required and no
/// policy to make them, the browser refuses to turn any string into HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const FILES: [(&str, &str, &str); 6] = [
    ("/", "text/html", include_str!("../../../page/index.html")),
    ("/style.css", "text/css", include_str!("../../../page/style.css")),
    ("/chat.js", "text/javascript", include_str!("../../../page/chat.js")),
    ("/api.js", "text/javascript", include_str!("../../../page/api.js")),
    ("/markdown.js", "text/javascript", include_str!("../../../page/markdown.js")),
    ("/icon.svg", "image/svg+xml", include_str!("../../../page/icon.svg")),
];

pub fn router<State: Clone + Send + Sync + 'static>() -> Router<State> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, text)| {
        let headers = [
            (CONTENT_TYPE, format!("{kind}; charset=utf-8")),
            (CONTENT_SECURITY_POLICY, POLICY.into()),
            (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
            (CACHE_CONTROL, "no-cache".into()),
        ];
        router.route(path, get((headers, text)))
    })
}
