//! The manual is true: its reference is generated, its links lead somewhere, and its tutorial runs.

mod links;
mod settings;
mod tutorial;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{CommandOutput, World};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Checks that a page of the reference is as it would be generated now.
fn keep(page: &str, generated: &str) {
    let path = repository().join("docs/reference").join(page);
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&path, generated).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == generated;
    assert!(is_current, "{page} is stale; run `INSTA_UPDATE=always cargo test manual`");
}

#[test]
fn the_reference_the_man_pages_and_the_completions_cover_the_commands() {
    let world = World::new();
    let reference = world.joust("manual").exits(0).stdout;
    keep("commands.md", &reference);
    world.joust("manual --man man").exits(0);
    for page in fs::read_dir(world.root.join("arena/man")).unwrap() {
        let name = page.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned();
        let command = name.split('-').take(2).collect::<Vec<_>>().join(" ");
        assert!(reference.contains(&format!("`{command}")), "`{command}` is in no group of --help");
    }
    world.write("joust.bash", world.joust("completions bash").exits(0).stdout);
    let complete = "source joust.bash; COMP_WORDS=(joust round --qu); COMP_CWORD=2; _joust joust --qu round; echo $COMPREPLY";
    let mut bash = std::process::Command::new("bash");
    CommandOutput::of(bash.args(["-c", complete]).current_dir(&world.root)).says("--queue");
}
