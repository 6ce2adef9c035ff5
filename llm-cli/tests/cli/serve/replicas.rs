//! Two replicas behind `deploy/haproxy.cfg`.

use std::collections::BTreeSet;
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, thread};

use serde_json::{Value, json};

use super::client::{CHAT, Client, Reply, endless, merge, question};
use super::server::{ENDLESS, Process, Server, eventually};

const CONFIGURATION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/haproxy.cfg");

fn balance(replicas: &[Server; 2]) -> (Process, Client) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let haproxy = Command::new(env::var_os("HAPROXY").unwrap_or("haproxy".into()))
        .args(["-db", "-f", CONFIGURATION])
        .env("SISKIN_BIND", address.to_string())
        .env("SISKIN_REPLICA_1", &replicas[0].address)
        .env("SISKIN_REPLICA_2", &replicas[1].address)
        .spawn();
    let mut haproxy = Process(haproxy.unwrap());
    eventually("HAProxy", || {
        assert_eq!(haproxy.0.try_wait().unwrap(), None);
        TcpStream::connect(address).is_ok()
    });
    (haproxy, Client::new(address.port()))
}

/// Talks for three turns, checks that each finds the last one cached, and names the replica.
fn converse(client: &Client, opening: Value) -> String {
    let (mut messages, mut replies) = (opening, Vec::<Reply>::new());
    for _ in 0..3 {
        let reply = client.ask("", json!({"messages": messages}));
        if let Some(last) = replies.last() {
            assert_eq!(reply.header("x-replica"), last.header("x-replica"));
            let cached = reply.usage()["prompt_tokens_details"]["cached_tokens"].as_u64();
            assert!(cached >= last.usage()["prompt_tokens"].as_u64());
        }
        messages.as_array_mut().unwrap().extend([
            json!({"role": "assistant", "content": reply.answer().text}),
            json!({"role": "user", "content": "More"}),
        ]);
        replies.push(reply);
    }
    replies[0].header("x-replica").into()
}

#[test]
#[ignore = "needs HAProxy: cargo xtask test-server"]
fn conversations_spread_over_the_replicas_and_each_stays_on_one() {
    let replicas = ["", ""].map(Server::start);
    let (_haproxy, client) = balance(&replicas);
    let system = json!({"role": "system", "content": "Be brief."});
    for (has_system, has_parts) in [(false, false), (true, false), (false, true), (true, true)] {
        let used = BTreeSet::from_iter((0..10).map(|number| {
            let text = format!("Über \"{number}\"\n");
            let content =
                if has_parts { json!([{"type": "text", "text": text}]) } else { text.into() };
            let user = json!({"role": "user", "content": content});
            converse(&client, if has_system { json!([system, user]) } else { json!([user]) })
        }));
        assert_eq!(used.len(), 2, "{has_system} {has_parts}");
    }

    let replicas_for = |headers: &[_], more: Value| {
        let replies = (0..10).map(|number| {
            // Python escapes all that is not ASCII.
            let body = question(&format!("日 {number}"), more.clone()).to_string();
            client.call("POST", CHAT, headers, body.replace('日', "\\u65e5").as_bytes())
        });
        BTreeSet::from_iter(replies.map(|reply| reply.header("x-replica").to_owned())).len()
    };
    assert_eq!(replicas_for(&[], json!({})), 2);
    assert_eq!(replicas_for(&[("X-Conversation-Id", "mine")], json!({})), 1);
    assert_eq!(replicas_for(&[], json!({"prompt_cache_key": "mine"})), 1);
}

#[test]
#[ignore = "needs HAProxy: cargo xtask test-server"]
fn a_full_replica_passes_a_request_on_and_hanging_up_frees_it() {
    let replicas = [(); 2].map(|()| Server::start(&format!("{ENDLESS} --parallel 1 --queue 0")));
    let (_haproxy, client) = balance(&replicas);
    let running = || replicas.iter().map(|replica| replica.metric("requests_running")).sum::<f64>();
    for stream in [false, true] {
        let first = client.begin(&endless(stream));
        eventually("the first request", || running() == 1.0);
        let same_conversation = merge(endless(stream), json!({"max_tokens": 4}));
        assert_eq!(client.post(CHAT, &same_conversation).answer().finish, "length");
        drop(first);
        eventually("the request to be cancelled", || running() == 0.0);
    }
}

#[test]
#[ignore = "needs HAProxy: cargo xtask test-server"]
fn stopping_a_replica_under_load_fails_no_request() {
    let mut replicas = ["--no-draft"; 2].map(Server::start);
    let (_haproxy, client) = balance(&replicas);
    let sent = AtomicUsize::new(0);
    let keep_asking = || {
        let numbers = std::iter::repeat_with(|| sent.fetch_add(1, Relaxed));
        let replies = numbers.take_while(|&number| number < 240).map(|number| {
            let more = json!({"max_tokens": 100, "ignore_eos": true, "stream": number % 2 == 0});
            let reply = client.ask(&format!("Question {number}"), more);
            assert_eq!(reply.answer().finish, "length");
            reply.header("x-replica").to_owned()
        });
        replies.collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let clients = [(); 12].map(|()| scope.spawn(keep_asking));
        eventually("load", || {
            sent.load(Relaxed) > 40 && replicas[0].metric("requests_running") > 1.0
        });
        replicas[0].terminate();
        assert_eq!(replicas[0].exit_code(), Some(0));
        let used = clients.map(|client| client.join().unwrap());
        assert!(used.iter().flatten().any(|replica| replica == "one"));
        assert!(used.iter().all(|replicas| replicas.last().unwrap() == "two"));
    });
}
