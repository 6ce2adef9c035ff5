//! Requests, and what comes back.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

pub const CHAT: &str = "/v1/chat/completions";
pub const TEXT: &str = "/v1/completions";

const HANG: Option<Duration> = Some(Duration::from_secs(300));

/// A short, greedy chat request, with `more` fields laid over it.
pub fn question(text: &str, more: Value) -> Value {
    let messages = json!([{"role": "user", "content": text}]);
    merge(json!({"model": "any", "messages": messages, "temperature": 0, "max_tokens": 8}), more)
}

/// A request that goes on until the context is full.
pub fn endless(stream: bool) -> Value {
    question("Go on", json!({"max_tokens": null, "ignore_eos": true, "stream": stream}))
}

pub fn merge(mut request: Value, more: Value) -> Value {
    request.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    request
}

pub struct Client {
    pub address: String,
    agent: Agent,
}

impl Client {
    pub fn new(port: u16) -> Self {
        let settings = Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = settings.timeout_global(HANG).build().into();
        Self { address: format!("127.0.0.1:{port}"), agent }
    }

    pub fn call(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        let request =
            Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, &(name, v)| request.header(name, v));
        let response = match method {
            "POST" => self.agent.run(request.body(body).unwrap()),
            _ => self.agent.run(request.body(()).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        Reply {
            status: head.status.into(),
            headers: head.headers,
            text: body.read_to_string().unwrap(),
        }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.call("GET", path, &[], b"")
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.call("POST", path, &[], body.to_string().as_bytes())
    }

    pub fn ask(&self, text: &str, more: Value) -> Reply {
        self.post(CHAT, &question(text, more))
    }

    /// Sends any bytes, and reads nothing.
    pub fn send(&self, bytes: impl AsRef<[u8]>) -> Connection {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(HANG).unwrap();
        stream.write_all(bytes.as_ref()).unwrap();
        Connection(BufReader::new(stream))
    }

    pub fn begin(&self, request: &Value) -> Connection {
        self.send(on_the_wire(request))
    }
}

pub fn on_the_wire(request: &Value) -> String {
    let body = request.to_string();
    let headers = format!("Host: localhost\r\nConnection: close\r\nContent-Length: {}", body.len());
    format!("POST {CHAT} HTTP/1.1\r\n{headers}\r\n\r\n{body}")
}

/// Dropping it hangs up.
pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn read_until(&mut self, wanted: &str) {
        let found = (&mut self.0).lines().any(|line| line.unwrap().contains(wanted));
        assert!(found, "the connection ended without {wanted:?}");
    }

    pub fn read_all(mut self) -> String {
        let mut text = String::new();
        self.0.read_to_string(&mut text).unwrap();
        text
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    headers: HeaderMap,
    pub text: String,
}

/// What an answer comes to, whether it was streamed or whole.
#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub text: String,
    pub reasoning: String,
    /// Names and arguments.
    pub calls: Vec<(String, String)>,
    pub finish: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(
            (self.status, self.header("content-type")),
            (200, "application/json"),
            "{self:?}"
        );
        serde_json::from_str(&self.text).unwrap()
    }

    /// The chunks of a stream, or the one object of a whole answer.
    #[track_caller]
    pub fn chunks(&self) -> Vec<Value> {
        if self.header("content-type") != "text/event-stream" {
            return vec![self.json()];
        }
        let events = self.text.strip_suffix("data: [DONE]\n\n").expect(&self.text);
        let data = events.split_terminator("\n\n").filter(|event| !event.starts_with(':'));
        data.map(|event| serde_json::from_str(event.strip_prefix("data: ").unwrap()).unwrap())
            .collect()
    }

    /// The events of a stream that names each by its type.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        let events = self.text.split_terminator("\n\n").filter(|event| !event.starts_with(':'));
        let read = |event: &str| {
            let (name, data) = event.split_once("\ndata: ").expect(event);
            let data: Value = serde_json::from_str(data).unwrap();
            assert_eq!(name.strip_prefix("event: "), data["type"].as_str());
            data
        };
        events.map(read).collect()
    }

    #[track_caller]
    pub fn usage(&self) -> Value {
        self.chunks().last().unwrap()["usage"].clone()
    }

    #[track_caller]
    pub fn answer(&self) -> Answer {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut answer = Answer::default();
        for chunk in self.chunks() {
            assert!(chunk["error"].is_null(), "{chunk}");
            let choice = &chunk["choices"][0];
            let message = choice.get("message").unwrap_or(&choice["delta"]);
            answer.text += &text(choice.get("text").unwrap_or(&message["content"]));
            answer.reasoning += &text(&message["reasoning_content"]);
            answer.finish += &text(&choice["finish_reason"]);
            for call in message["tool_calls"].as_array().into_iter().flatten() {
                if let Some(id) = call["id"].as_str() {
                    assert!(id.len() == 9 && call["type"] == "function", "{call}");
                    answer.calls.push((text(&call["function"]["name"]), String::new()));
                }
                let index = call["index"].as_u64().map_or(answer.calls.len() - 1, |at| at as usize);
                answer.calls[index].1 += &text(&call["function"]["arguments"]);
            }
        }
        answer
    }

    /// Checks for an error in OpenAI's form, whose message has `cause`.
    #[track_caller]
    pub fn fails(&self, status: u16, cause: &str) {
        assert_eq!(self.status, status, "{self:?}");
        let error = &serde_json::from_str::<Value>(&self.text).unwrap()["error"];
        assert!(error["type"].is_string(), "{error}");
        assert!(error["message"].as_str().unwrap().contains(cause), "{cause:?} in {error}");
    }
}
