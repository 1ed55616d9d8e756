//! `joust completions` and `joust manual`, both made from the commands themselves.

use std::path::PathBuf;

use clap::{Arg, Args, Command};
use clap_complete::Shell;
use joust_core::Result;

use crate::exit::Exit;
use crate::output;

pub const BY_USER: [(&str, &[&str]); 4] = [
    ("To get started", &["demo", "init", "doctor", "completions", "manual"]),
    (
        "For operators",
        &[
            "status",
            "pool",
            "king",
            "enter",
            "entries",
            "review",
            "withdraw",
            "round",
            "bot",
            "worker",
            "serve",
            "board",
            "room",
            "lane",
            "calibrate",
            "simulate",
            "rewards",
            "export",
            "parity",
            "cache",
            "backup",
            "restore",
            "gc",
            "pack",
        ],
    ),
    (
        "For contestants",
        &[
            "submission",
            "problems",
            "info",
            "shard",
            "run",
            "eval",
            "validate",
            "hash",
            "commit",
            "seal",
            "submit",
            "mine",
        ],
    ),
    ("For onlookers", &["leaderboard", "verify", "regrade", "replay", "solve"]),
];

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

#[derive(Args)]
pub struct Manual {
    /// Write joust.1, and a page for each command, in this folder [default: print Markdown]
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

impl Completions {
    pub fn run(self, mut all: Command) -> Exit {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut all, "joust", &mut script);
        output::line(String::from_utf8_lossy(&script).trim_end());
        Exit::Done
    }
}

impl Manual {
    pub fn run(self, mut all: Command) -> Result<Exit> {
        if let Some(folder) = self.man {
            fs_err::create_dir_all(&folder)?;
            clap_mangen::generate_to(all, folder)?;
            return Ok(Exit::Done);
        }

        all.build();
        let mut text = "# Command reference\n\n`joust manual` writes this page. [Operating an arena](../operating.md#call-joust-from-a-script) has the exit codes and the JSON fields.\n\nEvery command takes:\n\n".to_owned();
        text.extend(all.get_arguments().filter(|arg| arg.is_global_set()).map(item));
        for (users, names) in BY_USER {
            text += &format!("\n## {users}\n");
            names
                .iter()
                .filter_map(|name| all.find_subcommand(name))
                .for_each(|it| describe(it, &mut text));
        }
        output::line(text.trim_end());
        Ok(Exit::Done)
    }
}

fn describe(command: &Command, text: &mut String) {
    let inner = Vec::from_iter(
        command.get_subcommands().filter(|it| it.get_name() != "help" && !it.is_hide_set()),
    );
    if inner.is_empty() || !command.is_subcommand_required_set() {
        let name = command.get_bin_name().unwrap_or_default();
        let about = command.get_about().unwrap_or_default();
        *text += &format!("\n**`{name}`** {about}.\n");
        let own = command
            .get_arguments()
            .filter(|arg| !arg.is_global_set() && !arg.is_hide_set() && arg.get_id() != "help");
        let items = String::from_iter(own.map(item));
        if !items.is_empty() {
            *text += &format!("\n{items}");
        }
    }
    inner.into_iter().for_each(|command| describe(command, text));
}

fn item(arg: &Arg) -> String {
    let mut said = arg
        .get_help()
        .map(|help| format!(": {}", help.to_string().replace('<', "\\<")))
        .unwrap_or_default();
    if arg.get_action().takes_values() {
        let values = Vec::from_iter(
            arg.get_possible_values().iter().map(|value| value.get_name().to_owned()),
        );
        said.extend((values.len() > 1).then(|| format!(" ({})", values.join(", "))));
        said.extend(
            arg.get_default_values().iter().map(|value| format!(" [default: {}]", value.display())),
        );
    }
    format!("- `{arg}`{said}\n")
}
