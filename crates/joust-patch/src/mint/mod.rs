//! Makes problems by planting faults in a repository whose tests pass.

mod code;
mod coverage;
mod faults;
mod harmless;
mod issue;
mod order;
mod pose;
mod survey;
mod test_code;
mod upstream;
mod writer;

use std::collections::{BTreeMap, HashSet, VecDeque};

use fastrand::Rng;
use joust_core::{Digest, Limits, ProblemId, Result};
use joust_pack::{Candidate, Candidates, Judge, Unfit};
use joust_sandbox::Sandbox;

use self::faults::{Fault, Kind};
use self::harmless::Change;
use self::order::Order;
use self::survey::{Noticed, Survey};
use self::upstream::Upstream;
use crate::curate::{self, Git};
use crate::{PatchPack, decoy, parallel};

/// Starting the tests costs more than running a few of them.
const MOST_IN_ONE_RUN: usize = 8;
/// At most one problem in so many has two faults.
const TWO_FAULTS_IN: usize = 8;

pub struct Terms<'a> {
    /// The lane's own. It chooses the faults, and keeps an id from telling which one it has.
    pub secret: Digest,
    /// The problems that the pool has.
    pub known: HashSet<ProblemId>,
    pub sandbox: &'a Sandbox,
    pub limits: Limits,
    pub jobs: usize,
    pub writer: Option<&'a dyn Judge>,
}

pub struct Mint<'a> {
    /// Apart from the repository's history, whose held-out share is its own.
    source: String,
    name: String,
    terms: Terms<'a>,
    survey: Survey<'a>,
    harmless: BTreeMap<usize, Vec<Change>>,
    order: Order,
    /// The statements that have a problem, by their file and first byte.
    used: HashSet<(usize, usize)>,
    /// Faults that only one test notices. An answer could treat that one case apart, so they wait
    /// to be half of a pair, or for all others to run out.
    spare: Vec<Noticed>,
    ready: VecDeque<Result<Noticed, Candidate>>,
    posed: usize,
    pairs: usize,
    rng: Rng,
}

impl<'a> Mint<'a> {
    /// Runs the tests of `commit`, and then again to see what each one covers.
    pub fn open(
        pack: &'a PatchPack,
        git: &Git,
        name: &str,
        commit: &str,
        terms: Terms<'a>,
    ) -> Result<Self> {
        let upstream = Upstream::open(pack, name, &git.url, commit, terms.sandbox, terms.limits)?;
        let (survey, mut faults) = Survey::of(upstream, terms.jobs)?;
        faults.retain(|fault| fault.kind != Kind::ByModel || terms.writer.is_some());
        let mut harmless = BTreeMap::new();
        for fault in &faults {
            harmless.entry(fault.file).or_insert_with(|| harmless::all(&survey.files[fault.file]));
        }
        let mut rng = decoy::rng(&(terms.secret, name, terms.known.len()));
        let mut mint = Self {
            source: format!("{name} (minted)"),
            name: name.to_owned(),
            order: Order::new(&survey, faults.clone(), &mut rng),
            terms,
            survey,
            harmless,
            used: HashSet::new(),
            spare: Vec::new(),
            ready: VecDeque::new(),
            posed: 0,
            pairs: 0,
            rng,
        };
        for fault in &faults {
            if mint.terms.known.contains(&mint.id(fault)?) {
                mint.used.insert(statement(fault));
            }
        }
        Ok(mint)
    }

    /// It stays the same when other code changes.
    fn id(&self, fault: &Fault) -> Result<ProblemId> {
        let code = &self.survey.files[fault.file];
        let [place, old] = [&fault.place, &fault.edit.bytes].map(|bytes| &code.text[bytes.clone()]);
        let new = if fault.kind == Kind::ByModel { "" } else { &fault.edit.text };
        let digest =
            Digest::of_json(&(self.terms.secret, &code.path, &fault.function, place, old, new));
        curate::problem_id(&self.name, &format!("m{}", &digest.short()[..10]))
    }

    fn dropped(&self, fault: &Fault, why: Unfit) -> Result<Candidate> {
        let title = format!("{} in {}", fault.kind.words(), self.survey.files[fault.file].path);
        Ok(Candidate { id: self.id(fault)?, title, posed: Err(why) })
    }

    /// Tries some more faults. False if there are none.
    fn try_batch(&mut self, is_known: &mut dyn FnMut(&ProblemId) -> bool) -> Result<bool> {
        let mut batch = Vec::new();
        let per_job = if self.survey.is_pytest { MOST_IN_ONE_RUN } else { 2 };
        while batch.len() < self.terms.jobs * per_job
            && let Some(fault) = self.order.next(&batch)
        {
            if self.used.contains(&statement(&fault)) || is_known(&self.id(&fault)?) {
                continue;
            }
            match self.terms.writer.filter(|_| fault.kind == Kind::ByModel) {
                None => batch.push(fault),
                Some(model) => {
                    match writer::plant(model, &self.survey.files[fault.file], fault.clone())? {
                        Ok(written) => batch.push(written),
                        Err(why) => self.ready.push_back(Err(self.dropped(&fault, why)?)),
                    }
                }
            }
        }
        let survey = &self.survey;
        let mut groups: Vec<Vec<Fault>> = Vec::new();
        for fault in &batch {
            let has_room = |group: &&mut Vec<Fault>| {
                group.len() < MOST_IN_ONE_RUN
                    && group.iter().all(|other| survey.are_apart(fault, other))
            };
            match groups.iter_mut().find(has_room) {
                Some(group) => group.push(fault.clone()),
                None => groups.push(vec![fault.clone()]),
            }
        }
        let tried = parallel::map(self.terms.jobs, &groups, |group| survey.try_each(group));
        let tried = tried.into_iter().collect::<Result<Vec<_>>>()?;
        for (fault, tried) in groups.iter().flatten().zip(tried.into_iter().flatten()) {
            match tried {
                Err(why) => self.ready.push_back(Err(self.dropped(fault, why)?)),
                Ok(noticed) if noticed.failures.len() == 1 => self.spare.push(noticed),
                Ok(noticed) => {
                    let paired = self.paired(&noticed)?;
                    self.take(paired.unwrap_or(noticed));
                }
            }
        }
        Ok(!batch.is_empty() || !self.ready.is_empty())
    }

    /// With a spare fault that breaks one of the same tests, so that mending either is not enough.
    fn paired(&mut self, noticed: &Noticed) -> Result<Option<Noticed>> {
        let own = &noticed.faults[0];
        let interacts = |spare: &Noticed| {
            let other = &spare.faults[0];
            let is_apart = other.file != own.file
                || !(other.edit.meets(&own.edit) || other.place == own.place);
            is_apart
                && !self.used.contains(&statement(other))
                && [own, other].iter().all(|fault| fault.kind != Kind::Unwritten)
                && noticed.failures.iter().any(|failure| failure.id == spare.failures[0].id)
        };
        let is_due =
            self.pairs * TWO_FAULTS_IN <= self.posed && !self.used.contains(&statement(own));
        let Some(at) = self.spare.iter().position(interacts).filter(|_| is_due) else {
            return Ok(None);
        };
        let other = self.spare.swap_remove(at);
        let Ok(mut both) = self.survey.try_out(vec![own.clone(), other.faults[0].clone()])? else {
            return Ok(None);
        };
        // The report must be of the test that shows both.
        both.shown = Some(other.failures[0].id.clone());
        self.pairs += 1;
        self.ready.push_back(Err(
            self.dropped(&other.faults[0], "it is half of a problem with two faults".into())?
        ));
        Ok(Some(both))
    }

    fn take(&mut self, noticed: Noticed) {
        if noticed.faults.iter().all(|fault| !self.used.contains(&statement(fault))) {
            self.used.extend(noticed.faults.iter().map(statement));
            self.order.note_taken(noticed.faults[0].kind);
            self.posed += 1;
            self.ready.push_back(Ok(noticed));
        }
    }

    fn pose(&mut self, noticed: &Noticed) -> Result<Candidate> {
        let fault = &noticed.faults[0];
        let id = self.id(fault)?;
        match pose::problem(&self.survey, &self.harmless, id.clone(), noticed, &mut self.rng)? {
            Ok(problem) => Ok(Candidate { id, title: problem.title.clone(), posed: Ok(problem) }),
            Err(why) => self.dropped(fault, why),
        }
    }
}

fn statement(fault: &Fault) -> (usize, usize) {
    (fault.file, fault.place.start)
}

impl Candidates for Mint<'_> {
    fn source(&self) -> &str {
        &self.source
    }

    fn next(&mut self, is_known: &mut dyn FnMut(&ProblemId) -> bool) -> Result<Option<Candidate>> {
        loop {
            match self.ready.pop_front() {
                Some(Ok(noticed)) => return self.pose(&noticed).map(Some),
                Some(Err(dropped)) => return Ok(Some(dropped)),
                None if self.try_batch(is_known)? => {}
                None => match self
                    .spare
                    .iter()
                    .position(|spare| self.order.allows(spare.faults[0].kind, 0))
                {
                    Some(at) => {
                        let spare = self.spare.remove(at);
                        self.take(spare);
                    }
                    None => return Ok(None),
                },
            }
        }
    }
}
