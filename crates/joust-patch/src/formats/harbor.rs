//! Reads a Harbor task: an instruction, an image, a script that tests and a script that solves.

use std::collections::BTreeMap;
use std::path::Path;

use joust_core::{Digest, Error, File, Files, RelPath, Result, settings, text};
use joust_pack::{PoolItem, Problem};
use joust_sandbox::tree;
use serde::Deserialize;
use toml::{Table, Value};
use walkdir::WalkDir;

use super::read_text;
use crate::problem::{
    GivenTests, HarborTask, Origin, PatchProblem, Script, SeparateVerifier, Source, Variables,
};

const CONFIG: &str = "task.toml";
const INSTRUCTION: &str = "instruction.md";
pub const MARKS: [&str; 2] = [CONFIG, INSTRUCTION];
const MOST_BYTES: u64 = 16 << 20;
const PHASES: [&str; 4] = ["agent", "verifier", "environment", "solution"];

/// The keys that are used. `check` has seen all the others.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    task: Package,
    agent: Phase,
    verifier: Verifier,
    artifacts: Vec<Artifact>,
    solution: Phase,
    environment: Environment,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package {
    name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Phase {
    timeout_sec: Option<f64>,
    env: Variables,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Verifier {
    timeout_sec: Option<f64>,
    env: Variables,
    environment_mode: Option<String>,
    environment: Option<Environment>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a path, or a table with a `source`")]
enum Artifact {
    Path(String),
    Table { source: String },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Environment {
    docker_image: Option<String>,
    workdir: Option<String>,
    env: Variables,
    #[serde(alias = "memory")]
    memory_mb: Option<Size>,
    #[serde(alias = "storage")]
    storage_mb: Option<Size>,
}

/// Megabytes, or in older files text such as `4G`.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Size(u64);

impl TryFrom<Value> for Size {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let written = |text: &str| {
            let text = text.trim().to_ascii_uppercase();
            let units = [('G', 1024.0), ('M', 1.0), ('K', 1.0 / 1024.0)];
            let scaled =
                |(unit, scale)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale);
            units.into_iter().find_map(|unit: (char, f64)| scaled(unit))
        };
        let size = value.as_integer().map(|size| size as f64).or_else(|| written(value.as_str()?));
        size.filter(|size| *size >= 1.0).map(|size| Self(size as u64)).ok_or("expected a size")
    }
}

pub fn read(found: &PoolItem) -> Result<Problem> {
    let folder = &found.path;
    let table = read_text(folder, CONFIG)?;
    let config = settings::parse(&table).and_then(|table| {
        check(&table)?;
        settings::typed::<Config>(table, "")
    });
    let Config { task, agent, verifier, artifacts, solution, environment } =
        config.map_err(|error| error.about(CONFIG))?;
    let instruction = read_text(folder, INSTRUCTION)?;
    let instruction = without_canary(&instruction);
    let Some(title) = instruction.lines().next() else {
        return Err(Error::input(format!("{INSTRUCTION} is empty"), "say what the task is"));
    };
    let is_separate = verifier
        .environment_mode
        .as_deref()
        .map_or(verifier.environment.is_some(), |it| it == "separate");
    let own = verifier.environment.unwrap_or_default();
    let source = |(Artifact::Path(source) | Artifact::Table { source })| source;
    let separate = SeparateVerifier {
        image: own.docker_image.filter(|image| !image.trim().is_empty()),
        artifacts: artifacts.into_iter().map(source).collect(),
    };
    let mut room = MOST_BYTES;
    let harbor = HarborTask {
        environment: files(&folder.join("environment"), &mut room)?,
        tests: files(&folder.join("tests"), &mut room)?,
        solution: files(&folder.join("solution"), &mut room)?,
        image: environment.docker_image.filter(|image| !image.trim().is_empty()),
        workdir: environment.workdir,
        env: environment.env,
        verifier_env: own.env.into_iter().chain(verifier.env).collect(),
        separate: is_separate.then_some(separate),
        solution_env: solution.env,
        agent_seconds: agent.timeout_sec,
        verifier_seconds: verifier.timeout_sec,
        memory_mb: environment.memory_mb.map(|size| size.0),
        storage_mb: environment.storage_mb.map(|size| size.0),
    };
    check_files(&harbor)?;
    let fingerprint = Digest::of_json(&(instruction, &harbor));
    let given = GivenTests { script: Some(Script::Harbor(harbor.into())), ..GivenTests::default() };
    // The files before the fix, and the fix, exist only once the image has run.
    let problem = PatchProblem {
        id: found.name.parse()?,
        repo_name: task.name.unwrap_or_else(|| format!("harbor/{}", found.name)),
        source: Source::Files(BTreeMap::new()),
        issue_title: text::one_line(title.trim_start_matches('#'), 120),
        issue_body: instruction.to_owned(),
        test_cmd: ["bash", "/tests/test.sh"].map(str::to_owned).into(),
        reference: String::new(),
        origin: Origin { given, ..Origin::default() },
    };
    Ok(Problem { fingerprint, ..problem.into() })
}

/// Refuses every key that asks for something that joust does not do.
fn check(table: &Table) -> Result<()> {
    let mut keys = Vec::new();
    for (name, value) in table {
        match value.as_table().filter(|_| PHASES.contains(&name.as_str())) {
            Some(inner) => keys.extend(inner.iter().map(|(key, it)| (format!("{name}.{key}"), it))),
            None => keys.push((name.clone(), value)),
        }
    }
    let refused = keys.iter().filter_map(|(key, value)| {
        Some(format!("`{}` is not supported: {}", text::one_line(key, 80), refusal(key, value)?))
    });
    match Vec::from_iter(refused).join("; ") {
        all if all.is_empty() => Ok(()),
        all => Err(Error::input(all, "remove it if the task works without it")),
    }
}

fn refusal(key: &str, value: &Value) -> Option<&'static str> {
    let is = |texts: &[&str]| value.as_str().is_some_and(|text| texts.contains(&text));
    let is_unset = value.as_array().is_some_and(Vec::is_empty) || value.as_integer() == Some(0);
    let unless = |is_fine: bool, why| (!is_fine).then_some(why);
    match key.split_once('.').unwrap_or(("", key)) {
        ("", "schema_version" | "version" | "source" | "task" | "metadata") => None,
        ("", phase) if PHASES.contains(&phase) => Some("it must be a table"),
        ("agent" | "verifier", "timeout_sec") => None,
        ("environment", "docker_image" | "workdir" | "build_timeout_sec" | "cpus") => None,
        ("environment", "memory" | "memory_mb" | "storage" | "storage_mb") => None,
        ("environment", "allow_internet") => None,
        ("environment" | "verifier" | "solution", "env") => unless(
            !value.to_string().contains("${"),
            "joust never fills `${...}` from the host's variables",
        ),
        (_, "network_mode") => unless(is(&["no-network", "public"]), "trials have no network"),
        (_, "allowed_hosts") => unless(is_unset, "trials have no network"),
        ("environment", "os") => unless(is(&["linux"]), "trials run on Linux"),
        ("environment", "gpus" | "gpu_types" | "tpu") => {
            unless(is_unset, "trials have no GPU or TPU")
        }
        ("verifier", "environment_mode") => {
            unless(is(&["shared", "separate"]), "it is `shared` or `separate`")
        }
        ("verifier", "environment") => {
            let mut keys = value.as_table().into_iter().flatten();
            keys.find_map(|(key, value)| refusal(&format!("environment.{key}"), value))
        }
        ("", "artifacts") => {
            let mut artifacts = value.as_array().into_iter().flatten();
            let is_elsewhere =
                |it: &Value| it.get("service").is_some_and(|it| it.as_str() != Some("main"));
            unless(!artifacts.any(is_elsewhere), "a trial has one container")
        }
        ("", "steps" | "multi_step_reward_strategy") => unless(is_unset, "a problem has one step"),
        ("verifier", "collect") => unless(is_unset, "only changes to the working folder are kept"),
        ("environment", "mcp_servers" | "healthcheck" | "skills_dir") => {
            unless(is_unset, "an agent gets no services or skills")
        }
        (_, "user") => Some("trials run as the sandbox's own user"),
        _ => Some("joust does not know it"),
    }
}

fn check_files(task: &HarborTask) -> Result<()> {
    let needs = |files: &Files, folder: &str, name: &str, fix: &str| {
        let file = files.get(&RelPath::known(name));
        file.map(drop).ok_or_else(|| Error::input(format!("there is no {folder}/{name}"), fix))
    };
    let mut names = task.environment.keys().map(RelPath::as_str);
    if let Some(name) = names.find(|name| name.contains("compose.y") && !name.contains('/')) {
        let message = format!("environment/{name} is not supported: a trial has one container");
        return Err(Error::input(message, "describe the environment in a Dockerfile alone"));
    }
    if task.image.is_none() {
        let fix = "add it, or name an image in `environment.docker_image`";
        needs(&task.environment, "environment", "Dockerfile", fix)?;
    }
    needs(&task.tests, "tests", "test.sh", "add it")?;
    needs(&task.solution, "solution", "solve.sh", "add it: joust verifies a problem by solving it")
}

/// Links stay links, so nothing outside the task is read.
fn files(folder: &Path, room: &mut u64) -> Result<Files> {
    let mut files = Files::new();
    if !folder.is_dir() {
        return Ok(files);
    }
    let walk = WalkDir::new(folder).follow_root_links(false).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(std::io::Error::from)?;
        let size = entry.metadata().map_err(std::io::Error::from)?.len();
        *room = room.checked_sub(size).ok_or_else(|| {
            let fix = "put the large files in an image, and name it in `environment.docker_image`";
            Error::input(format!("its files are over the limit of {} MB", MOST_BYTES >> 20), fix)
        })?;
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy();
        match tree::read(entry.path())? {
            // A script saved on Windows would not start.
            Some(file @ File::Regular { .. }) if ["test.sh", "solve.sh"].contains(&&*path) => {
                let script = text::utf8(file.bytes()).map_err(|error| error.about(&path))?;
                files.insert(path.parse()?, File::plain(script.replace("\r\n", "\n")));
            }
            Some(file) => drop(files.insert(path.parse()?, file)),
            None => {}
        }
    }
    Ok(files)
}

/// Benchmarks open their texts with a marker, by which training data can leave them out.
fn without_canary(instruction: &str) -> &str {
    let is_canary = |line: &&str| {
        let line = line.trim().to_lowercase();
        let is_comment =
            line.starts_with('#') || (line.starts_with("<!--") && line.ends_with("-->"));
        is_comment && line.contains("canary")
    };
    let marked: usize = instruction.split_inclusive('\n').take_while(is_canary).map(str::len).sum();
    instruction[marked..].trim()
}
