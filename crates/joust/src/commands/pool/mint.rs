//! `joust pool mint`

use joust_audit::AuditPack;
use joust_audit::mint::Origin;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use joust_core::{Result, text};
use joust_engine::Progress;
use joust_engine::arena::secrets;
use joust_engine::pool::build::{BuildResults, Terms};
use joust_pack::{Candidates, Judge};
use joust_patch::curate::Git;
use joust_patch::mint;
use joust_sandbox::Sandbox;

use super::run::{self, Run};
use super::source::Source;
use super::writer::Writer;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Jobs};
use crate::output;
use crate::progress::Bars;

/// The rest are in `--json`.
const MOST_REASONS: usize = 8;

#[derive(Args)]
pub struct Mint {
    /// A git repository's folder, or a repository on a forge, as owner/name or by its address
    source: String,
    /// How many problems to add
    #[arg(long, value_name = "N", default_value = "50")]
    count: NonZeroUsize,
    /// How much of the repository's minted problems to keep for crowns
    #[arg(long, value_name = "SHARE", default_value = "50%", value_parser = super::share, alias = "held-out")]
    hold_out: f64,
    /// The branch, tag or commit to plant faults in
    #[arg(long, value_name = "NAME", default_value = "HEAD")]
    branch: String,
    /// What to call the repository [default: its remote's owner/name]
    #[arg(long, value_name = "OWNER/NAME")]
    name: Option<String>,
    /// Also write the new practice problems here, as a pool that `pool import` reads
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Have a model write half of the faults, and every issue [default MODEL: the lane's]
    #[arg(long, value_name = "MODEL", num_args = 0..=1, require_equals = true)]
    writer: Option<Option<String>>,
    /// Try again the faults that earlier runs dropped
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    isolation: Isolation,
}

/// What minting from any repository needs.
pub struct Minter<'a> {
    pub app: &'a App,
    pub sandbox: &'a Sandbox,
    pub jobs: usize,
    pub writer: Option<&'a dyn Judge>,
}

impl<'a> Minter<'a> {
    pub fn open(&self, git: &Git, name: &str, branch: &str) -> Result<Box<dyn Candidates + 'a>> {
        let commit = git.resolve(branch)?;
        let opened: Result<Box<dyn Candidates>> = match self.app.lane().pack_as() {
            Some(pack) => self
                .of_contracts(pack, Origin { name: name.to_owned(), url: git.url.clone(), commit })
                .map(|mint| Box::new(mint) as _),
            None => self.of_code(git, name, &commit).map(|mint| Box::new(mint) as _),
        };
        Bars.end();
        opened
    }

    fn of_contracts(
        &self,
        pack: &'a AuditPack,
        origin: Origin,
    ) -> Result<joust_audit::mint::Mint<'a>> {
        let lane = self.app.lane();
        let terms = joust_audit::mint::Terms {
            secret: secrets::minting(lane)?,
            sandbox: self.sandbox,
            limits: lane.config().limits.for_grading(),
            jobs: self.jobs,
        };
        Bars.begin(&format!("Building {}", origin.name), 0);
        joust_audit::mint::Mint::open(pack, origin, terms)
    }

    fn of_code(&self, git: &Git, name: &str, commit: &str) -> Result<mint::Mint<'a>> {
        let lane = self.app.lane();
        let terms = mint::Terms {
            secret: secrets::minting(lane)?,
            known: lane.ledger().pool(&lane.name)?.into_iter().map(|problem| problem.id).collect(),
            sandbox: self.sandbox,
            limits: lane.config().limits.for_grading(),
            jobs: self.jobs,
            writer: self.writer,
        };
        Bars.begin(&format!("Running the tests of {name}, to see what they cover"), 0);
        mint::Mint::open(self.app.patch()?, git, name, commit, terms)
    }
}

impl Mint {
    pub fn run(self, global: &Global, app: &App) -> Result<Exit> {
        // An audit lane has neither issues to write nor gitminer's format.
        if app.lane().pack_as::<AuditPack>().is_none()
            || self.writer.is_some()
            || self.output.is_some()
        {
            app.patch()?;
        }
        let (git, name) = Source::read(app, &self.source)?.open(app)?;
        let name = self.name.unwrap_or(name);
        let jobs = self.jobs.count();
        let runner = self.isolation.runner(app.lane(), jobs)?;
        let sandbox = self.isolation.sandbox(&app.arena)?;
        let writer = Writer::chosen(app, self.writer.as_ref())?;
        let session = writer.as_ref().map(Writer::session);
        let write_issue = writer.as_ref().map(|writer| writer.of_issues(app));
        let minter = Minter {
            app,
            sandbox: &sandbox,
            jobs,
            writer: session.as_ref().map(|it| it as &dyn Judge),
        };
        let terms = Terms { limit: self.count.get(), held_out: self.hold_out, again: self.again };
        let mut run = Run::new(app, Some(&runner), terms, write_issue.as_deref());
        run.take_opened(&self.source, minter.open(&git, &name, &self.branch));
        run.publish(self.output.as_deref())?;
        let is_short = run.builder.built.limited.is_empty();
        let exit = run.finish(global, false, print)?;
        if is_short {
            Bars.warn(&format!("{name} has no more faults that a few of its tests notice; mint the rest from another repository"));
        }
        Ok(exit)
    }
}

/// Hundreds of faults are dropped for the same few reasons.
pub fn print(built: &BuildResults) {
    let mut reasons = BTreeMap::<_, usize>::new();
    built.dropped.iter().for_each(|dropped| *reasons.entry(&dropped.reason).or_default() += 1);
    let mut reasons = Vec::from_iter(reasons);
    reasons.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    if !reasons.is_empty() {
        let row =
            |(reason, count): (&String, usize)| [count.to_string(), text::one_line(reason, 200)];
        output::table(["dropped", "why"], reasons.into_iter().take(MOST_REASONS).map(row));
    }
    run::print_added(built, false);
}
