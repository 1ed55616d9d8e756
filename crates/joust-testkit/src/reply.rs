//! What a script can answer.

use std::time::Duration;

use serde_json::{Value, json};

use crate::Call;

#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) delay: Duration,
    content: Content,
    usage: Option<Value>,
}

#[derive(Clone, Debug)]
enum Content {
    Text(String),
    Body(String),
    Steps(Vec<Step>),
}

/// One piece of a scripted body.
#[derive(Clone, Debug)]
pub enum Step {
    /// These bytes, as they are.
    Send(String),
    /// Ends early if the provider is dropped.
    Pause(Duration),
    /// Closes the connection in the middle of the body.
    Cut,
}

impl Step {
    pub fn event(event: &Value) -> Self {
        Self::Send(format!("data: {event}\n\n"))
    }

    /// An event that adds to the message.
    pub fn delta(text: &str) -> Self {
        Self::chunk(json!({"role": "assistant", "content": text}), None)
    }

    /// The event that ends the message.
    pub fn finish() -> Self {
        Self::chunk(json!({}), Some("stop"))
    }

    pub fn usage(input_tokens: u64, output_tokens: u64) -> Self {
        Self::event(&json!({"choices": [], "usage": usage(input_tokens, output_tokens)}))
    }

    pub fn done() -> Self {
        Self::Send("data: [DONE]\n\n".to_owned())
    }

    fn chunk(delta: Value, finish_reason: Option<&str>) -> Self {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
        Self::event(&json!({"id": "test", "object": "chat.completion.chunk", "choices": [choice]}))
    }
}

impl Reply {
    /// A completion, plain or streamed as the request asks. Its usage is one token a word.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(200, Content::Text(text.into()))
    }

    /// Any status and body, labelled as JSON whatever the request asks.
    pub fn status(code: u16, body: &str) -> Self {
        Self::new(code, Content::Body(body.to_owned()))
    }

    /// An event stream that does exactly these steps.
    pub fn stream(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::new(200, Content::Steps(steps.into_iter().collect()))
    }

    /// No answer for as long as the provider runs.
    pub fn never() -> Self {
        Self::text("").after(Duration::from_secs(86_400))
    }

    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Waits before sending anything.
    #[must_use]
    pub fn after(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }

    /// Sets the tokens that a text reply reports.
    #[must_use]
    pub fn tokens(self, input: u64, output: u64) -> Self {
        self.usage(usage(input, output))
    }

    /// Sets the whole `usage` value of a text reply. `Null` reports nothing.
    #[must_use]
    pub fn usage(mut self, usage: Value) -> Self {
        self.usage = Some(usage);
        self
    }

    fn new(status: u16, content: Content) -> Self {
        Self { status, headers: Vec::new(), delay: Duration::ZERO, content, usage: None }
    }

    /// The content type and the body.
    pub(crate) fn render(&self, call: &Call) -> (&'static str, Vec<Step>) {
        const JSON: &str = "application/json";
        const EVENTS: &str = "text/event-stream";
        let text = match &self.content {
            Content::Text(text) => text,
            Content::Body(body) => return (JSON, vec![Step::Send(body.clone())]),
            Content::Steps(steps) => return (EVENTS, steps.clone()),
        };
        let words = |text: &str| text.split_whitespace().count() as u64;
        let usage = self.usage.clone().unwrap_or_else(|| usage(words(&call.prompt()), words(text)));
        if call.is_stream() {
            let mut steps: Vec<_> = text.split_inclusive(' ').map(Step::delta).collect();
            steps.push(Step::finish());
            if call.body["stream_options"]["include_usage"] == true && !usage.is_null() {
                steps.push(Step::event(&json!({"choices": [], "usage": usage})));
            }
            steps.push(Step::done());
            return (EVENTS, steps);
        }
        let message = json!({"role": "assistant", "content": text});
        let body = json!({
            "id": "test",
            "object": "chat.completion",
            "model": call.body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": usage,
        });
        (JSON, vec![Step::Send(body.to_string())])
    }
}

fn usage(input: u64, output: u64) -> Value {
    let total = input.saturating_add(output);
    json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": total})
}
