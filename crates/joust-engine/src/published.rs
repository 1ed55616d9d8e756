//! An arena as a contestant has it: a clone, with the published files and none of the ledger.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    time::SystemTime,
};

use fs_err as fs;
use joust_core::{
    Bundle, Digest, Error, Facets, Finding, LaneName, ProblemId, Result,
    lifecycle::{King, State},
    standings::Standings,
};
use joust_pack::{Data, Problem};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Lane, publish, record::FORMAT};

const INDEX: &str = "practice.json";
const FOLDER: &str = "practice";
const FETCH_AGAIN: &str = "fetch the arena again";

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    problems: Vec<Listed>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    id: ProblemId,
    title: String,
    /// Of `practice/<id>.json`.
    sha256: Digest,
    weight: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_as: Option<ProblemId>,
    #[serde(flatten)]
    facets: Facets,
}

/// The step by which a clone's ledger takes in the published problems.
#[derive(Serialize)]
#[serde(tag = "step", rename = "follow")]
struct Follow<'a> {
    lane: &'a LaneName,
}

#[derive(Serialize, Deserialize)]
struct Followed {
    /// The index's size and time, which are quicker to check than its hash.
    stamp: (u64, SystemTime),
    /// The blob that lists the ids which were taken.
    ids: Digest,
}

impl Lane<'_> {
    fn file(&self, name: &str) -> PathBuf {
        publish::lane_file(&self.arena.root, self.name, name)
    }

    fn published<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.file(name);
        if !path.exists() {
            return Ok(None);
        }
        serde_json::from_slice(&fs::read(&path)?)
            .map_err(|error| Error::input(error.to_string(), FETCH_AGAIN).about(path.display()))
    }

    pub fn standings(&self) -> Result<Standings> {
        let state = self.state()?;
        let published =
            if state.king().is_none() { self.published(publish::STANDINGS)? } else { None };
        Ok(published.unwrap_or_else(|| Standings::of(&state)))
    }

    /// The ledger's state. In a clone, its reigns are the published ones.
    pub fn known_state(&self) -> Result<State> {
        let mut state = self.state()?;
        if state.king().is_none() {
            state.reigns =
                self.published::<Standings>(publish::STANDINGS)?.unwrap_or_default().reigns;
        }
        Ok(state)
    }

    pub fn known_king(&self) -> Result<(King, Bundle)> {
        let king = self.known_state()?.crowned().cloned().map_err(|error| self.about(error))?;
        self.known_bundle(&king.bundle).map(|bundle| (king, bundle))
    }

    /// From the ledger or, if it is a king's, from the published files.
    pub(crate) fn known_bundle(&self, hash: &Digest) -> Result<Bundle> {
        let stored = self.ledger().bundle(hash);
        if stored.is_ok()
            || self.ledger().has_king(self.name)?
            || !self.file(publish::STANDINGS).exists()
        {
            return stored;
        }
        let fallen = self.file(publish::FALLEN).join(hash.short());
        let folder = if fallen.exists() {
            fallen
        } else {
            self.arena.root.join("kings").join(self.name.as_str())
        };
        let bundle =
            joust_screen::read(&folder)?.map_err(|found| Finding::error(found, &folder))?;
        let changed = || {
            let fix =
                "restore it with git, and work on a copy from `joust submission init --from-king`";
            Error::input(format!("{} is not the king that was published", folder.display()), fix)
        };
        Some(bundle).filter(|bundle| bundle.is_named(hash)).ok_or_else(changed)
    }

    /// Writes the practice problems, once the lane has a king. Gives how many that were published
    /// are now held out.
    pub fn publish_practice(&self) -> Result<usize> {
        if !self.ledger().has_king(self.name)? {
            return Ok(0);
        }
        let (config, _lock) = (self.config(), self.arena.lock_publishing()?);
        let before = self.published::<Index>(INDEX).unwrap_or_default();
        let before: HashSet<_> = before
            .into_iter()
            .flat_map(|index| index.problems)
            .map(|old| (old.id, old.sha256))
            .collect();
        let (mut problems, mut exposed, folder) = (Vec::new(), 0, self.file(FOLDER));
        for problem in self.ledger().pool(self.name)? {
            let was_published = before.contains(&(problem.id.clone(), problem.digest));
            exposed += usize::from(problem.held_out && was_published);
            let is_private = config.is_never_public(&problem.facets.repo);
            if problem.held_out || is_private || !config.publish_practice {
                continue;
            }
            let path = folder.join(format!("{}.json", problem.id));
            if !was_published || !path.exists() {
                fs::create_dir_all(&folder)?;
                fs::write(path, self.data(&problem.digest)?.0)?;
            }
            let joust_ledger::PoolProblem {
                id,
                title,
                digest: sha256,
                weight,
                same_as,
                facets,
                ..
            } = problem;
            problems.push(Listed { id, title, sha256, weight, same_as, facets });
        }
        let kept: HashSet<_> =
            problems.iter().map(|problem| folder.join(format!("{}.json", problem.id))).collect();
        for file in fs::read_dir(&folder).into_iter().flatten() {
            Some(file?.path())
                .filter(|path| !kept.contains(path))
                .map(fs::remove_file)
                .transpose()?;
        }
        publish::write(&self.file(INDEX), &publish::json(&Index { format: FORMAT, problems }))?;
        Ok(exposed)
    }

    /// Keeps a clone's pool in step with the published one. An operator's ledger is never touched,
    /// so a changed file cannot change what a round is fought on.
    pub fn follow_published(&self) -> Result<()> {
        let Ok(file) = fs::metadata(self.file(INDEX)) else { return Ok(()) };
        let (ledger, step, stamp) =
            (self.ledger(), Follow { lane: self.name }, (file.len(), file.modified()?));
        let followed = ledger.result::<Followed>(&step)?;
        let is_settled = match &followed {
            Some(followed) => followed.stamp == stamp,
            None => ledger.has_problems(self.name)?,
        };
        if is_settled || ledger.has_king(self.name)? {
            return Ok(());
        }
        let Some(Index { format, problems }) = self.published(INDEX)? else { return Ok(()) };
        if format > FORMAT {
            return Err(Error::input(format!("{INDEX} is from a later joust"), "upgrade joust"));
        }
        let ids: BTreeSet<_> = problems.iter().map(|problem| problem.id.clone()).collect();
        // Marked first, so that a kill leaves a clone and not what looks like an operator's pool.
        let earlier = match followed {
            Some(followed) => followed,
            None => {
                let ids = ledger.put(b"[]")?;
                ledger.record(&step, Followed { stamp: (0, SystemTime::UNIX_EPOCH), ids }, &[])?
            }
        };
        let mut failure = None;
        self.add(
            problems.into_iter().map_while(|listed| {
                self.take_listed(listed).map_err(|error| failure = Some(error)).ok()
            }),
            false,
        )?;
        failure.map_or(Ok(()), Err)?;

        let earlier: BTreeSet<ProblemId> = self.data(&earlier.ids)?.parse()?;
        let pool = ledger.pool(self.name)?.into_iter().map(|problem| problem.id);
        ledger.keep_only(
            self.name,
            &pool.filter(|id| ids.contains(id) || !earlier.contains(id)).collect(),
        )?;
        ledger.replace(&step, &Followed { stamp, ids: ledger.put(&Data::of(&ids).0)? })
    }

    fn take_listed(
        &self,
        Listed { id, title, sha256, weight, same_as, facets }: Listed,
    ) -> Result<Problem> {
        let path = self.file(FOLDER).join(format!("{id}.json"));
        let bytes = fs::read(&path).ok().filter(|bytes| Digest::of(bytes) == sha256);
        let changed =
            || Error::input(format!("{} is missing or has changed", path.display()), FETCH_AGAIN);
        let fingerprint = Digest::of(same_as.as_ref().unwrap_or(&id).as_str());
        Ok(Problem {
            data: Data(bytes.ok_or_else(changed)?),
            id,
            title,
            fingerprint,
            weight,
            facets,
        })
    }
}
