//! Reads SWE-bench instances.

mod rows;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use fs_err as fs;
use joust_core::settings::CommandLine;
use joust_core::{Error, RelPath, Result, text};
use joust_pack::{PoolItem, Problem};
use regex::Regex;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::diff;
use crate::problem::{GivenTests, Harness, Origin, PatchProblem, Script, Source, dotted, fields};

static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)""#).expect("the pattern is valid")
});

#[derive(Deserialize)]
struct Instance {
    repo: String,
    base_commit: String,
    problem_statement: String,
    patch: String,
    test_patch: String,
    #[serde(rename = "FAIL_TO_PASS", alias = "fail_to_pass", deserialize_with = "list")]
    fail_to_pass: Vec<String>,
    #[serde(rename = "PASS_TO_PASS", alias = "pass_to_pass", default, deserialize_with = "list")]
    pass_to_pass: Vec<String>,
    created_at: Option<Time>,
    image: Option<String>,
    eval_script: Option<String>,
    log_parser: Option<String>,
    eval_type: Option<String>,
    /// These two are joust's own.
    repo_url: Option<String>,
    test_cmd: Option<CommandLine>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a date")]
enum Time {
    Text(String),
    /// As pandas and `datasets` write a column of times.
    Milliseconds(i64),
}

pub fn find(file: &Path) -> Result<Vec<PoolItem>> {
    let path = fs::canonicalize(file)?;
    let item = |(name, json)| PoolItem { name, path: path.clone(), text: Some(json) };
    let mut found = Vec::from_iter(rows::read(file)?.into_iter().map(item));
    found.sort_by(|a, b| a.name.cmp(&b.name));
    // Data sets repeat a row with another query, or another split.
    let problem = |item: &PoolItem| Some(read(item, item.text.as_ref()?).ok()?.data.0);
    found.dedup_by(|a, b| a.name == b.name && problem(a) == problem(b));
    super::distinct(found)
}

/// `hints_text` is left behind: it is the talk under the issue, which often holds the fix.
pub fn read(found: &PoolItem, json: &str) -> Result<Problem> {
    let fix = "an instance needs repo, base_commit, problem_statement, patch, test_patch and \
        FAIL_TO_PASS";
    let instance: Instance =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
            .map_err(|error| Error::input(text::one_line(&error.to_string(), 300), fix))?;
    if instance.fail_to_pass.is_empty() {
        return Err(Error::input(
            "FAIL_TO_PASS is empty",
            "list the tests that the fix makes pass",
        ));
    }
    if let Some(kind) = instance.eval_type.filter(|kind| kind != "pass_and_fail") {
        return Err(Error::input(
            format!("eval_type `{}` is not supported", text::one_line(&kind, 50)),
            "joust never takes a missing result for a pass, so it needs `pass_and_fail`",
        ));
    }
    let test_files = diff::files(&instance.test_patch).map_err(|it| it.about("test_patch"))?;
    let test_files: Vec<_> = test_files.into_iter().map(|(path, _)| path).collect();
    diff::check(&instance.patch).map_err(|error| error.about("patch"))?;
    let ended = |diff: &str| format!("{}\n", diff.strip_suffix('\n').unwrap_or(diff));
    let repo_name = instance.repo.trim().to_owned();
    let url = match instance.repo_url {
        Some(url) => fields::url(&url, found.path.parent().unwrap_or(&found.path))?,
        None => format!("https://github.com/{repo_name}"),
    };
    let merged_at = match instance.created_at {
        Some(Time::Text(text)) if !text.trim().is_empty() => Some(fields::time(&text)?),
        Some(Time::Milliseconds(since)) => jiff::Timestamp::from_millisecond(since).ok(),
        _ => None,
    };
    let statement = instance.problem_statement.trim();
    let (title, body) = statement.split_once('\n').unwrap_or((statement, ""));
    let harness = instance.image.zip(instance.eval_script).zip(instance.log_parser);
    let given = GivenTests {
        fail_to_pass: instance.fail_to_pass,
        pass_to_pass: instance.pass_to_pass,
        test_files,
        script: harness.map(|((image, eval_script), log_parser)| {
            Script::SweBench(Harness { image, eval_script, log_parser })
        }),
    };
    let owner_and_name = repo_name.replace('/', "__").to_lowercase();
    let number = found.name.rsplit_once('-').filter(|(it, _)| it.to_lowercase() == owner_and_name);
    let problem = PatchProblem {
        id: found.name.parse()?,
        repo_name,
        source: Source::Git { url, commit: fields::commit(&instance.base_commit)? },
        issue_title: title.trim().to_owned(),
        issue_body: body.trim_start_matches(['\r', '\n']).to_owned(),
        test_cmd: instance.test_cmd.map_or_else(|| test_cmd(&given), |command| command.0),
        reference: ended(&instance.patch) + &ended(&instance.test_patch),
        origin: Origin {
            pr_number: number.and_then(|(_, number)| number.parse().ok()),
            merged_at,
            given,
            ..Origin::default()
        },
    };
    Ok(problem.into())
}

/// An instance does not say how to run its tests, but the way it names them does.
fn test_cmd(given: &GivenTests) -> Vec<String> {
    let listed = || given.fail_to_pass.iter().chain(&given.pass_to_pass);
    let ending = |endings: &'static [&str]| {
        let files = given.test_files.iter().map(RelPath::as_str);
        files.filter(move |path| endings.iter().any(|ending| path.ends_with(ending)))
    };
    let files = listed().filter_map(|test| Some(test.split_once("::")?.0));
    let files: BTreeSet<_> =
        files.filter(|file| file.ends_with(".py")).map(str::to_owned).collect();
    let modules = listed().map(|test| (dotted(test), test)).filter(|(new, old)| new != *old);
    let modules = modules.filter_map(|(test, _)| Some(test.rsplitn(3, '.').nth(2)?.to_owned()));
    let modules: BTreeSet<_> = modules.collect();
    let others: [(&[&str], &str); 5] = [
        (&[".rs"], "cargo test"),
        (&[".go"], "go test ./..."),
        (&[".ts", ".tsx", ".js", ".jsx", ".mjs"], "npm test"),
        (&[".java", ".kt"], "./gradlew test"),
        (&[".rb"], "bundle exec rspec"),
    ];
    let other = others.into_iter().find(|(endings, _)| ending(endings).next().is_some());
    let python: BTreeSet<_> = ending(&[".py"]).map(str::to_owned).collect();
    let (runner, targets) = match other {
        _ if !files.is_empty() => ("python -m pytest", files),
        _ if !modules.is_empty() => ("python -m unittest", modules),
        Some((_, command)) if python.is_empty() => (command, python),
        _ => ("python -m pytest", python),
    };
    // No name of a test may pass for one of the runner's options.
    let targets = targets.into_iter().filter(|target| !target.starts_with('-'));
    runner.split(' ').map(str::to_owned).chain(targets).collect()
}

/// An array, or a string that holds one.
fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of tests")]
    enum TestList {
        List(Vec<String>),
        Text(String),
    }
    match Option::deserialize(from)? {
        None => Ok(Vec::new()),
        Some(TestList::List(tests)) => Ok(tests),
        Some(TestList::Text(text)) => serde_json::from_str(&text)
            .ok()
            .or_else(|| python_list(&text))
            .ok_or_else(|| D::Error::custom("the text does not hold a list of tests")),
    }
}

/// As Python prints a list, or NumPy an array, which has no commas.
fn python_list(text: &str) -> Option<Vec<String>> {
    let inside = text.trim().strip_prefix('[')?.strip_suffix(']')?;
    let unescaped = |found: regex::Captures| {
        let parts = found.iter().skip(1).flatten().flat_map(|it| it.as_str().split("\\\\"));
        Vec::from_iter(
            parts.map(|part| part.replace("\\'", "'").replace("\\n", "\n").replace("\\t", "\t")),
        )
        .join("\\")
    };
    let is_whole = QUOTED.split(inside).all(|between| between.trim().trim_matches(',').is_empty());
    is_whole.then(|| QUOTED.captures_iter(inside).map(unescaped).collect())
}
