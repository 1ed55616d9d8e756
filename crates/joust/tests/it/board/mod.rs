//! The board and its API.

mod api;
mod guards;
mod leaks;
mod outside;
mod pages;

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
    time::Duration,
};

use serde_json::Value;

use crate::support::World;

/// A running `joust serve`, which is stopped when this is dropped.
pub struct Served {
    child: Child,
    pub url: String,
}

pub struct Got {
    status: u16,
    headers: BTreeMap<String, String>,
    bytes: Vec<u8>,
}

impl Got {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    #[track_caller]
    fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.text().contains(text), "no {text:?} in {}", self.text());
        self
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap()
    }
}

impl World {
    pub fn serve(&self, flags: &str) -> Served {
        Served::start(self.command(&format!("serve --port 0 --json {flags}")))
    }

    fn token(&self, whose: &str) -> String {
        format!(
            "Authorization: Bearer {}\r\n",
            self.json(&format!("board token {whose}"))["token"].as_str().unwrap()
        )
    }
}

impl Served {
    fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self {
            child,
            url: serde_json::from_str::<Value>(&said).unwrap()["url"].as_str().unwrap().to_owned(),
        }
    }

    fn connect(&self, sent: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    }

    /// `headers` each end in CRLF.
    fn send(&self, line: &str, headers: &str, body: &str) -> Got {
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
        Got {
            status: head[9..12].parse().unwrap(),
            headers: headers.collect(),
            bytes: all[end + 4..].to_vec(),
        }
    }

    fn get(&self, target: &str) -> Got {
        self.send(&format!("GET {target}"), "", "")
    }

    #[track_caller]
    fn json(&self, target: &str) -> Value {
        self.get(target).is(200).json()
    }

    fn events(&self, target: &str) -> impl Iterator<Item = Value> + use<> {
        let lines = BufReader::new(self.connect(&format!("GET {target} HTTP/1.0\r\n\r\n")))
            .lines()
            .map(Result::unwrap);
        lines
            .filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
            .filter(Value::is_object)
    }

    /// Every page that links lead to, each of which must be there.
    pub fn crawl(&self, headers: &str) -> BTreeMap<String, String> {
        let (mut pages, mut waiting) = (BTreeMap::new(), vec!["/".to_owned()]);
        while let Some(target) = waiting.pop() {
            pages.entry(target).or_insert_with_key(|target| {
                let page = self.send(&format!("GET {target}"), headers, "").is(200).text();
                waiting.extend(links(&page).filter(|link| link.starts_with('/')));
                page
            });
        }
        pages
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn links(page: &str) -> impl Iterator<Item = String> {
    let after = page.split(" href=\"").skip(1).chain(page.split(" src=\"").skip(1));
    after.map(|rest| rest.split('"').next().unwrap().replace("&amp;", "&"))
}
