//! The benchmark file that a lane's pool came from, and the projects that a run takes from it.

use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{Digest, Error, LaneName, ProblemId, Result};
use joust_engine::pool::Selection;
use joust_engine::trial::verify;
use joust_engine::{Lane, Runner, pool, random};
use serde::{Deserialize, Serialize};

use crate::kata::{KataLane, sample};

/// Where a copy of Bitsec's sandbox keeps it.
pub const IN_SANDBOX: &str = "validator/curated-highs-only-2025-08-08.json";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Source {
    pub sandbox_root: String,
    pub benchmark_file: PathBuf,
    pub benchmark_sha256: String,
    pub sandbox_commit: String,
    pub scorer_version: String,
}

#[derive(Serialize)]
#[serde(tag = "step", rename = "benchmark")]
struct ImportStep<'a> {
    lane: &'a LaneName,
}

impl Source {
    /// That of the lane's latest import.
    pub fn of(lane: &Lane) -> Result<Self> {
        let source: Self =
            lane.ledger().result(&ImportStep { lane: &lane.name })?.unwrap_or_default();
        let pack = lane.pack.info().id.clone();
        Ok(Self { scorer_version: format!("joust-{}-{}", pack.name, pack.version), ..source })
    }

    /// Notes the file that a Kata lane has imported, under the hash that Kata gives it.
    pub fn note(lane: &Lane, file: &Path) -> Result<()> {
        let Some(name) =
            file.file_name().filter(|_| KataLane::of_lane(lane).is_some() && file.is_file())
        else {
            return Ok(());
        };
        let hash = Digest::of([name.as_encoded_bytes(), &fs::read(file)?, b""].join(&0));
        let benchmark_file = name.to_string_lossy().into_owned().into();
        let source = Self { benchmark_file, benchmark_sha256: hash.to_string(), ..Self::default() };
        let step = ImportStep { lane: &lane.name };
        lane.ledger().record(&step, source.clone(), &[])?;
        lane.ledger().replace(&step, &source)
    }
}

/// Names all that a score on these projects depends on, besides the agent.
pub fn fingerprint(lane: &Lane, projects: &[ProblemId]) -> Result<Digest> {
    let mut pool = lane.ledger().pool(&lane.name)?;
    pool.retain(|problem| projects.contains(&problem.id));
    let pool = Vec::from_iter(pool.iter().map(|problem| (&problem.id, problem.digest)));
    Ok(Digest::of_json(&(
        lane.arena.config.scored_under(&lane.name),
        lane.pack.info().id.clone(),
        lane.rule()?,
        pool,
    )))
}

/// The projects of a run, with the nonce if they are a sample. `sides` is the king's hash, and then
/// the hash and the id of a lone candidate.
pub fn projects(
    runner: &Runner,
    keys: &Selection,
    sides: [&str; 3],
) -> Result<(Vec<ProblemId>, Option<String>)> {
    if !keys.0.is_empty() {
        return Ok((
            pool::problems(&runner.lane, keys)?.into_iter().map(|problem| problem.id).collect(),
            None,
        ));
    }
    let size = sample::size()?.unwrap_or(usize::MAX);
    let secret = sample::secret();
    let checked = verify::all(runner, &pool::crown_problems(&runner.lane)?.1, false)?;
    let mut usable =
        Vec::from_iter(checked.into_iter().filter(|it| it.ready.is_ok()).map(|it| it.id));
    if usable.is_empty() {
        return Err(Error::input("no project is usable", "see why with `joust pool verify`"));
    }
    if size >= usable.len() {
        return Ok((usable, None));
    }
    let unset = || {
        Error::input(
            format!("{} asks for a sample, which needs a secret", sample::SIZE),
            format!("set {}", sample::SECRET),
        )
    };
    let secret = secret.ok_or_else(unset)?;
    let nonce = random()?.to_string()[..32].to_owned();
    sample::sample(&mut usable, |id| id, size, [&secret, &nonce, sides[0], sides[1], sides[2]]);
    usable.sort();
    Ok((usable, Some(nonce)))
}
