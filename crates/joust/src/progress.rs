//! Progress bars and warnings, on standard error. Bars show only on a terminal.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use joust_core::text;
use joust_engine::Progress;

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

static IN_LINES: AtomicBool = AtomicBool::new(false);
const BETWEEN_LINES: Duration = Duration::from_secs(15);

fn bar() -> MutexGuard<'static, Option<ProgressBar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn clear() {
    bar().take().inspect(|bar| bar.finish_and_clear());
}

/// Off a terminal, says in a line now and then how far the work has come.
pub fn also_in_lines() {
    if !console::Term::stderr().is_term() && !crate::telemetry::is_logging() {
        IN_LINES.store(true, Ordering::Relaxed);
        let began = Instant::now();
        thread::spawn(move || {
            loop {
                thread::sleep(BETWEEN_LINES);
                if let Some(bar) = bar().clone() {
                    let total = bar.length().filter(|total| *total > 1);
                    let count = total
                        .map(|total| format!(": {} of {total}", bar.position()))
                        .unwrap_or_default();
                    // A reader that has gone must not end the work.
                    let _ = writeln!(
                        std::io::stderr(),
                        "[{} s] {}{count}",
                        began.elapsed().as_secs(),
                        text::printable(&bar.message())
                    );
                }
            }
        });
    }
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
        } else if IN_LINES.load(Ordering::Relaxed) {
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
            text::printable(warning)
        );
    }
}
