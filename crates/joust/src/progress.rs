//! Progress bars and warnings, on standard error. Bars show only on a terminal.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use joust_engine::Progress;

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn bar() -> MutexGuard<'static, Option<ProgressBar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn clear() {
    bar().take().inspect(|bar| bar.finish_and_clear());
}

pub struct Bars;

impl Progress for Bars {
    fn begin(&self, doing: &str, total: usize) {
        clear();
        let template = if total > 1 {
            "{spinner} {msg} [{bar:24}] {pos}/{len} {elapsed}"
        } else {
            "{spinner} {msg} {elapsed}"
        };
        let look = ProgressStyle::with_template(template)
            .expect("the template is valid")
            .progress_chars("=> ");
        let new = ProgressBar::new(total as u64).with_style(look).with_message(doing.to_owned());
        if !new.is_hidden() && !crate::telemetry::is_logging() {
            new.enable_steady_tick(Duration::from_millis(150));
            *bar() = Some(new);
        }
    }

    fn advance(&self) {
        bar().iter().for_each(|bar| bar.inc(1));
    }

    fn end(&self) {
        clear();
    }

    fn warn(&self, warning: &str) {
        tracing::warn!(name: "warning", why = warning);
        if crate::telemetry::is_logging() {
            return;
        }
        clear();
        eprintln!(
            "{} {}",
            style("warning:").yellow().bold().for_stderr(),
            joust_core::text::printable(warning)
        );
    }
}
