//! Python repositories: their interpreter, their packages and their test runner.

mod bytecode;
mod install;
pub mod runner;
pub mod search;
mod suite;

pub use joust_pack::python::Environment;
use joust_pack::python::Support;

pub use self::suite::PythonSuite;

/// joust's own Python, which starts agents.
pub static SUPPORT: Support = Support::new(&[
    ("agent/__init__.py", include_str!("../../python/agent/__init__.py")),
    ("agent/base.py", include_str!("../../python/agent/base.py")),
    ("joust_agent.py", include_str!("../../python/joust_agent.py")),
]);
