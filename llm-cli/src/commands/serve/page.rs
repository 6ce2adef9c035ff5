//! The chat page, from `llm-cli/page`.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// The page may load its own files and call its own server. With Trusted Types required and no
/// policy to make them, the browser refuses to turn any string into HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files! {
    "index.html" "style.css" "icon.svg" "api.js" "attachments.js" "chat.js" "conversation.js"
    "dom.js" "library.js" "log.js" "markdown.js" "storage.js"
    "vendor/highlight.js" "vendor/markdown-it.js" "vendor/licences.txt"
};

pub fn router<State: Clone + Send + Sync + 'static>() -> Router<State> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html",
            Some("css") => "text/css",
            Some("js") => "text/javascript",
            Some("svg") => "image/svg+xml",
            _ => "text/plain",
        };
        let headers = [
            (CONTENT_TYPE, format!("{kind}; charset=utf-8")),
            (CONTENT_SECURITY_POLICY, POLICY.into()),
            (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
            (CACHE_CONTROL, "no-cache".into()),
        ];
        router.route(&format!("/{}", name.trim_start_matches("index.html")), get((headers, text)))
    })
}
