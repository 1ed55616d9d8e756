//! `joust pool edit`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;
use fs_err as fs;
use joust_core::{Error, ProblemId, Result, text};
use joust_engine::pool;
use joust_patch::curate;
use serde::Serialize;

use crate::app::App;
use crate::flags::Global;
use crate::output;
use crate::output::say;

const MOST_BYTES: u64 = 1 << 20;

#[derive(Args)]
pub struct Edit {
    /// The problem, as `joust pool verify` lists it
    id: String,
    /// Take the new issue from this file, whose first line is the title [default: open $VISUAL or
    /// $EDITOR]
    #[arg(long, value_name = "FILE")]
    issue: Option<PathBuf>,
}

#[derive(Serialize)]
struct EditResult<'a> {
    id: &'a ProblemId,
    title: &'a str,
    changed: bool,
}

impl Edit {
    pub fn run(self, global: &Global, app: &App) -> Result<()> {
        let lane = app.lane();
        app.patch()?;
        pool::check_can_change(lane)?;
        let problem = pool::problem(lane, self.id.trim())?;
        let data = lane.data(&problem.digest)?;
        let old = curate::issue_of(&data)?;
        let new = match &self.issue {
            Some(file) => read(&app.arena.path(file))?,
            None => in_editor(&old)?,
        };
        let reworded =
            curate::reworded(&data, &new).map_err(|error| error.about("the new issue"))?;
        let changed = new != old && curate::issue_of(&reworded.data)? != old;
        let title = reworded.title.clone();
        if changed {
            pool::replace(lane, &problem, reworded)?;
        }
        match (global.json, changed) {
            (true, _) => output::json(&EditResult { id: &problem.id, title: &title, changed }),
            (false, true) => {
                say!("Reworded {}. It is verified again when it is next needed.", problem.id)
            }
            (false, false) => say!("{} is unchanged.", problem.id),
        }
        Ok(())
    }
}

fn read(file: &Path) -> Result<String> {
    if !file.exists() {
        return Err(Error::input(
            format!("{}: no such file", file.display()),
            "give the file with the new issue",
        ));
    }
    let read =
        || Ok(text::utf8(&joust_pack::read::at_most(file, MOST_BYTES, "shorten it")?)?.to_owned());
    read().map_err(|error: Error| error.about(file.display()))
}

fn in_editor(issue: &str) -> Result<String> {
    let chosen = ["VISUAL", "EDITOR"].into_iter().flat_map(std::env::var).find(|it| !it.is_empty());
    let editor = chosen.or_else(|| std::io::stdin().is_terminal().then(|| "vi".to_owned()));
    let editor = editor.ok_or_else(|| {
        Error::input("there is no editor to open", "set EDITOR, or give --issue FILE")
    })?;
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("issue.md");
    fs::write(&file, issue)?;
    // As git does, since the variable may hold options too.
    if !Command::new("sh").args(["-c", &format!("{editor} \"$0\"")]).arg(&file).status()?.success()
    {
        return Err(Error::input(
            format!("`{editor}` failed, so nothing is changed"),
            "check EDITOR",
        ));
    }
    read(&file)
}
