//! One of joust's servers, and plain HTTP to it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

/// A running server, which is stopped when this is dropped.
pub struct TestServer {
    child: Child,
    pub url: String,
}

pub struct HttpReply {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub bytes: Vec<u8>,
}

impl HttpReply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no {text:?} in {}", self.text());
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap()
    }
}

impl TestServer {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self {
            child,
            url: serde_json::from_str::<Value>(&said).unwrap()["url"].as_str().unwrap().to_owned(),
        }
    }

    pub fn connect(&self, sent: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    }

    /// `headers` each end in CRLF.
    pub fn send(&self, line: &str, headers: &str, body: &str) -> HttpReply {
        let mut all = Vec::new();
        let request = format!(
            "{line} HTTP/1.0\r\nHost: board\r\n{headers}Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        // A refusal may reset the connection after it is sent.
        let _ = self.connect(&request).read_to_end(&mut all);
        let end = all.windows(4).position(|four| four == b"\r\n\r\n").unwrap();
        let head = String::from_utf8_lossy(&all[..end]).into_owned();
        let headers = head
            .lines()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_owned(), value.to_owned()));
        HttpReply {
            status: head[9..12].parse().unwrap(),
            headers: headers.collect(),
            bytes: all[end + 4..].to_vec(),
        }
    }

    pub fn get(&self, target: &str) -> HttpReply {
        self.send(&format!("GET {target}"), "", "")
    }

    #[track_caller]
    pub fn json(&self, target: &str) -> Value {
        self.get(target).is(200).json()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
