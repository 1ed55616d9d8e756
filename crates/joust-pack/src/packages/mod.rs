//! The packages that a bundle brings: what it declares, the lock that pins them, and their install.

mod declared;
mod lock;
mod node;
mod npm_files;
mod python;
mod runtime;
mod wanted;

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use joust_core::settings::in_range;
use joust_core::{Bundle, Digest, Error, RelPath, Result};
use serde::Deserialize;
use walkdir::WalkDir;

use self::declared::Declared;
use self::lock::{Age, Lock};
pub use self::node::Program;
pub use self::runtime::Runtime;
use crate::python::Environment;

/// An install is unpacked in the sandbox's memory first, which holds little more.
const MOST_MB: u64 = 1536;
const DAY_SECONDS: i64 = 86_400;

/// A lane's `[packages]` table.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// How old a release must be for a bundle to depend on it. Set it to 0 for a registry that gives
    /// no dates.
    pub min_age_days: u32,
    /// The most that a bundle's Python packages may unpack to, and the same for its Node packages.
    pub max_mb: u64,
}

impl Default for Policy {
    fn default() -> Self {
        Self { min_age_days: 30, max_mb: 1024 }
    }
}

impl Policy {
    pub fn check(&self) -> Result<()> {
        in_range("packages.min_age_days", self.min_age_days, 0..=3650)?;
        in_range("packages.max_mb", self.max_mb, 0..=MOST_MB)
    }

    /// It moves once a day, so that a lock made twice comes out the same.
    fn age(&self) -> Option<Age> {
        let latest = Age::latest(self.min_age_days).as_second();
        let before = Timestamp::from_second(latest - latest.rem_euclid(DAY_SECONDS)).ok()?;
        (self.min_age_days > 0).then_some(Age { days: self.min_age_days, before })
    }

    fn allows(&self, age: Option<Age>) -> bool {
        match age {
            Some(Age { days, before }) => days >= self.min_age_days && before <= Age::latest(days),
            None => self.min_age_days == 0,
        }
    }
}

impl Age {
    fn latest(days: u32) -> Timestamp {
        let period = SignedDuration::from_secs(i64::from(days) * DAY_SECONDS);
        Timestamp::now().checked_sub(period).unwrap_or(Timestamp::MIN)
    }

    /// Ends the advice for a package that a registry did not give.
    fn advice(age: Option<Self>) -> String {
        let Some(Self { days, before }) = age else { return String::new() };
        let day = before.strftime("%Y-%m-%d");
        format!("; a release must be {days} days old, so from before {day}")
    }
}

/// Whether the bundle declares packages that its lock does not pin.
pub fn is_unpinned(bundle: &Bundle) -> Result<bool> {
    let declared = Declared::of(bundle)?;
    let lock = Lock::of(bundle).ok().flatten();
    Ok(!declared.is_empty() && lock.is_none_or(|lock| lock.declared != Digest::of_json(&declared)))
}

/// Gives the bundle a lock that the policy allows, unless it has one or needs none, and installs it.
/// `lanes` gives the environment that the lane's agents share.
pub fn pin(
    bundle: &mut Bundle,
    policy: &Policy,
    lanes: impl FnOnce() -> Result<Environment>,
) -> Result<()> {
    let declared = Declared::of(bundle)?;
    if declared.is_empty() {
        let unneeded =
            Error::input("it has a joust.lock, but lists no packages", "delete that file");
        return bundle.file(Bundle::LOCK).map_or(Ok(()), |_| Err(unneeded));
    }
    if policy.max_mb == 0 {
        let fix = "use only the standard library and the lane's `agent_packages`";
        return Err(Error::input("this lane takes no packages with a bundle", fix));
    }
    let lanes = lanes()?;
    let digest = Digest::of_json(&declared);
    let lock = match Lock::of(bundle)? {
        Some(lock) if lock.declared == digest && policy.allows(lock.age) => lock,
        outdated => {
            let age = policy.age();
            let earlier = outdated.unwrap_or_default();
            let lock = Lock {
                declared: digest,
                age,
                python: python::resolve(&lanes, &declared.python, &earlier.python, age)?,
                node: node::resolve(&lanes, &declared.node, earlier.node, age)?,
                ..Lock::default()
            };
            lock.check()?;
            bundle.files.insert(RelPath::known(Bundle::LOCK), lock.file());
            lock
        }
    };
    let runtime = Runtime::of_lock(&lanes, &lock, policy.max_mb)?;
    // It may have been installed under a higher limit.
    runtime.brought().into_iter().try_for_each(|folder| check_size(folder, policy.max_mb))
}

/// Bytecode is not counted, since joust adds it.
fn check_size(folder: PathBuf, most_mb: u64) -> Result<()> {
    let files = WalkDir::new(folder).into_iter().flatten();
    let is_added = |file: &walkdir::DirEntry| {
        file.path().parent().is_some_and(|folder| folder.ends_with("__pycache__"))
            && file.file_name().to_string_lossy().contains(".cpython-")
    };
    let sizes =
        files.filter(|file| !is_added(file)).filter_map(|file| Some(file.metadata().ok()?.len()));
    let mb = sizes.sum::<u64>().div_ceil(1 << 20);
    if mb <= most_mb {
        return Ok(());
    }
    Err(Error::input(
        format!("its packages unpack to {mb} MB, past the lane's limit of {most_mb} MB"),
        "depend on fewer, or ask the operator to raise `packages.max_mb`",
    ))
}

#[cfg(test)]
mod tests {
    use joust_core::File;
    use joust_testkit::fuzz;

    use super::*;

    const NPM: &str = r#"{"node_modules/a":{"version":"1.0.0","integrity":"sha512-A","dependencies":{"b":"npm:@c/d@^1"}}}"#;

    #[test]
    fn a_damaged_list_or_lock_is_refused_or_names_no_address_path_or_option() {
        let digest = Digest::of("");
        let lock = format!(
            r#"{{"format":1,"declared":"{digest}","age":null,"python":[{{"pin":"a==1 ; os_name == 'x'","sha256":["{digest}"]}}],
            "node":{{"manifest":{{"dependencies":{{"a":"^1"}}}},"packages":{NPM}}}}}"#
        );
        let files = [
            (
                "requirements.txt",
                "a[b]>=1,<2 ; python_version < '4' # c\nd==1 \\\n --hash=sha256:00\n-c requirements.txt\n",
            ),
            (
                "pyproject.toml",
                "[project]\ndependencies = ['a (>=1)']\n[tool.uv.sources]\nz = { git = 'http://x/y' }",
            ),
            (
                "uv.lock",
                "[[package]]\nname = 'a'\nversion = '1'\nsource = { registry = 'http://x/y' }",
            ),
            (
                "package.json",
                r#"{"dependencies":{"a":"^1"},"overrides":{"b":{".":"2"}},"homepage":"http://x/y"}"#,
            ),
            ("package-lock.json", &format!(r#"{{"packages":{NPM}}}"#)),
            (Bundle::LOCK, &lock),
        ];
        let whole = Bundle::of_texts(&files);
        assert!(is_unpinned(&whole).unwrap() && Lock::of(&whole).unwrap().is_some());
        for (name, text) in files {
            fuzz(&[text.as_bytes(), b" -e ./x @ file:///x --index-url=http://x"], 400, |damaged| {
                let mut bundle = whole.clone();
                bundle.files.insert(RelPath::known(name), File::plain(damaged));
                let declared = Declared::of(&bundle).unwrap_or_default();
                let lock = Lock::of(&bundle).ok().flatten().unwrap_or_default();
                let pins = lock.python.iter().map(|release| &release.pin);
                for line in
                    declared.python.wanted.iter().chain(&declared.python.constraints).chain(pins)
                {
                    assert!(
                        !line.contains(['/', ':', '@', '\n']) && !format!(" {line}").contains(" -"),
                        "{line}"
                    );
                }
                let manifests =
                    lock.node.iter().map(|node| &node.manifest).chain([&declared.node.manifest]);
                let mut specs = manifests.flat_map(|manifest| manifest.dependencies.values());
                assert!(specs.all(|spec| !spec.trim_start_matches("npm:").contains(':')));
            });
        }
    }
}
