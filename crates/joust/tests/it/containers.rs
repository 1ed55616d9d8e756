//! Images: choosing them, preparing in them, and what is said when they cannot be had.
//! `sandbox.rs` has the walls and limits.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::{Bug, CommandOutput, FIXER, World, has};

const IN_THE_IMAGE: &str = r#"
answer(notes=[Path("/usr/share/joust-test").exists(), os.environ.get("FROM_THE_IMAGE"), ask("hi")])"#;

/// Runs joust with a PATH that holds git and, perhaps, a script in an engine's place.
fn with_engine(world: &World, script: Option<&str>, line: &str) -> CommandOutput {
    let bin = world.write("bin/.keep", "").with_file_name("");
    let _ = std::os::unix::fs::symlink(which::which("git").unwrap(), bin.join("git"));
    if let Some(script) = script {
        let docker = world.write("bin/docker", format!("#!/bin/sh\n{script}"));
        fs::set_permissions(docker, fs::Permissions::from_mode(0o755)).unwrap();
    }
    CommandOutput::of(world.command(line).env("PATH", bin))
}

#[test]
fn a_missing_engine_or_image_names_its_fix() {
    let world = World::new().with_sum();
    world.configure("[sandbox]\nbackend = 'container'");
    with_engine(&world, None, "doctor").exits(1).says("install podman or docker");
    with_engine(&world, None, "pool verify").exits(3).says("install podman or docker");
    let down = "echo 'Cannot connect to the Docker daemon' >&2; exit 1";
    with_engine(&world, Some(down), "pool verify").exits(3).says("`docker info` works");
    let empty = "echo '[]'; echo 'Error response from daemon: No such image: x' >&2; exit 1";
    with_engine(&world, Some(empty), "pool verify")
        .exits(3)
        .says("run `docker pull docker.io/library/python:3.12-bookworm`");
    with_engine(&world, None, "pool verify --config sandbox.engine=podman").says("install podman");
    world.joust("pool verify --config sandbox.image=--privileged").exits(2).says("not the name");
    world.joust("pool verify --config sandbox.backend=containers").exits(2).says("container");
}

/// Another image with the test image's files, removed when it is dropped.
struct Derived(String);

impl Derived {
    fn new(world: &World, base: &str, line: &str) -> Self {
        let folder = world.root.file_name().unwrap().to_string_lossy().to_lowercase();
        let name = format!("localhost/derived-{}-{}", folder.trim_start_matches('.'), line.len());
        let context = world.write("image/Dockerfile", format!("FROM {base}\n{line}\n"));
        let mut build = Command::new("podman");
        build.args(["build", "--pull-never", "--tag", &name]).arg(context.with_file_name(""));
        CommandOutput::of(&mut build).exits(0);
        Self(name)
    }
}

impl Drop for Derived {
    fn drop(&mut self) {
        let _ = Command::new("podman").args(["rmi", "--no-prune", &self.0]).output();
    }
}

#[test]
#[ignore = "needs podman"]
fn a_repository_gets_its_image_under_the_builtin_backend() {
    let Some(image) = World::image() else { return };
    let world = sandboxed!();
    // Its tests can pass only in the image.
    let marked = "import pathlib\nassert pathlib.Path('/usr/share/joust-test').exists()\n";
    world.import([Bug::new("sum").before("tests/__init__.py", marked)]);
    let usable = || world.joust("pool verify --json").json()["problems"][0].clone();
    assert_eq!(usable()["usable"], false);

    let choose = |image: &str| {
        world.configure(&format!("patch.repos.'test/calc'.image = '{image}'"));
    };
    choose(&image);
    assert_eq!(usable()["usable"], true, "{}", usable());
    assert_eq!(world.notes(IN_THE_IMAGE), json!([true, "yes", "hello"]));
    assert_eq!(world.trial(FIXER)["score"], 1.0);

    choose("localhost/absent");
    has(&usable()["reason"], "podman pull localhost/absent");
    let bare = Derived::new(&world, &image, "ENV PATH=/nowhere");
    choose(&bare.0);
    has(&usable()["reason"], "use an image with Python 3.9 or later");
}

#[test]
#[ignore = "needs podman"]
fn a_result_is_not_carried_to_another_backend_or_image() {
    let Some(mut world) = World::contained().map(World::with_sum) else { return };
    let image = world.image.clone().unwrap();
    world.joust("doctor").says(&format!("containers of {image}"));
    let steps = |world: &World| {
        world.joust("run --problem sum --score");
        let count = "SELECT count(*) FROM steps WHERE CAST(step AS TEXT) LIKE '%\"verify\"%'";
        world.ledger().query_row(count, [], |row| row.get::<_, u32>(0)).unwrap()
    };
    assert_eq!([steps(&world), steps(&world)], [1, 1]);
    let other = Derived::new(&world, &image, "ENV OTHER=1");
    world.image = Some(other.0.clone());
    assert_eq!(steps(&world), 2);
    world.image = None;
    assert_eq!(steps(&world), 3);
}

#[test]
#[ignore = "needs podman or docker, and PyPI"]
fn packages_are_installed_inside_the_image_into_a_cache_with_an_awkward_name() {
    let Some(world) = World::contained() else { return };
    world.configure("patch.agent_packages = ['six==1.17.0']");
    world.import([Bug::new("sum").tested_by("python -m pytest tests/test_calc.py")]);
    world.agent("agent", &format!("import six\nask(six.__version__)\n{FIXER}"));
    let mut run = world.command("run --problem sum --agent agent --score --json");
    let trial =
        CommandOutput::of(run.env("JOUST_CACHE", world.root.join("a, \"b\" é"))).exits(0).json();
    assert_eq!(trial["score"], 1.0, "{trial:#}");
    assert_eq!(world.prompts(), ["1.17.0"]);
}
