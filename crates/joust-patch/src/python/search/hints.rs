//! What a project's own automation installs and sets: tox, nox, CI files and scripts.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::requirements::RequirementSet;
use crate::tree::{Tree, lies_in, name};

const SCRIPTS: [&str; 12] = [
    "tox.ini",
    "noxfile.py",
    "Makefile",
    "justfile",
    "Dockerfile",
    ".travis.yml",
    ".gitlab-ci.yml",
    "azure-pipelines.yml",
    "manage.py",
    "runtests.py",
    "setup.cfg",
    "pyproject.toml",
];
const MOST_FILES: usize = 200;

static INSTALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:pip3? install|\bsession\.install\()((?:\\\r?\n|[(,]\s*\n|^\s*\n|[^\n#&|)])*)")
        .expect("the pattern is valid")
});
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:DJANGO_SETTINGS_MODULE['"\]\s]*[=,:]|--settings[= ]|--ds[= ])\s*['"]?([A-Za-z_][\w.]*)"#)
        .expect("the pattern is valid")
});

#[derive(Default, Serialize)]
pub struct Hints {
    /// What tox installs in every one of its test environments.
    pub tox: RequirementSet,
    /// All that anything installs, for whatever purpose.
    #[serde(skip)]
    pub mentioned: RequirementSet,
    pub django_settings: Option<String>,
}

impl Hints {
    pub fn read(tree: Tree, paths: &BTreeSet<String>, folder: &str) -> Self {
        let mut hints = Self::default();
        hints.read_tox(tree, &format!("{folder}tox.ini"));
        let is_near =
            |path: &&String| path.strip_prefix(folder).unwrap_or(path).matches('/').count() <= 2;
        let is_script = |path: &&String| {
            SCRIPTS.contains(&name(path)) || lies_in(path, &["workflows", ".circleci"])
        };
        for path in paths.iter().filter(is_near).filter(is_script).take(MOST_FILES) {
            let text = tree.text(path).unwrap_or_default();
            for found in INSTALL.captures_iter(&text) {
                let words =
                    found[1].replace("\",", " ").replace("',", " ").replace(['"', '\'', '\\'], " ");
                // Files are read below, and what is left of a variable is no package.
                let words = words.split_whitespace().filter(|word| {
                    !word.starts_with('-')
                        && !word.ends_with(".txt")
                        && !word.starts_with("matrix.")
                });
                words.for_each(|word| hints.mentioned.read_line(tree, path, word, false));
            }
            let is_there = |module: &String| {
                let file = module.replace('.', "/");
                paths.iter().any(|path| {
                    path.ends_with(&format!("{file}.py"))
                        || path.ends_with(&format!("{file}/__init__.py"))
                })
            };
            let named =
                SETTINGS.captures_iter(&text).map(|found| found[1].to_owned()).find(is_there);
            hints.django_settings = hints.django_settings.take().or(named);
        }
        let is_list = |path: &&String| {
            path.contains("requirements") && (path.ends_with(".txt") || path.ends_with(".in"))
        };
        for path in paths.iter().filter(is_near).filter(is_list).take(MOST_FILES) {
            hints.mentioned.read(tree, path, false);
        }
        let usual = ["tests.settings", "tests.test_settings", "test_settings"].into_iter();
        let mut usual = usual
            .filter(|module| paths.contains(&format!("{folder}{}.py", module.replace('.', "/"))));
        hints.django_settings = hints.django_settings.take().or(usual.next().map(str::to_owned));
        hints
    }

    fn read_tox(&mut self, tree: Tree, path: &str) {
        let text = tree.text(path).unwrap_or_default().replace("{toxinidir}/", "");
        let mut section = "";
        let mut key = "";
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let mut value = line.trim();
            if line.starts_with('[') {
                section = value;
                key = "";
            } else if !line.starts_with(char::is_whitespace) && !value.is_empty() {
                (key, value) =
                    line.split_once('=').map_or(("", ""), |(key, it)| (key.trim(), it.trim()));
            }
            // A line such as `py39: name` is for some environments only.
            let conditional = value.split_once(": ").map(|(_, rest)| rest.trim());
            let set = if section == "[testenv]" && conditional.is_none() {
                &mut self.tox
            } else {
                &mut self.mentioned
            };
            let value = conditional.unwrap_or(value);
            match key {
                "deps" => set.read_line(tree, path, value, false),
                "extras" | "dependency_groups" => {
                    set.extras.extend(value.split(',').map(|it| it.trim().to_owned()))
                }
                _ => {}
            }
        }
    }
}
