//! Too many, too large and too slow; hanging up; and stopping.

use serde_json::json;

use super::client::{CHAT, endless, on_the_wire, question};
use super::server::{ENDLESS, Server, eventually};

#[test]
fn a_full_queue_gets_503_and_hanging_up_makes_room() {
    let server = Server::start(&format!("{ENDLESS} --parallel 1 --queue 1"));
    for stream in [true, false] {
        let running = server.begin(&endless(stream));
        server.wait_for("requests_running", 1.0);
        let waiting = server.begin(&endless(stream));
        server.wait_for("requests_waiting", 1.0);
        let refused = server.ask("Hi", json!({}));
        refused.fails(503, "queue is full");
        assert_eq!((refused.header("retry-after"), server.get("/health").status), ("1", 200));

        drop(waiting);
        server.wait_for("requests_waiting", 0.0);
        let next = server.begin(&question("Hi", json!({})));
        server.wait_for("requests_waiting", 1.0);
        drop(running);
        assert!(next.read_all().contains("\"finish_reason\":\"length\""));
    }
    assert_eq!(server.metric(r#"answers_total{outcome="abandoned"}"#), 4.0);
}

#[test]
fn a_hang_up_is_noticed_whatever_came_before_it() {
    let server = Server::start(&format!("{ENDLESS} --parallel 1"));
    let _running = server.begin(&endless(false));
    server.wait_for("requests_running", 1.0);
    // A request that waits writes nothing, so no failed write can give the hang-up away.
    for stream in [false, true] {
        let request = on_the_wire(&endless(stream)).replace("close", "keep-alive");
        for (at_once, later) in
            [("\r\n", ""), ("", "\r\n"), (&request, ""), ("", &"x".repeat(8 << 20))]
        {
            let mut waiting = server.send(format!("{request}{at_once}"));
            server.wait_for("requests_waiting", 1.0);
            waiting.write(later);
            drop(waiting);
            server.wait_for("requests_waiting", 0.0);
        }
    }
}

#[test]
fn requests_sent_during_an_answer_are_answered_in_turn() {
    let server = Server::start(&format!("{ENDLESS} --parallel 1"));
    let running = server.begin(&endless(false));
    server.wait_for("requests_running", 1.0);
    let last = on_the_wire(&question("Hi", json!({"user": "x".repeat(20_000)})));
    let earlier = last.replace("close", "keep-alive");
    let mut waiting = server.send(&earlier);
    server.wait_for("requests_waiting", 1.0);
    waiting.write(format!("\r\n{earlier}{last}"));
    drop(running);
    assert_eq!(waiting.read_all().matches("\"finish_reason\":\"length\"").count(), 3);
}

#[test]
fn bodies_being_received_share_a_budget() {
    let server = Server::start("--timeout 999");
    let size = 4 << 20;
    let padded = question("Hi", json!({})).to_string() + &" ".repeat(size);
    let upload = || server.call("POST", CHAT, &[], &padded.as_bytes()[..size]);
    let head = format!("POST {CHAT} HTTP/1.1\r\nContent-Length: {size}\r\n\r\n");
    let stall = |bytes| server.send(format!("{head}{}", &padded[..bytes]));

    // A length that is only declared takes no room.
    let _silent = [0; 12].map(stall);
    assert_eq!(upload().status, 200);
    let mut stalled = Vec::new();
    while upload().status == 200 {
        assert!(stalled.len() < 20, "80 MiB are being held");
        stalled.push(stall(size - 1));
    }
    assert_eq!(server.ask("Hi", json!({})).answer().finish, "length");
    drop(stalled);
    eventually("room for a large body", || upload().status == 200);
}

#[test]
fn a_long_answer_that_no_one_reads_holds_up_no_one() {
    let server = Server::start(&format!("{ENDLESS} --parallel 2"));
    let mut unread = server.begin(&endless(true));
    unread.read_until("data: ");
    assert_eq!(server.ask("Hi", json!({})).answer().finish, "length");
    assert_eq!(server.metric("requests_running"), 1.0);
}

#[test]
fn a_large_body_gets_413_even_while_it_is_being_sent() {
    let server = Server::start("--max-body-size 200");
    let padded = |size: usize| format!("{:size$}", question("Hi", json!({})).to_string());
    assert_eq!(server.call("POST", CHAT, &[], padded(200).as_bytes()).status, 200);
    server.call("POST", CHAT, &[], padded(201).as_bytes()).fails(413, "200 bytes");
    let large = vec![b' '; 16 << 20];
    server.call("POST", CHAT, &[], &large).fails(413, "200 bytes");
    server.call("POST", CHAT, &[("Transfer-Encoding", "chunked")], &large).fails(413, "200 bytes");
}

#[test]
fn a_client_that_stalls_is_let_go() {
    let server = Server::start("--timeout 1");
    let request = on_the_wire(&question("Hi", json!({})));
    let [silent, in_headers, in_body] =
        [0, 30, request.len() - 1].map(|sent| server.send(&request[..sent]));
    assert_eq!([silent.read_all(), in_headers.read_all()], ["", ""]);
    assert!(in_body.read_all().starts_with("HTTP/1.1 408"));
}

#[cfg(unix)]
#[test]
fn sigterm_finishes_the_requests_in_hand() {
    let mut server = Server::start(&format!("{ENDLESS} --parallel 1"));
    let running = server.begin(&endless(false));
    server.wait_for("requests_running", 1.0);
    let waiting = server.begin(&question("Hi", json!({"stream": true})));
    // The client that asks this keeps its idle connection, which must not keep the server.
    server.wait_for("requests_waiting", 1.0);

    server.terminate();
    drop(running);
    let answer = waiting.read_all();
    assert!(
        answer.contains("\"finish_reason\":\"length\"") && answer.contains("[DONE]"),
        "{answer}"
    );
    assert_eq!(server.exit_code(), Some(0));
}

#[cfg(unix)]
#[test]
fn a_second_signal_does_not_wait() {
    let mut server = Server::start(ENDLESS);
    let _running = server.begin(&endless(false));
    server.wait_for("requests_running", 1.0);
    server.terminate();
    server.terminate();
    assert_eq!(server.exit_code(), Some(1));
}

#[test]
#[cfg(target_os = "linux")]
fn no_request_starts_a_thread() {
    let server = Server::start("-c 20000");
    let threads = || {
        let tasks = std::fs::read_dir(format!("/proc/{}/task", server.process.0.id())).unwrap();
        std::collections::BTreeSet::from_iter(tasks.map(|task| task.unwrap().file_name()))
    };
    let (before, client) = (threads(), &*server);
    std::thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| client.ask(&"a".repeat(30_000), json!({})).fails(400, "context"));
        }
    });
    assert_eq!(server.ask("Hi", json!({})).status, 200);
    assert!(threads().is_subset(&before));
}
