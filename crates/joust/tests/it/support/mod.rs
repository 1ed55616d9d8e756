//! An arena in a temporary folder, and the means to fill it.

mod bug;
mod lists;
mod numbers;
mod output;
mod served;
mod world;

use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

pub use self::bug::{BUGGY, Bug, FIX, FIXED, FIXER, TESTS, git, replacing};
pub use self::lists::each;
pub use self::output::CommandOutput;
pub use self::served::{HttpReply, TestServer};
pub use self::world::World;

/// A world whose host allows the sandbox. Elsewhere the test is skipped, and says so.
macro_rules! sandboxed {
    () => {
        match $crate::support::World::sandboxed() {
            Some(world) => world,
            None => return,
        }
    };
}

/// Written past the test harness, which would hide it.
pub fn skipped(why: &str) {
    let test = thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("SKIPPED {test}: {why}\n").as_bytes()).unwrap();
}

/// Skips the test for want of a tool. Under `CI`, which installs them all, it fails the test.
#[track_caller]
pub fn missing(why: &str) {
    assert!(std::env::var_os("CI").is_none(), "CI must run this test: {why}");
    skipped(why);
}

/// The value of a variable by which `.ci/run` names a tool.
#[track_caller]
pub fn tool(variable: &str) -> Option<String> {
    let value = std::env::var(variable).ok();
    if value.is_none() {
        missing(&format!("{variable} is not set"));
    }
    value
}

#[track_caller]
pub fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "waited in vain until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// Asserts that a JSON string holds some text.
#[track_caller]
pub fn has(value: &serde_json::Value, text: &str) {
    assert!(value.as_str().is_some_and(|value| value.contains(text)), "no {text:?} in {value}");
}
