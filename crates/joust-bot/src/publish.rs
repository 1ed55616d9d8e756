//! Puts the arena's published files on the default branch, without touching the operator's checkout.

use joust_core::{Digest, Error, Result};
use joust_engine::arena::secrets;
use joust_engine::publish;
use joust_engine::publish::ownership;
use joust_record::PublicKey;
use serde::Deserialize;

use crate::bot::Pass;
use crate::git::finish;

const NOTE: &str = "published";
/// The branch can move between the fetch and the push.
const TRIES: u32 = 3;

#[derive(Deserialize)]
struct Chain {
    public_key: PublicKey,
    rounds: Vec<ChainLinks>,
}

#[derive(Deserialize)]
struct ChainLinks {
    lock: Digest,
    report: Option<Digest>,
}

impl Pass<'_> {
    /// Refuses a repository whose record is another ledger's, or is ahead of this one.
    pub fn check_is_own(&self, base: &str) -> Result<()> {
        for lane in &self.bot.lanes {
            let path = format!("{base}:lanes/{}/chain.json", lane.name);
            let chain = self.bot.remote.output(&["cat-file", "blob", &path], b"", None)?;
            let Some(Chain { public_key, rounds }) =
                chain.and_then(|json| serde_json::from_slice(&json).ok())
            else {
                continue;
            };
            let own = lane.ledger().rounds(&lane.name)?;
            let is_known = |(place, round): (usize, &ChainLinks)| {
                own.get(place).is_some_and(|own| own.has_links(round.lock, round.report))
            };
            if public_key != secrets::public_key(lane)? || !rounds.iter().enumerate().all(is_known)
            {
                let message = format!(
                    "{} has a record of lane `{}` that this ledger does not",
                    self.bot.arena_repo().repo,
                    lane.name
                );
                return Err(Error::input(message, "run the bot on the arena's own latest ledger"));
            }
        }
        Ok(())
    }

    /// Afterwards the repository has all that the ledger has decided, in every lane.
    pub fn publish(&mut self) -> Result<()> {
        let bot = self.bot;
        let states = self.bot.states()?;
        let mut paths = Vec::new();
        let mut facts = Vec::new();
        for lane in &bot.lanes {
            let rounds = lane.ledger().rounds(&lane.name)?;
            let state = &states[&lane.name];
            paths.extend(
                rounds
                    .iter()
                    .filter(|round| round.report.is_some())
                    .map(|round| format!("runs/{}/report.json", round.number)),
            );
            paths.extend(lane.config().champion.as_ref().map(ToString::to_string));
            facts.push(Digest::of_json(&(
                rounds.len(),
                state.open_round,
                state.king(),
                &state.commitments,
            )));
        }
        let is_winner = |taken: &crate::tracked::PullIntake| {
            states.get(&taken.lane).is_some_and(|state| taken.stage(state).is_crowned())
        };
        let mut winners = Vec::from_iter(
            self.pulls
                .values()
                .filter(|it| {
                    it.taken.as_ref().is_some_and(|taken| !taken.is_cleared && is_winner(taken))
                })
                .cloned(),
        );
        let facts = Digest::of_json(&(facts, bot.ledger().stamp()?.pool));
        if bot.ledger().note(NOTE)? == Some(facts) && winners.is_empty() {
            return Ok(());
        }
        // A round that was run by hand has crowned without merging.
        for tracked in winners.iter_mut().filter(|tracked| tracked.pull.is_open()) {
            let (name, entry) = tracked.entry().expect("a winner was entered");
            let lane = bot.lane(name).expect("it has a state");
            let listed = states[name].entry(entry).expect("it has won");
            self.promote(lane, &listed.entry)?.inspect(|why| {
                bot.host
                    .warn(&format!("#{} is crowned but not merged, as {why}", tracked.pull.number))
            });
            *tracked = self.pulls[&tracked.pull.number].clone();
        }

        paths.extend(["kings", "lanes", "agent-packages.lock"].map(str::to_owned));
        paths.extend(
            ownership::owns_leaderboard(&bot.lanes[0].arena).then(|| "LEADERBOARD.md".to_owned()),
        );
        let cleared = Vec::from_iter(
            winners.iter().filter_map(|tracked| Some(tracked.taken.as_ref()?.folder.clone())),
        );
        let mut tried = 1;
        while let Err(error) = self.push(&paths, &cleared) {
            if tried == TRIES || error.kind != joust_core::ErrorKind::Machine {
                return Err(error.about("publishing"));
            }
            tried += 1;
        }
        for mut tracked in winners {
            tracked.taken.iter_mut().for_each(|taken| taken.is_cleared = true);
            self.keep(tracked)?;
        }
        if !bot.is_dry {
            bot.ledger().set_note(NOTE, &facts)?;
        }
        Ok(())
    }

    fn push(&mut self, paths: &[String], cleared: &[String]) -> Result<()> {
        self.base = None;
        let bot = self.bot;
        let remote = &self.bot.remote;
        let base = self.base()?;
        // A fresh checkout, or a kill, may have left the files behind the ledger.
        for lane in bot.lanes.iter().filter(|lane| !bot.is_dry && lane.king().is_ok()) {
            publish::lost_reports(lane).and_then(|()| publish::king(lane))?;
            if !lane.state()?.commitments.is_empty() {
                publish::commitments(lane)?;
            }
        }
        let scratch = tempfile::tempdir_in(&remote.private)?;
        let index = |arguments: &[&str], listed: &[String]| {
            let mut git = remote.git(arguments);
            let list = scratch.path().join("paths");
            if !listed.is_empty() {
                fs_err::write(&list, listed.join("\0"))?;
                git.args(["--pathspec-file-nul", "--pathspec-from-file"]).arg(list);
            }
            finish(
                git.env("GIT_INDEX_FILE", scratch.path().join("index"))
                    .env("GIT_WORK_TREE", &remote.root),
                arguments[0],
            )
        };
        index(&["read-tree", &base], &[])?;
        let writing = bot.lanes[0].arena.lock_publishing()?;
        index(
            &["add", "--all", "--force"],
            &Vec::from_iter(paths.iter().filter(|path| remote.root.join(path).exists()).cloned()),
        )?;
        drop(writing);
        if !cleared.is_empty() {
            index(&["rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch"], cleared)?;
        }
        let tree = index(&["write-tree"], &[])?;
        if tree == remote.run(&["rev-parse", &format!("{base}^{{tree}}")])? {
            return Ok(());
        }
        let commit =
            remote.line(&["commit-tree", "-p", &base, &tree], b"Publish the arena's record\n")?;
        self.base = None;
        let push = || {
            bot.save(true).and_then(|()| {
                remote
                    .talk(&["push", "--quiet"], &[&format!("{commit}:refs/heads/{}", self.branch)])
            })
        };
        bot.act("publish", None, &*self.branch, push).map(drop)
    }
}
