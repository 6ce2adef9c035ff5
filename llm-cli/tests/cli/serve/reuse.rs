//! Prefixes that requests share, within a budget and across a restart.

use serde_json::json;

use super::server::Server;

fn cached(server: &Server, text: &str) -> u64 {
    let usage = server.ask(text, json!({})).usage();
    usage["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap()
}

#[test]
fn the_metrics_show_hits_evictions_and_memory() {
    let server = Server::start("--cache-memory 64K");
    let hits = ["a", "a", "b", "c", "d", "e", "a"].map(|it| cached(&server, &it.repeat(30)) > 30);
    assert_eq!(hits, [false, true, false, false, false, false, false]);
    let [hits, misses, evictions, used, budget] =
        ["hits_total", "misses_total", "evictions_total", "used_bytes", "budget_bytes"]
            .map(|name| server.metric(&format!("cache_{name}")));
    assert_eq!([hits, misses, budget], [1.0, 6.0, 65536.0]);
    assert!(evictions > 0.0 && used > 0.0 && used <= budget);
    server.ask(&"a".repeat(450), json!({})).fails(400, "cache-memory");
}

#[test]
#[cfg(unix)]
fn a_restart_keeps_what_was_read() {
    let setup = crate::program::Setup::new();
    let found = [(); 2].map(|()| {
        let mut server = Server::spawn(&mut Server::command(&setup, "--session-dir sessions"));
        let tokens = cached(&server, &"a".repeat(100));
        server.terminate();
        assert_eq!(server.exit_code(), Some(0));
        tokens
    });
    assert!(found[0] == 0 && found[1] > 100, "{found:?}");
}
