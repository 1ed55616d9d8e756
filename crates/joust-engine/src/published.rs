//! An arena as a contestant has it: a clone, with the published files and none of the ledger.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    time::SystemTime,
};

use fs_err as fs;
use joust_core::{
    Bundle, Digest, Error, Facets, Finding, LaneName, ProblemId, Result,
    lifecycle::{King, State},
    standings::Standings,
};
use joust_ledger::PoolProblem;
use joust_pack::{Data, Problem, read::at_most};
use joust_record::FORMAT;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Lane, Role, publish};

const INDEX: &str = "practice.json";
const FOLDER: &str = "practice";
const FETCH_AGAIN: &str = "fetch the arena again";
const TELL: &str = "tell the arena's operator";
const MOST_LIST_BYTES: u64 = 128 << 20;
const MOST_PROBLEM_BYTES: u64 = 256 << 20;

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

/// `None` if there is no such file.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let read = || {
        serde_json::from_slice(&at_most(path, MOST_LIST_BYTES, TELL)?)
            .map_err(|error| Error::input(error.to_string(), FETCH_AGAIN))
    };
    path.exists().then(read).transpose().map_err(|error| error.about(path.display()))
}

impl Lane<'_> {
    fn file(&self, name: &str) -> PathBuf {
        publish::lane_file(&self.arena.root, self.name, name)
    }

    fn published<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        read(&self.file(name))
    }

    /// `None` where the ledger is the better source.
    fn published_standings(&self) -> Result<Option<Standings>> {
        match self.arena.role()? {
            Role::Arena => Ok(None),
            Role::Clone | Role::Behind(_) => self.published(publish::STANDINGS),
        }
    }

    pub fn standings(&self) -> Result<Standings> {
        self.published_standings()?.map_or_else(|| Ok(Standings::of(&self.state()?)), Ok)
    }

    /// The ledger's state or, without the arena's ledger, the published reigns and matches.
    pub fn known_state(&self) -> Result<State> {
        let Some(published) = self.published_standings()? else { return self.state() };
        let mut state = State::default();
        state.reigns = published.reigns;
        state.matches = published.matches;
        Ok(state)
    }

    pub fn known_king(&self) -> Result<(King, Bundle)> {
        let king = self.known_state()?.crowned().cloned().map_err(|error| self.about(error))?;
        self.known_bundle(&king.bundle).map(|bundle| (king, bundle))
    }

    /// From the ledger or, if it is a king's, from the published files.
    pub(crate) fn known_bundle(&self, hash: &Digest) -> Result<Bundle> {
        let stored = self.ledger().bundle(hash);
        if stored.is_ok() || self.arena.role()? == Role::Arena {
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

    /// Whether it is kept back only until the operator has chosen what to hold out.
    fn awaits_choice(&self, problem: &PoolProblem) -> bool {
        // A pack that makes up its crowns' problems has none to keep secret.
        !problem.is_chosen
            && self.config().publish_practice.is_none()
            && self.pack.generator().is_none()
    }

    pub fn awaiting_choice(&self) -> Result<usize> {
        let pool = self.ledger().pool(self.name)?;
        Ok(pool.iter().filter(|problem| self.awaits_choice(problem)).count())
    }

    /// Writes the practice problems, once the lane has a king. Gives how many that were published
    /// are now held out.
    pub fn publish_practice(&self) -> Result<usize> {
        if !self.ledger().has_king(self.name)? {
            return Ok(0);
        }
        self.arena.require_ledger("publish its problems")?;
        let (config, _lock) = (self.config(), self.arena.lock_publishing()?);
        let before = self.published::<Index>(INDEX).unwrap_or_default();
        let before: HashSet<_> = before
            .into_iter()
            .flat_map(|index| index.problems)
            .map(|old| (old.id, old.sha256))
            .collect();
        let (mut problems, mut exposed, folder) = (Vec::new(), 0, self.file(FOLDER));
        let pool = self.ledger().pool(self.name)?;
        let ids = pool.iter().map(|problem| &problem.id).chain(before.iter().map(|(id, _)| id));
        let mut unwanted: HashSet<_> = ids.map(|id| format!("{id}.json")).collect();
        for problem in pool {
            let was_published = before.contains(&(problem.id.clone(), problem.digest));
            exposed += usize::from(problem.held_out && was_published);
            let is_private = config.is_never_public(&problem.facets.repo);
            let is_kept_back =
                config.publish_practice == Some(false) || self.awaits_choice(&problem);
            if problem.held_out || is_private || is_kept_back {
                continue;
            }
            let name = format!("{}.json", problem.id);
            let path = folder.join(&name);
            unwanted.remove(&name);
            if !was_published || !path.exists() {
                fs::create_dir_all(&folder)?;
                fs::write(path, self.data(&problem.digest)?.0)?;
            }
            let PoolProblem { id, title, digest: sha256, weight, same_as, facets, .. } = problem;
            problems.push(Listed { id, title, sha256, weight, same_as, facets });
        }
        for file in fs::read_dir(&folder).into_iter().flatten() {
            let file = file?;
            if unwanted.contains(&*file.file_name().to_string_lossy()) {
                fs::remove_file(file.path())?;
            }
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
        if is_settled || self.arena.role()? == Role::Arena || ledger.has_king(self.name)? {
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
        let bytes = at_most(&path, MOST_PROBLEM_BYTES, TELL)
            .ok()
            .filter(|bytes| Digest::of(bytes) == sha256);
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
