//! What `pool build`, `pool mint` and `pool fill` share: taking problems from sources, and saying what came of it.

use std::path::Path;
use std::rc::Rc;

use jiff::Timestamp;
use joust_compat::gitminer;
use joust_core::{Error, Result, text};
use joust_engine::pool::build::{BuildResults, Builder, Terms};
use joust_engine::round::retire::Retirement;
use joust_engine::{Progress, Runner, pool};
use joust_forge::{Forge, Repo};
use joust_pack::Candidates;
use joust_patch::curate::{Pulls, Which};
use joust_patch::{PatchPack, curate};
use serde::Serialize;

use super::writer::IssueWriter;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::Global;
use crate::output;
use crate::output::say;
use crate::progress::Bars;

#[derive(Serialize)]
struct Report<'a> {
    dry_run: bool,
    #[serde(flatten)]
    built: &'a BuildResults,
    private: Vec<String>,
    failed: Vec<FailedSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retirement: Option<Retirement>,
}

#[derive(Serialize)]
struct FailedSource {
    source: String,
    reason: String,
}

/// What has been done so far. One source's failure does not stop the others.
pub struct Run<'a> {
    pub app: &'a App,
    pub builder: Builder<'a>,
    pub retirement: Option<Retirement>,
    private: Vec<String>,
    failures: Vec<(String, Error)>,
}

impl<'a> Run<'a> {
    /// With no runner, nothing is run or stored.
    pub fn new(
        app: &'a App,
        runner: Option<&'a Runner>,
        terms: Terms,
        writer: Option<&'a IssueWriter<'a>>,
    ) -> Self {
        let likenesses =
            if app.patch().is_ok() { curate::likenesses } else { |_: &_| Ok(Vec::new()) };
        let mut builder = Builder::new(app.lane(), runner, &Bars, terms, likenesses);
        builder.writer = writer;
        Self { app, builder, retirement: None, private: Vec::new(), failures: Vec::new() }
    }

    pub fn fail(&mut self, source: &str, error: Error) {
        self.failures.push((source.to_owned(), error));
    }

    pub fn take<C: Candidates>(
        &mut self,
        source: &str,
        open: impl FnOnce(&'a PatchPack) -> Result<C>,
    ) {
        self.take_opened(
            source,
            self.app.patch().and_then(open).map(|candidates| Box::new(candidates) as _),
        );
    }

    pub fn take_opened(&mut self, source: &str, candidates: Result<Box<dyn Candidates + '_>>) {
        if let Err(error) =
            candidates.and_then(|mut candidates| self.builder.build(&mut *candidates))
        {
            self.fail(source, error);
        }
    }

    pub fn take_pulls(&mut self, forge: &Rc<Forge>, repo: &Repo, which: Which, since: Timestamp) {
        let mut private = None;
        self.take(repo.as_str(), |pack| {
            let pulls = Pulls::open(pack, forge, repo, which, since)?;
            private = pulls.repository.private.then(|| pulls.repository.full_name.to_string());
            Ok(pulls)
        });
        self.private.extend(private);
    }

    /// `output` gets the new practice problems, as a gitminer pool.
    pub fn publish(&self, output: Option<&Path>) -> Result<()> {
        super::publish(self.app)?;
        let lane = self.app.lane();
        let Some(folder) = output else { return Ok(()) };
        let mut practice = self.builder.built.added.iter().filter(|added| !added.held_out);
        practice.try_for_each(|added| {
            gitminer::write_problem(
                &lane.data(&pool::problem(lane, added.id.as_str())?.digest)?,
                folder,
            )
        })
    }

    pub fn finish(
        self,
        global: &Global,
        dry_run: bool,
        print: impl FnOnce(&BuildResults),
    ) -> Result<Exit> {
        let Self { app, builder, retirement, private, mut failures } = self;
        let built = &builder.built;
        let failed = |(source, error): &(String, Error)| FailedSource {
            source: source.clone(),
            reason: error.with_fix(),
        };
        let report = Report {
            dry_run,
            built,
            private,
            failed: failures.iter().map(failed).collect(),
            retirement,
        };
        if global.json {
            output::json(&report);
        } else if failures.is_empty() || built.added.len() + built.dropped.len() + built.known > 0 {
            print(built);
            report.retirement.iter().for_each(super::retire::print);
        }
        for name in report.private.iter().filter(|name| !app.lane().config().is_never_public(name))
        {
            Bars.warn(&format!(
                "{name} is private, and practice problems are published in lanes/; to keep its own \
                 out, list it in the lane's `never_public` and run this again"
            ));
        }
        let last = failures.pop();
        failures.iter().for_each(|(_, error)| Bars.warn(&error.with_fix()));
        last.map_or(Ok(Exit::Done), |(_, error)| Err(error))
    }
}

pub fn print_added(built: &BuildResults, is_dry: bool) {
    if !built.added.is_empty() {
        say!();
        let rows = built.added.iter().map(|added| {
            let kind = if added.held_out { "held-out" } else { "practice" };
            let kind = if is_dry { "" } else { kind };
            [added.id.to_string(), kind.to_owned(), text::one_line(&added.title, 100)]
        });
        output::table([if is_dry { "to verify" } else { "added" }, "", "title"], rows);
    }
    let added = text::count(built.added.len(), "problem");
    let held_out = built.added.iter().filter(|added| added.held_out).count();
    let done = match is_dry {
        true => format!("Would verify {added}"),
        false => format!("Added {added}, verified, of which {held_out} held out"),
    };
    say!("\n{done}. {} dropped, {} known already.", built.dropped.len(), built.known);
}
