//! What screening found.

use console::style;
use joust_core::{Finding, Severity, text};

use crate::output::say;

pub fn findings(findings: &[Finding]) {
    for found in findings {
        let label = match found.severity {
            Severity::Invalid => style("invalid").red(),
            Severity::Review => style("review").yellow(),
            Severity::Note => style("note").dim(),
        };
        say!("  {label} [{}] {}", found.rule, text::one_line(&found.to_string(), 500));
        say!("    {} {}", style("fix:").cyan(), text::one_line(&found.fix, 800));
    }
}

/// What becomes of a bundle with these findings.
pub fn status(findings: &[Finding]) -> &'static str {
    match Finding::worst(findings) {
        Severity::Invalid => "invalid",
        Severity::Review => "review",
        Severity::Note => "pending",
    }
}
