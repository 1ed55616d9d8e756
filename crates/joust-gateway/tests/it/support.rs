//! A minimal HTTP client in the agent's place.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use joust_core::{Error, Limits};
use joust_gateway::{Gateway, Line, Model, Transcript, Trouble};
use joust_testkit::{Call, Provider, Reply};
use serde_json::{Value, json};

/// Setting a variable is unsafe among threads, so one that cargo sets stands in for the key.
pub const KEY_ENV: &str = "CARGO_PKG_NAME";
pub const KEY: &str = env!("CARGO_PKG_NAME");

pub const CHAT: &str = "POST /v1/chat/completions";
pub const FOREVER: Duration = Duration::from_secs(3600);
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn model(provider: &Provider) -> Model {
    let model = Model::new(Some(provider.url()), "pinned".to_owned());
    Model { key_env: Some(KEY_ENV.to_owned()), retries: 2, retry_ms: 1, ..model }
}

pub fn limits(calls: u32, output_tokens: u64) -> Limits {
    Limits { calls, output_tokens, ..Limits::default() }
}

pub fn always(reply: Reply) -> Provider {
    Provider::start(move |_| reply.clone())
}

/// A provider whose control works, and which gives this reply to everything else.
pub fn except_control(reply: Reply) -> Provider {
    Provider::start(move |call| if call.is_control() { Reply::text("ok") } else { reply.clone() })
}

/// A provider that gives this reply first, and then works.
pub fn once(reply: Reply) -> Provider {
    Provider::start(move |call| if call.index == 0 { reply.clone() } else { Reply::text("fine") })
}

pub fn controls(provider: &Provider) -> Vec<bool> {
    provider.calls().iter().map(Call::is_control).collect()
}

pub fn says(text: &str) -> Value {
    json!({"messages": [{"role": "user", "content": text}]})
}

pub fn with(mut request: Value, fields: Value) -> Value {
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    request
}

pub fn streamed(text: &str) -> Value {
    with(says(text), json!({"stream": true}))
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
pub fn untroubled(transcript: Transcript) -> Transcript {
    assert!(transcript.trouble.is_none(), "{:?}", transcript.trouble);
    transcript
}

#[track_caller]
pub fn outage(transcript: Transcript) -> Error {
    match transcript.trouble {
        Some(Trouble::Outage(error)) => error,
        other => panic!("expected an outage, got {other:?}"),
    }
}

#[track_caller]
pub fn disturbance(transcript: Transcript) -> String {
    match transcript.trouble {
        Some(Trouble::Disturbed(what)) => what,
        other => panic!("expected a disturbance, got {other:?}"),
    }
}

pub struct Agent {
    pub line: Line,
    pub address: SocketAddr,
}

impl Agent {
    pub fn of(provider: &Provider) -> Self {
        Self::new(&model(provider), Limits::default())
    }

    pub fn new(model: &Model, limits: Limits) -> Self {
        Self::on(&Gateway::new(model).unwrap(), limits)
    }

    pub fn on(gateway: &Gateway, limits: Limits) -> Self {
        Self::on_line(gateway.open(&limits))
    }

    pub fn on_line(line: Line) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        line.serve(listener).unwrap();
        Self { line, address }
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Connection(BufReader::new(stream))
    }

    /// Sends a chat request without waiting for the response.
    pub fn begin(&self, request: &Value) -> Connection {
        let mut connection = self.connect();
        connection.send(CHAT, &request.to_string());
        connection
    }

    pub fn chat(&self, request: &Value) -> Response {
        self.begin(request).response()
    }

    pub fn send(&self, route: &str, body: &str) -> Response {
        let mut connection = self.connect();
        connection.send(route, body);
        connection.response()
    }

    pub fn close(self) -> Transcript {
        self.line.close()
    }
}

pub struct Connection(pub BufReader<TcpStream>);

impl Connection {
    pub fn write(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    pub fn send(&mut self, route: &str, body: &str) {
        let headers = "authorization: Bearer dummy\r\nx-openrouter-cache: true";
        let length = body.len();
        self.write(&format!(
            "{route} HTTP/1.1\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}"
        ));
    }

    pub fn read_until(&mut self, text: &str) {
        while !self.line().contains(text) {}
    }

    pub fn response(&mut self) -> Response {
        let status = self.line().split(' ').nth(1).unwrap().parse().unwrap();
        let lines = std::iter::repeat_with(|| self.line());
        let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let length = headers.iter().find_map(|line| line.strip_prefix("content-length: "));
        let body = match length {
            Some(length) => self.take(length.parse().unwrap()),
            None => std::iter::repeat_with(|| self.chunk()).take_while(|c| !c.is_empty()).collect(),
        };
        Response { status, headers, body }
    }

    fn chunk(&mut self) -> String {
        let length = usize::from_str_radix(&self.line(), 16).unwrap();
        let chunk = self.take(length);
        self.line();
        chunk
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(self.0.read_line(&mut line).unwrap(), 0, "the gateway hung up");
        line.trim_end().to_owned()
    }

    fn take(&mut self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<String>,
    pub body: String,
}

impl Response {
    pub fn has(&self, header: &str) -> bool {
        self.headers.iter().any(|line| line == header)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn error(&self) -> String {
        self.json()["error"]["message"].as_str().unwrap().to_owned()
    }

    pub fn events(&self) -> Vec<Value> {
        let data = self.body.lines().filter_map(|line| line.strip_prefix("data: "));
        data.filter(|data| *data != "[DONE]").map(|data| data.parse().unwrap()).collect()
    }

    /// The message of a whole reply, plain or streamed.
    #[track_caller]
    pub fn text(&self) -> String {
        assert_eq!(self.status, 200, "{}", self.body);
        if !self.has("content-type: text/event-stream") {
            return self.json()["choices"][0]["message"]["content"].as_str().unwrap().to_owned();
        }
        assert!(self.body.ends_with("data: [DONE]\n\n"), "{}", self.body);
        let events = self.events();
        events.iter().filter_map(|event| event["choices"][0]["delta"]["content"].as_str()).collect()
    }
}
