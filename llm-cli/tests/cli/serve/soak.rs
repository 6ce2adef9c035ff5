//! Many requests of every kind, some abandoned, leave nothing behind.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, thread};

use serde_json::json;

use super::client::{TEXT, endless, on_the_wire};
use super::server::{Server, eventually};
use super::tools::{parse, server_with_tools, with_schema, with_tools};

const ROUNDS: usize = 5;
const CLIENTS: usize = 12;

fn request(server: &Server, number: usize) {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let (stream, tokens) = (random.bool(), random.usize(1..32));
    let length = if number % 10 == 1 { 400 } else { random.usize(1..40) };
    let text: String = (0..length).map(|_| random.lowercase()).collect();
    let mut plain = json!({
        "max_tokens": tokens, "ignore_eos": true, "temperature": 0.8, "seed": number,
        "stream": stream, "stream_options": {"include_usage": true},
    });
    let reply = match number % 10 {
        0 => return abandon(server, number / 10),
        2 => {
            let answer = server.ask(&text, with_schema(stream)).answer();
            return assert_eq!(parse(&answer.text), json!({"city": "鎌倉"}));
        }
        3 => {
            let answer = server.ask(&text, with_tools(json!("required"), stream)).answer();
            return assert!(parse(&answer.calls[0].1).is_object());
        }
        4 => {
            plain["prompt"] = text.into();
            server.post(TEXT, &plain)
        }
        5 => {
            (plain["logprobs"], plain["top_logprobs"]) = (true.into(), 5.into());
            server.ask(&text, plain)
        }
        6 => server.ask(&format!("A start that many requests have in common. {text}"), plain),
        _ => server.ask(&text, plain),
    };
    assert_eq!(
        (&*reply.answer().finish, &reply.usage()["completion_tokens"]),
        ("length", &json!(tokens))
    );
}

/// Hangs up in the middle of the request, before any answer, or in the middle of that.
fn abandon(server: &Server, number: usize) {
    let request = on_the_wire(&endless(number.is_multiple_of(2)));
    match number % 4 {
        0 => server.send(request).read_until("data: "),
        1 => drop(server.send(&request[..request.len() - 9])),
        _ => drop(server.send(request)),
    }
}

#[test]
#[ignore = "takes some seconds: cargo xtask test-server"]
fn two_thousand_requests_leave_memory_flat() {
    let requests = env::var("SISKIN_SOAK_REQUESTS").map_or(2000, |count| count.parse().unwrap());
    let server = server_with_tools("--parallel 8 --cache-memory 4M");
    let process = format!("/proc/{}", server.process.0.id());
    let resident_kib = || -> f64 {
        let status = fs::read_to_string(format!("{process}/status")).unwrap();
        let (_, rest) = status.split_once("RssAnon:").unwrap();
        rest.split_whitespace().next().unwrap().parse().unwrap()
    };
    let descriptors = || fs::read_dir(format!("{process}/fd")).unwrap().count();
    let at_start = descriptors();

    let memory: [f64; ROUNDS] = std::array::from_fn(|round| {
        let next = AtomicUsize::new(round * requests / ROUNDS);
        let keep_asking = || {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            let end = (round + 1) * requests / ROUNDS;
            numbers.take_while(|&number| number < end).for_each(|number| request(&server, number));
        };
        thread::scope(|scope| drop([(); CLIENTS].map(|()| scope.spawn(keep_asking))));
        server.wait_for("requests_running", 0.0);
        resident_kib()
    });

    println!("KiB in use after each {} requests: {memory:?}", requests / ROUNDS);
    let answers = |outcome| server.metric(&format!("answers_total{{outcome=\"{outcome}\"}}"));
    assert!(answers("error") == 0.0 && answers("abandoned") > 0.0);
    assert_eq!(server.metric("requests_waiting"), 0.0);
    eventually("connections to close", || descriptors() <= at_start + CLIENTS);
    // The first rounds fill the cache and grow the arena.
    assert!(memory[ROUNDS - 1] - memory[1] < 1536.0, "{memory:?}");
}
