//! Scores references again, straight from their clones, to compare with what a pool recorded.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use joust_core::{Error, ErrorKind, File, Files, ProblemId, RelPath, Result};
use joust_pack::Data;
use joust_quality::{Meter, Quality, UnscoredFile, rounded};
use joust_sandbox::tree;
use serde::Serialize;

use super::assess::{EditedFile, refuse_unfinished};
use crate::problem::{PatchProblem, Source};
use crate::{PatchPack, diff, repo};

/// A reference's quality, beside the figures that its pool recorded.
#[derive(Serialize)]
pub struct ParityRow {
    pub id: ProblemId,
    /// Measured now, or else the baseline.
    pub quality: Option<f64>,
    pub baseline: Option<f64>,
    pub das_base_score: Option<f64>,
    pub source_token_score: Option<f64>,
    pub total_token_score: Option<f64>,
    pub unscored: Vec<UnscoredFile>,
    /// Why there is no quality.
    pub reason: Option<String>,
    /// The machine is to blame for that, and not the problem.
    #[serde(skip)]
    pub is_void: bool,
}

impl ParityRow {
    pub fn recorded(problem: &Data) -> Result<Self> {
        Ok(Self::of(&problem.parse()?))
    }

    fn of(problem: &PatchProblem) -> Self {
        let recorded = problem.origin.recorded.clone().unwrap_or_default();
        Self {
            id: problem.id.clone(),
            quality: recorded.baseline,
            baseline: recorded.baseline,
            das_base_score: recorded.das_base_score,
            source_token_score: None,
            total_token_score: None,
            unscored: Vec::new(),
            reason: recorded.baseline.is_none().then(|| "the pool has no baseline".to_owned()),
            is_void: false,
        }
    }

    /// Whether the quality is within 0.01 of a recorded figure, if there are both.
    pub fn agrees_with(&self, recorded: Option<f64>) -> Option<bool> {
        Some((self.quality? - recorded?).abs() < 0.010_001)
    }
}

/// Quickest on problems that come a repository at a time.
pub struct Rescorer<'a> {
    pack: &'a PatchPack,
    meter: Meter<'a>,
    clone: Option<Objects>,
}

impl<'a> Rescorer<'a> {
    pub fn new(pack: &'a PatchPack) -> Self {
        Self { pack, meter: Meter::new(&pack.scorer.rules), clone: None }
    }

    pub fn compare(&mut self, problem: &Data) -> Result<ParityRow> {
        let problem = problem.parse()?;
        let recorded = ParityRow::of(&problem);
        Ok(match self.measure(&problem) {
            Ok(Quality { score, source, total, unscored }) => ParityRow {
                quality: Some(score),
                source_token_score: Some(rounded(source, 2)),
                total_token_score: Some(rounded(total, 2)),
                unscored,
                reason: None,
                ..recorded
            },
            Err(error) => ParityRow {
                quality: None,
                reason: Some(error.with_fix()),
                is_void: error.kind == ErrorKind::Machine,
                ..recorded
            },
        })
    }

    fn measure(&mut self, problem: &PatchProblem) -> Result<Quality> {
        let sparse = tempfile::tempdir()?;
        let base = match &problem.source {
            Source::Git { url, commit } => {
                let paths = diff::files(&problem.reference)?;
                let paths = paths.into_iter().map(|(path, from)| from.unwrap_or(path));
                tree::write_all(sparse.path(), &self.files(url, commit, paths)?)?;
                sparse.path().to_owned()
            }
            other => repo::checkout(&self.pack.shop.cache, other)?,
        };
        let files = EditedFile::reference(problem, &base)?;
        let changes: Vec<_> = files.iter().map(EditedFile::change).collect();
        let quality = self.meter.measure(&changes, self.pack.scorer.saturation_of(problem))?;
        refuse_unfinished(&quality).map(|()| quality)
    }

    /// Those of `paths` that the commit has.
    fn files(
        &mut self,
        url: &str,
        commit: &str,
        paths: impl Iterator<Item = RelPath>,
    ) -> Result<Files> {
        let mut open = self.clone.take().filter(|clone| clone.url == url);
        if open.as_mut().map_or(Ok(None), |clone| clone.read(commit, "commit"))?.is_none() {
            open = Some(Objects::open(
                url,
                &joust_pack::git::clone_with(&self.pack.shop.cache, url, commit)?,
            )?);
        }
        let mut clone = open.expect("it was open, or has been opened");
        let mut files = BTreeMap::new();
        for path in paths {
            let blob = clone.read(&format!("{commit}:{path}"), "blob")?;
            files.extend(blob.map(|bytes| (path, File::plain(bytes))));
        }
        self.clone = Some(clone);
        Ok(files)
    }
}

/// A running `git cat-file`.
struct Objects {
    url: String,
    git: Child,
    replies: BufReader<ChildStdout>,
}

impl Objects {
    fn open(url: &str, clone: &Path) -> Result<Self> {
        let mut git = joust_pack::git::own_git(clone);
        git.args(["--git-dir=.", "cat-file", "--batch=%(objecttype) %(objectsize)"]);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(git.stdout.take().expect("it is piped"));
        Ok(Self { url: url.to_owned(), git, replies })
    }

    /// `None` if there is no such object of that kind.
    fn read(&mut self, name: &str, kind: &str) -> Result<Option<Vec<u8>>> {
        self.git.stdin.as_mut().expect("it is piped").write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        if self.replies.read_line(&mut header)? == 0 {
            let message = format!("git cannot read `{name}` from the clone of {}", self.url);
            return Err(Error::machine(message, "delete JOUST_CACHE and try again"));
        }
        let sized = header.trim_end().split_once(' ');
        let Some((found, Ok(size))) = sized.map(|(found, size)| (found, size.parse::<usize>()))
        else {
            return Ok(None);
        };
        // A line feed follows the content.
        let mut bytes = vec![0; size + 1];
        self.replies.read_exact(&mut bytes)?;
        bytes.pop();
        Ok((found == kind).then_some(bytes))
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let _ = self.git.kill().and_then(|()| self.git.wait());
    }
}
