//! Keys, hosts and origins.

use serde_json::json;

use super::client::{CHAT, question};
use super::server::Server;
use crate::program::Setup;

#[test]
fn a_key_guards_all_but_health_and_the_page() {
    let server =
        Server::spawn(Server::command(&Setup::new(), "").env("SISKIN_API_KEY", "sesame\r\n"));
    let body = question("Hi", json!({"max_tokens": 1})).to_string();
    let with =
        |credentials| server.call("POST", CHAT, &[("Authorization", credentials)], body.as_bytes());
    for wrong in ["Bearer sesam", "Bearer sesamex", "Bearer Sesame", "Basic sesame", "sesame"] {
        with(wrong).fails(401, "API key");
    }
    assert_eq!([with("Bearer sesame").status, with("bearer sesame").status], [200; 2]);
    for (path, status) in [("/v1/models", 401), ("/metrics", 401), ("/health", 200), ("/", 200)] {
        assert_eq!(server.get(path).status, status, "{path}");
    }
}

#[test]
fn listening_beyond_loopback_with_no_key_warns() {
    for (flags, warns) in
        [("", false), ("--host 0.0.0.0", true), ("--host 0.0.0.0 --api-key k", false)]
    {
        assert_eq!(Server::start(flags).greeting.contains("warning: anyone"), warns, "{flags}");
    }
}

#[test]
fn foreign_hosts_are_refused() {
    let server = Server::start("--allowed-hosts LLM.example");
    let as_host = |host| server.call("GET", "/v1/models", &[("Host", host)], b"");
    for host in ["localhost:8080", "[::1]:80", "192.168.1.7", "llm.example.:443"] {
        assert_eq!(as_host(host).status, 200, "{host}");
    }
    for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", "a b"] {
        as_host(host).fails(403, "--allowed-hosts");
    }
}

#[test]
fn only_listed_origins_may_call() {
    let server =
        Server::start("--api-key k --cors-origins https://App.example:443/,http://b.example");
    let from = |origin: &str, method| {
        let headers = [("Origin", origin), ("Access-Control-Request-Headers", "authorization")];
        server.call(method, CHAT, &headers, b"")
    };
    for origin in ["http://app.example", "https://app.example.org", "http://127.0.0.1:1", "null"] {
        for reply in [from(origin, "POST"), from(origin, "OPTIONS")] {
            reply.fails(403, "--cors-origins");
            assert_eq!(reply.header("access-control-allow-origin"), "");
        }
    }
    for origin in ["https://app.example", &format!("http://{}", server.address)] {
        // A browser asks first with no key, and must be able to read a refusal.
        let (asking, refused) = (from(origin, "OPTIONS"), from(origin, "POST"));
        assert_eq!((asking.status, refused.status), (200, 401));
        assert_eq!(asking.header("access-control-allow-headers"), "authorization");
        assert_eq!(refused.header("access-control-allow-origin"), origin);
    }

    let open = Server::start("--cors-origins * --allowed-hosts *");
    let headers = [("Origin", "https://a.example"), ("Host", "b.example")];
    assert_eq!(open.call("GET", "/v1/models", &headers, b"").status, 200);
}

#[test]
fn files_and_apps_may_be_listed() {
    let admits = |server: &Server, origin: &str| {
        let reply = server.call("GET", "/v1/models", &[("Origin", origin)], b"");
        reply.status == 200 && reply.header("access-control-allow-origin") == origin
    };
    let apps = Server::start("--cors-origins app://.,tauri://localhost/,safari-web-extension://*");
    for origin in ["app://.", "tauri://localhost", "safari-web-extension://0A1B"] {
        assert!(admits(&apps, origin), "{origin}");
    }
    for origin in ["app://other", "null", "file://", "https://safari-web-extension", ""] {
        assert!(!admits(&apps, origin), "{origin}");
    }
    assert!(!apps.greeting.contains("warning"));

    // Browsers send `null` for a file, and Electron sends the scheme.
    let files = Server::start("--cors-origins file://");
    assert!(admits(&files, "null") && admits(&files, "file://") && !admits(&files, "app://."));
    assert!(files.greeting.contains("warning: any site"));
}
