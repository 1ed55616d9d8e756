//! Reads a submission from git's objects, as data.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use joust_core::{Check, Error, File, Files, Finding, RelPath, Result, text};
use joust_engine::Lane;
use joust_engine::intake::screen;
use joust_sandbox::tree;
use joust_screen::ReadBundle;
use tempfile::TempDir;

use crate::Bot;
use crate::git::Blob;

pub struct Reading<'a> {
    pub lane: &'a Lane,
    pub folder: String,
    /// What is wrong with the change itself, before the bundle is screened.
    pub findings: Vec<Finding>,
    /// Holds `folder`, if that could be read.
    copy: Option<TempDir>,
}

impl<'a> Reading<'a> {
    /// Of the change in `range`, which leads to `tree`. `None` if it adds to no submission.
    pub fn of(bot: &'a Bot<'a>, range: &[&str], tree: &str) -> Result<Option<Self>> {
        let Some(changes) = bot.remote.changes(range)? else { return Ok(None) };
        let config = &bot.lanes[0].arena.config;
        let added = Vec::from_iter(
            changes.iter().filter(|(_, is_there)| *is_there).map(|(path, _)| path.clone()),
        );
        let folders = config.scope(&added).folders;
        let Some((lane, folder)) =
            folders.iter().find_map(|(name, folder)| Some((bot.lane(name)?, folder.clone())))
        else {
            return Ok(None);
        };

        let mut reading = Self { lane, folder, findings: Vec::new(), copy: None };
        let inside = format!("{}/", reading.folder);
        let outside = Vec::from_iter(changes.iter().filter(|(path, _)| !path.starts_with(&inside)));
        if let Some((first, _)) = outside.first() {
            let message = format!(
                "it changes {} outside its submission, such as {}",
                text::count(outside.len(), "file"),
                text::one_line(first, 200)
            );
            reading.findings.push(
                Check::Path.finds(message, "change one submission's folder, and nothing else"),
            );
        }
        match reading.files(bot, tree)? {
            Ok(files) => reading.write(bot, &files)?,
            Err(finding) => reading.findings.push(*finding),
        }
        Ok(Some(reading))
    }

    fn files(&self, bot: &Bot, tree: &str) -> Result<Result<Files, Box<Finding>>> {
        let limits = &self.lane.config().screen;
        let smaller = "keep only what the agent needs to run";
        let blobs =
            bot.remote.blobs(tree, &self.folder)?.filter(|blobs| blobs.len() <= limits.max_files);
        let Some(blobs) = blobs else {
            return Ok(Err(Check::FileCount
                .finds(format!("more than {}", text::count(limits.max_files, "file")), smaller)
                .into()));
        };
        if blobs.iter().map(|blob| blob.size).sum::<u64>() > limits.max_kb << 10 {
            return Ok(Err(Check::Size
                .finds(format!("the bundle is past the limit of {} KB", limits.max_kb), smaller)
                .into()));
        }
        let path = |Blob { path, mode, .. }: &Blob| {
            let not_text = || {
                Error::input(
                    format!(
                        "the name {} is not UTF-8",
                        Path::new(OsStr::from_bytes(path)).display()
                    ),
                    "rename the file",
                )
            };
            let path = str::from_utf8(path)
                .map_err(|_| not_text())
                .and_then(str::parse::<RelPath>)
                .map_err(|error| Check::Path.because(error))?;
            let link = Check::Symlink
                .finds("it is a link or a submodule", "put a copy of the files in its place")
                .in_file(&path);
            if mode.starts_with("100") { Ok(path) } else { Err(Box::new(link)) }
        };
        let paths = match blobs.iter().map(path).collect::<Result<Vec<_>, _>>() {
            Ok(paths) => paths,
            Err(finding) => return Ok(Err(finding)),
        };
        let ids: String = blobs.iter().map(|blob| format!("{}\n", blob.id)).collect();
        let unread =
            || Error::machine("git cannot read a pull request's files", "delete .joust/bot.git");
        let contents = bot
            .remote
            .output(&["cat-file", "--batch="], ids.as_bytes(), None)?
            .ok_or_else(unread)?;
        let mut files = Files::new();
        let mut rest = &contents[..];
        for (path, blob) in paths.into_iter().zip(&blobs) {
            // An empty header line, the content, and a line end.
            let (own, after) = rest.split_at_checked(blob.size as usize + 2).ok_or_else(unread)?;
            files.insert(
                path,
                File::Regular {
                    bytes: own[1..own.len() - 1].to_vec(),
                    executable: blob.mode == "100755",
                },
            );
            rest = after;
        }
        Ok(Ok(files))
    }

    fn write(&mut self, bot: &Bot, files: &Files) -> Result<()> {
        // git can hold trees that no disk can, and those must not stop everyone else's intake.
        let is_under_a_file =
            files.keys().any(|path| path.folders().any(|up| files.contains_key(&up)));
        if is_under_a_file || self.folder.parse::<RelPath>().is_err() {
            self.findings.push(Check::Path.finds(
                "its paths cannot be written to a disk",
                "start from `joust submission init`",
            ));
            return Ok(());
        }
        self.copy = Some(tempfile::tempdir_in(&bot.remote.private)?);
        tree::write_all(&self.copy(), files)?;
        let bundle = screen::gather(self.lane, &self.copy())?;
        let unscreened = files
            .keys()
            .filter(|path| bundle.findings.is_empty() && !bundle.bundle.files.contains_key(path));
        let found = Check::Shape.finds(
            "it is no part of a bundle, and would be merged unscreened",
            "remove it from the pull request",
        );
        self.findings.extend(unscreened.take(5).map(|path| found.clone().in_file(path)));
        Ok(())
    }

    pub fn copy(&self) -> PathBuf {
        self.copy.as_ref().map(|copy| copy.path().join(&self.folder)).unwrap_or_default()
    }

    pub fn gathered(&self) -> Result<Option<ReadBundle>> {
        self.copy.as_ref().map(|_| screen::gather(self.lane, &self.copy())).transpose()
    }
}
