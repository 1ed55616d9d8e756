//! Tells an arena from a clone of it, and from an arena whose ledger is lost or out of date.

use fs_err as fs;
use joust_core::{Error, LaneName, Result};
use joust_record::{Chain, ChainRound, SigningKey};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::arena::files;
use crate::arena::folder::{Arena, PRIVATE, Role};
use crate::arena::secrets::SIGNING_KEY;

/// In the private folder of an arena that has published. A clone never has it.
const OPERATED: &str = "operated";

const RESTORE: &str = "restore the ledger: `joust restore BACKUP DIR` with the latest backup, then \
    move DIR/.joust here; under `joust bot --vault`, move .joust away and the bot fetches it";

impl Arena {
    /// It is worked out once: only this ledger's own doings can move the record afterwards.
    pub fn role(&self) -> Result<Role> {
        if let Some(role) = self.role.get() {
            return Ok(role.clone());
        }
        let role = self.find_role()?;
        Ok(self.role.get_or_init(|| role).clone())
    }

    /// Refuses what only the arena can do. `doing` completes "only the arena can".
    pub fn require_ledger(&self, doing: &str) -> Result<()> {
        self.require_ledger_or(doing, "as a contestant, use the arena's CONTRIBUTING.md")
    }

    /// `instead` tells a contestant what to do.
    pub fn require_ledger_or(&self, doing: &str, instead: &str) -> Result<()> {
        match self.role()? {
            Role::Arena => Ok(()),
            Role::Clone => Err(Error::input(
                format!(
                    "this is a clone, without the arena's ledger, and only the arena can {doing}"
                ),
                format!("{instead}. As its operator, {RESTORE}"),
            )),
            Role::Behind(why) => Err(Error::input(
                format!(
                    "the published record is ahead of the ledger, so nothing is changed: {why}"
                ),
                RESTORE,
            )),
        }
    }

    pub(crate) fn note_operated(&self) -> Result<()> {
        Ok(fs::write(self.root.join(PRIVATE).join(OPERATED), "")?)
    }

    fn find_role(&self) -> Result<Role> {
        let mut has_king = false;
        let mut unknown = None;
        for lane in self.config.lanes.keys() {
            // The file is read first, as the ledger is written first.
            unknown = unknown.or(self.unknown_in(lane)?);
            has_king |= self.ledger.has_king(lane)?;
        }
        let was_operated = has_king || self.root.join(PRIVATE).join(OPERATED).exists();
        Ok(match unknown.or(self.unknown_report()?) {
            None => Role::Arena,
            Some(why) if was_operated => Role::Behind(why),
            Some(_) => Role::Clone,
        })
    }

    fn unknown_in(&self, lane: &LaneName) -> Result<Option<String>> {
        if !Chain::path(&self.root, lane).exists() {
            return Ok(None);
        }
        let chain = Chain::read(&self.root, lane).ok().and_then(Result::ok);
        let commitments = self.published_commitments(lane);
        let state = self.ledger.state(lane)?;
        if state.king().is_none() {
            return Ok(Some(format!("lane `{lane}` has a king, and the ledger has none")));
        }
        // One that is damaged is written again.
        let Some(chain) = chain else { return Ok(None) };
        let key = self.ledger.known_secret(SIGNING_KEY)?.map(SigningKey::new);
        if key.is_none_or(|key| key.public() != chain.public_key) {
            return Ok(Some(format!("lane `{lane}` is signed with another ledger's key")));
        }
        let rounds = self.ledger.rounds(lane)?;
        let is_unknown = |(place, published): &(usize, &ChainRound)| {
            rounds.get(*place).is_none_or(|own| !own.has_links(published.lock, published.report))
        };
        if let Some((_, published)) = chain.rounds.iter().enumerate().find(is_unknown) {
            return Ok(Some(format!("the ledger lacks round {}, or its end", published.round)));
        }
        if chain.king.is_some_and(|king| state.reigns.iter().all(|own| own.bundle != king)) {
            return Ok(Some(format!("the ledger lacks the king of lane `{lane}`")));
        }
        Ok((commitments > state.commitments.len())
            .then(|| format!("the ledger lacks some of lanes/{lane}/{}", files::COMMITMENTS)))
    }

    fn published_commitments(&self, lane: &LaneName) -> usize {
        #[derive(Deserialize)]
        struct CommitmentsFile {
            commitments: Vec<IgnoredAny>,
        }
        let path = files::lane_file(&self.root, lane, files::COMMITMENTS);
        let published = files::read_json::<CommitmentsFile>(&path).unwrap_or_default();
        published.map_or(0, |published| published.commitments.len())
    }

    /// Rounds are numbered through all lanes, so the next one would take this report's place.
    fn unknown_report(&self) -> Result<Option<String>> {
        let folders = fs::read_dir(self.root.join("runs")).into_iter().flatten().flatten();
        let numbers = folders.filter_map(|folder| folder.file_name().to_str()?.parse::<u32>().ok());
        let last = numbers.filter(|&round| files::report_path(&self.root, round).exists()).max();
        let known = self.ledger.last_round()?;
        Ok(last.filter(|&last| last > known).map(|last| format!("the ledger lacks round {last}")))
    }
}
