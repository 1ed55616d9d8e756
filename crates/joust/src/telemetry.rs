//! Structured logs and Prometheus metrics. Both come from the same events.

use std::{
    collections::BTreeMap,
    fmt::Debug,
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};

use joust_core::{Error, Result};
use serde_json::{Map, Value};
use tracing::{
    Event, Level, Metadata, Subscriber,
    field::{Field, Visit},
    level_filters::LevelFilter,
    span,
};

use crate::cli::Global;

/// Fields with few values, which become labels.
const LABELS: [&str; 3] = ["lane", "kind", "outcome"];
/// Fields that are added up.
const SUMS: [&str; 5] = ["seconds", "calls", "input_tokens", "output_tokens", "usd"];

static LOGS: OnceLock<Level> = OnceLock::new();
/// By name, and then by labels.
static COUNTERS: Mutex<BTreeMap<String, BTreeMap<String, f64>>> = Mutex::new(BTreeMap::new());

/// Whether standard error is JSON lines.
pub fn is_logging() -> bool {
    LOGS.get().is_some()
}

/// An empty variable is as good as none.
pub fn level(text: &str) -> Result<LevelFilter, &'static str> {
    let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("off");
    text.parse().map_err(|_| "choose from error, warn, info and off")
}

pub fn start(global: &Global) -> Result<()> {
    let level = global.log.and_then(LevelFilter::into_level);
    if level.is_none() && global.metrics.is_none() {
        return Ok(());
    }
    level.inspect(|level| _ = LOGS.set(*level));
    let _ = tracing::subscriber::set_global_default(Recorder);
    global.metrics.map_or(Ok(()), serve)
}

fn serve(address: SocketAddr) -> Result<()> {
    let listener = TcpListener::bind(address).map_err(|error| {
        Error::input(
            format!("cannot listen on {address}: {error}"),
            "choose another address for --metrics",
        )
    })?;
    tracing::info!(name: "listening", metrics = format!("http://{}/metrics", listener.local_addr()?));
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(answer(&stream)))
    });
    Ok(())
}

/// Whatever is asked, the answer is the same.
fn answer(mut stream: &TcpStream) -> std::io::Result<()> {
    let patience = Some(Duration::from_secs(1));
    stream.set_read_timeout(patience).and(stream.set_write_timeout(patience))?;
    let head = BufReader::new(stream.take(4 << 10)).lines().map_while(|line| line.ok());
    head.take_while(|line| !line.is_empty()).for_each(drop);
    let mut text = String::new();
    for (name, series) in &*COUNTERS.lock().unwrap_or_else(PoisonError::into_inner) {
        text += &format!("# TYPE {name} counter\n");
        text.extend(series.iter().map(|(labels, value)| format!("{name}{{{labels}}} {value}\n")));
    }
    let head = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4";
    stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{text}", text.len()).as_bytes())
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0.insert(field.name().into(), value.into());
    }
}

/// Hears joust's own events alone, since a library's may quote a credential. joust has no spans.
struct Recorder;

impl Subscriber for Recorder {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && metadata.target().starts_with("joust")
    }

    fn event(&self, event: &Event) {
        let (mut fields, name, level) =
            (Fields::default(), event.metadata().name(), event.metadata().level());
        event.record(&mut fields);
        let Fields(mut fields) = fields;
        let labels =
            LABELS.iter().filter_map(|&label| Some(format!("{label}={}", fields.get(label)?)));
        let labels = Vec::from_iter(labels).join(",");
        let sums =
            SUMS.iter().filter_map(|sum| Some((format!("_{sum}"), fields.get(*sum)?.as_f64()?)));
        let mut counters = COUNTERS.lock().unwrap_or_else(PoisonError::into_inner);
        for (of, amount) in sums.chain([(String::new(), 1.0)]) {
            *counters
                .entry(format!("joust_{name}{of}_total"))
                .or_default()
                .entry(labels.clone())
                .or_default() += amount;
        }
        drop(counters);
        if LOGS.get().is_some_and(|most| level <= most) {
            let own = [
                ("time", jiff::Timestamp::now().to_string()),
                ("level", level.as_str().to_lowercase()),
                ("event", name.into()),
            ];
            fields.extend(own.map(|(key, value)| (key.to_owned(), value.into())));
            let _ = std::io::stderr().write_all(format!("{}\n", Value::Object(fields)).as_bytes());
        }
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
