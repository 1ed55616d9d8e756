//! What one trial may use.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::settings::in_range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The agent's wall-clock time, less any time lost to provider faults.
    pub seconds: u32,
    /// The agent's model calls.
    pub calls: u32,
    /// Output tokens over all calls, including reasoning.
    pub output_tokens: u64,
    /// Once this many input tokens have been sent, no further call is let through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<u64>,
    /// The trial's memory. Files that it writes are held in memory, and count too.
    pub memory_mb: u64,
    /// Processes and threads together.
    pub processes: u32,
    /// What the trial may write, in at most 100,000 files.
    pub disk_mb: u64,
    /// The agent's standard output and standard error together.
    pub log_kb: u64,
    /// Wall-clock time for grading one answer.
    pub grade_seconds: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            seconds: 120,
            calls: 20,
            output_tokens: 50_000,
            input_tokens: None,
            memory_mb: 2048,
            processes: 256,
            disk_mb: 512,
            log_kb: 1024,
            grade_seconds: 300,
        }
    }
}

impl Limits {
    /// Without the limits that bind only the agent, so that changing those regrades nothing.
    #[must_use]
    pub fn for_grading(self) -> Self {
        Self {
            seconds: self.grade_seconds,
            calls: 0,
            output_tokens: 0,
            input_tokens: None,
            log_kb: 0,
            ..self
        }
    }

    pub fn check(&self) -> Result<()> {
        in_range("limits.seconds", self.seconds, 1..=86_400)?;
        in_range("limits.calls", self.calls, 0..=10_000)?;
        in_range("limits.output_tokens", self.output_tokens, 0..=100_000_000)?;
        in_range("limits.input_tokens", self.input_tokens.unwrap_or(1), 1..=1_000_000_000)?;
        in_range("limits.memory_mb", self.memory_mb, 32..=1 << 20)?;
        in_range("limits.processes", self.processes, 4..=32_768)?;
        in_range("limits.disk_mb", self.disk_mb, 1..=1 << 20)?;
        in_range("limits.log_kb", self.log_kb, 1..=65_536)?;
        in_range("limits.grade_seconds", self.grade_seconds, 1..=86_400)
    }
}
