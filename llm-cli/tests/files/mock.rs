//! A hub on the loopback interface, which holds the repository `owner/repo` and can misbehave.

use std::{
    collections::{BTreeMap, VecDeque},
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use serde_json::{Value, json};
use sha1::Sha1;
use sha2::{Digest, Sha256};

const PAGE_LEN: usize = 4;

/// What to do with a request, in place of answering it well.
#[derive(Clone)]
pub enum Fault {
    None,
    /// This status, with these lines among the headers.
    Status(u16, String),
    WebPage,
    /// Hang up after so many bytes of the body.
    Cut(usize),
    /// Send so many, and then nothing until the client hangs up.
    Stall(usize),
    FlipByte,
    IgnoreRange,
}

#[derive(Debug)]
pub struct Request {
    pub path: String,
    pub offset: usize,
    pub authorization: Option<String>,
}

#[derive(Default)]
pub struct State {
    pub files: BTreeMap<String, Vec<u8>>,
    /// One for each request to come.
    pub faults: VecDeque<Fault>,
    pub requests: Vec<Request>,
}

pub struct Mock {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn new<N: Into<String>>(files: impl IntoIterator<Item = (N, Vec<u8>)>) -> Self {
        let files = files.into_iter().map(|(name, bytes)| (name.into(), bytes)).collect();
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = state.clone();
        thread::spawn(move || {
            listener.incoming().for_each(|stream| serve(stream.unwrap(), &shared))
        });
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Lets a listing of one page through, and spoils the requests after it.
    pub fn spoil_downloads(&self, faults: impl IntoIterator<Item = Fault>) {
        self.state().faults = [Fault::None].into_iter().chain(faults).collect();
    }

    /// The files asked for since the last call, each with the offset that it was asked from.
    pub fn downloads(&self) -> Vec<(String, usize)> {
        let requests = std::mem::take(&mut self.state().requests).into_iter();
        requests
            .filter_map(|it| Some((it.path.split_once("/resolve/main/")?.1.into(), it.offset)))
            .collect()
    }
}

/// A proxy that joins every client to one mock, and notes where it asked to go.
pub struct Tunnel {
    pub url: String,
    targets: Arc<Mutex<Vec<String>>>,
}

impl Tunnel {
    pub fn to(mock: &Mock) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let tunnel = Self { url, targets: Arc::default() };
        let (targets, state) = (tunnel.targets.clone(), mock.state.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                targets.lock().unwrap().push(read_request(&stream).path);
                stream.write_all(b"HTTP/1.1 200 -\r\n\r\n").unwrap();
                serve(stream, &state);
            }
        });
        tunnel
    }

    pub fn targets(&self) -> Vec<String> {
        self.targets.lock().unwrap().clone()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn entry((path, bytes): (&String, &Vec<u8>)) -> Value {
    let blob = Sha1::new_with_prefix(format!("blob {}\0", bytes.len())).chain_update(bytes);
    let large = (!path.ends_with(".json")).then(|| json!({"oid": sha256(bytes)}));
    let oid = format!("{:x}", blob.finalize());
    json!({"type": "file", "path": path, "size": bytes.len(), "oid": oid, "lfs": large})
}

fn read_request(stream: &TcpStream) -> Request {
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name| lines.iter().find_map(|line| line.strip_prefix(name));
    let range = header("range: bytes=").map(|range| range.trim_end_matches('-').parse().unwrap());
    Request {
        path: lines[0].split(' ').nth(1).unwrap().replace("%20", " "),
        offset: range.unwrap_or(0),
        authorization: header("authorization: ").map(String::from),
    }
}

impl State {
    /// The status, the extra headers and the body of a good answer.
    fn answer(&self, path: &str, offset: usize) -> (u16, String, Vec<u8>) {
        if let Some(query) = path.strip_prefix("/api/models/owner/repo/tree/main?recursive=true") {
            let start = query.strip_prefix("&cursor=").map_or(0, |start| start.parse().unwrap());
            let page = Value::from_iter(self.files.iter().skip(start).take(PAGE_LEN).map(entry));
            let next = start + PAGE_LEN;
            let link = format!("Link: </tree?recursive=true&cursor={next}>; rel=\"next\"\r\n");
            let link = if next < self.files.len() { link } else { String::new() };
            return (200, link, page.to_string().into());
        }
        match path.strip_prefix("/owner/repo/resolve/main/").and_then(|name| self.files.get(name)) {
            Some(bytes) => {
                (if offset > 0 { 206 } else { 200 }, String::new(), bytes[offset..].into())
            }
            None => (404, String::new(), Vec::new()),
        }
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) {
    let request = read_request(&stream);
    let mut state = state.lock().unwrap();
    let fault = state.faults.pop_front().unwrap_or(Fault::None);
    let (status, headers, mut body) = match &fault {
        Fault::Status(status, headers) => (*status, headers.clone(), Vec::new()),
        Fault::WebPage => (200, String::new(), b"<html>Sign in</html>".into()),
        Fault::IgnoreRange => state.answer(&request.path, 0),
        _ => state.answer(&request.path, request.offset),
    };
    state.requests.push(request);
    drop(state);

    let length = body.len();
    match fault {
        Fault::Cut(sent) | Fault::Stall(sent) => body.truncate(sent),
        Fault::FlipByte => body[length / 2] ^= 1,
        _ => {}
    }
    let head = format!(
        "HTTP/1.1 {status} -\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n"
    );
    // A client may hang up at any time.
    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
    if let Fault::Stall(_) = fault {
        let _ = stream.read(&mut [0]);
    }
}
