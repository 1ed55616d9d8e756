//! The commands that may install a package's dependencies, the most exact first.

use joust_core::Result;

use super::package::Package;
use crate::language::Repository;
use crate::language::project::words;

/// Each lock file with its package manager, the likeliest to be in use first.
pub const LOCKS: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];
const NPM: &str = "--include=dev --no-audit --no-fund";

/// The pool's `npm` is only a guess, so the lock file chooses the program.
pub fn commands(repository: &Repository, root: &str) -> Result<Vec<Vec<String>>> {
    let fixed = repository.fixed;
    let pinned = Package::read(fixed, root)?.package_manager.unwrap_or_default();
    let (named, version) =
        pinned.split('+').next().and_then(|pin| pin.split_once('@')).unwrap_or_default();
    let locks =
        Vec::from_iter(LOCKS.iter().filter(|(lock, _)| fixed.has(&format!("{root}{lock}"))));
    let locked = locks.iter().find(|(_, manager)| *manager == named).or(locks.first());
    let lock =
        locked.and_then(|(lock, _)| fixed.text(&format!("{root}{lock}"))).unwrap_or_default();
    let manager = locked.map(|(_, manager)| *manager);
    let is_berry = manager == Some("yarn") && lock.contains("__metadata:");
    let version =
        Some(version).filter(|it| manager == Some(named) && semver::Version::parse(it).is_ok());
    // npm fetches the others, so that they need not be installed.
    let through_npm = |package: &str, usual: &str, line: &str| {
        let fetching = |version| {
            format!("npm exec --yes --ignore-scripts --package={package}@{version} -- {line}")
        };
        Vec::from_iter(version.into_iter().chain([usual]).map(fetching))
    };
    let mut lines = match manager {
        Some("pnpm") => {
            let format = lock
                .lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches(|c: char| !c.is_ascii_digit());
            let usual = if format.starts_with('5') {
                "7"
            } else if format.starts_with('6') {
                "8"
            } else {
                "10"
            };
            // Links into pnpm's own store would let a later install change this one.
            through_npm(
                "pnpm",
                usual,
                "pnpm install --frozen-lockfile --package-import-method=copy",
            )
        }
        Some("yarn") if is_berry => through_npm("@yarnpkg/cli-dist", "4", "yarn install"),
        Some("yarn") => through_npm("yarn", "1", "yarn install --frozen-lockfile --ignore-engines"),
        Some("bun") => vec!["bun install --frozen-lockfile --backend=copyfile".to_owned()],
        Some(_) => vec![format!("npm ci {NPM}")],
        None => Vec::new(),
    };
    // Undated, a dependency could bring in a release of the project that holds the fix.
    let dates = repository.stretch().into_iter().flatten();
    let mut dates = Vec::from_iter(dates.map(|date| format!(" --before={date}")));
    dates.extend(dates.is_empty().then(String::new));
    lines.extend(dates.iter().map(|date| format!("npm install {NPM}{date}")));
    lines.extend(dates.last().map(|date| format!("npm install {NPM} --legacy-peer-deps{date}")));

    let finished = |line: String| {
        let no_scripts =
            if line.ends_with("yarn install") { "--mode=skip-build" } else { "--ignore-scripts" };
        [
            words(&line),
            Vec::from_iter((!repository.overrides.install_scripts).then(|| no_scripts.to_owned())),
        ]
        .concat()
    };
    Ok(lines.into_iter().map(finished).collect())
}
