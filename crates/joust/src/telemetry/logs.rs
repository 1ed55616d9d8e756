//! Writes events to standard error.

use std::io::Write;

use console::style;
use joust_core::text;
use serde_json::{Map, Value};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

use super::fields;

/// With a level, events up to it are JSON lines. Without one, errors alone are shown, as text.
pub struct Logs(pub Option<Level>);

impl<S: Subscriber> Layer<S> for Logs {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let level = *event.metadata().level();
        let lines = match self.0 {
            Some(most) if level <= most => as_json(event),
            None if level == Level::ERROR => as_text(&fields::of(event)),
            _ => return,
        };
        let _ = std::io::stderr().write_all(lines.as_bytes());
    }
}

fn as_json(event: &Event) -> String {
    let mut fields = fields::of(event);
    fields.insert("time".into(), jiff::Timestamp::now().to_string().into());
    fields.insert("level".into(), event.metadata().level().as_str().to_lowercase().into());
    fields.insert("event".into(), event.metadata().name().into());
    format!("{}\n", Value::Object(fields))
}

fn as_text(error: &Map<String, Value>) -> String {
    let said =
        |name: &str| text::printable(error.get(name).and_then(Value::as_str).unwrap_or_default());
    format!(
        "{} {}\n{} {}\n",
        style("error:").red().bold().for_stderr(),
        said("why"),
        style("  fix:").cyan().bold().for_stderr(),
        said("fix")
    )
}
